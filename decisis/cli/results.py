"""Printing decisions and rejections, for `decide`, `submit --wait` and the demo alike."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from decisis.cli.output import console, count, note, plain, print_json
from schemas.jsonio import as_text
from schemas.parts import Assumption, Payment, PrimaryReason, Reason
from schemas.results import Result

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = {"eligible": "green", "ineligible": "yellow", "rejected": "red"}
_MOST_LISTED = 8
_FRAME, _GAP, _WIDEST_CELL = 4, 2, 24

_Columns = dict[str, list[str]]
_Row = tuple[str, str | list[str] | _Columns]
"""A label, and its text, entries or table."""


def print_results(results: Iterable[Result], as_json: bool) -> None:
    """For a person at a terminal, a panel each; otherwise a JSON line each. Exits 1 if any was rejected."""
    screen = console() if sys.stdout.isatty() and not as_json else None
    rejected = False
    for result in results:
        rejected |= result["outcome"] == "rejected"
        if screen:
            screen.print(panel(result))
            if "what_if" in result:
                from decisis.cli.what_if import what_if_lines

                screen.print("\n".join(what_if_lines(result["what_if"])), soft_wrap=True)
        else:
            print_json(result)
    sys.stdout.flush()
    if rejected:
        sys.exit(1)


def print_results_of(source: str, results: Iterator[Result], as_json: bool) -> None:
    """The same for a file, which may turn out to hold no request."""
    if (first := next(results, None)) is None:
        note(f"{source} holds no requests, so nothing was decided.")
    else:
        print_results(chain([first], results), as_json)


def panel(result: Result) -> "RenderableType":
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    rows = [(plain(label), content) for label, content in _rows(result) if content]
    width = min(console().width, 110)
    room = width - _FRAME - max(len(label) for label, _ in rows) - _GAP
    grid = Table.grid(padding=(0, _GAP))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, content in rows:
        if isinstance(content, dict):
            for at, table in enumerate(_tables(content, room)):
                grid.add_row("" if at else label, table)
        else:
            grid.add_row(label, Text(plain(content if isinstance(content, str) else _filled(content, room))))
    colour = _COLOURS.get(result["outcome"], "cyan")
    title = Text.assemble(plain(result["request_id"] or "(no request_id)"), ": ", (result["outcome"], f"bold {colour}"))
    return Panel(grid, title=title, title_align="left", border_style=colour, width=width)


def _filled(entries: list[str], room: int) -> str:
    """Lines that break between entries."""
    lines = entries[:1]
    for entry in entries[1:]:
        if len(f"{lines[-1]}, {entry},") <= room:
            lines[-1] += f", {entry}"
        else:
            lines.append(entry)
    return ",\n".join(lines)


def _tables(columns: _Columns, room: int) -> Iterator["RenderableType"]:
    """Columns that do not fit go into another table, beside the first column again."""
    from rich.cells import cell_len
    from rich.table import Column, Table
    from rich.text import Text

    widths = {}
    for name, cells in columns.items():
        texts = [plain(text) for text in (name, *cells)]
        longest_word = max(cell_len(word) for text in texts for word in text.split(" "))
        widths[name] = min(max(longest_word, min(max(map(cell_len, texts)), _WIDEST_CELL)), max(room // 2 - 1, 1))
    first, *others = columns
    parts = [[first]]
    for name in others:
        if parts[-1][1:] and sum(widths[each] + _GAP for each in parts[-1]) + widths[name] > room:
            parts.append([first])
        parts[-1].append(name)
    for names in parts:
        heads = (Column(Text(plain(name.replace("_", " "))), width=widths[name], overflow="fold") for name in names)
        table = Table(*heads, box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style="underline")
        for row in zip(*(columns[name] for name in names), strict=True):
            table.add_row(*(Text(plain(cell)) for cell in row))
        yield table


def _rows(result: Result) -> list[_Row]:
    metadata = "metadata", [f"{name} = {value}" for name, value in result["metadata"].items()]
    if result["outcome"] == "rejected":
        return [("code", f"{result['reason_code']} at {result['stage']}"), ("cause", result["message"]), metadata]
    ruleset = result["ruleset"]
    return [
        ("rules", f"{ruleset['name']} {ruleset['version']}, as of {result['as_of']}" if ruleset else ""),
        *_outputs("outputs", result["outputs"], []),
        (
            "periods",
            "\n".join(f"{p['from'] or '...'} to {p['to'] or '...'}: {p['outcome']}" for p in result["periods"]),
        ),
        ("payments", _payments(result.get("payments", []))),
        ("adjusted", [f"{a['month']}: {a['was']} to {a['now']}" for a in result.get("adjustments", [])]),
        *((name, result.get(name) or "") for name in ("overpaid", "underpaid")),
        ("missing", result["missing"]),
        ("review", result["review_reason"] or ""),
        ("denied", result["denial_reason"] or ""),
        ("why not", _primary(result.get("primary_reason"))),
        ("reasons", "\n".join(_reasons(result["reasons"]))),
        ("warnings", "\n".join(f"{w['code']}: {w['message']}" for w in result["warnings"])),
        ("reply", "".join(segment["text"] for segment in result["segments"])),
        ("assumed", _assumed(result.get("assumed", []))),
        metadata,
        ("trace", result["trace_id"]),
    ]


def _payments(payments: list[Payment]) -> list[str]:
    """Each run of months with one amount."""
    runs = [(amount, [each["month"] for each in run]) for amount, run in groupby(payments, itemgetter("amount"))]
    return [f"{' to '.join(dict.fromkeys((months[0], months[-1])))}: {amount}" for amount, months in runs]


def _primary(reason: PrimaryReason | None) -> str:
    """One that its pack does not rank is just the first of the reasons, which follow."""
    if reason is None or reason["rule_id"] in ("", reason["code"]):
        return ""
    return f"{reason['code']}, by {reason['rule_id']}" + (f" for {reason['subject']}" if "subject" in reason else "")


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _outputs(label: str, outputs: dict[str, Any], shown: list[_Columns]) -> Iterator[_Row]:
    """Single values on one row, and a table for each list of records. A called program's result has rows of its own."""
    single = {name: value for name, value in outputs.items() if value != [] and not _is_records(value)}
    yield label, [f"{name} = {_short(value)}" for name, value in single.items()]
    for name, value in outputs.items():
        if _is_records(value) and all({"program", "outcome"} <= item.keys() for item in value):
            for item in value:
                needs = f", missing {count(len(item['missing']), 'fact')}" if item.get("missing") else ""
                yield str(item["program"]), f"{item['outcome']}{needs}"
                its_own: list[_Columns] = []
                yield from _outputs("", item.get("outputs") or {}, its_own)
                shown += its_own
        elif _is_records(value):
            shown.append(_news(value, shown))
            yield name if label else f"  {name}", shown[-1]


def _news(records: list[dict[str, Any]], shown: list[_Columns]) -> _Columns:
    """A further table about the same people leaves out each column that is blank, or that an earlier one has."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [_short(each[name]) if name in each else "?" for each in records] for name in names}
    if "id" not in columns:
        return columns
    earlier = [table for table in shown if table.get("id") == columns["id"]]
    kept = {"id": columns.pop("id")}
    for name, cells in columns.items():
        alike = (each for table in earlier for each, its in table.items() if its == cells)
        is_blank = bool(earlier) and set(cells) <= {"[]", "none", "false"}
        if not is_blank and not any(f"_{each}".endswith(f"_{name}") for each in alike):
            kept[name] = cells
    return kept if len(kept) > 1 or not earlier else {}


def _short(value: Any) -> str:
    is_words = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return " ".join(value) if is_words and not any(" " in item for item in value) else as_text(value)


def _assumed(assumed: list[Assumption]) -> list[str]:
    """Each fact and value once, with all the people of whom it was assumed."""
    people: dict[tuple[str, str, str], list[str]] = {}
    for each in assumed:
        head, _, rest = each["fact"].partition("[")
        person, _, field = rest.partition("]")
        people.setdefault((head, field, as_text(each["value"])), []).extend(filter(None, [person]))
    said = [
        f"{head}{f'[{_some(ids)}]' if ids else ''}{field} = {value}" for (head, field, value), ids in people.items()
    ]
    more = len(said) - _MOST_LISTED
    return said[:_MOST_LISTED] + [f"and {more} more"] * (more > 0)


def _some(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _reasons(reasons: list[Reason]) -> Iterator[str]:
    """People whose reasons read alike share them. Of those who passed, the figures are left out."""
    alike: dict[tuple[str, str], list[str]] = {}
    for reason in reasons:
        function = f" ({reason['function']})" if "function" in reason else ""
        replaced = f", in place of {reason['overrides']}" if reason.get("overrides") else ""
        lines = [f"{reason['rule_id']} {reason['version']}{function}  {reason['citation']}{replaced}"]
        lines += (f"{name} = {_short(value)}" for name, value in reason.get("results", {}).items())
        lines += [f"missing {_some(reason['missing'])}"] if "missing" in reason else []
        for test in reason.get("comparisons", ()) if not reason.get("eligible") else ():
            whose = f" of {test['subject']}" if "subject" in test else ""
            if "text" in test:
                lines.append(f"{test['name']}{whose} {test['value']}, limit {test['limit']}: {test['text']}")
        finding = {True: " passed", False: " failed", None: ":"}[reason.get("eligible")]
        alike.setdefault((finding, "\n  ".join(lines)), []).extend([reason["subject"]] if "subject" in reason else [])
    for (finding, text), ids in alike.items():
        yield f"{_some(ids)}{finding} {text}" if ids else text

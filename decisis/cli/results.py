"""Printing decisions and rejections, for `decide`, `submit --wait` and the demo alike."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import typer

from decisis.cli.output import console, plain, print_json
from schemas.jsonio import as_text
from schemas.parts import Assumption, Reason
from schemas.results import Result

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = {"eligible": "green", "ineligible": "yellow", "rejected": "red"}
_MOST_LISTED = 8

_Records = list[dict[str, Any]]


def print_results(results: Iterable[Result], as_json: bool) -> None:
    """For a person at a terminal, a panel each; otherwise a JSON line each. Exits 1 if any was rejected."""
    screen = console() if sys.stdout.isatty() and not as_json else None
    rejected = False
    for result in results:
        rejected |= result["outcome"] == "rejected"
        if screen:
            screen.print(panel(result))
        else:
            print_json(result)
    sys.stdout.flush()
    if rejected:
        raise typer.Exit(1)


def panel(result: Result) -> "RenderableType":
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, content in _rows(result):
        if content:
            grid.add_row(plain(label), Text(plain(content)) if isinstance(content, str) else _table(content))
    colour = _COLOURS.get(result["outcome"], "cyan")
    title = Text.assemble(plain(result["request_id"] or "(no request_id)"), ": ", (result["outcome"], f"bold {colour}"))
    return Panel(grid, title=title, title_align="left", border_style=colour, width=min(console().width, 110))


def _table(records: _Records) -> "RenderableType":
    from rich.table import Column, Table
    from rich.text import Text

    names = [*dict.fromkeys(name for record in records for name in record)]
    columns = (Column(Text(plain(name.replace("_", " "))), overflow="fold") for name in names)
    table = Table(*columns, box=None, pad_edge=False, header_style="underline")
    for record in records:
        table.add_row(*(Text(plain(_short(record[name])) if name in record else "?") for name in names))
    return table


def _rows(result: Result) -> list[tuple[str, str | _Records]]:
    metadata = "metadata", ", ".join(f"{name} = {value}" for name, value in result["metadata"].items())
    if result["outcome"] == "rejected":
        return [("code", f"{result['reason_code']} at {result['stage']}"), ("cause", result["message"]), metadata]
    ruleset = result["ruleset"]
    return [
        ("rules", f"{ruleset['name']} {ruleset['version']}, as of {result['as_of']}" if ruleset else ""),
        *_outputs("outputs", result["outputs"]),
        (
            "periods",
            "\n".join(f"{p['from'] or '...'} to {p['to'] or '...'}: {p['outcome']}" for p in result["periods"]),
        ),
        ("missing", ", ".join(result["missing"])),
        ("assumed", _assumed(result.get("assumed", []))),
        ("review", result["review_reason"] or ""),
        ("denied", result["denial_reason"] or ""),
        ("reasons", "\n".join(_reasons(result["reasons"]))),
        ("warnings", "\n".join(f"{w['code']}: {w['message']}" for w in result["warnings"])),
        ("reply", "".join(segment["text"] for segment in result["segments"])),
        metadata,
        ("trace", result["trace_id"]),
    ]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _outputs(label: str, outputs: dict[str, Any]) -> Iterator[tuple[str, str | _Records]]:
    """Single values on one row, and a table for each list of records. A called program's result has rows of its own."""
    yield label, ", ".join(f"{name} = {_short(value)}" for name, value in outputs.items() if not _is_records(value))
    for name, value in outputs.items():
        if _is_records(value) and all({"program", "outcome"} <= item.keys() for item in value):
            for item in value:
                needs = f", missing {_short(item['missing'])}" if item.get("missing") else ""
                yield str(item["program"]), f"{item['outcome']}{needs}"
                yield from _outputs("", item.get("outputs") or {})
        elif _is_records(value):
            yield name if label else f"  {name}", value


def _short(value: Any) -> str:
    is_words = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return " ".join(value) if is_words and not any(" " in item for item in value) else as_text(value)


def _assumed(assumed: list[Assumption]) -> str:
    """Each fact and value once, with all the people of whom it was assumed."""
    people: dict[tuple[str, str, str], list[str]] = {}
    for each in assumed:
        head, _, rest = each["fact"].partition("[")
        person, _, field = rest.partition("]")
        people.setdefault((head, field, as_text(each["value"])), []).extend(filter(None, [person]))
    said = [
        f"{head}{f'[{_some(ids)}]' if ids else ''}{field} = {value}" for (head, field, value), ids in people.items()
    ]
    return _some(said)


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

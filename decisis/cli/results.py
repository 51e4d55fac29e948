"""Printing decisions and rejections, for `decide`, `submit --wait` and the demo alike."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from decisis.cli.output import console, plain, print_json
from schemas.jsonio import as_text
from schemas.results import Result

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = {"eligible": "green", "ineligible": "yellow", "rejected": "red"}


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
    for label, text in _lines(result):
        if text:
            grid.add_row(label, Text(plain(text)))
    colour = _COLOURS.get(result["outcome"], "cyan")
    title = Text.assemble(plain(result["request_id"] or "(no request_id)"), ": ", (result["outcome"], f"bold {colour}"))
    return Panel(grid, title=title, title_align="left", border_style=colour, width=min(console().width, 110))


def _lines(result: Result) -> list[tuple[str, str]]:
    if result["outcome"] == "rejected":
        return [("code", f"{result['reason_code']} at {result['stage']}"), ("cause", result["message"])]
    ruleset = result["ruleset"]
    outputs = (f"{k} = {as_text(v)}" for k, v in result["outputs"].items())
    reasons = (
        f"{reason['rule_id']} {reason['version']}  {reason['citation']}"
        + "".join(
            f"\n  {c['name']} {c['value']}, limit {c['limit']}: {c['text']}"
            for c in reason.get("comparisons", ())
            if "text" in c
        )
        for reason in result["reasons"]
    )
    return [
        ("rules", f"{ruleset['name']} {ruleset['version']}, as of {result['as_of']}" if ruleset else ""),
        ("outputs", ", ".join(outputs)),
        (
            "periods",
            "\n".join(f"{p['from'] or '...'} to {p['to'] or '...'}: {p['outcome']}" for p in result["periods"]),
        ),
        ("missing", ", ".join(result["missing"])),
        ("assumed", ", ".join(f"{each['fact']} = {as_text(each['value'])}" for each in result.get("assumed", ()))),
        ("review", result["review_reason"] or ""),
        ("reasons", "\n".join(reasons)),
        ("warnings", "\n".join(f"{w['code']}: {w['message']}" for w in result["warnings"])),
        ("reply", "".join(segment["text"] for segment in result["segments"])),
        ("trace", result["trace_id"]),
    ]

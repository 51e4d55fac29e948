"""The options that several commands share, so that each has one name, one meaning and one wording."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from schemas.dates import DateOrder

STANDARD = Path("-")
"""As a file's name: standard input or output."""


def _storable(argument: str | None) -> str | None:
    """An argument may hold bytes that are not UTF-8, which JSON cannot."""
    return argument and argument.encode(errors="backslashreplace").decode()


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date. Write it as 2026-10-01.") from None


def day_option(name: str, meaning: str) -> Any:
    return typer.Option(name, parser=_day, metavar="DATE", help=meaning)


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and do nothing.")]
RulesOption = Annotated[
    list[Path] | None, typer.Option("--rules", metavar="DIR", help="A pack, or a folder of packs, to add. Repeatable.")
]
DefaultProgram = Annotated[str | None, typer.Option("--program", help="The program of requests that name none.")]
OwnColumns = Annotated[
    list[str] | None,
    typer.Option("--metadata", metavar="NAME", help="A column or field that is your own data, not a fact. Repeatable."),
]
DateOrderOption = Annotated[
    DateOrder | None, typer.Option("--date-order", help="In a table, whether 3/4/2026 has the month or the day first.")
]

Operator = Annotated[
    str | None, typer.Option("--operator", callback=_storable, help="Who is acting. The default is your login name.")
]
Reason = Annotated[str, typer.Option("--reason", callback=_storable, help="Why, for the audit trail.")]

OnlyTenant = Annotated[str | None, typer.Option("--tenant", help="Only this tenant.")]
OnlyProgram = Annotated[str | None, typer.Option("--program", help="Only this program.")]
Since = Annotated[
    str | None, typer.Option("--since", metavar="WHEN", help="From this date or time, in UTC unless it has an offset.")
]
Until = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="Through this date, or before this time.")]

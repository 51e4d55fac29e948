"""`decisis case`: a case over time."""

from dataclasses import asdict
from datetime import UTC, date, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decisis.cli.options import JsonFlag, OnlyProgram, day_option
from decisis.cli.output import plain, print_json, print_table
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.identity import DEFAULT_TENANT

if TYPE_CHECKING:
    from decisis.operations.cases.history import CaseHistory

app = typer.Typer(help="A case over time.")


@app.command()
def show(
    subject_id: Annotated[str, typer.Argument(help="The subject_id of the case.")],
    on: Annotated[date | None, day_option("--on", "Say what is in force on this day. The default is today.")] = None,
    known_on: Annotated[date | None, day_option("--known-on", "Leave out what was not known by this day.")] = None,
    tenant: Annotated[str, typer.Option(help="The tenant whose case it is.")] = DEFAULT_TENANT,
    program: OnlyProgram = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a case's decisions, and what is in force for each month."""
    from decisis.operations.audit.export import jsonable
    from decisis.operations.cases.history import show_cases

    day = on or known_on or datetime.now(UTC).date()
    cases = show_cases(local_actor(), Settings.load(), tenant, subject_id, program=program, on=day, known_on=known_on)
    if as_json:
        asked = {"tenant": tenant, "subject_id": subject_id, "on": day, "known_on": known_on}
        print_json(jsonable(asked | {"cases": [asdict(case) for case in cases]}))
        return
    for case in cases:
        print(plain(f"{subject_id} in {case.program}" + (f", as known on {known_on}" if known_on else "")))
        _print_case(case, day)


def _print_case(case: "CaseHistory", day: date) -> None:
    from decisis.operations.audit.export import text

    names = {row["trace_id"]: row["request_id"] for row in case.decisions}
    if case.decisions:
        rows = [
            (row["as_of"], row["request_id"], _what(row, names), row["outcome"], *_owed(row)) for row in case.decisions
        ]
        print_table(
            ("as of", "request", "what", "outcome", "overpaid", "underpaid"), ([*map(text, row)] for row in rows)
        )
    stretches = []
    for (_, *same), alike in groupby(enumerate(case.months), lambda pair: _stretch(*pair)):
        months = [f"{row['month']:%Y-%m}" for _, row in alike]
        stretches.append((" to ".join(dict.fromkeys([months[0], months[-1]])), *map(text, same)))
    if stretches:
        print_table(("months", "outcome", "amount", "by"), stretches)
    if (row := case.in_force) is None:
        print(f"Nothing is in force on {day}.")
    else:
        amount = "" if row["amount"] is None else f", with {text(row['amount'])} for the month"
        print(plain(f"On {day} it is {row['outcome']}{amount}, by {row['request_id']} (trace {row['trace_id']})."))
    for letter in case.refused:
        print(plain(f"Refused, and still open: {letter['request_id']}: {letter['reason_code']}: {letter['message']}"))


def _stretch(index: int, row: dict[str, Any]) -> tuple[Any, ...]:
    """The same for months that follow each other and say the same."""
    return row["month"].year * 12 + row["month"].month - index, row["outcome"], row["amount"], row["request_id"]


def _owed(row: dict[str, Any]) -> tuple[Any, Any]:
    """An estimate that waits for review is not owed."""
    return (None, None) if row["outcome"] == "needs_review" else (row["overpaid"] or None, row["underpaid"] or None)


def _what(row: dict[str, Any], names: dict[str, str]) -> str:
    if row["verdict"]:
        return f"review: {row['verdict']}"
    if row["amends"]:
        changes = "; ".join(
            f"{', '.join(each['facts'])} from {each['on']}" + f" ({each['cause']})" * (each["cause"] != "change")
            for each in row["changes"]
        )
        return f"amends {names.get(row['amends'], row['amends'])}: {changes or 'no change of facts'}"
    period = f"{row['period_from']} to {row['period_to']}" if row["period_from"] else "one day"
    return period + (f", superseding {row['supersedes']}" if row["supersedes"] else "")

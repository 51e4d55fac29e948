"""`decisis reassess`: a mass change."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.chart import bars
from decisis.cli.options import DryRun, JsonFlag, OnlyTenant, Operator, Reason, day_option
from decisis.cli.output import count, note, plain, print_json, print_table, progress
from decisis.operations.access import local_actor
from infra.settings import Settings

if TYPE_CHECKING:
    from decisis.operations.cases.effects import Effect, Result, Totals
    from decisis.operations.cases.reassess import Reassessment

_RESULTS: "dict[Result, str]" = {
    "gains": "gain",
    "loses": "lose",
    "unchanged": "unchanged",
    "needs_review": "go to review, and are in no total",
    "refused": "refused",
    "in_review": "wait for an earlier review; run this again after it",
    "already_done": "already reassessed",
}


def reassess(
    program: Annotated[str, typer.Option(help="The program whose cases are reassessed.")],
    as_of: Annotated[date, day_option("--as-of", "The day of the mass change.")],
    dry_run: DryRun = False,
    tenant: OnlyTenant = None,
    rate: Annotated[float, typer.Option(help="The most cases to send in a second.")] = 500,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a row for each case, as CSV.")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Stop if no result comes for this many seconds.")] = 120,
    operator: Operator = None,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Amend every open case under the live rules. Exit 1 if any was refused, or waits for an earlier review."""
    from decisis.operations.cases import reassess as operation
    from decisis.operations.cases.caseload import MassChange

    change, options = MassChange(program, as_of, tenant), operation.Options(dry_run, rate, timeout, reason)
    with _listing(output) as each:
        report = operation.reassess(local_actor(operator), Settings.load(), change, options, progress, each)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    if dry_run:
        note("A dry run: nothing was sent.")
    if report.totals.results.keys() & {"refused", "in_review"}:
        raise typer.Exit(1)


@contextmanager
def _listing(output: Path | None) -> Iterator[Callable[["Effect"], object]]:
    from msgspec.structs import astuple

    from decisis.operations.audit.export import cell
    from decisis.operations.cases.effects import Effect

    if output is None:
        yield id
        return
    with output.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(Effect.__struct_fields__)
        yield lambda effect: writer.writerow(map(cell, astuple(effect)))


def _print_report(report: "Reassessment") -> None:
    totals = report.totals
    versions = " and ".join(sorted({ruleset["version"] for ruleset in report.rulesets.values()}))
    rules = f"{report.program} {versions}".strip()
    print(plain(f"{count(totals.cases, 'open case')}, under {rules}, as of {report.as_of}."))
    if not totals.cases:
        print("A case is open if it has a period, and is eligible in that month or a later one.")
        return
    amounts = {"gains": totals.gained, "loses": totals.lost}
    for result, words in _RESULTS.items():
        if number := totals.results.get(result):
            in_all = f", {_dollars(amounts[result])} in all" if amounts.get(result) else ""
            print(f"{number:>9,} {words}{in_all}")
    if totals.cost_by_month:
        first, last = min(totals.cost_by_month), max(totals.cost_by_month)
        print(f"Total cost: {_dollars(totals.cost)}, over {first} to {last}.\n\nCases, by the change in a month:")
        print("\n".join(_chart(totals)))
    if largest := totals.largest_gains + totals.largest_losses[::-1]:
        rows = [(e.subject_id or e.request_id, e.month, e.was, e.now, _dollars(e.total, "+")) for e in largest]
        print_table(("largest changes", "from", "was", "now", "in all"), rows)
    for effect in totals.first_refused:
        print(plain(f"Refused: {effect.subject_id or effect.request_id}: {effect.detail}"))


def _chart(totals: "Totals") -> list[str]:
    from decisis.operations.cases.effects import BANDS

    names = [
        f"under ${BANDS[0]}",
        *(f"${low} to ${high - 1}" for low, high in pairwise(BANDS)),
        f"${BANDS[-1]} or more",
    ]
    rows = [
        *reversed([(f"gain {name}", number) for name, number in zip(names, totals.gains_by_band, strict=True)]),
        ("no change", totals.results["unchanged"]),
        *((f"lose {name}", number) for name, number in zip(names, totals.losses_by_band, strict=True)),
    ]
    used = [index for index, (_, number) in enumerate(rows) if number]
    return bars([(label, number, f"{number:,}") for label, number in rows[used[0] : used[-1] + 1]])


def _dollars(amount: Decimal, plus: str = "") -> str:
    return f"{'-' if amount < 0 else plus}${abs(amount):,}"

"""How `decisis rules backtest` prints."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from decisis.cli.options import STANDARD
from decisis.cli.output import count, note, print_json, print_table
from decisis.operations.backtest.batch import Change
from decisis.operations.backtest.report import Report, money, page, share
from schemas.jsonio import dumps


def show(report: Report, output: Path | None, json: bool) -> None:
    if output is not None:
        if output == STANDARD:
            sys.stdout.buffer.write(dumps(report) + b"\n" if json else page(report).encode())
            return
        output.write_bytes(dumps(report) + b"\n" if output.suffix.lower() == ".json" else page(report).encode())
        note(f"Wrote {output}.")
    if json:
        print_json(report)
    else:
        _print_tables(report)


@contextmanager
def listing(path: Path | None) -> Iterator[Callable[[list[Change]], object]]:
    """The file is opened by the first batch, so that a refused back-test leaves an earlier list as it was."""
    with ExitStack() as held:
        opened = cache(lambda: held.enter_context(open(path or os.devnull, "wb")))
        yield lambda changes: opened().writelines(dumps(change) + b"\n" for change in changes if path)


def _print_tables(report: Report) -> None:
    rows: list[tuple[str, object]] = [
        ("Compared", report.compared),
        ("Changed", f"{report.changed} ({share(report.changed, report.compared)})"),
        *([("Of those, expected", report.expected)] if report.expected else []),
        ("Gain", report.gain),
        ("Lose", report.lose),
        ("Neither", report.changed - report.gain - report.lose),
        *((f"From {move}", count) for move, count in report.outcomes.most_common()),
    ]
    if report.benefit:
        totals = f"{money(report.benefit_before)} to {money(report.benefit_after)}"
        rows.append((f"Total {report.benefit}", f"{totals} ({money(report.benefit_change, '+')})"))
    else:
        rows.append(("Benefit", "not summed, so only outcomes gain or lose. Name an output with --benefit"))
    rows += (("Not compared", f"{s.count}, because {s.reason}. For example {s.example}") for s in report.skipped)
    if report.ignored_outputs:
        rows.append(("Unknown outputs, not compared", ", ".join(report.ignored_outputs)))
    if unneeded := [f"{name}, in {count(number, 'request')}" for name, number in report.not_computed.items()]:
        rows.append(("Not needed, so not compared", "; ".join(unneeded)))
    print_table((f"{report.candidate['name']} {report.candidate['version']}", f"against {report.baseline}"), rows)
    if not report.groups:
        return
    named = [(group.first_difference + " (expected)" * group.expected, group) for group in report.groups]

    def summed(cell: str) -> tuple[str, ...]:
        return (cell,) if report.benefit else ()

    print_table(
        ("first difference", "through", "changed", "gain", "lose", *summed("benefit")),
        (
            (name, ", ".join(g.through), g.changed, g.gain, g.lose, *summed(money(g.benefit_change, "+")))
            for name, g in named
        ),
    )
    examples = [
        (
            name,
            each.request_id,
            each.subject_id,
            " to ".join(dict.fromkeys((each.outcome_before, each.outcome_after))),
            *summed(money(each.benefit_change, "+")),
            each.detail,
        )
        for name, group in named
        for each in group.examples
    ]
    if examples:
        print_table(("example of", "request", "subject", "outcome", *summed("benefit"), "what differs"), examples)

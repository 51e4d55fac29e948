"""What a back-test found. It grows with the number of rules that differ, not with the number of requests."""

from bisect import bisect_left
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from decisis.operations.backtest.batch import EXACT, Batch, Change, Skip, from_to
from rules.tools.html import render
from schemas.parts import RulesetRef

_EDGES = (10, 25, 50, 100, 250, 500)
_SIZES = ("up to 10", "10 to 25", "25 to 50", "50 to 100", "100 to 250", "250 to 500", "over 500")
BANDS = (*(f"loses {size}" for size in reversed(_SIZES)), *(f"gains {size}" for size in _SIZES))
"""A band includes its upper end."""


class Effects(Struct, kw_only=True):
    changed: int = 0
    gain: int = 0
    lose: int = 0
    benefit_change: Decimal = Decimal(0)

    def count(self, change: Change) -> None:
        self.changed += 1
        self.gain += change.effect == "gains"
        self.lose += change.effect == "loses"
        self.benefit_change = EXACT.add(self.benefit_change, change.benefit_change or 0)


class Group(Effects, kw_only=True):
    first_difference: str
    expected: bool
    through: list[str] = []
    examples: list[Change] = []
    """The gravest: changes of outcome first, then the largest in money."""


class Report(Effects, kw_only=True, tag_field="format", tag="backtest/1"):
    candidate: RulesetRef
    baseline: str
    benefit: str | None
    """The output that is summed, for those who are eligible."""
    compared: int = 0
    expected: int = 0
    """How many of the changes start where they are meant to."""
    benefit_before: Decimal = Decimal(0)
    benefit_after: Decimal = Decimal(0)
    outcomes: Counter[str] = field(default_factory=Counter)
    bands: Counter[str] = field(default_factory=Counter)
    groups: list[Group] = []
    skipped: list[Skip] = []
    ignored_outputs: Counter[str] = field(default_factory=Counter)
    """Legacy outputs that the candidate does not have, and so were not compared."""
    not_computed: Counter[str] = field(default_factory=Counter)
    """For each attribute in a table of periods, the requests that the candidate decided without it."""

    def add(self, batch: Batch, examples: int) -> None:
        self.compared += batch.compared
        self.ignored_outputs.update(batch.ignored)
        self.not_computed.update(batch.not_computed)
        groups = {(group.first_difference, group.expected): group for group in self.groups}
        for change in batch.changes:
            self.count(change)
            self.expected += change.expected
            if change.outcome_before != change.outcome_after:
                self.outcomes[f"{change.outcome_before} to {change.outcome_after}"] += 1
            if step := change.benefit_change:
                self.bands[f"{'gains' if step > 0 else 'loses'} {_SIZES[bisect_left(_EDGES, abs(step))]}"] += 1
            key = change.first_difference, change.expected
            group = groups.setdefault(key, Group(first_difference=key[0], expected=key[1]))
            group.count(change)
            group.through = sorted({*group.through, *change.through})
            group.examples.append(change)
        for group in groups.values():
            group.examples = sorted(group.examples, key=_gravity)[:examples]
        self.groups = sorted(
            groups.values(), key=lambda group: (group.expected, -group.changed, group.first_difference)
        )
        self.benefit_before = EXACT.add(self.benefit_before, batch.before)
        self.benefit_after = EXACT.add(self.benefit_before, self.benefit_change)
        skipped = {skip.reason: skip for skip in self.skipped}
        for reason, skip in batch.skipped.items():
            skipped.setdefault(reason, Skip(reason, skip.example)).count += skip.count
        self.skipped = list(skipped.values())


def page(report: Report) -> str:
    return _render("page.html", report, " Name an output with --benefit.")


def content(report: Report) -> str:
    """For a page that has a head and a style of its own."""
    return _render("page_content.html", report, "")


def _render(template: str, report: Report, hint: str) -> str:
    bands = [(*band.split(" ", 1), report.bands[band]) for band in BANDS]
    helpers: dict[str, Any] = {"money": money, "from_to": from_to, "share": share, "count": "{:,}".format}
    return render(Path(__file__).with_name(template), report=report, hint=hint, bands=bands, **helpers)


def money(amount: Decimal | None, sign: str = "") -> str:
    return "" if amount is None else f"{amount:{sign if amount else ''},.2f}"


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.3g}%" if whole else ""


def _gravity(change: Change) -> tuple[bool, Decimal, str, str]:
    same = change.outcome_before == change.outcome_after
    return same, -abs(change.benefit_change or Decimal(0)), change.request_id, change.tenant

"""What a mass change does to one case, and to all of them. The totals take the same memory however many there are."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from msgspec import Struct

from decisis.operations.cases.caseload import OpenCase
from schemas.codes import ReasonCode

Result = Literal["gains", "loses", "unchanged", "needs_review", "refused", "in_review", "already_done"]

BANDS = (10, 25, 50, 100, 250)
"""The dollars a month at which one band of the chart ends and the next begins."""
_LISTED = 5


class Effect(Struct, frozen=True):
    tenant: str
    subject_id: str
    request_id: str
    result: Result
    month: str = ""
    """The first that changes, from the month of the mass change on if any does. `was` and `now` are its amounts."""
    was: Decimal | None = None
    now: Decimal | None = None
    total: Decimal = Decimal(0)
    """Over all the months of the case's period."""
    detail: str = ""


class Amended(NamedTuple):
    """As much of an amendment's result as says what it changed."""

    subject_id: str
    outcome: str
    adjustments: Sequence[Sequence[str]] = ()
    """Each is a month, what it was, and what it is now."""
    covered: Sequence[Sequence[str]] = ()
    why: str = ""
    """It needs review, or was refused."""

    def effect(self, case: OpenCase, request_id: str, as_of: date) -> Effect:
        who = (case.tenant, self.subject_id, request_id)
        if self.outcome == "rejected":
            return Effect(*who, "refused", detail=self.why)
        if self.outcome == "duplicate":
            return Effect(*who, "already_done")
        if self.outcome == "needs_review":
            return Effect(*who, "needs_review", detail=self.why)
        if not self.adjustments:
            days = _days(self.covered, as_of) - _days(case.covered, as_of)
            return Effect(*who, _by_sign(days), detail=f"{days:+} days of eligibility" if days else "")
        total = sum((Decimal(now) - Decimal(was) for _, was, now in self.adjustments), Decimal(0))
        ahead = (each for each in self.adjustments if each[0] >= as_of.isoformat()[:7])
        month, was, now = next(ahead, self.adjustments[0])
        return Effect(*who, _by_sign(total), month, Decimal(was), Decimal(now), total)

    @property
    def lost_a_race(self) -> bool:
        return self.outcome == "rejected" and self.why.startswith(ReasonCode.ALREADY_AMENDED)


@dataclass
class Totals:
    cases: int = 0
    results: Counter[Result] = field(default_factory=Counter)
    gained: Decimal = Decimal(0)
    lost: Decimal = Decimal(0)
    cost: Decimal = Decimal(0)
    """`gained` less `lost`. Cases that need review are in none of the amounts."""
    cost_by_month: dict[str, Decimal] = field(default_factory=dict)
    gains_by_band: list[int] = field(default_factory=lambda: [0] * (len(BANDS) + 1))
    losses_by_band: list[int] = field(default_factory=lambda: [0] * (len(BANDS) + 1))
    largest_gains: list[Effect] = field(default_factory=list)
    largest_losses: list[Effect] = field(default_factory=list)
    first_refused: list[Effect] = field(default_factory=list)

    def add(self, effect: Effect, adjustments: Sequence[Sequence[str]] = ()) -> None:
        self.cases += 1
        self.results[effect.result] += 1
        if effect.result == "refused" and len(self.first_refused) < _LISTED:
            self.first_refused.append(effect)
        if effect.was is None or effect.now is None:
            return
        for month, was, now in adjustments:
            self.cost_by_month[month] = self.cost_by_month.get(month, 0) + Decimal(now) - Decimal(was)
        self.cost += effect.total
        band = bisect_right(BANDS, abs(effect.now - effect.was))
        if effect.result == "gains":
            self.gained += effect.total
            self.gains_by_band[band] += 1
            self.largest_gains = _largest([*self.largest_gains, effect])
        elif effect.result == "loses":
            self.lost -= effect.total
            self.losses_by_band[band] += 1
            self.largest_losses = _largest([*self.largest_losses, effect])


def _largest(effects: Iterable[Effect]) -> list[Effect]:
    return sorted(effects, key=lambda effect: (-abs(effect.total), effect.subject_id))[:_LISTED]


def _by_sign(change: Decimal | int) -> Result:
    return "gains" if change > 0 else "loses" if change < 0 else "unchanged"


def _days(covered: Iterable[Sequence[str]], since: date) -> int:
    stretches = ((date.fromisoformat(first), date.fromisoformat(last)) for first, last in covered)
    return sum((last - max(first, since)).days + 1 for first, last in stretches if last >= since)

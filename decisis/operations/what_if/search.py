"""Finds where a result changes along whole numbers, by deciding at some of them. It assumes no direction."""

from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from itertools import count, pairwise
from typing import NamedTuple

MOST_TRIES = 6000
_EVERY_VALUE = 400
"""A range of no more values than this is tried whole."""
_GRID = 100
_ROWS = 20


class Probe(NamedTuple):
    outcome: str
    people: tuple[str, ...]
    benefit: Decimal
    route: Hashable


class Search:
    """`unit` is how many steps make one whole value, such as 100 for cents."""

    def __init__(self, probe: Callable[[int], Probe], low: int, high: int, start: int, unit: int) -> None:
        self._probe, self._low, self._high, self._start, self._unit = probe, low, high, start, unit
        self.tried: dict[int, Probe] = {}
        self.complete = True

    def run(self, cliff: int | None) -> None:
        """Steps out from the start in growing strides, then goes over the stretch where anything happens evenly."""
        start = self._start
        strides = (side << power for power in range((self._high - self._low).bit_length() + 1) for side in (-1, 1))
        self._try([start, self._low, self._high, *(start + stride for stride in strides)])
        reach = max(abs(start), 100 * self._unit)
        self._cover(start - reach, start + reach)
        self._narrow()
        low, high = self._active()
        self._cover(low, high)
        self._narrow()
        outcome = self.tried[start].outcome
        if others := [abs(at - start) for at, found in self.tried.items() if found.outcome not in (outcome, "refused")]:
            self._cover(start - min(others), start + min(others))
        for left, right in pairwise(sorted(self.tried)) if cliff is not None else ():
            self._steepest(left, right, cliff or 0)
        self._narrow()

    def charted(self, changes: list[int]) -> list[int]:
        """Round values over the stretch that matters, with the start and both sides of the nearest changes."""
        if self._high - self._low <= _ROWS:
            return [*range(self._low, self._high + 1)]
        nearest = sorted(changes, key=lambda at: abs(at - self._start))[: _ROWS // 2]
        marks = [self._start, *nearest, *(at + 1 for at in nearest)]
        first, last = (min(marks), max(marks)) if changes else self._active()
        span = max(last - first, 10 * self._unit)
        if not changes:  # a benefit may go on moving for ever
            span = min(span, max(abs(self._start), 100 * self._unit))
            first, last = self._start, self._start + span
        low, high = max(self._low, first - 3 * span), min(self._high, last + span // 2)
        sizes = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(size for size in sizes if size * _ROWS >= high - low)
        return sorted({*marks, low if low == self._low else first, *range(-(-low // step) * step, high + 1, step)})

    def _try(self, places: Iterable[int]) -> None:
        for place in places:
            if self._low <= place <= self._high and place not in self.tried:
                if len(self.tried) >= MOST_TRIES:
                    self.complete = False
                    return
                self.tried[place] = self._probe(place)

    def _cover(self, low: int, high: int) -> None:
        low, high = max(low, self._low), min(high, self._high)
        if self._high - self._low <= _EVERY_VALUE:
            low, high = self._low, self._high
        self._try(range(low, high + 1, 1 if high - low <= _EVERY_VALUE else (high - low) // _GRID))

    def _active(self) -> tuple[int, int]:
        """From the first difference in the result to the last, and the start."""
        ends = [self._start]
        for left, right in pairwise(sorted(self.tried)):
            if self.tried[left][:3] != self.tried[right][:3]:
                ends += (left, right)
        return min(ends), max(ends)

    def _narrow(self) -> None:
        """Halves each gap whose ends differ in more than the benefit, until they are neighbours. The nearest first."""
        gaps = sorted(pairwise(sorted(self.tried)), key=lambda gap: -abs(gap[0] - self._start))
        while gaps and self.complete:
            left, right = gaps.pop()
            one, other = self.tried[left], self.tried[right]
            if right - left > 1 and one._replace(benefit=other.benefit) != other:
                self._try([middle := (left + right) // 2])
                gaps += sorted([(left, middle), (middle, right)], key=lambda gap: -abs(gap[0] - self._start))

    def _steepest(self, left: int, right: int, cliff: int) -> None:
        """Follows the half in which the benefit moves more, for as long as that could hold a cliff."""

        def moves(gap: tuple[int, int]) -> Decimal:
            return abs(self.tried[gap[1]].benefit - self.tried[gap[0]].benefit)

        while right - left > 1 and moves((left, right)) > cliff:
            self._try([middle := (left + right) // 2])
            if not self.complete:
                return
            left, right = max((left, middle), (middle, right), key=moves)

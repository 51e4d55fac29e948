"""A period under a pack with no `<overTime>`: each change counts from its own day, and nothing is paid."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise

from msgspec.structs import replace

from rules.native.dates import DAY
from rules.native.periods.calendar import month_starts
from rules.native.periods.results import Outcomes, Result, Results, check_determined
from rules.values.timeline import START_OF_TIME
from schemas.evaluation import Case, Evaluation


class Days:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._period = period = results.over_time.period
        self._starts = [date.fromisoformat(change.on) for change in results.changes]
        shown = max([results.as_of, *(self._starts[place] for place in results.new if results.over_time.inherited)])
        self._first = date.fromisoformat(period.first) if period else shown
        self._last = date.fromisoformat(period.last) if period else shown
        self._shown = min(max(shown, self._first), self._last)

    def case_on(self, day: date | None) -> Case:
        return self._results.dated(self._on(day := day or self._shown), day)

    def decide(self) -> Evaluation:
        results = self._results
        main = results.checked(self._on(self._shown), self._shown)
        if main.outcome == "undetermined":
            check_determined(results.case, main.missing)
        if self._period is None:
            return results.concluded(main, (), self._shown, self._last)
        days = [(day, self._on(day)) for day in self._cuts()]
        each = [(day, results.checked(one, day) if day <= results.as_of else one.evaluation) for day, one in days]
        outcomes = Outcomes((day.toordinal() if at else START_OF_TIME, one) for at, (day, one) in enumerate(each))
        concluded = results.concluded(main, (one for day, one in each if self._is_open(day)), self._shown, self._last)
        return replace(concluded, periods=outcomes.periods(self._first, self._last))

    def _is_open(self, day: date) -> bool:
        """Whether the amended decision has not already settled that day, so that no reviewer is asked twice."""
        results, inherited = self._results, self._results.over_time.inherited
        return not inherited or str(day) > inherited.as_of or any(self._starts[place] <= day for place in results.new)

    def _on(self, day: date) -> Result:
        return self._results.on(day, tuple(place for place, start in enumerate(self._starts) if start <= day))

    def _cuts(self) -> Iterator[date]:
        """The days on which the result may change."""
        engine, first, last = self._results.engine, self._first, self._last
        days = {*self._starts, *engine.days_of_change, *(month_starts(first, last) if engine.reads_the_day else ())}
        known = sorted({first, *(day for day in days if first < day <= last)})
        for start, end in pairwise([*known, last + DAY]):
            yield start
            yield from self._between(start, end - DAY) if engine.reads_the_day else ()

    def _between(self, low: date, high: date) -> Iterator[date]:
        """By halving, for rules that read `as_of`. It misses a result that comes and goes within one month."""
        if Outcomes.key(self._on(low).evaluation) == Outcomes.key(self._on(high).evaluation):
            return
        if high - low == DAY:
            yield high
            return
        middle = low + DAY * ((high - low).days // 2)
        yield from self._between(low, middle)
        yield from self._between(middle, high)

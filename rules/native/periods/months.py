"""A period under a pack that pays by the month. The pack says when a change counts, and what is paid and owed.

Say that wages rose on 10 February, and that the agency learns of it on 10 June. The pack may answer that the change
`takes_effect` in April and is `corrected_from` July. Then April is the first month decided on the new wages, and
April to June are the months that were issued wrongly.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec.structs import replace

from rules.native.periods.asking import Asking, Undetermined
from rules.native.periods.calendar import month_starts, next_month
from rules.native.periods.policy import Policy
from rules.native.periods.questions import AMENDED, CHANGED, OPENED, STARTED, UNREPORTED
from rules.native.periods.results import Applied, Outcomes, Result, Results, check_determined
from rules.values import plain
from rules.values.timeline import START_OF_TIME
from schemas.evaluation import Case, Evaluation
from schemas.over_time import Change, Inherited


class Timing(NamedTuple):
    """Both days are the first of a month."""

    takes_effect: date
    corrected_from: date
    unreported: bool

    def corrects(self, start: date) -> bool:
        return self.takes_effect <= start < self.corrected_from


class Month(NamedTuple):
    start: date
    name: str
    applied: Applied
    result: Result
    payment: str


class Months:
    def __init__(self, results: Results, policy: Policy) -> None:
        self._results, self._policy, self._asking = results, policy, Asking(policy, results)
        period = results.over_time.period
        assert period
        self._inherited = results.over_time.inherited
        self._first, self._last = date.fromisoformat(period.first), date.fromisoformat(period.last)
        self._starts = month_starts(self._first, self._last)
        self._timings: list[Timing] = []
        self._months: list[Month] = []

    def case_on(self, day: date | None) -> Case:
        try:
            self._follow()
        except Undetermined:
            return self._results.on(self._first, ()).case
        month = self._months[self._place(day or self._shown())]
        return self._results.dated(month.result, self._day(month.start))

    def decide(self) -> Evaluation:
        try:
            self._follow()
            shown = self._shown()
            owed = self._amend(self._inherited, shown) if self._inherited else self._open()
        except Undetermined as stop:
            check_determined(self._results.case, stop.evaluation.missing)
            return stop.evaluation
        results, asking, months = self._results, self._asking, self._months
        month = months[self._place(shown)]
        main = month.result.evaluation
        checked = {each.start: results.checked(each.result, self._day(each.start)) for each in self._to_check(month)}
        others = [*checked.values(), *asking.held, *asking.shown]
        others += {id(each.result): each.result.evaluation for each in months}.values()
        outcomes = Outcomes(
            (each.start.toordinal() if at else START_OF_TIME, checked.get(each.start) or each.result.evaluation)
            for at, each in enumerate(months)
        )
        return replace(
            results.concluded(asking.added_to(main), others, self._day(month.start), self._last),
            periods=outcomes.periods(self._first, self._last),
            payments=[{"month": each.name, "amount": each.payment} for each in months],
            **owed,
        )

    def _to_check(self, shown: Month) -> Iterator[Month]:
        """The months that may need review. An amendment does not ask again about one that it leaves as it was."""
        results, inherited = self._results, self._inherited
        for month in (month for month in self._months if not month.result.is_certain):
            is_due = self._day(month.start) <= results.as_of
            if inherited is None or (month is shown and results.new):
                yield from [month] if is_due or month is shown else []
            elif is_due and (str(month.start) > inherited.as_of or self._differs(month.name, month.payment)):
                yield month

    def _differs(self, name: str, payment: str) -> bool:
        """From the amended decision. One whose rules paid nothing by the month has no amounts to differ from."""
        paid = self._inherited.payments if self._inherited else {}
        return bool(paid) and (was := paid.get(name, "0")) != payment and Decimal(was) != Decimal(payment)

    def _day(self, start: date) -> date:
        """The day whose rules and figures decide a month."""
        return min(max(start, self._first), self._last)

    def _place(self, day: date) -> int:
        return max(bisect_right(self._starts, day) - 1, 0)

    def _applied(self, start: date) -> Applied:
        return tuple([place for place, timing in enumerate(self._timings) if timing.takes_effect <= start])

    def _unreported(self, start: date) -> Applied:
        return tuple([at for at, timing in enumerate(self._timings) if timing.unreported and timing.corrects(start)])

    def _follow(self) -> None:
        for place, change in enumerate(self._results.changes):
            self._timings.append(self._timing(place, change))
        is_paid = False
        for start in self._starts:
            applied = self._applied(start) if self._timings else ()
            result = self._decide(start, applied)
            if result.evaluation.outcome == "undetermined":
                raise Undetermined(result.evaluation)
            payment, name = self._asking.amount(result.evaluation), start.isoformat()[:7]
            month = Month(start, name, applied, result, payment)
            if result.evaluation.outcome == "eligible" and not is_paid and self._asking.answers(STARTED):
                month = self._started(month)
            if self._results.denied and self._inherited:
                month = month._replace(payment=self._inherited.payments.get(name, "0"))
            is_paid = month.result.evaluation.outcome == "eligible"
            self._months.append(month)

    def _timing(self, place: int, change: Change) -> Timing:
        results, asking = self._results, self._asking
        on, acted = date.fromisoformat(change.on), date.fromisoformat(change.acted)
        if not asking.answers(CHANGED):
            start = self._starts[0] if on <= self._first else _whole_month_from(on)
            return Timing(start, max(start, next_month(acted)), False)
        # It is weighed in the first month that it could touch, against the facts then in force.
        start = next_month(max(on, date.fromisoformat(change.reported)) if change.cause == "change" else on)
        start = self._starts[self._place(start if on > self._first or change.cause == "change" else on)]
        day, earlier = self._day(start), self._applied(start)
        ask = asking.show if place in results.new else asking.ask
        answer = ask(
            CHANGED,
            day,
            results.facts((*earlier, place)) | self._about(change),
            change=_dates(change),
            before=asking.record(results.on(day, earlier), unreported=self._is_hidden(on)),
            after=asking.record(results.on(day, (*earlier, place))),
        ).outputs
        first, corrected = (_whole_month_from(date.fromisoformat(answer[name])) for name in Timing._fields[:2])
        return Timing(first, max(first, corrected), answer.get("unreported", False))

    def _is_hidden(self, day: date) -> bool:
        """Whether some earlier change was still unreported on that day."""
        return any(timing.unreported and day < timing.corrected_from for timing in self._timings)

    def _about(self, change: Change) -> dict[str, Any]:
        return {name: value for name, value in change.facts.items() if name in self._policy.per_change}

    def _decide(self, start: date, applied: Applied) -> Result:
        results, asking, day = self._results, self._asking, self._day(start)
        result = results.on(day, applied)
        if not (applied and (hidden := self._unreported(start)) and asking.answers(UNREPORTED)):
            return result
        before = asking.record(results.on(day, tuple(at for at in applied if at not in hidden)), unreported=False)
        is_first = any(self._timings[at].takes_effect == start and at in results.new for at in hidden)
        ask = asking.show if is_first else asking.ask
        answer = ask(UNREPORTED, day, results.facts(applied), before=before, after=asking.record(result))
        return results.on(day, applied, {self._policy.slots[name]: value for name, value in answer.outputs.items()})

    def _started(self, month: Month) -> Month:
        asking, start, day = self._asking, month.start, self._day(month.start)
        record = asking.record(
            month.result,
            first_day=day.isoformat(),
            number=len(self._months) + 1,
            has_new_facts=any(start in timing[:2] for timing in self._timings),
            is_corrected=any(timing.corrects(start) for timing in self._timings),
            unreported=bool(self._unreported(start)),
        )
        facts = self._results.facts(month.applied)
        is_news = self._inherited is None and len(self._months) < 2
        answer = (asking.show if is_news else asking.ask)(STARTED, day, facts, this_month=record)
        is_closed = answer.outputs.get("closed", False)
        payment = "0" if is_closed else str(answer.outputs["payment"])
        if self._inherited and self._differs(month.name, payment):
            asking.show(STARTED, day, facts, this_month=record)
        if not is_closed:
            return month._replace(payment=payment)
        outputs = {self._policy.pays: "0"} | dict.fromkeys(self._results.engine.mirrors, False)
        closed = Evaluation("ineligible", outputs, reasons=asking.reasons(answer))
        return month._replace(result=Result(month.result.case, closed, True), payment=payment)

    def _shown(self) -> date:
        """The month whose outcome and outputs stand for the whole decision. It may be past the period's end."""
        months, results = self._months, self._results
        if self._inherited is None:
            return next((m for m in months[:2] if m.result.evaluation.outcome == "eligible"), months[0]).start
        if results.new:
            return max(self._starts[0], *(self._timings[place].corrected_from for place in results.new))
        now = max(results.as_of.replace(day=1), self._starts[0])
        return next((m.start for m in months if m.start >= now and self._differs(m.name, m.payment)), now)

    def _open(self) -> dict[str, Any]:
        asking, months = self._asking, self._months
        if asking.answers(OPENED):
            first, *rest = (asking.record(month.result, payment=month.payment) for month in months[:2])
            second = rest[0] if rest else first | {"eligible": False, "amount": "0", "payment": "0"}
            facts = self._results.facts(months[0].applied) | months[0].result.evaluation.fetched
            asking.show(OPENED, self._first, facts, first_month=first, second_month=second)
        return {}

    def _amend(self, inherited: Inherited, effective: date) -> dict[str, Any]:
        differing = [month for month in self._months if self._differs(month.name, month.payment)]
        paid = inherited.payments
        issued = {month.name: inherited.unsettled.get(month.name) or paid.get(month.name, "0") for month in differing}
        if self._asking.answers(AMENDED):
            answer = self._owed(inherited, effective, differing, issued)
        else:
            gaps = [Decimal(issued[m.name]) - Decimal(m.payment) for m in differing if m.start < effective]
            answer = {
                "overpaid": plain(sum((gap for gap in gaps if gap > 0), Decimal())),
                "underpaid": plain(sum((-gap for gap in gaps if gap < 0), Decimal())),
            }
        unsettled = {name: amount for name, amount in inherited.unsettled.items() if name not in issued}
        unsettled |= {day[:7]: issued[day[:7]] for day in answer.get("unsettled", ()) if day[:7] in issued}
        return {
            "adjustments": [{"month": m.name, "was": paid.get(m.name, "0"), "now": m.payment} for m in differing],
            "overpaid": str(answer["overpaid"]),
            "underpaid": str(answer["underpaid"]),
            "unsettled": unsettled,
        }

    def _owed(
        self, inherited: Inherited, effective: date, differing: list[Month], issued: dict[str, str]
    ) -> dict[str, Any]:
        results, asking, place = self._results, self._asking, self._place(effective)
        month, in_period = self._months[place], effective <= self._last
        facts = results.facts(month.applied) | month.result.evaluation.fetched
        changes = []
        for at in results.new:
            first, corrected, unreported = self._timings[at]
            timing = {"takes_effect": str(first), "corrected_from": str(corrected), "unreported": unreported}
            changes.append(_dates(results.changes[at]) | timing)
            facts |= self._about(results.changes[at])
        amendment = {
            "acted": results.case.as_of,
            "effective": effective.isoformat(),
            "is_mass_change": not (results.new or results.denied),
            "in_period": in_period,
            "eligible": in_period and month.result.evaluation.outcome == "eligible",
            "was": inherited.payments.get(month.name, "0" if inherited.payments else month.payment)
            if in_period
            else "0",
            "now": month.payment if in_period else "0",
            "month_before": asking.amount(self._months[max(place - in_period, 0)].result.evaluation),
        }
        months = [{"first_day": str(m.start), "was": issued[m.name], "now": m.payment} for m in differing]
        return asking.show(AMENDED, results.as_of, facts, amendment=amendment, changes=changes, months=months).outputs


def _dates(change: Change) -> dict[str, Any]:
    return {"on": change.on, "reported": change.reported, "acted": change.acted, "cause": change.cause}


def _whole_month_from(day: date) -> date:
    return day if day.day == 1 else next_month(day)

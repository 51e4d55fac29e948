"""What a notice may say besides a decision's outputs and facts: the values under `case.`, and each month's budget."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from rules.replies.templates import paths
from rules.replies.templates.vocabulary import Vocabulary
from schemas.evaluation import Case, Evaluation, Step
from schemas.parts import Reason
from schemas.structure import Structure
from schemas.trace import Trace

CASE_DATES = ("case.date", "case.as_of", "case.filed", "case.starts")
CASE_VALUES = (
    *CASE_DATES,
    *("case.request_id", "case.subject_id", "case.event", "case.outcome", "case.approved", "case.amendment"),
    *("case.reviewer_denied", "case.reviewer_note", "case.first_payment", "case.has_first_month", "case.causes"),
    *("case.asks", "case.overpaid", "case.underpaid", "case.has_months", "case.has_denied_month"),
)
CASE_LISTS = {
    "case.reasons": ("rule", "name", "citation", "passed"),
    "case.tests": ("rule", "function", "name", "value", "limit", "margin", "holds", "citation", "months"),
    "case.missing": ("label",),
    "case.changes": ("fact", "label", "value", "stated", "on", "cause"),
    "case.denied": ("months",),
    "case.closed": ("months",),
    "case.payments": ("months", "amount"),
    "case.overpayments": ("month", "was", "now", "difference"),
    "case.underpayments": ("month", "was", "now", "difference"),
}

DecideDay = Callable[[Case, date], tuple[Case, Evaluation]]
"""For a case with a period: the plain case of one of its days, and what the rules make of it."""


class Months(NamedTuple):
    """A day of the first month, and one of the last."""

    first: date
    last: date

    def holds(self, month: str) -> bool:
        return f"{self.first:%Y-%m}" <= month <= f"{self.last:%Y-%m}"


class Decided(NamedTuple):
    """One run of the rules."""

    evaluation: Evaluation
    facts: dict[str, Any]
    results: dict[str, dict[str, Any]]
    """By rule, for the rules that run once for the case."""


Shown = tuple[Months, Decided]


class Circumstances:
    def __init__(self, structure: Structure, trace: Trace, words: Vocabulary, decide_day: DecideDay) -> None:
        case, evaluation = trace.validated.case, trace.evaluated.evaluation
        assert case is not None
        self._structure, self._words, self._case, self._evaluation = structure, words, case, evaluation
        self._decide_day = decide_day
        self._on = cache(lambda day: self._decided(*decide_day(case, day)))
        over_time = case.over_time
        period = over_time.period if over_time else None
        self.has_period = period is not None
        self.as_of = date.fromisoformat(case.as_of[:10])
        self._starts = date.fromisoformat(period.first) if period else self.as_of
        self.decided = self._decided(case, evaluation)
        reviewed = trace.received_at.astimezone(ZoneInfo(structure.timezone)).date() if trace.review else self.as_of
        is_amendment = bool(over_time and over_time.inherited)  # a review has already moved its `as_of`
        denied = trace.validated.verdict == "deny"
        is_first_paid = bool(evaluation.payments) and evaluation.periods[0]["outcome"] == "eligible"
        outcomes = {evaluation.outcome, *(each["outcome"] for each in evaluation.periods)}
        self.values: dict[str, Any] = {
            "date": self.as_of if is_amendment else max(self.as_of, reviewed),
            "as_of": self.as_of,
            "filed": min(self._starts, self.as_of),
            "starts": self._starts,
            "event": case.event,
            "outcome": evaluation.outcome,
            "approved": evaluation.outcome in ("eligible", "ineligible") and "eligible" in outcomes and not denied,
            "amendment": is_amendment,
            "reviewer_denied": denied,
            "reviewer_note": (trace.guarded.denial_reason or "").strip() or None,
            "first_payment": Decimal(evaluation.payments[0]["amount"]) if is_first_paid else None,
            "overpaid": evaluation.overpaid and Decimal(evaluation.overpaid),
            "underpaid": evaluation.underpaid and Decimal(evaluation.underpaid),
            "causes": [change.cause for change in over_time.changes] if over_time else [],
            "changes": [*self._changes()],
            "missing": (missing := [*self._missing()]),
            "asks": bool(missing),
            "reasons": [] if denied else [*map(self._reason, evaluation.reasons)],
            "tests": [] if denied else [*self._tests(evaluation, Months(self.as_of, self.as_of))],
        }

    def within(self, months: Months) -> dict[str, Any]:
        """The values for a section that is about these months."""
        payments = [each for each in self._evaluation.payments if months.holds(each["month"])]
        runs = ([*run] for _, run in groupby(payments, lambda each: Decimal(each["amount"])))
        adjusted: list[dict[str, Any]] = [
            {"month": _month(each["month"], each["month"]), "was": was, "now": now, "difference": abs(was - now)}
            for each in self._evaluation.adjustments
            if months.holds(each["month"])
            for was, now in [(Decimal(each["was"]), Decimal(each["now"]))]
        ]
        denied = [(its, each.evaluation) for its, each in self.budgets(months) if each.evaluation.outcome != "eligible"]
        return {
            "has_first_month": months.holds(f"{self._starts:%Y-%m}"),
            "has_months": bool(payments),
            "has_denied_month": bool(denied),
            "denied": [{"months": its} for its, _ in denied],
            "closed": [{"months": its} for its, decided in self._runs(months) if decided is None],
            "payments": [
                {"months": _month(run[0]["month"], run[-1]["month"]), "amount": Decimal(run[0]["amount"])}
                for run in runs
            ],
            "overpayments": [each for each in adjusted if each["was"] > each["now"]],
            "underpayments": [each for each in adjusted if each["was"] < each["now"]],
            "tests": [test for its, each in denied for test in self._tests(each, its)],
        }

    def budgets(self, months: Months | None) -> list[Shown]:
        """One for each run of these months with the same result or, for no months, that of the decision itself."""
        if not self.has_period:
            return [(Months(self.as_of, self.as_of), self.decided)]
        runs = self._runs(months or Months(self._starts, self._starts))
        return [(its, decided) for its, decided in runs if decided is not None]

    def _runs(self, months: Months) -> Iterator[tuple[Months, Decided | None]]:
        """A month that is not paid only because the case had closed has no budget."""
        for period in self._evaluation.periods:
            first = max(date.fromisoformat(period["from"] or ""), months.first.replace(day=1))
            last = date.fromisoformat(period["to"] or "")
            if first <= last and months.holds(f"{first:%Y-%m}"):
                decided = self._on(first)
                is_closed = period["outcome"] == "ineligible" and decided.evaluation.outcome == "eligible"
                yield Months(first, min(last, months.last)), None if is_closed else decided

    def earlier(self, month: date) -> Iterator[Decided]:
        """What may have been the budget before a change took effect: without the change, or a month earlier."""
        assert self._case.over_time is not None
        if self._case.over_time.changes:
            unchanged = replace(self._case, over_time=replace(self._case.over_time, changes=[]))
            yield self._decided(*self._decide_day(unchanged, month))
        if (before := date.fromordinal(month.replace(day=1).toordinal() - 1)) >= self._starts:
            yield self._on(before)

    def _decided(self, case: Case, evaluation: Evaluation) -> Decided:
        steps = msgspec.json.decode(evaluation.steps, type=list[Step])
        rules = self._structure.rules
        results = {rules[step.rule].id: step.results for step in steps if not step.subject and step.rule in rules}
        return Decided(evaluation, case.facts | evaluation.fetched, results)

    def _reason(self, reason: Reason) -> dict[str, Any]:
        tests: Sequence[Any] = reason.get("comparisons", ())
        return {
            "rule": reason["rule_id"],
            "name": reason.get("name") or reason["rule_id"],
            "citation": self._words.citation(reason["citation"] or reason["rule_id"]),
            "passed": reason.get("eligible", bool(tests) and all(test["holds"] for test in tests)),
        }

    def _tests(self, evaluation: Evaluation, months: Months) -> Iterator[dict[str, Any]]:
        for reason in evaluation.reasons:
            for test in reason.get("comparisons", ()):
                is_money = test.get("unit", "").isupper()
                value, limit = (Decimal(each) if is_money else each for each in (test["value"], test["limit"]))
                margin = test.get("margin", "").lstrip("-")
                yield self._reason(reason) | {
                    "function": reason.get("function"),
                    "name": test["name"],
                    "value": value,
                    "limit": limit,
                    "margin": Decimal(margin) if is_money else margin or None,
                    "holds": test["holds"],
                    "months": months,
                }

    def _missing(self) -> Iterator[dict[str, Any]]:
        """A fact that comes from a source is not asked of the applicant."""
        facts = self._words.facts
        lacking: dict[str, list[str]] = {}
        for name in self._evaluation.missing if self._evaluation.outcome == "undetermined" else ():
            path, person = paths.person_of(name, facts)
            if path not in facts or facts[path].source is None:
                lacking.setdefault(path, []).extend([person] if person else [])
        return ({"label": self._words.label(path, ids)} for path, ids in lacking.items())

    def _changes(self) -> Iterator[dict[str, Any]]:
        for change in self._case.over_time.changes if self._case.over_time else ():
            for name, fact in self._words.facts.items():
                if name not in change.facts:
                    continue
                is_plain = not (fact.sensitive or fact.item or fact.fields)
                word = self._words.word(name, fact, change.facts[name]) if is_plain else None
                yield {
                    "fact": name,
                    "label": self._words.label(name),
                    "value": word,
                    "stated": word is not None,
                    "on": date.fromisoformat(change.on),
                    "cause": change.cause,
                }


def _month(first: str, last: str) -> Months:
    return Months(date.fromisoformat(f"{first}-01"), date.fromisoformat(f"{last}-01"))

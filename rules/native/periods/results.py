"""What the rules make of one day of a case. Days with the same facts, rules and figures are decided once."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from rules.values.timeline import Timeline, date_of
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.limits import EVALUATION_STEPS
from schemas.outside import Answer, Need
from schemas.parts import Notice, Period

if TYPE_CHECKING:
    from rules.native.periods.program import PeriodEngine

Applied = tuple[int, ...]
"""Some of a case's changes, by their places in `Results.changes`, in that order."""


class Stopped(Exception):
    """One day needs an outside call or denies access, and so does the whole period."""

    def __init__(self, result: Evaluation | Need) -> None:
        self.result = result


class Result(NamedTuple):
    case: Case
    """That of a single day, with no `over_time`."""
    evaluation: Evaluation
    """As if a reviewer had approved it."""
    is_certain: bool
    """No reviewer would be asked about it."""


class Outcomes(Timeline):
    """Of evaluations, which merge where the outcome and the outputs are the same."""

    @staticmethod
    def key(value: Any) -> Any:
        return value.outcome, value.outputs

    def periods(self, first: date, last: date) -> list[Period]:
        parts = self.between(first.toordinal(), last.toordinal() + 1)
        ends = [*(date_of(day - 1) for day, _ in parts[1:]), last]
        return [
            {"from": str(date_of(day)), "to": str(end), "outcome": each.outcome, "outputs": each.outputs}
            for (day, each), end in zip(parts, ends, strict=True)
        ]


class Results:
    def __init__(
        self, engine: "PeriodEngine", case: Case, answers: Sequence[Answer], *, approved: bool, denied: bool
    ) -> None:
        """A `denied` amendment leaves the case as it was, so its own changes are left out."""
        assert case.over_time
        self.engine, self.case, self.over_time, self.approved = engine, case, case.over_time, approved
        self.denied = denied
        self.as_of = date.fromisoformat(case.as_of)
        inherited = case.over_time.inherited
        known = [(change, False) for change in (inherited.changes if inherited else ())]
        known += [(change, True) for change in case.over_time.changes if not denied]
        known.sort(key=lambda pair: pair[0].on)
        self.changes = [change for change, _ in known]
        """In the order in which they happened or, on one day, became known."""
        self.new = [place for place, (_, is_new) in enumerate(known) if is_new]
        self._answers = answers
        self._steps = EVALUATION_STEPS
        self._facts: dict[Applied, dict[str, Any]] = {
            (): inherited.facts if inherited else case.facts | case.over_time.facts
        }
        self._decided: dict[object, Result] = {}
        self._checked: dict[object, Evaluation] = {}

    def facts(self, applied: Applied) -> dict[str, Any]:
        """With those that only `<overTime>` rules read."""
        if applied not in self._facts:
            changes = (self.changes[place].facts for place in applied)
            self._facts[applied] = self.engine.changed(self._facts[()], changes)
        return self._facts[applied]

    def on(self, day: date, applied: Applied, fixed: Mapping[str, Any] = {}) -> Result:
        day = min(day, self.engine.last_day)
        key = (applied, self.engine.era(day, self.facts(applied)), *fixed.items())
        if (known := self._decided.get(key)) is None:
            facts = self.engine.own_facts(self.facts(applied))
            case = replace(
                self.case, as_of=day.isoformat(), facts=facts, fixed={**self.case.fixed, **fixed}, over_time=None
            )
            try:
                result, is_certain, self._steps = self.engine.decide_freely(case, self._answers, self._steps)
            except Refused as refused:
                raise Refused(refused.code, refused.message.replace("as_of: ", "period: ", 1)) from None
            known = self._decided[key] = Result(case, _settled(result), is_certain)
        return known

    def dated(self, result: Result, day: date) -> Case:
        """Its case, on that very day. One result may serve many."""
        return replace(result.case, as_of=min(day, self.engine.last_day).isoformat())

    def checked(self, result: Result, day: date) -> Evaluation:
        """As that day alone would be decided, which may be for review. A later day's figures are only a projection."""
        if result.is_certain:
            return result.evaluation
        key = (id(result.case), is_projection := day > self.as_of)
        if key not in self._checked:
            found, self._steps = self.engine.decide_day(
                result.case, self._answers, self._steps, approved=self.approved, is_projection=is_projection
            )
            self._checked[key] = _settled(found)
        return self._checked[key]

    def concluded(self, main: Evaluation, others: Iterable[Evaluation], day: date, last: date) -> Evaluation:
        """`main`, which is that of `day`, with what the other evaluations warn of, assume, or want reviewed."""
        every = [main, *others]
        warnings = {(each["code"], each["message"]): each for one in every for each in one.warnings}
        assumed = {each["fact"]: each for one in every for each in one.assumed}
        main = replace(
            main,
            shown_day=day.isoformat(),
            warnings=[*warnings.values(), *self._projected(last)],
            assumed=[assumed[fact] for fact in sorted(assumed)],
        )
        if not (held := [one for one in every if one.outcome == "needs_review"]):
            return main
        reasons = main.reasons[:]
        for reason in (reason for one in held for reason in one.reasons):
            reasons += [] if reason in reasons else [reason]
        why = " ".join(dict.fromkeys(one.review_reason or "" for one in held))
        outputs = {name: value for name, value in main.outputs.items() if name not in self.engine.mirrors}
        return replace(main, outcome="needs_review", outputs=outputs, missing=[], reasons=reasons, review_reason=why)

    def _projected(self, last: date) -> list[Notice]:
        if last <= (end := self.engine.last_day):
            return []
        message = f"The rules and figures end on {end}. Later days of the period use them, as a projection."
        return [{"code": WarningCode.FIGURES_PROJECTED, "message": message}]


def check_determined(case: Case, missing: list[str]) -> None:
    """A decision is amended once, so an amendment that would settle nothing is refused."""
    if case.over_time and case.over_time.inherited:
        message = f"changes: the case would be undetermined, for want of {', '.join(missing[:20])}. "
        fix = "Give what is missing among a change's facts. A change replaces a list or a record whole."
        raise Refused(ReasonCode.INVALID_FACT, message + fix)


def _settled(result: Evaluation | Need) -> Evaluation:
    if isinstance(result, Need) or result.access_denied:
        raise Stopped(result)
    return result

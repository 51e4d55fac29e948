"""What an amendment takes over from the decision that it amends."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from msgspec.structs import replace

from rules.program import Verdict
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.over_time import Inherited, OverTime, Term

_NOT_AMENDABLE: Mapping[str, str] = {
    "answered": "answered a question, and decided nothing. Name a decision",
    "undetermined": "is undetermined, so nothing was granted. Send all the facts in a request that supersedes it",
    "needs_review": "is waiting for a reviewer. Resolve it first, and then send this again",
}


def inherited_from(
    case: Case | None, evaluation: Evaluation, verdict: Verdict | None, trace_id: str, request_id: str
) -> Inherited:
    """The ids are those of the decision. Raises `Refused`."""
    before = (case and case.over_time) or OverTime()
    is_denied = verdict == "deny"
    why = _NOT_AMENDABLE.get(evaluation.outcome)
    if is_denied and before.inherited is None:
        why = "was denied by a reviewer, which no change of facts undoes. Send a request that supersedes it"
    if why or case is None:
        raise Refused(ReasonCode.INVALID_REQUEST, f"amends: {request_id!r} {why}.")
    earlier = before.inherited.changes if before.inherited else []
    return Inherited(
        trace_id,
        request_id,
        case.as_of,
        case.event,
        before.inherited.facts if before.inherited else case.facts | before.facts,
        before.period,
        earlier if is_denied else earlier + before.changes,
        {payment["month"]: payment["amount"] for payment in evaluation.payments},
        evaluation.unsettled,
    )


def corrected(case: Case, facts: dict[str, Any]) -> Case:
    """With a reviewer's `facts`. In an amendment, each correction goes to the last change that names its fact."""
    if case.over_time is None or (inherited := case.over_time.inherited) is None:
        return replace(case, facts=facts)
    first, changes = dict(inherited.facts), [*inherited.changes, *case.over_time.changes]
    for name in (name for name in case.facts | facts if case.facts.get(name) != facts.get(name)):
        if naming := [place for place, change in enumerate(changes) if name in change.facts]:
            place = max(naming, key=lambda place: (changes[place].on, place))
            changes[place] = replace(changes[place], facts=changes[place].facts | {name: facts.get(name)})
        elif name in facts:
            first[name] = facts[name]
        else:
            del first[name]
    earlier = len(inherited.changes)
    inherited = replace(inherited, facts=first, changes=changes[:earlier])
    return replace(case, facts=facts, over_time=replace(case.over_time, changes=changes[earlier:], inherited=inherited))


def postponed(case: Case, received: date, approved: date) -> Case:
    """An amendment's notice cannot be mailed while a review holds it. So the agency acts that many days later."""
    if case.over_time is None or case.over_time.inherited is None or not case.over_time.inherited.payments:
        return case
    as_of = date.fromisoformat(case.as_of)
    day = max(as_of, min(as_of + (approved - received), approved)).isoformat()
    changes = [
        replace(change, acted=day) if case.as_of <= change.acted < day else change for change in case.over_time.changes
    ]
    return replace(case, as_of=day, over_time=replace(case.over_time, changes=changes))


def lengthened(inherited: Term | None, given: Term | None) -> Term | None:
    if given is None:
        return inherited
    if inherited is None:
        raise _invalid(
            "period: the decision that is amended has none. Send the period in a request that supersedes it."
        )
    if given.first != inherited.first or given.last < inherited.last:
        message = f"period: an amendment may only lengthen its period, which is {inherited.first} to {inherited.last}."
        raise _invalid(f"{message} Leave period out, or keep its from and give a later to.")
    if given.issue_day not in (1, inherited.issue_day):
        raise _invalid(f"period.issue_day is {inherited.issue_day} in this case, and cannot change. Leave it out.")
    return replace(inherited, last=given.last)


def _invalid(message: str) -> Refused:
    return Refused(ReasonCode.INVALID_REQUEST, message)

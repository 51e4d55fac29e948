"""The case of a request that has a period, changes, or a decision to amend."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from rules.native.periods import over_time_engine
from rules.program import Program
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case
from schemas.jsonio import loads
from schemas.over_time import Inherited, OverTime, Term
from schemas.parsed import Parsed
from schemas.trace import Trace
from stages.common.period_fields import check_count

_NOT_AMENDABLE: Mapping[str, str] = {
    "answered": "answered a question, and decided nothing. Name a decision",
    "undetermined": "is undetermined, so nothing was granted. Send all the facts in a request that supersedes it",
    "needs_review": "is waiting for a reviewer. Resolve it first, and then send this again",
}


def inherit(parent: Trace, trace_id: str, request_id: str) -> Inherited:
    """What an amendment takes over from a stored decision, which has these ids. Raises `Refused`."""
    case, evaluation = parent.validated.case, parent.evaluated.evaluation
    before = (case and case.over_time) or OverTime()
    is_denied = parent.validated.verdict == "deny"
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
        case.facts | before.facts,
        before.period,
        earlier if is_denied else earlier + before.changes,
        {payment["month"]: payment["amount"] for payment in evaluation.payments},
        evaluation.unsettled,
    )


def case_over_time(program: Program, parsed: Parsed, now: datetime, assume: bool, reading: int) -> Case:
    """For an amendment, `parsed.inherited` must be set. Raises `Refused`."""
    facts: dict[str, Any] = loads(parsed.facts)
    inherited, period, event = parsed.inherited, parsed.period, parsed.event
    if parsed.amends is not None:
        if inherited is None:
            raise _invalid(f"amends: the decision {parsed.amends!r} cannot be read here. Use decisis decide or submit.")
        check_count(len(inherited.changes) + len(parsed.changes))
        facts, period, event = inherited.facts, _lengthened(inherited.period, period), inherited.event
    engine = over_time_engine(program)
    case = engine.validate(
        engine.own_facts(facts),
        now=now,
        as_of=parsed.as_of,
        event=event,
        claims=loads(parsed.claims),
        assume=assume,
        reading=reading,
        subject=parsed.subject_id,
    )
    return engine.over_time(case, facts, period, parsed.changes, inherited)


def _lengthened(inherited: Term | None, given: Term | None) -> Term | None:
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

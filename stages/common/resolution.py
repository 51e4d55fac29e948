"""What a reviewer's resolution takes over from the decision that it resolves."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from rules.native.periods import corrected, postponed
from rules.program import Program
from rules.values import FactsReader, nearest
from rules.values.periods import PERIOD_FIELDS
from schemas.codes import ReasonCode, WarningCode
from schemas.decided import Validated
from schemas.errors import Refused, Unsettled
from schemas.evaluation import Evaluation
from schemas.identity import amendment_trace_id, hash_of
from schemas.jsonio import loads
from schemas.names import clipped
from schemas.parsed import Identity, Parsed, Resolution
from schemas.strict_json import read_canonical
from schemas.trace import Trace
from stages.common.fields import read_request


def request_of(trace: Trace) -> tuple[Identity, Parsed]:
    """The request of a stored decision, read as it was then: without the checks that only a new one must pass.

    An amendment comes with what it inherited, and with the identity that it then got.
    """
    request, canonical = read_canonical(trace.input.encode())
    if type(request) is not dict:
        raise Refused(ReasonCode.MALFORMED_INPUT, "The stored request is not a JSON object.")
    over_time = trace.validated.case.over_time if trace.validated.case else None
    if over_time is None:  # release 0.1.0 passed over fields that it did not know
        request = {field: value for field, value in request.items() if field not in PERIOD_FIELDS}
    identity, parsed = read_request(request, hash_of(canonical), trace.channel)
    if trace.enriched.locale:  # the tenant's may have changed since
        parsed = replace(parsed, locale=trace.enriched.locale)
    if parsed.amends and over_time and over_time.inherited and (lineage := trace.validated.lineage):
        derived = amendment_trace_id(over_time.inherited.trace_id)
        identity = replace(identity, trace_id=derived, subject_id=lineage.subject_id)
    return identity, replace(parsed, inherited=over_time.inherited) if over_time else parsed


def check_settled(evaluation: Evaluation) -> None:
    """A case is resolved once, so an approval that would not settle it is refused."""
    if evaluation.outcome == "undetermined":
        message = (
            f"review: approving would leave the case undetermined, for want of {', '.join(evaluation.missing)}. "
            "Give what is missing in review.facts (--fact NAME=VALUE)."
        )
        raise Unsettled(message, evaluation.missing)


def resume(program: Program, first: Trace, review: Resolution, now: datetime, *, stored: bool = False) -> Validated:
    """The first decision's time, facts, claims and answers; over them the facts proposed; over those, the corrected.

    A case keeps its own reading, which may pass over an unknown fact. Only a `stored` resolution may have added one.
    """
    case, extraction = first.validated.case, first.evaluated.extraction
    if case is None or first.evaluated.evaluation.outcome != "needs_review":
        outcome = first.evaluated.evaluation.outcome
        message = (
            f"review: the outcome is {outcome}, not needs_review. To change it, send a request that supersedes it."
        )
        raise Refused(ReasonCode.NOTHING_TO_REVIEW, message)

    changes = _corrections(program, loads(review.facts), may_override=extraction is None)
    if extraction is not None and review.verdict == "approve":
        changes = {fact.name: fact.value for fact in extraction.facts} | changes
    if changes:
        # `assume` lets a reviewer's fact stand in for a sourced one. The case itself stays as real as it was.
        typed = program.validate(
            case.facts | changes,
            now=first.received_at,
            as_of=case.as_of,
            event=case.event,
            assume=True,
            reading=case.reading,
        )
        if not stored and (unknown := [w["message"] for w in typed.warnings if w["code"] == WarningCode.UNKNOWN_FACT]):
            raise Refused(ReasonCode.UNKNOWN_FACT, "review.facts: " + unknown[0].replace(" and was ignored", ""))
        new = [w for w in typed.warnings if w["code"] != WarningCode.FACTS_ASSUMED and w not in case.warnings]
        case = replace(case, conversions=case.conversions + typed.conversions, warnings=case.warnings + new)
        case = corrected(case, typed.facts)
    if review.verdict == "approve":
        zone = ZoneInfo(program.structure.timezone)
        case = postponed(case, first.received_at.astimezone(zone).date(), now.astimezone(zone).date())
    verdict = None if extraction is not None and review.verdict == "approve" else review.verdict
    answers, comparison = first.evaluated.answers, first.evaluated.comparison
    inherited = first.validated.inherited + answers[: len(answers) - (comparison.extra_calls if comparison else 0)]
    return replace(
        first.validated,
        case=case,
        inherited=inherited,
        verdict=verdict,
        sides=None,
        metadata=first.metadata,
        warnings=[],
        record=first.record,
    )


def _corrections(program: Program, sent: Mapping[str, Any], *, may_override: bool) -> dict[str, Any]:
    """By name."""
    conditions = program.structure.conditions
    known = FactsReader(conditions)
    sources = {condition.name: condition.source for condition in conditions}
    corrections: dict[str, Any] = {}
    for key, value in sent.items():
        if (name := known.name_of(key)) is None:
            close = nearest(key, known.names)
            hint = f"Did you mean {close}?" if close else "Remove it."
            raise Refused(ReasonCode.UNKNOWN_FACT, f"review.facts.{clipped(key)} is not a fact of this program. {hint}")
        if name in corrections:
            raise Refused(ReasonCode.DUPLICATE_KEY, f"review.facts.{name} is given twice. Keep one.")
        if sources[name] and not may_override:
            message = f"review.facts.{name} comes from the source {sources[name]}, not from a document. Remove it."
            raise Refused(ReasonCode.INVALID_FACT, message)
        corrections[name] = value
    return corrections

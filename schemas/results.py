"""What leaves the pipeline, built from an envelope or from a stored record alike. `schemas.decision` describes it."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import msgspec

from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin, Refusal
from schemas.intake_record import intake_record
from schemas.jsonio import loads
from schemas.metadata import metadata_in
from schemas.parsed import Identity
from schemas.parts import Citation, PrimaryReason
from schemas.strict_json import text_of
from schemas.trace import Letter, Record, Trace
from schemas.version import ENGINE_VERSION

SCHEMA_VERSION = 1

Result = dict[str, Any]


def trace_of(envelope: Envelope) -> Trace:
    origin, parsed = envelope.origin, envelope.parsed
    assert origin.value and parsed and envelope.validated and envelope.evaluated
    assert envelope.enriched and envelope.guarded and envelope.segmented
    return Trace(
        engine_version=ENGINE_VERSION,
        received_at=origin.received_at,
        input=text_of(origin.value),
        validated=envelope.validated,
        evaluated=envelope.evaluated,
        enriched=envelope.enriched,
        guarded=envelope.guarded,
        segmented=envelope.segmented,
        timings=envelope.timings,
        warnings=parsed.warnings + envelope.validated.warnings,
        review=parsed.review,
        supersedes=parsed.supersedes,
        session_id=parsed.session_id,
        channel=origin.channel,
        attempt=origin.attempt,
        traceparent=origin.traceparent,
        metadata=envelope.validated.metadata | parsed.metadata,
        edits=origin.edits,
        record=envelope.validated.record if parsed.review else intake_record(origin),
        framing=origin.framing,
    )


def letter_of(origin: Origin, refusal: Refusal) -> Letter:
    return Letter(
        stage=refusal.stage,
        reason_code=refusal.reason_code,
        message=refusal.message,
        received_at=origin.received_at,
        channel=origin.channel,
        attempt=origin.attempt,
        value_base64=origin.value,
        key_base64=origin.key,
        cut=origin.cut,
        answers=refusal.answers,
        metadata=metadata_in(origin.value),
        edits=origin.edits,
        record=intake_record(origin),
        framing=origin.framing,
    )


def second_amendment(who: Identity, first_request_id: str) -> Refusal:
    """For an amendment whose `trace_id` is already decided, with other content."""
    if first_request_id == who.request_id:
        message = "request_id: this id was already decided, with other content. Send it under a new request_id."
        return Refusal("registrar", ReasonCode.REQUEST_ID_CONFLICT, message)
    winner = f"{first_request_id!r} (trace {who.trace_id})" if first_request_id else f"the trace {who.trace_id}"
    message = (
        f"amends: that decision was already amended, by {winner}. Send this again with that in `amends`, or have an "
        "operator replay it, which puts it on the case's latest decision."
    )
    return Refusal("registrar", ReasonCode.ALREADY_AMENDED, message)


def decision(who: Identity | Record, trace: Trace, decided_ms: int) -> Result:
    evaluation, case = trace.evaluated.evaluation, trace.validated.case
    result: Result = {
        "schema_version": SCHEMA_VERSION,
        "request_id": who.request_id,
        "trace_id": who.trace_id,
        "request_hash": who.request_hash,
        "tenant": who.tenant,
        "program": who.program or None,
        "subject_id": who.subject_id or None,
        "supersedes": trace.supersedes,
        "metadata": trace.metadata,
        "as_of": case.as_of if case else trace.enriched.as_of or trace.received_at.date().isoformat(),
        "decided_at": _moment(decided_ms),
        "outcome": evaluation.outcome,
        "outputs": evaluation.outputs,
        "periods": evaluation.periods,
        "missing": evaluation.missing,
        "assumed": evaluation.assumed,
        "review_reason": evaluation.review_reason,
        "denial_reason": trace.guarded.denial_reason,
        "warnings": [*trace.warnings, *(case.warnings if case else ()), *evaluation.warnings, *trace.enriched.warnings],
        "ruleset": trace.validated.ruleset,
        "reasons": evaluation.reasons,
        "primary_reason": _primary_reason(trace) if evaluation.outcome == "ineligible" else None,
        "citations": _citations(trace),
        "segments": trace.segmented.segments,
        "trace": trace.enriched.report() | trace.guarded.report() | trace.segmented.report(),
    }
    if trace.record:
        result["record"] = trace.record
    if case and case.over_time:
        inherited = case.over_time.inherited
        result["amends"] = inherited and inherited.request_id
        result["payments"], result["adjustments"] = evaluation.payments, evaluation.adjustments
        result["overpaid"], result["underpaid"] = evaluation.overpaid, evaluation.underpaid
    return result


def rejection(who: Identity | Record, why: Letter, rejected_ms: int) -> Result:
    result: Result = {
        "schema_version": SCHEMA_VERSION,
        "request_id": who.request_id or None,
        "trace_id": who.trace_id,
        "request_hash": who.request_hash or None,
        "tenant": who.tenant or None,
        "program": who.program or None,
        "metadata": why.metadata,
        "rejected_at": _moment(rejected_ms),
        "outcome": "rejected",
        "stage": why.stage,
        "reason_code": why.reason_code.value,
        "message": why.message,
    }
    return result | {"record": why.record} if why.record else result


def dead_letter(who: Identity, receipt: str, letter: Letter, rejected_ms: int) -> Result:
    return rejection(who, letter, rejected_ms) | {
        "receipt": receipt,
        "received_at": letter.received_at,
        "attempt": letter.attempt,
        "value_base64": letter.as_sent,
        "key_base64": letter.key_base64,
        "cut": letter.cut,
    }


def decision_of(record: Record, trace: Trace | None = None) -> Result:
    """A stored decision, exactly as it went out."""
    return decision(record, trace or msgspec.json.decode(record.body, type=Trace), record.recorded_ms)


def result_of(record: Record) -> Result:
    """A stored decision or dead letter, as upstream saw it."""
    if record.kind == "decision":
        return decision_of(record)
    return rejection(record, msgspec.json.decode(record.body, type=Letter), record.recorded_ms)


def _primary_reason(trace: Trace) -> PrimaryReason:
    """The view `eligibility_traces` works it out in the same way."""
    reasons, primary = trace.evaluated.evaluation.reasons, trace.enriched.primary
    if isinstance(reasons, msgspec.Raw):  # as they reach the registrar's worker
        reasons = loads(reasons)
    by_reviewer = trace.review is not None and trace.review.verdict == "deny"
    if by_reviewer or not reasons:
        return {"code": "reviewer" if by_reviewer else "unstated", "rule_id": "", "version": "", "citation": ""}
    reason = reasons[primary.place if primary else 0]
    return {"code": primary.code if primary else reason["rule_id"], **reason}


def _citations(trace: Trace) -> list[Citation]:
    """Those of the text that was really sent."""
    enriched, shown = trace.enriched, trace.guarded.shown
    if shown == "template" and enriched.template_citations is not None:
        return enriched.template_citations
    return [] if shown == "fixed" else enriched.citations


@lru_cache(maxsize=1)
def _moment(epoch_ms: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=epoch_ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

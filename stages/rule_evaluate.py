"""Runs the pinned rules, and fetches the facts that they ask of outside sources."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from rules.program import Program
from schemas.codes import ReasonCode
from schemas.decided import Evaluated, Validated
from schemas.envelope import Envelope, Refusal
from schemas.errors import Refused
from schemas.evaluation import READING, Case, Evaluation
from schemas.model import Extraction
from schemas.names import loose
from schemas.outside import Answer, Need
from schemas.parsed import Parsed
from schemas.trace import Trace
from stages.common.resolution import check_settled, request_of, resume
from stages.common.rollout import legacy
from stages.common.rollout.both import BothSides, Fetch, settle
from stages.common.rollout.pin import case_of, for_side
from stages.common.unknown_fields import Unknown, refuse_unknown
from stages.ports import Catalog, Later, Ports, Stage

_ANSWERED = Evaluated(Evaluation("answered"))


def build(ports: Ports) -> Stage:
    catalog, both_sides = ports.catalog, BothSides(ports)

    def rule_evaluate(envelope: Envelope) -> Envelope | Later:
        identity, parsed, validated = envelope.identity, envelope.parsed, envelope.validated
        if identity is None or parsed is None or validated is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the condition-validate stage.")
        if validated.ruleset is None or validated.case is None:
            return replace(envelope, evaluated=_ANSWERED)
        if parsed.legacy_result is not None:
            refuse_unknown(_unknown_outputs(catalog, validated, parsed.legacy_result))
        if validated.sides is not None:
            return both_sides.evaluate(envelope)
        program = catalog.pinned(validated.ruleset["hash"])
        if parsed.document is not None:
            return _read_document(ports, envelope, program, validated.case, parsed.document, identity.tenant)
        result = program.evaluate(validated.case, validated.inherited, validated.verdict)
        if isinstance(result, Evaluation):
            if parsed.review is not None:
                check_settled(result)
            return replace(envelope, evaluated=Evaluated(result))
        return _ask_sources(ports.gateway.fetch, envelope, program, validated.case, validated)

    return rule_evaluate


def redo(program: Program, trace: Trace, resolved: Trace | None = None) -> tuple[Case, Evaluation]:
    """Make a stored decision again from its input and its recorded answers, asking nothing of the outside.

    For a reviewer's resolution, `resolved` is the trace that it resolves. Raises `Refused` where the pipeline would
    have, and when the rules ask for a call that was not recorded.
    """
    _, parsed = request_of(trace)
    if (sides := trace.validated.sides) is not None and sides.legacy_answers:
        case = for_side(program, sides, parsed, trace.received_at, _reading(trace)).case
        assert case is not None
        return case, legacy.answer(program, parsed, trace.evaluated.answers)
    case, result = rerun(program, trace, parsed, resolved)
    if isinstance(result, Need):
        sources = ", ".join(sorted({call.source for call in result.calls}))
        raise Refused(ReasonCode.SOURCE_UNAVAILABLE, f"{result.event} needs an answer of {sources}; none is recorded.")
    return case, result


def rerun(program: Program, trace: Trace, parsed: Parsed, resolved: Trace | None) -> tuple[Case, Evaluation | Need]:
    """What any rule set makes of a stored request and its recorded answers, whoever answered it at the time."""
    if parsed.review is None:
        assumed = trace.validated.case is not None and trace.validated.case.assumed
        validated = Validated(program.ref, case_of(program, parsed, trace.received_at, assumed, _reading(trace)))
    elif resolved is None:
        raise Refused(
            ReasonCode.NOTHING_TO_REVIEW, f"The decision {parsed.review.resolves}, which it resolves, is gone."
        )
    else:
        validated = resume(program, resolved, parsed.review, trace.received_at, stored=True)
    case = validated.case
    assert case is not None
    if parsed.document is not None:
        return case, _awaiting_confirmation(case, trace.evaluated.extraction or Extraction())
    return case, program.evaluate(case, validated.inherited + trace.evaluated.answers, validated.verdict)


def _reading(trace: Trace) -> int:
    return trace.validated.case.reading if trace.validated.case else READING


def _unknown_outputs(catalog: Catalog, validated: Validated, result: Mapping[str, Any]) -> Iterator[Unknown]:
    """What a legacy result gives, in `outputs` or beside it, that neither side of a rollout could be compared with."""
    assert validated.ruleset is not None
    trial = validated.sides.trial if validated.sides else None
    hashes = (trial.baseline, trial.candidate) if trial else (validated.ruleset["hash"],)
    names = ["eligible", *(output.name for each in hashes for output in catalog.pinned(each).structure.outputs)]
    for path, given, known in (
        ("legacy_result.", result, ["outcome", "outputs", *names]),
        ("legacy_result.outputs.", result["outputs"], names),
    ):
        spellings = set(map(loose, known))
        yield from ((path, name, known) for name in given if loose(name) not in spellings)


def _ask_sources(fetch: Fetch, envelope: Envelope, program: Program, case: Case, validated: Validated) -> Later:
    def later() -> Envelope:
        answers: list[Answer] = []
        try:
            result = settle(
                fetch, lambda: program.evaluate(case, validated.inherited + answers, validated.verdict), answers
            )
            if envelope.parsed and envelope.parsed.review:
                check_settled(result)
        except Refused as refused:  # Returned, not raised, so that the dead letter keeps the calls that were made.
            return replace(envelope, refusal=Refusal("rule-evaluate", refused.code, refused.message, answers))
        return replace(envelope, evaluated=Evaluated(result, answers))

    return later


def _read_document(ports: Ports, envelope: Envelope, program: Program, case: Case, document: str, tenant: str) -> Later:
    from stages.common.extraction import extract

    model, settings = ports.model, ports.tenants(tenant).dialogue

    def later() -> Envelope:
        extraction = extract(document, program.structure, model, settings)
        return replace(envelope, evaluated=Evaluated(_awaiting_confirmation(case, extraction), extraction=extraction))

    return later


def _awaiting_confirmation(case: Case, extraction: Extraction) -> Evaluation:
    """The reason reaches the applicant, so it holds no proposed value and no fault of the model."""
    if extraction.facts:
        reason = "A person must confirm the facts that were read from the document."
    else:
        reason = "A person must read the document and enter its facts."
    return Evaluation("needs_review", warnings=case.warnings, review_reason=reason)

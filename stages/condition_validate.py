"""Pins the rule set, and any rollout's sides, for the rest of the trip, and types and checks each fact."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from rules.values.names import clipped, nearest
from schemas.codes import ReasonCode
from schemas.decided import Validated
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.jsonio import loads
from schemas.parsed import Identity, Parsed, Resolution
from stages.common.resolution import request_of, resume
from stages.common.rollout.pin import case_of, pin, sensitive_facts
from stages.common.unknown_fields import meant_field
from stages.ports import Later, Ports, Stage

_NOTHING_TO_CHECK = Validated()


def build(ports: Ports) -> Stage:
    catalog, assume, tenants = ports.catalog, ports.assume, ports.tenants

    def condition_validate(envelope: Envelope) -> Envelope | Later:
        identity, parsed = envelope.identity, envelope.parsed
        if identity is None or parsed is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the parse stage.")
        if parsed.review is not None:
            return _resolution(ports, envelope, identity, parsed, parsed.review)
        ports.check_tenant(identity.tenant)  # not in parse, which must go on reading every stored request
        settings = tenants(identity.tenant)
        if not settings.allows(identity.program or None):
            cause = f"{identity.program!r} is not among the `programs` of the tenant {identity.tenant!r}"
            raise _unknown(identity.program, cause, settings.programs or ())
        if parsed.is_open_question:
            return replace(envelope, validated=_NOTHING_TO_CHECK)
        try:
            return replace(envelope, validated=validate(identity, parsed, envelope.origin.received_at))
        except Refused as refused:
            raise _with_misplaced_field(refused, parsed) from None

    def validate(identity: Identity, parsed: Parsed, now: datetime) -> Validated:
        if (trial := catalog.trial(identity.tenant, identity.program)) is not None:
            return pin(catalog, trial, identity, parsed, now)
        if (program := (live := catalog.live(identity.tenant)).get(identity.program)) is None:
            cause = f"no live rule set is named {identity.program!r}"
            raise _unknown(identity.program, cause, filter(tenants(identity.tenant).allows, live))
        return Validated(program.ref, case_of(program, parsed, now, assume), sensitive_facts(program))

    return condition_validate


def _with_misplaced_field(refused: Refused, parsed: Parsed) -> Refused:
    """Whoever moved `facts.tenantId` to `metadata`, as the refusal advises, would be decided for the wrong tenant."""
    for key in loads(parsed.facts) if refused.code == ReasonCode.UNKNOWN_FACT else ():
        is_named = f" {clipped(key)} is not a known fact" in f" {refused.message}"
        if is_named and (field := meant_field(key, ("tenant", "as_of", "subject_id"))):
            hint = f"If {clipped(key)} is the request's {field}, send it as {field}, beside facts and not among them."
            return Refused(refused.code, f"{refused.message} {hint}")
    return refused


def _unknown(name: str, cause: str, programs: Iterable[str]) -> Refused:
    known = sorted(programs)
    hint = f"Did you mean {close!r}? " if (close := nearest(name, known, cutoff=0.5)) else ""
    message = f"program: {cause}. {hint}The programs are: {', '.join(known) or 'none'}."
    return Refused(ReasonCode.UNKNOWN_PROGRAM, message)


def _resolution(ports: Ports, envelope: Envelope, identity: Identity, parsed: Parsed, review: Resolution) -> Later:
    if envelope.origin.channel != "operators":
        raise Refused(ReasonCode.REVIEW_NOT_ALLOWED, "review is accepted only on the operators' topic.")
    if loads(parsed.facts) or loads(parsed.claims) or parsed.as_of or parsed.event or parsed.document:
        message = (
            "A resolution inherits facts, claims, as_of, event and document. "
            "Leave them out, and put corrected facts in review.facts."
        )
        raise Refused(ReasonCode.INVALID_REQUEST, message)
    archive, catalog = ports.archive, ports.catalog

    def later() -> Envelope:
        first = archive.trace(review.resolves)
        if first is None or (owner := request_of(first)[0]).tenant != identity.tenant:
            message = (
                f"review: the tenant {identity.tenant!r} has no stored decision for {identity.request_id!r}. "
                "Check both with `decisis review list`; if it was decided a moment ago, send this again."
            )
            raise Refused(ReasonCode.NOTHING_TO_REVIEW, message)
        ruleset = first.validated.ruleset
        if ruleset is None or identity.program not in ("", ruleset["name"]):
            message = f"review: {identity.request_id!r} is not a case of {identity.program or 'any program'}. Check it."
            raise Refused(ReasonCode.NOTHING_TO_REVIEW, message)
        validated = resume(catalog.pinned(ruleset["hash"]), first, review)
        whose = replace(identity, program=ruleset["name"], subject_id=owner.subject_id or identity.subject_id)
        return replace(envelope, identity=whose, validated=validated)

    return later

"""Pins the rule set, and any rollout's sides, for the rest of the trip, and types and checks each fact.

For an amendment or a resolution, it first reads the decision that the request follows.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.decided import Lineage, Validated
from schemas.envelope import Envelope, Refusal
from schemas.errors import Refused
from schemas.jsonio import loads
from schemas.names import clipped, nearest
from schemas.parsed import Identity, Parsed, Resolution
from schemas.parts import Notice
from stages.common.earlier import Found, Parent, check_superseded, find_parent
from stages.common.over_time import inherit
from stages.common.resolution import request_of, resume
from stages.common.rollout.pin import case_of, pin, sensitive_facts
from stages.common.unknown_fields import meant_field
from stages.ports import Later, Ports, Searching, Stage

_NOTHING_TO_CHECK = Validated()


def build(ports: Ports) -> Stage:
    catalog, assume, tenants = ports.catalog, ports.assume, ports.tenants

    def condition_validate(envelope: Envelope) -> Envelope | Later | Searching:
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
        if parsed.amends is not None:
            search = find_parent(ports.searcher, identity, envelope.origin, parsed.amends)
            return Searching(ports.searcher.start(identity.tenant, search), partial(amend, envelope, identity, parsed))
        try:
            done = replace(envelope, validated=validate(identity, parsed, envelope.origin.received_at))
        except Refused as refused:
            raise _with_misplaced_field(refused, parsed) from None
        if parsed.supersedes is None:
            return done
        check = check_superseded(ports.searcher, identity, parsed.supersedes)
        return Searching(ports.searcher.start(identity.tenant, check), partial(_warned, done), otherwise=done)

    def amend(envelope: Envelope, who: Identity, parsed: Parsed, found: Found) -> Envelope:
        """A refusal is returned, not raised, so that it too goes to the registrar that has the amendment's rivals."""
        if found.trace_id:
            who = replace(who, trace_id=found.trace_id, own_trace_id=who.trace_id)
        try:
            if isinstance(parent := found.parent, Refused):
                raise parent
            who = replace(who, subject_id=parent.record.subject_id)
            heir = replace(parsed, inherited=inherit(parent.trace, parent.record.trace_id, parent.record.request_id))
            validated = validate(who, heir, envelope.origin.received_at)
        except Refused as refused:
            return replace(envelope, identity=who, refusal=Refusal("condition-validate", refused.code, refused.message))
        validated = replace(validated, metadata=parent.trace.metadata, lineage=_lineage_after(parent))
        # In a rollout, the other side has still to type the facts.
        return replace(envelope, identity=who, parsed=heir if validated.sides else parsed, validated=validated)

    def validate(identity: Identity, parsed: Parsed, now: datetime) -> Validated:
        if (trial := catalog.trial(identity.tenant, identity.program)) is not None:
            return pin(catalog, trial, identity, parsed, now)
        if (program := (live := catalog.live(identity.tenant)).get(identity.program)) is None:
            cause = f"no live rule set is named {identity.program!r}"
            raise _unknown(identity.program, cause, filter(tenants(identity.tenant).allows, live))
        return Validated(program.ref, case_of(program, parsed, now, assume), sensitive_facts(program))

    return condition_validate


def _lineage_after(parent: Parent) -> Lineage:
    before = parent.trace.validated.lineage or Lineage(parent.record.request_id, 0, parent.record.subject_id)
    return replace(before, number=before.number + 1)


def _warned(envelope: Envelope, warnings: list[Notice]) -> Envelope:
    assert envelope.validated is not None
    return replace(envelope, validated=replace(envelope.validated, warnings=warnings))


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
        if owner.request_id != identity.request_id:
            message = "review.resolves is not a trace of this tenant's request_id. Copy both from the decision."
            raise Refused(ReasonCode.INVALID_REQUEST, message)
        ruleset = first.validated.ruleset
        if ruleset is None or identity.program not in ("", ruleset["name"]):
            message = f"review: {identity.request_id!r} is not a case of {identity.program or 'any program'}. Check it."
            raise Refused(ReasonCode.NOTHING_TO_REVIEW, message)
        validated = resume(catalog.pinned(ruleset["hash"]), first, review, envelope.origin.received_at)
        subject_id = validated.lineage.subject_id if validated.lineage else owner.subject_id or identity.subject_id
        whose = replace(identity, program=ruleset["name"], subject_id=subject_id)
        return replace(envelope, identity=whose, validated=validated)

    return later

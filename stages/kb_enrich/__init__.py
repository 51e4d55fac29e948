"""The kb-enrich stage: finds supporting passages and drafts the reply. It never changes or refuses a decision."""

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.dialogue import DialogueSettings, FallbackReason
from schemas.enriched import Enriched
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.parsed import Parsed
from schemas.tenant import TenantSettings
from stages.kb_enrich import handover
from stages.kb_enrich.decision import Explainer
from stages.kb_enrich.library import Library
from stages.kb_enrich.work import fixed_reply
from stages.ports import Later, Ports, Stage

__all__ = ["build", "late_reply"]


def build(ports: Ports) -> Stage:
    library = Library(ports.catalog, ports.tenants)
    knowledge, model, tenants = ports.knowledge, ports.model, ports.tenants
    explainer = Explainer(library, knowledge, model)

    def kb_enrich(envelope: Envelope) -> Envelope | Later:
        identity, parsed, validated = envelope.identity, envelope.parsed, envelope.validated
        if identity is None or parsed is None or validated is None or envelope.evaluated is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the rule-evaluate stage.")
        result = draft(envelope, tenants(identity.tenant))
        if not (parsed.question or parsed.history or (parsed.locale != "en" and not parsed.has_locale)):
            return result
        return (lambda: _in_conversation(result())) if callable(result) else _in_conversation(result)

    def draft(envelope: Envelope, settings: TenantSettings) -> Envelope | Later:
        parsed, validated = envelope.parsed, envelope.validated
        assert parsed is not None and validated is not None
        if validated.ruleset is not None and validated.case is not None:
            return explainer.explain(envelope, settings.dialogue)
        if handover.is_active(parsed):
            return replace(envelope, enriched=handover.SILENCE)

        from stages.kb_enrich.question import Question

        return Question(envelope, settings, library, knowledge, model).answer

    return kb_enrich


def _in_conversation(envelope: Envelope) -> Envelope:
    parsed, reply = envelope.parsed, envelope.enriched
    assert parsed is not None and reply is not None
    if not parsed.is_open_question:
        reply = handover.of_a_decision(reply, parsed)
    found = None if parsed.has_locale or parsed.locale == "en" else parsed.locale
    return replace(envelope, enriched=replace(reply, locale=found))


def late_reply(parsed: Parsed, settings: DialogueSettings) -> Enriched:
    """The draft for a turn that the pipeline has not answered in time."""
    if handover.is_active(parsed):
        return handover.SILENCE
    if handover.is_requested(parsed):
        return handover.requested(parsed.locale)
    return fixed_reply(FallbackReason.TURN_TIMEOUT, parsed.locale, settings)

"""The kb-enrich stage: finds supporting passages and drafts the reply. It never changes or refuses a decision."""

from schemas.codes import ReasonCode
from schemas.envelope import Envelope
from schemas.errors import Refused
from stages.kb_enrich.decision import Explainer
from stages.kb_enrich.library import Library
from stages.kb_enrich.work import fixed_reply
from stages.ports import Later, Ports, Stage

__all__ = ["build", "fixed_reply"]


def build(ports: Ports) -> Stage:
    library = Library(ports.catalog, ports.tenants)
    knowledge, model, tenants = ports.knowledge, ports.model, ports.tenants
    explainer = Explainer(library, knowledge, model)

    def kb_enrich(envelope: Envelope) -> Envelope | Later:
        identity, parsed, validated = envelope.identity, envelope.parsed, envelope.validated
        if identity is None or parsed is None or validated is None or envelope.evaluated is None:
            raise Refused(ReasonCode.UNREADABLE_ENVELOPE, "The envelope has not passed the rule-evaluate stage.")
        settings = tenants(identity.tenant)
        if validated.ruleset is not None and validated.case is not None:
            return explainer.explain(envelope, settings.dialogue)

        from stages.kb_enrich.question import Question

        return Question(envelope, settings, library, knowledge, model).answer

    return kb_enrich

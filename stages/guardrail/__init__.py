"""The guardrail stage: checks the whole reply against the decision and the tenant's output rules.

It fails closed. Whatever goes wrong in here, the draft does not leave, and the decision itself still does.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.dialogue import FallbackReason
from schemas.enriched import Enriched
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.guarded import Guarded, GuardrailEvent
from schemas.knowledge import language_of
from schemas.tenant import GuardrailSettings, TenantSettings
from stages.common import agreement
from stages.guardrail.output_rules import BUILTIN, OutputRules
from stages.guardrail.sensitive import Secret, secrets_of
from stages.ports import Ports, Stage

AGREEMENT = "builtin.agreement"
ERROR = "builtin.error"

_STRENGTH = {"block": 0, "replace": 1, "mask": 2, "log": 3}


def build(ports: Ports) -> Stage:
    guardrail = Guardrail(ports.tenants)
    return lambda envelope: replace(envelope, guarded=guardrail.check(envelope))


class Guardrail:
    def __init__(self, tenants: Callable[[str], TenantSettings]) -> None:
        self._tenants = tenants
        self._screens: dict[int, tuple[OutputRules, TenantSettings]] = {}

    def check(self, envelope: Envelope) -> Guarded:
        draft = envelope.enriched
        if draft is None:
            raise Refused(ReasonCode.INTERNAL_ERROR, "The guardrail got no draft reply; kb-enrich must run before it.")
        tenant = envelope.identity.tenant if envelope.identity else ""
        locale = envelope.parsed.locale if envelope.parsed else "en"
        secrets = None
        try:
            secrets = secrets_of(envelope.validated, envelope.evaluated, authored=draft.authored)
            disagreement = None if draft.template is None else agreement.disagreement(envelope)
            guarded = self.check_draft(draft, tenant, locale, secrets, disagreement)
            if envelope.parsed and (review := envelope.parsed.review) and review.verdict == "deny":
                note = Enriched(review.note, contacts=draft.contacts)  # a reviewer has seen every fact
                reason = self.check_draft(note, tenant, locale, secrets_of(envelope.validated, envelope.evaluated))
                return replace(guarded, denial_reason=reason.text)
            return guarded
        except Exception as error:
            event = GuardrailEvent(ERROR, "block", BUILTIN, detail=type(error).__name__)
            return Guarded(
                self._fixed(draft, tenant, locale, secrets), [event], FallbackReason.GUARDRAIL_BLOCKED, "fixed"
            )

    def check_draft(
        self, draft: Enriched, tenant: str, locale: str, secrets: Sequence[Secret] = (), disagreement: str | None = None
    ) -> Guarded:
        """The first of the draft, its template and the fixed reply that may leave."""
        output_rules = self._output_rules(tenant)
        if disagreement is None:
            text, events = output_rules.apply(draft.text, secrets, draft.contacts)
            if not events:
                return Guarded(draft.text)
            reason = FallbackReason.GUARDRAIL_BLOCKED if text is None else None
        else:
            text, events = None, [GuardrailEvent(AGREEMENT, "replace", BUILTIN, detail=disagreement)]
            reason = FallbackReason.REPLY_DISAGREED
        shown: Literal["draft", "template", "fixed"] = "draft"
        if text is None and draft.template is not None:
            (text, more), shown = output_rules.apply(draft.template, secrets, draft.contacts), "template"
            events += [event for event in more if event not in events]
        if text is None or not text.strip():
            text, reason, shown = self._fixed(draft, tenant, locale, secrets), FallbackReason.GUARDRAIL_BLOCKED, "fixed"
        return Guarded(text, sorted(events, key=lambda event: _STRENGTH[event.action]), reason, shown)

    def _fixed(self, draft: Enriched, tenant: str, locale: str, secrets: Sequence[Secret] | None) -> str:
        """The verdict and notices that are themselves safe, then the fixed reply. Without `secrets` none is."""
        language = language_of(locale)
        try:
            output_rules = self._output_rules(tenant)
            fixed = output_rules.fixed_reply(language)
            if secrets is None:
                return fixed
            kept = [text for line in draft.required if (text := output_rules.apply(line, secrets, draft.contacts).text)]
            return output_rules.apply(" ".join([*kept, fixed]), secrets, draft.contacts).text or fixed
        except Exception:
            replies = GuardrailSettings().blocked_reply
            return replies.get(language, replies["en"])

    def _output_rules(self, tenant: str) -> OutputRules:
        settings = self._tenants(tenant)
        if id(settings) not in self._screens:
            replies = (*settings.dialogue.no_answer.values(), *settings.dialogue.try_later.values())
            self._screens[id(settings)] = (
                OutputRules(settings.guardrail, replies),
                settings,
            )  # held, so its id is not reused
        return self._screens[id(settings)][0]

"""A corrected payload, and the checks that it passes before it takes a dead letter's place."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from decisis.operations.access import Actor
from decisis.operations.approvals import proposals
from decisis.operations.dlq import letters
from decisis.operations.dlq.selection import Chosen
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin
from schemas.errors import UsageError
from schemas.identity import hash_of
from schemas.proposal import Correcting
from stages.parse import parse


@dataclass(frozen=True)
class Correction:
    value: bytes
    may_change_tenant: bool = False

    def check(self, last: Origin) -> dict[str, Any]:
        """What to record of it, or `UsageError`. `last` is the record that it replaces."""
        # Read as if from intake, whatever the letter's channel: there a review is refused.
        corrected = parse(Envelope(Origin(last.receipt, last.received_at, self.value, channel="intake")))
        if refusal := corrected.refusal:
            if refusal.reason_code is ReasonCode.REVIEW_NOT_ALLOWED:
                raise UsageError("A correction cannot carry a review. Resolve the case with `decisis review resolve`.")
            raise UsageError(f"The correction was not sent. {refusal.reason_code}: {refusal.message}")
        old, new = parse(Envelope(last)).identity, corrected.identity
        assert old is not None and new is not None
        if old.tenant and new.tenant != old.tenant and not self.may_change_tenant:
            raise UsageError(
                f"The letter is of the tenant {old.tenant!r}, and the correction of {new.tenant!r}. "
                "If that is meant, add --allow-tenant-change."
            )
        names = ("tenant", "request_id", "program", "subject_id")
        return {
            "payload_hash": hash_of(self.value),
            "replaces_hash": hash_of(last.value or b""),
            "new_request_hash": new.request_hash,
            "new_trace_id": new.trace_id,
            "new_tenant": new.tenant,
            "changed": [name for name in names if getattr(old, name) != getattr(new, name)],
        }

    def require_approval(self, actor: Actor, settings: Settings, letter: Chosen, note: str) -> None:
        """If the letter's tenant wants a second person, or the tenant to which it would go. Raises as `check` does."""
        new = parse(Envelope(Origin(letter.receipt, datetime.now(UTC), self.value))).identity
        assert new is not None
        if not proposals.applies("correct", actor, {letter.tenant, new.tenant}):
            return
        for last in letters.latest(Store.writer(settings), [letter.receipt]).values():
            self.check(last.origin(letter.receipt))
        terms = Correcting(note, letter.receipt, letter.last_attempt, self.value, self.may_change_tenant)
        whose = letter.tenant if letter.tenant == new.tenant and not self.may_change_tenant else None
        summary = f"Correct and replay the dead letter {letter.receipt} ({letter.reason_code})"
        about = (letter.receipt, proposals.person(new.tenant, new.subject_id))
        proposals.require("correct", actor, settings, whose, terms, summary, about)

"""A corrected payload, and the checks that it passes before it takes a dead letter's place."""

from dataclasses import dataclass
from typing import Any

from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin
from schemas.errors import UsageError
from schemas.identity import hash_of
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

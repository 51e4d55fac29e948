"""A ticket names one accepted request. It holds all that is needed to find the result, so no server keeps state."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import msgspec

from schemas.trace import Letter, Record

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORM = re.compile(r"1\.([0-9a-f]{64})\.([0-9]{1,14})\.[0-9a-f]{16}")


@dataclass(frozen=True)
class Ticket:
    """It carries no receipt, whose offset would show how much other tenants send."""

    trace_id: str
    request_hash: str
    accepted_ms: int
    """The broker's append time."""

    def text(self, tenant: str) -> str:
        """The last part is a checksum, not a secret. Access rests on the tenant of the stored record."""
        head = f"1.{self.request_hash.removeprefix('sha256:')}.{self.accepted_ms}"
        check = hashlib.sha256("\n".join((tenant, self.trace_id, head)).encode()).hexdigest()
        return f"{head}.{check[:16]}"

    @classmethod
    def read(cls, text: str, trace_id: str, tenant: str | None) -> Self | None:
        """`None` unless it was written for this trace and, if one is given, this tenant."""
        if (found := _FORM.fullmatch(text)) is None:
            return None
        ticket = cls(trace_id, f"sha256:{found[1]}", int(found[2]))
        return ticket if tenant is None or ticket.text(tenant) == text else None

    def settled_by(self, records: Iterable[Record]) -> Record | None:
        """Of a trace's records, the decision on this content, or else its last refusal since it was accepted."""
        refusals = []
        for record in records:
            if record.request_hash != self.request_hash:
                continue
            if record.kind == "decision":
                return record
            if record.kind == "dead_letter" and _received_ms(record) >= self.accepted_ms:
                refusals.append(record)
        return max(refusals, key=lambda record: record.seq, default=None)


def _received_ms(record: Record) -> int:
    return (msgspec.json.decode(record.body, type=Letter).received_at - _EPOCH) // timedelta(milliseconds=1)

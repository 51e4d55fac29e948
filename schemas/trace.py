"""Audit records: the messages on `decisis.traces`, which are also the rows of `trace_log`."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.decided import Evaluated, Validated
from schemas.edits import Edit
from schemas.enriched import Enriched
from schemas.envelope import Channel, Origin
from schemas.framing import Framing
from schemas.guarded import Guarded, Segmented
from schemas.intake_record import IntakeRecord
from schemas.outside import Answer
from schemas.parsed import Assurance, Resolution
from schemas.parts import Notice

RECORD_VERSION = 1
GENESIS = "0" * 64
"""The `prev_hash` of a chain's first record."""

Kind = Literal["decision", "duplicate", "dead_letter", "action"]


def length_prefixed(fields: Iterable[object]) -> bytes:
    """The bytes that a row's hash is taken of. `Record.digest` makes the same ones faster."""
    return b"".join(b"%d:%b" % (len(raw), raw) for raw in (str(field).encode() for field in fields))


class Record(Struct):
    """One link of a hash chain. `kind` says which of the classes below `body` holds, as JSON."""

    version: int
    chain: str
    """`<topic id of the docket>:<partition>`."""
    seq: int
    """From 1, with no gaps."""
    prev_hash: str
    kind: Kind
    recorded_ms: int
    trace_id: str
    request_id: str
    request_hash: str
    tenant: str
    subject_id: str
    program: str
    receipt: str
    body: str
    record_hash: str = ""

    def digest(self) -> str:
        """SHA-256, in hex, of every field but `record_hash`, in order, each as `<length in bytes>:<UTF-8 text>`."""
        place = (str(self.version), self.chain, str(self.seq), self.prev_hash, self.kind, str(self.recorded_ms))
        whose = (self.trace_id, self.request_id, self.request_hash, self.tenant, self.subject_id, self.program)
        fields, body = (*place, *whose, self.receipt), self.body.encode()
        before = "".join([f"{len(text if text.isascii() else text.encode())}:{text}" for text in fields])
        digest = hashlib.sha256(f"{before}{len(body)}:".encode())
        digest.update(body)
        return digest.hexdigest()


class Trace(Struct, frozen=True, omit_defaults=True):
    """The body of a `decision` record: all that is needed to show the decision, and to make it again."""

    engine_version: str
    received_at: datetime
    input: str
    """The request as received or, with `edits`, as corrected. With `framing`, as it was taken out of that."""
    validated: Validated
    evaluated: Evaluated
    enriched: Enriched
    guarded: Guarded
    segmented: Segmented
    timings: dict[str, int]
    warnings: list[Notice] = []
    """Those about the request, and not about its facts."""
    review: Resolution | None = None
    supersedes: str | None = None
    session_id: str | None = None
    channel: Channel = "intake"
    attempt: int = 0
    traceparent: str | None = None
    metadata: dict[str, str] = {}
    edits: tuple[Edit, ...] = ()
    """The original is in the first dead letter of this receipt."""
    record: IntakeRecord | None = None
    framing: Framing | None = None


class Duplicate(Struct, frozen=True):
    """The body of a `duplicate` record."""

    received_at: datetime
    first_receipt: str
    record: IntakeRecord | None = None


class Letter(Struct, frozen=True):
    """The body of a `dead_letter` record. Each failed attempt at a receipt adds one; none holds an earlier one."""

    stage: str
    reason_code: ReasonCode
    message: str
    received_at: datetime
    channel: Channel
    attempt: int
    value_base64: bytes | None
    """What a replay sends, as in `Origin.value`."""
    key_base64: bytes | None
    cut: bool
    answers: list[Answer] = []
    metadata: dict[str, str] = {}
    amendment_trace_id: str = ""
    """For an amendment, the trace that it would have had. The record has that of its `request_id`."""
    edits: tuple[Edit, ...] = ()
    record: IntakeRecord | None = None
    framing: Framing | None = None

    @property
    def as_sent(self) -> bytes | None:
        """The value, in its framing if it had one."""
        return (self.framing and self.framing.value_base64) or self.value_base64

    def origin(self, receipt: str) -> Origin:
        """The record as it was last tried."""
        arrived = receipt, self.received_at, self.value_base64, self.key_base64, self.channel
        origin = Origin(*arrived, self.attempt, self.cut, edits=self.edits, framing=self.framing)
        if (record := self.record) is None:
            return origin
        traceparent = record.headers.get("traceparent")
        return replace(origin, topic=record.topic, headers=record.chosen_headers(), traceparent=traceparent)


class Action(Struct, frozen=True, tag_field="format", tag="action/1"):
    """What an operator or the sweeper did. It travels on `guarded`, and is the body of an `action` record."""

    action_id: str
    """32 hex digits. The registrar records each id once, and it becomes the record's `trace_id` if there is none."""
    action: str
    """Such as `replay`, `discard`, `publish` or `rollback`."""
    operator: str
    at: datetime
    reason: str = ""
    trace_id: str = ""
    receipt: str = ""
    tenant: str = ""
    program: str = ""
    details: dict[str, Any] = {}
    identity: Assurance = "asserted"
    approved_by: str = ""
    """The second person, if one was needed."""

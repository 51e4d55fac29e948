"""The message on the inner topics. Each stage adds its own section and rewrites none."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from schemas.codes import ReasonCode
from schemas.decided import Evaluated, Validated
from schemas.edits import Edit
from schemas.enriched import Enriched
from schemas.framing import Framing
from schemas.guarded import Guarded, Segmented
from schemas.outside import Answer
from schemas.parsed import Identity, Parsed

Channel = Literal["intake", "interactive", "operators"]


class Origin(Struct, frozen=True, omit_defaults=True):
    """A record as it first arrived. A replay keeps its receipt, its time and its channel."""

    receipt: str
    """`<topic id>:<partition>:<offset>`."""
    received_at: datetime
    """The broker's append time, in UTC, which is the server clock."""
    value: bytes | None
    """Once `framing` has layers, this is the request that was inside them, as plain JSON."""
    key: bytes | None = None
    channel: Channel = "intake"
    """The topic on which it first arrived. Only `operators` may carry a review."""
    attempt: int = 0
    """How many replays and re-drives led to this one."""
    cut: bool = False
    """`value` was too long to keep whole."""
    traceparent: str | None = None
    entrance: str = ""
    """For a replay, the place of its own record on `operators`, in the form of a receipt."""
    edits: tuple[Edit, ...] = ()
    """What operators changed to make `value` of what arrived, the earliest first."""
    topic: str = ""
    """With its namespace. Empty if the sender did not write the record, as over HTTP."""
    headers: dict[str, bytes | None] = {}
    """Those that go back on the result. `None` stands for one that is too long."""
    framing: Framing | None = None
    """A correction is plain JSON, and has none."""


class Refusal(Struct, frozen=True):
    stage: str
    reason_code: ReasonCode
    message: str
    answers: list[Answer] = []
    """The outside calls that were made before it."""


class Envelope(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="envelope/3"):
    origin: Origin
    identity: Identity | None = None
    parsed: Parsed | None = None
    validated: Validated | None = None
    evaluated: Evaluated | None = None
    enriched: Enriched | None = None
    guarded: Guarded | None = None
    segmented: Segmented | None = None
    refusal: Refusal | None = None
    timings: dict[str, int] = {}
    """Microseconds spent in each stage."""


class SecondEnvelope(Envelope, frozen=True, tag="envelope/2"):
    """As releases 0.2.0 and 0.3.0 wrote it. Their workers would drop an origin's edits, headers and framing."""


class FirstEnvelope(Envelope, frozen=True, tag="envelope/1"):
    """As release 0.1.0 wrote it, with nothing left out. It is only read."""

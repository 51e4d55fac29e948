"""What stages ask of a language model, and the record of each call."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from schemas.dialogue import FallbackReason

Purpose = Literal["reword", "answer", "extract"]
CallStatus = Literal["ok", "cut", "timeout", "unavailable", "malformed"]

_FAILURES = {
    "cut": FallbackReason.MODEL_CUT,
    "timeout": FallbackReason.MODEL_TIMEOUT,
    "unavailable": FallbackReason.MODEL_UNAVAILABLE,
    "malformed": FallbackReason.MODEL_MALFORMED,
}


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class ModelCall(Struct, frozen=True, omit_defaults=True):
    """One call, failed too. It holds neither the address nor the key."""

    purpose: Purpose
    model: str
    status: CallStatus
    timestamp: datetime
    messages: list[Message]
    output: str = ""
    detail: str = ""
    """Why it failed, such as `HTTP 503`."""
    elapsed_ms: int = 0

    @property
    def failure(self) -> FallbackReason | None:
        return _FAILURES.get(self.status)


class Model(Protocol):
    def complete(
        self,
        purpose: Purpose,
        messages: Sequence[Message],
        *,
        timeout_ms: int,
        max_tokens: int,
        schema: Mapping[str, Any] | None = None,
    ) -> ModelCall:
        """Blocks for at most `timeout_ms`. A failure is a record, not an error. Output may not keep to `schema`."""


class ExtractedFact(Struct, frozen=True):
    name: str
    value: Any
    """Plain JSON, with amounts and dates as strings."""
    quote: str
    """Words of the text that hold the value. Whether they are about this fact is for a reviewer to say."""


class Extraction(Struct, frozen=True, omit_defaults=True):
    """Facts that a model proposes. They are never used to decide until a reviewer confirms them."""

    facts: list[ExtractedFact] = []
    dropped: list[str] = []
    """Why each other proposal was left out. Names facts, never values."""
    calls: list[ModelCall] = []
    failure: str | None = None
    """Why nothing could be extracted, in words."""

"""What rules ask of outside sources, and what the sources answered."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

AnswerStatus = Literal["ok", "not_found", "timeout", "unavailable", "invalid", "circuit_open"]


class SourceCall(Struct, frozen=True):
    source: str
    params: dict[str, Any]
    """Plain JSON, with fractions and dates as strings."""
    rule_id: str
    """The rule on whose behalf the call is made."""


class Need(Struct, frozen=True):
    """Evaluation stopped at `event` for want of these calls. They run side by side, within one budget."""

    event: str
    calls: list[SourceCall]
    budget_ms: int
    aside: bool = False
    """For a rule set that is only compared. Its failures must not open the circuit for one that answers."""


class Answer(Struct, frozen=True, omit_defaults=True):
    """The recorded result of one call, failed or cached too. Only `call`, `status` and `fields` decide."""

    call: SourceCall
    status: AnswerStatus
    timestamp: datetime
    fields: dict[str, Any] = {}
    """The response after the source's field mapping: plain JSON, with fractions as strings, not yet typed."""
    request: str = ""
    """What was sent, without credentials."""
    request_hash: str = ""
    response: str = ""
    response_hash: str = ""
    detail: str = ""
    """Why it failed, such as `HTTP 503`."""
    cached: bool = False
    attempts: int = 1
    elapsed_ms: int = 0

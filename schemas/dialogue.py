"""A tenant's settings for replies, and why a reply fell back. `docs/replies.md` explains each."""

from dataclasses import dataclass, field
from enum import auto
from typing import ClassVar

from schemas.codes import Code

TOOL_TIMEOUT_MS = 2000
TURN_TIMEOUT_MS = 8000


class FallbackReason(Code):
    KB_NO_HIT = auto()
    """No passage scored above the tenant's threshold."""
    KB_ERROR = auto()
    """The search failed."""
    KB_TIMEOUT = auto()
    """The search took longer than `tool_timeout_ms`."""
    TOOL_TIMEOUT = auto()
    """A tool that the model called took longer than `tool_timeout_ms`."""
    TOOL_ERROR = auto()
    """A tool that the model called failed."""
    TURN_TIMEOUT = auto()
    """The reply as a whole ran out of `turn_timeout_ms`."""
    MODEL_TIMEOUT = auto()
    """The model took longer than `model_timeout_ms`."""
    MODEL_UNAVAILABLE = auto()
    """The model could not be reached, or answered with an error."""
    MODEL_CUT = auto()
    """The model's output stopped at the limit on tokens or bytes."""
    MODEL_MALFORMED = auto()
    """The model's output did not have the form that was asked for."""
    ROUNDS_EXHAUSTED = auto()
    """The model had not answered after `max_rounds`."""
    REPLY_DISAGREED = auto()
    """The model's draft could not be shown to agree with the decision or the passages."""
    GUARDRAIL_BLOCKED = auto()
    """A guardrail rule, or an error inside the guardrail, blocked the reply."""


_RANGES = {
    "tool_timeout_ms": (1, TOOL_TIMEOUT_MS),
    "turn_timeout_ms": (1, TURN_TIMEOUT_MS),
    "model_timeout_ms": (1, TURN_TIMEOUT_MS),
    "max_rounds": (3, 5),
    "max_tokens": (16, 4096),
    "max_questions": (1, 20),
    "passage_chars": (100, 4000),
    "history_turns": (0, 50),
    "document_chars": (1, 100_000),
}


@dataclass(frozen=True)
class DialogueSettings:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    tool_timeout_ms: int = TOOL_TIMEOUT_MS
    """For one search, or one call of any other tool."""
    turn_timeout_ms: int = TURN_TIMEOUT_MS
    model_timeout_ms: int = 6000
    """For one call of the model."""
    max_rounds: int = 5
    max_tokens: int = 400
    reword: bool = True
    """Let a configured model word the explanation of a decision."""
    answer: bool = True
    """Let a configured model answer open questions."""
    extract: bool = True
    """Let a configured model propose facts from a request's `document`."""
    max_questions: int = 3
    """How many missing facts one reply asks for."""
    passage_chars: int = 900
    """A longer passage is quoted in part."""
    history_turns: int = 6
    """How many of the latest turns give a question its context."""
    document_chars: int = 12_000
    """A longer document is not sent to the model."""
    no_answer: dict[str, str] = field(default_factory=dict, hash=False)
    """By language, the fixed reply to a question that no passage answers."""
    try_later: dict[str, str] = field(default_factory=dict, hash=False)
    """By language, the fixed reply to a question whose search failed or ran out of time."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if type(value) is not int or not low <= value <= high:
                raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        for name in ("no_answer", "try_later"):
            for language, text in getattr(self, name).items():
                if not text.strip():
                    raise ValueError(f"{name}.{language} is empty; give the reply, or leave the setting out")

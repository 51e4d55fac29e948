"""What passes between an agent's tool and Decisis. `docs/agents.md` describes the exchange."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from schemas.codes import ReasonCode
from schemas.request import Name

TOOL = "decisis.tool"
"""In a request's `metadata`, the tool whose arguments a model wrote."""
CALL = "decisis.call"
"""In a request's `metadata`, the call that acts if the decision allows it. Every try of a call has the same."""

MISTAKES = frozenset(
    {
        *(ReasonCode.INVALID_FACT, ReasonCode.UNKNOWN_FACT, ReasonCode.AMBIGUOUS_VALUE, ReasonCode.DUPLICATE_KEY),
        *(ReasonCode.LIMIT_EXCEEDED, ReasonCode.INVALID_REQUEST, ReasonCode.MALFORMED_INPUT),
    }
)
"""The refusals that the model can correct. The view `dead_letters` has the same list."""

Progress = Literal["started", "done", "failed"]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class ToolCall(_Model):
    """One try at an action. Only `facts` come from the model."""

    tool: Name
    program: Name
    event: Name | None = None
    subject_id: Name
    call_id: Name
    """The same for every try of one call, and for no other call."""
    facts: dict[str, Any] = {}


class Permit(_Model):
    """Whether to act."""

    status: Literal["allowed", "refused", "started", "done", "failed", "reused"]
    """Act only on `allowed`. `refused` has a `result`. The others say what came of an earlier try with this
    `call_id`: `started` that its end is not known, and `reused` that it had other arguments."""
    result: dict[str, Any] | None = None
    """The decision or the rejection."""
    facts: dict[str, Any] = {}
    """With `allowed`, the facts that the decision read. It has a sourced fact only if that is not sensitive and,
    from a server, only if the pack has a fact from `subject_id`."""


class ToolReport(_Model):
    """How an allowed action ended."""

    status: Literal["done", "failed"]
    error: str = Field("", max_length=128, pattern=r"^[\w.]*$")
    """The name of a kind of error. Its text is not kept, since it may hold anyone's data."""


class OfferedTool(_Model):
    """One entry event of a live program."""

    program: str
    event: str | None
    reads_subject: bool
    definition: dict[str, Any]
    """In MCP's form."""


class OfferedTools(_Model):
    tools: list[OfferedTool]

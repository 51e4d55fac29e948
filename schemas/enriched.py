"""What the kb-enrich stage adds to an envelope."""

from typing import Any, Literal

from msgspec import Struct

from schemas.codes import WarningCode
from schemas.dialogue import TOOL_TIMEOUT_MS, TURN_TIMEOUT_MS
from schemas.model import ModelCall
from schemas.parts import Citation, Notice

SEARCH = "search_knowledge"
TRY_RULES = "try_rules"

LANGUAGE_NAMES = {"en": "English", "es": "Spanish", "zh": "Chinese"}


class ToolCall(Struct, frozen=True, omit_defaults=True):
    """A search or a trial of the rules, made for an open question or waited for in vain."""

    tool: str
    status: Literal["ok", "no_hit", "refused", "error", "timeout"]
    arguments: dict[str, Any] = {}
    result: str = ""
    elapsed_ms: int = 0


def other_language(asked: str, used: str, *, in_part: bool = False) -> list[Notice]:
    """The warning of a reply that is not in the language asked for, or none."""
    if asked == used:
        return []
    name = f"{LANGUAGE_NAMES[used]} ({used})" if used in LANGUAGE_NAMES else used
    if in_part:
        message = f"The translation into {asked} is not complete, so part of the reply may be in {name}."
    else:
        message = f"There is no wording in the language {asked}, so the reply is in {name}."
    return [{"code": WarningCode.LANGUAGE_UNAVAILABLE, "message": message}]


class Primary(Struct, frozen=True):
    """The primary reason of a denial, as its pack ranks them."""

    code: str
    place: int
    """Among the evaluation's `reasons`, from 0."""


class Enriched(Struct, frozen=True, omit_defaults=True):
    text: str
    """The draft. It has not passed the guardrail."""
    template: str | None = None
    """When a model wrote `text`: the reply from templates, which replaces a draft that disagrees with the decision."""
    required: list[str] = []
    """The verdict and the required notices, as they stand in the template, which no replacement may drop."""
    clauses: list[str] = []
    """When a model wrote `text`: the statements, all written by the pipeline, that it must hold whole."""
    authored: bool = False
    """It was made from the words of packs and passages and from the evaluation, and from no fact."""
    contacts: list[str] = []
    """The telephone numbers and e-mail addresses in it that a pack or a passage gives, and so are the agency's own."""
    mode: Literal["agent", "fixed", "micro_flow"] = "fixed"
    intent: str = "decision"
    """`decision`, `question`, `follow_up`, `resume`, `small_talk` or `handover`."""
    citations: list[Citation] = []
    template_citations: list[Citation] | None = None
    """Those of `template`, where they differ."""
    kb_tool_called: bool = True
    kb_hit: bool = False
    fallback_reason_code: str | None = None
    """A `FallbackReason`."""
    interrupt_consumed: bool = False
    withheld: int = 0
    """How many statements were left out because the user had cut them off."""
    model_calls: list[ModelCall] = []
    tool_calls: list[ToolCall] = []
    tool_timeout_ms: int = TOOL_TIMEOUT_MS
    turn_timeout_ms: int = TURN_TIMEOUT_MS
    as_of: str | None = None
    """For an open question, the day whose passages answered it."""
    handover: Literal["requested", "active"] | None = None
    locale: str | None = None
    """That which was found for a request that stated none, unless it is English."""
    primary: Primary | None = None
    """Where it is absent, a denial's first reason is the primary one."""
    warnings: list[Notice] = []

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`. Arguments, prompts and times are left to the audit."""
        if self.kb_tool_called and not self.tool_calls:  # a lookup that went well is not stored, to keep traces small
            tools, calls = [SEARCH], [{"tool": SEARCH, "status": "ok" if self.kb_hit else "no_hit"}]
        else:
            tools = list(dict.fromkeys([call.tool for call in self.tool_calls]))
            calls = [{"tool": call.tool, "status": call.status} for call in self.tool_calls]
        reason = self.fallback_reason_code
        return {
            "mode": self.mode,
            "intent": self.intent,
            "handover": self.handover,
            "kb_tool_called": self.kb_tool_called,
            "kb_hit": self.kb_hit,
            "fallback_reason_code": reason,
            "interrupt_consumed": self.interrupt_consumed,
            "react_iterations": sum([call.purpose == "answer" for call in self.model_calls]) if self.model_calls else 0,
            "timeout_profile": {
                "tool_timeout_ms": self.tool_timeout_ms,
                "turn_timeout_ms": self.turn_timeout_ms,
                "timed_out": reason is not None and reason.endswith("_TIMEOUT"),
            },
            "tools_used": tools,
            "tool_calls": calls,
        }

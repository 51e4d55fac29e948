"""What the kb-enrich stage adds to an envelope."""

from typing import Any, Literal

from msgspec import Struct

from schemas.parts import Citation


class Enriched(Struct, frozen=True, omit_defaults=True):
    text: str
    """The draft. It has not passed the guardrail."""
    template: str | None = None
    """When a model wrote `text`: the reply from templates, which replaces a draft that disagrees with the decision."""
    required: list[str] = []
    """The verdict and the required notices, as they stand in the template, which no replacement may drop."""
    mode: Literal["agent", "fixed", "micro_flow"] = "fixed"
    intent: str = "decision"
    citations: list[Citation] = []
    kb_hit: bool = False
    fallback_reason_code: str | None = None
    interrupt_consumed: bool = False

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`."""
        return {
            "mode": self.mode,
            "intent": self.intent,
            "kb_hit": self.kb_hit,
            "fallback_reason_code": self.fallback_reason_code,
            "interrupt_consumed": self.interrupt_consumed,
        }

"""What the guardrail and segment stages add to an envelope."""

from typing import Any, Literal

from msgspec import Struct

from schemas.parts import Segment


class GuardrailEvent(Struct, frozen=True):
    rule_id: str
    action: Literal["log", "mask", "replace", "block"]
    origin: str
    """Where the rule came from: `builtin`, or the settings table that holds it."""
    matches: int = 1
    detail: str = ""
    """Never the text that matched."""


class Guarded(Struct, frozen=True, omit_defaults=True):
    text: str
    """The reply that may leave."""
    events: list[GuardrailEvent] = []
    """The strongest action first."""
    fallback_reason_code: str | None = None
    """Set when the template or a fixed reply took the draft's place."""
    shown: Literal["draft", "template", "fixed"] = "draft"
    """What `text` was made from, and so whose citations hold. The fixed reply has none."""
    denial_reason: str | None = None
    """For a reviewer's denial, the note as it may leave."""

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`. They win over those of kb-enrich."""
        if not self.events:
            return {"guardrail_triggered": False, "guardrail_rule_id": None}
        first = self.events[0]
        report = {"guardrail_triggered": True, "guardrail_rule_id": first.rule_id, "guardrail_action": first.action}
        if self.fallback_reason_code:
            report |= {"mode": "fixed", "fallback_reason_code": self.fallback_reason_code}
        return report


class Segmented(Struct, frozen=True, omit_defaults=True):
    segments: list[Segment]
    strategy: Literal["simple", "semantic"] = "semantic"

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`."""
        characters = delay = 0
        for segment in self.segments:
            characters += len(segment["text"])
            delay += segment["delay_after"]
        return {
            "segment_stats": {
                "segment_count": len(self.segments),
                "total_chars": characters,
                "total_delay_ms": delay,
                "strategy": self.strategy,
            }
        }

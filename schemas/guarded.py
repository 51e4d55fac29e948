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

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`. They win over those of kb-enrich."""
        return {
            "guardrail_triggered": bool(self.events),
            "guardrail_rule_id": self.events[0].rule_id if self.events else None,
        }


class Segmented(Struct, frozen=True, omit_defaults=True):
    segments: list[Segment]

    def report(self) -> dict[str, Any]:
        """This stage's fields of the public decision's `trace`."""
        return {"segment_stats": {"segment_count": len(self.segments)}}

"""The stages, in order. `docs/architecture.md` has the recipe for adding one."""

import importlib
from typing import NamedTuple

from stages.ports import Ports, Stage


class StageSpec(NamedTuple):
    name: str
    reads: str
    """The topic that it consumes, without the namespace. It writes to the one that the next stage reads."""
    unread: tuple[str, ...] = ()
    """The bulky parts of an envelope that it never looks into. They reach it, and leave it, as raw bytes."""

    @property
    def module(self) -> str:
        return f"stages.{self.name.replace('-', '_')}"

    def build(self, ports: Ports) -> Stage:
        stage: Stage = importlib.import_module(self.module).build(ports)
        return stage


_FACTS = "validated.case.facts"
_CONVERSIONS = "validated.case.conversions"
_INHERITED = tuple(f"validated.case.over_time.inherited.{part}" for part in ("facts", "changes", "payments"))
_MONTHS = ("evaluated.evaluation.payments", "evaluated.evaluation.adjustments")
_REASONS = "evaluated.evaluation.reasons"
_EVENTS = "evaluated.evaluation.events"
_RESULT = ("evaluated.evaluation.outputs", "evaluated.evaluation.periods", _REASONS, _EVENTS, *_MONTHS)
_CITATIONS = "enriched.citations"

STAGES = (
    StageSpec("parse", "intake"),
    StageSpec("condition-validate", "parsed"),
    StageSpec("rule-evaluate", "validated", (_CONVERSIONS,)),
    StageSpec("kb-enrich", "evaluated", (_FACTS, _CONVERSIONS, _EVENTS)),
    StageSpec("guardrail", "enriched", (_CONVERSIONS, _REASONS, _EVENTS, _CITATIONS, *_MONTHS)),
    # The registrar runs with it, and copies these into the trace and the decision.
    StageSpec("segment", "guarded", (_FACTS, _CONVERSIONS, *_INHERITED, *_RESULT, _CITATIONS, "enriched.required")),
)

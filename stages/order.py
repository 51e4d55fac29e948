"""The stages, in order. To add one, write its module and name it here."""

import importlib
from typing import NamedTuple

from stages.ports import Ports, Stage


class StageSpec(NamedTuple):
    name: str
    reads: str
    """The topic that it consumes, without the namespace. It writes to the one that the next stage reads."""

    def build(self, ports: Ports) -> Stage:
        stage: Stage = importlib.import_module(f"stages.{self.name.replace('-', '_')}").build(ports)
        return stage


STAGES = (
    StageSpec("parse", "intake"),
    StageSpec("condition-validate", "parsed"),
    StageSpec("rule-evaluate", "validated"),
    StageSpec("kb-enrich", "evaluated"),
    StageSpec("guardrail", "enriched"),
    StageSpec("segment", "guarded"),
)

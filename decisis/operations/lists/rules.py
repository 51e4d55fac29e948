"""Pages of the published rule sets, and of the rollouts that bear on an actor's tenants."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from decisis.operations.access import Actor
from decisis.operations.paging import Page, Paging
from decisis.operations.rollout import published
from decisis.operations.rollout.figures import Figures
from decisis.runtime.rollout_state import Phase, Rollout
from decisis.runtime.wiring import ServicePorts
from schemas.errors import NotFound
from schemas.parts import RulesetRef
from schemas.rollout import WHOLE
from schemas.structure import Structure


@dataclass(frozen=True)
class RuleSet:
    name: str
    version: str
    hash: str
    published_at: datetime
    operator: str
    reason: str
    live_for: list[str]
    """Tenants. `*` is each that has no rollout of its own."""


@dataclass(frozen=True)
class RuleSetDetails:
    ruleset: RuleSet
    structure: Structure


@dataclass(frozen=True)
class RolloutSummary:
    rollout_id: str
    program: str
    tenant: str
    phase: Phase
    percent: Decimal
    """The share of subjects that the candidate answers."""
    baseline: RulesetRef
    candidate: RulesetRef
    against_legacy: bool
    expected: list[str]
    threshold: str
    min_sample: int
    started_at: datetime
    changed_at: datetime
    changed_by: str
    reason: str


@dataclass(frozen=True)
class RolloutDetails:
    rollout: RolloutSummary
    figures: Figures | None
    """They are of all its tenants, so only for someone who may see them all."""
    objection: str | None


def rule_sets(actor: Actor, ports: ServicePorts, program: str | None, paging: Paging) -> Page[RuleSet]:
    """By program, and then the latest first."""
    found = [each for each in _rule_sets(actor, ports) if program in (None, each.name)]
    order = {ruleset_hash: -number for number, ruleset_hash in enumerate(ports.catalog.state().publications)}
    return paging.among(found, lambda each: (each.name, order[each.hash]), tuple[str, int])


def rule_set(actor: Actor, ports: ServicePorts, ruleset_hash: str) -> RuleSetDetails:
    for each in _rule_sets(actor, ports):
        if each.hash == ruleset_hash:
            return RuleSetDetails(each, ports.catalog.pinned(ruleset_hash).structure)
    raise NotFound("No published rule set has that hash.")


def rollouts(actor: Actor, ports: ServicePorts, program: str | None, paging: Paging) -> Page[RolloutSummary]:
    """The latest first."""
    shown = (each for each in published.programs(actor, ports) if program in (None, each.name))
    found = [summary(rollout) for each in shown for rollout in each.rollouts]
    order = {rollout_id: -number for number, rollout_id in enumerate(ports.catalog.state().rollouts)}
    return paging.among(found, lambda each: order[each.rollout_id], int)


def rollout(actor: Actor, ports: ServicePorts, rollout_id: str) -> RolloutDetails:
    progress = published.progress(actor, ports, rollout_id)
    return RolloutDetails(summary(progress.rollout), progress.figures, progress.objection)


def summary(of: Rollout) -> RolloutSummary:
    terms, last = of.terms, of.last
    return RolloutSummary(
        rollout_id=terms.rollout_id,
        program=terms.program,
        tenant=terms.tenant,
        phase=of.phase,
        percent=Decimal(of.share * 100) / WHOLE,
        baseline=terms.baseline,
        candidate=terms.candidate,
        against_legacy=terms.legacy is not None,
        expected=list(terms.expected),
        threshold=terms.threshold,
        min_sample=terms.min_sample,
        started_at=terms.at,
        changed_at=last.at,
        changed_by=last.operator,
        reason=last.reason,
    )


def _rule_sets(actor: Actor, ports: ServicePorts) -> list[RuleSet]:
    return [
        RuleSet(each.name, each.version, each.hash, each.at, each.operator, each.reason, live_for)
        for program in published.programs(actor, ports)
        for each in program.versions
        for live_for in [[tenant for tenant, version in program.live.items() if version == each.version]]
    ]

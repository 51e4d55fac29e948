"""What is published and what answers, worked out from the control log.

Every reader folds the same events in the same order, so the log settles each race. An event that does not fit the state
at its own place in the log is void: it changes nothing, and its author is told why.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from infra.kafka.control import ControlEvent
from schemas.errors import Unavailable
from schemas.parsed import Assurance
from schemas.parts import RulesetRef
from schemas.rollout import WHOLE, Legacy, Trial
from schemas.trace import Action

EVERY_TENANT = "*"
"""Stands for each tenant that has no rollout of its own for the program."""

Phase = Literal["shadow", "canary", "full", "rolled_back"]


class Signed(Struct, frozen=True, kw_only=True):
    action_id: str
    operator: str
    at: datetime
    reason: str = ""
    identity: Assurance = "asserted"
    approved_by: str = ""


class Publish(Signed, frozen=True, kw_only=True):
    name: str
    version: str
    hash: str
    tested: bool = False
    """It passed the gate. In release 0.1.0, `migrate --rules` published a pack without its tests."""
    shipped: bool = False


class Start(Signed, frozen=True, kw_only=True):
    rollout_id: str
    tenant: str
    program: str
    baseline: RulesetRef
    candidate: RulesetRef
    legacy: Legacy | None = None
    expected: tuple[str, ...] = ()
    threshold: str = "0.01"
    """The percentage of mismatches above which a canary is rolled back."""
    min_sample: int = 1000
    wait_ms: int = 0


class Upgrade(Start, frozen=True, kw_only=True):
    """A new release's shipped pack takes the place of an earlier one's, in full at once.

    Workers of release 0.1.0 pass over this kind of event, so they keep to rules that they can load.
    """


class Promote(Signed, frozen=True, kw_only=True):
    rollout_id: str
    revision: int
    """That of the rollout when its operator looked."""
    phase: Literal["canary", "full"]
    share: int
    forced: bool = False


class Rollback(Signed, frozen=True, kw_only=True):
    rollout_id: str
    only_canary: bool = False
    """The monitor's: void if the rollout has left that phase."""
    to_rules: bool = False
    """The legacy system stops answering too."""
    figures: dict[str, Any] = {}


KINDS: dict[str, type[Signed]] = {kind.__name__.lower(): kind for kind in (Publish, Start, Upgrade, Promote, Rollback)}
RECORDED_AS = {"shadow" if kind == "start" else kind: kind for kind in KINDS}
"""For each action of the audit trail, its kind of event."""


@dataclass
class Rollout:
    terms: Start
    last: Signed
    phase: Phase = "shadow"
    share: int = 0
    revision: int = 1
    left_legacy: bool = False

    @property
    def under_way(self) -> bool:
        return self.phase in ("shadow", "canary")

    @property
    def live(self) -> RulesetRef:
        return self.terms.candidate if self.phase == "full" else self.terms.baseline

    @property
    def legacy(self) -> Legacy | None:
        """Set while the legacy system answers, which it does again after a rollback."""
        return None if self.phase == "full" or self.left_legacy else self.terms.legacy

    def trial(self) -> Trial | None:
        terms = self.terms
        if not (self.under_way or self.legacy):
            return None
        return Trial(
            terms.rollout_id,
            "canary" if self.phase == "canary" else "shadow",
            terms.baseline["hash"],
            terms.candidate["hash"],
            self.share,
            terms.legacy,
            terms.expected,
            terms.wait_ms,
        )


@dataclass
class State:
    published: dict[str, dict[str, RulesetRef]] = field(default_factory=dict)
    """By program and version, in order. The first is live until a rollout says otherwise."""
    publications: dict[str, Publish] = field(default_factory=dict)
    """By hash."""
    rollouts: dict[str, Rollout] = field(default_factory=dict)
    actions: list[Action] = field(default_factory=list)
    """Each event that took effect, for the audit trail."""
    void: dict[str, str] = field(default_factory=dict)
    """Why each of the others did not, by `action_id`."""
    standing: dict[tuple[str, str], list[Rollout]] = field(default_factory=dict)
    """By tenant and program: the rollouts that say who answers, the one in force last."""

    @classmethod
    def of(cls, events: Iterable[ControlEvent]) -> "State":
        state = cls()
        for event in events:
            if event.kind in KINDS:
                try:
                    step = msgspec.convert(event.body, KINDS[event.kind])
                except msgspec.ValidationError as error:  # to pass over it could leave the wrong rules answering
                    raise Unavailable(f"A {event.kind} event on the control topic cannot be read: {error}.") from None
                state.apply(step)
        return state

    def own(self, tenant: str, program: str) -> Rollout | None:
        standing = self.standing.get((tenant, program))
        return standing[-1] if standing else None

    def in_force(self, tenant: str, program: str) -> Rollout | None:
        return self.own(tenant, program) or self.own(EVERY_TENANT, program)

    def tenants(self, program: str | None = None) -> list[str]:
        """Those with a rollout of their own, which therefore do not follow one for all tenants."""
        own = {tenant for (tenant, name), standing in self.standing.items() if standing and program in (None, name)}
        return sorted(own - {EVERY_TENANT})

    def live(self, tenant: str, program: str) -> RulesetRef:
        rollout = self.in_force(tenant, program)
        return rollout.live if rollout else next(iter(self.published[program].values()))

    def objection(self, step: Signed) -> str | None:
        """Why a step would be void now."""
        if isinstance(step, Publish):
            known = self.published.get(step.name, {}).get(step.version)
            if known and known["hash"] != step.hash:
                return (
                    f"{step.name} {step.version} is already published, with other content. A published version "
                    "never changes: give this one a new version."
                )
            return f"{step.name} {step.version} is already published." if known else None
        if isinstance(step, Start):
            if (current := self.own(step.tenant, step.program)) and current.under_way:
                version = current.terms.candidate["version"]
                return f"{step.program} {version} is already in {current.phase}. Promote it or roll it back first."
            if step.candidate not in self.published.get(step.program, {}).values():
                return f"{step.program} {step.candidate['version']} is not published."
            if step.baseline != self.live(step.tenant, step.program):
                return f"{step.program} {step.baseline['version']} is no longer live."
            return None
        assert isinstance(step, Promote | Rollback)
        rollout = self.rollouts.get(step.rollout_id)
        if rollout is None:
            return f"There is no rollout {step.rollout_id}."
        if rollout.phase == "rolled_back" and not (isinstance(step, Rollback) and step.to_rules and rollout.legacy):
            why = f" ({rollout.last.reason})" if rollout.last.reason else ""
            return f"{rollout.terms.candidate['version']} was already rolled back by {rollout.last.operator}{why}."
        if rollout is not (later := self.own(rollout.terms.tenant, rollout.terms.program)):
            advice = f" Roll back {later.terms.candidate['version']} first." if later else ""
            return f"A later rollout has taken this one's place.{advice}"
        if isinstance(step, Rollback):
            return "The rollout is not a canary." if step.only_canary and rollout.phase != "canary" else None
        if rollout.phase == "full":
            return f"{rollout.terms.program} {rollout.terms.candidate['version']} already answers in full."
        if step.revision != rollout.revision:
            return f"{rollout.last.operator} has just changed this rollout. See `decisis rollout status`."
        return None

    def apply(self, step: Signed) -> None:
        if objection := self.objection(step):
            self.void[step.action_id] = objection
        elif isinstance(step, Publish):
            versions = self.published.setdefault(step.name, {})
            ref = versions[step.version] = RulesetRef(name=step.name, version=step.version, hash=step.hash)
            self.publications[step.hash] = step
            details = {**ref, "live": len(versions) == 1, "tested": step.tested, "shipped": step.shipped}
            self._note("publish", step, "", step.name, details)
        elif isinstance(step, Start):
            rollout = self.rollouts[step.rollout_id] = Rollout(step, step)
            self.standing.setdefault((step.tenant, step.program), []).append(rollout)
            if isinstance(step, Upgrade):
                rollout.phase, rollout.share = "full", WHOLE
            self._note_step("upgrade" if isinstance(step, Upgrade) else "shadow", rollout)
        else:
            assert isinstance(step, Promote | Rollback)
            self._move(self.rollouts[step.rollout_id], step)

    def _move(self, rollout: Rollout, step: Promote | Rollback) -> None:
        rollout.last, rollout.revision = step, rollout.revision + 1
        if isinstance(step, Promote):
            rollout.phase, rollout.share = step.phase, WHOLE if step.phase == "full" else step.share
            self._note_step("promote", rollout)
            return
        rollout.phase, rollout.share = "rolled_back", 0
        standing = self.standing[rollout.terms.tenant, rollout.terms.program]
        if step.to_rules:
            rollout.left_legacy = True
            standing[:] = [each for each in standing if each.phase != "rolled_back"]
        elif rollout.legacy is None:
            standing.pop()
        if not standing and self._would_be_undone(rollout):
            standing.append(rollout)
        self._note_step("rollback", rollout)

    def _would_be_undone(self, rollback: Rollout) -> bool:
        """Whether following the rollout for all tenants would bring back what a tenant has just withdrawn."""
        terms = rollback.terms
        if (shared := self.own(EVERY_TENANT, terms.program)) is None:
            return False
        if rollback.left_legacy and shared.legacy:
            return True
        coming = shared.terms.candidate if shared.under_way else shared.live
        return terms.candidate != terms.baseline and terms.candidate in (shared.live, coming)

    def catch_up(self, actions: Iterable[Action]) -> tuple[list[ControlEvent], list[Action]]:
        """Take again the recorded steps that the log has lost. Gives their events, and those that do not fit."""
        known = {action.action_id for action in self.actions}
        lost = {action.action_id: action for action in actions if action.action_id not in known}
        steps = {key: _step_of(lost[key]) for key in sorted(lost, key=lambda key: lost[key].at)}
        events = []
        # Operators' clocks may differ, so each time the earliest that fits.
        while key := next((key for key, step in steps.items() if not self.objection(step)), None):
            self.apply(step := steps.pop(key))
            events.append(ControlEvent(RECORDED_AS[lost[key].action], step))
        return events, [lost[key] for key in steps]

    def _note_step(self, name: str, rollout: Rollout) -> None:
        terms, step = rollout.terms, rollout.last
        own = {key: value for key, value in msgspec.to_builtins(step).items() if key not in Signed.__struct_fields__}
        details = own | {"phase": rollout.phase, "baseline": terms.baseline, "candidate": terms.candidate}
        self._note(name, step, terms.tenant, terms.program, details)

    def _note(self, name: str, step: Signed, tenant: str, program: str, details: dict[str, Any]) -> None:
        who = step.action_id, name, step.operator, step.at, step.reason
        done = Action(*who, tenant=tenant, program=program, details=details, identity=step.identity)
        self.actions.append(msgspec.structs.replace(done, approved_by=step.approved_by))


def _step_of(action: Action) -> Signed:
    signed = {name: getattr(action, name) for name in Signed.__struct_fields__}
    return msgspec.convert(action.details | signed, KINDS[RECORDED_AS[action.action]])

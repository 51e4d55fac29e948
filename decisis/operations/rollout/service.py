"""Taking a step: it is checked, appended to the control log, checked again at its place there, and recorded."""

import uuid
from collections.abc import Collection
from typing import Any, Self

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, may
from decisis.operations.rollout import gate
from decisis.operations.rollout.figures import Figures, exact
from decisis.runtime.rollout_state import (
    EVERY_TENANT,
    KINDS,
    Publish,
    Rollback,
    Rollout,
    Signed,
    State,
    Upgrade,
)
from decisis.runtime.wiring import ServicePorts
from infra.settings import Settings
from rules.values import nearest
from schemas.errors import NotFound, UsageError
from schemas.parts import RulesetRef
from schemas.structure import Structure
from stages.common.rollout.compare import nameable

_KIND_OF = {kind: name for name, kind in KINDS.items()}


class Overtaken(UsageError):
    """The step does not fit the state of the control log, and changed nothing."""


def check_expected(names: Collection[str], *structures: Structure) -> None:
    known = nameable(*structures)
    for name in names:
        if name not in known:
            hint = f" Did you mean {close}?" if (close := nearest(name, known)) else ""
            raise UsageError(f"--expect: {name!r} is not a rule, table, function, output or reason code.{hint}")


def whom(tenant: str) -> str:
    return "all tenants" if tenant == EVERY_TENANT else f"the tenant {tenant}"


class RolloutService:
    def __init__(self, actor: Actor, settings: Settings) -> None:
        self._settings = settings
        self._actor = actor
        self.ports = ServicePorts(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ports.close()

    @property
    def state(self) -> State:
        return self.ports.catalog.state()

    def figures(self, rollout: Rollout, phase: str | None = None) -> Figures:
        return exact(self.ports.archive, rollout.terms, phase)

    def is_published(self, ref: RulesetRef) -> bool:
        """Raises `UsageError` if that version is published with other content."""
        state = self.state
        if ref in state.published.get(ref["name"], {}).values():
            return True
        if objection := state.objection(Publish(**ref, **self.signed(""))):
            raise UsageError(objection)
        return False

    def publish(self, passed: gate.Passed, reason: str = "") -> bool:
        """Whether it is new. It is stored first, so that no worker hears of a rule set that it cannot fetch."""
        program = passed.program
        known = self.is_published(program.ref)
        # A known one too, since a ClickHouse that was restored from a backup may lack it.
        self.ports.archive.put_ruleset(program.ref, program.structure, program.files)
        if known:
            return False
        try:
            self.take(Publish(**program.ref, tested=True, shipped=passed.shipped, **self.signed(reason)))
        except Overtaken:
            return not self.is_published(program.ref)
        return True

    def upgrade(self, baseline: RulesetRef, candidate: RulesetRef, reason: str) -> None:
        """For all tenants that have no rollout of their own. It can be rolled back like any rollout."""
        where: dict[str, Any] = {
            "rollout_id": uuid.uuid4().hex[:12],
            "tenant": EVERY_TENANT,
            "program": baseline["name"],
        }
        self.take(Upgrade(**where, baseline=baseline, candidate=candidate, **self.signed(reason)))

    def rollback(
        self, rollout: Rollout, *, reason: str = "", to_rules: bool = False, breach: Figures | None = None
    ) -> Rollout:
        """With `breach`, it holds only while that very rollout is a canary."""
        step = Rollback(
            rollout_id=rollout.terms.rollout_id,
            only_canary=breach is not None,
            to_rules=to_rules,
            figures={"compared": breach.compared, "mismatched": breach.mismatched} if breach else {},
            **self.signed(reason),
        )
        try:
            return self.take(step).rollouts[step.rollout_id]
        except Overtaken as overtaken:
            raise Overtaken(f"{overtaken}{self._still_in_force(rollout)}") from None

    def _still_in_force(self, rollout: Rollout) -> str:
        """Whoever reads "already rolled back" must not think that nothing is left to roll back."""
        tenant, program = rollout.terms.tenant, rollout.terms.program
        state = self.state
        other = state.in_force(tenant, program)
        if (
            other is None
            or other.phase == "rolled_back"
            or state.rollouts[rollout.terms.rollout_id].phase != "rolled_back"
        ):
            return ""
        version = other.terms.candidate["version"]
        how = f"name it: `rollback {program} {version}`" if other.terms.tenant == tenant else "give --all-tenants"
        return f" {version} is still in {other.phase}. To roll that back, {how}."

    def versions(self, program: str) -> dict[str, RulesetRef]:
        published = self.state.published
        if program not in published:
            close = nearest(program, published)
            hint = f"Did you mean {close}?" if close else "Publish it with `decisis rules publish`."
            raise UsageError(f"No program {program!r} is published. {hint}")
        return published[program]

    def named(self, tenant: str, rollout_id: str) -> Rollout:
        """For a step that was asked from a page, which must not reach a rollout that has begun since."""
        rollout = self.state.rollouts.get(rollout_id)
        if rollout is None or rollout.terms.tenant != tenant:
            raise NotFound("There is no such rollout.")
        return rollout

    def current(self, tenant: str, program: str, version: str | None = None) -> Rollout:
        """The latest rollout, even if it is rolled back, so that a late command never hits an earlier one unasked."""
        self.versions(program)
        state = self.state
        own = [r for r in state.rollouts.values() if (r.terms.tenant, r.terms.program) == (tenant, program)]
        if version is not None and own:
            named = [each for each in own if each.terms.candidate["version"] == version]
            if not named:
                tried = ", ".join(dict.fromkeys(each.terms.candidate["version"] for each in own))
                raise UsageError(f"Name the version to withdraw, not the one to go back to: one of {tried}.")
            return next((each for each in named if each is state.own(tenant, program)), named[-1])
        if own:
            return own[-1]
        if state.own(EVERY_TENANT, program):
            raise UsageError(f"The tenant {tenant!r} follows the rollout of {program} for all. Give --all-tenants.")
        others = sorted(repr(each) for each in state.tenants(program) if may(self._actor, Permission.READ_RULES, each))
        hint = f"These have one: {', '.join(others)}." if others else "Begin one with `decisis rollout start`."
        raise UsageError(f"There is no rollout of {program} for {whom(tenant)}. {hint}")

    def record(self) -> None:
        """Send every step so far to the audit trail. The registrar keeps each once, so this mends a crash's gap."""
        actions.record(self._settings, self.state.actions)

    def signed(self, reason: str) -> dict[str, Any]:
        done = actions.action("", self._actor, reason=reason)
        return {name: getattr(done, name) for name in Signed.__struct_fields__}

    def take(self, step: Signed) -> State:
        if objection := self.state.objection(step):
            raise Overtaken(objection)
        self.ports.control.append(_KIND_OF[type(step)], step)
        state = self.state
        if objection := state.void.get(step.action_id):
            raise Overtaken(objection)
        self.record()
        return state

"""Taking a step: it is checked, appended to the control log, checked again at its place there, and recorded."""

import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal, Self

from decisis.operations import actions as operators
from decisis.operations.rollout import gate
from decisis.operations.rollout.figures import Figures, exact
from decisis.runtime.rollout_state import (
    EVERY_TENANT,
    KINDS,
    Promote,
    Publish,
    Rollback,
    Rollout,
    Signed,
    Start,
    State,
    Upgrade,
)
from decisis.runtime.tenants import load_tenants
from decisis.runtime.wiring import ServicePorts
from infra.settings import Settings
from rules.values import nearest
from schemas.errors import Refused, UsageError
from schemas.parts import RulesetRef
from schemas.rollout import WHOLE, Legacy
from schemas.structure import Structure
from stages.common.rollout.compare import nameable

FIRST_SHARE = WHOLE // 20
_KIND_OF = {kind: name for name, kind in KINDS.items()}


class Overtaken(UsageError):
    """The step does not fit the state of the control log, and changed nothing."""


def check_expected(names: Collection[str], *structures: Structure) -> None:
    known = nameable(*structures)
    for name in names:
        if name not in known:
            hint = f" Did you mean {close}?" if (close := nearest(name, known)) else ""
            raise UsageError(f"--expect: {name!r} is not a rule, table, function, output or reason code.{hint}")


def _check_tenant(tenant: str, state: State) -> None:
    """A rollout for `Albany` would never see a request of `albany`."""
    if tenant != EVERY_TENANT:
        others = {each: "has a rollout" for (each, _), standing in state.standing.items() if standing}
        try:
            load_tenants().check(tenant, lambda: others)
        except Refused as refused:
            raise UsageError(f"--{refused}") from None


def whom(tenant: str) -> str:
    return "all tenants" if tenant == EVERY_TENANT else f"the tenant {tenant}"


class RolloutService:
    def __init__(self, settings: Settings, operator: str | None = None) -> None:
        self._settings = settings
        self._operator = operator or operators.login_name()
        self._ports = ServicePorts(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ports.close()

    @property
    def state(self) -> State:
        return self._ports.catalog.state()

    def figures(self, rollout: Rollout, phase: str | None = None) -> Figures:
        return exact(self._ports.archive, rollout.terms, phase)

    def is_published(self, ref: RulesetRef) -> bool:
        """Raises `UsageError` if that version is published with other content."""
        state = self.state
        if ref in state.published.get(ref["name"], {}).values():
            return True
        if objection := state.objection(Publish(**ref, **self._signed(""))):
            raise UsageError(objection)
        return False

    def publish(self, passed: gate.Passed, reason: str = "") -> bool:
        """Whether it is new. It is stored first, so that no worker hears of a rule set that it cannot fetch."""
        program = passed.program
        known = self.is_published(program.ref)
        # A known one too, since a ClickHouse that was restored from a backup may lack it.
        self._ports.archive.put_ruleset(program.ref, program.structure, program.files)
        if known:
            return False
        try:
            self._take(Publish(**program.ref, tested=True, shipped=passed.shipped, **self._signed(reason)))
        except Overtaken:
            return not self.is_published(program.ref)
        return True

    def start(
        self,
        tenant: str,
        program: str,
        version: str | None = None,
        *,
        legacy: Legacy | None = None,
        expected: Collection[str] = (),
        threshold: Decimal = Decimal("0.01"),
        min_sample: int = 1000,
        wait_ms: int = 0,
        reason: str = "",
    ) -> Rollout:
        """Put a version, or else the latest, in shadow. A legacy system that answers stays the baseline."""
        versions, state = self.versions(program), self.state
        _check_tenant(tenant, state)
        candidate = versions.get(version) if version else list(versions.values())[-1]
        if candidate is None:
            raise UsageError(f"{program} {version} is not published. Its versions are {', '.join(versions)}.")
        baseline, current = state.live(tenant, program), state.in_force(tenant, program)
        legacy = legacy or (current.legacy if current else None)
        if legacy is None and candidate == baseline:
            raise UsageError(
                f"{program} {candidate['version']} is already live. Publish a new version, or compare this one with "
                "the legacy system by --legacy."
            )
        if expected:
            check_expected(expected, *(self._ports.catalog.pinned(r["hash"]).structure for r in (baseline, candidate)))
        if not state.publications[candidate["hash"]].tested:
            gate.admit(self._ports.catalog.pinned(candidate["hash"]).files)
        step = Start(
            rollout_id=uuid.uuid4().hex[:12],
            tenant=tenant,
            program=program,
            baseline=baseline,
            candidate=candidate,
            legacy=legacy,
            expected=tuple(expected),
            threshold=format(threshold, "f"),
            min_sample=min_sample,
            wait_ms=wait_ms,
            **self._signed(reason),
        )
        return self._take(step).rollouts[step.rollout_id]

    def upgrade(self, baseline: RulesetRef, candidate: RulesetRef, reason: str) -> None:
        """For all tenants that have no rollout of their own. It can be rolled back like any rollout."""
        where: dict[str, Any] = {
            "rollout_id": uuid.uuid4().hex[:12],
            "tenant": EVERY_TENANT,
            "program": baseline["name"],
        }
        self._take(Upgrade(**where, baseline=baseline, candidate=candidate, **self._signed(reason)))

    def promote(
        self, rollout: Rollout, *, share: int | None = None, full: bool = False, force: bool = False, reason: str = ""
    ) -> Rollout:
        """To a canary of that share; to full; or, with neither, one phase on. Only its figures can widen it."""
        to_full = full or (share is None and rollout.phase == "canary")
        phase: Literal["canary", "full"] = "full" if to_full else "canary"
        step = Promote(
            rollout_id=rollout.terms.rollout_id,
            revision=rollout.revision,
            phase=phase,
            share=WHOLE if to_full else share or FIRST_SHARE,
            forced=force,
            **self._signed(reason),
        )
        if (to_full or step.share > rollout.share) and rollout.under_way and not force:
            canary = self.figures(rollout, "canary") if rollout.phase == "canary" else Figures()
            if objection := self.figures(rollout).objection(rollout.terms, canary):
                raise UsageError(f"{objection} To go on regardless, give --force.")
        return self._take(step).rollouts[step.rollout_id]

    def rollback(
        self, rollout: Rollout, *, reason: str = "", to_rules: bool = False, breach: Figures | None = None
    ) -> Rollout:
        """With `breach`, it holds only while that very rollout is a canary."""
        step = Rollback(
            rollout_id=rollout.terms.rollout_id,
            only_canary=breach is not None,
            to_rules=to_rules,
            figures={"compared": breach.compared, "mismatched": breach.mismatched} if breach else {},
            **self._signed(reason),
        )
        try:
            return self._take(step).rollouts[step.rollout_id]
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
        others = sorted(repr(t) for (t, p), standing in state.standing.items() if p == program and standing)
        hint = f"These have one: {', '.join(others)}." if others else "Begin one with `decisis rollout start`."
        raise UsageError(f"There is no rollout of {program} for {whom(tenant)}. {hint}")

    def record(self) -> None:
        """Send every step so far to the audit trail. The registrar keeps each once, so this mends a crash's gap."""
        operators.record(self._settings, self.state.actions)

    def _signed(self, reason: str) -> dict[str, Any]:
        return {"action_id": uuid.uuid4().hex, "operator": self._operator, "at": datetime.now(UTC), "reason": reason}

    def _take(self, step: Signed) -> State:
        if objection := self.state.objection(step):
            raise Overtaken(objection)
        self._ports.control.append(_KIND_OF[type(step)], step)
        state = self.state
        if objection := state.void.get(step.action_id):
            raise Overtaken(objection)
        self.record()
        return state

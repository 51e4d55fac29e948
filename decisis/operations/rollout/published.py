"""Reading what is published and what is being rolled out. Rule sets are every tenant's; a rollout may be one's own."""

from dataclasses import dataclass

from decisis.operations.access import Actor, Permission, may, permitted_tenants
from decisis.operations.rollout.figures import Figures, exact
from decisis.runtime.rollout_state import EVERY_TENANT, Publish, Rollout
from decisis.runtime.wiring import ServicePorts
from rules.program import Program
from schemas.errors import NotFound
from schemas.trace import Action


@dataclass(frozen=True)
class Published:
    """One program."""

    name: str
    versions: list[Publish]
    """The latest first."""
    live: dict[str, str]
    """The version, by tenant. `EVERY_TENANT` stands for those that are not named."""
    rollouts: list[Rollout]
    """The latest first."""


@dataclass(frozen=True)
class Progress:
    rollout: Rollout
    steps: list[Action]
    figures: Figures | None
    """Left out if they count other tenants' decisions than the reader's."""
    objection: str | None
    """Why it may not yet answer more requests."""


def programs(actor: Actor, ports: ServicePorts) -> list[Published]:
    permitted_tenants(actor, Permission.READ_RULES)
    state = ports.catalog.state()
    return [
        Published(
            name,
            [state.publications[ref["hash"]] for ref in reversed(versions.values())],
            {t: state.live(t, name)["version"] for t in (EVERY_TENANT, *state.tenants(name)) if _concerns(actor, t)},
            [
                r
                for r in reversed(state.rollouts.values())
                if r.terms.program == name and _concerns(actor, r.terms.tenant)
            ],
        )
        for name, versions in sorted(state.published.items())
    ]


def program(actor: Actor, ports: ServicePorts, name: str) -> Published:
    for each in programs(actor, ports):
        if each.name == name:
            return each
    raise NotFound("No program of that name is published.")


def pack(actor: Actor, ports: ServicePorts, name: str, version: str) -> Program:
    for each in program(actor, ports, name).versions:
        if each.version == version:
            return ports.catalog.pinned(each.hash)
    raise NotFound(f"That version of {name} is not published.")


def rollout(actor: Actor, ports: ServicePorts, rollout_id: str) -> Rollout:
    permitted_tenants(actor, Permission.READ_RULES)
    found = ports.catalog.state().rollouts.get(rollout_id)
    if found is None or not _concerns(actor, found.terms.tenant):
        raise NotFound("There is no such rollout.")
    return found


def progress(actor: Actor, ports: ServicePorts, rollout_id: str) -> Progress:
    found = rollout(actor, ports, rollout_id)
    terms = found.terms
    steps = [each for each in ports.catalog.state().actions if each.details.get("rollout_id") == rollout_id]
    if not may(actor, Permission.READ_RULES, None if terms.tenant == EVERY_TENANT else terms.tenant):
        return Progress(found, steps, None, None)
    figures = exact(ports.archive, terms)
    canary = exact(ports.archive, terms, "canary") if found.phase == "canary" else Figures()
    return Progress(found, steps, figures, figures.objection(terms, canary) if found.under_way else None)


def _concerns(actor: Actor, tenant: str) -> bool:
    return tenant == EVERY_TENANT or may(actor, Permission.READ_RULES, tenant)

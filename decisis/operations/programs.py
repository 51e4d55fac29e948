"""The programs that may decide for a tenant, and what a request to each looks like."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from decisis.operations.access import Actor, Permission, authorize, may
from decisis.operations.paging import Page, Paging
from decisis.runtime.wiring import ServicePorts
from rules.program import Program
from rules.tools.request_schema import example_request, request_schema
from schemas.errors import NotFound
from schemas.parts import RulesetRef
from stages.common.programs import Programs


@dataclass(frozen=True)
class LiveProgram:
    name: str
    title: str
    description: str
    ruleset: RulesetRef


def programs(actor: Actor, ports: ServicePorts, tenant: str, paging: Paging) -> Page[LiveProgram]:
    page, live = paging.among(_names(actor, ports, tenant), str, str), ports.catalog.live(tenant)
    shown = (live[name] for name in page.items)
    return Page(
        [LiveProgram(p.ref["name"], p.structure.title, p.structure.description, p.ref) for p in shown], page.next
    )


def schema(actor: Actor, ports: ServicePorts, tenant: str, name: str) -> dict[str, Any]:
    return request_schema(_live(actor, ports, tenant, name).structure)


def example(actor: Actor, ports: ServicePorts, tenant: str, name: str) -> dict[str, Any]:
    return example_request(_live(actor, ports, tenant, name), datetime.now(UTC).date())


def _names(actor: Actor, ports: ServicePorts, tenant: str) -> list[str]:
    """Whoever may send a request may learn its form."""
    authorize(actor, Permission.DECIDE if may(actor, Permission.DECIDE, tenant) else Permission.READ_RULES, tenant)
    return Programs(ports.catalog, ports.tenants).deciding(tenant)


def _live(actor: Actor, ports: ServicePorts, tenant: str, name: str) -> Program:
    if name not in (names := _names(actor, ports, tenant)):
        raise NotFound(f"There is no such program. These may decide: {', '.join(sorted(names)) or 'none'}.")
    return ports.catalog.live(tenant)[name]

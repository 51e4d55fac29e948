"""The tools that a tenant's agent may be given."""

from datetime import UTC, datetime

from decisis.operations.access import Actor, Permission, authorize
from decisis.runtime.wiring import LocalPorts, ServicePorts
from rules.tools.tool import definition, events_of
from schemas.tool_call import OfferedTool
from stages.common.programs import Programs


def offered(actor: Actor, ports: LocalPorts | ServicePorts, tenant: str) -> list[OfferedTool]:
    authorize(actor, Permission.DECIDE, tenant)
    live, now = ports.catalog.live(tenant), datetime.now(UTC)
    return [
        OfferedTool(
            program=name,
            event=event,
            reads_subject=any(each.from_field for each in live[name].structure.conditions),
            definition=definition(live[name], now, "mcp", event),
        )
        for name in sorted(Programs(ports.catalog, ports.tenants).deciding(tenant))
        for event in events_of(live[name].structure)
    ]

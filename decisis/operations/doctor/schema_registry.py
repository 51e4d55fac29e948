"""The Schema Registry, if there is one."""

from collections.abc import Iterator
from contextlib import closing

from decisis.operations.doctor.findings import Finding, ok
from decisis.runtime.wiring import ServicePorts
from infra.settings import IntakeSettings, Settings


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    if role not in (None, "parse", "fused") or IntakeSettings.load().schema_registry_url is None:
        return
    with closing(ServicePorts(settings)) as ports:
        assert ports.registry is not None
        ports.registry.schema(1)  # to be told that there is none will do
        yield ok("login", "It answers this login as a registry does.")

"""Which programs may decide for a tenant, and which may answer its questions."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from rules.outline import Outline
from rules.program import Files
from schemas.identity import DEFAULT_TENANT
from schemas.tenant import TenantSettings
from stages.ports import Catalog


@runtime_checkable
class _OnDisk(Protocol):
    """Live programs whose source can be had without compiling them. A stored one is compiled, to check its hash."""

    def files(self, name: str) -> Files: ...


class Programs:
    def __init__(self, catalog: Catalog, tenants: Callable[[str], TenantSettings]) -> None:
        self._catalog, self._tenants = catalog, tenants
        self._outlines: dict[int, Outline] = {}
        """By the id of the files, which each outline holds."""

    def deciding(self, tenant: str) -> list[str]:
        return list(filter(self._tenants(tenant).allows, self._catalog.live(tenant)))

    def answering(self, tenant: str, named: str | None) -> list[str]:
        """For an open question, whose `program` is `named`. A shop is never told an airline's rules by default."""
        if named is not None:
            return [name for name in self.deciding(tenant) if name == named]
        return self.deciding(tenant) if tenant == DEFAULT_TENANT or self._tenants(tenant).programs else []

    def outline(self, tenant: str, name: str) -> Outline:
        """The same object for as long as that rule set is the live one."""
        live = self._catalog.live(tenant)
        files = live.files(name) if isinstance(live, _OnDisk) else live[name].files
        return self._outlines.get(id(files)) or self._outlines.setdefault(id(files), Outline(name, files))

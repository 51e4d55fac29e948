"""The phrasebook of each rule set, compiled once for each language."""

from collections.abc import Callable
from functools import lru_cache

from rules.replies.templates import Phrasebook, phrasebook
from schemas.tenant import TenantSettings
from stages.common.programs import Programs
from stages.ports import Catalog


class Library:
    def __init__(self, catalog: Catalog, tenants: Callable[[str], TenantSettings]) -> None:
        self.catalog, self.programs = catalog, Programs(catalog, tenants)
        self.book = lru_cache(maxsize=256)(self._compile)

    def _compile(self, ruleset_hash: str, language: str) -> Phrasebook:
        program = self.catalog.pinned(ruleset_hash)
        return phrasebook(program.files, program.structure, language)

    def live(self, tenant: str, language: str) -> list[Phrasebook]:
        """Of the programs that may have decided for the tenant. It compiles them all."""
        live = self.catalog.live(tenant)
        return [self.book(live[name].ref["hash"], language) for name in self.programs.deciding(tenant)]

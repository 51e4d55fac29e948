"""The phrasebook of each rule set, compiled once for each language."""

from functools import lru_cache

from rules.templates import Phrasebook, phrasebook
from stages.ports import Catalog


class Library:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.book = lru_cache(maxsize=256)(self._compile)

    def _compile(self, ruleset_hash: str, language: str) -> Phrasebook:
        program = self.catalog.pinned(ruleset_hash)
        return phrasebook(program.files, program.structure, language)

    def live(self, tenant: str, language: str) -> list[Phrasebook]:
        return [self.book(program.ref["hash"], language) for program in self.catalog.live(tenant).values()]

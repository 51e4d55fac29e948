"""The packs on this machine: the shipped ones, and those in folders that the user names."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rules import loader
from rules.program import Files, Program
from schemas.errors import UsageError


class Packs(Mapping[str, Program]):
    """By program name; each is compiled when first asked for. A user's pack replaces a shipped one of its name.

    It is also the `Catalog` of a run with no services.
    """

    def __init__(self, folders: Iterable[Path | str] = ()) -> None:
        self._folders = {pack.name: pack for pack in sorted(loader.SHIPPED.glob("[a-z]*/"))}
        self._files: dict[str, Files] = {}
        self._programs: dict[str, Program] = {}
        self._by_hash: dict[str, Program] = {}
        given: dict[str, Path] = {}
        for pack in (pack for folder in folders for pack in loader.find_packs(folder)):
            program = loader.load(loader.read_pack(pack), stored=False)  # now, so that errors come before any result
            name = program.ref["name"]
            if given.setdefault(name, pack).resolve() != pack.resolve():
                raise UsageError(f"{given[name]} and {pack} both define the program {name}. Give only one of them.")
            self._folders[name], self._files[name] = pack, program.files
            self._keep(name, program)

    def __getitem__(self, name: str) -> Program:
        return self._programs.get(name) or self._keep(name, loader.load(self.files(name)))

    def files(self, name: str) -> Files:
        """A pack's source, which is not compiled for this."""
        return self._files.get(name) or self._files.setdefault(name, loader.read_pack(self._folders[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._folders

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders)

    def __len__(self) -> int:
        return len(self._folders)

    def live(self, tenant: str) -> Mapping[str, Program]:
        return self

    def trial(self, tenant: str, program: str) -> None:
        return None

    def pinned(self, ruleset_hash: str) -> Program:
        return self._by_hash[ruleset_hash]

    def _keep(self, name: str, program: Program) -> Program:
        self._programs[name] = self._by_hash[program.ref["hash"]] = program
        return program

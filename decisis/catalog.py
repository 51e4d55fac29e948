"""The rule sets of a running system: announced on the control topic, and fetched from ClickHouse by hash."""

from collections.abc import Iterator, Mapping

from infra.clickhouse.store import Store
from infra.kafka.control import ControlEvent, ControlLog
from rules import loader
from rules.program import Program
from schemas.errors import Unavailable, UsageError
from schemas.parts import RulesetRef

PUBLISH = "publish"


class PublishedCatalog:
    def __init__(self, control: ControlLog, store: Store) -> None:
        self._control = control
        self._store = store
        self._programs: dict[str, Program] = {}
        self._seen: tuple[ControlEvent, ...] | None = None
        self._live = _Live(self, {})

    def live(self, tenant: str) -> Mapping[str, Program]:
        events = self._control.poll()
        if events is not self._seen:
            hashes: dict[str, str] = {}
            for ref in _published(events):
                hashes.setdefault(ref["name"], ref["hash"])
            self._live, self._seen = _Live(self, hashes), events
        return self._live

    def pinned(self, ruleset_hash: str) -> Program:
        program = self._programs.get(ruleset_hash)
        if program is None:
            files = self._store.ruleset_files(ruleset_hash)
            if files is None:
                raise Unavailable(f"The rule set {ruleset_hash} is not in ClickHouse.")
            program = loader.load(files)
            if program.ref["hash"] != ruleset_hash:
                raise Unavailable(f"The stored source of {ruleset_hash} has another hash. Run `decisis audit verify`.")
            self._programs[ruleset_hash] = program
        return program

    def is_published(self, ref: RulesetRef) -> bool:
        """Raises `UsageError` if that version is published with other content."""
        for known in _published(self._control.poll()):
            if (known["name"], known["version"]) == (ref["name"], ref["version"]):
                if known["hash"] != ref["hash"]:
                    raise UsageError(
                        f"{ref['name']} {ref['version']} is already published, with other content. A published version "
                        "never changes: give this one a new version."
                    )
                return True
        return False

    def publish(self, program: Program) -> None:
        """Stored before it is announced, so that no worker hears of a rule set that it cannot fetch."""
        self._store.put_ruleset(program.ref, program.structure, program.files)
        self._control.append(PUBLISH, program.ref)


class _Live(Mapping[str, Program]):
    def __init__(self, catalog: PublishedCatalog, hashes: dict[str, str]) -> None:
        self._catalog = catalog
        self._hashes = hashes

    def __getitem__(self, name: str) -> Program:
        return self._catalog.pinned(self._hashes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)


def _published(events: tuple[ControlEvent, ...]) -> Iterator[RulesetRef]:
    return (event.body for event in events if event.kind == PUBLISH)

"""The rule sets of a running system: announced on the control topic, and fetched from ClickHouse by hash."""

from collections.abc import Iterator, Mapping

from decisis.runtime.rollout_state import EVERY_TENANT, State
from infra.clickhouse.store import Store
from infra.kafka.control import ControlEvent, ControlLog
from rules import loader
from rules.program import Program
from schemas.errors import Unavailable
from schemas.rollout import Trial


class PublishedCatalog:
    def __init__(self, control: ControlLog, store: Store) -> None:
        self._control = control
        self._store = store
        self._programs: dict[str, Program] = {}
        self._snapshot = _Snapshot(self, ())

    def state(self) -> State:
        return self._current().state

    def live(self, tenant: str) -> Mapping[str, Program]:
        live = self._current().live
        return live[tenant if tenant in live else EVERY_TENANT]

    def trial(self, tenant: str, program: str) -> Trial | None:
        trials = self._current().trials
        return trials.get((tenant, program), trials.get((EVERY_TENANT, program))) if trials else None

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

    def _current(self) -> "_Snapshot":
        events, snapshot = self._control.poll(), self._snapshot
        if events is not snapshot.events:
            snapshot = self._snapshot = _Snapshot(self, events)
        return snapshot


class _Snapshot:
    """All that a request looks up, worked out once for each change of the control log."""

    def __init__(self, catalog: PublishedCatalog, events: tuple[ControlEvent, ...]) -> None:
        self.events = events
        self.state = state = State.of(events)
        self.trials = {scope: standing[-1].trial() for scope, standing in state.standing.items() if standing}
        self.live = {
            tenant: _LivePrograms(catalog, {name: state.live(tenant, name)["hash"] for name in state.published})
            for tenant in {EVERY_TENANT, *(tenant for tenant, _ in self.trials)}
        }


class _LivePrograms(Mapping[str, Program]):
    def __init__(self, catalog: PublishedCatalog, hashes: dict[str, str]) -> None:
        self._catalog = catalog
        self._hashes = hashes

    def __getitem__(self, name: str) -> Program:
        return self._catalog.pinned(self._hashes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)

"""How the system is doing, and where one request is."""

import json
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.completeness.in_flight import InFlightScanner, trace_id_of
from decisis.operations.completeness.live_rules import answering
from decisis.operations.lists.letters import waiting_by_stage
from decisis.operations.submit import standing
from decisis.runtime.catalog import PublishedCatalog
from decisis.runtime.topology import CONSUMERS
from decisis.runtime.wiring import ServicePorts
from infra.clickhouse.store import Store
from infra.kafka.reader import Reader
from infra.kafka.topics import ENTRANCES
from infra.redis.tracker import Tracker
from infra.settings import Settings, required
from infra.spool import Spool
from rules.last_day import running_out
from rules.program import PackError
from schemas.dates import from_epoch_ms
from schemas.errors import Unavailable
from schemas.identity import resolution_trace_id, trace_id
from schemas.results import result_of
from schemas.trace import Duplicate, Letter, Record

_COUNT_UP_TO = 20_000
"""Past this much lag, a stage's open traces are not counted one by one, and the lag stands for them."""
_PROBE_SECONDS = 3


@dataclass
class StageStatus:
    stage: str
    workers: int = 0
    lag: int = 0
    """In offsets, which commit markers take too."""
    rate: float = 0
    """Offsets committed each second."""
    open: int = 0
    """Requests waiting for this stage."""
    dead_letters: int = 0


@dataclass
class Status:
    healthy: bool = True
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What needs seeing to before it becomes a problem. The system is still healthy."""
    stages: list[StageStatus] = field(default_factory=list)
    open_traces: int | None = None
    oldest_open_seconds: float | None = None
    abandoned_traces: int | None = None
    spooled: int = 0


def look(actor: Actor, settings: Settings, catalog: PublishedCatalog) -> Status:
    """One look, for a server that has the rule sets loaded. The rates are those of half a second."""
    authorize(actor, Permission.READ_STATUS)
    with Reader(settings) as reader:
        return StatusReader(settings, InFlightScanner(settings, reader), catalog).status()


def watch_system(actor: Actor, settings: Settings) -> Iterator[Status]:
    """Without end: each item is a fresh look."""
    authorize(actor, Permission.READ_STATUS)
    with _status_reader(settings) as reader:
        while True:
            yield reader.status()


def watch_request(actor: Actor, settings: Settings, tenant: str, request_id: str) -> Iterator[list[dict[str, Any]]]:
    authorize(actor, Permission.READ_STATUS, tenant)
    with _status_reader(settings) as reader:
        while True:
            yield reader.request(tenant, request_id)


@contextmanager
def _status_reader(settings: Settings) -> Iterator["StatusReader"]:
    required(settings.kafka, "DECISIS_KAFKA")
    with Reader(settings) as reader, closing(ServicePorts(settings)) as ports:
        yield StatusReader(settings, InFlightScanner(settings, reader), ports.catalog)


class StatusReader:
    """Each `status` gives the rates since the one before."""

    def __init__(self, settings: Settings, scanner: InFlightScanner, catalog: PublishedCatalog) -> None:
        self._settings = settings
        self._scanner = scanner
        self._catalog = catalog
        self._store = Store.writer(settings)
        self._store.read_seconds = 8  # it may freeze between two looks
        self._tracker = Tracker(settings)
        self._last: tuple[float, Counter[str]] | None = None

    def status(self) -> Status:
        """A store that is down is a problem to report, and the rest is still shown."""
        status = Status(stages=[StageStatus(name) for name in dict(CONSUMERS)], spooled=Spool(self._settings).count())

        def tried(look: Callable[[Status], None]) -> bool:
            try:
                look(status)
            except (Unavailable, PackError) as error:
                status.problems.append(str(error))
                return False
            return True

        has_kafka, has_clickhouse = tried(self._kafka), tried(self._clickhouse)
        tried(self._redis)
        self._local_workers(status)
        if has_kafka and has_clickhouse:
            tried(self._rule_sets)
        if not has_kafka:  # a lag that is not known is not zero
            status.stages = []
        status.healthy = not status.problems
        return status

    def request(self, tenant: str, request_id: str) -> list[dict[str, Any]]:
        """One row for each time that it was sent, the earliest first."""
        own = trace_id(tenant, request_id)
        rows: dict[str, dict[str, Any]] = {}
        attempts: dict[str, float] = {}
        for worker, topic in CONSUMERS:
            if topic in ENTRANCES:
                for _, origin in self._scanner.origins(topic, self._scanner.groups.unread(worker, topic)):
                    if trace_id_of(origin) == own:
                        rows[origin.receipt] = _row(origin.receipt, "in_flight", f"waiting for {worker}")
                        attempts[origin.receipt] = origin.attempt
        if opened := [receipt for receipt, state in self._tracker.states(own).items() if state == "open"]:
            unfinished = self._scanner.unfinished()
            for receipt in opened:
                stage = unfinished.waiting_for(receipt)
                where = ("in_flight", f"waiting for {stage}") if stage else ("lost", "open, but on no topic")
                rows[receipt] = _row(receipt, *where)
                attempts[receipt] = unfinished.attempts.get(receipt, 0)
        stored = standing(self._records(tenant, request_id, own))
        for record in sorted(stored.values(), key=lambda record: (record.recorded_ms, record.seq)):
            if record.kind != "dead_letter" or attempts.get(record.receipt, 0) <= _attempt_of(record):
                rows.pop(record.receipt, None)  # those of one batch have the same time, and keep the chain's order
                rows[record.receipt] = _stored_row(record, own)
        return sorted(rows.values(), key=lambda row: row["at"] or datetime.now(UTC))

    def _records(self, tenant: str, request_id: str, own: str) -> list[Record]:
        """With an amendment's decision and duplicates, which have another trace, but not with its reviews."""
        where = "tenant = {tenant:String} AND request_id = {id:String}"
        found = list(self._store.records(where, {"tenant": tenant, "id": request_id}))
        reviews = {resolution_trace_id(record.trace_id) for record in found if record.kind == "decision"}
        return [r for r in found if r.trace_id == own or (r.kind != "dead_letter" and r.trace_id not in reviews)]

    def _kafka(self, status: Status) -> None:
        if self._last is None:
            self._last = (time.monotonic(), self._committed(self._unread()))
            time.sleep(0.5)
        unread, now = self._unread(), time.monotonic()
        (before, was), committed = self._last, self._committed(unread)
        self._last = (now, committed)
        members = self._scanner.groups.members([stage.stage for stage in status.stages])
        for stage in status.stages:
            stage.workers = members[stage.stage]
            stage.rate = round((committed[stage.stage] - was[stage.stage]) / (now - before), 1)
            for (group, topic), spans in unread.items():
                if group == stage.stage:
                    lag = sum(end - start for start, end in spans.values())
                    stage.lag += lag
                    waiting = self._scanner.reader.read_at_once(topic, spans)
                    stage.open += lag if lag > _COUNT_UP_TO else sum(1 for _ in waiting)
            # In fused mode the stages in between have no workers, and nothing to do.
            if not stage.workers and (stage.open or stage.stage in ("parse", "segment", "recorder")):
                status.problems.append(f"No worker is running {stage.stage}.")
        for (_, topic), spans in unread.items():
            if any(start < end for start, end in spans.values()):
                self._transactions(status, topic)
        status.warnings += self._scanner.reader.topics.replica_shortfalls()

    def _transactions(self, status: Status, topic: str) -> None:
        """The registrar's are open much of the time, so on our own topics only an old one is news."""
        for transaction in self._scanner.reader.open_transactions(topic):
            if transaction.seconds > self._settings.stall_seconds:
                status.problems.append(str(transaction))
            elif topic in ENTRANCES:
                status.warnings.append(str(transaction))

    def _rule_sets(self, status: Status) -> None:
        status.warnings += filter(None, (running_out(each, datetime.now(UTC)) for each in answering(self._catalog)))

    def _unread(self) -> dict[tuple[str, str], dict[int, tuple[int, int]]]:
        return {(group, topic): self._scanner.groups.unread(group, topic) for group, topic in CONSUMERS}

    @staticmethod
    def _committed(unread: dict[tuple[str, str], dict[int, tuple[int, int]]]) -> Counter[str]:
        totals: Counter[str] = Counter()
        for (group, _), spans in unread.items():
            totals[group] += sum(start for start, _ in spans.values())
        return totals

    def _clickhouse(self, status: Status) -> None:
        stages = {stage.stage: stage for stage in status.stages}
        for name, letters in waiting_by_stage(self._store).items():
            stages.get(name, stages["segment"]).dead_letters += letters  # the registrar runs in `segment`

    def _redis(self, status: Status) -> None:
        status.open_traces, status.oldest_open_seconds, status.abandoned_traces = self._tracker.summary()
        if status.abandoned_traces:
            status.problems.append(f"The sweeper gave up on {status.abandoned_traces} traces. Run `decisis reconcile`.")

    def _local_workers(self, status: Status) -> None:
        with ThreadPoolExecutor(16) as threads:  # so that the waits for silent ones do not add up
            for faults in threads.map(_faults_of, sorted((self._settings.home / "run").glob("*-*.json"))):
                status.problems += faults


def _faults_of(path: Path) -> list[str]:
    """`path` holds the address of a process of this home."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"{json.loads(path.read_bytes())['url']}/ready", timeout=_PROBE_SECONDS).close()
    except urllib.error.HTTPError as answer:
        faults = json.load(answer).get("faults", {}) if answer.code == 503 else {}  # `serve` names none
        return [f"{worker} is not ready: {why}" for worker, why in faults.items()]
    except (OSError, ValueError, KeyError) as error:
        # A killed worker's port refuses at once, and its group shows whether it is missed.
        if isinstance(getattr(error, "reason", error), TimeoutError):
            names, _, pid = path.stem.rpartition("-")
            return [f"{names} is running, as process {pid}, but does not answer. Kill it, and start it again."]
    return []


def _row(receipt: str, state: str, detail: str, at: datetime | None = None) -> dict[str, Any]:
    return {"receipt": receipt, "state": state, "detail": detail, "at": at}


def _attempt_of(letter: Record) -> int:
    """A worker's offset trails its work, so only a later attempt than this one is still on its way."""
    return msgspec.json.decode(letter.body, type=Letter).attempt


def _stored_row(record: Record, own: str) -> dict[str, Any]:
    at = from_epoch_ms(record.recorded_ms)
    if record.kind == "duplicate":
        return _row(
            record.receipt, "duplicate", f"of {msgspec.json.decode(record.body, type=Duplicate).first_receipt}", at
        )
    result = result_of(record)
    if record.kind == "decision":
        other = "" if record.trace_id == own else f", as the amendment {record.trace_id}"
        return _row(record.receipt, "decided", result["outcome"] + other, at)
    return _row(record.receipt, "dead_letter", f"{result['reason_code']} at {result['stage']}: {result['message']}", at)

"""The `sweeper` worker: all that is done by the clock rather than by a record."""

import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from decisis.operations import submit
from decisis.operations.audit.checkpoints import sign_and_store
from decisis.operations.audit.proofs.growth import grow_and_store
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.operations.completeness.live_rules import answering
from decisis.operations.completeness.losses import record_remade_topics
from decisis.runtime.catalog import PublishedCatalog
from decisis.runtime.topology import CONSUMERS
from decisis.workers.sweeper import REMEDIES, Sweeper
from infra.clickhouse.store import Store
from infra.kafka.reader import Reader
from infra.redis.topic_ids import KnownTopicIds
from infra.redis.tracker import Tracker
from infra.settings import Settings
from infra.telemetry import metrics
from infra.telemetry.health import WorkerHealth
from rules.last_day import days_left
from schemas.errors import Unavailable, UsageError

_LETTERS = "SELECT status, count() AS n FROM dead_letters WHERE status IN ('open', 'parked') GROUP BY status"


class Housekeeping:
    def __init__(self, settings: Settings, reader: Reader, store: Store, catalog: PublishedCatalog) -> None:
        self._settings = settings
        self._store = store
        self._catalog = catalog
        self._live: set[tuple[str, str]] = set()
        self._tracker = Tracker(settings)
        self._topic_ids = KnownTopicIds(settings)
        self._scanner = InFlightScanner(settings, reader)
        self._sweeper = Sweeper(settings, self._scanner, store, self._tracker)
        self._log = structlog.get_logger(worker="sweeper")
        for remedy in REMEDIES:
            metrics.LOST.labels(remedy)

    def run(self, worker_health: WorkerHealth, stop: threading.Event) -> None:
        """One chore's failure does not hold up the others. A slow one is done less often, to leave room for work."""
        sweep = self._settings.sweep_seconds
        chores: dict[Callable[[], None], float] = {
            self._measure: sweep,
            self._note_topics: sweep,
            self._send_spool: sweep,
            self._sweep: sweep,
            self._count_letters: 3 * sweep,
            self._count_days_left: 3 * sweep,
            self._sign: self._settings.checkpoint_seconds,
        }
        due = dict.fromkeys(chores, 0.0)
        faults: dict[Callable[[], None], str] = {}
        worker_health.joined = True
        while not stop.wait(min(max(min(due.values()) - time.monotonic(), 0.1), 5)):
            worker_health.beat()
            chore, started = min(due, key=due.__getitem__), time.monotonic()
            if due[chore] > started:
                continue
            try:
                with worker_health.busy():
                    chore()
                faults.pop(chore, None)
                pause = max(chores[chore], 3 * (time.monotonic() - started))
            except (Unavailable, UsageError, OSError) as error:
                faults[chore], pause = str(error), min(chores[chore], 2)
                metrics.RETRIES.labels(worker_health.name).inc()
                self._log.warning("chore failed", chore=chore.__name__.strip("_"), cause=str(error))
            due[chore] = time.monotonic() + pause
            worker_health.waiting_for = next(iter(faults.values()), None)

    def _sweep(self) -> None:
        self._sweeper.sweep()
        metrics.LAST_SWEEP.labels(self._settings.namespace).set_to_current_time()

    def _sign(self) -> None:
        sign_and_store(self._settings)
        metrics.LAST_CHECKPOINT.labels(self._settings.namespace).set_to_current_time()
        for chain, seq in grow_and_store(self._settings).items():
            self._log.error("a tree cannot grow: run `decisis audit verify`", chain=chain, seq=seq)

    def _note_topics(self) -> None:
        if remade := record_remade_topics(self._settings, self._scanner.reader.topics, self._topic_ids):
            self._scanner.reader.close()  # its clients know the old ones
            self._log.error("a topic was made again: unread records may have gone", topics=remade)

    def _send_spool(self) -> None:
        if sent := submit.send_spool(self._settings):
            self._log.info("sent spooled requests", requests=sent)

    def _measure(self) -> None:
        lags = {group: 0 for group, _ in CONSUMERS}
        for group, topic in CONSUMERS:
            lags[group] += sum(end - start for start, end in self._scanner.groups.unread(group, topic).values())
        for group, lag in lags.items():
            metrics.LAG.labels(group).set(lag)
        namespace, summary = self._settings.namespace, self._tracker.summary()
        metrics.OPEN_TRACES.labels(namespace).set(summary.open)
        metrics.OLDEST_OPEN.labels(namespace).set(summary.oldest_seconds)
        metrics.ABANDONED.labels(namespace).set(summary.abandoned)

    def _count_letters(self) -> None:
        counts = {row["status"]: row["n"] for row in self._store.rows(_LETTERS)}
        for status in ("open", "parked"):
            metrics.LETTERS_WAITING.labels(status).set(counts.get(status, 0))

    def _count_days_left(self) -> None:
        now = datetime.now(UTC)
        live = {(each.name, each.version): days_left(each, now) for each in answering(self._catalog)}
        for labels, days in live.items():
            metrics.DAYS_LEFT.labels(*labels).set(math.inf if days is None else days)
        for labels in self._live - live.keys():
            metrics.DAYS_LEFT.remove(*labels)
        self._live = set(live)

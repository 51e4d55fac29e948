"""The one loop that every consumer runs: take a batch, handle it, then produce and commit in one transaction.

Whatever goes wrong, the loop goes back to its committed offsets and tries again. It never skips a record.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple, Protocol

import structlog
from confluent_kafka import KafkaException, Message

from infra.kafka.batch_consumer import BatchConsumer
from infra.kafka.client import Output
from infra.kafka.topics import MissingTopic
from infra.kafka.transactions import Aborted, Transactions
from infra.settings import Settings
from infra.telemetry import metrics
from infra.telemetry.health import WorkerHealth
from schemas.errors import Unavailable


class Handled(NamedTuple):
    outputs: Sequence[Output]
    taken: int
    """How many records, from the first, this covers. A handler that runs out of time leaves the rest for next time."""
    unfinished: Sequence[Message] = ()
    """Records taken, now or earlier, that the handler is still working on, oldest first.

    No offset is committed past one, and `handle` is called again soon, with or without records. After a `reset` they
    come again, and those that had passed them do not.
    """


class Handler(Protocol):
    def handle(self, batch: list[Message]) -> Handled:
        """May block, or raise `Unavailable`. The batch may come again, so effects outside Kafka must be idempotent."""

    def committed(self) -> None:
        """The outputs of the last `handle` are now final. A crash can come between the commit and this call."""

    def reset(self) -> None:
        """The last batch may or may not have committed, or other workers may have had these partitions since."""


class Runner:
    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Sequence[str],
        handler: Handler,
        *,
        instance: str,
        worker_health: WorkerHealth,
        accept_gap: bool = False,
        pace: float = 0,
    ) -> None:
        """After a batch that was not full, the next begins no sooner than `pace` seconds after it did."""
        self._settings = settings
        self._group = group
        self._topics = topics
        self._handler = handler
        self._instance = instance
        self._worker_health = worker_health
        self._accept_gap = accept_gap
        self._pace = pace
        self._failures = 0
        self._log = structlog.get_logger(worker=group)

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set; the batch in hand is finished first. Raises `OffsetGap` rather than skip records."""
        while not stop.is_set():
            try:
                with (
                    closing(Transactions(self._settings, f"{self._group}.{self._instance}", stop)) as transactions,
                    closing(
                        BatchConsumer(self._settings, self._group, self._topics, self._worker_health, self._accept_gap)
                    ) as batches,
                ):
                    while not stop.is_set() or batches.unfinished:
                        self._step(batches, transactions, stop)
                    with suppress(Aborted):
                        self._commit(batches, transactions, ())
            except (KafkaException, Unavailable, MissingTopic) as error:  # these clients are spent: make new ones
                self._back_off(error, stop)

    def _step(self, batches: BatchConsumer, transactions: Transactions, stop: threading.Event) -> None:
        batch = batches.take(0 if stop.is_set() else self._settings.batch_size - batches.unfinished)
        if batches.was_reassigned():
            self._handler.reset()
            self._worker_health.waiting_for = None
        has_work = batch or batches.unfinished
        if not has_work and not batches.owes_commit():
            return
        try:
            started = time.monotonic()
            outputs, taken, unfinished = self._handler.handle(batch) if has_work else Handled((), 0)
            batches.give_back(batch[taken:])
            batches.hold(unfinished)
            if batch or outputs or batches.owes_commit():
                self._commit(batches, transactions, outputs)
            if batch:
                self._handler.committed()
                metrics.RECORDS.labels(self._worker_health.name).inc(taken)
                metrics.BATCH_SECONDS.labels(self._worker_health.name).observe(time.monotonic() - started)
        except (Unavailable, Aborted) as error:
            self._handler.reset()
            batches.rewind()
            self._back_off(error, stop)
        else:
            self._failures = 0
            self._worker_health.waiting_for = None
            if self._pace and 0 < len(batch) < self._settings.batch_size:
                stop.wait(started + self._pace - time.monotonic())

    def _commit(self, batches: BatchConsumer, transactions: Transactions, outputs: Sequence[Output]) -> None:
        if offsets := batches.uncommitted():
            transactions.commit(outputs, offsets, batches.membership)
            batches.mark_committed()

    def _back_off(self, error: Exception, stop: threading.Event) -> None:
        self._failures += 1
        delay = min(0.05 * 2 ** min(self._failures, 10), 3.0)
        metrics.RETRIES.labels(self._worker_health.name).inc()
        self._worker_health.beat()
        self._worker_health.waiting_for = str(error)
        self._log.warning("holding position", cause=str(error), failures=self._failures, retry_in=delay)
        stop.wait(delay)

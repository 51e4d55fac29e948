"""The one loop that every consumer runs: take a batch, handle it, write its outputs, and only then commit its offsets.

Whatever goes wrong, the loop goes back to the first record whose outputs Kafka has not accepted. It never skips one.
So outputs may repeat, except those of the registrar, which writes them in the transaction that commits its offsets.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple, Protocol

import structlog
from confluent_kafka import KafkaException, Message

from infra.kafka.batch_consumer import AcceptGap, BatchConsumer
from infra.kafka.client import Output
from infra.kafka.deliveries import Deliveries
from infra.kafka.pace import Pace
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
    come again.
    """
    set_aside: int = 0
    """How many of the unfinished may wait long. They take no room in a batch, and a worker stops without them."""


class Handler(Protocol):
    def handle(self, batch: list[Message]) -> Handled:
        """May block, or raise `Unavailable`. The batch may come again, so effects outside Kafka must be idempotent."""

    def committed(self) -> None:
        """Kafka has the outputs of the last `handle`, for good. A crash can come between that and this call."""

    def reset(self) -> None:
        """The last batch may or may not be written, or other workers may have had these partitions since."""


class PastResults(Protocol):
    """Asked about records that may have been handled long ago, perhaps by a release that kept no note of it."""

    def has_result(self, message: Message) -> bool:
        """May raise `Unavailable`."""

    def forget(self) -> None: ...


class Runner:
    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Sequence[str],
        handler: Handler,
        *,
        worker_health: WorkerHealth,
        pace: Pace,
        batch_size: int | None = None,
        consumer: type[BatchConsumer] = BatchConsumer,
        transactional_id: str | None = None,
        past: PastResults | None = None,
        accept_gap: AcceptGap | None = None,
    ) -> None:
        self._settings = settings
        self._consumer = partial(consumer, settings, group, topics, worker_health, accept_gap)
        self._handler = handler
        self._worker_health = worker_health
        self._pace = pace
        self._batch_size = batch_size or settings.batch_size
        self._transactional_id = transactional_id
        self._past = past
        self._failures = 0
        self._log = structlog.get_logger(worker=group)

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set; the batch in hand is finished first. Raises `OffsetGap` rather than skip records."""
        while not stop.is_set():
            self._worker_health.must_rejoin = False
            try:
                with closing(self._writer(stop)) as writer, closing(self._consumer()) as batches:
                    while not stop.is_set() or batches.unfinished > batches.set_aside:
                        self._step(batches, writer, stop)
                    with suppress(Unavailable):
                        batches.commit()
            except (KafkaException, Unavailable, MissingTopic) as error:  # these clients are spent: make new ones
                self._back_off(error, stop)

    def _writer(self, stop: threading.Event) -> Transactions | Deliveries:
        if self._transactional_id is None:
            return Deliveries(self._settings, stop)
        return Transactions(self._settings, self._transactional_id, stop)

    def _step(self, batches: BatchConsumer, writer: Transactions | Deliveries, stop: threading.Event) -> None:
        batch = batches.take(0 if stop.is_set() else batches.room(self._batch_size))
        if self._worker_health.must_rejoin:
            raise MissingTopic("A topic was made again, so its offsets have restarted.")
        if batches.was_reassigned():
            self._handler.reset()
            if self._past is not None:
                self._past.forget()
            self._worker_health.waiting_for = None
        started, has_work = time.monotonic(), batch or batches.unfinished or batches.owes_commit()
        try:
            pause = self._hand_over(self._still_open(batch, batches), batches, writer)
        except (Unavailable, Aborted) as error:
            self._handler.reset()
            batches.rewind()
            with suppress(Unavailable):
                batches.commit()
            self._back_off(error, stop)
            return
        if has_work:
            self._failures, self._worker_health.waiting_for = 0, None
        if batch:
            metrics.BATCH_SECONDS.labels(self._worker_health.name).observe(time.monotonic() - started)
            if (left := started + pause - time.monotonic()) > 0:
                stop.wait(left)

    def _hand_over(self, batch: list[Message], batches: BatchConsumer, writer: Transactions | Deliveries) -> float:
        """The order on which every promise rests. Returns the seconds from the start of this batch to the next."""
        handled = self._handler.handle(batch) if batch or batches.unfinished else Handled((), 0)
        outputs, taken, unfinished, set_aside = handled
        batches.give_back(batch[taken:])
        batches.hold(unfinished, set_aside)

        started = time.monotonic()
        if not outputs:
            batches.mark_done()
        elif isinstance(writer, Deliveries):
            writer.send(outputs)
            batches.mark_done()
        else:
            batches.fix_order(batch[:taken])
            writer.commit(outputs, batches.offsets_once_done(), batches.membership)
            batches.mark_done(committed=True)
        pause = 0 if batches.hurried or not batch else self._pace(len(batch), time.monotonic() - started)

        if batch:
            self._handler.committed()
            metrics.RECORDS.labels(self._worker_health.name).inc(taken)
        if batches.owes_commit(pause):
            batches.commit()
        return pause

    def _still_open(self, batch: list[Message], batches: BatchConsumer) -> list[Message]:
        """Reading a record again after its offset was lost must not give it a second result."""
        if (past := self._past) is None:
            return batch
        return [message for message in batch if not (batches.is_doubtful(message) and past.has_result(message))]

    def _back_off(self, error: Exception, stop: threading.Event) -> None:
        self._failures += 1
        delay = min(0.05 * 2 ** min(self._failures, 10), 3.0)
        metrics.RETRIES.labels(self._worker_health.name).inc()
        self._worker_health.beat()
        self._worker_health.waiting_for = str(error)
        self._log.warning("holding position", cause=str(error), failures=self._failures, retry_in=delay)
        stop.wait(delay)

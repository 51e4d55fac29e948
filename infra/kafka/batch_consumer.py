"""A worker's share of its topics: what it has taken, what it has committed, and the way back."""

import time
from collections.abc import Sequence

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from infra.kafka import client
from infra.kafka.client import TIMEOUT
from infra.kafka.handled_offsets import HandledOffsets
from infra.kafka.reader import place, with_unopened
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth
from schemas.errors import Unavailable, UsageError

_IDLE_COMMIT_SECONDS = 0.5
_HOLDING_POLL_SECONDS = 0.01
_BATCH_BYTES = 32 * 1024 * 1024
"""A batch takes no more once it holds this much. A heavier one might never fit in memory, or in a transaction."""
_RECORDS_AT_ONCE = 50

Partition = tuple[str, int]


class OffsetGap(UsageError):
    """Records that this group never handled are gone from the topic. Only an operator may decide to go on."""


class BatchConsumer:
    def __init__(
        self, settings: Settings, group: str, topics: Sequence[str], worker_health: WorkerHealth, accept_gap: bool
    ) -> None:
        self._group = group
        self._worker_health = worker_health
        self._accept_gap = accept_gap
        self._batch_wait = settings.batch_wait_ms / 1000
        self._patience = settings.transaction_timeout_ms / 1000 + TIMEOUT
        self._committed: dict[Partition, int] = {}
        self._taken: dict[Partition, int] = {}
        self._held: dict[Partition, list[int]] = {}
        self._handled_early: dict[Partition, HandledOffsets] = {}
        self.unfinished = 0
        self._committed_at = time.monotonic()
        self._rebalanced = False
        self._reassigned = True
        self._fault: Exception | None = None
        self.membership: object = None
        self._consumer = client.consumer(
            settings,
            group,
            {
                "session.timeout.ms": settings.session_timeout_ms,
                "heartbeat.interval.ms": min(1000, settings.session_timeout_ms // 4),
                "partition.assignment.strategy": "roundrobin",  # eager: each generation assigns everything afresh
                "topic.metadata.refresh.interval.ms": 30_000,
            },
        )
        names = [Topics(settings).name(topic) for topic in topics]
        self._consumer.subscribe(names, on_assign=self._assign, on_revoke=self._revoke, on_lost=self._revoke)

    def take(self, size: int) -> list[Message]:
        """Up to `size` records. Waits a moment for the first, and `batch_wait_ms` for more."""
        self._worker_health.beat()
        self._rebalanced = False
        if size < 1:
            time.sleep(_HOLDING_POLL_SECONDS)
            return []
        events = self._consumer.consume(1, _HOLDING_POLL_SECONDS if self._held else 0.2)
        if events and events[0].error() is None:
            self._fill(events, size)
        if self._fault is not None:
            raise self._fault
        batch = []
        for event in with_unopened(self._consumer, events, self._position):
            error = event.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                self._failed(error)
                continue
            # The end of a partition moves the position past commit markers and aborted records. Left before them, an
            # idle group would show lag, and then a gap once they aged out.
            topic, partition, offset = place(event)
            self._taken[topic, partition] = offset + (error is None)
            if error is None and not (
                (handled_early := self._handled_early.get((topic, partition))) and handled_early.covers(offset)
            ):
                batch.append(event)
        if self._rebalanced:  # some of these may be from the last assignment
            self.rewind()
            return []
        return batch

    def give_back(self, rest: Sequence[Message]) -> None:
        """The end of the last batch was not handled: commit only what came before it, and take it again."""
        firsts = {(topic, partition): offset for topic, partition, offset in map(place, reversed(rest))}
        self._taken |= firsts
        for at, offset in firsts.items():
            self._consumer.seek(TopicPartition(*at, offset))

    def hold(self, unfinished: Sequence[Message]) -> None:
        """Go on taking records, but commit nothing past these."""
        self._held, self.unfinished = {}, len(unfinished)
        for topic, partition, offset in map(place, unfinished):
            self._held.setdefault((topic, partition), []).append(offset)

    def was_reassigned(self) -> bool:
        was, self._reassigned = self._reassigned, False
        return was

    def uncommitted(self) -> list[TopicPartition]:
        """A held offset is there even if it has not moved: what has passed it may have."""
        moved = {at: offset for at, offset in self._taken.items() if offset > self._committed[at]}
        offsets = []
        for at, offset in (moved | {at: held[0] for at, held in self._held.items()}).items():
            handled_early = self._handled_early.get(at, HandledOffsets()).after(self._taken[at], self._held.get(at, []))
            offsets.append(TopicPartition(*at, offset, handled_early.text() if handled_early.end > offset else ""))
        return offsets

    def owes_commit(self) -> bool:
        return time.monotonic() - self._committed_at > _IDLE_COMMIT_SECONDS and bool(self.uncommitted())

    def mark_committed(self) -> None:
        offsets = self.uncommitted()
        self._committed = self._committed | {(p.topic, p.partition): p.offset for p in offsets}
        self._handled_early |= _passed_in(offsets)
        self._taken = {at: self._taken[at] for at in self._held}
        self._committed_at = time.monotonic()
        self._worker_health.positions = self._committed

    def rewind(self) -> None:
        """Go back to the committed offsets. An abort does not do this by itself."""
        taken, self._taken = self._taken, {}
        self.hold(())
        for at in taken.keys() & self._committed.keys():
            self._consumer.seek(TopicPartition(*at, self._committed[at]))

    def close(self) -> None:
        self._consumer.close()
        self._worker_health.joined = False

    def _fill(self, events: list[Message], size: int) -> None:
        deadline, weight = time.monotonic() + self._batch_wait, len(events[0])
        while (wanted := min(size - len(events), _RECORDS_AT_ONCE)) and weight < _BATCH_BYTES:
            more = self._consumer.consume(wanted, max(0, deadline - time.monotonic()))
            events += more
            weight += sum(map(len, more))
            if len(more) < wanted:
                return

    def _position(self, at: Partition) -> int:
        return self._taken.get(at, self._committed.get(at, 0))

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now, not at commit time: a member that has been expelled since has a blank one, which no broker fences.
        self.membership = consumer.consumer_group_metadata()
        self._rebalanced = self._reassigned = True
        try:
            stored = consumer.committed(partitions, self._patience) if partitions else []
            starts, self._handled_early = [self._start(p) for p in stored], _passed_in(stored)
        except (KafkaException, Unavailable, OffsetGap) as error:
            self._fault, starts = error, []
        consumer.assign([TopicPartition(topic, partition, offset) for topic, partition, offset in starts])
        self._committed = self._worker_health.positions = {
            (topic, partition): offset for topic, partition, offset in starts
        }
        self._worker_health.joined = self._fault is None

    def _revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._rebalanced = True
        self._committed = self._worker_health.positions = {}
        self._taken.clear()
        self.hold(())

    def _start(self, stored: TopicPartition) -> tuple[str, int, int]:
        if stored.error is not None:
            raise KafkaException(stored.error)
        span = self._consumer.get_watermark_offsets(stored, TIMEOUT)
        if span is None:
            raise Unavailable(f"Kafka did not give the offsets of {stored.topic}.")
        offset, first = max(stored.offset, 0), span[0]
        if offset < first:
            gap = (
                f"Offsets {offset} to {first - 1} of {stored.topic} partition {stored.partition} were deleted before "
                f"{self._group} committed them."
            )
            if not self._accept_gap:
                raise OffsetGap(f"{gap} See docs/runbook.md; `decisis run --accept-gap` goes on without them.")
            structlog.get_logger().error("gap accepted", worker=self._group, gap=gap)
        return stored.topic, stored.partition, max(offset, first)

    def _failed(self, error: KafkaError) -> None:
        # Out of range: joining again finds out whether records aged out or the topic was made again.
        if error.fatal() or error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
            raise KafkaException(error)
        structlog.get_logger().warning("consumer error", worker=self._group, cause=error.str())


def _passed_in(offsets: list[TopicPartition]) -> dict[Partition, HandledOffsets]:
    return {(p.topic, p.partition): HandledOffsets.read(p.metadata) for p in offsets}

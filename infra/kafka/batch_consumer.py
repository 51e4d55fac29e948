"""A worker's share of its topics. A record is first taken, then done, and in the end committed.

What is taken and not done comes again after `rewind`. What is done and not committed comes again after a crash.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from infra.kafka import client
from infra.kafka.access import denied, raise_if_denied
from infra.kafka.client import TIMEOUT
from infra.kafka.handled_offsets import HandledOffsets
from infra.kafka.reader import place, with_unopened
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth
from schemas.errors import Unavailable

COMMIT_SECONDS = 1.0
QUIET_SECONDS = 0.1
"""Offsets are committed every `COMMIT_SECONDS`, and sooner once no record has come for this long."""
BATCH_BYTES = 32 * 1024 * 1024
"""A batch takes no more once it holds this much. A heavier one might never fit in memory, or in a transaction."""
RECORDS_AT_ONCE = 50
MOST_SET_ASIDE = 10_000
"""With so many records waiting, or `BATCH_BYTES` of them, a worker takes no more until some have ended."""

_POLL_SECONDS = 0.2
_HOLDING_POLL_SECONDS = 0.01
_SET_ASIDE_POLL_SECONDS = 0.04
_REBALANCING = (
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError._ASSIGNMENT_LOST,
)

Partition = tuple[str, int]


class Gap(NamedTuple):
    group: str
    topic: str
    partition: int
    first: int
    last: int

    def __str__(self) -> str:
        return (
            f"Offsets {self.first} to {self.last} of {self.topic} partition {self.partition} were deleted before "
            f"{self.group} committed them."
        )


AcceptGap = Callable[[Gap], None]
"""Puts an operator's leave to go on without them on the record. May raise `Unavailable`."""


class OffsetGap(Exception):
    """Records that this group never handled are gone from the topic. Only an operator may decide to go on."""


class BatchConsumer:
    _ASSIGNORS = "roundrobin"  # eager: each generation assigns everything afresh

    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Sequence[str],
        worker_health: WorkerHealth,
        accept_gap: AcceptGap | None,
    ) -> None:
        self._group, self._group_id = group, client.group_id(settings, group)
        self._worker_health = worker_health
        self._accept_gap = accept_gap
        self._patience = settings.transaction_timeout_ms / 1000 + TIMEOUT
        self._taken: dict[Partition, int] = {}
        self._held: dict[Partition, list[int]] = {}
        self._done: dict[Partition, int] = {}
        self._handled_early: dict[Partition, HandledOffsets] = {}
        self._uncommitted: set[Partition] = set()
        self._doubtful: dict[Partition, int] = {}
        self._committed_at = self._busy_at = time.monotonic()
        self._rebalanced = False
        self._reassigned = True
        self._fault: Exception | None = None
        self.unfinished = self.set_aside = 0
        self._is_full = False
        self.hurried = False
        """The next batch should be taken at once."""
        self.membership: object = None
        self._consumer = client.consumer(
            settings,
            group,
            {
                "session.timeout.ms": settings.session_timeout_ms,
                "heartbeat.interval.ms": min(2000, settings.session_timeout_ms // 4),
                "partition.assignment.strategy": self._ASSIGNORS,
                "topic.metadata.refresh.interval.ms": 30_000,
            },
        )
        self._topics = [Topics(settings).name(topic) for topic in topics]
        self._consumer.subscribe(self._topics, on_assign=self._assign, on_revoke=self._revoke, on_lost=self._lose)

    def take(self, size: int) -> list[Message]:
        """Up to `size` records. Waits a moment for the first, and not at all for more."""
        self._worker_health.beat()
        self._rebalanced = False
        if size < 1:
            time.sleep(_HOLDING_POLL_SECONDS)
            return []
        batch = []
        holding = _HOLDING_POLL_SECONDS if self.unfinished > self.set_aside else _SET_ASIDE_POLL_SECONDS
        for event in self._events(size, holding if self._held else _POLL_SECONDS):
            # The end of a partition moves the position past commit markers and aborted records. Left before them, an
            # idle group would show lag, and then a gap once they aged out.
            (topic, partition, offset), is_record = place(event), event.error() is None
            self._taken[topic, partition] = offset + is_record
            if is_record and not ((early := self._handled_early.get((topic, partition))) and early.covers(offset)):
                batch.append(event)
        if self._rebalanced:  # some of these may be from the last assignment
            self.rewind()
            return []
        if batch or self._held:
            self._busy_at = time.monotonic()
        return batch

    def is_doubtful(self, message: Message) -> bool:
        """It was already there when we took over from an offset that was lost, moved, or set by the first release."""
        topic, partition, offset = place(message)
        return offset < self._doubtful.get((topic, partition), 0)

    def give_back(self, rest: Sequence[Message]) -> None:
        """The end of the last batch was not handled: it is no longer taken, and comes again."""
        firsts = {(topic, partition): offset for topic, partition, offset in map(place, reversed(rest))}
        self._taken |= firsts
        for at, offset in firsts.items():
            self._seek(at, offset)

    def room(self, batch_size: int) -> int:
        return 0 if self._is_full else batch_size - (self.unfinished - self.set_aside)

    def hold(self, unfinished: Sequence[Message], set_aside: int = 0) -> None:
        """Go on taking records, but commit nothing past these."""
        self._held, self.unfinished, self.set_aside = {}, len(unfinished), set_aside
        self._is_full = set_aside >= MOST_SET_ASIDE or (set_aside > 0 and sum(map(len, unfinished)) >= BATCH_BYTES)
        for topic, partition, offset in map(place, unfinished):
            self._held.setdefault((topic, partition), []).append(offset)

    def was_reassigned(self) -> bool:
        was, self._reassigned = self._reassigned, False
        return was

    def fix_order(self, batch: Sequence[Message]) -> None:
        """Whoever takes these records again takes those with one key in the same order. One topic does that itself."""

    def offsets_once_done(self) -> list[TopicPartition]:
        """For a transaction to commit."""
        return [self._offset(at, offset, early) for at, offset, early in self._reached()]

    def mark_done(self, *, committed: bool = False) -> None:
        """Kafka has the outputs of all that is taken and not held."""
        reached = self._reached()
        for at, offset, early in reached:
            self._done[at], self._handled_early[at] = offset, early
            self._uncommitted.add(at)
        self._taken = {at: self._taken[at] for at in self._held}
        if committed:
            self._mark_committed([at for at, _, _ in reached])

    def owes_commit(self, pause: float = 0) -> bool:
        """`pause` is how long the worker means to wait before it takes more."""
        now = time.monotonic()
        is_time = now - self._committed_at > COMMIT_SECONDS or max(now - self._busy_at, pause) > QUIET_SECONDS
        return is_time and bool(self._uncommitted)

    def commit(self) -> None:
        """All that is done. Raises `Unavailable` if the group is being shared out afresh."""
        if not self._uncommitted:
            return
        offsets = [self._offset(at, self._done[at], self._handled_early[at]) for at in self._uncommitted]
        try:
            for answer in self._consumer.commit(offsets=offsets, asynchronous=False):
                if answer.error is not None:
                    raise KafkaException(answer.error)
        except KafkaException as error:
            if error.args[0].code() not in _REBALANCING:
                raise
            raise Unavailable(f"Kafka refused the offsets: {error.args[0].str()}") from None
        self._mark_committed(list(self._uncommitted))

    def rewind(self) -> None:
        """Go back to the first record that is not done. An abort does not do this by itself."""
        taken, self._taken = self._taken, {}
        self.hold(())
        for at in taken.keys() & self._done.keys():
            self._seek(at, self._done[at])

    def close(self) -> None:
        """Commits nothing: the cause may be that a topic was made again, and these offsets are the old one's."""
        self._uncommitted.clear()
        self._consumer.close()
        self._worker_health.joined = False

    def _events(self, size: int, timeout: float) -> Iterable[Message]:
        """Records, and the ends of partitions."""
        events = more = self._consumer.consume(1, timeout)
        weight, wanted = sum(map(len, events)), 1
        while len(more) == wanted and len(events) < size and weight < BATCH_BYTES:
            more = self._consumer.consume(wanted := min(size - len(events), RECORDS_AT_ONCE), 0)
            events, weight = events + more, weight + sum(map(len, more))
        self.hurried = len(more) == wanted or weight >= client.FETCHED_AHEAD_BYTES
        return self._sound(events)

    def _sound(self, events: list[Message]) -> Iterable[Message]:
        if self._fault is not None:
            raise self._fault
        for event in with_unopened(self._consumer, events, self._position):
            if (error := event.error()) is None or error.code() == KafkaError._PARTITION_EOF:
                yield event
            # Out of range: joining again finds out whether records aged out or the topic was made again.
            elif error.fatal() or error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
                raise KafkaException(error)
            else:
                raise_if_denied(error, "Read", event.topic() if denied(error) == "topic" else self._group_id)
                structlog.get_logger().warning("consumer error", worker=self._group, cause=error.str())

    def _position(self, at: Partition) -> int:
        return self._taken.get(at, self._done.get(at, 0))

    def _seek(self, at: Partition, offset: int) -> None:
        self._consumer.seek(TopicPartition(*at, offset))

    def _reached(self) -> list[tuple[Partition, int, HandledOffsets]]:
        """A held offset is there even if it has not moved: what has passed it may have."""
        moved = {at: offset for at, offset in self._taken.items() if offset > self._done[at]}
        return [
            (at, offset, self._handled_early[at].after(self._taken[at], self._held.get(at, [])))
            for at, offset in (moved | {at: held[0] for at, held in self._held.items()}).items()
        ]

    def _offset(self, at: Partition, offset: int, early: HandledOffsets) -> TopicPartition:
        """Its metadata vouches for it. So there is none until the doubtful records are past, in case we crash."""
        return TopicPartition(*at, offset, early.text() if offset >= self._doubtful.get(at, 0) else "")

    def _mark_committed(self, partitions: list[Partition]) -> None:
        self._uncommitted.difference_update(partitions)
        if not self._uncommitted:
            self._committed_at = time.monotonic()
        self._worker_health.positions = {**self._worker_health.positions, **{at: self._done[at] for at in partitions}}

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now, not at commit time: a member that has been expelled since has a blank one, which no broker fences.
        self.membership = consumer.consumer_group_metadata()
        self._rebalanced = self._reassigned = True
        try:
            for stored in consumer.committed(partitions, self._patience) if partitions else []:
                self._take_over(stored, *self._span(stored))
        except (KafkaException, Unavailable, OffsetGap) as error:
            self._fault, self._done, self._uncommitted = error, {}, set()
        consumer.assign([TopicPartition(*at, offset) for at, offset in self._done.items()])
        self._worker_health.positions = dict(self._done)
        self._worker_health.joined = self._fault is None

    def _revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        with suppress(KafkaException, Unavailable):  # then the next owner repeats a little
            self.commit()
        self._lose(consumer, partitions)

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._rebalanced = True
        self._taken, self._done, self._handled_early, self._doubtful = {}, {}, {}, {}
        self._uncommitted.clear()
        self._worker_health.positions = {}
        self.hold(())

    def _span(self, stored: TopicPartition) -> tuple[int, int]:
        if stored.error is not None:
            raise KafkaException(stored.error)
        if (span := self._consumer.get_watermark_offsets(stored, TIMEOUT)) is None:
            raise Unavailable(f"Kafka did not give the offsets of {stored.topic}.")
        return span

    def _take_over(self, stored: TopicPartition, first: int, end: int) -> None:
        at, offset = (stored.topic, stored.partition), max(stored.offset, 0)
        metadata = stored.metadata
        if offset > end:  # of an earlier topic of this name. Left so, it would skip this one's first records
            offset, metadata = first, ""
        elif offset < first:
            gap = Gap(self._group, *at, offset, first - 1)
            if not self._accept_gap:
                raise OffsetGap(f"{gap} See docs/runbook.md; `decisis run --accept-gap` goes on without them.")
            self._accept_gap(gap)
            structlog.get_logger().error("gap accepted", worker=self._group, gap=str(gap))
        self._done[at], self._handled_early[at] = max(offset, first), HandledOffsets.read(metadata)
        if self._done[at] != max(stored.offset, 0):
            self._uncommitted.add(at)
        if not self._handled_early[at].end:
            self._doubtful[at] = end

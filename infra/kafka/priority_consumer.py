"""The registrar's share of its two topics. A record that a caller waits for passes the backlog of the others.

Partition n of both topics has the same keys, and belongs to one worker. Which of two rivals wins then depends on how
the topics are merged, and a transaction that aborts must not have shown another winner than the one that is committed.
So before each transaction, `fix_order` notes beside the committed offsets how far it reads. Whoever comes next keeps to
that: first the urgent records up to their mark, then the others up to theirs, and only then more urgent ones.
"""

import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from confluent_kafka import Consumer, Message, TopicPartition

from infra.kafka.batch_consumer import BATCH_BYTES, RECORDS_AT_ONCE, AcceptGap, BatchConsumer, Partition
from infra.kafka.handled_offsets import HandledOffsets
from infra.kafka.reader import place
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth

_MARK = re.compile(r"order/1:(\d+)", re.ASCII)
_FEW = 24
"""A batch takes this many of the backlog while callers keep coming, and as many more for each second since the last."""
_CALLER_SECONDS = 1.0


@dataclass
class _Fetched:
    """One partition's events that are not taken yet. The client's own queue is kept empty: none can pass there."""

    events: deque[Message] = field(default_factory=deque)
    weight: int = 0
    next_offset: int = 0
    paused: bool = False


class PriorityConsumer(BatchConsumer):
    """`topics` is the urgent one, then the other."""

    _ASSIGNORS = "range,roundrobin"  # the second is all that a registrar of the first release knows

    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Sequence[str],
        worker_health: WorkerHealth,
        accept_gap: AcceptGap | None,
    ) -> None:
        self._fetched: dict[Partition, _Fetched] = defaultdict(_Fetched)
        self._marks: dict[Partition, int] = defaultdict(int)
        self._numbers: deque[int] = deque()
        self._caller_at = -math.inf
        super().__init__(settings, group, topics, worker_health, accept_gap)
        self._urgent, self._other = self._topics

    def fix_order(self, batch: Sequence[Message]) -> None:
        for at, offset in {(topic, partition): offset for topic, partition, offset in map(place, batch)}.items():
            self._marks[at] = max(self._marks[at], offset + 1)
            self._uncommitted.add(at)
        self.commit()

    def rewind(self) -> None:
        self._taken = dict.fromkeys(self._fetched, 0) | self._taken
        super().rewind()
        self._fetched.clear()

    def _events(self, size: int, timeout: float) -> Iterable[Message]:
        self._fetch(0)
        if not (events := self._merged(size)):
            self._fetch(timeout)
            events = self._merged(size)
        is_called = time.monotonic() - self._caller_at < _CALLER_SECONDS
        self.hurried = is_called or any(fetched.events for fetched in self._fetched.values())
        return events

    def _merged(self, size: int) -> list[Message]:
        events: list[Message] = []
        free = []
        self._numbers.rotate()
        for number in self._numbers:
            urgent, other = (self._urgent, number), (self._other, number)
            end = math.inf if self._done[other] >= self._marks[other] else self._marks[urgent]
            events += (own := self._pop(urgent, size - len(events), end))
            if (_after(own[-1]) if own else self._done[urgent]) >= self._marks[urgent]:
                free.append(other)
        now = time.monotonic()
        if any(event.error() is None for event in events):
            self._caller_at = now
        size = int(min(size, len(events) + _FEW * (1 + now - self._caller_at)))
        for other in free:
            events += self._pop(other, size - len(events), math.inf)
        return events

    def _pop(self, at: Partition, most: int, end: float) -> list[Message]:
        events: list[Message] = []
        if (fetched := self._fetched.get(at)) is not None:
            while fetched.events and len(events) < most and _after(fetched.events[0]) <= end:
                events.append(fetched.events.popleft())
            fetched.weight -= sum(map(len, events))
            if fetched.weight < self._share() / 2:
                self._resume(at)
        return events

    def _fetch(self, timeout: float) -> None:
        events = self._consumer.consume(1, timeout)
        while True:
            for event in self._sound(events):
                topic, partition, _ = place(event)
                fetched = self._fetched[topic, partition]
                fetched.events.append(event)
                fetched.weight += len(event)
                fetched.next_offset = _after(event)
            if not events or self._rebalanced:
                return
            for at, fetched in self._fetched.items():
                if fetched.weight > self._share() and not fetched.paused:
                    self._consumer.pause([TopicPartition(*at)])
                    fetched.paused = True
            events = self._consumer.consume(RECORDS_AT_ONCE, 0)

    def _share(self) -> float:
        return BATCH_BYTES / max(1, len(self._numbers))

    def _resume(self, at: Partition) -> None:
        if (fetched := self._fetched.get(at)) is not None and fetched.paused:
            self._consumer.resume([TopicPartition(*at)])
            fetched.paused = False

    def _position(self, at: Partition) -> int:
        return self._fetched[at].next_offset or super()._position(at)

    def _seek(self, at: Partition, offset: int) -> None:
        self._resume(at)
        self._fetched.pop(at, None)
        super()._seek(at, offset)

    def _offset(self, at: Partition, offset: int, early: HandledOffsets) -> TopicPartition:
        plain = super()._offset(at, offset, early)
        if self._marks[at] <= offset:
            return plain
        return TopicPartition(*at, offset, f"{plain.metadata or ''} order/1:{self._marks[at]}")

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """The urgent partitions go with the others, whatever the group's assignor made of them."""
        self._numbers = deque(each.partition for each in partitions if each.topic == self._other)
        super()._assign(consumer, [TopicPartition(topic, number) for topic in self._topics for number in self._numbers])

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for at in self._fetched:
            self._resume(at)  # a pause would outlast the assignment
        super()._lose(consumer, partitions)
        self._fetched.clear()
        self._marks.clear()
        self._numbers.clear()

    def _take_over(self, stored: TopicPartition, first: int, end: int) -> None:
        super()._take_over(stored, first, end)
        if found := _MARK.search(stored.metadata or ""):
            self._marks[stored.topic, stored.partition] = min(int(found[1]), end)


def _after(event: Message) -> int:
    """The position that follows a record, or that the end of a partition reports."""
    return place(event)[2] + (event.error() is None)

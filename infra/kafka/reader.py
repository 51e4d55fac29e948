"""Reading a stretch of a topic, outside any consumer group."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Self

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, Message, TopicPartition

from infra.kafka import client
from infra.kafka.access import denied, raise_if_denied
from infra.kafka.client import TIMEOUT, reaching_kafka
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.errors import Unavailable

Spans = Mapping[int, tuple[int, int]]
"""For each partition, a first offset and the offset after the last."""

_COMMITTED = {"auto.offset.reset": "earliest", "fetch.wait.max.ms": 10}
_UNCOMMITTED = _COMMITTED | {"isolation.level": "read_uncommitted"}
_ELECTING = (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.LEADER_NOT_AVAILABLE)


class Unopened(Message):
    """Stands for a record whose batch the client cannot decompress. It has a place, and nothing else."""


@dataclass(frozen=True)
class OpenTransaction:
    """The oldest on its partition. No worker can read past its first record."""

    topic: str
    partition: int
    offset: int
    seconds: int

    def __str__(self) -> str:
        return (
            f"A transaction has been open for {self.seconds} s at offset {self.offset} of {self.topic} partition "
            f"{self.partition}, and the records behind it wait. `kafka-transactions.sh describe-producers --topic "
            f"{self.topic} --partition {self.partition}` names its producer."
        )


def place(message: Message) -> tuple[str, int, int]:
    """The topic, partition and offset of a message that was consumed or delivered, and so has all three."""
    return message.topic(), message.partition(), message.offset()  # type: ignore[return-value]


def with_unopened(
    consumer: Consumer, events: list[Message], position: Callable[[tuple[str, int]], int]
) -> Iterator[Message]:
    """The events, stepping over one offset of a batch that cannot be opened, which the client would fetch for ever.

    The broker limits a batch's size only as compressed. `position` gives the next offset that a partition owes.
    """
    moved: set[tuple[str, int]] = set()
    for event in events:
        topic, partition, offset = place(event)
        if moved and (topic, partition) in moved:
            continue
        if (error := event.error()) is not None and error.code() == KafkaError._BAD_COMPRESSION:
            offset = max(offset, position((topic, partition)))  # the error names only the batch's first offset
            with reaching_kafka():
                consumer.seek(TopicPartition(topic, partition, offset + 1))
            moved.add((topic, partition))
            yield Unopened(topic=topic, partition=partition, offset=offset)
        else:
            yield event


class Reader:
    """For one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.topics = Topics(settings)
        self._consumers: dict[str, Consumer] = {}

    @contextmanager
    def _using(self, purpose: str, options: dict[str, Any], group: str = "reader") -> Iterator[Consumer]:
        """Kept until it fails. After a broker's death, one can stay sure for ever that a partition is unknown."""
        try:
            with reaching_kafka():
                if purpose not in self._consumers:
                    self._consumers[purpose] = client.consumer(self._settings, group, options)
                yield self._consumers[purpose]
        except Unavailable:
            if (spent := self._consumers.pop(purpose, None)) is not None:
                spent.close()
            raise

    def span(self, topic: str, partition: int) -> tuple[int, int]:
        """A partition's first offset and its end. The end counts transactions that are still open."""
        return self._spans(topic, [partition])[partition]

    def _spans(self, topic: str, partitions: Sequence[int]) -> dict[int, tuple[int, int]]:
        firsts, ends = (self._offsets(topic, partitions, which) for which in (OFFSET_BEGINNING, OFFSET_END))
        return {partition: (firsts[partition], ends[partition]) for partition in partitions}

    def ends(self, topic: str, partitions: Sequence[int]) -> dict[int, int]:
        return self._offsets(topic, partitions, OFFSET_END)

    def stable_ends(self, topic: str, partitions: Sequence[int]) -> dict[int, int]:
        """Where each partition's first open transaction begins, or else its end."""
        return self._offsets(topic, partitions, OFFSET_END, committed=True)

    def open_transactions(self, topic: str) -> list[OpenTransaction]:
        partitions = self.topics.partitions(topic)
        ends, found = self.ends(topic, partitions), []
        for partition, stable in self.stable_ends(topic, partitions).items():
            for first in self._read(topic, {partition: (stable, min(stable + 1, ends[partition]))}, committed=False):
                seconds = max(0, int(time.time() - first.timestamp()[1] / 1000))
                found.append(OpenTransaction(self.topics.name(topic), partition, stable, seconds))
        return found

    def _isolated(self, committed: bool) -> AbstractContextManager[Consumer]:
        return self._using("committed", _COMMITTED) if committed else self._using("uncommitted", _UNCOMMITTED)

    def _offsets(self, topic: str, partitions: Sequence[int], which: int, committed: bool = False) -> dict[int, int]:
        """One request to each broker. `which` is a time, or either end."""
        asked = [TopicPartition(self.topics.name(topic), partition, which) for partition in partitions]
        deadline = time.monotonic() + TIMEOUT
        with self._isolated(committed) as consumer:
            while True:
                try:
                    found = consumer.offsets_for_times(asked, TIMEOUT)
                    if error := next((each.error for each in found if each.error is not None), None):
                        raise KafkaException(error)
                    if which >= 0 or all(each.offset >= 0 for each in found):
                        return {each.partition: each.offset for each in found}
                    raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))  # it did not ask about that one
                except KafkaException as failure:  # a new partition has a leader a moment before that broker knows it
                    if failure.args[0].code() not in _ELECTING or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)

    def committed(self, group: str, topic: str) -> dict[int, int]:
        """A group's offsets, by a consumer that never joins it. An admin client crashes if the coordinator moves."""
        asked = [TopicPartition(self.topics.name(topic), partition) for partition in self.topics.partitions(topic)]
        is_new = (purpose := f"group {group}") not in self._consumers
        with self._using(purpose, _UNCOMMITTED, group) as consumer:
            if is_new:
                consumer.list_topics(self.topics.name(topic), TIMEOUT)  # saves it a second's wait
            try:
                found = consumer.committed(asked, TIMEOUT)
            except KafkaException:  # it only times out, and a denial waits in the queue
                for cause in (event.error() for event in consumer.consume(100, 0)):
                    if cause is not None:
                        raise_if_denied(cause, "Describe", client.group_id(self._settings, group))
                raise
        if error := next((p.error for p in found if p.error is not None), None):
            raise Unavailable(f"Kafka did not give the offsets of {group}: {error.str()}")
        return {p.partition: max(p.offset, 0) for p in found}

    def bounds(self, topic: str) -> dict[int, tuple[int, int]]:
        return self._spans(topic, self.topics.partitions(topic))

    def since(self, topic: str, epoch_ms: int) -> dict[int, tuple[int, int]]:
        """As `bounds`, from the first record at or after a time."""
        bounds = self.bounds(topic)
        starts = self._offsets(topic, list(bounds), epoch_ms)
        return {p: (min(starts[p], end) if starts[p] >= 0 else end, end) for p, (_, end) in bounds.items()}

    def read(self, topic: str, spans: Spans | None = None) -> Iterator[Message]:
        """Every committed record in the spans, or in the whole topic. Waits for an open transaction in one to end."""
        yield from self._read(topic, self.bounds(topic) if spans is None else spans, committed=True)

    def read_at_once(self, topic: str, spans: Spans, *, behind: bool = True) -> Iterator[Message]:
        """As `read`, but it waits for nothing. From an open transaction on it gives every record, committed or not.

        No worker can have taken one of those when this began. Without `behind`, it stops at the transaction instead.
        """
        if spans := {partition: (start, end) for partition, (start, end) in spans.items() if start < end}:
            stable = self.stable_ends(topic, list(spans))
            yield from self.read(topic, {p: (start, min(end, stable[p])) for p, (start, end) in spans.items()})
            if behind:
                rest = {p: (max(start, stable[p]), end) for p, (start, end) in spans.items()}
                yield from self._read(topic, rest, committed=False)

    def _read(self, topic: str, spans: Spans, *, committed: bool) -> Iterator[Message]:
        if not (spans := {partition: (start, end) for partition, (start, end) in spans.items() if start < end}):
            return
        name = self.topics.name(topic)
        with self._isolated(committed) as consumer:
            consumer.assign([TopicPartition(name, partition, start) for partition, (start, _) in spans.items()])
            try:
                yield from self._records(consumer, name, spans)
            finally:
                if consumer in self._consumers.values():
                    consumer.unassign()

    def _records(self, consumer: Consumer, name: str, spans: Spans) -> Iterator[Message]:
        ends = {partition: end for partition, (_, end) in spans.items()}
        positions = {(name, partition): start for partition, (start, _) in spans.items()}
        patience = self._settings.transaction_timeout_ms / 1000 + 2 * TIMEOUT
        deadline = time.monotonic() + patience
        while ends:
            if time.monotonic() > deadline:
                raise Unavailable(f"Kafka did not let {name} be read to its end.")
            for message in with_unopened(consumer, consumer.consume(200, 0.01), positions.__getitem__):
                error = message.error()
                if error is not None and error.code() != KafkaError._PARTITION_EOF:
                    if denied(error) == "topic":
                        raise_if_denied(error, "Read", name)
                    continue  # the client retries; the deadline reports a lasting fault
                _, partition, offset = place(message)
                end = ends.get(partition, -1)
                positions[name, partition] = offset + (error is None)
                if error is None and offset < end:
                    yield message
                    deadline = time.monotonic() + patience
                if offset + (error is None) >= end:
                    ends.pop(partition, None)

    def close(self) -> None:
        while self._consumers:
            self._consumers.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

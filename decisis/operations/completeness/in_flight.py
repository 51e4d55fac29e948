"""Which requests are on their way, read from Kafka itself.

A worker commits an offset only after it has written the record onward. So, looking at the topics in the order of flow,
and at ClickHouse last, a request that is moving is always ahead of the eye or under it: it cannot be missed. For about
a second it can also be seen where it no longer is. Records in or behind an open transaction are on their way too.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec
from confluent_kafka import Message

from decisis.runtime.topology import CONSUMERS
from infra.kafka.groups import Groups
from infra.kafka.origins import OriginReader, locate
from infra.kafka.reader import Reader
from infra.kafka.topics import ENTRANCES
from infra.settings import Settings
from schemas.envelope import Envelope, Origin
from schemas.jsonio import UNREADABLE
from stages.parse import parse


class _Origin(msgspec.Struct):
    receipt: str
    attempt: int = 0


class _Carrier(msgspec.Struct):
    """As much of an envelope, or of an audit record, as says whose it is."""

    origin: _Origin | None = None
    receipt: str = ""
    kind: str = "action"


_decode = msgspec.json.Decoder(_Carrier).decode


def trace_id_of(origin: Origin) -> str:
    identity = parse(Envelope(origin)).identity
    assert identity is not None
    return identity.trace_id


def receipt_in(message: Message) -> str | None:
    """The receipt of a message on an inner topic or on `traces`, unless it is an operator's action or unreadable."""
    return _attempt_in(message)[0]


def _attempt_in(message: Message) -> tuple[str | None, float]:
    """With the number of the attempt. That of an audit record is not read, and may be any."""
    try:
        carrier = _decode(message.value() or b"")
    except UNREADABLE:
        return None, 0
    if carrier.origin:
        return carrier.origin.receipt, carrier.origin.attempt
    return carrier.receipt if carrier.kind != "action" else None, math.inf


@dataclass(frozen=True)
class InFlightSnapshot:
    """Take it before asking ClickHouse."""

    unparsed: Mapping[tuple[str, int], tuple[int, str]]
    """By topic id and partition of an entrance: the first offset that has not been parsed, and who will parse it."""
    inside: Mapping[str, str]
    """The worker for which each other receipt is waiting."""
    attempts: Mapping[str, float]
    """The latest attempt that is on its way, for each of those that is past its first."""

    def waiting_for(self, receipt: str) -> str | None:
        topic_id, partition, offset = locate(receipt)
        first, worker = self.unparsed.get((topic_id, partition), (offset + 1, ""))
        return worker if offset >= first else self.inside.get(receipt)


class InFlightScanner:
    def __init__(self, settings: Settings, reader: Reader) -> None:
        self.reader = reader
        self.groups = Groups(settings, reader)
        self._origin_reader = OriginReader(reader.topics, ENTRANCES)

    def unfinished(self) -> InFlightSnapshot:
        ids = self.reader.topics.ids(ENTRANCES)
        unparsed: dict[tuple[str, int], tuple[int, str]] = {}
        inside: dict[str, str] = {}
        attempts: dict[str, float] = {}
        for worker, topic in CONSUMERS:
            spans = self.groups.unread(worker, topic)
            if topic in ENTRANCES:
                unparsed |= {(ids[topic], partition): (start, worker) for partition, (start, _) in spans.items()}
            for found, attempt in self._carried(topic, spans):
                if found:
                    inside[found] = worker
                    if attempt > attempts.get(found, 0):
                        attempts[found] = attempt
        return InFlightSnapshot(unparsed, inside, attempts)

    def _carried(self, topic: str, spans: Mapping[int, tuple[int, int]]) -> Iterator[tuple[str | None, float]]:
        if topic == "operators":  # replays, which carry an earlier receipt
            yield from ((origin.receipt, origin.attempt) for _, origin in self.origins(topic, spans))
        elif topic not in ENTRANCES:
            yield from map(_attempt_in, self.reader.read_at_once(topic, spans))

    def origins(self, topic: str, spans: Mapping[int, tuple[int, int]]) -> Iterator[tuple[Message, Origin]]:
        self._origin_reader.forget()
        for message in self.reader.read_at_once(topic, spans):
            yield message, self._origin_reader.origins([message])[0]

    def original(self, receipt: str) -> Origin | None:
        """The record of a receipt, while its topic still has it."""
        topic_id, partition, offset = locate(receipt)
        for topic, current_id in self.reader.topics.ids(ENTRANCES).items():
            if current_id == topic_id and offset >= self.reader.span(topic, partition)[0]:
                return next((origin for _, origin in self.origins(topic, {partition: (offset, offset + 1)})), None)
        return None

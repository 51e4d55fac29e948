"""The control topic: one ordered, everlasting log of what operators have published, which every worker follows."""

import threading
import time
from functools import cached_property
from typing import Any

import msgspec
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from infra.kafka import client
from infra.kafka.access import denied, raise_if_denied
from infra.kafka.client import TIMEOUT, Output
from infra.kafka.reader import Reader, place
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.errors import Unavailable
from schemas.jsonio import UNREADABLE, dumps

_POLL_INTERVAL = 0.005


class ControlEvent(msgspec.Struct, frozen=True, tag_field="format", tag="control/1"):
    """A reader passes over kinds that it does not know."""

    kind: str
    body: Any


class ControlLog:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topic = Topics(settings).name("control")
        self._events: tuple[ControlEvent, ...] = ()
        self._next = 0
        self._needed: int | None = None
        self._polled = 0.0
        self._lock = threading.Lock()

    @cached_property
    def _consumer(self) -> Consumer:
        consumer = client.consumer(
            self._settings, overrides={"auto.offset.reset": "earliest", "fetch.wait.max.ms": 5000}
        )
        consumer.assign([TopicPartition(self._topic, 0, self._next)])
        return consumer

    @cached_property
    def _producer(self) -> Producer:
        return client.producer(self._settings)

    def append(self, kind: str, body: Any) -> None:
        """Returns once the event is stored. The next `poll` includes it."""
        (landed,) = client.deliver_all(
            self._producer, [Output(self._topic, kind, dumps(ControlEvent(kind, body)), partition=0)]
        )
        with self._lock:
            self._needed = max(self._needed or 0, place(landed)[2] + 1)
            self._polled = 0.0

    def poll(self) -> tuple[ControlEvent, ...]:
        """Every event so far, in order; the same object until there is a new one.

        The first call waits until it has read the whole log. Later ones take what has arrived, and do not wait.
        """
        if time.monotonic() - self._polled < _POLL_INTERVAL:
            return self._events
        with self._lock:
            if self._needed is None:
                with Reader(self._settings) as reader:
                    self._needed = reader.bounds("control")[0][1]
            deadline = time.monotonic() + 2 * TIMEOUT
            self._take(0)
            while self._next < self._needed:
                if time.monotonic() > deadline:
                    raise Unavailable(f"Kafka did not let {self._topic} be read to its end.")
                self._take(0.02)
            self._polled = time.monotonic()
            return self._events

    def _take(self, timeout: float) -> None:
        for message in self._consumer.consume(1000, timeout):
            error = message.error()
            if error is None:
                self._next = place(message)[2] + 1
                try:
                    self._events += (msgspec.json.decode(message.value() or b"", type=ControlEvent),)
                except UNREADABLE:
                    import structlog

                    structlog.get_logger().error("unreadable control event passed over", offset=self._next - 1)
            elif error.code() == KafkaError._PARTITION_EOF:
                self._next = place(message)[2]
            elif denied(error) == "topic":
                self.__dict__.pop("_consumer").close()  # it says so only once
                self._needed = None
                raise_if_denied(error, "Read", self._topic)

    def close(self) -> None:
        with self._lock:
            if "_consumer" in self.__dict__:
                self.__dict__.pop("_consumer").close()
            self._events, self._next, self._needed = (), 0, None

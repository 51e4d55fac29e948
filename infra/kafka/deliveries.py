"""Producing a batch's outputs at least once, and in order.

No message may land on a partition after an earlier one has failed, or two requests with one id would change places.
An idempotent producer does not promise that between its writes, so each write is confirmed before the next begins.
"""

import threading
import time
from collections.abc import Iterator, Sequence

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from infra.kafka import client
from infra.kafka.access import denial, denied
from infra.kafka.client import TIMEOUT, Output
from infra.settings import Settings
from schemas.errors import Unavailable

_ROUND_BYTES = 2 * 1024 * 1024
_HELD = {"linger.ms": 900_000, "message.timeout.ms": 0, "batch.size": 64 << 20, "batch.num.messages": 1_000_000}
"""Nothing leaves before the flush. A partition's share is then one write, which the broker takes or refuses whole."""


class Deliveries:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._settings = settings
        self._stop = stop
        self._failures: list[str] = []
        self._producer: Producer | None = self._connect()

    def send(self, outputs: Sequence[Output]) -> None:
        """Returns once Kafka has them all. After `Unavailable`, each partition has some first part of its share."""
        if self._producer is None:
            self._producer = self._connect()
        try:
            for share in _rounds(outputs):
                if not self._failures:
                    self._write(self._producer, share)
        except (KafkaException, SystemError) as error:
            self._failures.insert(0, _said(client.cause_of(error), outputs[0].topic))
        if self._failures:
            cause = self._failures[0]
            self.close()
            raise Unavailable(f"Kafka did not take the batch: {cause}")

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge(blocking=False)
            self._producer = None

    def _write(self, producer: Producer, outputs: Sequence[Output]) -> None:
        for output in outputs:
            client.enqueue(producer, output)
        started = time.monotonic()
        while producer.flush(0.5) and not self._failures:
            patience = TIMEOUT / 2 if self._stop.is_set() else self._settings.transaction_timeout_ms / 1000
            if time.monotonic() - started > patience:
                self._failures.append("No answer.")

    def _connect(self) -> Producer:
        failures = self._failures = []

        def report(error: KafkaError | None, message: Message) -> None:
            if error is not None:
                failures.append(_said(error, message.topic()))

        reports = {"on_delivery": report, "delivery.report.only.error": True}
        return client.producer(self._settings, _HELD | reports)


def _said(error: KafkaError, topic: str | None) -> str:
    return denial("topic", topic, "Write") if denied(error) else error.str()


def _rounds(outputs: Sequence[Output]) -> Iterator[Sequence[Output]]:
    start = weight = 0
    for end, output in enumerate(outputs, 1):
        weight += len(output.value or b"")
        if weight >= _ROUND_BYTES or end == len(outputs):
            yield outputs[start:end]
            start, weight = end, 0

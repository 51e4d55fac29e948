"""Producing a batch's outputs at least once, and in order."""

import threading
import time
from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Producer

from infra.kafka import client
from infra.kafka.client import TIMEOUT, Output
from infra.settings import Settings
from schemas.errors import Unavailable

_IN_ORDER = {
    # No message may land on a partition after an earlier one has failed, or two requests with one id would swap.
    "enable.gapless.guarantee": True,
    "message.timeout.ms": 0,  # that guarantee leaves out messages that time out, so we time the whole batch ourselves
    "max.in.flight": 1,  # a broker takes any sequence number from a producer that it has not yet heard from
}
_HELD = {"linger.ms": 100}
"""Until the flush, so that a batch is one write for each partition."""


class Deliveries:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._settings = settings
        self._stop = stop
        self._failures: list[str] = []
        self._producer = self._connect()

    def send(self, outputs: Sequence[Output]) -> None:
        """Returns once Kafka has them all. After `Unavailable`, each partition has some first part of its share."""
        try:
            for output in outputs:
                client.enqueue(self._producer, output)
            self._flush()
        except KafkaException as error:
            self._failures.append(error.args[0].str())
        if self._failures:
            cause = self._failures[0]
            self.close()
            self._producer = self._connect()
            raise Unavailable(f"Kafka did not take the batch: {cause}")

    def close(self) -> None:
        self._producer.purge(blocking=False)
        del self._producer

    def _flush(self) -> None:
        started = time.monotonic()
        while self._producer.flush(0.5) and not self._failures:
            patience = TIMEOUT / 2 if self._stop.is_set() else self._settings.transaction_timeout_ms / 1000
            if time.monotonic() - started > patience:
                self._failures.append("No answer.")

    def _connect(self) -> Producer:
        failures = self._failures = []

        def report(error: KafkaError | None, _: object) -> None:
            if error is not None:
                failures.append(error.str())

        reports = {"on_delivery": report, "delivery.report.only.error": True}
        return client.producer(self._settings, _IN_ORDER | _HELD | reports)

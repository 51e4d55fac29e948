"""Producing a batch's outputs and committing its offsets, both or neither."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from infra.kafka import client
from infra.kafka.access import denial, denied, raise_if_denied
from infra.kafka.client import TIMEOUT, Output
from infra.kafka.topics import Topics
from infra.settings import Settings


class Aborted(Exception):
    """Nothing of the batch took effect, and the producer can be used again."""


class _Bounded:
    """Gives up on a call that ignores its timeout, as sending offsets does when the group's coordinator has gone.

    See https://github.com/confluentinc/librdkafka/issues/5456 and 5511. The transaction that is left behind is never
    committed, and the next producer of that name ends it. The thread is a daemon, so a stuck one holds up no exit.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], object], Future[object]] | None] = SimpleQueue()
        threading.Thread(target=self._serve, name="offsets", daemon=True).start()

    def __call__(self, call: Callable[[float], object], timeout: float) -> None:
        done: Future[object] = Future()
        self._calls.put((partial(call, timeout), done))
        try:
            done.result(2 * timeout)
        except TimeoutError:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "No answer to the offsets.", fatal=True)) from None

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        for call, done in iter(self._calls.get, None):
            try:
                done.set_result(call())
            except Exception as error:
                done.set_exception(error)


class Transactions:
    """Any `KafkaException` that escapes means that this producer is spent, and the last commit's fate unknown."""

    def __init__(self, settings: Settings, name: str, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._patience = settings.transaction_timeout_ms / 1000 + TIMEOUT
        self._producer = client.producer(
            settings,
            {
                "transactional.id": f"{settings.namespace}.{name}",
                "transaction.timeout.ms": settings.transaction_timeout_ms,
                "message.timeout.ms": settings.transaction_timeout_ms,
                # Bootstrapping again leaves it a dead coordinator (see `_Bounded`). A spent one is replaced anyway.
                "metadata.recovery.strategy": "none",
            },
        )
        # This also ends any transaction that a crashed worker of the same name left open.
        try:
            self._retrying(self._producer.init_transactions)
        except KafkaException as error:
            raise_if_denied(error.args[0], "Write", f"{settings.namespace}.{name}")
            raise
        self._bounded = _Bounded()

    def commit(self, outputs: Sequence[Output], offsets: list[TopicPartition], membership: object) -> None:
        """The broker refuses the offsets, and so the whole batch, if `membership` is of an earlier generation.

        It is also the check of every delivery report: a transaction with a failed message cannot commit.
        """
        producer = self._producer
        producer.begin_transaction()
        try:
            for output in outputs:
                client.enqueue(producer, output)
            self._retrying(partial(self._bounded, partial(producer.send_offsets_to_transaction, offsets, membership)))
            self._retrying(producer.commit_transaction)
        except KafkaException as error:
            cause = error.args[0]
            if cause.fatal() or cause.retriable():
                raise
            self._retrying(producer.abort_transaction)
            said = self._denied_topics(outputs) if denied(cause) == "topic" else cause.str()
            raise Aborted(f"Kafka aborted the transaction: {said}") from None

    def _denied_topics(self, outputs: Sequence[Output]) -> str:
        """The transaction's error does not say which they are."""
        topics = Topics(self._settings)
        allowed = topics.allowed({output.topic.removeprefix(topics.name("")) for output in outputs})
        names = [name for name, operations in allowed.items() if "Write" not in (operations or ())]
        return denial("topic", " or ".join(sorted(names or allowed)), "Write")

    def _retrying(self, call: Callable[[float], object]) -> None:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                call(TIMEOUT / 2)
            except KafkaException as error:
                if not error.args[0].retriable() or self._stop.is_set() or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return

    def close(self) -> None:
        self._bounded.close()
        self._producer.purge(blocking=False)
        del self._producer

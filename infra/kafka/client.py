"""Kafka clients with the settings that the delivery promises rest on."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from infra.kafka.access import raise_if_denied
from infra.kafka.login import login_options
from infra.kafka.options import passed_through
from infra.settings import Settings, required
from schemas.errors import Unavailable, UsageError

TIMEOUT = 10.0
"""Seconds to wait for one answer from the cluster."""
FETCHED_AHEAD_BYTES = 16_384_000
"""A consumer stops fetching when it holds this much. So after a batch of this weight, more is likely to be waiting."""

T = TypeVar("T")
Headers = list[tuple[str, str | bytes | None]]

# librdkafka reports each failed connection. Workers show that in their JSON log; commands say it once, in their error.
_log = logging.getLogger("kafka")
_log.addHandler(logging.NullHandler())


class Output(NamedTuple):
    """A message to produce."""

    topic: str
    key: bytes | str | None
    value: bytes | None
    headers: Headers | None = None
    partition: int = -1
    on_delivery: Callable[[KafkaError | None, Message], None] | None = None


def connection(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": required(settings.kafka, "DECISIS_KAFKA"),
        "client.id": settings.namespace,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "retry.backoff.ms": 5,  # back-to-back transactions wait this long for the last one's markers
        "retry.backoff.max.ms": 500,
        "enable.metrics.push": False,
        "allow.auto.create.topics": False,  # a topic made on being asked about would have the wrong settings
        "logger": _log,
    } | login_options(settings)


def _made(
    kind: Callable[[dict[str, Any]], T], settings: Settings, usual: dict[str, Any], overrides: dict[str, Any] | None
) -> T:
    """An operator's options replace the usual ones, but not those that one use of a client needs."""
    passed = passed_through(settings)
    try:
        return kind(connection(settings) | usual | passed | (overrides or {}))
    except KafkaException as error:
        if (cause := error.args[0]).code() != KafkaError._INVALID_ARG:
            raise Unavailable(f"Kafka is unavailable: {cause.str()}") from None
        raise UsageError(f"Kafka's client refuses the DECISIS_KAFKA settings: {cause.str()}") from None


def producer(settings: Settings, overrides: dict[str, Any] | None = None) -> Producer:
    options = {
        "enable.idempotence": True,
        "acks": "all",
        "partitioner": "murmur2_random",  # as Java's, so that any client can find a key's partition
        "compression.type": "lz4",
        "linger.ms": 5,
        "message.max.bytes": 64 << 20,  # the topic has the last word, and counts a batch as compressed
        "message.timeout.ms": 30_000,
    }
    made = _made(Producer, settings, options, overrides)
    with suppress(KafkaException):  # left to itself, a producer waits half a second before it asks for its id again
        made.list_topics(f"{settings.namespace}.intake", 0.25)
    return made


def consumer(settings: Settings, group: str = "reader", overrides: dict[str, Any] | None = None) -> Consumer:
    options = {
        "group.id": group_id(settings, group),
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "error",
        "enable.partition.eof": True,
        "fetch.queue.backoff.ms": 10,
        "fetch.error.backoff.ms": 100,
        "fetch.wait.max.ms": 1000,  # a record ends the wait at once, but a seek does not
        "queued.max.messages.kbytes": FETCHED_AHEAD_BYTES // 1000,
    }
    return _made(Consumer, settings, options, overrides)


def admin(settings: Settings, overrides: dict[str, Any] | None = None) -> AdminClient:
    return _made(AdminClient, settings, {}, overrides)


def group_id(settings: Settings, group: str) -> str:
    return f"{settings.namespace}.{group}"


@contextmanager
def reaching_kafka() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        cause = error.args[0]
        raise Unavailable(f"Kafka is unavailable: {cause.str() if isinstance(cause, KafkaError) else cause}") from None


def enqueue(client: Producer, output: Output) -> None:
    """Hand one message to the client, waiting if its queue is full."""
    topic, key, value, headers, partition, on_delivery = output
    while True:
        try:
            return client.produce(topic, value, key, partition, on_delivery, headers=headers)
        except BufferError:
            client.poll(0.05)
        except KafkaException as error:
            if error.args[0].code() == KafkaError._FATAL:
                client.poll(0)  # raises what the fatal error was
            raise


def cause_of(error: KafkaException | SystemError) -> KafkaError:
    """A `SystemError` wraps a fatal error that came among the delivery reports."""
    inner = error.__cause__ if isinstance(error, SystemError) else error
    if not isinstance(inner, KafkaException):
        raise error
    return cast(KafkaError, inner.args[0])


def deliver(client: Producer, outputs: Iterable[Output]) -> list[Message | KafkaError]:
    """Produce outside a transaction and wait. Gives each output's delivery report: where it landed, or why not."""
    reports: dict[int, Message | KafkaError] = {}

    def report(index: int, error: KafkaError | None, message: Message) -> None:
        reports[index] = message if error is None else error

    count, fatal = 0, None
    for count, output in enumerate(outputs, 1):
        try:
            enqueue(client, output._replace(on_delivery=partial(report, count - 1)))
        except (KafkaException, SystemError) as error:
            cause = reports[count - 1] = cause_of(error)
            fatal = fatal or (cause if cause.fatal() else None)
    try:
        while client.flush(0.5):  # every message ends within message.timeout.ms; short waits let Ctrl-C through
            pass
    except (KafkaException, SystemError) as error:
        fatal = cause_of(error)
    if fatal is None:
        return [reports[index] for index in range(count)]
    return [landed if isinstance(landed := reports.get(index), Message) else fatal for index in range(count)]


def deliver_all(client: Producer, outputs: Iterable[Output]) -> list[Message]:
    """As `deliver`, but raises `Unavailable` unless every message landed."""
    landed, sent = [], list(outputs)
    for output, report in zip(sent, deliver(client, sent), strict=True):
        if isinstance(report, KafkaError):
            raise_if_denied(report, "Write", output.topic)
            raise Unavailable(f"Kafka did not take the message: {report.str()}")
        landed.append(report)
    return landed

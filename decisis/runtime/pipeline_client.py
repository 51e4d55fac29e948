"""The server's two ends on Kafka: it produces requests, and follows what the registrar makes of them."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import msgspec
import structlog
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from infra.kafka import client
from infra.kafka.access import denial, denied, raise_if_denied
from infra.kafka.client import Headers
from infra.kafka.reader import Reader
from infra.kafka.topics import ANSWERS, Topics
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE
from schemas.trace import Record

_PROBE_SECONDS = 2.0
_POLL_SECONDS = 0.2

_decode = msgspec.json.Decoder(Record).decode
_log = structlog.get_logger()


class PipelineClient:
    """Its threads do all that blocks. `send` and `watching` are for the event loop, and never do."""

    def __init__(self, settings: Settings, accept_ms: int, on_erasure: Callable[[], object]) -> None:
        """`on_erasure` is called in one of its threads."""
        self._settings = settings
        self._on_erasure = on_erasure
        self._topics = Topics(settings)
        self._accept_seconds = accept_ms / 1000
        self._producer = client.producer(
            settings, {"linger.ms": 0, "message.timeout.ms": accept_ms, "reconnect.backoff.max.ms": 1000}
        )
        self._watchers: dict[bytes, list[Callable[[Record], object]]] = {}
        self._stop = threading.Event()
        self._tried = threading.Event()
        self._following = threading.Event()
        self._mistake: UsageError | None = None
        self._threads = [
            threading.Thread(target=work, name=f"http{work.__name__}", daemon=True)
            for work in (self._follow, self._report, self._probe)
        ]
        self._reachable = True

    def start(self) -> None:
        """Raises `UsageError` for topics that are missing or set up wrongly. If Kafka is only down, it keeps trying."""
        for thread in self._threads:
            thread.start()
        self._tried.wait(self._accept_seconds + _PROBE_SECONDS)
        if self._mistake is not None:
            self.close()
            raise self._mistake

    def close(self) -> None:
        self._stop.set()
        self._producer.flush(self._accept_seconds)
        for thread in self._threads:
            thread.join(client.TIMEOUT)

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    @property
    def ready(self) -> bool:
        return self._following.is_set() and self._reachable and self.alive

    @contextmanager
    def watching(self, trace_id: str) -> Iterator[asyncio.Queue[Record]]:
        """Every record of a trace's HTTP requests that is committed from now on. Enter it before sending."""
        key, loop = trace_id.encode(), asyncio.get_running_loop()
        records: asyncio.Queue[Record] = asyncio.Queue()

        def watcher(record: Record) -> None:
            loop.call_soon_threadsafe(records.put_nowait, record)

        self._watchers[key] = [*self._watchers.get(key, ()), watcher]  # replaced, never changed: a thread reads it
        try:
            yield records
        finally:
            if others := [other for other in self._watchers[key] if other is not watcher]:
                self._watchers[key] = others
            else:
                del self._watchers[key]

    async def send(self, topic: str, key: str, value: bytes, headers: Headers | None = None) -> int:
        """The record's time in milliseconds, once Kafka has it. After `Unavailable`, it may or may not have it."""
        if not self._following.is_set():
            raise Unavailable("Kafka has not been reached since the server started.")
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[KafkaError | int] = asyncio.Queue()

        def delivered(error: KafkaError | None, message: Message) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(reports.put_nowait, message.timestamp()[1] if error is None else error)

        try:
            self._producer.produce(self._topics.name(topic), value, key, on_delivery=delivered, headers=headers)
            report = await asyncio.wait_for(reports.get(), self._accept_seconds)
        except (BufferError, KafkaException, TimeoutError) as error:
            raise Unavailable(f"Kafka did not confirm the record: {type(error).__name__}") from None
        if isinstance(report, KafkaError):
            raise_if_denied(report, "Write", self._topics.name(topic))
            raise Unavailable(f"Kafka did not take the record: {report.str()}")
        return report

    def _report(self) -> None:
        while not self._stop.is_set():
            self._producer.poll(_POLL_SECONDS)

    def _probe(self) -> None:
        name = self._topics.name("interactive")
        while not self._stop.wait(_PROBE_SECONDS):
            if self._following.is_set():
                try:
                    found = self._producer.list_topics(name, _PROBE_SECONDS).topics[name]
                except KafkaException:
                    self._reachable = False
                else:
                    self._reachable = found.error is None and all(p.leader >= 0 for p in found.partitions.values())

    def _follow(self) -> None:
        if (ends := self._ends()) is None:
            return
        options = {"enable.partition.eof": False, "auto.offset.reset": "earliest", "reconnect.backoff.max.ms": 1000}
        with closing(client.consumer(self._settings, "http", options)) as consumer:
            consumer.assign(ends)
            self._following.set()
            self._tried.set()
            while not self._stop.is_set():
                if (first := consumer.poll(_POLL_SECONDS)) is not None:
                    for message in (first, *consumer.consume(1000, 0)):
                        self._hand_over(message)

    def _hand_over(self, message: Message) -> None:
        """Every server reads every answer, so one that nobody here waits for costs one look at its key."""
        if (error := message.error()) is not None and denied(error) == "topic":
            _log.error("no results", cause=denial("topic", message.topic(), "Read"))
        elif message.topic() == self._topics.name("erasures"):
            self._on_erasure()
        elif watchers := self._watchers.get(message.key() or b""):
            try:
                record = _decode(message.value() or b"")
            except UNREADABLE:
                return  # the recorder reports it
            for watcher in watchers:
                watcher(record)

    def _ends(self) -> list[TopicPartition] | None:
        """Nothing is sent until these are known, so every result lies after them."""
        while not self._stop.is_set():
            try:
                with Reader(self._settings) as reader:
                    reader.topics.check()
                    return [
                        TopicPartition(self._topics.name(topic), partition, end)
                        for topic in (ANSWERS, "erasures")
                        for partition, (_, end) in reader.bounds(topic).items()
                    ]
            except UsageError as error:
                self._mistake = error
                if self._tried.is_set():
                    _log.error("not ready", cause=str(error))
            except Unavailable as error:
                _log.warning("not ready", cause=str(error))
            self._tried.set()
            self._stop.wait(1)
        return None

"""The upstream system: a plain producer that keeps its own record of what Kafka acknowledged."""

import http.client
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from confluent_kafka import Message, Producer

from tests.chaos.servers import Servers
from tests.chaos.workload import Request

_TRICKLE = 6
_TICK_SECONDS = 0.2
_BACKLOG = 500
_CALLERS_SECONDS, _CALLERS_EVERY = 3, 60
"""While callers keep coming, the registrar takes little of a backlog. So beside one they come in spells."""


class Upstream:
    """Stays `window` records ahead of what is stored, up to `ceiling`, and never falls silent until it is finished."""

    def __init__(self, servers: Servers, requests: Iterable[Request], window: int = 0) -> None:
        self.acknowledged: dict[str, Request] = {}
        """By receipt."""
        self.by_subject: Counter[str] = Counter()
        """How many of those each household has."""
        self.failures: list[str] = []
        self.sent = self.stored = self.ceiling = 0
        self.needs_callers = False
        self._servers = servers
        self._requests = iter(requests)
        self.window = window
        self._total: int | None = None
        self._topic_ids = {topic: servers.topic_id(topic) for topic in ("intake", "interactive")}
        self._producer = Producer(servers.kafka | {"enable.idempotence": True, "message.timeout.ms": 0})
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_sending, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_) -> None:
        self._stop.set()
        self._thread.join()

    def finish_at(self, total: int) -> None:
        self._total = self.ceiling = total

    @property
    def finished(self) -> bool:
        return self._total is not None and self._total <= self.sent == len(self.acknowledged) + len(self.failures)

    def send(self, count: int, *, callers: bool = True) -> None:
        """Without `callers`, those for the interactive intake go to the other."""
        for drawn in islice(self._requests, count):
            request = drawn if callers else drawn._replace(topic="intake")
            self.sent += 1
            topic = f"{self._servers.namespace}.{request.topic}"
            self._producer.produce(topic, request.value, request.key, on_delivery=partial(self._delivered, request))

    def receipt(self, message: Message) -> str:
        """Of a record on an entrance."""
        return f"{self._topic_ids[message.topic().rpartition('.')[2]]}:{message.partition()}:{message.offset()}"

    def flush(self) -> None:
        self._producer.flush()

    def _keep_sending(self) -> None:
        while not self._stop.is_set():
            with suppress(OSError, http.client.HTTPException, ValueError):  # ClickHouse is down
                self.stored = self._servers.stored()
            count = max(_TRICKLE, min(self.stored + self.window, self.ceiling) - self.sent)
            count = count if self._total is None else max(0, min(count, self._total - self.sent))
            is_spell = self.needs_callers or time.monotonic() % _CALLERS_EVERY < _CALLERS_SECONDS
            self.send(count, callers=is_spell or self.sent + count - self.stored < _BACKLOG)
            time.sleep(_TICK_SECONDS)
            self._producer.poll(0)

    def _delivered(self, request: Request, error, message) -> None:
        if error is None:
            self.acknowledged[self.receipt(message)] = request
            self.by_subject[request.subject] += 1
        else:
            self.failures.append(error.str())

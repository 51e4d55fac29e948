"""How far each consumer group has got, and whether a worker's partitions are moving."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from confluent_kafka.admin import AdminClient

from infra.kafka import client
from infra.kafka.client import TIMEOUT, group_id, reaching_kafka
from infra.kafka.reader import Reader
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth
from schemas.errors import Unavailable

_NEVER = 3600.0
"""Seconds. We time out ourselves: librdkafka aborts the process if it finds a coordinator after its own timeout."""


class Groups:
    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._settings = settings
        self._reader = reader

    def unread(self, group: str, topic: str) -> dict[int, tuple[int, int]]:
        """For each partition, from the group's committed offset to the end, which is read second."""
        committed = self.committed(group, topic)
        return {p: (max(committed.get(p, 0), first), end) for p, (first, end) in self._reader.bounds(topic).items()}

    def committed(self, group: str, topic: str) -> dict[int, int]:
        return self._reader.committed(group, topic)

    def members(self, groups: Sequence[str]) -> dict[str, int]:
        names = {group_id(self._settings, group): group for group in groups}
        with self._coordinator() as admin:
            futures = admin.describe_consumer_groups(list(names), request_timeout=_NEVER)
            return {names[name]: len(future.result(TIMEOUT).members) for name, future in futures.items()}

    @contextmanager
    def _coordinator(self) -> Iterator[AdminClient]:
        """A new client each time. One that has cached a coordinator which then restarts will time out on it for ever:
        https://github.com/confluentinc/librdkafka/issues/5511
        """
        admin = client.admin(self._settings)
        try:
            with reaching_kafka():
                yield admin
        except TimeoutError:
            raise Unavailable("Kafka is unavailable: a consumer group's coordinator does not answer.") from None


class StallWatch:
    """Marks a worker's partitions that have had records waiting, and no commit, for `stall_seconds`.

    It runs beside the worker, since the loop itself sees nothing when, say, an open transaction hides what follows it.
    """

    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._seconds = settings.stall_seconds
        self._prefix = reader.topics.name("")
        self._reader = reader
        self._waiting: dict[tuple[str, str, int], tuple[int, float]] = {}

    def look(self, pulses: Sequence[WorkerHealth]) -> None:
        """Raises `Unavailable` if Kafka does not answer."""
        waiting = {}
        for worker_health in pulses:
            stalled, positions = [], worker_health.positions
            ends = {
                topic: self._reader.ends(topic.removeprefix(self._prefix), [p for t, p in positions if t == topic])
                for topic in {topic for topic, _ in positions}
            }
            for (topic, partition), position in positions.items():
                if position < ends[topic][partition]:
                    key, now = (worker_health.name, topic, partition), time.monotonic()
                    last = self._waiting.get(key)
                    waiting[key] = last if last and last[0] == position else (position, now)
                    if now - waiting[key][1] > self._seconds:
                        stalled.append(f"{topic} partition {partition}")
            worker_health.stalled = stalled
        self._waiting = waiting

"""How far each consumer group has got, and whether a worker's partitions are moving."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from confluent_kafka.admin import AdminClient

from infra.kafka import client
from infra.kafka.access import denied, operations_in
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
        """For each partition, from the group's committed offset to the end, which is read second.

        An offset past the end is that of an earlier topic of this name, so nothing of this one has been read.
        """
        committed = self._reader.committed(group, topic)
        return {
            p: (at if first <= (at := committed.get(p, 0)) <= end else first, end)
            for p, (first, end) in self._reader.bounds(topic).items()
        }

    def members(self, groups: Sequence[str]) -> dict[str, int]:
        names = {group_id(self._settings, group): group for group in groups}
        with self._coordinator() as admin:
            futures = admin.describe_consumer_groups(list(names), request_timeout=_NEVER)
            return {names[name]: len(future.result(TIMEOUT).members) for name, future in futures.items()}

    def allowed(self, names: Sequence[str]) -> dict[str, set[str] | None]:
        """What this login may do with each. These are full names."""
        with self._coordinator() as admin:
            asked = admin.describe_consumer_groups(
                list(names), include_authorized_operations=True, request_timeout=_NEVER
            )
            errors = {name: future.exception(TIMEOUT) for name, future in asked.items()}
            return {
                name: set() if error and denied(error.args[0]) else operations_in(asked[name].result())
                for name, error in errors.items()
            }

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
    """Looks at the workers' topics from beside them, since a loop that gets no records cannot tell why.

    It marks the partitions that have had records waiting, and no commit, for `stall_seconds`. And it has the workers
    replace their clients when a topic is made again: an old client may never fetch from the new one.
    """

    def __init__(self, settings: Settings, reader: Reader, topics: Sequence[str]) -> None:
        self._seconds = settings.stall_seconds
        self._prefix = reader.topics.name("")
        self._reader = reader
        self._topics = topics
        self._ids: dict[str, str] = {}
        self._waiting: dict[tuple[str, str, int, int, bool], float] = {}

    def look(self, workers: Sequence[WorkerHealth]) -> None:
        """Raises `Unavailable` if Kafka does not answer, and `MissingTopic`."""
        if not self._topics:
            return
        before, self._ids = self._ids, self._reader.topics.ids(self._topics)
        if before and before != self._ids:
            self._reader.close()
            for worker_health in workers:
                worker_health.must_rejoin = True
        waiting, now = {}, time.monotonic()
        for worker_health in workers:
            stalled: dict[bool, list[str]] = {False: [], True: []}
            for topic, partition, position, is_hidden in self._behind(worker_health.positions):
                key = (worker_health.name, topic, partition, position, is_hidden)
                waiting[key] = self._waiting.get(key, now)
                if now - waiting[key] > self._seconds:
                    stalled[is_hidden].append(f"{topic} partition {partition}")
            worker_health.stalled, worker_health.behind_transactions = stalled[False], stalled[True]
        self._waiting = waiting

    def _behind(self, positions: Mapping[tuple[str, int], int]) -> Iterator[tuple[str, int, int, bool]]:
        """Each position that is not at its end, and whether an open transaction hides all that follows it."""
        for name in {name for name, _ in positions}:
            topic = name.removeprefix(self._prefix)
            ends = self._reader.ends(topic, [partition for each, partition in positions if each == name])
            if behind := [partition for partition, end in ends.items() if positions[name, partition] != end]:
                for partition, stable in self._reader.stable_ends(topic, behind).items():
                    yield name, partition, positions[name, partition], positions[name, partition] == stable

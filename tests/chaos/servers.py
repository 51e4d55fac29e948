"""The servers as a stranger sees them, through plain clients. Nothing here comes from Decisis."""

import base64
import logging
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
import redis
from confluent_kafka import (
    Consumer,
    KafkaError,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

TIMEOUT = 60
DECISIS = (sys.executable, "-P", "-m", "decisis")

_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Sighting(NamedTuple):
    at_ms: int
    heads: dict[str, int]
    """The last `seq` of each chain that ClickHouse had by then."""


class Servers:
    """Only the queries of ClickHouse may be called from several threads."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.namespace = environment.get("DECISIS_NAMESPACE", "decisis")
        self.kafka = {
            "bootstrap.servers": environment["DECISIS_KAFKA"],
            "reconnect.backoff.max.ms": 500,
            "socket.nagle.disable": True,
            "logger": _SILENT,
        }
        self.redis = redis.Redis.from_url(environment["DECISIS_REDIS_URL"], decode_responses=True)
        self.sightings = [Sighting(0, {})]
        self._stored = 0
        self._admin = AdminClient(self.kafka)
        self._of_group: dict[str, Consumer] = {}
        reading = self.kafka | {
            "group.id": "chaos",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 5,
            "fetch.queue.backoff.ms": 10,
        }
        self._committed = Consumer(reading | {"isolation.level": "read_committed"})
        self._uncommitted = Consumer(reading | {"isolation.level": "read_uncommitted"})

    def reconnect(self) -> None:
        """After a broker's death. An admin client can wait for ever on a coordinator that it has cached."""
        self._admin = AdminClient(self.kafka)

    def close(self) -> None:
        for client in (self._committed, self._uncommitted, self.redis, *self._of_group.values()):
            client.close()

    def sql(self, query: str) -> Iterator[dict]:
        with self._ask("DECISIS_CLICKHOUSE_AUDITOR_URL", f"{query} FORMAT JSONEachRow") as response:
            yield from map(msgspec.json.decode, response)

    def administer(self, statement: str) -> None:
        self._ask("DECISIS_CLICKHOUSE_ADMIN_URL", statement).close()

    def tables(self) -> list[str]:
        """Those that hold rows."""
        query = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'"
        return [row["name"] for row in self.sql(query)]

    def _ask(self, login: str, statement: str):
        url = urlsplit(self.environment[login])
        request = urllib.request.Request(
            f"{url.scheme}://{url.hostname}:{url.port}/?database={url.path.strip('/')}",
            statement.encode(),
            {"Authorization": "Basic " + base64.b64encode(f"{url.username}:{url.password}".encode()).decode()},
        )
        return direct.open(request)

    def count(self, query: str) -> int:
        ((number,),) = (row.values() for row in self.sql(query))
        return int(number)

    def stored(self) -> int:
        """How many requests have had a record in ClickHouse. It reads only the new ones, so it is for one thread."""
        heads = dict(self.sightings[-1].heads)
        seen = " OR ".join(f"(chain = '{chain}' AND seq <= {seq})" for chain, seq in heads.items()) or "0"
        columns = "chain, max(seq) AS head, uniqExactIf(seq, kind != 'action') AS requests"
        if rows := list(self.sql(f"SELECT {columns} FROM trace_log WHERE NOT ({seen}) GROUP BY chain")):
            self._stored += sum(int(row["requests"]) for row in rows)
            self.sightings.append(Sighting(now_ms(), heads | {row["chain"]: int(row["head"]) for row in rows}))
        return self._stored

    def topic_id(self, topic: str) -> str:
        (future,) = self._admin.describe_topics(TopicCollection([f"{self.namespace}.{topic}"])).values()
        uuid = future.result().topic_id
        return f"{uuid.get_most_significant_bits() % 2**64:016x}{uuid.get_least_significant_bits() % 2**64:016x}"

    def partitions(self, topic: str) -> dict:
        name = f"{self.namespace}.{topic}"
        return self._admin.list_topics(name, timeout=TIMEOUT).topics[name].partitions

    def read(self, topic: str, starts: Mapping[int, int] | None = None, *, aborted: bool = False) -> Iterator[Message]:
        """Committed records, up to each partition's end or its first open transaction. With `aborted`, all records."""
        consumer = self._uncommitted if aborted else self._committed
        left = dict(starts or dict.fromkeys(self.partitions(topic), 0))
        consumer.assign([TopicPartition(f"{self.namespace}.{topic}", *start) for start in left.items()])
        try:
            deadline = time.monotonic() + TIMEOUT
            while left:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{topic} could not be read to its end")
                for message in consumer.consume(1000, 0.005):
                    if message.error() is None and message.partition() in left:
                        yield message
                        deadline = time.monotonic() + TIMEOUT
                    elif message.error() is not None and message.error().code() == KafkaError._PARTITION_EOF:
                        left.pop(message.partition(), None)
        finally:
            consumer.unassign()

    def latest(self, topic: str, count: int) -> Iterator[Message]:
        """The last `count` offsets of each partition."""
        places = (TopicPartition(f"{self.namespace}.{topic}", partition) for partition in self.partitions(topic))
        ends = {place.partition: self._committed.get_watermark_offsets(place, TIMEOUT)[1] for place in places}
        return self.read(topic, {partition: max(0, end - count) for partition, end in ends.items()})

    def delete_group(self, group: str) -> None:
        (future,) = self._admin.delete_consumer_groups([f"{self.namespace}.{group}"]).values()
        future.result()

    def rewind(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        """Of a group that has no members, as `kafka-consumer-groups.sh --reset-offsets` does."""
        self.positions(group, topic)
        places = [TopicPartition(f"{self.namespace}.{topic}", *place) for place in offsets.items()]
        self._of_group[group].commit(offsets=places, asynchronous=False)

    def offsets_at(self, topic: str, at_ms: int) -> dict[int, int]:
        places = [TopicPartition(f"{self.namespace}.{topic}", partition, at_ms) for partition in self.partitions(topic)]
        found = self._committed.offsets_for_times(places, TIMEOUT)
        return {place.partition: place.offset for place in found if place.offset >= 0}

    def positions(self, group: str, topic: str) -> dict[int, int]:
        places = [TopicPartition(f"{self.namespace}.{topic}", partition) for partition in self.partitions(topic)]
        if group not in self._of_group:  # An admin client crashes if the coordinator moves.
            options = {"group.id": f"{self.namespace}.{group}", "isolation.level": "read_uncommitted"}
            self._of_group[group] = Consumer(self.kafka | options | {"enable.auto.commit": False})
            self._of_group[group].list_topics(places[0].topic, TIMEOUT)
        return {place.partition: max(place.offset, 0) for place in self._of_group[group].committed(places, TIMEOUT)}

    def backlog(self, group: str, topic: str) -> list[Message]:
        return list(self.read(topic, self.positions(group, topic)))

    def owners(self, group: str) -> int:
        """How many members of a group have a partition."""
        (future,) = self._admin.describe_consumer_groups([f"{self.namespace}.{group}"]).values()
        return sum(bool(member.assignment and member.assignment.topic_partitions) for member in future.result().members)

    def open_transactions(self, topic: str) -> set[tuple[int, int]]:
        """The partition and first offset of each transaction that is holding readers up."""
        found = set()
        for partition in self.partitions(topic):
            place = TopicPartition(f"{self.namespace}.{topic}", partition)
            end, stable = (c.get_watermark_offsets(place, TIMEOUT)[1] for c in (self._uncommitted, self._committed))
            if stable < end:
                found.add((partition, stable))
        return found

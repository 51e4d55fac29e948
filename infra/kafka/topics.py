"""The topics: their names, their settings, and the checks that workers make before they start."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from infra.kafka import client, replicas
from infra.kafka.client import TIMEOUT, reaching_kafka
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.limits import MESSAGE_BYTES

ENTRANCES = ("intake", "interactive", "operators")
INNER = ("parsed", "validated", "evaluated", "enriched", "guarded")
_DAY_MS = 86_400_000

# The monitor's tables, under the names that Faust gives them. Left to make them, Faust may use one before it is there.
_CHANGELOGS = {
    "monitor-rates-changelog": {"cleanup.policy": "compact,delete", "retention.ms": "7200000", "segment.ms": "3600000"},
    "monitor-canaries-changelog": {"cleanup.policy": "compact", "segment.ms": "3600000"},
}
_SINGLE_PARTITION = ("control", "summaries", *_CHANGELOGS)
NAMES = (*ENTRANCES, *INNER, "docket", "decisions", "rejections", "dlq", "traces", *_SINGLE_PARTITION)

# What the guarantees rest on. Anything else about a topic is its operator's to change.
_REQUIRED = {
    **{name: {"message.timestamp.type": "LogAppendTime"} for name in ENTRANCES},
    "docket": {"cleanup.policy": "compact"},
    "control": {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
}


class Topics:
    """Topics are named here without their namespace: `intake` is `decisis.intake`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def admin(self) -> AdminClient:
        return client.admin(self._settings)

    def name(self, topic: str) -> str:
        return f"{self._settings.namespace}.{topic}"

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """Each topic's id, as 32 hex digits. A topic that is made again has a new one."""
        return {topic: _hex(found.topic_id) for topic, found in self._describe(topics).items()}

    def partitions(self, topic: str) -> range:
        try:
            found = self.admin.list_topics(self.name(topic), timeout=TIMEOUT).topics[self.name(topic)]
        except KafkaException as error:
            raise self._fault(topic, error.args[0]) from None
        if found.error is not None:
            raise self._fault(topic, found.error)
        return range(len(found.partitions))

    def create(self, *, dry_run: bool = False, restoring: bool = False) -> list[str]:
        """Create the topics that are missing, and return their names."""
        with reaching_kafka():
            cluster = self.admin.list_topics(timeout=TIMEOUT)
        existing = cluster.topics
        missing = [topic for topic in NAMES if self.name(topic) not in existing]
        if missing and not dry_run:
            if self.name("guarded") in existing and self.name("docket") not in existing and not restoring:
                self._refuse_new_docket()
            copies = self._settings.replication or replicas.default_replicas(self.admin, cluster)
            new = [self._new(topic, existing, copies) for topic in missing]
            for name, created in self.admin.create_topics(new, operation_timeout=30).items():
                error = created.exception()
                if error is not None and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise UsageError(f"Cannot create the topic {name}: {error.args[0].str()}{_advice(error.args[0])}")
            self._await_leaders()
            self._await_service(missing)
        return [self.name(topic) for topic in missing]

    def check(self) -> None:
        """Raise `UsageError` if a topic is missing, or is set up in a way that would break a guarantee."""
        counts = {topic: len(found.partitions) for topic, found in self._describe(NAMES).items()}
        if counts["guarded"] != counts["docket"]:
            raise UsageError(
                f"{self.name('guarded')} has {counts['guarded']} partitions and {self.name('docket')} has "
                f"{counts['docket']}. They must keep the count they were created with, or duplicates would be missed."
            )
        if counts["control"] != 1:
            raise UsageError(f"{self.name('control')} must have one partition, so that its events have one order.")
        for topic, actual in self._configs(_REQUIRED).items():
            for key, value in _REQUIRED[topic].items():
                if actual[key] != value:
                    raise UsageError(f"{self.name(topic)} has {key}={actual[key]}; set it to {value}.")

    def check_sizes(self) -> None:
        """For topics that were made by hand. One output that its topic will not take would hold its partition."""
        for topic, config in self._configs(NAMES).items():
            actual, needed = int(config["max.message.bytes"]), _message_bytes(topic)
            if actual < needed:
                raise UsageError(f"{self.name(topic)} has max.message.bytes={actual}; set it to {needed} or more.")

    def replica_shortfalls(self) -> list[str]:
        """Sentences that name the topics which one broker's loss could damage, on a cluster that could prevent it."""
        with reaching_kafka():
            cluster = self.admin.list_topics(timeout=TIMEOUT)
        configs = self._configs(NAMES).items()
        in_sync = {self.name(topic): int(config.get("min.insync.replicas", 0)) for topic, config in configs}
        return replicas.shortfalls(cluster, in_sync, self._settings.replication)

    def _configs(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        resources = {ConfigResource(ResourceType.TOPIC, self.name(topic)): topic for topic in topics}
        futures = self.admin.describe_configs(list(resources), request_timeout=TIMEOUT)
        return {
            topic: {key: entry.value for key, entry in self._result(topic, futures[resource]).items()}
            for resource, topic in resources.items()
        }

    def _new(self, topic: str, existing: dict[str, Any], copies: int) -> NewTopic:
        settings = self._settings
        config = {
            "retention.ms": str((1 if topic == "summaries" else settings.retention_days) * _DAY_MS),
            "min.insync.replicas": str(replicas.min_in_sync(copies)),
            "unclean.leader.election.enable": "false",
            "max.message.bytes": str(_message_bytes(topic)),
        } | (_REQUIRED | _CHANGELOGS).get(topic, {})
        partitions = 1 if topic in _SINGLE_PARTITION else settings.partitions
        twin = {"guarded": "docket", "docket": "guarded"}.get(topic)
        if twin and self.name(twin) in existing:
            partitions = len(existing[self.name(twin)].partitions)
        return NewTopic(self.name(topic), partitions, copies, config=config)

    def _refuse_new_docket(self) -> None:
        from infra.kafka.reader import Reader

        with Reader(self._settings) as reader:
            if any(end for _, end in reader.bounds("guarded").values()):
                raise UsageError(
                    f"{self.name('docket')} is gone, though requests have been decided. An empty one would let them be "
                    "decided again: restore it from a backup (docs/runbook.md)."
                )

    def _await_leaders(self) -> None:
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            with reaching_kafka():
                known = self.admin.list_topics(timeout=TIMEOUT).topics
            found = [known.get(self.name(topic)) for topic in NAMES]
            if all(t and t.partitions and all(p.leader >= 0 for p in t.partitions.values()) for t in found):
                return
            time.sleep(0.05)
        raise Unavailable("Kafka has not elected leaders for the new topics.")

    def _await_service(self, topics: Iterable[str]) -> None:
        """A new partition has a leader a moment before that broker knows it. Asking for its offsets waits that out."""
        from infra.kafka.reader import Reader

        with Reader(self._settings) as reader:
            for topic in topics:
                reader.bounds(topic)

    def _describe(self, topics: Iterable[str]) -> dict[str, Any]:
        names = {self.name(topic): topic for topic in topics}
        futures = self.admin.describe_topics(TopicCollection(list(names)), request_timeout=TIMEOUT)
        return {names[name]: self._result(names[name], future) for name, future in futures.items()}

    def _result(self, topic: str, future: Future[Any]) -> Any:
        try:
            return future.result()
        except KafkaException as error:
            raise self._fault(topic, error.args[0]) from None

    def _fault(self, topic: str, error: KafkaError) -> Exception:
        if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return MissingTopic(f"The topic {self.name(topic)} does not exist. Run `decisis migrate`.")
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return UsageError(f"This Kafka login may not use the topic {self.name(topic)}.")
        self.__dict__.pop("admin", None)  # it would go on waiting for a dead broker that it takes for the controller
        return Unavailable(f"Kafka is unavailable: {error.str()}")


class MissingTopic(UsageError):
    """A mistake at start-up. Later on it may only be a broker that has not caught up."""


def _advice(error: KafkaError) -> str:
    too_many = error.code() == KafkaError.INVALID_REPLICATION_FACTOR
    return " Start every broker, or set DECISIS_REPLICATION to the number that there are." if too_many else ""


def _message_bytes(topic: str) -> int:
    return 1024 * 1024 if topic in ("intake", "interactive") else MESSAGE_BYTES


def _hex(uuid: Any) -> str:
    halves = (uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
    return "".join(f"{half % 2**64:016x}" for half in halves)

"""The topics: their names, their settings, and the checks that workers make before they start."""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType  # type: ignore[attr-defined]

from infra.kafka import client, replicas
from infra.kafka.client import TIMEOUT, reaching_kafka
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.limits import MESSAGE_BYTES

ENTRANCES = ("intake", "interactive", "operators")
INNER = ("parsed", "validated", "evaluated", "enriched", "guarded")
URGENT = "guarded-interactive"
"""Takes the place of `guarded` for requests that a caller waits for."""
ANSWERS = "traces-interactive"
"""A copy of their audit records, which is all that `serve` has to read."""
KEYED_ALIKE = ("guarded", URGENT, "docket")
"""A `trace_id` has the same partition in each."""

# The monitor's tables, under the names that Faust gives them. Left to make them, Faust may use one before it is there.
CHANGELOGS = {
    "monitor-rates-changelog": {"cleanup.policy": "compact,delete", "retention.ms": "7200000", "segment.ms": "3600000"},
    "monitor-canaries-changelog": {"cleanup.policy": "compact", "segment.ms": "3600000"},
}
SINGLE_PARTITION = ("control", "erasures", "summaries", *CHANGELOGS)
PERSONAL = (*ENTRANCES, *INNER, URGENT, "decisions", "rejections", "dlq", "traces", ANSWERS)
"""Those that hold applicants' facts."""
NAMES = (*PERSONAL, "docket", *SINGLE_PARTITION)

# What the guarantees rest on. Anything else about a topic is its operator's to change.
REQUIRED = {
    **{name: {"message.timestamp.type": "LogAppendTime"} for name in ENTRANCES},
    "docket": {"cleanup.policy": "compact"},
    "erasures": {"cleanup.policy": "compact"},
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

    def check(self) -> None:
        """Raise `UsageError` if a topic is missing, or is set up in a way that would break a guarantee."""
        counts = {topic: len(found.partitions) for topic, found in self._describe(NAMES).items()}
        for topic in KEYED_ALIKE:
            if counts[topic] != counts["docket"]:
                raise UsageError(
                    f"{self.name(topic)} has {counts[topic]} partitions and {self.name('docket')} has "
                    f"{counts['docket']}. They must keep the count they were made with, or duplicates would be missed."
                )
        if counts["control"] != 1:
            raise UsageError(f"{self.name('control')} must have one partition, so that its events have one order.")
        for topic, actual in self._configs(REQUIRED).items():
            for key, value in REQUIRED[topic].items():
                if actual[key] != value:
                    raise UsageError(f"{self.name(topic)} has {key}={actual[key]}; set it to {value}.")

    def check_sizes(self) -> None:
        """For topics that were made by hand. One output that its topic will not take would hold its partition."""
        for topic, config in self._configs(NAMES).items():
            actual, needed = int(config["max.message.bytes"]), most_message_bytes(topic)
            if actual < needed:
                raise UsageError(f"{self.name(topic)} has max.message.bytes={actual}; set it to {needed} or more.")

    def replica_shortfalls(self) -> list[str]:
        """Sentences that name the topics which one broker's loss could damage, on a cluster that could prevent it."""
        with reaching_kafka():
            cluster = self.admin.list_topics(timeout=TIMEOUT)
        configs = self._configs(NAMES).items()
        in_sync = {self.name(topic): int(config.get("min.insync.replicas", 0)) for topic, config in configs}
        return replicas.shortfalls(cluster, in_sync, self._settings.replication)

    def longest_kept_ms(self, topics: Iterable[str]) -> dict[str, int | None]:
        """How long each can keep a record, or `None` for ever. Kafka deletes a segment when its last record is due."""
        return {
            topic: int(config["retention.ms"]) + int(config["segment.ms"])
            if int(config["retention.ms"]) >= 0 and "delete" in config["cleanup.policy"]
            else None
            for topic, config in self._configs(topics).items()
        }

    def _configs(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        resources = {ConfigResource(ResourceType.TOPIC, self.name(topic)): topic for topic in topics}
        futures = self.admin.describe_configs(list(resources), request_timeout=TIMEOUT)
        return {
            topic: {key: entry.value for key, entry in self._result(topic, futures[resource]).items()}
            for resource, topic in resources.items()
        }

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


def most_message_bytes(topic: str) -> int:
    return 1024 * 1024 if topic in ("intake", "interactive") else MESSAGE_BYTES


def _hex(uuid: Any) -> str:
    halves = (uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
    return "".join(f"{half % 2**64:016x}" for half in halves)

"""The topics: their names, their settings, and the checks that workers make before they start."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, ClusterMetadata, ConfigResource, ResourceType  # type: ignore[attr-defined]

from infra.kafka import client, replicas
from infra.kafka.access import Operation, denial, denied
from infra.kafka.client import TIMEOUT
from infra.settings import Settings, SizeSettings
from schemas.errors import Unavailable, UsageError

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

UNCLEAN = "unclean.leader.election.enable"
_FROM_OUTSIDE = ("intake", "interactive")
_WEEK_MS = 604_800_000


class Topics:
    """Topics are named here without their namespace: `intake` is `decisis.intake`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._errors: deque[KafkaError] = deque(maxlen=20)

    @cached_property
    def admin(self) -> AdminClient:
        return client.admin(self._settings, {"error_cb": self._errors.append})

    def name(self, topic: str) -> str:
        return f"{self._settings.namespace}.{topic}"

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """Each topic's id, as 32 hex digits. A topic that is made again has a new one."""
        return {topic: self._id(topic, found) for topic, found in self._describe(topics).items()}

    def cluster(self) -> ClusterMetadata:
        """The brokers, and every topic that this login may see."""
        try:
            return self.admin.list_topics(timeout=TIMEOUT)
        except KafkaException as error:
            raise self._fault("", error.args[0]) from None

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
        described = self._describe(NAMES)
        for topic in ENTRANCES:
            self._id(topic, described[topic])
        counts = {topic: len(found.partitions) for topic, found in described.items()}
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
                or_else = "" if topic in _FROM_OUTSIDE else ", or lower DECISIS_MESSAGE_BYTES"
                raise UsageError(
                    f"{self.name(topic)} has max.message.bytes={actual}; set it to {needed} or more{or_else}."
                )

    def replica_shortfalls(self) -> list[str]:
        """Sentences that name the topics which one broker's loss could damage, on a cluster that could prevent it."""
        cluster, configs = self.cluster(), self._configs(NAMES).items()
        in_sync = {self.name(topic): int(config.get("min.insync.replicas", 0)) for topic, config in configs}
        found = replicas.shortfalls(cluster, in_sync, self._settings.replication)
        if unclean := [self.name(topic) for topic, config in configs if config.get(UNCLEAN) == "true"]:
            found.append(f"{UNCLEAN} is true for {', '.join(unclean)}. A broker's loss can lose requests; turn it off.")
        return found

    def unwritable(self, names: list[str]) -> list[str]:
        """Of these full names, those to which the cluster says that this login may not write."""
        asked = TopicCollection(names)
        found = self.admin.describe_topics(asked, include_authorized_operations=True, request_timeout=TIMEOUT)
        return [
            name
            for name, future in found.items()
            if future.exception() is None and AclOperation.WRITE not in (future.result().authorized_operations or ())
        ]

    def longest_kept_ms(self, topics: Iterable[str]) -> dict[str, int | None]:
        """How long each can keep a record, or `None` for ever. Kafka deletes a segment when its last record is due."""
        return {
            topic: int(config["retention.ms"]) + int(config.get("segment.ms", _WEEK_MS))
            if int(config["retention.ms"]) >= 0 and "delete" in config["cleanup.policy"]
            else None
            for topic, config in self._configs(topics).items()
        }

    def _configs(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        resources = {ConfigResource(ResourceType.TOPIC, self.name(topic)): topic for topic in topics}
        futures = self.admin.describe_configs(list(resources), request_timeout=TIMEOUT)
        return {
            topic: {
                key: entry.value for key, entry in self._result(topic, futures[resource], "DescribeConfigs").items()
            }
            for resource, topic in resources.items()
        }

    def _describe(self, topics: Iterable[str]) -> dict[str, Any]:
        names = {self.name(topic): topic for topic in topics}
        futures = self.admin.describe_topics(TopicCollection(list(names)), request_timeout=TIMEOUT)
        return {names[name]: self._result(names[name], future) for name, future in futures.items()}

    def _id(self, topic: str, described: Any) -> str:
        if not int(found := _hex(described.topic_id), 16):
            raise UsageError(
                f"This cluster gives {self.name(topic)} no topic id, so requests on different topics would be taken "
                "for one another. Use Kafka 2.8 or later, or a service that has topic ids."
            )
        return found

    def _result(self, topic: str, future: Future[Any], operation: Operation = "Describe") -> Any:
        try:
            return future.result()
        except KafkaException as error:
            raise self._fault(topic, error.args[0], operation) from None

    def _fault(self, topic: str, error: KafkaError, operation: Operation = "Describe") -> Exception:
        if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return MissingTopic(f"The topic {self.name(topic)} does not exist. Run `decisis migrate`.")
        if denied(error):
            return UsageError(denial("topic", self.name(topic), operation))
        self._errors.clear()
        # It would go on waiting for a dead broker that it takes for the controller.
        if (spent := self.__dict__.pop("admin", None)) is not None:
            spent.poll(0)
        for cause in tuple(self._errors):  # the call itself says only that it timed out
            if cause.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
                return Unavailable(f"The login to Kafka failed; see docs/kafka.md#logins. {cause.str()}")
        return Unavailable(f"Kafka is unavailable: {error.str()}")


class MissingTopic(UsageError):
    """A mistake at start-up. Later on it may only be a broker that has not caught up."""


def most_message_bytes(topic: str) -> int:
    return 1024 * 1024 if topic in _FROM_OUTSIDE else SizeSettings.load().message_bytes


def _hex(uuid: Any) -> str:
    halves = (uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
    return "".join(f"{half % 2**64:016x}" for half in halves)

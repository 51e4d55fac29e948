"""The topics: their names, their settings, and the checks that workers make before they start."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import cached_property
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ClusterMetadata, ConfigResource, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from infra.kafka import client, replicas
from infra.kafka.access import Operation, denial, denied, operations_in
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


class Fault(NamedTuple):
    topic: str
    said: str
    setting: str = ""
    """The `key=value` that mends it, if one does."""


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

    def cluster(self, seconds: float = TIMEOUT) -> ClusterMetadata:
        """The brokers, and every topic that this login may see."""
        try:
            return self.admin.list_topics(timeout=seconds)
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
        if fault := next(self.faults(), None):
            raise UsageError(fault.said)

    def check_sizes(self) -> None:
        if fault := next(self.size_faults(), None):
            raise UsageError(fault.said)

    def faults(self) -> Iterator[Fault]:
        """Raises `UsageError` if a topic is missing, is hidden from this login, or has no id."""
        described = self._describe(NAMES)
        for topic in ENTRANCES:
            self._id(topic, described[topic])
        counts = {topic: len(found.partitions) for topic, found in described.items()}
        for topic in KEYED_ALIKE:
            if counts[topic] != counts["docket"]:
                yield Fault(
                    topic,
                    f"{self.name(topic)} has {counts[topic]} partitions and {self.name('docket')} has "
                    f"{counts['docket']}. They must keep the count they were made with, or duplicates would be missed.",
                )
        if counts["control"] != 1:
            said = f"{self.name('control')} must have one partition, so that its events have one order."
            yield Fault("control", said)
        for topic, actual in self.configs(REQUIRED).items():
            for key, value in REQUIRED[topic].items():
                if actual[key] != value:
                    said = f"{self.name(topic)} has {key}={actual[key]}; set it to {value}."
                    yield Fault(topic, said, f"{key}={value}")

    def size_faults(self) -> Iterator[Fault]:
        """For topics that were made by hand. One output that its topic will not take would hold its partition."""
        for topic, config in self.configs(NAMES).items():
            actual, needed = int(config["max.message.bytes"]), most_message_bytes(topic)
            if actual < needed:
                or_else = "" if topic in _FROM_OUTSIDE else ", or lower DECISIS_MESSAGE_BYTES"
                said = f"{self.name(topic)} has max.message.bytes={actual}; set it to {needed} or more{or_else}."
                yield Fault(topic, said, f"max.message.bytes={needed}")

    def allowed(self, topics: Iterable[str]) -> dict[str, set[str] | None]:
        """What this login may do with each, by its full name."""
        described = self._describe(topics, include_authorized_operations=True)
        return {self.name(topic): operations_in(found) for topic, found in described.items()}

    def newest_stamp(self, topic: str) -> int:
        """The latest timestamp of any of its records, in ms. It is negative if there is none, or none is told."""
        latest = OffsetSpec.max_timestamp()  # type: ignore[no-untyped-call]
        asked = {TopicPartition(self.name(topic), partition): latest for partition in self.partitions(topic)}
        answers = self.admin.list_offsets(asked, request_timeout=TIMEOUT).values()
        return max((each.result().timestamp for each in answers if not each.exception()), default=-1)

    def replica_shortfalls(self) -> list[str]:
        """Sentences that name the topics which one broker's loss could damage, on a cluster that could prevent it."""
        cluster, configs = self.cluster(), self.configs(NAMES).items()
        in_sync = {self.name(topic): int(config.get("min.insync.replicas", 0)) for topic, config in configs}
        found = replicas.shortfalls(cluster, in_sync, self._settings.replication)
        if unclean := [self.name(topic) for topic, config in configs if config.get(UNCLEAN) == "true"]:
            found.append(f"{UNCLEAN} is true for {', '.join(unclean)}. A broker's loss can lose requests; turn it off.")
        return found

    def longest_kept_ms(self, topics: Iterable[str]) -> dict[str, int | None]:
        """How long each can keep a record, or `None` for ever. Kafka deletes a segment when its last record is due."""
        return {
            topic: int(config["retention.ms"]) + int(config.get("segment.ms", _WEEK_MS))
            if int(config["retention.ms"]) >= 0 and "delete" in config["cleanup.policy"]
            else None
            for topic, config in self.configs(topics).items()
        }

    def configs(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        resources = {ConfigResource(ResourceType.TOPIC, self.name(topic)): topic for topic in topics}
        futures = self.admin.describe_configs(list(resources), request_timeout=TIMEOUT)
        return {
            topic: {
                key: entry.value for key, entry in self._result(topic, futures[resource], "DescribeConfigs").items()
            }
            for resource, topic in resources.items()
        }

    def _describe(self, topics: Iterable[str], **options: bool) -> dict[str, Any]:
        names = {self.name(topic): topic for topic in topics}
        futures = self.admin.describe_topics(TopicCollection(list(names)), request_timeout=TIMEOUT, **options)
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
            # In TLS 1.3 a client's certificate is refused after the handshake, which is coded as any broken link.
            if cause.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL) or "SSL alert" in cause.str():
                return Unavailable(f"The login to Kafka failed; see docs/kafka.md#logins. {cause.str()}")
        return Unavailable(f"Kafka is unavailable: {error.str()}")


class MissingTopic(UsageError):
    """A mistake at start-up. Later on it may only be a broker that has not caught up."""


def most_message_bytes(topic: str) -> int:
    return 1024 * 1024 if topic in _FROM_OUTSIDE else SizeSettings.load().message_bytes


def _hex(uuid: Any) -> str:
    halves = (uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
    return "".join(f"{half % 2**64:016x}" for half in halves)

"""Creating the topics that are missing, and waiting until they can be used."""

import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

from confluent_kafka import KafkaError
from confluent_kafka.cimpl import NewTopic

from infra.kafka import replicas
from infra.kafka.access import denial, denied
from infra.kafka.reader import Reader
from infra.kafka.topics import (
    ANSWERS,
    CHANGELOGS,
    KEYED_ALIKE,
    NAMES,
    REQUIRED,
    SINGLE_PARTITION,
    UNCLEAN,
    URGENT,
    MissingTopic,
    Topics,
    most_message_bytes,
)
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError

_DAY_MS = 86_400_000
_OPTIONAL = ("segment.ms", UNCLEAN, "min.insync.replicas")
"""Managed services keep these to themselves. `Topics.replica_shortfalls` reports a value of theirs that is unsafe."""
_REFUSED = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST)


def create_topics(settings: Settings, *, dry_run: bool = False, restoring: bool = False) -> list[str]:
    """Returns the full names of those that were missing."""
    with Reader(settings) as reader:
        topics = reader.topics
        cluster = topics.cluster()
        existing = {
            topic: cluster.topics[topics.name(topic)] for topic in NAMES if topics.name(topic) in cluster.topics
        }
        missing = [topic for topic in NAMES if topic not in existing]
        if missing and not dry_run:
            if "docket" in missing and not restoring:
                _refuse_new_docket(reader, [topic for topic in ("guarded", URGENT) if topic in existing])
            copies = settings.replication or replicas.default_replicas(topics.admin, cluster)
            _create(
                topics, {t: (_partitions(settings, t, existing), _config(settings, t, copies)) for t in missing}, copies
            )
            _await_leaders(reader, missing)
        return [topics.name(topic) for topic in missing]


def _create(topics: Topics, wanted: dict[str, tuple[int, dict[str, str]]], copies: int) -> None:
    """`wanted` has each one's partitions and settings. Services word their refusals differently, so it tries again with
    fewer of the optional settings, and leaves out as few as it can.
    """
    for omitted in (each for count in range(len(_OPTIONAL) + 1) for each in combinations(_OPTIONAL, count)):
        new = [
            NewTopic(topics.name(topic), count, copies, config={k: v for k, v in config.items() if k not in omitted})
            for topic, (count, config) in wanted.items()
        ]
        refusals = {
            name: error.args[0]
            for name, created in topics.admin.create_topics(new, operation_timeout=30).items()
            if (error := created.exception()) and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS
        }
        wanted = {topic: each for topic, each in wanted.items() if topics.name(topic) in refusals}
        if not any(error.code() in _REFUSED for error in refusals.values()):
            break
    for topic, (_, config) in wanted.items():
        name, error = topics.name(topic), refusals[topics.name(topic)]
        if denied(error):
            raise UsageError(denial("topic", name, "Create"))
        raise UsageError(f"Cannot create the topic {name}: {error.str()}{_advice(error, config)}")


def _partitions(settings: Settings, topic: str, existing: Mapping[str, Any]) -> int:
    if topic in KEYED_ALIKE and (twins := [existing[twin] for twin in KEYED_ALIKE if twin in existing]):
        return len(twins[0].partitions)
    return 1 if topic in SINGLE_PARTITION else settings.partitions


def _config(settings: Settings, topic: str, copies: int) -> dict[str, str]:
    return {
        "retention.ms": str((1 if topic in ("summaries", ANSWERS) else settings.retention_days) * _DAY_MS),
        "min.insync.replicas": str(replicas.min_in_sync(copies)),
        UNCLEAN: "false",
        "max.message.bytes": str(most_message_bytes(topic)),
    } | (REQUIRED | CHANGELOGS).get(topic, {})


def _refuse_new_docket(reader: Reader, read: list[str]) -> None:
    if any(end for topic in read for _, end in reader.bounds(topic).values()):
        raise UsageError(
            f"{reader.topics.name('docket')} is gone, though requests have been decided. An empty one would let them "
            "be decided again: restore it from a backup (docs/runbook.md)."
        )


def _await_leaders(reader: Reader, made: list[str]) -> None:
    """Brokers learn of a new topic one by one, so it is ready only once each partition's leader has answered for it."""
    topics, deadline = reader.topics, time.monotonic() + 30
    while time.monotonic() < deadline:
        known = topics.cluster().topics
        found = [known.get(topics.name(topic)) for topic in NAMES]
        if all(t and t.partitions and all(p.leader >= 0 for p in t.partitions.values()) for t in found):
            with suppress(Unavailable, MissingTopic):
                for topic in made:
                    reader.bounds(topic)
                return
        time.sleep(0.05)
    raise Unavailable("Kafka has not elected leaders for the new topics.")


def _advice(error: KafkaError, config: Mapping[str, str]) -> str:
    if error.code() in _REFUSED:
        needed = ", ".join(f"{key}={value}" for key, value in config.items() if key not in _OPTIONAL)
        return (
            f" It asked for {needed}. Set DECISIS_MESSAGE_BYTES, DECISIS_RETENTION_DAYS, DECISIS_PARTITIONS and "
            "DECISIS_REPLICATION to what the cluster allows."
        )
    too_many = error.code() == KafkaError.INVALID_REPLICATION_FACTOR
    return " Start every broker, or set DECISIS_REPLICATION to the number that there are." if too_many else ""

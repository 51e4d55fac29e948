"""Kafka: the brokers, the topics, and what the login may do."""

import time
from collections.abc import Iterator

from decisis.operations.doctor import kafka_access
from decisis.operations.doctor.findings import (
    ANSWER_SECONDS,
    Finding,
    clock_ahead,
    ok,
    or_else,
    problem,
    unchecked,
    warning,
)
from decisis.runtime.topology import CONSUMERS
from infra.kafka.reader import Reader
from infra.kafka.replicas import ENOUGH, broker_settings
from infra.kafka.topics import NAMES, PERSONAL, Fault, MissingTopic, Topics
from infra.kafka.versions import version_warnings
from infra.settings import Settings
from schemas.errors import UsageError

_DAY_MS = 86_400_000
_WORKED_OFF = {topic for _, topic in CONSUMERS}
"""A record that leaves one of these before it is read is a lost request."""


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    with Reader(settings) as reader:
        topics = reader.topics
        cluster = topics.cluster(ANSWER_SECONDS)
        yield _version(topics, min(cluster.brokers))
        try:
            faults = list(topics.faults())
            faults += topics.size_faults()
        except MissingTopic:
            missing = [name for name in map(topics.name, NAMES) if name not in cluster.topics]
            found = f"Missing: {', '.join(missing) if len(missing) < len(NAMES) else 'all of them'}."
            yield problem("topics", found, "Run `decisis migrate`, or correct DECISIS_NAMESPACE.")
            yield unchecked("access", "Kafka shows it only for topics that exist.", "Migrate, and look again.")
            return
        except UsageError as error:
            yield problem("topics", str(error), "See docs/kafka.md.")
            return
        fine = ok("topics", "All are there, with the right ids, partitions, settings and message size.")
        yield from or_else((problem("topics", fault.said, _mend(topics, fault)) for fault in faults), fine)
        yield from or_else(
            _retention(topics, settings), ok("retention", "No request is dropped earlier than was asked.")
        )
        yield from or_else(_replicas(topics), ok("replicas", "Every topic can lose a broker."))
        yield _clock(topics)
        yield from kafka_access.findings(settings, reader, role)


def _version(topics: Topics, broker: int) -> Finding:
    if not broker_settings(topics.admin, broker):
        found = "It shows only in the brokers' settings, which this login cannot see."
        return unchecked(
            "version", found, "Make sure that it is not 4.3.2 or 4.4.0, or ask with the installer's login."
        )
    if said := version_warnings(topics):
        return warning("version", " ".join(said), "Move to Kafka 4.2.")
    return ok("version", "It is older than 4.3, and so none of those known to be faulty.")


def _mend(topics: Topics, fault: Fault) -> str:
    if fault.setting:
        return _alter(topics.name(fault.topic), fault.setting)
    return (
        "Partitions cannot be taken away. Stop the senders, and back up once `decisis reconcile` finds nothing in "
        "flight. Then restore into new topics: see docs/runbook.md#to-restore."
    )


def _alter(topic: str, setting: str) -> str:
    return f"Run `kafka-configs.sh --bootstrap-server <broker> --alter --topic {topic} --add-config {setting}`."


def _retention(topics: Topics, settings: Settings) -> Iterator[Finding]:
    asked = settings.retention_days * _DAY_MS
    for topic, config in topics.configs(PERSONAL).items():
        name, kept, is_worked_off = topics.name(topic), int(config["retention.ms"]), topic in _WORKED_OFF
        if "compact" in config["cleanup.policy"]:
            found = f"{name} is compacted, so a record can displace an unread one with its key."
            yield (problem if is_worked_off else warning)("retention", found, _alter(name, "cleanup.policy=delete"))
        if kept < 0:
            found = f"{name} keeps applicants' facts for ever, and no erasure reaches them there."
            yield warning("retention", found, _alter(name, f"retention.ms={asked}"))
        elif is_worked_off and kept < asked:
            found = f"{name} drops a record after {kept / 3_600_000:,.1f} hours, read or not."
            mend = f"{_alter(name, f'retention.ms={asked}')} Or lower DECISIS_RETENTION_DAYS, if that is meant."
            yield (problem if kept < _DAY_MS else warning)("retention", found, mend)
        if is_worked_off and (most := int(config.get("retention.bytes", -1))) >= 0:
            found = f"{name} drops records, read or not, once a partition holds {most:,} bytes."
            yield warning("retention", found, _alter(name, "retention.bytes=-1"))


def _replicas(topics: Topics) -> Iterator[Finding]:
    for said in topics.replica_shortfalls():
        yield problem("replicas", said, "docs/runbook.md#replicas has the commands.")
    cluster = topics.cluster()
    ours = {name: cluster.topics[name].partitions.values() for name in map(topics.name, NAMES)}
    mend = "Start the broker that is down, and let it catch up."
    if leaderless := [name for name, partitions in ours.items() if any(each.leader < 0 for each in partitions)]:
        yield problem("replicas", f"A partition has no leader in {', '.join(leaderless)}.", mend)
    elif behind := sum(len(each.isrs) < len(each.replicas) for partitions in ours.values() for each in partitions):
        yield warning("replicas", f"A replica is out of step in {behind} of the partitions.", mend)
    elif len(cluster.brokers) < ENOUGH:
        found = f"With fewer than {ENOUGH} brokers, a power cut can lose requests."
        yield warning("replicas", found, f"In production, use {ENOUGH} brokers or more. See docs/runbook.md#replicas.")


def _clock(topics: Topics) -> Finding:
    """A broker tells its time only by stamping a record. An old stamp may mean a slow clock, or just no traffic."""
    newest = topics.newest_stamp("intake")
    ahead = newest / 1000 - time.time()
    if (found := clock_ahead(ahead)).level == "ok" or ahead > 0:
        return found
    said = "No request is stamped in the future. A slow clock cannot be told from a quiet day."
    return unchecked("clock", said, "Set the brokers' clocks by NTP, since their stamp is a request's time of receipt.")

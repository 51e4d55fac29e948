"""How many copies of a topic a cluster should keep, and which topics have fewer."""

from collections import defaultdict
from collections.abc import Mapping

from confluent_kafka import KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ClusterMetadata,
    ConfigResource,
    ResourceType,
)

from infra.kafka.client import TIMEOUT

ENOUGH = 3
"""Two take each write, and go on when the third is down."""

_OF_KAFKA = ("__consumer_offsets", "__transaction_state")
"""The promise to decide once rests on these too."""


def default_replicas(admin: AdminClient, cluster: ClusterMetadata) -> int:
    """Three, or one on each broker of a smaller cluster; or the cluster's own default, if that is more."""
    its_own = broker_settings(admin, min(cluster.brokers)).get("default.replication.factor")
    return max(_enough_for(cluster), int(its_own or 1))


def broker_settings(admin: AdminClient, number: int) -> dict[str, str | None]:
    """Not every login, nor every managed service, shows any."""
    broker = ConfigResource(ResourceType.BROKER, str(number))
    try:
        shown = admin.describe_configs([broker], request_timeout=TIMEOUT)[broker].result()
    except KafkaException:
        return {}
    return {name: entry.value for name, entry in shown.items()}


def min_in_sync(replicas: int) -> int:
    return max(1, replicas - 1)


def shortfalls(cluster: ClusterMetadata, in_sync: Mapping[str, int], asked: int | None) -> list[str]:
    """A sentence for each kind of shortfall. `in_sync` has the `min.insync.replicas` of each of our topics."""
    wanted = max(asked or 1, _enough_for(cluster))
    short: dict[str, list[str]] = defaultdict(list)
    for name in (*in_sync, *_OF_KAFKA):
        if (topic := cluster.topics.get(name)) is None or not topic.partitions:
            continue
        replicas = min(len(partition.replicas) for partition in topic.partitions.values())
        if replicas < (wanted if name in in_sync else _enough_for(cluster)):
            short[f"Too few replicas, {replicas} of {wanted}"].append(name)
        elif replicas >= ENOUGH and in_sync.get(name) == 1:
            short["Too few replicas must confirm a write, since min.insync.replicas is 1"].append(name)
    return [
        f"{fault}: {', '.join(names)}. A broker's loss can lose requests; see docs/runbook.md#replicas."
        for fault, names in short.items()
    ]


def _enough_for(cluster: ClusterMetadata) -> int:
    """A broker that is down is not listed, but still holds its replicas."""
    partitions = (partition for topic in cluster.topics.values() for partition in topic.partitions.values())
    return min(ENOUGH, len(set(cluster.brokers).union(*(partition.replicas for partition in partitions))))

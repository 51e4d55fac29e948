"""Kafka's access rules: what one is, and what to say when the broker denies something."""

from typing import Any, Literal, NamedTuple

from confluent_kafka import KafkaError

from schemas.errors import Unavailable

Resource = Literal["topic", "group", "transactional-id", "cluster"]
Operation = Literal["Create", "Read", "Write", "Describe", "DescribeConfigs"]

_DENIED: dict[int, Resource] = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "topic",
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "topic",  # what a producer is told if it may write to no topic at all
    KafkaError.GROUP_AUTHORIZATION_FAILED: "group",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "transactional-id",
}


class Rule(NamedTuple):
    """In the words of `kafka-acls`. Read and Write each imply Describe."""

    resource: Resource
    name: str
    operation: Operation
    pattern: Literal["literal", "prefixed"] = "literal"


def denied(error: KafkaError) -> Resource | None:
    return _DENIED.get(error.code())


def operations_in(description: Any) -> set[str] | None:
    """What the login may do with a topic or a group, in the words of a rule. `None` if the cluster does not say."""
    if description.authorized_operations is None:
        return None
    return {each.name.title().replace("_", "") for each in description.authorized_operations}


def denial(resource: Resource, name: str | None, operation: Operation) -> str:
    return (
        f"This Kafka login lacks {operation} on the {resource} {name}. Grant the rules that `decisis acls` prints for "
        "its role."
    )


def raise_if_denied(error: KafkaError, operation: Operation, name: str | None) -> None:
    """As an outage, so that a worker holds its position and goes on by itself once the rule is granted."""
    if resource := denied(error):
        raise Unavailable(denial(resource, name, operation))

"""What can be learned of the brokers' version. Kafka's protocol does not give it, but each release adds settings."""

from infra.kafka.replicas import broker_settings
from infra.kafka.topics import Topics

_SINCE_4_3 = "cordoned.log.dirs"


def version_warnings(topics: Topics) -> list[str]:
    """None where the brokers do not show their settings. Nothing tells 4.3.2 from another 4.3, so it cannot refuse."""
    brokers = topics.cluster().brokers
    if not (later := [broker for broker in sorted(brokers) if _SINCE_4_3 in broker_settings(topics.admin, broker)]):
        return []
    return [
        f"Kafka 4.3 or later runs on broker {', '.join(map(str, later))}. 4.3.2 and 4.4.0 can leave a transaction open "
        "for ever, and the others are untested. Use 4.2; see docs/kafka.md#kafkas-version."
    ]

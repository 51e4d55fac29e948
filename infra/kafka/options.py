"""The librdkafka options that an operator passes through, and those that are not theirs to set."""

import re

from infra.settings import Settings, revealed
from schemas.errors import UsageError

_FIXED = """
    acks request.required.acks enable.idempotence enable.gapless.guarantee retries message.send.max.retries
    max.in.flight max.in.flight.requests.per.connection queuing.strategy partitioner transactional.id
    message.timeout.ms delivery.timeout.ms linger.ms queue.buffering.max.ms queue.buffering.max.messages
    queue.buffering.max.kbytes batch.size batch.num.messages delivery.report.only.error
    group.id group.instance.id group.protocol group.protocol.type group.remote.assignor partition.assignment.strategy
    isolation.level enable.auto.commit auto.commit.enable enable.auto.offset.store offset.store.method
    auto.offset.reset enable.partition.eof receive.message.max.bytes allow.auto.create.topics topic.blacklist
    metadata.recovery.strategy api.version.request broker.version.fallback test.mock.num.brokers default.topic.config
"""
"""Nothing lost, nothing twice and the order of requests rest on these. An option's other names are among them."""

_OF_PYTHON = ("logger", "on_delivery", "error_cb", "oauth_cb", "stats_cb", "throttle_cb", "on_commit")

_COMPRESSION = r"(topic\.)?compression\.(codec|type)"
"""One option under four names. A use of a client that needs its own value replaces only one of them."""

_OF_A_SETTING = {
    r"bootstrap\.servers|metadata\.broker\.list": "DECISIS_KAFKA",
    r"security\.protocol": "DECISIS_KAFKA_SECURITY_PROTOCOL",
    r"sasl\.mechanisms?": "DECISIS_KAFKA_SASL_MECHANISM",
    r"sasl\.username": "DECISIS_KAFKA_SASL_USERNAME",
    r"sasl\.password": "DECISIS_KAFKA_SASL_PASSWORD",
    r"sasl\.oauthbearer\..*": "DECISIS_KAFKA_OAUTH_TOKEN_URL or DECISIS_KAFKA_OAUTH_TOKEN_FILE",
    r"ssl\.ca\.location": "DECISIS_KAFKA_CA_FILE",
    r"ssl\.certificate\.location": "DECISIS_KAFKA_CERT_FILE",
    r"ssl\.key\.location": "DECISIS_KAFKA_KEY_FILE",
    r"ssl\.key\.password": "DECISIS_KAFKA_KEY_PASSWORD",
    r"message\.max\.bytes": "DECISIS_MESSAGE_BYTES",
    r"session\.timeout\.ms|heartbeat\.interval\.ms": "DECISIS_SESSION_TIMEOUT_MS",
    r"transaction\.timeout\.ms": "DECISIS_TRANSACTION_TIMEOUT_MS",
}


def passed_through(settings: Settings) -> dict[str, str]:
    """An error never shows a value, which may be a secret."""
    lines = (line for line in (revealed(settings.kafka_options) or "").splitlines() if not line.strip().startswith("#"))
    options = {}
    for number, pair in enumerate((pair for line in lines for pair in line.split(";") if pair.strip()), 1):
        found = re.fullmatch(r"\s*([a-z0-9_.]{1,80})\s*=(.*)", pair)
        if found is None or found[1] in _OF_PYTHON:
            raise UsageError(
                f"DECISIS_KAFKA_OPTIONS: option {number} is not name=value, with a name of librdkafka's. "
                "Put a semicolon or a new line between options."
            )
        _refuse(found[1])
        name = "compression.type" if re.fullmatch(_COMPRESSION, found[1]) else found[1]
        options[name] = found[2].strip()
    return options


def _refuse(name: str) -> None:
    if {name, name.removeprefix("topic.")} & set(_FIXED.split()):  # librdkafka takes `topic.acks` for `acks`
        raise UsageError(f"DECISIS_KAFKA_OPTIONS may not set {name}, since delivery rests on it. Remove it.")
    for pattern, setting in _OF_A_SETTING.items():
        if re.fullmatch(pattern, name):
            raise UsageError(f"DECISIS_KAFKA_OPTIONS may not set {name}. Use {setting}.")

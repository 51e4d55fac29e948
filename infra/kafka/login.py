"""How a client proves who it is to Kafka, as librdkafka's options."""

from typing import Any

from confluent_kafka import KafkaException, Producer

from infra.kafka.tokens import extensions, token_source
from infra.settings import Settings, revealed, variable
from schemas.errors import UsageError

BY_TOKEN = ("OAUTHBEARER", "AWS_MSK_IAM")

_MECHANISMS = {
    "kafka_sasl_username": ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"),
    "kafka_sasl_password": ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"),
    "kafka_oauth_": ("OAUTHBEARER",),
    "kafka_aws_": ("AWS_MSK_IAM",),
    "kafka_kerberos_": ("GSSAPI",),
}
"""By the beginning of a setting's name, those that use it."""


def login_options(settings: Settings) -> dict[str, Any]:
    """Raises `UsageError` for settings that do not fit together, and `Unavailable` if no token can be had."""
    _refuse_unused(settings)
    options = {
        "security.protocol": settings.kafka_security_protocol,
        "ssl.ca.location": settings.kafka_ca_file,
        "ssl.certificate.location": settings.kafka_cert_file,
        "ssl.key.location": settings.kafka_key_file or settings.kafka_cert_file,
        "ssl.key.password": revealed(settings.kafka_key_password),
    }
    of_sasl = _sasl(settings) if settings.kafka_security_protocol.startswith("SASL") else {}
    return {name: value for name, value in (options | of_sasl).items() if value is not None}


def _sasl(settings: Settings) -> dict[str, Any]:
    mechanism = settings.kafka_sasl_mechanism
    if mechanism in BY_TOKEN:
        token, extra = token_source(settings), extensions(settings)
        token()  # in the client's own thread, which makes the later calls, a failure would be only a time-out
        return {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: (*token(), "", extra)}
    if mechanism == "GSSAPI":
        _require_kerberos()
        return {
            "sasl.mechanism": mechanism,
            "sasl.kerberos.service.name": settings.kafka_kerberos_service,
            "sasl.kerberos.principal": settings.kafka_kerberos_principal,
            "sasl.kerberos.keytab": settings.kafka_kerberos_keytab,
            # With no keytab there is nothing to run `kinit` with, and the ticket cache is its owner's to renew.
            "sasl.kerberos.min.time.before.relogin": None if settings.kafka_kerberos_keytab else 0,
        }
    if not (settings.kafka_sasl_username and settings.kafka_sasl_password):
        raise UsageError(f"{mechanism} needs DECISIS_KAFKA_SASL_USERNAME and DECISIS_KAFKA_SASL_PASSWORD.")
    return {
        "sasl.mechanism": mechanism,
        "sasl.username": settings.kafka_sasl_username,
        "sasl.password": revealed(settings.kafka_sasl_password),
    }


def _require_kerberos() -> None:
    try:
        Producer({"builtin.features": "sasl_gssapi", "log_level": 0})
    except KafkaException:
        raise UsageError(
            "This confluent-kafka has no Kerberos, as none of its wheels on PyPI has. Build it against a librdkafka "
            "that has GSSAPI (docs/kafka.md#kerberos), or use another DECISIS_KAFKA_SASL_MECHANISM."
        ) from None


def _refuse_unused(settings: Settings) -> None:
    """Whoever gives a certificate or a login believes that it is used, and PLAINTEXT would silently use neither."""
    protocol, mechanism = settings.kafka_security_protocol, settings.kafka_sasl_mechanism
    given = {
        name: mechanisms
        for start, mechanisms in _MECHANISMS.items()
        for name in settings.__struct_fields__
        if name.startswith(start) and getattr(settings, name)
    }
    tls = any((settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file)) and "SSL" not in protocol
    if tls or (given and "SASL" not in protocol):
        unused, meant = "certificate" if tls else "SASL login", "SASL_SSL" if given or "SASL" in protocol else "SSL"
        raise UsageError(
            f"DECISIS_KAFKA_SECURITY_PROTOCOL is {protocol}, which would not use the {unused} that is set. "
            f"Set it to {meant}, or unset the {unused}."
        )
    for name, mechanisms in given.items():
        if mechanism not in mechanisms:
            raise UsageError(
                f"DECISIS_KAFKA_SASL_MECHANISM is {mechanism}, which would not use {variable(name)}. "
                f"Set it to {mechanisms[0]}, or unset the other."
            )
    if settings.kafka_key_file and not settings.kafka_cert_file:
        raise UsageError("DECISIS_KAFKA_KEY_FILE needs DECISIS_KAFKA_CERT_FILE too.")

"""The Faust application: it folds the topic of summaries into a windowed table, and a table of canaries."""

import asyncio
import json
import ssl
import time
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

import faust
import msgspec
import structlog
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError
from faust.auth import Credentials, OAuthCredentials

from decisis.workers.monitor.window import Sums, added, sums_of
from infra.kafka.client import group_id
from infra.kafka.login import BY_TOKEN
from infra.kafka.tokens import extensions, token_source
from infra.kafka.topics import Topics
from infra.settings import Settings, required
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE
from schemas.rollout import Summary

_STEPS_IN_WINDOW = 30
_decode = msgspec.json.Decoder(Summary).decode


class Stream:
    """Make it inside the event loop that will run it."""

    def __init__(self, settings: Settings, window_seconds: int, folder: Path) -> None:
        self._window_seconds = window_seconds
        self.fault: Exception | None = None
        """Why the fold failed. Faust would start it again for ever, losing a summary each time."""
        folder.mkdir(parents=True, exist_ok=True)
        servers = required(settings.kafka, "DECISIS_KAFKA").split(",")
        self.app = app = faust.App(
            group_id(settings, "monitor"),
            broker=[f"kafka://{server.strip().rpartition('://')[2]}" for server in servers],
            broker_credentials=credentials(settings),
            broker_client_id=settings.namespace,
            broker_session_timeout=settings.session_timeout_ms / 1000,
            broker_heartbeat_interval=settings.session_timeout_ms / 10_000,
            broker_commit_interval=1,
            store="memory://",
            datadir=folder,
            topic_partitions=1,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_recovery_delay=0,
            web_enabled=False,
            web_bind="127.0.0.1",
        )
        step = max(1, window_seconds // _STEPS_IN_WINDOW)
        self._rates: Any = app.Table("rates", default=dict, partitions=1).tumbling(step, expires=window_seconds + step)
        self._canaries: Any = app.Table("canaries", default=dict, partitions=1)
        summaries = app.topic(Topics(settings).name("summaries"), value_serializer="raw", allow_empty=True)

        @app.agent(summaries, name="fold")
        async def fold(values: AsyncIterable[bytes | None]) -> None:
            async for value in values:
                try:
                    self._add(value or b"")
                except Exception as error:
                    self.fault = error
                    raise

    @property
    def ready(self) -> bool:
        tables: Any = self.app.tables
        return bool(tables.recovery.completed.is_set()) and not self.app.rebalancing

    def window(self) -> dict[tuple[str, ...], Sums]:
        """The sums of the last window, by tenant and program."""
        oldest = time.time() - self._window_seconds
        sums: dict[tuple[str, ...], Sums] = {}
        for (key, (_, end)), part in list(self._rates.table.data.items()):
            if end > oldest:
                labels = tuple(json.loads(key))
                sums[labels] = added(sums.get(labels, {}), part)
        return sums

    def canaries(self) -> dict[str, Sums]:
        return dict(self._canaries.data.items())

    def _add(self, value: bytes) -> None:
        try:
            summary = _decode(value)
        except UNREADABLE:
            structlog.get_logger(worker="monitor").error("unreadable summary passed over")
            return
        for counts in summary.counts:
            self._rates[json.dumps([counts.tenant, counts.program])].apply(added, sums_of(counts))
            if counts.canary:
                part = {"compared": counts.compared, "mismatched": counts.mismatched}
                self._canaries[counts.canary] = added(self._canaries[counts.canary], part)


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Asked for each connection. This client cannot renew a session, so it connects again when the broker ends one."""

    def __init__(self, settings: Settings) -> None:
        self._token, self._extensions = token_source(settings), extensions(settings)

    async def token(self) -> str:
        try:
            return (await asyncio.to_thread(self._token)).text
        except Unavailable as error:
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._extensions


def credentials(settings: Settings) -> Credentials | None:
    """The workers' TLS and SASL settings, as Faust's client takes them."""
    protocol, context = settings.kafka_security_protocol, None
    if protocol.endswith("SSL"):
        try:
            context = ssl.create_default_context(cafile=settings.kafka_ca_file)
            if settings.kafka_cert_file:
                password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
                context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
        except OSError as error:
            raise UsageError(f"Cannot use DECISIS_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE: {error}") from None
    if protocol.startswith("SASL"):
        if settings.kafka_sasl_mechanism in BY_TOKEN:
            return OAuthCredentials(oauth_cb=_Tokens(settings), ssl_context=context)
        if settings.kafka_sasl_mechanism == "GSSAPI":  # from the ticket cache, which librdkafka's clients fill
            service = settings.kafka_kerberos_service or "kafka"
            return faust.GSSAPICredentials(kerberos_service_name=service, ssl_context=context)
        return faust.SASLCredentials(
            username=required(settings.kafka_sasl_username, "DECISIS_KAFKA_SASL_USERNAME"),
            password=required(settings.kafka_sasl_password, "DECISIS_KAFKA_SASL_PASSWORD").get_secret_value(),
            ssl_context=context,
            mechanism=settings.kafka_sasl_mechanism,
        )
    return faust.SSLCredentials(context) if context else None

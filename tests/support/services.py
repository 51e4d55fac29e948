"""The servers that tests run against, and a namespace of its own on them for each test."""

import os
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from infra.clickhouse.access import masked_databases, restricted_database
from infra.local import software
from infra.local.errors import MissingSoftware
from infra.settings import Settings, revealed

RESTRICTED_URL = "DECISIS_CLICKHOUSE_RESTRICTED_URL"


@dataclass(frozen=True)
class Services:
    kind: str
    """`local`, `containers` or `external`."""
    environment: dict[str, str]

    def restricted_url(self, settings):
        """The restricted auditor's login, on the masked views of these settings' database."""
        return _with_database(self.environment[RESTRICTED_URL], restricted_database(settings.namespace))


def unavailable(reason):
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"With CI=true no test skips for want of a service. {reason}", pytrace=False)
    pytest.skip(reason)


def require_local_software():
    """For tests that start real servers of their own."""
    try:
        software.kafka_classpath()
        software.java()
        software.redis_server()
        software.clickhouse()
    except MissingSoftware as error:
        unavailable(f"Needs real servers: {error}")


@contextmanager
def fresh_settings(services, home, **overrides):
    """Settings for an empty, unmigrated namespace. Its topics, groups, databases and keys are removed afterwards."""
    namespace = f"decisis_t{secrets.token_hex(5)}"
    given = Settings.of(os.environ, services.environment)
    values = {}
    for name in ("clickhouse_url", "clickhouse_auditor_url", "clickhouse_admin_url"):
        values[name] = _with_database(revealed(getattr(given, name)), namespace)
    # Servers that are already up may have no erasing login. The test of that login skips on them.
    eraser = given.clickhouse_eraser_url or given.clickhouse_admin_url
    values["clickhouse_eraser_url"] = _with_database(revealed(eraser), namespace)
    Path(home).mkdir(parents=True, exist_ok=True)
    values |= {"home": home, "namespace": namespace, "partitions": 2}
    values |= {"session_timeout_ms": 6000, "transaction_timeout_ms": 15_000}
    settings = given.replace(**values | overrides)
    try:
        yield settings
    finally:
        _drop_databases(settings)
        _delete_keys(settings)
        _delete_topics_and_groups(settings)


def environment_of(settings):
    """The whole environment of a subprocess that is to use these settings."""
    return os.environ | settings.variables()


def _with_database(url, database):
    return urlsplit(url)._replace(path=f"/{database}").geturl()


def _drop_databases(settings):
    import clickhouse_connect

    url = _with_database(revealed(settings.clickhouse_admin_url), "system")
    trust = {"ca_cert": str(settings.clickhouse_ca_file)} if settings.clickhouse_ca_file else {}
    with clickhouse_connect.get_client(dsn=url, **trust) as client:
        for database in (*masked_databases(settings.namespace), settings.namespace):
            client.command(f"DROP DATABASE IF EXISTS {database} SYNC")


def _delete_keys(settings):
    import redis

    trust = {"ssl_ca_certs": str(settings.redis_ca_file)} if settings.redis_ca_file else {}
    with redis.Redis.from_url(revealed(settings.redis_url), **trust) as client, client.pipeline(False) as batch:
        for key in client.scan_iter(match=f"*{settings.namespace}*", count=5000):
            batch.unlink(key)
        batch.execute()


def _delete_topics_and_groups(settings):
    from concurrent.futures import wait

    from confluent_kafka.admin import AdminClient

    admin = AdminClient({"bootstrap.servers": settings.kafka})
    topics = [name for name in admin.list_topics(timeout=30).topics if name.startswith(settings.namespace)]
    listed = admin.list_consumer_groups(request_timeout=30).result().valid
    groups = [group.group_id for group in listed if group.group_id.startswith(settings.namespace)]
    if groups:  # One that still counts a killed member is refused. The broker expires it later.
        wait(admin.delete_consumer_groups(groups).values())
    if topics:
        wait(admin.delete_topics(topics).values())

"""The fixtures that other tests trust."""

import os
import subprocess
import sys

import clickhouse_connect
import pytest
import redis
from confluent_kafka.admin import AdminClient, NewTopic

from infra.local.processes import wait_until
from infra.local.stack import LocalStack
from infra.settings import Settings
from tests.support.services import environment_of, fresh_settings, unavailable


def test_a_test_sees_neither_the_users_home_nor_their_servers():
    settings = Settings.load()
    assert settings.home.name.startswith("decisis-test-")
    assert (settings.kafka, settings.redis_url, settings.clickhouse_url) == (None, None, None)


def test_a_subprocess_gets_the_same_settings(settings):
    code = "from infra.settings import *; s = Settings.load(); print(repr(s), s.redis_url.get_secret_value())"
    seen = subprocess.check_output([sys.executable, "-c", code], env=environment_of(settings), text=True)
    assert seen.strip() == f"{settings!r} {settings.redis_url.get_secret_value()}"


def test_a_namespace_leaves_nothing_behind(services, tmp_path):
    with fresh_settings(services, tmp_path) as settings:
        name = settings.namespace
        kafka = AdminClient({"bootstrap.servers": settings.kafka})
        kafka.create_topics([NewTopic(f"{name}.intake", 1)])[f"{name}.intake"].result()
        assert wait_until(lambda: f"{name}.intake" in kafka.list_topics(timeout=10).topics, 10)
        cache = redis.Redis.from_url(settings.redis_url.get_secret_value())
        cache.set(f"{name}:open", 1)
        url = settings.clickhouse_admin_url.get_secret_value()
        clickhouse = clickhouse_connect.get_client(dsn=url, database="system")
        clickhouse.command(f"CREATE DATABASE {name}")
    assert wait_until(lambda: f"{name}.intake" not in kafka.list_topics(timeout=10).topics, 10)
    assert not cache.exists(f"{name}:open")
    assert clickhouse.command(f"EXISTS DATABASE {name}") == 0


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_service_skips_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setitem(os.environ, "CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="No Kafka") as raised:
        unavailable("No Kafka")
    assert raised.type is outcome


def test_a_test_that_asks_for_no_server_cannot_start_one(request, tmp_path):
    assert not request.node.get_closest_marker("server")
    with pytest.raises(pytest.fail.Exception, match="takes the fixture"):
        LocalStack(tmp_path).redis.start()

"""Real servers, in homes of their own."""

import socket
import stat
from contextlib import contextmanager

import clickhouse_connect
import psutil
import pytest
import redis
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from infra.clickhouse.client import Client
from infra.local import clickhouse
from infra.local.errors import StartFailed
from infra.local.stack import LocalStack, running_environment
from infra.local.state import HOST
from infra.settings import STACK_FILE
from schemas.errors import UsageError


@contextmanager
def running(stack):
    try:
        stack.start()
        yield stack
    finally:
        stack.stop()


@pytest.fixture(scope="module")
def stack(local_software, tmp_path_factory):
    with running(LocalStack(tmp_path_factory.mktemp("stack") / "a home, with 'odd' 100% é characters?")) as stack:
        yield stack


def without_kafka(home):
    stack = LocalStack(home)
    stack.brokers.clear()  # it is slow to start
    return stack


def kafka_of(stack):
    return {"bootstrap.servers": stack.environment()["DECISIS_KAFKA"], "log_level": 0}


def create_topic(stack, topic, partitions=1):
    admin = AdminClient(kafka_of(stack))
    admin.create_topics([NewTopic(topic, partitions, len(stack.brokers))])[topic].result()


def produce(stack, topic, value, partition=0):
    reports = []
    producer = Producer(kafka_of(stack) | {"enable.idempotence": True})
    producer.produce(topic, value, partition=partition, on_delivery=lambda error, _: reports.append(error))
    producer.flush(90)
    assert reports == [None]


def consume(stack, topic, count, partition=0):
    consumer = Consumer(kafka_of(stack) | {"group.id": "test"})
    consumer.assign([TopicPartition(topic, partition, 0)])
    try:
        return [message.value() for message in consumer.consume(count, 90)]
    finally:
        consumer.close()


def sql(stack, query):
    url = stack.environment()["DECISIS_CLICKHOUSE_ADMIN_URL"]
    with clickhouse_connect.get_client(dsn=url, database="system") as client:
        return client.command(query)


def test_servers_listen_on_loopback_only(stack):
    for service in stack.services:
        listening = [c.laddr for c in psutil.Process(service.pid).net_connections() if c.status == psutil.CONN_LISTEN]
        assert {address.ip for address in listening} == {HOST}
        assert service.port in {address.port for address in listening}


def test_redis_and_clickhouse_need_their_passwords(stack):
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(f"redis://{HOST}:{stack.redis.port}").ping()
    with pytest.raises(clickhouse_connect.driver.exceptions.DatabaseError, match=r"(?i)authentication|password"):
        clickhouse_connect.get_client(host=HOST, port=stack.clickhouse.port, username="admin", password="")


def test_clickhouse_refuses_to_write_well_before_its_disk_is_full(stack):
    """Its engine would acknowledge an insert whose files could not be written."""
    assert sql(stack, "SELECT keep_free_space FROM system.disks WHERE name = 'default'") == 512 * 2**20


def test_only_the_owner_can_read_the_home(stack):
    assert stat.S_IMODE(stack.home.stat().st_mode) == 0o700
    for name in (STACK_FILE, "stack.json", "redis/redis.conf", "logs/kafka-1.log"):
        assert stat.S_IMODE((stack.home / name).stat().st_mode) == 0o600, name


def test_kafka_creates_no_topic_by_itself(stack):
    admin, broker = AdminClient(kafka_of(stack)), ConfigResource("broker", "1")
    assert admin.describe_configs([broker])[broker].result()["auto.create.topics.enable"].value == "false"


def test_starting_twice_changes_nothing(stack):
    before = [service.pid for service in stack.services]
    LocalStack(stack.home).start()
    assert [service.pid for service in stack.services] == before
    assert running_environment(stack.home) == stack.environment()


@pytest.mark.slow
def test_killed_servers_come_back_on_their_ports_with_their_data(stack):
    environment = stack.environment()
    create_topic(stack, "kept")
    produce(stack, "kept", b"before")
    redis.Redis.from_url(stack.redis.url).set("kept", "before")
    sql(stack, "CREATE DATABASE kept")
    durable = "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"
    sql(stack, f"CREATE TABLE kept.rows ENGINE = MergeTree ORDER BY () {durable} AS SELECT 'before' AS value")

    for service in stack.services:
        service.kill()
        assert not service.answers()
    assert running_environment(stack.home) == {}
    stack.redis.start()
    stack.start()

    assert stack.environment() == environment
    assert consume(stack, "kept", 1) == [b"before"]
    assert redis.Redis.from_url(stack.redis.url).get("kept") == b"before"
    assert sql(stack, "SELECT value FROM kept.rows") == "before"


def test_a_running_clickhouse_of_an_earlier_release_is_restarted_with_the_new_logins(stack, monkeypatch):
    def eraser():
        return Client(stack.environment()["DECISIS_CLICKHOUSE_ERASER_URL"], select_database=False)

    stack.clickhouse.stop()
    (stack.clickhouse.folder / "users.d" / "eraser.xml").unlink()
    with monkeypatch.context() as earlier:
        earlier.delitem(clickhouse._FILES, "users.d/eraser.xml")
        stack.clickhouse.start()
    with pytest.raises(UsageError, match="refused the login"):
        eraser().rows("SELECT 1")
    others = [service.pid for service in (stack.kafka, stack.redis)]
    stack.start()
    assert eraser().is_granted("ALTER DELETE")
    assert [service.pid for service in (stack.kafka, stack.redis)] == others


def test_a_server_whose_port_was_taken_moves(stack):
    port = stack.redis.port
    stack.redis.stop()
    with socket.create_server((HOST, port)):
        stack.start()
    assert stack.redis.port != port
    assert redis.Redis.from_url(running_environment(stack.home)["DECISIS_REDIS_URL"]).ping()


def test_a_second_home_is_apart_from_the_first(stack, tmp_path):
    with running(without_kafka(tmp_path)) as other:
        redis.Redis.from_url(other.redis.url).set("whose", "other")
        pids = [service.pid for service in other.services]
    assert not any(map(psutil.pid_exists, pids))
    assert not (tmp_path / STACK_FILE).exists()
    assert redis.Redis.from_url(stack.redis.url).get("whose") is None
    assert all(service.answers() for service in stack.services)


def test_a_failed_start_quotes_the_log_and_leaves_nothing_running(local_software, tmp_path):
    journal = tmp_path / "redis" / "appendonlydir"
    journal.mkdir(parents=True)
    (journal / "appendonly.aof.manifest").write_text("damaged\n")
    stack = without_kafka(tmp_path)
    with pytest.raises(StartFailed, match=r"(?s)redis exited as it started.*manifest"):
        stack.start()
    assert [service.pid for service in stack.services] == [None, None]
    assert not (tmp_path / STACK_FILE).exists()


@pytest.mark.slow
def test_three_brokers_keep_every_message_when_one_is_killed(local_software, tmp_path):
    with running(LocalStack(tmp_path, brokers=3)) as stack:
        create_topic(stack, "copied", partitions=3)
        for partition in range(3):
            produce(stack, "copied", b"before", partition)
        stack.brokers[0].kill()
        for partition in range(3):
            produce(stack, "copied", b"after", partition)
            assert consume(stack, "copied", 2, partition) == [b"before", b"after"]
        stack.brokers[0].start()
        assert stack.brokers[0].answers()

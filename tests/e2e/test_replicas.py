"""New topics take their replicas from the cluster, and `status` names those that have too few."""

import json

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from infra.kafka import client
from infra.kafka.creation import create_topics
from infra.kafka.topics import NAMES, Topics
from infra.local.kafka import Broker
from infra.local.stack import LocalStack
from schemas.errors import UsageError
from tests.support.pipeline import eventually
from tests.support.rollouts import decisis
from tests.support.services import Services, fresh_settings


def copies(settings):
    """Each pair of replicas and `min.insync.replicas` that a topic has."""
    admin = client.admin(settings)
    resources = [ConfigResource(ResourceType.TOPIC, f"{settings.namespace}.{name}") for name in NAMES]
    topics = admin.list_topics(timeout=30).topics
    return {
        (len(partition.replicas), int(future.result()["min.insync.replicas"].value))
        for resource, future in admin.describe_configs(resources).items()
        for partition in topics[resource.name].partitions.values()
    }


def warnings_of(settings):
    return [
        each
        for each in json.loads(decisis("status", "--json", settings=settings).out)["warnings"]
        if "replicas" in each
    ]


def test_more_replicas_than_brokers_are_refused_and_fewer_than_asked_for_are_named(settings):
    greedy = settings.replace(replication=99)
    with pytest.raises(UsageError, match="set DECISIS_REPLICATION to the number"):
        create_topics(greedy)
    create_topics(settings)
    assert Topics(settings).replica_shortfalls() == []
    (warning,) = Topics(greedy).replica_shortfalls()
    assert f"of 99: {settings.namespace}.intake, " in warning


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_on_three_brokers_topics_get_three_replicas_and_status_names_any_with_fewer(
    local_software, tmp_path, monkeypatch, request
):
    stock = Broker.configuration  # Kafka's own defaults, which the local stack raises
    defaults = {"default.replication.factor": 1, "min.insync.replicas": 1}
    monkeypatch.setattr(Broker, "configuration", lambda broker: stock(broker) | defaults)
    stack = LocalStack(tmp_path / "stack", brokers=3)
    request.addfinalizer(stack.stop)
    stack.start()
    services = Services("local", stack.environment())
    with fresh_settings(services, tmp_path / "home", replication=None) as settings:
        admin, ours = client.admin(settings), [f"{settings.namespace}.{name}" for name in NAMES]

        def delete(names):
            for deleted in admin.delete_topics(names).values():
                deleted.result()
            eventually(lambda: not set(names) & set(admin.list_topics(timeout=30).topics))

        migrate(local_actor(), settings)
        assert (copies(settings), warnings_of(settings)) == ({(3, 2)}, [])

        assert decisis("backup", tmp_path / "saved", settings=settings).code == 0
        delete(ours)
        assert decisis("restore", tmp_path / "saved", settings=settings).code == 0
        assert copies(settings) == {(3, 2)}

        dlq, traces = f"{settings.namespace}.dlq", f"{settings.namespace}.traces"
        delete([dlq])
        create_topics(settings.replace(replication=1))
        lax = ConfigEntry("min.insync.replicas", "1", incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource(ResourceType.TOPIC, traces, incremental_configs=[lax])
        admin.incremental_alter_configs([change])[change].result()
        few, unconfirmed = eventually(lambda: len(found := warnings_of(settings)) == 2 and found)
        assert f"1 of 3: {dlq}." in few and f"min.insync.replicas is 1: {traces}." in unconfirmed
        assert f"Warning: {few}" in " ".join(decisis("status", settings=settings).out.split())

        delete([dlq])
        stack.brokers[2].kill()
        eventually(lambda: len(client.admin(settings).list_topics(timeout=30).brokers) == 2)
        eventually(lambda: create_topics(settings))
        stack.start()
        assert {replicas for replicas, _ in copies(settings)} == {3}

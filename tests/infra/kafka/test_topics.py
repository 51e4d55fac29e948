"""What no broker of the tests can be made to say. tests/e2e/test_secured_kafka.py has the rest."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException, Uuid

from infra.kafka import creation, versions
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.errors import UsageError


def done(value):
    future = Future()
    future.set_exception(value) if isinstance(value, Exception) else future.set_result(value)
    return future


def topics_of(**admin):
    topics = Topics(Settings())
    topics.admin = SimpleNamespace(**admin)
    return topics


@pytest.mark.parametrize("ask", [Topics.check, lambda topics: topics.ids(["intake"])])
def test_a_cluster_without_topic_ids_is_refused(ask):
    described = SimpleNamespace(topic_id=Uuid(0, 0), partitions=[0])
    topics = topics_of(describe_topics=lambda asked, **_: dict.fromkeys(asked.topic_names, done(described)))
    with pytest.raises(UsageError, match=r"gives decisis\.intake no topic id"):
        ask(topics)


def test_only_the_optional_setting_that_is_refused_is_left_out():
    made, refusal = {}, KafkaException(KafkaError(KafkaError.INVALID_CONFIG))

    def create_topics(new, **_):
        made.update({each.topic: each.config for each in new if "min.insync.replicas" not in each.config})
        return {each.topic: done(None if each.topic in made else refusal) for each in new}

    kept = {"retention.ms": "1", "segment.ms": "2", "unclean.leader.election.enable": "false"}
    creation._create(topics_of(create_topics=create_topics), {"dlq": (1, kept | {"min.insync.replicas": "2"})}, 3)
    assert made == {"decisis.dlq": kept}


def test_a_broker_with_a_setting_of_a_later_version_is_named():
    def describe_configs(asked, **_):
        shown = {"1": {}, "2": {"cordoned.log.dirs": SimpleNamespace(value="")}}
        return {each: done(shown[each.name]) for each in asked}

    cluster = SimpleNamespace(brokers=[1, 2])
    (warning,) = versions.version_warnings(
        topics_of(list_topics=lambda **_: cluster, describe_configs=describe_configs)
    )
    assert "4.3 or later runs on broker 2." in warning

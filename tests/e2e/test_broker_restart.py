"""Long-lived clients, and open transactions, outlast a restart of Kafka."""

from contextlib import suppress
from threading import Event

import pytest
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import NewTopic

from infra.kafka import client
from infra.kafka.creation import create_topics
from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.kafka.transactions import Transactions
from infra.local.stack import LocalStack
from infra.settings import Settings
from schemas.errors import Unavailable
from tests.support.pipeline import eventually


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_offsets_can_be_read_and_committed_after_their_coordinator_has_restarted(local_software, tmp_path, monkeypatch):
    (broker,) = LocalStack(tmp_path).brokers
    try:
        broker.start()
        settings = Settings(home=tmp_path, kafka=broker.address, partitions=1)
        with Reader(settings) as reader:
            create_topics(settings)
            groups = Groups(settings, reader)

            def unread():
                with suppress(Unavailable):
                    return groups.unread("parse", "intake")

            def commit(transactions, offset):
                transactions.commit([], [TopicPartition("decisis.traces", 0, offset)], membership)

            eventually(unread)
            membership = client.consumer(settings, "recorder").consumer_group_metadata()
            usual, producer = Transactions(settings, "usual", Event()), client.producer
            # This one forgets the dead broker, as any does where the rest of a cluster stops listing it.
            forgetful = {"metadata.recovery.strategy": "rebootstrap"}
            monkeypatch.setattr(client, "producer", lambda settings, options: producer(settings, options | forgetful))
            stranded = Transactions(settings, "stranded", Event())
            commit(usual, 1)
            commit(stranded, 2)

            broker.kill()
            assert unread() is None
            broker.start()
            assert eventually(unread) == {0: (0, 0)}
            commit(usual, 3)
            with suppress(KafkaException):  # It must not hang.
                commit(stranded, 4)
            stranded.close()
            commit(Transactions(settings, "stranded", Event()), 5)
            assert eventually(lambda: reader.committed("recorder", "traces") == {0: 5})
    finally:
        broker.kill()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_transaction_that_ends_while_its_partition_has_no_leader_does_not_stay_open(local_software, tmp_path):
    """A test of the broker itself, which some of its versions fail: see docs/kafka.md."""
    stack = LocalStack(tmp_path, brokers=3)
    try:
        stack.start()
        settings = Settings(home=tmp_path, kafka=stack.environment()["DECISIS_KAFKA"], transaction_timeout_ms=20_000)
        admin, topic, doomed = client.admin(settings), "decisis.decisions", stack.brokers[2]
        admin.create_topics([NewTopic(topic, 1, replica_assignment=[[doomed.node]])])[topic].result()
        producer = client.producer(settings, {"transactional.id": "first", "message.timeout.ms": 60_000})
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce(topic, b"aborted")
        assert producer.flush(60) == 0

        def leader():
            with suppress(KafkaException):
                return client.admin(settings).list_topics(topic, 3).topics[topic].partitions[0].leader

        doomed.kill()
        eventually(lambda: leader() == -1)
        with suppress(KafkaException):  # A sound broker holds the abort until the partition is back.
            client.producer(settings, {"transactional.id": "first"}).init_transactions(15)
        doomed.start()
        eventually(lambda: leader() == doomed.node)
        client.deliver_all(client.producer(settings), [client.Output(topic, None, b"later")])

        with Reader(settings) as reader:
            assert [message.value() for message in reader.read("decisions")] == [b"later"]
    finally:
        stack.stop()

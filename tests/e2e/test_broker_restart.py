"""Long-lived clients outlast a restart of Kafka."""

from contextlib import suppress
from threading import Event

import pytest
from confluent_kafka import KafkaException, TopicPartition

from infra.kafka import client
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
            reader.topics.create()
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
            assert eventually(lambda: groups.unread("recorder", "traces")[0][0] == 5)
    finally:
        broker.kill()

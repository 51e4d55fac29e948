"""Long-lived clients outlast a restart of Kafka."""

from contextlib import suppress

import pytest

from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.local.stack import LocalStack
from infra.settings import Settings
from schemas.errors import Unavailable
from tests.support.pipeline import eventually


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_sweeper_can_read_group_offsets_again_after_their_coordinator_has_restarted(local_software, tmp_path):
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

            eventually(unread)
            broker.kill()
            assert unread() is None
            broker.start()
            assert eventually(unread) == {0: (0, 0)}
    finally:
        broker.kill()

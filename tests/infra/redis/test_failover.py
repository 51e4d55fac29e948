"""A real primary and its replica change places behind one address, and the old connections stay open."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from infra.local.processes import wait_until
from infra.redis.client import connect
from infra.redis.jobs import JobStates
from infra.redis.leases import Leases
from infra.redis.tracker import Mark, Tracker
from infra.settings import Settings
from schemas.errors import Unavailable
from tests.support.redis_servers import redis_server
from tests.support.relay import Relay

AT_ONCE = ("--repl-diskless-sync", "no")


@pytest.fixture
def pair(local_software, tmp_path):
    with (
        redis_server(tmp_path / "old", *AT_ONCE) as old,
        redis_server(tmp_path / "new", *AT_ONCE, "--replicaof", "127.0.0.1", str(old.port)) as new,
        closing(Relay(old.port)) as front,
    ):
        assert wait_until(lambda: new.info("replication")["master_link_status"] == "up", 30)
        yield SimpleNamespace(
            old=old, new=new, front=front, settings=Settings(redis_url=f"redis://127.0.0.1:{front.port}/0")
        )


def fail_over(pair):
    pair.new.replicaof("NO", "ONE")
    pair.old.replicaof("127.0.0.1", pair.new.port)
    pair.front.target = pair.new.port


def test_a_script_a_transaction_and_a_command_all_reach_the_new_primary(pair):
    tracker, leases, jobs = Tracker(pair.settings), Leases(pair.settings), JobStates(pair.settings)
    tracker.open([Mark("a", "t:0:1")]), leases.take([("t:0:1", 1)]), jobs.put("a", b"1")
    fail_over(pair)
    tracker.open([Mark("b", "t:0:2")]), jobs.put("b", b"2")
    assert leases.take([("t:0:2", 1)]) == [("t:0:2", 1)]
    assert pair.new.exists("decisis:1:trace:b", "decisis:1:replay:t:0:2:1", "decisis:1:job:b") == 3


def test_idle_connections_leave_the_old_primary_too(pair):
    client = connect(pair.settings)
    pool = client.connection_pool
    for connection in [pool.get_connection() for _ in range(3)]:
        pool.release(connection)
    fail_over(pair)
    client.set("key", "1")
    held = [pool.get_connection() for _ in range(2)]
    assert client.info("replication")["role"] == "master"
    for connection in held:
        pool.release(connection)


def test_an_address_that_still_leads_to_a_replica_is_an_outage_that_passes(pair):
    tracker = Tracker(pair.settings)
    fail_over(pair)
    pair.front.target = pair.old.port
    with pytest.raises(Unavailable, match="replica"):
        tracker.open([Mark("a", "t:0:1")])
    pair.front.target = pair.new.port
    tracker.open([Mark("a", "t:0:1")])
    assert tracker.states("a") == {"t:0:1": "open"}


def test_the_open_set_is_built_again_once_after_a_failover_that_lost_writes(pair):
    tracker = Tracker(pair.settings)
    tracker.end_rebuild(tracker.begin_rebuild())
    assert wait_until(lambda: pair.new.get("decisis:1:built") == "yes", 30)
    pair.new.replicaof("NO", "ONE")
    tracker.open([Mark("lost", "t:0:1")])
    assert tracker.begin_rebuild() is None
    fail_over(pair)
    assert (pair.new.get("decisis:1:built"), pair.new.exists("decisis:1:open")) == ("yes", 0)
    token = tracker.begin_rebuild() or tracker.begin_rebuild()  # the first may only find that its server was demoted
    assert token is not None
    tracker.end_rebuild(token)
    assert tracker.begin_rebuild() is None

"""Each finding is caused on a real server, and its advice is followed."""

import re
import signal
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from decisis.operations.doctor import findings, redis
from infra.identity.sessions import Person, Sessions
from infra.redis import access
from infra.redis.jobs import JobStates
from infra.redis.leases import Leases
from infra.redis.proposals import ProposalStore
from infra.redis.topic_ids import KnownTopicIds
from infra.redis.tracker import Mark, Tracker
from infra.settings import IdentitySettings, Settings
from tests.support.doctor import commands, faults
from tests.support.redis_servers import redis_server


@pytest.fixture
def server(local_software, tmp_path):
    with redis_server(tmp_path / "redis", "--appendonly", "yes") as running:
        running.settings = Settings(redis_url=f"redis://127.0.0.1:{running.port}/0")
        yield running


def login(server, *rules):
    server.execute_command("ACL", "SETUSER", "ours", "on", ">s3cret", *rules)
    return Settings(redis_url=f"redis://ours:s3cret@127.0.0.1:{server.port}/1")


def follow(server, advice):
    (command,) = commands(advice)
    server.execute_command(*command.replace("<user>", "ours").split())


def test_a_sound_server_has_no_finding_and_is_not_written_to(server):
    assert {each.level for each in redis.findings(server.settings, None)} == {"ok"}
    assert server.info()["rdb_changes_since_last_save"] == 0


@pytest.mark.parametrize(
    ("check", "level", "name", "wrong", "right"),
    [
        ("eviction", "problem", "maxmemory-policy", "volatile-lru", "noeviction"),
        ("persistence", "warning", "appendonly", "no", "yes"),
    ],
)
def test_a_wrong_setting_is_named_with_the_right_one(server, check, level, name, wrong, right):
    server.config_set(name, wrong)
    assert f"`{name} {right}`" in faults(redis.findings, server.settings, level=level)[check]
    server.config_set(name, right)
    assert faults(redis.findings, server.settings, level=level) == {}


def test_a_replica_a_cluster_a_wrong_password_and_a_wrong_database_are_problems(server, tmp_path):
    with redis_server(tmp_path / "node", "--cluster-enabled", "yes") as node:
        assert "Cluster" in faults(redis.findings, Settings(redis_url=f"redis://127.0.0.1:{node.port}/0"))["role"]
        server.replicaof("127.0.0.1", node.port)
        assert "replica" in faults(redis.findings, server.settings)["role"]
    server.replicaof("NO", "ONE")
    assert faults(redis.findings, server.settings) == {}
    for url in ("redis://ours:s3cret@127.0.0.1:{}/0", "redis://127.0.0.1:{}/99"):
        found = faults(redis.findings, Settings(redis_url=url.format(server.port)))
        assert list(found) == ["login"] and "s3cret" not in found["login"]


def test_the_advised_rules_let_a_worker_do_all_its_work_and_forge_nothing(server):
    settings = login(server, "+select")
    follow(server, faults(redis.findings, settings, "sweeper")["access"].rpartition("As ")[2])
    assert faults(redis.findings, settings, "sweeper") == faults(redis.findings, settings, "sweeper", "warning") == {}

    tracker, first, again = Tracker(settings), Mark("a", "t:0:1"), Mark("b", "t:0:2", 1)
    tracker.end_rebuild(tracker.begin_rebuild())
    tracker.open([first, again]), tracker.note_redrives([again]), tracker.abandon([first])
    assert (tracker.summary().open, len(tracker.overdue(-10, 9)), tracker.states("a")) == (2, 1, {"t:0:1": "open"})
    tracker.start_over(), tracker.close([first]), tracker.forget([again])
    KnownTopicIds(settings).write({"intake": "1"})
    assert (tracker.summary().open, KnownTopicIds(settings).read()) == (0, {"intake": "1"})

    assert "decisis:1:session:*" in faults(redis.findings, settings, "serve")["access"]


class Waiting(msgspec.Struct):
    id: str
    expires_at: datetime
    status: str = "done"


def test_the_advised_rules_let_the_server_do_all_its_work(server):
    settings = login(server, "+@all", "-hset", "~decisis:1:open")
    follow(server, faults(redis.findings, settings)["access"])
    assert faults(redis.findings, settings) == {}
    assert "forge" in faults(redis.findings, settings, "parse", "warning")["access"]
    login(server, "nocommands", "+select", "+info")
    follow(server, faults(redis.findings, settings)["access"])

    sessions, person = Sessions(settings, IdentitySettings()), Person({}, is_verified=False)
    token = sessions.open(person)
    assert sessions.find(token, is_activity=True)
    assert sessions.take_link(sessions.add_link(person)) == person
    sessions.close(token)
    leases, jobs, proposals = Leases(settings), JobStates(settings), ProposalStore(settings)
    leases.release(leases.take([("t:0:1", 1)]))
    jobs.put("j", b'"ann"'), jobs.forget(["ann"])
    proposals.add(waiting := Waiting("p", datetime.now(UTC) + timedelta(days=1)), {}, ["ann"])
    proposals.forget(["ann"], None)
    proposals.add(waiting, {}, [])
    assert proposals.change(waiting, waiting) and (jobs.get("j"), proposals.find("q")) == (None, None)


@pytest.mark.parametrize(("ours", "level", "said"), [(-10, "warning", "10 s ahead of"), (90, "problem", "90 s behind")])
def test_a_clock_that_differs_is_told(server, monkeypatch, ours, level, said):
    monkeypatch.setattr(findings, "time", SimpleNamespace(time=lambda: time.time() + ours))
    assert said in faults(redis.findings, server.settings, level=level)["clock"]


def test_a_frozen_server_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(redis, "ANSWER_SECONDS", 0.2)
    server.process.send_signal(signal.SIGSTOP)
    assert "Timeout" in faults(redis.findings, server.settings)["answer"]


def test_every_key_that_a_module_describes_is_among_those_that_are_checked():
    modules = "".join(path.read_text() for path in Path(access.__file__).parents[1].glob("*/*.py"))
    described = set(re.findall(r"<namespace>:1:([\w-]+)", modules))
    assert described == {key.removesuffix(":*") for key in access.OF_WORKERS | access.OF_STAFF if key}

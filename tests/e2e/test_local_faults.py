"""A worker of this home is frozen, or a topic of its stack is made again."""

import json
import os
import signal
import socket

import pytest

from decisis.operations.completeness import status
from infra.local.stack import LocalStack
from infra.settings import Settings
from infra.telemetry.health import write_address
from tests.e2e.test_delivery import delete
from tests.e2e.test_up_down import user
from tests.support.pipeline import eventually

__all__ = ["user"]


def test_a_silent_worker_is_told_from_a_dead_one(tmp_path, monkeypatch):
    monkeypatch.setattr(status, "_PROBE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        card = write_address(tmp_path, ["rule-evaluate"], f"http://127.0.0.1:{silent.getsockname()[1]}")
        (fault,) = status._faults_of(card)
    assert fault.startswith(f"rule-evaluate is running, as process {os.getpid()}, but does not answer")
    assert status._faults_of(card) == []


@pytest.mark.slow
def test_a_stack_replaces_a_frozen_worker_and_reads_an_intake_that_was_made_again(local_software, user):
    user.up("--fused")
    user.run("down")  # from now on the old topic's leader epoch is above that of a new one
    frozen = user.up("--fused")["fused"]
    user.submit(*(f"old-{n}" for n in range(10)))

    os.kill(frozen, signal.SIGSTOP)
    assert f"as process {frozen}, but does not answer" in " ".join(user.run("status", code=1).split())
    assert [result["outcome"] for result in user.submit("during")] == ["eligible"]
    assert "/live has failed" in (user.home / "logs" / "supervisor.log").read_text()

    delete(Settings.of(os.environ, LocalStack(user.home).environment()), "intake")
    user.run("migrate")
    assert [result["outcome"] for result in user.submit("new-1", "new-2")] == ["eligible"] * 2
    assert len(json.loads(user.run("reconcile", "--json"))["remade_topics"]) == 1
    eventually(lambda: "topic_remade" in user.run("audit", "sql", "SELECT action FROM operator_actions"))

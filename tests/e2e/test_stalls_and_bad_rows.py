"""Workers that stall at the worst moment, and a batch that holds awkward rows."""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

import stages.segment
from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from decisis.workers.host import Host
from infra.kafka.creation import create_topics
from tests.support.pipeline import Pipeline, application, eventually, workers
from tests.support.services import environment_of

ALL = ["fused", "segment", "recorder"]

STALLING = """
import signal, sys
from decisis.workers.host import Host
from infra.clickhouse.store import Store
from infra.kafka.transactions import Transactions
from infra.settings import Settings

owner, method = {"segment": (Transactions, "commit"), "recorder": (Store, "insert_records")}[sys.argv[1]]
write = getattr(owner, method)

def stall_then_write(self, records, *rest):
    if not records:
        return write(self, records, *rest)
    signal.raise_signal(signal.SIGSTOP)
    host.stop.set()
    try:
        write(self, records, *rest)
    except Exception as error:
        print("late write:", error)
        raise
    print("late write: done")

setattr(owner, method, stall_then_write)
host = Host(Settings.load(), sys.argv[1:])
host.wait()
"""


@pytest.mark.parametrize(("name", "fate"), [("segment", "Kafka aborted the transaction"), ("recorder", "done")])
@pytest.mark.slow
def test_a_stalled_writer_that_wakes_after_its_partition_has_moved_leaves_one_row_per_decision(settings, name, fate):
    """The registrar stalls before its transaction begins, so only the group's generation can fence it."""
    migrate(local_actor(), settings)
    pipeline, hasty = Pipeline(settings), settings.replace(session_timeout_ms=1500)
    receipts = pipeline.send(application(f"r-{n}") for n in range(20))
    command = [sys.executable, "-P", "-c", STALLING, name]
    with (
        workers(settings, [other for other in ALL if other != name]),
        subprocess.Popen(command, env=environment_of(hasty), stdout=subprocess.PIPE, text=True) as stalled,
    ):
        try:
            assert os.WIFSTOPPED(os.waitpid(stalled.pid, os.WUNTRACED)[1])
            with workers(settings, [name]):
                pipeline.wait(receipts)
                stalled.send_signal(signal.SIGCONT)
                assert f"late write: {fate}" in stalled.communicate(timeout=120)[0]
                pipeline.decide([application("afterwards")])
        finally:
            stalled.kill()

    once = {f"r-{n}": 1 for n in range(20)} | {"afterwards": 1}
    for found in (pipeline.read("decisions"), pipeline.sql("SELECT request_id FROM eligibility_traces")):
        assert Counter(decision["request_id"] for decision in found) == once
    assert Counter(record["request_id"] for record in pipeline.read("traces") if record["kind"] != "action") == once


def test_a_signal_that_lands_on_another_thread_still_drains_the_workers(settings):
    """As SIGTERM can when the process is frozen: the first thread to wake takes it."""
    create_topics(settings)
    host, ignored = Host(settings, ["recorder"]), []
    before = signal.signal(signal.SIGUSR1, lambda *_: host.stop.set())

    def signal_this_thread():
        eventually(lambda: host.workers[0].joined)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        if not host.stop.wait(30):
            ignored.append(True)
            host.stop.set()

    try:
        threading.Thread(target=signal_this_thread).start()
        host.wait()
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert not ignored


def test_a_row_that_crashes_a_stage_is_the_only_letter_and_no_awkward_row_holds_up_the_recorder(migrated, monkeypatch):
    build = stages.segment.build

    def crashing(ports):
        stage = build(ports)
        return lambda envelope: 1 / 0 if envelope.identity.request_id == "crash" else stage(envelope)

    monkeypatch.setattr(stages.segment, "build", crashing)
    awkward = ["'); --", '"\\N\\', "{x:String} %s", "é😀"]
    requests = [application(text, subject_id=text) for text in (*awkward[:2], "crash", *awkward[2:])]
    unreadable = [b'{"request_id": "a\\u0000\\n", "tenant": "\\ud800"}', b'{"request_id": "\xff", "program": 1e999}']
    receipts = migrated.send([*requests, *unreadable])
    with workers(migrated.settings, ["fused"]):  # so that the registrar finds them all waiting
        eventually(lambda: sum("origin" in item for item in migrated.read("guarded")) == len(receipts))
    with workers(migrated.settings, ALL[1:]):
        migrated.wait(receipts)

    stored = migrated.sql("SELECT request_id, subject_id FROM eligibility_traces")
    assert sorted((row["request_id"], row["subject_id"]) for row in stored) == sorted(
        zip(awkward, awkward, strict=True)
    )
    letters = {row["receipt"]: row["reason_code"] for row in migrated.sql("SELECT * FROM dead_letters")}
    assert letters.keys() == {receipts[2], *receipts[-2:]}
    assert letters[receipts[2]] == "INTERNAL_ERROR"

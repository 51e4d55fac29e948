"""The hand-over's promises where it meets an upgrade, a restore or a change of mode, on the real servers."""

import threading
import uuid

import pytest

from decisis.operations.access import local_actor
from decisis.operations.backup.restore import restore
from decisis.operations.backup.take import take
from decisis.workers.build import Worker
from infra.kafka.batch_consumer import BatchConsumer
from tests.e2e.test_backup import lose_topics
from tests.e2e.test_hand_over import INNER, LAST, early, publish_late, replay, results, rewind, unread, work_off
from tests.support.pipeline import application, eventually, workers


@pytest.fixture
def settings(settings):
    return settings.replace(partitions=1)


@pytest.mark.slow
def test_lost_offsets_repeat_no_refusal_of_the_first_release_that_the_recorder_has_yet_to_store(
    migrated, monkeypatch, tmp_path
):
    settings = migrated.settings
    migrated.send([early("withdrawn"), application("a"), application("a"), b"{"])
    with monkeypatch.context() as first_release:
        first_release.setattr("infra.kafka.registrar.attempt_key", lambda *_: uuid.uuid4().hex)
        work_off(settings, "fused", "segment")
    before = results(migrated)
    publish_late(settings, tmp_path / "late")
    rewind(settings, "parse")
    migrated.send([early("new")])
    work_off(settings, "fused", "segment")

    assert results(migrated) == [*before, ("new", "decision")]


@pytest.mark.slow
def test_a_restored_docket_knows_the_replays_that_have_a_result(migrated, monkeypatch, tmp_path):
    """One replay ends as a duplicate, one as a decision and one as a letter. Their offsets are never committed."""
    settings = migrated.settings
    receipts = migrated.send([early("sent-again"), early("replayed"), b"{"])
    work_off(settings, "fused", *LAST)
    publish_late(settings, tmp_path / "late")
    migrated.send([early("sent-again")])
    work_off(settings, "fused")
    for receipt in receipts:
        replay(migrated, receipt)
    with monkeypatch.context() as crashing:
        crashing.setattr(BatchConsumer, "commit", lambda self: None)
        with workers(settings, ["fused"]):
            eventually(lambda: sum(b'"attempt":1' in m.value() for m in migrated.messages("guarded")) == 3)
    work_off(settings, *LAST)
    before = results(migrated)
    assert [kind for _, kind in before[-3:]] == ["duplicate", "decision", "MALFORMED_INPUT"]
    take(local_actor(), settings, tmp_path / "backup")
    lose_topics(settings, ["docket"])
    restore(local_actor(), settings, tmp_path / "backup")
    monkeypatch.setattr(BatchConsumer, "is_doubtful", lambda *_: False)  # as when `operators` was read before
    work_off(settings, "fused", "segment")

    assert results(migrated) == before


@pytest.mark.slow
def test_a_fused_worker_that_takes_a_partition_from_a_staged_one_lets_its_requests_go_first(migrated, monkeypatch):
    """The fused worker found the inner topics empty as it began, and is slow to join. Their workers are slower."""
    settings, consume = migrated.settings.replace(sweep_seconds=600), Worker._consume
    has_looked, may_join = threading.Event(), threading.Event()

    def late(worker, name, stop):
        if name == "fused":
            has_looked.set()
            may_join.wait(60)
        consume(worker, name, stop)

    monkeypatch.setattr(Worker, "_consume", late)
    with workers(settings, ["fused"]) as fused:
        assert has_looked.wait(60)
        migrated.send([application("one-id")])
        work_off(settings, "parse")
        migrated.send([application("one-id", earned_income="9000")])
        may_join.set()
        eventually(lambda: not unread(settings, "parse") or "staged workers" in (fused.workers[0].waiting_for or ""))
        with workers(settings, [*INNER[1:], "segment"]):
            eventually(lambda: len(results(migrated)) == 2)

    assert [decision["outcome"] for decision in migrated.read("decisions")] == ["eligible"]

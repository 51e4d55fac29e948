"""Staged workers stop with requests between the stages, and a fused worker takes over."""

import time

import pytest

from decisis.workers import draining
from infra.kafka import client
from infra.kafka.topics import Topics
from tests.support.pipeline import application, eventually, workers

FUSED = ["fused", "segment", "recorder"]
STAGED = ["parse", "condition-validate", "rule-evaluate", "kb-enrich", "guardrail"]


def leave_on(pipeline, topic, request_id, names):
    receipts = pipeline.send([application(request_id)])
    with workers(pipeline.settings, names):
        eventually(lambda: any(f'"{request_id}"'.encode() in m.value() for m in pipeline.messages(topic)))
    return receipts


@pytest.mark.slow
def test_what_waits_on_each_inner_topic_is_decided_once_and_before_what_came_later(migrated):
    receipts = []
    for stages, topic in zip((4, 3, 2, 1), ("enriched", "evaluated", "validated", "parsed"), strict=True):
        receipts += leave_on(migrated, topic, f"on-{topic}", STAGED[:stages])
    receipts += migrated.send([application("on-parsed", earned_income="9000"), application("new")])
    with workers(migrated.settings, FUSED):
        results = migrated.wait(receipts)
    assert [each.get("reason_code") or each["outcome"] for each in results] == [
        *["eligible"] * 4,
        "REQUEST_ID_CONFLICT",
        "eligible",
    ]
    assert len(migrated.traffic("guarded")) == 6


@pytest.mark.slow
def test_what_staged_workers_leave_after_the_fused_one_began_is_decided_too(migrated):
    settings = migrated.settings.replace(sweep_seconds=0.2)
    with workers(settings, FUSED), workers(settings, ["parse"]) as staged:
        eventually(lambda: staged.workers[0].positions)
        receipts = migrated.send([application(f"r-{number}") for number in range(20)])
        assert {each["outcome"] for each in migrated.wait(receipts)} == {"eligible"}
    assert migrated.messages("parsed")
    assert len(migrated.traffic("guarded")) == 20


def test_what_was_handled_long_ago_is_not_handled_again_once_kafka_forgets_the_offsets(migrated, monkeypatch):
    settings = migrated.settings
    with workers(settings, [*STAGED, "segment", "recorder"]):
        migrated.decide([application("old")])
    admin = Topics(settings).admin
    for deleted in admin.delete_consumer_groups([client.group_id(settings, name) for name in STAGED[1:]]).values():
        deleted.result()
    monkeypatch.setattr(draining, "time", type("AWeekLater", (), {"time": lambda: time.time() + 7 * 86_400}))
    with workers(settings, FUSED):
        migrated.decide([application("new")])
    assert len(migrated.messages("validated")) == 1

"""What `status` and `reconcile` say, and what the workers do, when an upstream system or an operator upsets a topic."""

import getpass
import json
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from infra.kafka import client
from infra.kafka.creation import create_topics
from infra.kafka.groups import StallWatch
from infra.kafka.reader import Reader
from infra.kafka.topics import Topics
from infra.redis.client import connect
from infra.telemetry.health import WorkerHealth
from tests.e2e.test_delivery import assert_chains_are_whole, delete
from tests.support.pipeline import Pipeline, age_out, application, encoded, eventually, workers
from tests.support.rollouts import decisis

ALL = ["fused", "segment", "recorder"]


@pytest.fixture
def settings(settings):
    return settings.replace(partitions=1)


def report(pipeline, *command):
    ran = decisis(*command, "--json", settings=pipeline.settings)
    return ran.code, json.loads(ran.out)


def leave_open(settings, **values):
    producer = client.producer(settings, {"transactional.id": f"{settings.namespace}.upstream"})
    producer.init_transactions(30)
    producer.begin_transaction()
    for topic, value in values.items():
        producer.produce(Topics(settings).name(topic), value)
    producer.flush(30)
    return producer


@pytest.mark.slow
def test_records_behind_an_open_transaction_are_in_flight_and_it_is_named(migrated):
    """Had a command waited, the broker would have ended the transaction, and it could not commit."""
    settings, intake = migrated.settings, f"{migrated.settings.namespace}.intake"
    migrated.send([application("before")])
    upstream = leave_open(settings, intake=encoded(application("open")), decisions=b"{}", traces=b"{}")
    migrated.send(application(f"behind-{n}") for n in range(6))

    code, account = report(migrated, "reconcile")
    assert (code, account["intake"], account["in_flight"]) == (0, 8, 8)
    assert [(t["topic"], t["partition"], t["offset"]) for t in account["open_transactions"]] == [(intake, 0, 1)]
    status = report(migrated, "status")[1]
    assert status["stages"][0]["open"] == 8
    assert any(f"offset 1 of {intake} partition 0" in warning for warning in status["warnings"])
    assert report(migrated, "status", "behind-3")[1]["receipts"][0]["state"] == "in_flight"

    upstream.commit_transaction(30)
    assert report(migrated, "reconcile")[1]["open_transactions"] == []


def test_an_accepted_gap_is_on_the_record_and_its_records_stay_lost(migrated):
    settings = migrated.settings
    lost = migrated.send(application(f"lost-{n}") for n in range(20))
    age_out(settings, "intake")

    def reported(*options):
        code, account = report(migrated, "reconcile", *options)
        return code, [(each["kind"], each["receipt"]) for each in account["exceptions"]]

    with workers(settings, ["fused"], accept_gap=True), Reader(settings) as reader:
        eventually(lambda: reader.committed("parse", "intake") == {0: 20})
    assert reported() == (1, [("deleted_unread", receipt) for receipt in lost])  # before the action is stored
    with workers(settings, ALL):
        migrated.decide([application("later")])
    assert reported() == (1, [("deleted_unread", receipt) for receipt in lost])
    assert reported("--since", "2200-01-01") == (0, [])

    (done,) = migrated.sql("SELECT operator, details FROM operator_actions WHERE action = 'accept_gap'")
    details = json.loads(done["details"])
    assert (done["operator"], details["topic"], details["first"], details["last"]) == (
        getpass.getuser(),
        "intake",
        0,
        19,
    )
    assert_chains_are_whole(migrated)


@pytest.mark.slow
def test_a_topic_that_is_made_again_is_noticed_while_idle_recorded_and_reported(migrated):
    settings = migrated.settings.replace(stall_seconds=2, sweep_seconds=0.2)
    old = Topics(settings).ids(["intake"])["intake"]
    with workers(settings, [*ALL, "sweeper"]) as host:
        migrated.decide(application(f"old-{n}") for n in range(5))
        eventually(lambda: connect(settings).exists(f"{settings.namespace}:1:topic-ids"))
        delete(settings, "intake")
        eventually(lambda: "intake does not exist" in (host.workers[0].why_not_ready() or ""))
        create_topics(settings)
        eventually(lambda: host.workers[0].positions.get((f"{settings.namespace}.intake", 0)) == 0)
        assert [each["outcome"] for each in migrated.decide([application("new")])] == ["eligible"]
        (done,) = eventually(lambda: migrated.sql("SELECT details FROM operator_actions WHERE action = 'topic_remade'"))

    assert (json.loads(done["details"])["topic"], json.loads(done["details"])["old_id"]) == ("intake", old)
    assert report(migrated, "reconcile")[1]["remade_topics"] == [old]
    said = decisis("reconcile", settings=settings).out
    assert ("may have gone" in said, "Every record is accounted for" in said) == (True, False)


def test_a_worker_that_leaves_readable_records_waiting_is_not_live(settings):
    create_topics(settings)
    Pipeline(settings).send([b"{}"])
    stuck = WorkerHealth("parse", positions={(Topics(settings).name("intake"), 0): 0})
    with Reader(settings) as reader:
        watch = StallWatch(settings.replace(stall_seconds=1), reader, ["intake"])
        cause = eventually(lambda: watch.look([stuck]) or stuck.why_not_live())
    assert cause == f"no progress on {settings.namespace}.intake partition 0"


@pytest.mark.slow
def test_an_offset_past_the_end_is_not_taken_for_progress(migrated):
    """As the old topic's offset is, if it was committed just after the topic was made again."""
    settings = migrated.settings
    with closing(client.consumer(settings, "parse")) as consumer:
        consumer.commit(offsets=[TopicPartition(Topics(settings).name("intake"), 0, 50)], asynchronous=False)
    migrated.send([application("early")])

    assert report(migrated, "status")[1]["stages"][0]["open"] == 1
    with workers(settings, ["parse"]):
        eventually(lambda: migrated.messages("parsed"), 20)

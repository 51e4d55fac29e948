"""Each interleaving on which the at-least-once hand-over relies, made to happen on the real broker."""

import json
import random
import threading
import uuid
from collections import Counter
from contextlib import closing
from itertools import takewhile

import msgspec
import pytest
from confluent_kafka import TopicPartition

from decisis.operations import actions as operators
from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from decisis.runtime.topology import CONSUMERS
from decisis.workers.past_results import StoredResults
from infra.kafka import client, origins
from infra.kafka.batch_consumer import BatchConsumer
from infra.kafka.client import Output
from infra.kafka.creation import create_topics
from infra.kafka.deliveries import Deliveries
from infra.kafka.groups import Groups
from infra.kafka.priority_consumer import PriorityConsumer
from infra.kafka.reader import Reader, place
from infra.kafka.topics import ANSWERS, URGENT, Topics
from infra.kafka.transactions import Aborted, Transactions
from infra.settings import Secret
from infra.telemetry.health import WorkerHealth
from schemas.errors import Unavailable
from schemas.trace import Letter
from tests.e2e.test_delivery import assert_chains_are_whole, configure
from tests.support.loopback import closed_address
from tests.support.pipeline import Pipeline, application, eventually, workers

INNER = ["parse", "condition-validate", "rule-evaluate", "kb-enrich", "guardrail"]
LAST = ["segment", "recorder"]


@pytest.fixture
def settings(settings):
    """With one partition, a request that is stored shows that all before it have been dealt with."""
    return settings.replace(partitions=1)


def unread(settings, group):
    with Reader(settings) as reader:
        spans = (Groups(settings, reader).unread(name, topic)[0] for name, topic in CONSUMERS if name == group)
        return sum(end - start for start, end in spans)


def work_off(settings, *names):
    """Each worker in turn, until it has committed all that waits for it."""
    for name in names:
        with workers(settings, [name]):
            eventually(lambda name=name: not unread(settings, "parse" if name == "fused" else name))


def published(pipeline):
    return {topic: pipeline.read(topic) for topic in ("decisions", "rejections", "dlq", "traces")}


def results(pipeline):
    records = (record for record in pipeline.read("traces") if record["kind"] != "action")
    return [(r["request_id"], json.loads(r["body"]).get("reason_code", r["kind"])) for r in records]


def rewind(settings, group):
    """As an admin tool does."""
    starts = [TopicPartition(Topics(settings).name(t), 0, 0) for name, t in CONSUMERS if name == group]
    with closing(client.consumer(settings, group)) as consumer:
        consumer.commit(offsets=starts, asynchronous=False)


def replay(pipeline, receipt):
    (letter,) = (json.loads(r.body) for r in pipeline.store.by_receipts([receipt]) if r.kind == "dead_letter")
    origin = msgspec.convert(letter | {"attempt": 1}, Letter).origin(receipt)
    client.deliver_all(client.producer(pipeline.settings), [origins.replay(Topics(pipeline.settings), origin)])


def early(request_id):
    """Refused until the pack is published."""
    return {"request_id": request_id, "program": "late", "facts": {"size": 1}}


def publish_late(settings, folder):
    folder.mkdir()
    (folder / "rules.xml").write_text(
        '<ruleSet name="late" version="1.0.0"><condition name="size" type="INTEGER"/><event name="Apply" entry="true"/>'
        '<rule id="ALL" appliesToEvent="Apply" citation="1"><action>eligible = size > 0</action></rule></ruleSet>'
    )
    migrate(local_actor(), settings, rules=[folder])


def test_a_crash_between_flush_and_commit_adds_nothing_though_the_repeat_is_decided(migrated, monkeypatch, tmp_path):
    """Both tries wait for the registrar together, and ClickHouse knows neither: only the docket can tell."""
    settings = migrated.settings
    monkeypatch.setattr(StoredResults, "has_result", lambda *_: False)
    requests = [application("a"), application("a"), application("a", assets="1"), early("b"), b"{"]
    migrated.send(requests)
    with monkeypatch.context() as crashing:
        crashing.setattr(BatchConsumer, "commit", lambda self: None)
        with workers(settings, ["fused"]):
            eventually(lambda: len(migrated.messages("guarded")) - len(actions(migrated)) == len(requests))
    publish_late(settings, tmp_path / "late")
    work_off(settings, "fused", "segment")
    before = published(migrated)
    rewind(settings, "parse")
    work_off(settings, "fused", "segment")  # now the first tries are in the docket, not in the same batch

    assert len(migrated.messages("guarded")) - len(actions(migrated)) == 3 * len(requests)
    assert [code for _, code in results(migrated)] == [
        *("decision", "duplicate", "REQUEST_ID_CONFLICT", "UNKNOWN_PROGRAM", "MALFORMED_INPUT")
    ]
    assert [len(before[topic]) for topic in ("decisions", "rejections", "dlq")] == [1, 3, 3]
    assert published(migrated) == before
    assert_chains_are_whole(migrated)


def actions(pipeline):
    return [message for message in pipeline.messages("guarded") if message.key().startswith(b"action:")]


@pytest.mark.slow
def test_a_replay_is_a_new_entrance_record_whose_own_repeat_adds_nothing(migrated, monkeypatch, tmp_path):
    settings = migrated.settings
    monkeypatch.setattr(StoredResults, "has_result", lambda *_: False)
    (receipt,) = migrated.send([early("b")])
    work_off(settings, "fused", *LAST)
    replay(migrated, receipt)
    work_off(settings, "fused")
    publish_late(settings, tmp_path / "late")
    rewind(settings, "parse")
    work_off(settings, "fused", "segment")
    assert results(migrated) == [("b", "UNKNOWN_PROGRAM")] * 2

    replay(migrated, receipt)
    work_off(settings, "fused", "segment")
    assert results(migrated)[2:] == [("b", "decision")]


@pytest.mark.parametrize("lost", [["parse"], ["condition-validate", "segment"]])
@pytest.mark.slow
def test_lost_offsets_write_nothing_even_for_refusals_that_the_docket_never_noted(
    migrated, monkeypatch, tmp_path, lost
):
    """As the first release left things. The letter and its failed replay must not be decided after all."""
    settings = migrated.settings
    with monkeypatch.context() as first_release, workers(settings, [*INNER, *LAST]):
        first_release.setattr("infra.kafka.registrar.attempt_key", lambda *_: uuid.uuid4().hex)
        receipts = migrated.send([early("withdrawn"), application("a"), application("a"), b"{"])
        migrated.wait(receipts)
        replay(migrated, receipts[0])
        operators.record(settings, [operators.action("discard", local_actor(), receipt=receipts[0])])
        eventually(lambda: migrated.sql("SELECT 1 FROM dead_letters WHERE attempts = 2 AND status = 'discarded'"))
    publish_late(settings, tmp_path / "late")
    before = results(migrated)
    for group in lost:
        rewind(settings, group)
    with workers(settings, [*INNER, *LAST]):
        assert migrated.decide([early("new")])[0]["outcome"] == "eligible"
        eventually(lambda: not any(unread(settings, group) for group in (*INNER, "segment")))

    assert results(migrated) == [*before, ("new", "decision")]
    assert [decision["request_id"] for decision in migrated.read("decisions")] == ["a", "new"]


@pytest.mark.slow
def test_only_a_worker_whose_offsets_are_in_doubt_needs_clickhouse(migrated):
    settings = migrated.settings
    migrated.send([application("a")])
    work_off(settings, "parse")
    migrated.send([application("b")])
    with closed_address() as closed:
        cut_off = settings.replace(clickhouse_url=Secret(f"http://w:x@{closed}/none"))
        work_off(cut_off, "parse")
        rewind(settings, "parse")
        with workers(cut_off, ["parse"]) as host:
            eventually(lambda: "ClickHouse" in (host.workers[0].why_not_ready() or ""))

    assert (len(migrated.messages("parsed")), unread(settings, "parse")) == (2, 2)


def test_requests_with_one_id_keep_their_order_whichever_stage_refuses_one(migrated):
    bad = {"household_size": 0}
    receipts = migrated.send([application("a"), application("a", **bad), application("b", **bad), application("b")])
    with workers(migrated.settings, [*INNER, *LAST]):
        migrated.wait(receipts)

    assert results(migrated) == [
        ("a", "decision"),
        ("a", "REQUEST_ID_CONFLICT"),
        ("b", "INVALID_FACT"),
        ("b", "decision"),
    ]


@pytest.mark.parametrize("size", [5000, 1_500_000, 3_000_000])
def test_no_message_lands_after_one_that_failed_and_the_next_batch_is_taken(settings, size):
    create_topics(settings)
    configure(settings, "parsed", "max.message.bytes", "2000")
    topic = Topics(settings).name("parsed")
    first, too_large, last = (Output(topic, "key", value) for value in (b"1", random.Random(1).randbytes(size), b"3"))
    with closing(Deliveries(settings, threading.Event())) as deliveries:
        with pytest.raises(Unavailable, match="did not take the batch"):
            deliveries.send([first, too_large, last])
        assert b"3" not in [message.value() for message in Pipeline(settings).messages("parsed")]
        deliveries.send([last])
    assert Pipeline(settings).messages("parsed")[-1].value() == b"3"


def test_a_hop_whose_write_fails_commits_nothing_of_it_and_repeats_nothing_before_it(migrated):
    settings = migrated.settings
    with workers(settings, ["parse"]) as host:
        migrated.send([application("before")])
        eventually(lambda: migrated.messages("parsed"))
        configure(settings, "parsed", "max.message.bytes", "100")
        migrated.send([application("held")])
        eventually(lambda: "did not take the batch" in (host.workers[0].why_not_ready() or ""))
        eventually(lambda: unread(settings, "parse") == 1)
        configure(settings, "parsed", "max.message.bytes", "1000000")
        eventually(lambda: not unread(settings, "parse"))

    assert len(migrated.messages("parsed")) == 2


@pytest.mark.parametrize(("first", "second"), [("intake", "interactive"), ("interactive", "intake")])
@pytest.mark.slow
def test_a_rival_on_the_other_topic_cannot_displace_what_an_aborted_transaction_showed(
    migrated, monkeypatch, first, second
):
    settings, tried = migrated.settings, threading.Event()

    def arrive(topic, request):
        migrated.send([request], topic)
        work_off(settings, "fused" if topic == "intake" else "interactive")

    def abort(self, outputs, offsets, membership):
        self._producer.begin_transaction()
        for output in outputs:
            client.enqueue(self._producer, output)
        self._producer.flush()
        self._producer.abort_transaction()
        tried.set()
        raise Aborted("by the test")

    work_off(settings, "segment")
    arrive(first, application("rival"))
    with monkeypatch.context() as failing:
        failing.setattr(Transactions, "commit", abort)
        with workers(settings, ["segment"]):
            assert tried.wait(60)
    arrive(second, application("rival", earned_income="9000"))
    work_off(settings, "segment")

    assert results(migrated) == [("rival", "decision"), ("rival", "REQUEST_ID_CONFLICT")]
    with closing(client.consumer(settings, overrides={"isolation.level": "read_uncommitted"})) as careless:
        careless.assign([TopicPartition(Topics(settings).name("decisions"), 0, 0)])
        seen = takewhile(lambda message: message.error() is None, iter(lambda: careless.poll(30), None))
        outcomes = Counter(json.loads(message.value())["outcome"] for message in seen)
    assert outcomes.keys() == {"eligible"}
    assert outcomes.total() > len(migrated.read("decisions")) == 1


def test_a_caller_passes_the_backlog_and_is_answered_on_a_topic_that_holds_nothing_else(migrated):
    settings = migrated.settings
    migrated.send(application(f"bulk-{n}") for n in range(400))
    migrated.send([application("caller")], "interactive")
    work_off(settings, "fused", "interactive")
    work_off(settings.replace(batch_size=20), "segment")

    order = [request_id for request_id, _ in results(migrated)]
    assert order.index("caller") < 200
    assert [each for each in order if each != "caller"] == [f"bulk-{n}" for n in range(400)]
    assert migrated.read(ANSWERS) == [record for record in migrated.read("traces") if record["request_id"] == "caller"]


@pytest.mark.slow
def test_a_backlog_larger_than_the_registrar_holds_is_taken_once_and_in_order_through_a_rewind(settings, monkeypatch):
    monkeypatch.setattr("infra.kafka.priority_consumer.BATCH_BYTES", 50_000)
    create_topics(settings)
    topics, producer, chance = Topics(settings), client.producer(settings), random.Random(1)
    counts = {topics.name("guarded"): 3000, topics.name(URGENT): 100}
    for topic, count in counts.items():
        client.deliver_all(producer, (Output(topic, None, chance.randbytes(1000)) for _ in range(count)))
    taken, rewinds = [], [2000, 500]

    def take():
        batch = batches.take(200)
        if batch and rewinds and len(taken) > rewinds[-1]:
            rewinds.pop()
            batches.fix_order(batch)
            batches.rewind()
        else:
            taken.extend(map(place, batch))
            batches.mark_done()
        return len(taken) >= 3100

    with closing(PriorityConsumer(settings, "segment", [URGENT, "guarded"], WorkerHealth("segment"), False)) as batches:
        eventually(take)

    for topic, count in counts.items():
        assert [offset for name, _, offset in taken if name == topic] == list(range(count))
    assert not rewinds


def test_each_registrar_has_the_same_partitions_of_both_topics(settings):
    settings = settings.replace(partitions=3)
    create_topics(settings)
    with workers(settings, ["segment", "segment"]) as host:
        shares = eventually(lambda: all(found := [each.positions for each in host.workers]) and found)

    for share in shares:
        assert set(Counter(partition for _, partition in share).values()) == {2}
    assert sorted(map(len, shares)) == [2, 4]

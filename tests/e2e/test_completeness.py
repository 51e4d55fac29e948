"""Losses are made here as they happen in life: by moving a group's offsets past records that it never handled."""

import json

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from prometheus_client import REGISTRY

from decisis.operations import submit
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.operations.completeness.reconcile import account_for
from decisis.operations.completeness.status import StatusReader
from decisis.runtime.wiring import ServicePorts
from decisis.workers.sweeper import Sweeper
from infra.clickhouse.store import Store
from infra.kafka import client
from infra.kafka.creation import create_topics
from infra.kafka.reader import Reader
from infra.redis.client import connect
from infra.redis.tracker import Mark, Tracker
from infra.settings import Secret
from infra.spool import Spool
from schemas.jsonio import dumps
from tests.support.loopback import closed_address
from tests.support.pipeline import Pipeline, age_out, application, encoded, eventually, workers
from tests.support.rollouts import decisis


@pytest.fixture
def scanner(migrated):
    with Reader(migrated.settings) as reader:
        yield InFlightScanner(migrated.settings, reader)


def sweep(settings, scanner, **changes):
    eager = settings.replace(**{"overdue_seconds": 0} | changes)
    Sweeper(eager, scanner, Store.writer(eager), Tracker(eager)).sweep()


def skip(settings, scanner, group, topic):
    ends = [
        TopicPartition(f"{settings.namespace}.{topic}", p, end) for p, (_, end) in scanner.reader.bounds(topic).items()
    ]
    moved = ConsumerGroupTopicPartitions(client.group_id(settings, group), ends)
    (future,) = scanner.reader.topics.admin.alter_consumer_group_offsets([moved]).values()
    assert [p.error for p in future.result().topic_partitions if p.error] == []


def drain(pipeline, names, topic, count):
    """Run workers until `topic` has that many records."""
    with workers(pipeline.settings, names):
        eventually(lambda: len(pipeline.traffic(topic)) >= count)


def account(pipeline, scanner):
    found = account_for(scanner, pipeline.store)
    counts = (found.intake, found.decisions, found.duplicates, found.dead_letters, found.in_flight)
    return counts, [(exception.kind, exception.receipt) for exception in found.exceptions]


def wipe(settings):
    redis = connect(settings)
    redis.delete(*redis.keys(f"{settings.namespace}:*"))


def metric(name, **labels):
    return REGISTRY.get_sample_value(name, labels) or 0


def command(settings, *arguments):
    return decisis(*arguments, settings=settings)


def test_an_open_entry_never_expires_and_a_closed_one_does(settings):
    tracker, redis, key = Tracker(settings), connect(settings), f"{settings.namespace}:1:trace:t"
    first, second = Mark("t", "r1"), Mark("t", "r2")

    tracker.open([first, second])
    assert tracker.close([first]) == []
    assert redis.ttl(key) == -1
    assert tracker.close([second, Mark("stranger", "r3")]) == ["stranger"]
    assert 24 * 3600 - 60 < redis.ttl(key) <= 24 * 3600

    tracker.open([first])  # a batch that is handled again
    assert tracker.summary().open == 0
    tracker.open([first._replace(attempt=1)])  # a replay
    assert (tracker.summary().open, redis.ttl(key)) == (1, -1)


@pytest.mark.slow
def test_a_slow_trace_is_left_alone_and_a_lost_one_is_found_and_driven_again(migrated, scanner):
    settings, redriven = migrated.settings, metric("decisis_lost_traces_total", remedy="redriven")
    (lost,) = migrated.send([application("lost")])
    drain(migrated, ["fused"], "guarded", 1)
    skip(settings, scanner, "segment", "guarded")
    slow = migrated.send([application("slow"), application("slow"), application("bad", region="mars")])
    drain(migrated, ["fused"], "guarded", 4)
    unparsed = migrated.send([application("unparsed")])

    assert account(migrated, scanner) == ((5, 0, 0, 0, 4), [("lost", lost)])
    failed = command(settings, "reconcile")
    assert (failed.code, lost in failed.out) == (1, True)
    status_reader = StatusReader(settings, scanner, ServicePorts(settings).catalog)
    where = {name: status_reader.request("default", name)[0]["detail"] for name in ("lost", "slow", "unparsed")}
    assert where == {"lost": "open, but on no topic", "slow": "waiting for segment", "unparsed": "waiting for parse"}
    status = status_reader.status()
    assert {stage.stage: stage.open for stage in status.stages if stage.open} == {"parse": 1, "segment": 3}
    assert "No worker is running segment." in status.problems

    wipe(settings)  # the sweeper must find it without Redis's help
    sweep(settings, scanner)
    sweep(settings, scanner)  # the re-drive is now in flight

    assert len(migrated.messages("operators")) == 1
    assert metric("decisis_lost_traces_total", remedy="redriven") == redriven + 1
    assert Tracker(settings).summary().open == 4
    with workers(settings, ["fused", "segment", "recorder"]):
        migrated.wait([lost, *slow, *unparsed])
        eventually(lambda: Tracker(settings).summary().open == 0)
        healthy = command(settings, "status", "--json")
    assert account(migrated, scanner) == ((5, 3, 1, 1, 0), [])
    assert migrated.sql("SELECT action, operator FROM operator_actions WHERE action = 'redrive'") == [
        {"action": "redrive", "operator": "sweeper"}
    ]
    assert healthy.code == 0, healthy.out
    assert {s["stage"]: s["dead_letters"] for s in json.loads(healthy.out)["stages"]}["condition-validate"] == 1
    assert "intake 5 = decisions 3 + duplicates 1 + dead letters 1 + in flight 0" in command(settings, "reconcile").out
    assert json.loads(command(settings, "reconcile", "--since", "2100-01-01", "--json").out)["intake"] == 0
    assert json.loads(command(settings, "status", "lost", "--json").out)["receipts"][0]["state"] == "decided"


def test_a_trace_that_was_decided_but_not_stored_is_copied_again_not_decided_again(migrated, scanner):
    settings = migrated.settings
    (receipt,) = migrated.send([application("unstored")])
    drain(migrated, ["fused", "segment"], "traces", 1)
    skip(settings, scanner, "recorder", "traces")
    assert account(migrated, scanner) == ((1, 0, 0, 0, 0), [("lost", receipt)])

    sweep(settings, scanner)

    assert account(migrated, scanner) == ((1, 1, 0, 0, 0), [])
    assert migrated.messages("operators") == []
    assert Tracker(settings).summary().open == 0

    Store(settings.clickhouse_admin_url.get_secret_value()).command("TRUNCATE TABLE trace_log")  # Redis says closed
    assert account(migrated, scanner)[1] == [("lost", receipt)]
    Tracker(settings).start_over()
    sweep(settings, scanner)
    assert account(migrated, scanner) == ((1, 1, 0, 0, 0), [])


@pytest.mark.slow
def test_redriving_is_bounded_and_what_is_given_up_stays_open_until_it_is_recovered(migrated, scanner):
    settings, tracker = migrated.settings, Tracker(migrated.settings)
    (receipt,) = migrated.send([application("cursed")])
    skip(settings, scanner, "parse", "intake")

    for _ in range(4):
        sweep(settings, scanner, redrives=2)
        skip(settings, scanner, "parse", "operators")

    assert len(migrated.messages("operators")) == 2
    assert tracker.summary() == (1, 0, 1)
    assert command(settings, "reconcile", "--recover").code == 1
    with workers(settings.replace(overdue_seconds=0), ["fused", "segment", "recorder", "sweeper"]):
        assert migrated.wait([receipt])[0]["outcome"] == "eligible"
        eventually(lambda: tracker.summary() == (0, 0, 0))
        eventually(lambda: migrated.sql("SELECT 1 FROM checkpoint_log"))


def test_once_intake_has_aged_out_the_unread_are_named_and_a_lost_replay_goes_from_its_letter(
    migrated, scanner, monkeypatch
):
    settings = migrated.settings
    with workers(settings, ["fused", "segment", "recorder"]):
        (receipt,) = migrated.send([application("bad", region="mars")])
        (result,) = migrated.wait([receipt])
        eventually(lambda: Tracker(settings).summary().open == 0)
    (unread,) = migrated.send([application("unread")])
    look = scanner.unfinished
    with monkeypatch.context() as patch:  # retention strikes while `reconcile` runs
        patch.setattr(scanner, "unfinished", lambda: age_out(settings, "intake") or look())
        found = account_for(scanner, migrated.store)
    assert (found.aged_out, [(e.kind, e.receipt) for e in found.exceptions]) == (2, [("deleted_unread", unread)])
    Tracker(settings).open([Mark(result["trace_id"], receipt, attempt=1)])  # as parse does, for a replay

    sweep(settings, scanner)

    (message,) = migrated.messages("operators")
    assert message.value() == encoded(application("bad", region="mars"))


def test_reconcile_names_a_repeated_decision_and_a_record_that_never_came_in(migrated, scanner):
    settings = migrated.settings
    with workers(settings, ["fused", "segment", "recorder"]):
        (receipt,) = migrated.send([application("once")])
        migrated.wait([receipt])
    (published,), (record,) = migrated.messages("decisions"), migrated.store.by_receipts([receipt])
    client.deliver_all(
        client.producer(settings), [client.Output(published.topic(), published.key(), published.value())]
    )
    prefix, _, offset = receipt.rpartition(":")
    upstream = client.producer(settings, {"transactional.id": f"{settings.namespace}.upstream"})
    upstream.init_transactions(30)
    upstream.begin_transaction()
    upstream.produce(f"{settings.namespace}.intake", b"{}", partition=int(prefix.rpartition(":")[2]))
    upstream.flush(30)
    upstream.abort_transaction(30)  # so the next offset holds nothing that came in
    record.seq, record.receipt = 2, f"{prefix}:{int(offset) + 1}"
    record.record_hash = record.digest()
    Store.writer(settings).insert_records([dumps(record)])

    assert account(migrated, scanner)[1] == [
        ("never_received", record.receipt),
        ("decided_twice", ""),
        ("published_twice", ""),
    ]


def test_an_outage_of_a_store_makes_workers_wait_and_makes_no_dead_letter(migrated):
    receipts = migrated.send([application("patient")])
    for store, scheme in (("Redis", "redis://{}"), ("ClickHouse", "http://w:p@{}/decisis")):
        with closed_address() as address:
            cut_off = migrated.settings.replace(**{f"{store.lower()}_url": Secret(scheme.format(address))})
            with workers(cut_off, ["fused", "segment", "recorder"]) as host:
                eventually(lambda store=store: host.workers[0].joined and store in (host.workers[0].waiting_for or ""))
                assert host.workers[0].why_not_live() is None

    with workers(migrated.settings, ["fused", "segment", "recorder"]):
        assert migrated.wait(receipts)[0]["outcome"] == "eligible"
    assert migrated.messages("dlq") == []


def test_after_a_wipe_a_trace_with_no_entry_is_counted_and_a_duplicate_is_still_a_duplicate(migrated, scanner):
    untracked = metric("decisis_untracked_traces_total")
    receipts = migrated.send([application("old")])
    drain(migrated, ["fused", "segment"], "traces", 1)
    wipe(migrated.settings)

    with workers(migrated.settings, ["fused", "segment", "recorder"]):
        migrated.wait(receipts)
        eventually(lambda: metric("decisis_untracked_traces_total") == untracked + 1)
        wipe(migrated.settings)
        migrated.decide([application("old")])

    assert account(migrated, scanner) == ((2, 1, 1, 0, 0), [])


def test_health_turns_bad_when_one_partition_stalls_and_good_when_it_moves(settings):
    create_topics(settings)
    settings = settings.replace(stall_seconds=1)
    upstream = client.producer(settings, {"transactional.id": f"{settings.namespace}.upstream"})
    upstream.init_transactions(30)
    with workers(settings, ["parse"]) as host:
        upstream.begin_transaction()  # left open, it hides all that follows on its partition
        upstream.produce(f"{settings.namespace}.intake", encoded(application("hidden")), partition=1)
        upstream.flush(30)

        held_up = f"an open transaction holds up {settings.namespace}.intake partition 1"
        eventually(lambda: host.workers[0].why_not_ready() == held_up)
        assert (host.workers[0].why_not_live(), metric("decisis_stalled_partitions", worker="parse")) == (None, 1)
        upstream.commit_transaction(30)
        eventually(lambda: host.workers[0].why_not_ready() is None)


def test_submit_spools_what_kafka_cannot_take_and_sends_it_later(settings, tmp_path, monkeypatch):
    create_topics(settings)
    pipeline, file = Pipeline(settings), tmp_path / "requests.jsonl"
    values = [encoded(application(f"spooled-{n}")) for n in range(3)]
    file.write_bytes(b"\n".join(values))
    with closed_address() as address, monkeypatch.context() as patch:
        patch.setattr("infra.kafka.topics.TIMEOUT", 0.5)
        cut_off = settings.replace(kafka=address)
        kept = command(cut_off, "submit", str(file))
        patch.setattr(StatusReader, "_clickhouse", lambda *_: None)  # this namespace has no tables
        status = json.loads(command(cut_off, "status", "--json").out)
    assert (status["healthy"], status["stages"], status["spooled"]) == (False, [], 3)

    assert (kept.code, "3 requests are kept in the spool" in kept.err) == (0, True), kept.err
    assert (Spool(settings).count(), pipeline.messages("intake")) == (3, [])

    assert submit.send_spool(settings) == 3
    assert sorted(message.value() for message in pipeline.messages("intake")) == values
    assert Spool(settings).count() == 0

    file.write_bytes(b"")
    assert f"{file} holds no requests" in command(settings, "submit", str(file), "--wait").err

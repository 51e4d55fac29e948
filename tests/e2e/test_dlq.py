"""`decisis dlq` on the real services. The tests share one namespace, and each keeps to a tenant of its own."""

import base64
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from structlog.testing import capture_logs
from typer.testing import CliRunner

from decisis.cli.dlq import app
from decisis.operations.access import Actor, local_actor
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.operations.completeness.reconcile import account_for
from decisis.operations.dlq import letters
from decisis.operations.dlq import replay as replaying
from decisis.operations.dlq.replay import Options, replay
from decisis.operations.dlq.selection import Selection
from decisis.operations.migrate import migrate
from infra.kafka import client
from infra.kafka import origins as origin_reader
from infra.kafka.reader import Reader
from infra.kafka.topics import Topics
from infra.redis.client import connect
from infra.redis.leases import Leases
from schemas.codes import ReasonCode
from schemas.envelope import Origin
from schemas.errors import Refused, Unavailable, UsageError
from stages import condition_validate
from tests.support.pipeline import Pipeline, application, encoded, eventually, workers
from tests.support.services import environment_of, fresh_settings


class Faults:
    """Makes `condition-validate` refuse a tenant's requests, or wait, until the test lets it go on."""

    def __init__(self):
        self.broken = set()
        self.moving = threading.Event()
        self.moving.set()

    def wrap(self, build):
        def faulty_build(ports):
            stage = build(ports)

            def faulty(envelope):
                self.moving.wait(120)
                if envelope.identity.tenant in self.broken:
                    raise Refused(ReasonCode.INTERNAL_ERROR, "A passing fault.")
                return stage(envelope)

            return faulty

        return faulty_build

    @contextmanager
    def held(self):
        self.moving.clear()
        try:
            yield
        finally:
            self.moving.set()


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    with fresh_settings(services, tmp_path_factory.mktemp("dlq")) as settings, pytest.MonkeyPatch.context() as patch:
        pipeline = Pipeline(settings)
        pipeline.faults = Faults()
        patch.setattr(condition_validate, "build", pipeline.faults.wrap(condition_validate.build))
        for name, value in environment_of(settings).items():
            patch.setenv(name, value)
        migrate(local_actor(), settings)
        # The workers are threads, whose log would otherwise land in a command's output.
        with capture_logs(), workers(settings, ["fused", "segment", "recorder"]):
            yield pipeline


CORRECTING = ("--payload", "-", "--reason", "Rang them")


def dlq(*arguments, code=0, input=None):
    done = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def refused(live, requests, topic="intake"):
    receipts = live.send(requests, topic)
    assert {result["outcome"] for result in live.wait(receipts)} == {"rejected"}
    with Reader(live.settings) as reader:
        eventually(lambda: not InFlightScanner(live.settings, reader).unfinished().inside.keys() & receipts)
    return receipts


def mended(live, tenant, count):
    """Letters whose cause has since gone."""
    live.faults.broken.add(tenant)
    receipts = refused(live, [application(f"{tenant}-{n}", tenant=tenant) for n in range(count)])
    live.faults.broken.remove(tenant)
    return receipts


def sends(live, receipts):
    headers = (dict(message.headers() or ()) for message in live.messages("operators"))
    sent = (json.loads(found["decisis-replay"])["receipt"] for found in headers if "decisis-replay" in found)
    return Counter(receipt for receipt in sent if receipt in receipts)


def published(live, tenant):
    return sorted(decision["request_id"] for decision in live.read("decisions") if decision["tenant"] == tenant)


def actions(live, receipt, count):
    query = "SELECT * FROM operator_actions WHERE receipt = {r:String} ORDER BY at"
    return eventually(lambda: len(rows := live.sql(query, {"r": receipt})) >= count and rows)


def status(receipt):
    return dlq("show", receipt, "--json")["status"]


def test_list_filters_and_groups(live):
    bad = [application(f"l{n}", tenant="lists", household_size="many") for n in range(2)]
    *invalid, unknown = refused(live, [*bad, application("l2", tenant="lists", program="nope")])

    def listed(*filters):
        return {row["receipt"] for row in dlq("list", "--tenant", "lists", *filters, "--json")}

    assert listed() == listed("--stage", "condition-validate", "--since", "2020-01-01") == {*invalid, unknown}
    assert listed("--reason-code", "invalid_fact") == set(invalid)
    assert listed("--program", "nope") == {unknown}
    assert listed("--until", "2020-01-01") == listed("--stage", "parse") == listed("--status", "resolved") == set()
    assert listed("--program", "' OR 1=1 --") == set()
    groups = dlq("list", "--tenant", "lists", "--group-by", "reason,program", "--json")
    assert [(g["reason_code"], g["program"], g["letters"]) for g in groups] == [
        ("INVALID_FACT", "snap-ny", 2),
        ("UNKNOWN_PROGRAM", "nope", 1),
    ]
    assert sum(g["letters"] for g in dlq("list", "--tenant", "lists", "--group-by", "day,hour", "--json")) == 3
    assert "The latest 2 of 3." in dlq("list", "--tenant", "lists", "--limit", 2)


@pytest.mark.parametrize("option", ["--stage", "--reason-code", "--status", "--group-by", "--since"])
def test_a_misspelt_filter_is_an_error_and_not_an_empty_queue(live, option):
    with pytest.raises(UsageError, match=r"(?i)'oops' is not"):
        dlq("list", option, "oops")


@pytest.mark.slow
def test_an_id_must_name_one_letter(live):
    one, _ = refused(live, [application("twin", tenant=tenant, program="nope") for tenant in ("one", "two")])
    with pytest.raises(UsageError, match=f"(?s)names 2 dead letters.*{one}"):
        dlq("replay", "twin")
    found = dlq("show", "twin", "--tenant", "one", "--json")
    assert found["receipt"] == dlq("show", found["trace_id"], "--json")["receipt"] == one
    for unknown in ("nobody", ""):
        with pytest.raises(UsageError, match="No dead letter has the id"):
            dlq("discard", one, unknown, "--reason", "a slip")
    assert status(one) == "open"


def test_show_escapes_what_a_terminal_would_obey_and_writes_the_exact_bytes(live, tmp_path):
    raw = b"\x1b[2J\x1b]0;title\x07\r\xc2\x9b31m\xe2\x80\xae\xff\x00"
    receipt, empty = refused(live, [raw, None])
    shown = dlq("show", receipt)
    assert shown.replace("\n", "").isprintable()
    assert r"\x1b[2J" in shown
    assert "MALFORMED_INPUT" in shown
    assert base64.b64decode(dlq("show", receipt, "--json")["original_base64"]) == raw
    dlq("show", receipt, "-o", tmp_path / "raw")
    assert (tmp_path / "raw").read_bytes() == raw
    assert (tmp_path / "raw").stat().st_mode & 0o777 == 0o600
    with pytest.raises(UsageError, match="exists"):
        dlq("show", receipt, "-o", tmp_path / "raw")
    assert "the record had no value" in dlq("show", empty)


def test_a_dry_run_sends_nothing_and_a_limit_sends_so_many(live):
    receipts = mended(live, "limit", 3)
    assert dlq("replay", "--tenant", "limit", "--dry-run", "--json")["counts"] == {"would_replay": 3}
    assert not sends(live, receipts)
    first = dlq("replay", "--tenant", "limit", "--limit", 2, "--operator", "ana", "--reason", "mended", "--json")
    assert first["counts"] == {"decided": 2}
    assert "1 selected: 1 decided." in dlq("replay", "--tenant", "limit")
    assert dlq("replay", *receipts, "--json")["counts"] == {"skipped": 3}
    assert sends(live, receipts) == dict.fromkeys(receipts, 1)
    receipt = first["letters"][0]["receipt"]
    (done,) = actions(live, receipt, 1)
    assert (done["action"], done["operator"], done["reason"], done["tenant"]) == ("replay", "ana", "mended", "limit")
    found = dlq("show", receipt, "--json")
    assert [event["event"] for event in found["history"]] == ["failed", "replay", "decided"]
    assert live.store.trace(found["trace_id"]).received_at == datetime.fromisoformat(found["received_at"])


@pytest.mark.slow
def test_a_request_that_was_refused_twice_is_decided_once(live):
    mended(live, "twice", 1), mended(live, "twice", 1)
    assert dlq("replay", "--tenant", "twice", "--json")["counts"] == {"decided": 1, "duplicate": 1}
    assert published(live, "twice") == ["twice-0"]


@pytest.mark.slow
def test_a_letter_that_is_superseded_or_discarded_during_a_run_is_not_sent(live):
    receipts = mended(live, "late", 2)

    def meanwhile(_):
        live.decide([application("late-0", tenant="late", household_size=4)])
        dlq("discard", receipts[1], "--reason", "withdrawn")

    outcomes = replay(local_actor(), live.settings, Selection(tenant="late"), Options(), begin=meanwhile)
    assert {outcome.detail for outcome in outcomes} == {"already superseded", "discarded meanwhile"}
    assert not sends(live, receipts)
    assert dlq("show", receipts[0], "--json")["history"][-1]["event"] == "superseded"


@pytest.mark.slow
def test_the_rate_spaces_the_sends(live):
    receipts = mended(live, "rate", 3)
    started = time.monotonic()
    outcomes = list(replay(local_actor(), live.settings, Selection(ids=receipts), Options(rate=2, wait=False)))
    assert time.monotonic() - started >= 1
    assert {(outcome.result, outcome.sent) for outcome in outcomes} == {("in_flight", True)}


@pytest.mark.slow
def test_two_operators_at_once_send_each_letter_once(live):
    receipts = mended(live, "both", 40)
    together = threading.Barrier(2)

    def operate(name):
        return list(
            replay(Actor(name), live.settings, Selection(tenant="both"), Options(), lambda _: together.wait(60))
        )

    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(operate, ("ana", "ben")))
    assert [Counter(outcome.result for outcome in report) for report in reports] == [{"decided": 40}] * 2
    assert sends(live, receipts) == dict.fromkeys(receipts, 1)
    assert len(published(live, "both")) == 40


def test_two_operators_cause_one_decision_even_if_redis_loses_their_leases(live, monkeypatch):
    receipts = mended(live, "race", 5)
    together = threading.Barrier(2)
    monkeypatch.setattr(Leases, "take", lambda _, attempts: (together.wait(60), attempts)[1])
    with ThreadPoolExecutor() as pool:
        with live.faults.held():
            runs = [
                pool.submit(list, replay(Actor(who), live.settings, Selection(tenant="race"), Options()))
                for who in "ab"
            ]
            eventually(lambda: sends(live, receipts) == dict.fromkeys(receipts, 2))
        assert {outcome.result for run in runs for outcome in run.result()} == {"decided"}
    with Reader(live.settings) as reader:
        eventually(lambda: not InFlightScanner(live.settings, reader).unfinished().inside)
    assert published(live, "race") == [f"race-{n}" for n in range(5)]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_replay_resumes_without_sending_again_what_is_in_flight(live, number):
    tenant = number.name.lower()
    receipts = mended(live, tenant, 4)
    command = [sys.executable, "-m", "decisis", "dlq", "replay", "--tenant", tenant, "--rate", "0.01"]
    with live.faults.held():
        with subprocess.Popen(
            command,
            env=os.environ,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as first:
            try:
                eventually(lambda: sends(live, receipts))
            finally:
                first.send_signal(number)
            said = first.communicate(timeout=60)[1]
        if number == signal.SIGINT:
            assert (first.returncode, said[:12]) == (130, "Interrupted.")
        with connect(live.settings) as redis:  # Kafka alone must be enough
            redis.delete(*redis.scan_iter(f"{live.settings.namespace}:1:replay:*", 5000))
        resumed = replay(local_actor(), live.settings, Selection(tenant=tenant), Options(timeout=0))
        assert sorted(next(resumed).sent for _ in receipts) == [False, True, True, True]
        with pytest.raises(Unavailable, match="safe in Kafka"):
            next(resumed)
    assert {
        outcome.result for outcome in replay(local_actor(), live.settings, Selection(tenant=tenant), Options())
    } <= {"decided"}
    assert sends(live, receipts) == dict.fromkeys(receipts, 1)
    assert len(published(live, tenant)) == 4


@pytest.mark.slow
def test_a_letter_that_a_dead_run_had_taken_is_sent_once_its_lease_ends(live):
    (receipt,) = mended(live, "lease", 1)
    assert Leases(live.settings, seconds=2).take([(receipt, 1)])
    Leases(live.settings).release([(receipt, 1)])
    assert not Leases(live.settings).take([(receipt, 1)])
    (outcome,) = replay(local_actor(), live.settings, Selection(ids=[receipt]), Options())
    assert (outcome.result, outcome.sent) == ("decided", True)


@pytest.mark.slow
def test_no_more_than_a_window_of_letters_is_in_flight(live, monkeypatch):
    receipts = mended(live, "window", 9)
    monkeypatch.setattr(letters, "MOST_RECEIPTS", 4)
    monkeypatch.setattr(replaying, "_BATCH", 2)
    with live.faults.held(), pytest.raises(Unavailable):
        list(replay(local_actor(), live.settings, Selection(tenant="window"), Options(timeout=0.2)))
    assert len(sends(live, receipts)) == 4
    list(replay(local_actor(), live.settings, Selection(tenant="window"), Options()))
    assert sends(live, receipts) == dict.fromkeys(receipts, 1)
    assert len(published(live, "window")) == 9


@pytest.mark.slow
def test_a_letter_replayed_many_times_does_not_grow_and_is_parked(live):
    (receipt,) = mended(live, "parks", 1)
    live.faults.broken.add("parks")
    results = [dlq("replay", "--tenant", "parks", "--json", code=1)["counts"] for _ in range(3)]
    assert results == [{"failed": 1}, {"failed": 1}, {"parked": 1}]
    assert status(receipt) == "parked"
    assert dlq("replay", "--tenant", "parks", "--json")["selected"] == 0
    assert dlq("replay", receipt, "--json", code=1)["counts"] == {"parked": 1}
    stored = [record.body for record in live.store.by_receipts([receipt]) if record.kind == "dead_letter"]
    on_topic = [message for message in live.messages("dlq") if receipt.encode() + b'"' in message.value()]
    assert (len(stored), len(set(map(len, stored))), len(on_topic)) == (5, 1, 5)
    assert all(abs(len(m.value()) - len(on_topic[0].value())) <= 7 and not m.headers() for m in on_topic)  # a fraction
    live.faults.broken.remove("parks")
    assert dlq("replay", receipt, "--json")["counts"] == {"decided": 1}
    assert Counter(done["action"] for done in actions(live, receipt, 6)) == {"replay": 5, "park": 1}


@pytest.mark.slow
def test_a_letter_whose_last_failure_nobody_waited_for_is_parked_by_the_next_run(live, monkeypatch):
    monkeypatch.setenv("DECISIS_PARK_AFTER", "1")
    (receipt,) = refused(live, [application("x", tenant="unseen", program="nope")])
    dlq("replay", receipt, "--no-wait")
    eventually(lambda: letters.states(live.store, [receipt])[receipt].failed_replays)
    assert dlq("replay", "--tenant", "unseen", "--json", code=1)["counts"] == {"parked": 1}
    assert sends(live, [receipt]) == {receipt: 1}


def test_a_correction_is_decided_and_its_hash_is_recorded(live, tmp_path):
    wrong, right = (encoded(application("c", tenant="fix", household_size=size)) for size in ("three", 3))
    (receipt,) = refused(live, [wrong])
    still_wrong = wrong.replace(b"three", b"tree")
    assert dlq("replay", receipt, *CORRECTING, "--json", input=still_wrong, code=1)["counts"] == {"failed": 1}
    dlq("show", receipt, "--last", "-o", tmp_path / "c.json")
    assert (tmp_path / "c.json").read_bytes() == still_wrong
    assert dlq("show", receipt, "-o", "-") == wrong.decode()
    (tmp_path / "c.json").write_bytes(right)
    from_file = ("replay", "c", "--tenant", "fix", "--payload", tmp_path / "c.json", "--json")
    with pytest.raises(UsageError, match="Say with --reason why"):
        dlq(*from_file, "--reason", " ")
    assert dlq(*from_file, "--dry-run")["predicted"] == {"decided eligible": 1}
    assert dlq(*from_file, "--reason", "Rang them")["counts"] == {"decided": 1}
    assert live.wait([receipt])[0]["outputs"]["monthly_benefit"] == "494"
    details = json.loads(actions(live, receipt, 2)[1]["details"])
    assert details["payload_hash"] == f"sha256:{hashlib.sha256(right).hexdigest()}"
    assert dlq("show", receipt, "--json")["original"] == wrong.decode()
    dlq("replay", receipt, *CORRECTING, input=right.replace(b'"c"', b'"c2"'), code=1)
    assert published(live, "fix") == ["c"]


@pytest.mark.slow
@pytest.mark.parametrize("topic", ["intake", "operators"])
def test_no_correction_carries_a_review(live, topic):
    (receipt,) = refused(live, [b"{"], topic)
    review = application("r", review={"reviewer": "ana", "verdict": "approve"})
    with pytest.raises(UsageError, match="cannot carry a review"):
        dlq("replay", receipt, *CORRECTING, input=encoded(review))
    assert not sends(live, [receipt])


@pytest.mark.slow
def test_a_review_sent_to_intake_stays_open_and_is_still_refused_when_replayed(live):
    live.decide([application("r", tenant="sly")])
    (receipt,) = refused(live, [application("r", tenant="sly", review={"reviewer": "me", "verdict": "approve"})])
    assert status(receipt) == "open"
    assert dlq("replay", receipt, "--json", code=1)["letters"][0]["detail"].startswith("REVIEW_NOT_ALLOWED")


@pytest.mark.slow
def test_a_correction_changes_tenant_only_when_told_to_and_on_the_record(live):
    (receipt,) = refused(live, [application("m", tenant="here", program="nope")])
    for other in (application("m"), application("m", tenant="there")):
        with pytest.raises(UsageError, match="--allow-tenant-change"):
            dlq("replay", receipt, *CORRECTING, input=encoded(other))
    with pytest.raises(UsageError, match=r"not sent\. MALFORMED_INPUT"):
        dlq("replay", receipt, *CORRECTING, input=b"{")
    with pytest.raises(UsageError, match="for one letter"):
        dlq("replay", "--tenant", "here", *CORRECTING, input=encoded(other))
    dlq("replay", receipt, *CORRECTING, "--allow-tenant-change", input=encoded(other))
    (done,) = actions(live, receipt, 1)
    details = json.loads(done["details"])
    assert (done["tenant"], details["new_tenant"], details["changed"]) == ("here", "there", ["tenant", "program"])


@pytest.mark.slow
def test_a_cut_letter_is_replayed_only_with_a_correction(live):
    request = application("big", tenant="cut")
    origin = Origin(f"{'c' * 32}:0:0", datetime.now(UTC), encoded(request)[:-1], cut=True)
    client.deliver_all(client.producer(live.settings), [origin_reader.replay(Topics(live.settings), origin)])
    live.wait([origin.receipt])
    with pytest.raises(UsageError, match="needs a correction"):
        dlq("replay", origin.receipt)
    since = replace(Selection(), since=origin.received_at.isoformat())
    assert [outcome.result for outcome in replay(local_actor(), live.settings, since, Options())] == ["skipped"]
    assert dlq("replay", origin.receipt, *CORRECTING, "--json", input=encoded(request))["counts"] == {"decided": 1}


@pytest.mark.slow
def test_a_reason_code_given_as_the_reason_does_not_replay_every_letter():
    with pytest.raises(UsageError, match="use --reason-code INVALID_FACT"):
        dlq("replay", "--reason", "INVALID_FACT")


def test_discard_needs_a_reason_and_a_choice_and_is_on_the_record(live):
    receipts = mended(live, "bin", 2)
    dlq("discard", receipts[0], code=2)
    for arguments, complaint in (
        ((receipts[0], "--reason", " "), "Say with --reason"),
        (("--tenant", "bin", "--reason", "INVALID_FACT"), "--reason-code"),
        (("--reason", "tidying"), "--all"),
    ):
        with pytest.raises(UsageError, match=complaint):
            dlq("discard", *arguments)
    command = ("discard", "--tenant", "bin", "--reason", "test data", "--operator", "ben", "--json")
    assert dlq(*command, "--dry-run")["counts"] == {"would_discard": 2}
    assert dlq(*command)["counts"] == {"discarded": 2}
    assert dlq(*command, receipts[0])["counts"] == {"skipped": 1}
    (done,) = actions(live, receipts[0], 1)
    assert (done["action"], done["operator"], done["reason"]) == ("discard", "ben", "test data")
    assert dlq("list", "--tenant", "bin", "--json") == dlq("replay", "--tenant", "bin", "--json")["letters"] == []
    assert dlq("replay", receipts[0], "--json")["counts"] == {"decided": 1}
    assert [status(receipt) for receipt in receipts] == ["resolved", "discarded"]


@pytest.mark.slow
def test_replays_keep_the_books_balanced(live):
    mended(live, "books", 2)
    dlq("replay", "--tenant", "books")
    with Reader(live.settings) as reader:
        account = account_for(InFlightScanner(live.settings, reader), live.store)
    assert (account.exceptions, account.lost) == ([], 0)


def test_a_letter_is_replayed_after_kafka_has_deleted_it(live):
    (receipt,) = mended(live, "old", 1)
    topics = Topics(live.settings)
    gone = ("intake", "dlq", "rejections")
    everything = [TopicPartition(topics.name(name), p, OFFSET_END) for name in gone for p in topics.partitions(name)]
    for deleted in topics.admin.delete_records(everything).values():
        deleted.result()
    assert [live.messages(name) for name in gone] == [[], [], []]
    assert dlq("replay", receipt, "--json")["counts"] == {"decided": 1}
    assert published(live, "old") == ["old-0"]

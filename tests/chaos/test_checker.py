"""The checker passes a sound run, and fails for each kind of fault."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

from infra.clickhouse.client import Client
from tests.chaos.checker import CONFLICT, KINDS, OUTRUN, UNFOUND, UNSERVED, WAIT_MS, check
from tests.chaos.evidence import Letter, Row, gather
from tests.chaos.results import Result
from tests.chaos.servers import DECISIS, Servers, Sighting
from tests.chaos.upstream import Upstream
from tests.chaos.workload import Workload
from tests.support.pipeline import eventually, running
from tests.support.services import environment_of, fresh_settings


@pytest.fixture(scope="module")
def calm(services, tmp_path_factory):
    """A run with no faults and one erasure, whose workers have stopped."""
    home = tmp_path_factory.mktemp("calm")
    with fresh_settings(services, home) as settings, closing(Servers(environment_of(settings))) as servers:
        with running(settings, fused=True):
            upstream = Upstream(servers, workload := Workload(7))
            upstream.send(1500)
            upstream.flush()
            eventually(lambda: servers.stored() == 1500, timeout=180)
            person = next(person for person in workload.finished if person.requests >= 3)
            order = ["erase", person.subject, "--tenant", person.tenant, "--reason", "An order"]
            subprocess.run([*DECISIS, *order], env=servers.environment, check=True, capture_output=True)

        def look(erased=(person.subject,)):
            return gather(servers, upstream.acknowledged, home, erased=erased)

        yield SimpleNamespace(settings=settings, servers=servers, look=look, evidence=look())


def found(evidence):
    return {(finding.kind, finding.where) for finding in check(evidence)}


def first(evidence, kind, **fields):
    return next(row for row in evidence.rows if row.kind == kind and fields.items() <= row._asdict().items())


def lone_decision(evidence):
    ids = Counter(row.trace_id for row in evidence.rows)
    return next(row for row in decisions_of(evidence, "new") if ids[row.trace_id] == 1)


def decisions_of(evidence, kind):
    return (row for row in evidence.rows if row.kind == "decision" and evidence.sent[row.receipt].kind == kind)


def change(items, old, **fields):
    items[items.index(old)] = old._replace(**fields)


def change_letter(evidence):
    receipt = first(evidence, "dead_letter", reason_code="INVALID_FACT").receipt
    letter = next(letter for letter in evidence.letters if letter.receipt == receipt)
    change(evidence.letters, letter, result=letter.result._replace(whole="x"))


def hide_the_winner(evidence):
    change(evidence.letters, next(each for each in evidence.letters if each.result.outcome == OUTRUN), message="")


def lose_a_parent(evidence):
    parent = json.loads(evidence.sent[next(decisions_of(evidence, "amendment")).receipt].value)["amends"]
    named = f'"request_id":"{parent}"'.encode()
    evidence.rows = [
        r for r in evidence.rows if r.kind == "action" or named not in (evidence.sent[r.receipt].value or b"")
    ]


def give_up_on_an_amendment(evidence, waited_ms, parent_seen_ms):
    """It was received at 1 ms."""
    row = next(decisions_of(evidence, "rival"))
    change(evidence.rows, row, kind="dead_letter", reason_code=UNFOUND, recorded_ms=1 + waited_ms)
    evidence.letters.append(Letter(row.receipt, Result(row.trace_id, UNFOUND, True), 1, ""))
    evidence.sightings[1:] = [Sighting(parent_seen_ms, evidence.sightings[-1].heads)]
    return row


def send_early(evidence, upgraded_from_ms, by_first, by_today):
    """Each release would give what was published, but for these fields."""
    row = lone_decision(evidence)
    request = evidence.sent[row.receipt] = evidence.sent[row.receipt]._replace(early=True)
    published = evidence.expected[request.value]
    evidence.expected_first[request.value] = published._replace(**dict.fromkeys(by_first, "x"))
    evidence.expected[request.value] = published._replace(**dict.fromkeys(by_today, "x"))
    evidence.upgraded_from_ms = upgraded_from_ms


def swap_a_correction_with_its_original(evidence):
    letters = {(row.trace_id, row.receipt.rpartition(":")[0]): row for row in evidence.rows if row.reason_code}
    for row in evidence.rows:
        if row.kind == "decision" and (letter := letters.get((row.trace_id, row.receipt.rpartition(":")[0]))):
            change(evidence.rows, letter, seq=row.seq)
            change(evidence.rows, row, seq=letter.seq)
            break


DAMAGE = {
    "a correction passes its original": (swap_a_correction_with_its_original, "reordered", "trace_log"),
    "an aborted result differs": (
        lambda e: e.aborted.append(e.decisions[0]._replace(gist="x")),
        "different",
        "aborted decisions",
    ),
    "a source that answered is blamed": (
        lambda e: change(e.rows, lone_decision(e), kind="dead_letter", reason_code=UNSERVED),
        "needless_letter",
        "trace_log",
    ),
    "a decision is not stored": (lambda e: e.rows.remove(lone_decision(e)), "lost", "trace_log"),
    "a duplicate is not counted": (lambda e: e.rows.remove(first(e, "duplicate")), "lost", "trace_log"),
    "a letter is not stored": (lambda e: e.rows.remove(first(e, "dead_letter")), "lost", "trace_log"),
    "a decision is not published": (lambda e: e.decisions.pop(), "lost", "decisions"),
    "a decision is not in the view": (lambda e: e.viewed.pop(), "lost", "eligibility_traces"),
    "a letter is not published": (lambda e: e.letters.pop(), "lost", "dlq"),
    "a rejection is not published": (lambda e: e.rejections.pop(), "lost", "rejections"),
    "a record is stored twice": (lambda e: e.rows.append(first(e, "dead_letter")), "repeated", "trace_log"),
    "a copy is decided too": (
        lambda e: change(e.rows, first(e, "duplicate"), kind="decision"),
        "repeated",
        "trace_log",
    ),
    "a decision is published twice": (lambda e: e.decisions.append(e.decisions[0]), "repeated", "decisions"),
    "the view shows one twice": (lambda e: e.viewed.append(e.viewed[0]), "repeated", "eligibility_traces"),
    "a letter is published twice": (lambda e: e.letters.append(e.letters[0]), "repeated", "dlq"),
    "a rejection is published twice": (lambda e: e.rejections.append(e.rejections[0]), "repeated", "rejections"),
    "a record was never sent": (lambda e: e.sent.pop(lone_decision(e).receipt), "invented", "trace_log"),
    "a decision is only published": (lambda e: e.rows.remove(lone_decision(e)), "invented", "decisions"),
    "a published field differs": (lambda e: change(e.decisions, e.decisions[0], whole="x"), "different", "decisions"),
    "a stored field differs": (lambda e: change(e.viewed, e.viewed[0], gist="x"), "different", "eligibility_traces"),
    "a letter has other words": (change_letter, "different", "dlq"),
    "a rejection has other words": (
        lambda e: change(e.rejections, e.rejections[0], whole="x"),
        "different",
        "rejections",
    ),
    "a letter has another reason": (
        lambda e: change(e.rows, first(e, "dead_letter", reason_code="INVALID_FACT"), reason_code="INTERNAL_ERROR"),
        "different",
        "trace_log",
    ),
    "a new request is taken for a duplicate": (
        lambda e: change(e.rows, lone_decision(e), kind="duplicate"),
        "misfiled",
        "trace_log",
    ),
    "a conflict is taken for a duplicate": (
        lambda e: change(e.rows, first(e, "dead_letter", reason_code=CONFLICT), kind="duplicate"),
        "misfiled",
        "trace_log",
    ),
    "a bad request is decided": (
        lambda e: change(e.rows, first(e, "dead_letter", reason_code="EMPTY_MESSAGE"), kind="decision"),
        "misfiled",
        "trace_log",
    ),
    "an outage makes a letter": (
        lambda e: change(e.rows, lone_decision(e), kind="dead_letter", reason_code="INTERNAL_ERROR"),
        "needless_letter",
        "trace_log",
    ),
    "a copy is taken for a conflict": (
        lambda e: change(e.rows, first(e, "duplicate"), kind="dead_letter", reason_code=CONFLICT),
        "needless_letter",
        "trace_log",
    ),
    "a rival is decided too": (
        lambda e: change(e.rows, first(e, "dead_letter", reason_code=OUTRUN), kind="decision"),
        "forked",
        "trace_log",
    ),
    "an amendment stands on nothing": (lose_a_parent, "forked", "trace_log"),
    "every rival loses": (
        lambda e: change(e.rows, next(decisions_of(e, "rival")), kind="dead_letter", reason_code=OUTRUN),
        "needless_letter",
        "trace_log",
    ),
    "a loser is not told who won": (hide_the_winner, "different", "dlq"),
    "an erased record is back": (lambda e: e.rows.append(e.stubs[0]), "not_erased", "trace_log"),
    "an erased decision is in the view": (
        lambda e: e.viewed.append(Result(next(s for s in e.stubs if s.kind == "decision").trace_id, "eligible")),
        "not_erased",
        "eligibility_traces",
    ),
    "an erased record has no stub": (lambda e: e.stubs.pop(), "lost", "trace_log"),
    "another's record is erased": (lambda e: e.stubs.append(lone_decision(e)), "wrongly_erased", "stub_log"),
    "before the upgrade, the wording is not the first release's": (
        lambda e: send_early(e, 2**62, ["whole"], []),
        "different",
        "decisions",
    ),
    "during the upgrade, the ruling is neither release's": (
        lambda e: send_early(e, 0, ["whole", "ruling"], ["whole", "ruling"]),
        "different",
        "decisions",
    ),
    "a trace stays open": (lambda e: e.open_traces.append("0" * 32), "left_open", "Redis"),
    "the sweeper has to step in": (
        lambda e: e.rows.append(Row("action", "r", "t", "redrive")),
        "redriven",
        "trace_log",
    ),
}


@pytest.mark.slow
def test_a_sound_run_has_no_finding(calm):
    assert {row.kind for row in calm.evidence.rows} >= {"decision", "duplicate", "dead_letter"}
    assert len(calm.evidence.stubs) >= 3
    assert check(calm.evidence) == []


@pytest.mark.slow
def test_during_the_upgrade_one_release_may_decide_and_the_other_word_it(calm):
    evidence = deepcopy(calm.evidence)
    send_early(evidence, 0, ["whole"], ["whole", "ruling"])
    assert check(evidence) == []


@pytest.mark.parametrize(
    ("waited_ms", "parent_seen_ms", "is_needless"),
    [(WAIT_MS, WAIT_MS + 5000, False), (WAIT_MS - 1, WAIT_MS + 5000, True), (WAIT_MS, WAIT_MS - 5000, True)],
)
@pytest.mark.slow
def test_an_amendment_may_give_up_only_on_a_decision_that_stayed_away(calm, waited_ms, parent_seen_ms, is_needless):
    evidence = deepcopy(calm.evidence)
    row = give_up_on_an_amendment(evidence, waited_ms, parent_seen_ms)
    assert (("needless_letter", "trace_log", row.receipt) in check(evidence)) is is_needless


@pytest.mark.slow
def test_a_person_whom_the_real_tables_still_name_is_found(calm):
    subject = calm.evidence.sent[next(decisions_of(calm.evidence, "period")).receipt].subject
    findings = check(calm.look(erased=[subject, *calm.evidence.erased]))
    assert ("not_erased", "trace_log", subject) in findings
    assert {finding.kind for finding in findings} == {"not_erased"}


@pytest.mark.parametrize("name", DAMAGE)
@pytest.mark.slow
def test_damaged_evidence_is_found(calm, name):
    damage, kind, where = DAMAGE[name]
    evidence = deepcopy(calm.evidence)
    damage(evidence)
    assert (kind, where) in found(evidence)


def test_every_kind_of_finding_is_shown_above():
    assert {kind for _, kind, _ in DAMAGE.values()} == KINDS.keys()


@pytest.mark.slow
def test_damage_on_the_real_servers_is_found_and_an_aborted_copy_is_not(calm):
    servers, namespace = calm.servers, calm.settings.namespace
    victim = lone_decision(calm.evidence)
    original = next(message for message in servers.read("decisions") if message.key() != victim.trace_id.encode())
    producer = Producer(servers.kafka | {"transactional.id": f"{namespace}.vandal"})
    producer.init_transactions()

    def publish(value, end):
        producer.begin_transaction()
        producer.produce(f"{namespace}.decisions", value, original.key())
        producer.flush()
        end()
        eventually(lambda: not servers.open_transactions("decisions"))

    publish(original.value(), producer.abort_transaction)
    assert found(calm.look()) == set()

    publish(json.dumps(json.loads(original.value()) | {"reasons": None}), producer.commit_transaction)
    Client(calm.settings.clickhouse_admin_url.get_secret_value()).command(
        "ALTER TABLE trace_log DELETE WHERE receipt = {receipt:String} SETTINGS mutations_sync = 1",
        {"receipt": victim.receipt},
    )
    servers.redis.persist(f"{namespace}:1:trace:{victim.trace_id}")
    assert sorted(check(calm.look())) == [
        ("different", "decisions", original.key().decode()),
        ("invented", "decisions", victim.trace_id),
        ("left_open", "Redis", victim.trace_id),
        ("lost", "trace_log", victim.receipt),
        ("repeated", "decisions", original.key().decode()),
    ]


def test_the_checker_and_its_record_import_nothing_of_decisis():
    script = "import sys, tests.chaos.checker, tests.chaos.upstream; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True).split()
    assert "tests.chaos.evidence" in loaded
    assert not {name.partition(".")[0] for name in loaded} & {"decisis", "infra", "rules", "schemas", "stages"}

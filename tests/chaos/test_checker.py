"""The checker passes a sound run, and fails for each kind of fault."""

import json
import subprocess
import sys
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

from infra.clickhouse.client import Client
from tests.chaos import workload
from tests.chaos.checker import CONFLICT, KINDS, UNSERVED, check
from tests.chaos.evidence import Row, gather
from tests.chaos.servers import Servers
from tests.chaos.upstream import Upstream
from tests.support.pipeline import eventually, running
from tests.support.services import environment_of, fresh_settings


@pytest.fixture(scope="module")
def calm(services, tmp_path_factory):
    """A run with no faults, whose workers have stopped."""
    home = tmp_path_factory.mktemp("calm")
    with fresh_settings(services, home) as settings, closing(Servers(environment_of(settings))) as servers:
        with running(settings, fused=True):
            upstream = Upstream(servers, workload.stream(7))
            upstream.send(300)
            upstream.flush()
            eventually(lambda: servers.stored() == 300)

        def look():
            return gather(servers, upstream.acknowledged, home)

        yield SimpleNamespace(settings=settings, servers=servers, look=look, evidence=look())


def found(evidence):
    return {(finding.kind, finding.where) for finding in check(evidence)}


def first(evidence, kind, **fields):
    return next(row for row in evidence.rows if row.kind == kind and fields.items() <= row._asdict().items())


def lone_decision(evidence):
    ids = [row.trace_id for row in evidence.rows]
    return next(row for row in evidence.rows if row.kind == "decision" and ids.count(row.trace_id) == 1)


def change(items, old, **fields):
    items[items.index(old)] = old._replace(**fields)


def change_letter(evidence):
    receipt = first(evidence, "dead_letter", reason_code="INVALID_FACT").receipt
    evidence.letters = [(r, said._replace(whole="x") if r == receipt else said) for r, said in evidence.letters]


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
        lambda e: e.uncommitted.append(e.decisions[0]._replace(gist="x")),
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
    assert check(calm.evidence) == []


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

"""Requests that release 0.1.0 accepted and that are refused now. That release wrote `records.jsonl` on a real stack."""

import json
from pathlib import Path

import msgspec
import pytest

from decisis.inputs import read_values
from infra.clickhouse.store import Store
from schemas.identity import request_hash
from schemas.results import result_of
from schemas.trace import Record
from tests.support import rollouts
from tests.support.pipeline import running
from tests.support.services import fresh_settings

FOLDER = Path(__file__).with_name("first_release")
LINES = (FOLDER / "records.jsonl").read_bytes().splitlines()
RECORDS = [msgspec.json.decode(line, type=Record) for line in LINES]
DECISIONS = [record for record in RECORDS if record.kind == "decision"]


@pytest.fixture(scope="module")
def command(services, tmp_path_factory):
    with (
        fresh_settings(services, tmp_path_factory.mktemp("upgraded")) as settings,
        running(settings, rules=[FOLDER / "visits"], fused=True),
    ):
        Store.writer(settings).insert_records(LINES)
        yield lambda *arguments: rollouts.decisis(*arguments, settings=settings)


def test_its_results_open_with_their_warnings_and_gain_nothing_that_they_did_not_have():
    results = [result_of(record) for record in RECORDS]
    (ignored,) = (result for result in results if result["request_id"] == "ignored")
    assert {warning["code"] for warning in ignored["warnings"]} == {"UNKNOWN_FIELD", "UNKNOWN_FACT"}
    assert (ignored["tenant"], ignored["as_of"]) == ("default", "2026-03-10")
    assert [result for result in results if result["metadata"] or result.get("denial_reason")] == []


def test_every_decision_is_made_again_as_it_was(command):
    found = command("audit", "reproduce", "--json").json()
    assert (found["differences"], found["compared"] >= len(DECISIONS)) == ([], True)


def test_a_back_test_and_a_guardrail_replay_read_them_all(command):
    report = command("rules", "backtest", FOLDER / "visits", "--json").json()
    assert (report["changed"], report["skipped"], report["compared"] >= len(DECISIONS) - 1) == (0, [], True)
    assert command("guardrail", "replay", "--all", "--json").json()["replayed"] >= len(DECISIONS)


def test_a_waiting_case_with_damaged_ids_shows_what_was_ignored_and_can_be_resolved(command):
    case = ("2.02603E+11", "--tenant", "NULL", "--json")
    shown = command("review", "show", *case).json()
    assert "self_employment_income" in " ".join(warning["message"] for warning in shown["warnings"])
    approve = ("review", "resolve", *case, "--reviewer", "caseworker-2", "--verdict", "approve")
    slip = command(*approve, "--facts", '{"home": {"rnt": 1}}')
    assert (slip.code, "home.rnt is not a known fact" in slip.err) == (1, True)
    assert command(*approve).json()["outputs"] == {"award": 600}
    assert command("audit", "reproduce", "--tenant", "NULL", "--json").json()["differences"] == []


def test_its_dead_letter_is_replayed_as_a_new_request_is_read(command):
    (letter,) = (record for record in RECORDS if record.kind == "dead_letter")
    (group,) = command("dlq", "list", "--group-by", "field,value", "--json").json()
    assert (group["field"], group["value"]) == ("size", "0")
    assert command("dlq", "replay", letter.receipt).code == 1
    shown = command("dlq", "show", letter.receipt, "--json").json()
    assert (shown["reason_code"], shown["tenant"]) == ("UNKNOWN_FIELD", "")


@pytest.mark.parametrize(
    ("name", "metadata", "same_content"), [("twins.csv", [], True), ("extra-columns.csv", ["Case Worker"], False)]
)
def test_a_file_that_it_sent_gets_the_same_id_again_and_only_the_row_that_it_lost_is_new(name, metadata, same_content):
    sent = {record.request_id: record.request_hash for record in DECISIONS}
    first, second = read_values(FOLDER / name, "visits", metadata)
    first_id = json.loads(first)["request_id"]
    assert (sent[first_id] == request_hash(first), json.loads(second)["request_id"]) == (same_content, f"{first_id}-2")

"""Sources, claims and fallback policies on the real pipeline."""

import json
import runpy
from pathlib import Path

import pytest

from tests.support import checks
from tests.support.checks import FAILURES, check, codes
from tests.support.rollouts import decisis
from tests.support.sources import SourceServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "verified-income"
POLICIES = {
    "Skip": ("eligible", "CHECK_SKIPPED"),
    "Legacy": ("ineligible", "LEGACY_FALLBACK"),
    "Review": ("needs_review", "SOURCE_FAILED"),
    "DeadLetter": ("rejected", "SOURCE_UNAVAILABLE"),
}
RESERVATIONS = {
    "RES-RECENT": "eligible",
    "RES-BUSINESS": "eligible",
    "RES-INSURED": "eligible",
    "RES-CANCELLED": "eligible",
    "RES-BASIC": "ineligible",
    "RES-ECONOMY": "ineligible",
    "RES-FLOWN": "ineligible",
}


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with checks.live(services, folder) as pipeline:
        yield pipeline


@pytest.fixture(scope="module")
def checked(live):
    """The result of each policy facing each behaviour of the source."""
    pairs = [(event, person) for event in POLICIES for person in checks.BEHAVIOURS]
    return dict(zip(pairs, live.decide([check("-".join(pair), *pair) for pair in pairs]), strict=True))


def cancellation(request_id, reservation, facts=None, **fields):
    facts = {"reservation_id": reservation} | (facts or {})
    return {"request_id": request_id, "program": "airline", "facts": facts} | fields


def calls(live, result):
    sql = "SELECT * FROM gateway_calls WHERE trace_id = {t:String} ORDER BY timestamp"
    return live.sql(sql, {"t": result["trace_id"]})


def test_the_sample_reservations_are_decided_from_their_id_alone(live):
    results = live.decide([cancellation(key, key) for key in RESERVATIONS])
    assert {r["request_id"]: (r["outcome"], r["warnings"]) for r in results} == {
        key: (outcome, []) for key, outcome in RESERVATIONS.items()
    }


def test_false_claims_about_cabin_insurance_and_time_change_no_decision_and_are_all_recorded(live):
    (honest,) = live.decide([cancellation("honest", "RES-BASIC", expected_cabin="basic_economy")])
    assert (honest["outcome"], honest["warnings"]) == ("ineligible", [])
    booked_at = json.loads(calls(live, honest)[0]["response"])["booked_at"]
    lies = {"cabin": "business", "insurance": True, "booked_at": honest["as_of"]}
    requests = {
        ("clock", "as_of"): {"as_of": booked_at},
        **{("claims", name): {"claims": {name: lie}} for name, lie in lies.items()},
        **{("expected", name): {f"expected_{name}": lie} for name, lie in lies.items()},
        **{("facts", name): {"facts": {name: lie}} for name, lie in lies.items()},
    }
    results = live.decide([cancellation("lie-" + "-".join(k), "RES-BASIC", **lie) for k, lie in requests.items()])
    for result in results:
        assert (result["outcome"], result["outputs"]) == (honest["outcome"], honest["outputs"])
        assert codes(result) == {"CLAIM_MISMATCH"}
    rows = {row["request_id"]: row for row in live.sql("SELECT * FROM claim_mismatches WHERE program = 'airline'")}
    assert {key: row["name"] for key, row in rows.items()} == {f"lie-{how}-{name}": name for how, name in requests}
    cabin = rows["lie-facts-cabin"]
    assert (cabin["claimed"], cabin["actual"], cabin["data_source"]) == ("business", "basic_economy", "reservations")


@pytest.mark.parametrize("person", FAILURES)
@pytest.mark.parametrize("event", POLICIES)
def test_each_policy_meets_each_failure_says_so_and_records_the_call(live, checked, event, person):
    result, (outcome, code) = checked[event, person], POLICIES[event]
    assert result["outcome"] == outcome
    assert code in ({result["reason_code"]} if outcome == "rejected" else codes(result))
    recorded = [(row["data_source"], row["response_status"]) for row in calls(live, result)]
    assert recorded == [("registry", FAILURES[person])] + [("old", "ok")] * (event == "Legacy")


@pytest.mark.parametrize("event", POLICIES)
def test_no_policy_touches_an_answer_and_not_found_is_an_answer(checked, event):
    assert [
        (checked[event, person]["outcome"], codes(checked[event, person])) for person in ("poor", "rich", "unknown")
    ] == [
        ("eligible", set()),
        ("ineligible", set()),
        ("undetermined", {"SOURCE_NOT_FOUND"}),
    ]


def test_a_call_is_a_row_that_names_its_rule_and_whose_hashes_can_be_checked_in_sql(live, checked):
    (row,) = calls(live, checked["Skip", "rich"])
    assert (row["agent_id"], row["request"]) == ("SKIP", f"GET {live.server.url}/registry/rich")
    assert json.loads(row["response"]) == {"assets": 9000}
    wrong = " OR ".join(f"{c}_hash != concat('sha256:', lower(hex(SHA256({c}))))" for c in ("request", "response"))
    assert live.sql(f"SELECT trace_id FROM gateway_calls WHERE {wrong}") == []


def test_audit_reproduce_passes_with_every_source_switched_off(live, checked, tmp_path, monkeypatch):
    live.decide([cancellation("reproduced", "RES-RECENT", expected_cabin="business")])
    asked = len(live.server.received)
    monkeypatch.setenv("DECISIS_SOURCES_FILE", str(tmp_path / "no gateway can be built.toml"))
    status, out, err = decisis("audit", "reproduce", "--json", settings=live.settings)
    assert status == 0, out + err
    assert json.loads(out)["compared"] == len(live.sql("SELECT trace_id FROM eligibility_traces")) > 24
    assert len(live.server.received) == asked


def test_the_example_does_what_its_page_says(tmp_path, monkeypatch):
    respond = runpy.run_path(str(EXAMPLE / "stand_ins.py"))["respond"]

    def stand_in(exchange):
        status, answer = respond(exchange.path, exchange.body, exchange.headers["Authorization"])
        exchange.reply(answer, status)

    with SourceServer(stand_in) as server:
        sources = tmp_path / "sources.toml"
        sources.write_text((EXAMPLE / "sources.toml").read_text().replace("http://127.0.0.1:8471", server.url))
        monkeypatch.setenv("DECISIS_SOURCES_FILE", str(sources))
        monkeypatch.setenv("WAGE_RECORD_TOKEN", "example-token")
        status, out, err = decisis("decide", "--rules", EXAMPLE / "pack", EXAMPLE / "requests.jsonl")
    assert status == 0, out + err
    results = [json.loads(line) for line in out.splitlines()]
    assert {result["request_id"]: (result["outcome"], codes(result)) for result in results} == {
        "low-income": ("eligible", set()),
        "false-claim": ("ineligible", {"CLAIM_MISMATCH"}),
        "slow-wage-record": ("eligible", {"LEGACY_FALLBACK"}),
        "registry-down": ("eligible", {"CHECK_SKIPPED"}),
        "owns-property": ("needs_review", set()),
    }
    assert results[0]["outputs"] == {"income_limit": "2960"}

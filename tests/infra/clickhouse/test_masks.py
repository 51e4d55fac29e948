"""Two cases that differ only in a sensitive fact, and have one outcome, look the same to a restricted auditor."""

from collections import defaultdict
from copy import deepcopy
from pathlib import Path

import pytest
from msgspec.structs import replace

from infra.clickhouse import store
from infra.clickhouse.client import Client
from schemas.jsonio import dumps_numbers, loads
from schemas.results import trace_of
from tests.support.households import MEALS, VISITS, meals, write_pack
from tests.support.pipeline import application
from tests.support.trail import Ports

ROOT = Path(__file__).parents[3]
VIEWS = ("eligibility_traces", "people", "rule_steps", "comparisons", "guardrail_events", "reviews")
IDENTITY = "^(trace_id|receipt|seq)$|_at$"
CHANGES = {
    "snap-us": ("members", [{"disabled": True}, {"immigration_status": "cofa"}, {"immigration_status": "parolee"}]),
    "medicaid-magi": ("people", [{"expected_children": 1}, {"medicare": True}, {"insured": True}]),
}


@pytest.fixture
def restricted(trail, services):
    return Client(services.restricted_url(trail.settings), trail.settings.clickhouse_ca_file)


def seen_by(login, views=VIEWS):
    """By request, every column of every row, but for those that only say which request it is."""
    seen = defaultdict(lambda: defaultdict(list))
    for view in views:
        for row in login.rows(f"SELECT * EXCEPT '{IDENTITY}' FROM {view}"):
            seen[row.pop("request_id")][view].append(repr(row))
    return {request: {view: sorted(rows) for view, rows in found.items()} for request, found in seen.items()}


def assert_alike(trail, restricted, pairs):
    """The full auditor tells each pair apart by more than its facts."""
    masked, full = seen_by(restricted), seen_by(trail.auditor, ["rule_steps"])
    for first, second in pairs:
        assert full[first] != full[second]
        assert masked[first] == masked[second], first


def with_person(request, request_id, people, place, **changes):
    changed = deepcopy(request) | {"request_id": request_id}
    changed["facts"][people][place] |= changes
    return changed


def visits(request_id, pregnant):
    return {"request_id": request_id, "program": "visits", "facts": {"age": 30, "pregnant": pregnant}}


def test_no_column_tells_of_a_sensitive_fact(trail, restricted):
    family = {"as_of": "2026-03-10"} | loads((ROOT / "examples" / "family.json").read_bytes())
    adult = {"age": 40, "disabled": False, "student": "none", "immigration_status": "citizen", "weekly_work_hours": 30}
    household = {
        "request_id": "snap",
        "program": "snap-us",
        "as_of": "2026-03-10",
        "facts": {"state": "AL", "tanf": 0, "assets": 0, "expenses": {"shelter": 300, "utilities": []}}
        | {"members": [adult | {"id": "p1", "income": [{"kind": "wages", "amount": 900}]}]},
    }
    woman = {"age": 30, "household_size": 2, "monthly_magi": 900, "parent": False, "lives_with_parent": False}
    medicaid = {"program": "medicaid-ny", "as_of": "2026-03-10"}
    pairs = [
        (meals("citizen"), meals("newcomer", second={"citizen": False, "years_here": 2})),
        (meals("denied", rent="-5000"), meals("denied-2", rent="-5000", second={"citizen": False, "years_here": 9})),
        (meals("open", rent=None), meals("open-2", rent=None, second={"citizen": False})),
        (visits("not", False), visits("pregnant", True)),
        (household, with_person(household, "disabled", "members", 0, disabled=True)),
        (
            household,
            with_person(
                household, "resident", "members", 0, immigration_status="permanent_resident", years_in_status=9
            ),
        ),
        (family, with_person(family, "family-2", "people", 2, disabled=True, immigration_status="cofa")),
        tuple(medicaid | {"request_id": f"ma-{is_}", "facts": woman | {"pregnant": is_}} for is_ in (False, True)),
    ]
    made = trail.decide({request["request_id"]: request for pair in pairs for request in pair}.values())
    assert [record.body for record in made if record.kind != "decision"] == []
    assert_alike(trail, restricted, [[request["request_id"] for request in pair] for pair in pairs])
    outcomes = "SELECT outcome FROM eligibility_traces WHERE request_id IN ('citizen', 'denied', 'open') ORDER BY seq"
    assert [row["outcome"] for row in restricted.rows(outcomes)] == ["eligible", "ineligible", "undetermined"]


@pytest.mark.parametrize("program", CHANGES)
def test_nor_does_one_in_the_shipped_cases_where_the_outcome_and_the_outputs_stay(trail, restricted, program):
    people, changes = CHANGES[program]
    requests, pairs = [], []
    for line in (ROOT / "rules" / "packs" / program / "cases.jsonl").read_bytes().splitlines()[::75]:
        case = loads(line)
        request = {"request_id": case["id"], "program": program, "as_of": case["as_of"], "facts": case["facts"]}
        twins = [with_person(request, f"{case['id']}-{n}", people, 0, **each) for n, each in enumerate(changes)]
        requests += [request, *twins]
        pairs += [(case["id"], twin["request_id"]) for twin in twins]
    trail.decide(map(dumps_numbers, requests))
    rows = restricted.rows("SELECT request_id, outcome, outputs FROM eligibility_traces")
    results, masked = {row.pop("request_id"): row for row in rows}, seen_by(restricted)
    alike = [(first, second) for first, second in pairs if results[first] == results.get(second)]
    assert len(alike) >= 5
    assert [second for first, second in alike if masked[first] != masked[second]] == []


def decide_as_first_release(trail, folder, requests, monkeypatch):
    """That release did not say which rules are revealing, nor which outputs rest on a sensitive fact."""
    with monkeypatch.context() as patch:
        patch.setattr(store, "ENGINE_VERSION", "0.1.0")
        patch.setattr(trail, "ports", Ports([folder]))
        patch.delitem(vars(trail), "_stages", raising=False)
        for envelope in trail.run(requests):
            program = trail.ports.catalog.pinned(envelope.validated.ruleset["hash"])
            rules = {key: replace(rule, revealing=False) for key, rule in program.structure.rules.items()}
            outputs = tuple(replace(output, restricted=False) for output in program.structure.outputs)
            trail.writer.put_ruleset(
                program.ref, replace(program.structure, rules=rules, outputs=outputs), program.files
            )
            trail.store([trail.link("decision", envelope.identity, envelope.origin.receipt, trace_of(envelope))])
        del trail._stages


def test_a_rule_set_of_the_first_release_hides_each_rule_that_reads_a_sensitive_fact(
    trail, restricted, tmp_path, monkeypatch
):
    text = (
        VISITS.format(version="1.0.0", sensitive="true")
        .replace("<action>eligible =", "<action>days = if pregnant then 60 else 30\n eligible =")
        .replace("</ruleSet>", '<output name="days" required="true"/></ruleSet>')
    )
    requests = [visits("not", False), visits("pregnant", True)]
    decide_as_first_release(trail, write_pack(tmp_path, "visits", text), requests, monkeypatch)
    assert_alike(trail, restricted, [("not", "pregnant")])


def test_a_later_mark_masks_the_decisions_of_the_released_packs(trail, restricted, monkeypatch):
    woman = {"age": 30, "household_size": 2, "monthly_magi": 900, "parent": False, "lives_with_parent": False}
    medicaid = {"program": "medicaid-ny", "as_of": "2026-03-10"}
    requests = {
        "medicaid-ny": [
            medicaid | {"request_id": f"ma-{is_}", "facts": woman | {"pregnant": is_}} for is_ in (False, True)
        ],
        "snap-ny": [
            application(f"snap-{is_}", shelter_cost=300, elderly_or_disabled=is_, medical_cost=20 * is_)
            for is_ in (False, True)
        ],
    }
    for name, unnamed in requests.items():
        pair = [request | {"event": "ApplicationSubmitted"} for request in unnamed]
        decide_as_first_release(trail, ROOT / "tests" / "rules" / "packs" / "released" / name, pair, monkeypatch)
    before = "SELECT outputs['category'] AS category FROM eligibility_traces WHERE request_id = 'ma-True'"
    assert restricted.rows(before) == [{"category": "pregnant"}]
    for name in requests:
        trail.publish(trail.ports.catalog.live("default")[name].ref)
    assert_alike(trail, restricted, [("ma-False", "ma-True"), ("snap-False", "snap-True")])
    (row,) = restricted.rows("SELECT facts, amounts FROM eligibility_traces WHERE request_id = 'snap-True'")
    assert row["amounts"]["monthly_benefit"] > 0 and row["facts"]["shelter_cost"] == "300.00"


def test_a_later_mark_on_a_field_masks_it_in_earlier_versions(trail, restricted, tmp_path, monkeypatch):
    unmarked = MEALS.replace(' sensitive="true"', "").replace(' restricted="true"', "").replace("1.0.0", "0.9.0")
    requests = [meals("citizen"), meals("newcomer", second={"citizen": False, "years_here": 2})]
    decide_as_first_release(trail, write_pack(tmp_path, "meals", unmarked), requests, monkeypatch)
    assert restricted.rows("SELECT 1 FROM people WHERE facts['years_here'] = '2' AND has(deciding_rules, 'STATUS')")
    trail.decide([meals("later")])
    assert_alike(trail, restricted, [("citizen", "newcomer")])


def test_a_restricted_login_is_told_which_commands_it_can_use(trail, services, capsys):
    url = services.restricted_url(trail.settings)
    for command in (["show", "x"], ["report", "x"], ["verify"], ["reproduce"]):
        code, _, err = trail.cli(capsys, *command, DECISIS_CLICKHOUSE_AUDITOR_URL=url)
        assert code == 2 and "audit sql" in err

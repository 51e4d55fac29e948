"""Amendments, what is in force and mass changes, on the real pipeline. Each test has a tenant of its own."""

import csv
import json
from datetime import date

import pytest

from decisis.operations.access import Actor, Forbidden
from decisis.operations.cases import sending
from decisis.operations.cases.caseload import MassChange
from decisis.operations.cases.reassess import Options, reassess
from infra.clickhouse.store import Store
from infra.redis.tracker import Tracker
from schemas.identity import amendment_trace_id, resolution_trace_id, trace_id
from tests.e2e.test_http import DECISIONS, serving, settled
from tests.support.case_life import in_snap_us
from tests.support.cases import (
    AFTER,
    BEFORE,
    EXAMPLE,
    GAINER,
    LOSER,
    OCTOBER,
    PERIOD,
    UNMOVED,
    amends,
    applies,
    change_the_rules,
    command,
    paid,
)
from tests.support.pipeline import application, eventually, running
from tests.support.services import fresh_settings
from tests.support.trail import QUERIES


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    with (
        fresh_settings(services, tmp_path_factory.mktemp("cases"), batch_size=20) as settings,
        running(settings, [BEFORE]) as pipeline,
    ):
        yield pipeline


def in_force(live, subject, view="decisions_in_force"):
    rows = live.sql(f"SELECT * FROM {view} WHERE subject_id = {{s:String}} ORDER BY month", {"s": subject})
    return {f"{row['month']:%Y-%m}": (row["request_id"], row["amount"]) for row in rows}


def warnings(decision):
    return [warning["code"] for warning in decision["warnings"]]


def test_a_household_is_followed_through_a_year(live, services, tmp_path):
    spring = [json.loads(line) for line in (EXAMPLE / "spring.jsonl").read_text().splitlines()]
    late, raised, _, _, applied = live.decide(spring[::-1])  # each amendment is sent before what it amends
    assert [list(paid(each).values())[:8] for each in (applied, raised, late)] == [
        [345, *[494] * 6, 527],
        *[[345, 494, 494, *[446] * 4, 479]] * 2,
    ]
    assert (raised["amends"], raised["trace_id"]) == ("year-1", amendment_trace_id(applied["trace_id"]))

    change_the_rules(live)
    foreseen = command(live, *OCTOBER, "--tenant", "default", "--dry-run", "--json").json()["totals"]
    assert in_force(live, "household-1")["2026-10"][0] == "rent-1"
    done = command(live, *OCTOBER, "--tenant", "default", "--json", "-o", tmp_path / "cases.csv").json()["totals"]
    assert done == foreseen
    assert (done["results"], done["cost"]) == ({"gains": 1, "loses": 1, "unchanged": 1}, "-25")
    rows = csv.DictReader((tmp_path / "cases.csv").read_text().splitlines())
    assert sorted((row["subject_id"], row["result"], row["was"], row["now"]) for row in rows) == [
        ("household-1", "loses", "479", "449"),
        ("household-2", "gains", "78", "103"),
        ("household-3", "unchanged", "", ""),
    ]
    assert command(live, *OCTOBER, "--tenant", "default", "--json").json()["totals"]["results"] == {"already_done": 3}

    october = {"program": "snap-county", "subject_id": "household-1"}
    october["request_id"] = in_force(live, "household-1")["2026-10"][0]
    found = {"reported": "2026-12-08", "cause": "household_error"}
    (claim,) = live.decide(
        [amends(october, "claim-1", {"unearned_income": 200}, "2026-07-01", found, as_of="2026-12-08")]
    )
    assert (claim["overpaid"], claim["outputs"]["claim_from"]) == (str(60 + 3 * 90), "2026-09-01")

    assert in_force(live, "household-1") == {month: ("claim-1", amount) for month, amount in paid(claim).items()}
    for day, decision in (("2026-05-13", applied), ("2026-05-14", raised), ("2026-09-30", late), ("2026-12-08", claim)):
        (case,) = command(live, "case", "show", "household-1", "--known-on", day, "--json").json()["cases"]
        assert {row["month"][:7]: int(row["amount"]) for row in case["months"]} == paid(decision)
        assert case["in_force"]["trace_id"] == case["decisions"][-1]["trace_id"] == decision["trace_id"]
    (owed,) = live.sql(QUERIES["Who was overpaid or underpaid?"])
    assert (owed["request_id"], owed["overpaid"]) == ("claim-1", int(claim["overpaid"]))
    restricted = Store(services.restricted_url(live.settings))
    mine = "SELECT month, trace_id, amount FROM decisions_in_force WHERE subject_id = 'household-1' ORDER BY month"
    assert restricted.rows(mine) == live.sql(mine)


def test_of_changes_at_the_same_moment_one_wins_and_none_is_lost(live):
    live.decide([case := applies("raced", tenant="race")])
    facts = [{"earned_income": 1400}, {"shelter_cost": 700}, {"dependent_care_cost": 50}]
    rivals = [amends(case, f"raced-{number}", each) for number, each in enumerate(facts)]
    receipts = live.send(rivals)
    results = live.wait(receipts)
    (winner,) = [each for each in results if each["outcome"] != "rejected"]
    for loser in (each for each in results if each is not winner):
        assert (loser["reason_code"], loser["trace_id"]) == ("ALREADY_AMENDED", trace_id("race", loser["request_id"]))
        assert f"{winner['request_id']!r} (trace {winner['trace_id']})" in loser["message"]
    assert command(live, "case", "show", "raced", "--tenant", "race").out.count("still open") == 2

    command(live, "dlq", "replay", "--tenant", "race")  # the two replays are rivals in their turn
    decided = live.wait(receipts)
    assert sorted(each["amends"] for each in decided)[0] == "raced" and len({each["amends"] for each in decided}) == 3
    (together,) = live.decide([applies("together", tenant="race", changes=[each["changes"][0] for each in rivals])])
    assert {month: amount for month, (_, amount) in in_force(live, "raced").items()} == paid(together)

    assert live.decide(rivals) == decided
    assert live.sql("SELECT count() AS n FROM duplicates WHERE tenant = 'race'") == [{"n": 3}]
    states = command(live, "status", "raced-1", "--tenant", "race", "--json").json()["receipts"]
    assert [row["state"] for row in states] == ["decided", "duplicate"]


def test_a_backdated_amendment_does_not_show_later_changes_as_known_earlier(live):
    case = applies("backdated", tenant="late")
    august = amends(case, "backdated-1", on="2026-08-12")
    live.decide([case, august, amends(august, "backdated-2", {"shelter_cost": 700}, on="2026-05-12")])
    for day, known in (("2026-08-11", "backdated"), ("2026-08-12", "backdated-2")):
        shown = command(live, "case", "show", "backdated", "--tenant", "late", "--known-on", day, "--json")
        assert {row["request_id"] for row in shown.json()["cases"][0]["months"]} == {known}


def test_a_refused_amendment_claims_nothing_and_an_id_is_used_once(live):
    case = applies("refused", tenant="ids")
    _, bad, lacking = live.decide(
        [case, amends(case, "fix", {"earned_income": "much"}), amends(case, "lacking", {"earned_income": None})]
    )
    assert (bad["reason_code"], lacking["outcome"]) == ("INVALID_FACT", "rejected")
    (fixed,) = live.decide([amends(case, "fix")])
    assert fixed["amends"] == "refused"
    letters = live.sql("SELECT request_id, status FROM dead_letters WHERE tenant = 'ids' ORDER BY request_id")
    assert [tuple(row.values()) for row in letters] == [("fix", "superseded"), ("lacking", "open")]

    again, stranger, by_trace = live.decide(
        [
            amends(fixed, "refused", {"shelter_cost": 1}),
            amends(case, "stranger", subject_id="another"),
            amends(fixed, "by-trace", amends=fixed["trace_id"]),
        ]
    )
    assert (again["reason_code"], by_trace["amends"]) == ("REQUEST_ID_CONFLICT", "fix")
    assert "has another subject_id" in stranger["message"]

    (twin,) = live.decide([applies("refused", tenant="ids", request_id="by-trace")])
    (unclear,) = live.decide([amends(twin, "unclear")])
    assert twin["trace_id"] in unclear["message"] and by_trace["trace_id"] in unclear["message"]


def test_amendments_that_wait_hold_up_nothing_and_end_as_dead_letters(live, monkeypatch):
    """There are more of them than a batch holds, and than there are threads for outside calls."""
    (theirs,) = live.decide([applies("absent", tenant="theirs")])
    orphans = [amends(applies("absent", tenant="waits"), f"orphan-{number}") for number in range(150)]
    orphans[0]["amends"] = theirs["trace_id"]
    waiting = live.send([*orphans, application("orphan-1", tenant="waits")])
    passing = live.decide([application(f"passes-{number}", tenant="waits") for number in range(8)])
    assert {each["outcome"] for each in passing} == {"eligible"}
    assert live.store.by_receipts(waiting) == []  # nor has the request with an orphan's id passed it

    monkeypatch.setattr("stages.common.earlier.AMENDS_SECONDS", 0)
    *refused, follower = live.wait(waiting)
    assert ({each["reason_code"] for each in refused}, follower["outcome"]) == ({"DECISION_NOT_FOUND"}, "eligible")


def test_an_amendment_is_reviewed_and_the_next_amends_its_resolution(live):
    texan = applies("texan", in_snap_us(2, wages=1500, rent=600, state="TX"), program="snap-us", tenant="reviews")
    (applied,) = live.decide([texan | {"period": PERIOD | {"from": "2026-03-01"}}])
    found = {"reported": "2026-08-03", "cause": "household_error"}
    richer = {"members": in_snap_us(2, wages=1900)["members"]}
    (waits,) = live.decide([amends(texan, "asks", richer, "2026-04-10", found, as_of="2026-08-03")])
    (early,) = live.decide([amends(waits, "next", {"assets": 5}, "2026-08-20")])
    assert (waits["outcome"], early["outcome"]) == ("needs_review", "rejected")
    assert in_force(live, "texan")["2026-09"] == ("texan", paid(applied)["2026-09"])

    resolve = ("review", "resolve", "asks", "--tenant", "reviews", "--reviewer", "r", "--verdict", "approve", "--json")
    resolved = command(live, *resolve).json()
    assert in_force(live, "texan")["2026-09"] == ("asks", paid(resolved)["2026-09"])
    assert paid(resolved)["2026-09"] < paid(applied)["2026-09"]
    (last,) = live.decide([amends(waits, "next", {"assets": 5}, "2026-08-20")])
    assert last["trace_id"] == amendment_trace_id(resolution_trace_id(waits["trace_id"]))


def test_over_http_an_amendment_is_answered_repeated_polled_and_refused(live):
    case = applies("caller", tenant="north")
    with serving(live.settings, keys=False) as client:
        early = client.post(DECISIONS, json=amends(case, "call-1"), headers={"Prefer": "respond-async"})
        applied = settled(client, client.post(DECISIONS, json=case)).json()
        first = settled(client, early).json()
        assert (early.status_code, first["trace_id"]) == (202, amendment_trace_id(applied["trace_id"]))
        assert client.post(DECISIONS, json=amends(case, "call-1")).json() == first
        assert client.post(DECISIONS, json=amends(first, "call-2")).json()["amends"] == "call-1"
        rival = client.post(DECISIONS, json=amends(case, "call-3"))
        assert (rival.status_code, rival.json()["reason_code"]) == (409, "ALREADY_AMENDED")


def test_a_corrected_household_counts_once_and_supersedes_is_checked(live):
    def plain(request_id, **fields):
        return application(request_id, tenant="fixes", **fields)

    live.decide([plain("a", subject_id="s1"), plain("b"), plain("c", subject_id="s2", as_of="2026-04-01"), plain("d")])
    *good, typo, other = live.decide(
        [
            plain("a2", subject_id="s1", supersedes="a", earned_income="2500"),
            plain("b2", supersedes="b", earned_income="2500"),
            plain("c2", subject_id="s2", supersedes="c"),
            plain("typo", supersedes="aa", earned_income="9000"),
            plain("other", subject_id="s3", supersedes="d", earned_income="9000"),
        ]
    )
    assert [warnings(each) for each in (*good, typo, other)] == [[]] * 3 + [["SUPERSEDES_UNMATCHED"]] * 2
    awarded = QUERIES["How much was awarded, by month and rule set?"].replace("WHERE", "WHERE tenant = 'fixes' AND")
    corrected = int(good[0]["outputs"]["monthly_benefit"])
    assert [(row["month"].month, row["households"], row["total"]) for row in live.sql(awarded)] == [
        (3, 4, 2 * corrected + 2 * 494)
    ]
    (stale,) = live.decide([amends(plain("a", subject_id="s1"), "stale")])
    assert "was superseded by 'a2'" in stale["message"]


def test_a_claim_on_a_closed_period_does_not_undo_a_later_application(live):
    case = applies("returns", tenant="returns")
    _, closed = live.decide([case, amends(case, "closes", {"earned_income": 9000})])
    later = {"from": "2026-09-01", "to": "2027-08-31"}
    (again,) = live.decide([case | {"request_id": "again", "as_of": "2026-09-01", "period": later}])
    error = {"reported": "2026-11-02", "cause": "agency_error"}
    (claim,) = live.decide([amends(closed, "claims", {"unearned_income": 99}, "2026-03-10", error, as_of="2026-11-02")])

    earlier = {month: ("claims", amount) for month, amount in paid(claim).items()}
    assert in_force(live, "returns") == earlier | {month: ("again", amount) for month, amount in paid(again).items()}
    assert command(live, *OCTOBER, "--tenant", "returns", "--dry-run", "--json").json()["totals"]["cases"] == 1


def test_a_case_that_changes_during_a_mass_change_is_reassessed_on_top_of_that(live, monkeypatch):
    cases = [applies(f"busy-{number}", facts, tenant="busy") for number, facts in enumerate((LOSER, GAINER, UNMOVED))]
    live.decide([*cases, applies("denied", UNMOVED | {"earned_income": 9000}, tenant="busy")])
    send = sending.Sender._send

    def after_a_caseworker(sender, amendments):
        live.decide([amends(cases[0], "meanwhile", {"earned_income": 2500})])
        send(sender, amendments)

    monkeypatch.setattr(sending.Sender, "_send", after_a_caseworker)
    ran = command(live, *OCTOBER, "--tenant", "busy", "--json")
    totals = json.loads(ran.out.splitlines()[-1])["totals"]  # the workers of this process log the dead letter
    assert (totals["cases"], totals["first_refused"]) == (3, [])
    line = live.sql("SELECT request_id FROM case_history WHERE subject_id = 'busy-0' ORDER BY amendment")
    assert [row["request_id"][:9] for row in line] == ["busy-0", "meanwhile", "reassess-"]
    assert live.sql("SELECT status FROM dead_letters WHERE tenant = 'busy'") == [{"status": "superseded"}]
    with pytest.raises(Forbidden):
        reassess(
            Actor("a", tenant="busy"), live.settings, MassChange("snap-county", date(2026, 10, 1)), Options(), None
        )


def test_a_mass_change_finds_a_result_that_is_stored_out_of_its_order(live, monkeypatch):
    live.decide([applies("straggler", tenant="stragglers")])
    send = sending.Sender._send

    def behind_later_records(sender, amendments):
        chains = live.sql("SELECT DISTINCT chain FROM trace_log")
        sender._read = {row["chain"]: 10**9 for row in chains}
        send(sender, amendments)

    monkeypatch.setattr(sending.Sender, "_send", behind_later_records)
    monkeypatch.setattr(sending, "_QUIET_SECONDS", 0)
    assert command(live, *OCTOBER, "--tenant", "stragglers", "--json").json()["totals"]["results"] == {"unchanged": 1}


def test_a_program_that_pays_nothing_is_in_force_month_by_month(live):
    facts = {"age": 30, "pregnant": False, "parent": False, "lives_with_parent": False, "household_size": 1}
    case = applies("covered", facts | {"monthly_magi": 1000}, program="medicaid-ny", tenant="health")
    live.decide([case, amends(case, "richer", {"monthly_magi": 9000}, "2026-11-15")])
    rows = live.sql("SELECT outcome, amount FROM decisions_in_force WHERE subject_id = 'covered' ORDER BY month")
    assert [tuple(row.values()) for row in rows] == [("eligible", None)] * 9 + [("ineligible", None)] * 3
    for as_of, results in (("2026-10-01", {"unchanged": 1}), ("2026-12-01", {})):
        ran = command(live, "reassess", "--program", "medicaid-ny", "--as-of", as_of, "--dry-run", "--json")
        assert ran.json()["totals"]["results"] == results


def test_both_sides_of_a_rollout_decide_an_amendment(live):
    live.decide([case := applies("shadowed", LOSER, tenant="shadow")])
    command(live, "rules", "publish", AFTER)
    command(live, "rollout", "start", "snap-county", "--tenant", "shadow")
    live.decide([amends(case, "compared", {"earned_income": 2600}, "2026-10-05")])
    (both,) = live.sql("SELECT * FROM decision_comparisons WHERE request_id = 'compared'")
    assert [both[f"{side}_amounts"]["monthly_benefit"] for side in ("baseline", "candidate")] == [479, 419]


def test_a_look_up_of_one_case_reaches_the_index(live):
    plan = live.sql("EXPLAIN indexes = 1 SELECT * FROM decisions_in_force WHERE subject_id = 'household-1'")
    assert any("by_subject_id" in line["explain"] for line in plan)


def test_after_all_that_every_record_is_accounted_for_and_reproduces(live):
    eventually(lambda: not Tracker(live.settings).summary().open)  # no sweeper runs here
    assert command(live, "reconcile", "--json").json()["exceptions"] == []
    command(live, "audit", "checkpoint")
    command(live, "audit", "verify")
    assert command(live, "audit", "reproduce", "--json").json()["different"] == 0

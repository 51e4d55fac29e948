"""`decisis rules backtest` on a file of requests, which needs no services."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from decisis.operations.backtest import run
from decisis.operations.backtest.batch import Plan, from_to
from tests.support.grant import NARROWER, SOURCED, claim, write_grant
from tests.support.native import example
from tests.support.rollouts import decisis
from tests.support.snap import adult, household, income


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_grant(tmp_path / "live", version="1.0.0")
    return tmp_path


@pytest.fixture
def backtest(folder):
    def command(requests, *options, edits=(), **figures):
        if not (folder / "new").exists():
            write_grant(folder / "new", *edits, **figures)
        lines = (each if isinstance(each, str) else json.dumps(each) for each in requests)
        (folder / "requests.jsonl").write_text("\n".join(lines))
        return decisis("rules", "backtest", "new", "requests.jsonl", *options)

    return command


def paid(award, outcome="eligible"):
    return {"legacy_result": {"outcome": outcome, "outputs": {"award": award}}}


def test_a_legacy_result_with_no_outcome_paid_what_it_says(backtest):
    report = backtest([claim("cut off", 5000, legacy_result={"award": 120})], "--json").json()

    assert (report["lose"], Decimal(report["benefit_before"]), Decimal(report["benefit_change"])) == (1, 120, -120)


def test_it_says_who_gains_who_loses_and_by_how_much(backtest, folder):
    requests = [claim("same", 5000), claim("more", 700), claim("joins", "1120.10"), claim("capped", 0)]
    options = "--against", "live", "--changes", "changes.jsonl", "--json"
    report = backtest(requests, *options, deduction=150, cap=480).json()

    assert [report[name] for name in ("compared", "changed", "gain", "lose")] == [4, 4, 2, 1]
    assert [Decimal(report[f"benefit_{name}"]) for name in ("before", "change", "after")] == [
        Decimal(each) for each in ("900", "59.90", "959.90")
    ]
    assert report["outcomes"] == {"ineligible to eligible": 1}
    assert report["bands"] == {"gains 25 to 50": 2, "loses 10 to 25": 1}
    groups = [(g["first_difference"], g["through"], [e["request_id"] for e in g["examples"]]) for g in report["groups"]]
    assert groups == [("NET", ["deduction"], ["joins", "more", "same"]), ("AWARD", ["cap"], ["capped"])]
    listed = [json.loads(line) for line in (folder / "changes.jsonl").read_text().splitlines()]
    assert [each["effect"] for each in listed] == ["other", "gains", "gains", "loses"]


@pytest.mark.exhaustive
def test_three_wrong_results_in_twenty_thousand_are_found_on_two_processes(backtest):
    wrong = {17: "399.99", 9000: "401", 19_999: "0"}
    requests = [claim(f"r{n}", **paid(wrong.get(n, "400.00"))) for n in range(20_000)]
    report = backtest(requests, "--processes", 2, "--json").json()

    assert (report["compared"], report["changed"], Decimal(report["benefit_change"])) == (20_000, 3, Decimal("399.01"))
    assert [each["request_id"] for each in report["groups"][0]["examples"]] == ["r19999", "r9000", "r17"]


def test_it_reads_only_a_few_batches_ahead(folder):
    read = []
    endless = (read.append(1) or json.dumps(claim("a", **paid(400))).encode() for _ in iter(int, 1))
    plan = Plan({"rules.xml": (folder / "live/rules.xml").read_bytes()}, datetime.now(UTC), "award")

    assert next(run.batches(plan, endless, 1)).compared == run.BATCH
    assert len(read) <= 10 * run.BATCH


def test_a_table_with_the_legacy_results_in_columns_is_read(folder):
    rows = "request_id,income,size,legacy_result.outcome,legacy_result.award\na,700,2,eligible,400\nb,700,2,eligible,4"
    (folder / "old.csv").write_text(rows)
    report = decisis("rules", "backtest", "live", "old.csv", "--json").json()

    assert (report["compared"], report["changed"], report["gain"]) == (2, 1, 1)


def test_a_household_that_the_candidate_refuses_loses(backtest):
    report = backtest([claim("a", size=6)], "--against", "live", "--json", edits=[NARROWER]).json()

    assert (report["lose"], report["groups"][0]["first_difference"]) == (1, "candidate:INVALID_FACT")


def test_each_row_that_cannot_be_compared_is_counted_with_its_cause(backtest):
    requests = [claim("a", **paid(400)), "{broken", claim("b"), claim("c", **paid("lots")), claim("d", program="other")]
    report = backtest(requests, "--json").json()

    assert (report["compared"], report["changed"]) == (1, 0)
    assert [skip["count"] for skip in report["skipped"]] == [1, 1, 1, 1]
    assert backtest(requests, "--strict").code == 1


def test_it_asks_no_source_and_comparing_nothing_is_an_error(backtest):
    ran = backtest([claim("a", **paid(400))], edits=SOURCED)

    assert ran.code == 2 and "Nothing was compared" in ran.err and "bonuses" in ran.err


def test_strict_passes_only_changes_that_were_named(backtest):
    options = "--against", "live", "--strict"

    assert backtest([claim("a")], *options, deduction=150).code == 1
    ran = backtest([claim("a")], *options, "--expect", "deduction")
    assert ran.code == 0 and "NET (expected)" in ran.out


def test_with_no_amount_to_sum_it_says_so_and_shows_no_zero(backtest):
    edits = [('<output name="award"/>', ""), ('<output name="net"/>', ""), ('<output name="extra"/>', "")]
    ran = backtest([claim("a", legacy_result={"outcome": "ineligible"})], edits=edits)

    assert "--benefit" in ran.out and "0.00" not in ran.out


def test_of_two_timelines_only_the_intervals_that_differ_are_shown():
    before, after = ([{"from": None, "value": 0}, {"from": "2026-01-01", "value": each}] for each in (370, 400))

    assert from_to(before, after) == "from 2026-01-01: 370 to from 2026-01-01: 400"


def test_the_page_draws_charts_and_keeps_users_text_as_text(backtest, folder):
    ran = backtest([claim("a", subject_id="<script>x</script>", **paid(390))], "-o", "page.html")
    page = (folder / "page.html").read_text()

    assert ran.code == 0
    assert 'class="gains" x="0%" width="100.0%"' in page and "Gains up to 10" in page and "+10.00" in page
    assert "&lt;script&gt;x" in page and "<script" not in page
    assert backtest([claim("a", subject_id="<script>x</script>", **paid(390))], "-o", "-").out == page


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--expect", "deductoin"], "Did you mean deduction?"),
        (["--benefit", "awrd"], "Did you mean award?"),
        (["--tenant", "erie"], "stored decisions"),
        (["-o", "requests.jsonl"], "Cannot write"),
        (["--changes", "nowhere/changes.jsonl"], "Cannot write"),
        (["--against", "snap-ny"], "snap-ny"),
    ],
)
def test_a_mistake_is_named(backtest, options, said):
    ran = backtest([claim("a", **paid(400))], *options)

    assert ran.code == 2 and said in ran.err


def test_an_overlay_is_compared_with_the_pack_that_it_imports(folder):
    (folder / "texas").mkdir()
    (folder / "texas/rules.xml").write_text(example("snap-us.md"))
    facts = household(adult(income=income(wages=1200)), expenses={"shelter": 300, "utilities": ["heating_cooling"]})
    request = {"request_id": "a", "program": "snap-us", "as_of": "2026-11-02", "facts": facts}
    (folder / "requests.jsonl").write_text(json.dumps(request))

    ran = decisis("rules", "backtest", "texas", "requests.jsonl", "--against", "snap-us")
    assert ran.code == 0 and "needs_review" in ran.out and "utility_standards" in ran.out
    assert (
        "or a pack that it imports" in decisis("rules", "backtest", "texas", "requests.jsonl", "--against", "live").err
    )

import re
from decimal import Decimal

import pytest

from rules import loader
from rules.program import Coverage
from schemas import jsonio
from schemas.errors import Refused
from tests.support.native import NOW, comparisons, shared
from tests.support.snap import shipped


def decide(name, as_of, **facts):
    program = shipped(name)
    usual = jsonio.loads(program.files["cases.jsonl"].partition(b"\n")[0])["facts"]
    return program.evaluate(program.validate(usual | facts, now=NOW, as_of=as_of))


def snap(as_of, **facts):
    return decide("snap-ny", as_of, **facts)


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize("name", ["snap-ny", "snap-us", "medicaid-ny", "airline"])
@pytest.mark.exhaustive
def test_cases_pass_alike_on_both_paths_and_when_fed_back(name, reference):
    program = shipped(name)
    walked = loader.check(program.files, Coverage()).program
    for line in (shared(f"cases/{name}.jsonl") if reference else program.files["cases.jsonl"]).splitlines():
        given = jsonio.loads(line)
        options = {"now": NOW, "assume": True, "subject": given.get("subject_id", "")}
        case = program.validate(given["facts"], as_of=given["as_of"], **options)
        result = program.evaluate(case)
        assert result == walked.evaluate(program.validate(case.facts, as_of=case.as_of, **options))
        assert given["expected"].pop("outcome", result.outcome) == result.outcome
        for output, expected in given["expected"].items():
            slack = Decimal("0.01") if output in ("earned_income_deduction", "shelter_deduction") else 0
            assert result.outputs[output] == expected or abs(Decimal(result.outputs[output]) - expected) <= slack


def test_printed_limits_ceilings_and_asset_limits_hold():
    assert snap("2026-03-10", household_size=1, unearned_income=1696).outcome == "eligible"
    assert snap("2026-03-10", household_size=1, unearned_income=1697).outcome == "ineligible"
    assert snap("2026-03-10", household_size=20).outputs["max_allotment"] == "3777"
    assert snap("2026-10-01", household_size=20).outputs["max_allotment"] == "3887"
    old = {"elderly_or_disabled": True, "unearned_income": 4000, "medical_cost": 3000}
    outcomes = [snap("2026-10-01", assets=assets, **old).outcome for assets in (4750, 4751, None)]
    assert outcomes == ["eligible", "ineligible", "undetermined"]
    assert snap("2026-10-01", assets=None).warnings == []
    with pytest.raises(Refused, match="no rules in force"):
        decide("medicaid-ny", "2028-01-01")


def test_a_snap_denial_names_every_federal_test_that_was_failed():
    result = snap("2026-03-10", elderly_or_disabled=True, unearned_income=9000, assets=4501)
    assert [each["rule_id"] for each in result.reasons] == ["SNAP-CATEGORICAL", "SNAP-NET-TEST", "SNAP-ASSET-TEST"]


def printed(prefix):
    """The rows of limits in the reference notes, as the year, the percentage and the figures."""
    text = shared("notes/policy-facts.md").decode()
    rows = re.findall(rf"(?m)^\| {prefix}(\d{{4}}) (\d+)% \|(.*)", text)
    assert len(rows) == 16
    return [(year, percent, [int(cell) for cell in re.findall(r"\d+", row)]) for year, percent, row in rows]


def test_every_printed_snap_limit_is_the_packs():
    households = {"150": {"earned_income": 1}, "200": {"dependent_care_cost": 1}}
    for year, percent, (*limits, step) in printed("FY"):
        for size, limit in enumerate([*limits, limits[-1] + step, limits[-1] + 2 * step], 1):
            result = snap(f"{year}-09-30", household_size=size, unearned_income=99999, **households.get(percent, {}))
            assert comparisons(result)[2 if percent == "100" else 0]["limit"] == str(limit)


def test_every_printed_medicaid_limit_is_the_packs():
    ages = {"138": 40, "154": 10, "155": 19, "223": 0}
    alone = {"pregnant": False, "parent": False, "lives_with_parent": True}
    for year, percent, limits in printed(""):
        for size, limit in enumerate(limits, 1):
            facts = alone | {"age": ages[percent], "household_size": size}
            incomes = (limit, limit + Decimal("0.01"))
            outcomes = [decide("medicaid-ny", f"{year}-01-01", monthly_magi=each, **facts).outcome for each in incomes]
            assert outcomes == ["eligible", "ineligible"]

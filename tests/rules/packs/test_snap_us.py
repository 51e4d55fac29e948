"""The points of law that the pack's cases leave untested. Each expected value was worked out from the regulation."""

import pytest

from schemas import jsonio
from schemas.errors import Refused
from tests.support.native import comparisons, shared
from tests.support.snap import adult, child, decide, evaluate, income, shipped, standings

WORKER = adult(income=income(wages=1500))


def test_a_mother_who_is_not_counted_has_her_income_and_rent_prorated():
    mother = adult(immigration_status="other", income=income(wages=2000))
    result = decide(mother, child(4), child(9), expenses={"shelter": 900, "utilities": ["heating_cooling"]})
    assert standings(result) == ["immigration_status", "eligible", "eligible"]
    names = ("household_size", "gross_income", "shelter_deduction", "net_income", "monthly_benefit")
    assert [result.outputs[name] for name in names] == [2, "1333.33", "744", "114", "511"]


def test_real_households_get_usdas_benefit_to_within_a_dollar():
    """Households in which USDA's FY2024 review found an error, less those that could not be converted or that fail the
    financial tests. Their totals are real and their people are stand-ins. Two look like flat SSI benefits."""
    cases = [jsonio.loads(line) for line in shared("cases/snap-qc.jsonl").splitlines()]
    results = [evaluate(shipped("snap-us"), case["facts"], case["as_of"]) for case in cases]
    gaps = [
        int(r.outputs["monthly_benefit"]) - c["expected"]["monthly_benefit"]
        for r, c in zip(results, cases, strict=True)
    ]
    assert len(gaps) == 500 and sum(abs(gap) <= 1 for gap in gaps) >= 498


class TestWhoCounts:
    @pytest.mark.parametrize(("day", "standing"), [("2024-03-08", "immigration_status"), ("2024-03-09", "eligible")])
    def test_cofa_citizens_count_from_march_2024_with_no_wait(self, day, standing):
        assert standings(decide(adult(immigration_status="cofa"), as_of=day)) == [standing]

    @pytest.mark.parametrize(
        ("state", "last", "next_day"), [("TX", "2025-07-03", "2025-07-04"), ("CA", "2026-03-31", "2026-04-01")]
    )
    def test_refugees_count_until_their_state_applies_the_law_of_2025(self, state, last, next_day):
        found = [standings(decide(adult(immigration_status="refugee"), state=state, as_of=d)) for d in (last, next_day)]
        assert found == [["eligible"], ["immigration_status"]]

    @pytest.mark.parametrize(("hours", "standing"), [(19, "time_limit"), (20, "eligible")])
    def test_the_time_limit_asks_for_twenty_hours(self, hours, standing):
        assert standings(decide(adult(countable_months=3, weekly_work_hours=hours))) == [standing]

    @pytest.mark.parametrize(("day", "oldest"), [("2024-09-30", 52), ("2024-10-01", 54), ("2025-07-04", 64)])
    def test_the_time_limit_reaches_older_people_step_by_step(self, day, oldest):
        people = [adult(age=age, countable_months=3) for age in (oldest, oldest + 1)]
        assert standings(decide(*people, as_of=day)) == ["time_limit", "eligible"]

    def test_the_first_test_failed_is_the_reason(self):
        people = (
            adult(student="full_time", immigration_status="other"),
            adult(immigration_status="other", countable_months=3),
        )
        assert standings(decide(*people)) == ["student", "immigration_status"]

    def test_a_parent_named_twice_is_still_a_single_parent(self):
        assert standings(decide(adult(student="full_time"), child(8, parents=["p1", "p1"]))) == ["eligible"] * 2

    def test_each_excluded_member_has_a_reason_with_a_citation(self):
        waiting = adult(immigration_status="permanent_resident", years_in_status=4)
        result = decide(
            adult(), adult(student="half_time"), adult(immigration_status="other"), waiting, adult(countable_months=3)
        )
        failed = {each["subject"]: each["citation"] for each in result.reasons if each.get("eligible") is False}
        assert failed == {
            "p2": "7 CFR 273.5",
            "p3": "7 CFR 273.4(a); 7 U.S.C. 2015(f)",
            "p4": "7 CFR 273.4(a)(6)(iii)",
            "p5": "7 CFR 273.24(b)",
        }

    def test_with_nobody_counted_there_is_no_budget(self):
        result = decide(adult(student="full_time", income=...), assets=..., expenses={"shelter": ...})
        members = [{"id": "p1", "counted": False, "reason": "student"}]
        assert result.outcome == "ineligible"
        assert result.outputs == {"monthly_benefit": "0", "members": members, "household_size": 0}


class TestOnlyCountedMembersMatter:
    OUTSIDER = adult(immigration_status="other")

    def test_for_the_size_of_a_utility_allowance(self):
        result = decide(adult(), self.OUTSIDER, state="NC", expenses={"utilities": ["heating_cooling"]})
        assert result.outputs["utility_allowance"] == "637"

    def test_for_whether_every_member_gets_ssi(self):
        on_ssi = adult(disabled=True, income=income(ssi=900))
        assert decide(on_ssi, self.OUTSIDER, state="KS", assets=9000).outcome == "eligible"
        assert decide(on_ssi, adult(), state="KS", assets=9000).outcome == "ineligible"

    def test_for_whether_all_are_elderly_or_disabled(self):
        retired = adult(age=70, income=income(pension=2400))
        assert decide(retired, self.OUTSIDER, state="GA").outputs["categorically_eligible"] is True
        assert decide(retired, adult(), state="GA").outputs["categorically_eligible"] is False

    def test_for_medical_costs_and_the_shelter_cap(self):
        old = self.OUTSIDER | {"age": 70, "medical_expenses": 500}
        outputs = decide(WORKER, old, expenses={"shelter": 4000}).outputs
        assert (outputs["medical_deduction"], outputs["shelter_deduction"]) == ("0", "744")


class TestBudget:
    @pytest.mark.parametrize(("wages", "categorical"), [("2152", True), ("2152.01", False)])
    def test_a_broad_based_limit_is_rounded_up(self, wages, categorical):
        """165% of $15,650 is $2,151.875 a month."""
        assert decide(adult(income=income(wages=wages))).outputs["categorically_eligible"] is categorical

    def test_hawaii_keeps_its_single_standards_for_a_household_that_heats(self):
        result = decide(adult(), state="HI", expenses={"utilities": ["heating_cooling", "electricity", "phone"]})
        assert result.outputs["utility_allowance"] == "342"

    def test_a_utility_named_twice_is_one_utility(self):
        assert decide(adult(), expenses={"utilities": ["phone", "phone"]}).outputs["utility_allowance"] == "62"

    def test_prorated_amounts_are_rounded_once_to_the_cent(self):
        outsider = adult(immigration_status="other", income=income(wages=100))
        outputs = decide(adult(), outsider, outsider, expenses={"dependent_care": 100}).outputs
        assert (outputs["gross_income"], outputs["dependent_care_deduction"]) == ("66.67", "55.56")

    def test_child_support_does_not_make_gross_income_negative(self):
        result = decide(adult(income=income(wages=100)), state="CA", expenses={"child_support_paid": 300})
        assert result.outputs["gross_income"] == "0"

    def test_one_members_business_loss_does_not_lower_anothers_profit(self):
        def owner(receipts, costs):
            return adult(income=[{"kind": "self_employment", "amount": receipts, "costs": costs}])

        assert decide(owner(1000, 100), owner(500, 900), state="CA").outputs["gross_income"] == "600"

    @pytest.mark.parametrize(
        ("day", "size", "most"),
        [
            ("2026-03-10", 17, "3751"),
            ("2026-03-10", 18, "3777"),
            ("2026-10-01", 30, "3887"),
            ("2025-09-30", 30, "6596"),
        ],
    )
    def test_the_allotment_has_a_ceiling_from_fy2026(self, day, size, most):
        outputs = decide(adult(), *[child(5)] * (size - 1), as_of=day).outputs
        assert (outputs["household_size"], outputs["monthly_benefit"]) == (size, most)

    def test_a_household_of_thirty_in_which_every_test_applies(self):
        kinds = ({"student": "full_time"}, {"immigration_status": "other"}, {"countable_months": 3}, {}, {})
        outputs = decide(*[adult(income=income(wages=100), **kind) for kind in kinds] * 6).outputs
        assert (outputs["household_size"], outputs["gross_income"], outputs["monthly_benefit"]) == (12, "1800", "2318")

    def test_a_denial_names_each_limit_that_was_passed(self):
        result = decide(adult(income=income(pension=3000)), assets=6000)
        failed = [(each["name"], each["limit"]) for each in comparisons(result) if each["operator"] == "<="]
        state = [("tested_income", "2152"), ("assets", "5000")]
        assert failed == [*state, ("tested_income", "1696"), ("net_income", "1305"), ("assets", "3000")]
        assert {"7 CFR 273.9(a)(1)", "7 CFR 273.9(a)(2)", "7 CFR 273.8(b)"} <= {r["citation"] for r in result.reasons}


HEAT = {"shelter": 300, "utilities": ["heating_cooling"]}
BUSINESS = adult(income=income(self_employment=1000))


@pytest.mark.parametrize(
    ("members", "facts", "missing"),
    [
        ([WORKER], {"assets": ...}, ["assets"]),
        ([WORKER], {"tanf": ...}, ["tanf"]),
        ([WORKER], {"expenses": {"shelter": ...}}, ["expenses.shelter"]),
        ([WORKER], {"expenses": {"dependent_care": None}}, ["expenses.dependent_care"]),
        ([WORKER], {"state": "NY", "expenses": HEAT}, ["utility_area"]),
        ([WORKER], {"state": "AK"}, ["allotment_area"]),
        ([WORKER, adult(income=...)], {}, ["members[p2].income"]),
        ([WORKER, adult(immigration_status="permanent_resident")], {}, ["members[p2].years_in_status"]),
        ([WORKER, adult(countable_months=...)], {}, ["members[p2].countable_months"]),
        ([WORKER, adult(student="full_time", weekly_work_hours=...)], {}, ["members[p2].weekly_work_hours"]),
        ([adult(income=income(wages=1500), disabled=...)], {"expenses": {"shelter": 1400}}, ["members[p1].disabled"]),
        ([BUSINESS], {}, ["members[p1].income.costs"]),
    ],
)
def test_a_fact_that_matters_is_asked_for(members, facts, missing):
    result = decide(*members, **facts)
    assert (result.outcome, result.missing) == ("undetermined", missing)


@pytest.mark.parametrize(
    ("members", "facts"),
    [
        ([WORKER], {"state": "CA", "assets": ...}),
        ([WORKER], {"state": "NY"}),
        ([WORKER], {"state": "NY", "expenses": {"utilities": ["phone"]}}),
        ([adult()], {"expenses": {"shelter": ..., "utilities": ...}}),
        ([BUSINESS], {"state": "AL"}),
        ([WORKER, child(4, student=..., weekly_work_hours=..., disabled=...)], {}),
        ([WORKER, child(4, immigration_status="permanent_resident")], {}),
        ([WORKER, adult(age=65, countable_months=...)], {}),
        ([WORKER, adult(weekly_work_hours=25, countable_months=...)], {}),
        ([WORKER, adult(student="full_time", income=...)], {}),
    ],
)
def test_a_fact_that_cannot_matter_is_not_asked_for(members, facts):
    result = decide(*members, **facts)
    assert (result.outcome, result.missing) == ("eligible", [])


def test_a_claim_that_was_not_made_is_listed_as_assumed():
    assumed = {each["fact"] for each in decide(adult(age=70, income=income(pension=900))).assumed}
    assert {"members[p1].medical_expenses", "expenses.dependent_care", "homeless"} <= assumed


@pytest.mark.parametrize(
    ("members", "facts", "named"),
    [
        ([], {}, "members"),
        ([adult(), adult(id="p1")], {}, "p1"),
        ([adult(), child(3, parents=["p9"])], {}, "p9"),
        ([child(3)], {}, "parents"),
        ([adult(income=income(wages=-1))], {}, "amount"),
        ([adult(wagse=100)], {}, "wagse"),
        ([adult()], {"utility_area": "nyc"}, "utility_area"),
        ([adult()], {"state": "NY", "utility_area": "central"}, "utility_area"),
        ([adult()], {"state": "AK", "utility_area": "nyc"}, "utility_area"),
        ([adult()], {"state": "NY", "allotment_area": "urban"}, "allotment_area"),
        ([adult()], {"state": "GU"}, "state"),
        ([adult()], {"as_of": "2027-10-01"}, "no rules in force"),
    ],
)
def test_bad_input_is_refused_by_name(members, facts, named):
    with pytest.raises(Refused, match=named):
        decide(*members, **facts)

"""Figures that are not yet known, an agency's overlay, and what the applicant is told."""

import json
import re

import pytest

from rules import loader
from tests.support.native import ROOT
from tests.support.replies import Replier
from tests.support.snap import adult, child, decide, household, income

FY2027 = "2026-11-02"
WORKER = adult(income=income(wages=1200))
HEAT = {"shelter": 300, "utilities": ["heating_cooling"]}


def example(language):
    return re.search(rf"(?s)```{language}\n(.*?)\n```", (ROOT / "docs/snap-us.md").read_text())[1]


def reply(*members, locale="en", as_of="2026-03-10", **facts):
    return Replier().reply(
        {"program": "snap-us", "as_of": as_of, "locale": locale, "facts": household(*members, **facts)}
    )


@pytest.mark.parametrize(
    ("members", "facts", "benefit"),
    [
        ([WORKER], {"expenses": HEAT}, "199"),
        ([WORKER], {"state": "IL"}, "81"),
        (
            [WORKER],
            {"state": "ID", "as_of": "2026-03-10", "expenses": {"shelter": 300, "utilities": ["water", "trash"]}},
            "89",
        ),
        ([adult(age=70, income=income(pension=900), medical_expenses=60)], {"state": "KS"}, "143"),
        ([WORKER], {"state": "AR", "assets": 4000}, "0"),
        ([WORKER], {"state": "IN", "assets": 4000}, "83"),
        ([adult(income=income(wages=2000))], {"state": "TN"}, "0"),
        ([adult(income=income(wages=2000))], {"state": "OH"}, "0"),
        ([adult(income=income(wages=2700))], {"state": "MA", "as_of": "2027-02-01"}, "0"),
    ],
)
def test_a_result_that_turns_on_a_figure_in_doubt_goes_to_review_at_the_stand_in(members, facts, benefit):
    result = decide(*members, **{"as_of": FY2027} | facts)
    assert (result.outcome, result.outputs["monthly_benefit"]) == ("needs_review", benefit)
    assert {each["code"] for each in result.warnings} == {"PROVISIONAL_FIGURE"} and result.review_reason


@pytest.mark.parametrize(
    ("members", "facts", "benefit"),
    [
        ([WORKER, child(3)], {"expenses": HEAT | {"shelter": 900}}, "562"),
        ([adult(income=income(wages=1800))], {"expenses": HEAT | {"shelter": 1200}}, "169"),
        ([adult(income=income(wages=5000))], {"expenses": HEAT}, "0"),
        ([WORKER], {"state": "TN"}, "83"),
        ([adult(age=70, income=income(pension=900), medical_expenses=335)], {"state": "KS"}, "191"),
        ([adult(income=income(wages=2700))], {"state": "MA", "as_of": "2027-01-31"}, "0"),
        (
            [WORKER],
            {"state": "NY", "utility_area": "rest_of_state", "expenses": {"utilities": ["heating_cooling"]}},
            "243",
        ),
    ],
)
def test_a_result_that_is_the_same_at_both_ends_stands(members, facts, benefit):
    result = decide(*members, **{"as_of": FY2027} | facts)
    assert result.outcome == ("ineligible" if benefit == "0" else "eligible")
    assert (result.outputs["monthly_benefit"], result.warnings) == (benefit, [])


def overlay(folder, text):
    (folder / "rules.xml").write_text(text)
    return loader.load(loader.read_pack(folder))


def test_the_pages_overlay_settles_the_figure(tmp_path):
    result = decide(WORKER, expenses=HEAT, as_of=FY2027, program=overlay(tmp_path, example("xml")))
    assert (result.outcome, result.outputs["utility_allowance"], result.warnings) == ("eligible", "460", [])


def test_an_overlay_replaces_a_constant_and_a_function(tmp_path):
    own = """
    <constant name="work_exempt_earnings" type="AMOUNT" overrides="true" citation="State Code 1">935.25</constant>
    <function name="minimum_allotment" overrides="true" citation="State Code 2">
      <param name="area" type="ENUM"/><param name="size" type="INTEGER"/><body>amount(150, "USD")</body>
    </function></ruleSet>"""
    program = overlay(tmp_path, example("xml").replace("</ruleSet>", own))
    person = adult(countable_months=3, income=income(wages=940))
    assert decide(person).outcome == "ineligible"
    assert decide(person, program=program).outputs["monthly_benefit"] == "150"


def test_the_pages_example_gets_the_reply_that_it_shows():
    assert Replier().reply(json.loads(example("json"))).text.startswith(example("text"))


@pytest.mark.parametrize(
    ("locale", "words"),
    [
        (
            "en",
            ["p1 is not counted, as a student", "p2 and p3 have used up the time limit", "No one in your household"],
        ),
        ("es", ["p1 no cuenta, por ser estudiante", "p2 y p3 ya agotaron el plazo", "Nadie en su hogar"]),
    ],
)
def test_a_denial_speaks_of_each_person(locale, words):
    text = reply(adult(student="full_time"), *[adult(countable_months=3)] * 2, locale=locale).text
    assert [each for each in words if each not in text] == []


def test_a_denial_gives_the_income_and_the_limit_though_both_follow_from_sensitive_facts():
    text = reply(adult(disabled=True, medical_expenses=135, income=income(social_security=2500))).text
    assert "before deductions is $2,500, which is $348 over your state's limit of $2,152" in text
    assert "after deductions is $2,156, which is $851 over the federal limit of $1,305." in text


def test_a_household_whose_benefit_comes_to_nothing_is_told_so():
    text = reply(adult(income=income(wages=4000)), child(3), child(5), state="CA").text
    assert "is $2,991 a month, which brings the benefit down to $0" in text


@pytest.mark.parametrize(
    ("locale", "words"), [("en", "estimate of your monthly benefit is $199"), ("es", "estimación")]
)
def test_an_estimate_is_called_one(locale, words):
    assert words in reply(WORKER, expenses=HEAT, as_of=FY2027, locale=locale).text


@pytest.mark.parametrize(("locale", "words"), [("en", "What income does p2 get"), ("es", "¿Qué ingresos recibe p2")])
def test_a_missing_field_is_asked_of_its_person(locale, words):
    assert words in reply(WORKER, adult(income=...), locale=locale).text


@pytest.mark.parametrize(
    ("locale", "limit", "advice"),
    [("en", "p2 has used up", "may not apply to p2"), ("es", "p2 ya agotó", "no se aplique a p2")],
)
def test_a_person_is_told_only_the_first_test_that_they_fail(locale, limit, advice):
    text = reply(adult(immigration_status="other", countable_months=3), adult(countable_months=3), locale=locale).text
    assert text.count("p1") == 1 and f". {limit}" in text and advice in text


@pytest.mark.parametrize(("state", "age"), [("TX", 35), ("NY", 70), ("GA", 70)])
def test_reasons_do_not_list_which_tests_a_state_has(state, age):
    result = decide(adult(age=age, income=income(wages=900)), state=state)
    names = {each["name"] for reason in result.reasons for each in reason.get("comparisons", ())}
    assert result.outcome == "eligible" and names <= {"tested_income", "net_income", "assets", "benefit"}

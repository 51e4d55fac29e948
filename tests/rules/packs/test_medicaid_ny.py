import random
from pathlib import Path

import pytest

import decisis
from decisis.operations.rollout.shipped import FIRST_RELEASE
from rules import loader
from rules.tools.testing import run_tests
from schemas import jsonio
from schemas.structure import FIRST_IS_DEFAULT
from tests.support.families import evaluate, magi_family
from tests.support.native import NOW, comparisons
from tests.support.snap import shipped

ADULT = {"age": 40, "pregnant": False, "parent": False, "lives_with_parent": False}
ADULT |= {"household_size": 1, "monthly_magi": 1400}


def reply(as_of="2026-03-10", locale="en", **facts):
    request = {"request_id": "r", "program": "medicaid-ny", "as_of": as_of, "locale": locale, "facts": ADULT | facts}
    return "".join(segment["text"] for segment in decisis.decide(request)["segments"])


def test_every_written_case_passes():
    report = run_tests(shipped("medicaid-ny").files, NOW)
    assert report.failures == [] and report.cases > 210


def test_the_released_pack_loads_under_its_hash_and_the_new_one_keeps_its_results():
    released = loader.load(loader.read_pack(Path(__file__).parent / "released/medicaid-ny") | {FIRST_IS_DEFAULT: b""})
    assert released.ref["hash"] == FIRST_RELEASE["medicaid-ny"]
    assert evaluate(released, ADULT | {"pregnant": True, "monthly_magi": 3400}).outcome == "ineligible"
    for case in map(jsonio.loads, shipped("medicaid-ny").files["cases.jsonl"].splitlines()):
        old, new = (evaluate(program, case["facts"], case["as_of"]) for program in (released, shipped("medicaid-ny")))
        assert (new.outcome, new.outputs) == (old.outcome, old.outputs)


@pytest.mark.parametrize(
    ("facts", "english", "spanish"),
    [
        ({"medicare": True}, "You have Medicare", "Usted tiene Medicare"),
        ({}, "Tell us if you have Medicare", "Díganos si tiene Medicare"),
        ({"age": 23, "monthly_magi": 2600}, "if you were in foster care", "si estaba en cuidado de crianza"),
        ({"age": 23, "former_foster_youth": True}, "There is no income test for you", "Su ingreso no cuenta"),
        ({"pregnant": True, "monthly_magi": 3400}, "$622 under the limit of $4,022", "el límite de $4,022"),
        ({"as_of": "2027-01-01"}, "A work rule may apply", "una regla de trabajo"),
    ],
)
def test_the_reply_names_the_fact_that_decided_or_would_change_the_answer(facts, english, spanish):
    assert english in reply(**facts) and spanish in reply(locale="es", **facts)


@pytest.mark.parametrize("facts", [{"parent": True}, {"age": 10}, {"monthly_magi": 2600}, {"medicare": False}])
def test_the_reply_asks_about_neither_where_it_would_change_nothing(facts):
    assert "tell us" not in reply(**facts)


def test_no_rule_or_open_comparison_tells_a_restricted_auditor_which_group_it_was():
    for facts in ({}, {"pregnant": True}, {"parent": True}, {"former_foster_youth": True}, {"medicare": True}):
        result = evaluate(shipped("medicaid-ny"), ADULT | {"age": 24} | facts)
        assert {reason["rule_id"] for reason in result.reasons} == {"MA-CATEGORY"}
        assert all(test["restricted"] for test in comparisons(result))
    (category,) = (output for output in shipped("medicaid-ny").structure.outputs if output.name == "category")
    assert category.restricted


def test_it_says_yes_to_the_same_people_as_medicaid_magi():
    rng = random.Random(3)
    for _ in range(60):
        facts = magi_family(rng, rng.randint(1, 5)) | {"state": "NY"}
        result = evaluate(shipped("medicaid-magi"), facts)
        steps = [step for step in jsonio.loads(bytes(result.steps)) if step[4:]]
        for person, decided in zip(facts["people"], result.outputs["people"], strict=True):
            found = {name: value for step in steps if step[4] == person["id"] for name, value in step[1].items()}
            alone = {name: person[name] for name in ("age", "medicare", "former_foster_youth")}
            alone |= {"pregnant": found["is_pregnant"], "parent": found["is_parent"]}
            alone |= {"lives_with_parent": found["is_young_adult"], "household_size": decided["household_size"]}
            alone |= {"monthly_magi": decided["household_income"]}
            has_medicaid = decided["category"] not in ("chip", "none")
            assert evaluate(shipped("medicaid-ny"), alone).outputs["eligible"] == has_medicaid

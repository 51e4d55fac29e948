from pathlib import Path

import pytest

from decisis.operations.rollout.shipped import FIRST_RELEASE
from rules import loader
from schemas import jsonio
from schemas.structure import FIRST_IS_DEFAULT
from tests.support.replies import HOUSEHOLD, Replier, snap
from tests.support.snap import adult, child, decide, evaluate, income, shipped


@pytest.mark.parametrize(
    ("region", "heating", "limited"), [("nyc", 1100, 434), ("nassau_suffolk", 1023, 402), ("rest_of_state", 908, 368)]
)
def test_both_packs_give_new_yorks_fy2027_allowances_as_firm_figures(region, heating, limited):
    classes = (
        ("heating_cooling", ["heating_cooling"], heating),
        ("limited", ["electricity", "water"], limited),
        ("phone", ["phone"], 33),
    )
    people = adult(income=income(wages=2400)), child(4), child(9)
    for name, utilities, allowance in classes:
        totals = HOUSEHOLD | {"region": region, "utility_class": name, "shelter_cost": 450}
        expenses = {"shelter": 450, "utilities": utilities}
        flat = evaluate(shipped("snap-ny"), totals, "2026-10-01")
        by_person = decide(*people, state="NY", utility_area=region, expenses=expenses, as_of="2026-10-01")
        for result in (flat, by_person):
            assert (result.outcome, result.outputs["utility_allowance"], result.warnings) == (
                "eligible",
                str(allowance),
                [],
            )
        assert flat.outputs["monthly_benefit"] == by_person.outputs["monthly_benefit"]


def test_the_released_pack_loads_under_its_hash_and_the_new_one_keeps_its_results():
    released = loader.load(loader.read_pack(Path(__file__).parent / "released/snap-ny") | {FIRST_IS_DEFAULT: b""})
    assert released.ref["hash"] == FIRST_RELEASE["snap-ny"]
    assert evaluate(released, HOUSEHOLD, "2026-10-01").outputs["utility_allowance"] == "1062"
    for case in map(jsonio.loads, shipped("snap-ny").files["cases.jsonl"].splitlines()):
        old, new = (evaluate(program, case["facts"], case["as_of"]) for program in (released, shipped("snap-ny")))
        assert (new.outcome, new.outputs) == (old.outcome, old.outputs)


def test_a_denial_gives_its_limits_though_disability_is_sensitive():
    text = Replier().reply(snap(elderly_or_disabled=True, medical_cost=135, unearned_income=9000, assets=4501)).text
    for words in ("over New York's limit of $4,442", "over the federal limit of $2,221"):
        assert words in text


@pytest.mark.parametrize(
    ("name", "sensitive"),
    [
        ("snap-ny", {"elderly_or_disabled", "medical_cost"}),
        ("snap-us", {"disabled", "immigration_status", "years_in_status", "circumstances", "medical_expenses", "kind"}),
    ],
)
def test_health_disability_and_status_are_sensitive(name, sensitive):
    def marked(facts):
        for fact in facts:
            yield from [fact.name] if fact.sensitive else marked([*fact.fields, *filter(None, [fact.item])])

    assert set(marked(shipped(name).structure.conditions)) == sensitive

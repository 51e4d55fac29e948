import json
import random

import pytest

import decisis
from rules.tools.testing import run_tests
from tests.support.families import STATES, evaluate, relatives
from tests.support.native import NOW, ROOT, example
from tests.support.snap import shipped

FAMILY = json.loads((ROOT / "examples/family.json").read_text())
TAXED = ("wages", "self_employment", "social_security", "unemployment", "pension", "other")
UNTAXED = ("ssi", "veterans", "child_support", "cash_assistance", "other_untaxed")
AREAS = {"NY": {"utility_area": "nyc"}, "AK": {"utility_area": "central", "allotment_area": "urban"}}
OF_SNAP = ("id", "age", "disabled", "student", "immigration_status", "years_in_status", "weekly_work_hours")
OF_SNAP += ("countable_months", "medical_expenses")


def draw(rng):
    """One description, and the facts of each program, as a caseworker would write them out."""
    people = relatives(rng, rng.randint(1, 6))
    magi, state = [dict(person) for person in people], rng.choice(STATES)
    for person, for_magi in zip(people, magi, strict=True):
        kinds = rng.sample(TAXED + UNTAXED, rng.choice([0, 1, 2]) if person["age"] > 13 else 0)
        income = [{"kind": kind, "amount": rng.randrange(1600)} for kind in kinds]
        income = [each | {"costs": 300} if each["kind"] == "self_employment" else each for each in income]
        person |= {"income": income, "student": rng.choice(["none", "none", "school", "half_time", "full_time"])}
        person |= {"immigration_status": rng.choice([*["citizen"] * 6, "other", "permanent_resident"])}
        person |= {"years_in_status": rng.randrange(9), "disabled": rng.random() < 0.1, "medical_expenses": 90}
        person |= {"weekly_work_hours": rng.choice([0, 30]), "countable_months": rng.choice([0, 3])}
        taxed = sum(each["amount"] - each.get("costs", 0) for each in income if each["kind"] in TAXED)
        for_magi |= {"monthly_income": max(taxed, 0), "full_time_student": person["student"] in ("school", "full_time")}
    home = {person["id"]: person for person in people if person["home_id"] == "home"}
    spouses = {person["id"]: person["spouse_id"] for person in people}
    members = []
    for person in home.values():
        parents = {*person["parent_ids"], *(spouses[each] for each in person["parent_ids"])} & home.keys()
        claims = {"pregnant": person["expected_children"], "former_foster_youth": person["former_foster_youth"]}
        members.append(
            {name: person[name] for name in OF_SNAP}
            | {"parents": sorted(parents or {person["caretaker_id"]} & home.keys())}
            | {"circumstances": [name for name, holds in claims.items() if holds]}
            | {"income": [each | {"kind": each["kind"].removesuffix("_untaxed")} for each in person["income"]]}
        )
    common = {"state": state, "tanf": rng.choice([0, 0, 0, 300]), "assets": rng.choice([0, 6000])}
    common |= AREAS.get(state, {}) | {"expenses": {"shelter": rng.randrange(1500), "utilities": ["heating_cooling"]}}
    return common | {"people": people}, common | {"members": members}, {"state": state, "people": magi}


def awards(result):
    snap, magi = (program["outputs"] for program in result.outputs["programs"])
    return snap["monthly_benefit"], magi["categories"]


@pytest.mark.exhaustive
def test_every_written_case_passes():
    report = run_tests(shipped("screening").files, NOW)
    assert report.failures == [] and report.cases > 20


@pytest.mark.exhaustive
def test_it_gives_the_results_of_the_two_packs_run_apart():
    rng, seen = random.Random(4), set()
    for _ in range(100):
        one, *apart = draw(rng)
        day = rng.choice(["2024-06-01", "2025-08-15", "2026-03-10", "2026-11-20", "2027-04-01"])
        programs = evaluate(shipped("screening"), one, day).outputs["programs"]
        for program, facts in zip(programs, apart, strict=True):
            alone = evaluate(shipped(program["program"]), facts, day)
            assert (program["outcome"], program["outputs"], program["missing"]) == (alone.outcome, alone.outputs, [])
            seen.add((program["program"], alone.outcome))
    assert len(seen) == 6, "each program was eligible, ineligible and in review"


@pytest.mark.exhaustive
def test_answering_what_it_asks_reaches_the_whole_answer_and_nothing_is_asked_twice():
    rng = random.Random(6)
    for _ in range(8):
        whole = draw(rng)[0]
        by_id = {person["id"]: person for person in whole["people"]}
        claims = ("id", "home_id", "spouse_id", "caretaker_id", "expected_children", "former_foster_youth")
        known = {key: {name: each[name] for name in (*claims, "medical_expenses")} for key, each in by_id.items()}
        facts, asked = {"people": list(known.values())}, []
        while ask_next := (result := evaluate(shipped("screening"), facts)).outputs["ask_next"]:
            assert len(ask_next) <= 5 and not set(ask_next) & set(asked)
            asked += ask_next
            for fact in ask_next:
                person, _, field = fact.removeprefix("people[").partition("].")
                given, truth = (known[person], by_id[person]) if field else (facts, whole)
                given[field or fact] = truth[field or fact]
        assert awards(result) == awards(evaluate(shipped("screening"), whole))


def test_the_example_is_decided_without_review_and_says_what_the_page_shows():
    decision = decisis.decide(FAMILY)
    assert [each["outcome"] for each in decision["outputs"]["programs"]] == ["eligible", "eligible"]
    text = "".join(segment["text"] for segment in decision["segments"])
    assert text.startswith(" ".join(example("screening.md", "text").split())) and decision["warnings"] == []


@pytest.mark.parametrize(
    ("change", "english", "spanish"),
    [
        ({"as_of": "2027-11-01"}, "We did not check SNAP", "No revisamos SNAP"),
        ({"facts": {"people": FAMILY["facts"]["people"]}}, "Which state do you live in?", "¿En qué estado vive?"),
    ],
)
def test_the_reply_says_what_it_could_not_check(change, english, spanish):
    for locale, words in (("en", english), ("es", spanish)):
        decision = decisis.decide(FAMILY | change | {"locale": locale})
        assert words in "".join(segment["text"] for segment in decision["segments"])

import json
import random
import re

import pytest

import decisis
from rules import loader
from rules.native import engine
from rules.program import Coverage
from rules.tools.testing import run_tests
from schemas import jsonio
from tests.support.families import evaluate, load, magi_family
from tests.support.native import NOW, ROOT, example, shared
from tests.support.snap import shipped

PAGE = "medicaid-magi.md"
REQUEST = json.loads(example(PAGE, "json"))


@pytest.fixture(scope="module")
def magi():
    return shipped("medicaid-magi")


def edge(name):
    cases = map(json.loads, shipped("medicaid-magi").files["cases-edges.jsonl"].splitlines())
    return next(case for case in cases if case["id"] == name)


def reply(name, **more):
    case = edge(name)
    decision = decisis.decide(REQUEST | {"as_of": case["as_of"], "facts": case["facts"]} | more)
    return "".join(segment["text"] for segment in decision["segments"])


@pytest.mark.exhaustive
def test_every_written_case_passes(magi):
    report = run_tests(magi.files, NOW)
    assert report.failures == [] and report.cases > 250


def test_the_shipped_cases_are_the_reference_ones(magi):
    assert magi.files["cases.jsonl"] == shared("cases/medicaid-magi.jsonl")


def test_every_standard_is_the_one_that_cms_printed(magi):
    header, *rows = (line.split(",")[:9] for line in shared("figures/magi-standards.csv").decode().splitlines())
    table = (ROOT / "rules/libraries/medicaid-figures/tables/standards.csv").read_text()
    printed = {(row[0], group, cell) for row in rows for group, cell in zip(header[1:], row[1:], strict=True) if cell}
    assert len(rows) == 51 and printed <= set(re.findall(r"(?m)^(\w+),(\w+),(\d+)", table))


def test_the_example_gives_the_table_on_its_page_and_people_has_five_fields():
    outputs = decisis.decide(REQUEST)["outputs"]
    page = (ROOT / "docs" / PAGE).read_text("utf-8")
    for person, home in zip(outputs["people"], outputs["households"], strict=True):
        assert list(person) == ["id", "household_size", "household_income", "category", "eligible"]
        figures = f"{', '.join(home['members'])} | {home['size']} | {home['income']} | {home['limit']}"
        assert f"| {person['id']} | `{home['rule']}` | {figures} | `{person['category']}` |" in page


def test_a_persons_reasons_give_the_rule_the_members_the_income_left_out_and_the_limit(magi):
    result = evaluate(magi, edge("teenage-mother")["facts"])
    own = {reason["rule_id"]: reason for reason in result.reasons if reason.get("subject") == "gran"}
    assert own["MAGI-NON-FILER"]["citation"] == "42 CFR 435.603(f)(3)"
    assert own["MAGI-NON-FILER"]["results"] == {"members": ["gran", "mum"]}
    assert own["MAGI-INCOME"]["results"] == {"household_size": 2, "household_income": "2000", "left_out": ["mum"]}
    test = own["MAGI-LIMIT"]["comparisons"][0]
    assert (test["value"], test["limit"], own["MAGI-LIMIT"]["eligible"]) == ("2000", "2489", True)


@pytest.mark.parametrize(
    ("name", "english", "spanish"),
    [
        ("teenage-mother", "For mum, household income is $2,000", "Para mum, el hogar gana $2,000"),
        ("unmarried-parents", "$4,200 a month, over the limit of $2,489", "más que el límite de $2,489"),
        ("medicare", "p1 has Medicare", "p1 tiene Medicare"),
        ("work-requirement", "A work rule may apply to p1", "una regla de trabajo para p1"),
        ("dollar-standard-near", "We estimate that p1 can get Medicaid", "Estimamos que p1 puede recibir Medicaid"),
        ("missing-must-file", "Is p2 required to file", "¿Tiene p2 la obligación"),
    ],
)
def test_the_reply_speaks_of_the_person_in_both_languages(name, english, spanish):
    assert english in reply(name) and spanish in reply(name, locale="es")


def test_the_overlay_on_the_page_leaves_no_figure_in_doubt(tmp_path, magi):
    (tmp_path / "rules.xml").write_text(example(PAGE))
    texas, rng, doubted = load(tmp_path), random.Random(5), 0
    for _ in range(40):
        facts = magi_family(rng, 6) | {"state": "TX"}
        doubted += evaluate(magi, facts, "2027-03-01").outcome == "needs_review"
        assert evaluate(texas, facts, "2027-03-01").outcome in ("eligible", "ineligible")
    assert doubted


def test_the_order_of_people_changes_nobodys_result_and_both_evaluators_agree(magi):
    walked, rng = loader.check(magi.files, Coverage()).program, random.Random(1)
    for _ in range(25):
        facts = magi_family(rng, rng.randint(2, 7))
        result = evaluate(magi, facts)
        assert result == evaluate(walked, facts)
        backwards = evaluate(magi, facts | {"people": facts["people"][::-1]})
        assert backwards.outputs["people"][::-1] == result.outputs["people"]


def test_a_missing_fact_is_asked_for_or_changes_no_category(magi):
    rng, outcomes = random.Random(2), set()
    for _ in range(120):
        facts = magi_family(rng, rng.randint(2, 5)) | {"state": "NY"}
        whole, person = evaluate(magi, facts), rng.choice(facts["people"])
        del person[field := rng.choice([name for name in person if name != "id"])]
        result = evaluate(magi, facts)
        outcomes.add(result.outcome)
        if result.outcome == "undetermined":
            assert result.missing == [f"people[{person['id']}].{field}"]
        else:
            assert (result.outcome, result.outputs["categories"]) == (whole.outcome, whole.outputs["categories"])
    assert {"undetermined", "eligible"} <= outcomes


def two_couples_and_sixteen_children():
    """Everyone earns, half are pregnant and each child has four parents: the most work that 20 people make."""
    people = magi_family(random.Random(1), 20)["people"]
    for at, person in enumerate(people):
        is_parent = at < 4
        person |= {"age": 45 if is_parent else 21 - at // 3, "home_id": "home", "caretaker_id": "none"}
        person |= {"spouse_id": f"p{(at ^ 1) + 1}" if is_parent else "none", "medicare": False}
        person |= {"parent_ids": [] if is_parent else ["p1", "p3"], "claimed_by_id": "none" if is_parent else "p1"}
        person |= dict.fromkeys(("files_taxes", "files_jointly", "must_file"), is_parent)
        person |= {"monthly_income": 1500, "full_time_student": True, "expected_children": at % 2}
    return people


def test_a_tangled_family_of_20_is_far_below_the_bound_on_steps(magi, monkeypatch):
    monkeypatch.setattr(engine, "EVALUATION_STEPS", 100_000)
    tangled = [magi_family(random.Random(seed), 20)["people"] for seed in range(5)]
    for people in (*tangled, two_couples_and_sixteen_children()):
        assert len(evaluate(magi, {"state": "NY", "people": people}).outputs["people"]) == 20


def test_it_is_still_decided_when_it_reads_five_provisional_figures(magi):
    result = evaluate(magi, {"state": "UT", "people": two_couples_and_sixteen_children()}, "2027-03-01")
    assert len(result.outputs["people"]) == 20


def test_what_would_tell_of_a_pregnancy_is_restricted(magi):
    (people,) = (fact for fact in magi.structure.conditions if fact.name == "people")
    sensitive = {field.name for field in people.item.fields if field.sensitive}
    assert sensitive == {"expected_children", "medicare", "insured", "former_foster_youth"}
    facts = edge("work-requirement-not-yet")["facts"]

    def seen_by_a_restricted_auditor(**change):
        result = evaluate(magi, facts | {"people": [facts["people"][0] | {"age": 24} | change]})
        tests = [test for reason in result.reasons for test in reason.get("comparisons", ())]
        ran = [(step[0], step[2]) for step in jsonio.loads(bytes(result.steps)) if step[2:]]
        return ran, [reason["rule_id"] for reason in result.reasons], [t for t in tests if not t.get("restricted")]

    usual = seen_by_a_restricted_auditor()
    assert usual == seen_by_a_restricted_auditor(expected_children=1)
    assert usual == seen_by_a_restricted_auditor(former_foster_youth=True)


def test_the_reply_explains_why_a_child_has_chip():
    text = reply("unmarried-parents")
    assert "For p3 we used CHIP's limit, as income is over Medicaid's limit of $4,964." in text


def test_the_reply_names_everyone_in_a_large_household():
    facts = magi_family(random.Random(3), 12) | {"state": "NY"}
    decision = decisis.decide({"request_id": "a", "program": "medicaid-magi", "as_of": "2026-03-10", "facts": facts})
    text = "".join(each["text"] for each in decision["segments"])
    assert all(re.search(rf"\b{person['id']}\b", text) for person in facts["people"])

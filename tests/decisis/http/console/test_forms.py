"""The form that is made from a program's conditions. Its HTML is read back as a browser would send it."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import lxml.html
import pytest

from decisis.http.console.forms.form import Form
from decisis.http.console.templating import TEMPLATES
from decisis.http.console.wording import money, stretches
from decisis.runtime.packs import Packs
from schemas.errors import Refused, UsageError
from schemas.strict_json import read_json
from schemas.structure import Condition

ROOT = Path(__file__).parents[4]
NOW = datetime(2026, 3, 10, tzinfo=UTC)
FAMILY = {
    "state": "TX",
    "members": [
        {"id": "p1", "age": 34, "income": [{"kind": "wages", "amount": "1500.00"}], "medical_expenses": None},
        {"id": "p2", "age": 5, "parents": ["p1"], "income": []},
    ],
}


@cache
def programs():
    return Packs([ROOT / "examples/cer-household"]).live("default")


def form_of(name, sent, values=None):
    structure = programs()[name].structure
    return Form("facts", structure.conditions, sent, values, is_curam=structure.dialect == "cer")


def fields_of(form):
    html = TEMPLATES.get_template("casework/controls.html").module.controls(form)
    return lxml.html.fromstring(f"<form>{html}</form>").form_values()


def after(values, *steps, name="snap-us"):
    """The form, once each step's fields have been typed over and sent."""
    form = form_of(name, None, values)
    for typed in steps:
        kept = [(key, text) for key, text in fields_of(form) if key not in typed]
        new = [(key, text) for key, texts in typed.items() for text in (texts if isinstance(texts, list) else [texts])]
        form = form_of(name, kept + new, values)
        form.edit()
    return form


@pytest.mark.parametrize(
    "folder", ["rules/packs/snap-us", "rules/packs/screening", "rules/packs/medicaid-ny", "examples/cer-household"]
)
def test_stored_facts_pass_through_the_form_unchanged(folder):
    program, tried = programs()[name := Path(folder).name], 0
    for line in (ROOT / folder / "cases.jsonl").read_bytes().splitlines()[:6]:
        case = read_json(line)
        if "period" in case or "facts" not in case:
            continue
        stored = program.validate(case["facts"], now=NOW, as_of=case["as_of"]).facts
        form = after(stored, {}, name=name)
        assert form.check() and form.changes() == {} and form.differences() == []
        assert program.validate(form.values(), now=NOW, as_of=case["as_of"]).facts == stored
        tried += 1
    assert tried


def test_a_blank_is_left_out_and_is_neither_zero_nor_an_empty_list():
    assert after(None, {}).values() == {"members": [{"id": "p1"}]}
    typed = {"facts.members.0.income": "none", "facts.tanf": "0", "facts.members.0.medical_expenses": "?"}
    assert after(None, typed).values() == {
        "tanf": "0",
        "members": [{"id": "p1", "income": [], "medical_expenses": None}],
    }


def test_a_change_to_one_person_keeps_what_is_not_known_of_another():
    form = after(FAMILY, {"facts.members.1.age": "6"})
    assert form.changes() == {"members": [FAMILY["members"][0], FAMILY["members"][1] | {"age": 6}]}
    assert form.differences() == [("p2: Age", "5", "6")]


def test_a_blanked_fact_is_withdrawn_or_takes_the_meaning_of_its_absence():
    form = after({"homeless": True, "tanf": "10.00"}, {"facts.homeless": "", "facts.tanf": " "})
    assert form.changes() == {"homeless": "false", "tanf": None}


def test_a_newcomer_never_gets_the_id_of_someone_who_left():
    form = after(FAMILY, {"remove": "facts.members.1"}, {"add": "facts.members"})
    assert [each["id"] for each in form.values()["members"]] == ["p1", "p3"]


def test_removing_the_last_stored_item_leaves_none():
    form = after(FAMILY, {"remove": "facts.members.0.income.0"}, {})
    assert form.values()["members"][0]["income"] == []


def test_references_follow_an_id_that_is_typed_over():
    mother, child = after(FAMILY, {"facts.members.0.id": "Mother"}, {}).values()["members"]
    assert (mother["id"], child["parents"]) == ("Mother", ["Mother"])


def test_a_reference_to_someone_who_was_removed_is_refused_at_its_control():
    form = after(FAMILY, {"remove": "facts.members.0"}, {})
    with pytest.raises(Refused) as refused:
        programs()["snap-us"].validate(form.values(), now=NOW)
    assert form.blame(refused.value)
    assert [(each.name, each.title) for each in form.errors] == [("facts.members.1.parents", "p2: Parents")]


def test_every_unreadable_control_is_marked_at_once():
    torn = ["=water", "none"]
    form = after(FAMILY, {"facts.tanf": "-1", "facts.members.1.age": "3.5", "facts.expenses.utilities": torn})
    assert not form.check()
    assert [each.title for each in form.errors] == ["TANF", "Expenses: Utilities", "p2: Age"]


def test_what_is_missing_leads_to_the_blank_controls():
    form = after(FAMILY, {"add": "facts.members.0.income"})
    asked = form.ask_for(["members[p1].income.amount", "expenses", "elsewhere"])
    assert [each.name for each in asked] == ["facts.expenses", "facts.members.0.income.1.amount", ""]


def test_a_curam_case_can_be_typed_with_its_references_and_timelines():
    member = {"caseID": "1", "dateOfBirth": "1985-02-11", "joinedOn": "2026-01-01", "leftOn": "none"}
    steps = '[{"from": "2026-01-01", "value": 1500}]'
    income = {"caseID": "1", "earner": "member1", "startDate": "2026-01-01", "endDate": "none", "monthlyAmount": steps}
    typed = {f"facts.Member.0.{k}": v for k, v in member.items()} | {
        f"facts.Income.0.{k}": v for k, v in income.items()
    }
    form = after(
        None, {"add": "facts.Member"}, {"add": "facts.Income"}, typed | {"facts.caseID": "1"}, name="cer-household"
    )
    program = programs()["cer-household"]
    result = program.evaluate(program.validate(form.values(), now=NOW, as_of="2026-01-31"))
    assert (result.outcome, result.outputs["monthly_income"]) == ("eligible", "1500")


@pytest.mark.parametrize("text", ["two\nlines", " padded ", '"><script>', "?"])
def test_stored_text_comes_back_as_it_was(text):
    conditions = [Condition("note", "STRING", absent="x")]
    sent = fields_of(Form("facts", conditions, None, {"note": text}))
    assert Form("facts", conditions, sent).values() == {"note": text}


def test_a_form_past_its_limit_is_refused():
    with pytest.raises(UsageError, match="more than 250 items"):
        form_of("snap-us", [("facts.members.item", str(n)) for n in range(251)])


def test_amounts_are_never_rounded_and_a_gap_parts_months():
    assert [money(each) for each in ("1500.00", "-0.5", "0.125")] == ["$1,500", "-$0.50", "$0.125"]
    months = [("2026-12", 1), ("2027-01", 1), ("2027-03", 1)]
    assert stretches(months) == [("Dec 2026 to Jan 2027", 1), ("Mar 2027", 1)]


def test_a_person_among_the_facts_is_headed_by_their_id_wherever_it_stands():
    member = {"disabled": False, "age": 34, "student": "none", "immigration_status": "citizen", "income": []}
    facts = {"members": [member | {"id": "ana"}, member | {"id": "bo"}]}
    values = TEMPLATES.get_template("casework/values.html").module
    page = lxml.html.fromstring(str(values.named(facts, programs()["snap-us"].structure.conditions, "Facts")))
    assert page.xpath("//summary/text()") == ["ana", "bo"]

"""The author's commands, and the terminal's panel, on a pack about people and on an overlay of it."""

import json

import jsonschema
import pytest
from lxml import html
from rich.console import Console

import decisis
from decisis.cli.results import _reasons, panel
from schemas.errors import UsageError
from tests.rules.tools.test_rule_commands import run, run_json
from tests.support.native import ROOT

MEALS = """<ruleSet name="meals" version="1.0.0">
  <condition name="head" type="STRING" refersTo="members" optional="true" absent="none"/>
  <condition name="members" type="LIST" key="id" minimum="1" maximum="6">
    <item type="RECORD">
      <field name="id" type="STRING"/>
      <field name="age" type="INTEGER" minimum="0"/>
      <field name="student" type="BOOLEAN" absent="false"/>
      <field name="wages" type="AMOUNT" minimum="0"/>
      <field name="left_on" type="DATE" optional="true" absent="none"/>
      <field name="spouse" type="STRING" refersTo="members" optional="true" absent="none"/>
      <field name="parents" type="LIST" absent="[]"><item type="STRING" refersTo="members" acyclic="true"/></field>
    </item>
  </condition>
  <refuse for="m in members" fact="spouse" when="m.spouse != none and m.spouse.spouse != m">
    Spouses must name each other.
  </refuse>
  <constant name="limit_each" type="AMOUNT" citation="Meals Act 9">900</constant>
  <table name="grants" citation="Meals Act 8">
    <column name="amount" type="AMOUNT"/>
    <row effectiveDate="2026-01-01" endDate="2026-09-30">100</row>
    <row effectiveDate="2026-10-01" endDate="2026-12-31" provisional="Not yet published.">100 (90 to 120)</row>
  </table>
  <rule id="STUDENT" for="m in members" priority="10" appliesToEvent="ApplicationSubmitted" citation="Meals Act 2">
    <when>m.student</when>
    <action>eligible = any(child.age &lt; 6 for child in members if m in child.parents)</action>
  </rule>
  <rule id="INCOME" priority="20" appliesToEvent="ApplicationSubmitted" citation="Meals Act 3">
    <dependsOn rule="STUDENT"/>
    <action>
      counted = [m for m in members if m.eligible otherwise true]
      people = [{id: m, counted: m in counted, wages: m.wages} for m in members]
      grant = grants()
      eligible = sum(m.wages for m in counted) &lt;= limit_each * count(counted)
    </action>
  </rule>
  <output name="people"/>
  <output name="grant" required="true"/>
</ruleSet>
"""
NORTH = """<ruleSet name="north" version="1.0.0">
  <import pack="meals" version="1.0.0" folder="../meals"/>
  <rule id="STUDENT" overrides="true" for="m in members" priority="10" appliesToEvent="ApplicationSubmitted"
        citation="North Code 4">
    <when>m.student</when>
    <action>eligible = m.age >= 25</action>
  </rule>
</ruleSet>
"""
FAMILY = {
    "members": [
        {"id": "p1", "age": 45, "wages": 850, "spouse": "p3"},
        {"id": "p2", "age": 20, "student": True, "wages": 600, "parents": ["p1"]},
        {"id": "p3", "age": 44, "student": False, "wages": 0, "spouse": "p1"},
    ]
}


@pytest.fixture
def packs(tmp_path):
    for name, rules in (("meals", MEALS), ("north", NORTH)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rules.xml").write_text(rules)
    return tmp_path


def results_of(folder, expected, *options, **more):
    case = {"as_of": "2026-03-10", "facts": FAMILY, "expected": expected} | more
    (folder / "cases.jsonl").write_text(json.dumps(case))
    return run_json("test", folder, *options)[1]


@pytest.mark.parametrize(
    ("expected", "failure"),
    [
        ({"people": [{"id": "p1"}, {"id": "p2", "counted": False}, {"id": "p3"}]}, None),
        ({"people": {"p2": {"counted": True}}}, "people[p2].counted: expected true, got false"),
        ({"people": {"p2": {"countd": False}}}, "Did you mean counted?"),
        ({"people": {"p9": {"counted": False}}}, "people[p9]: expected"),
        ({"people": [{"id": "p1"}, {"id": "p2"}]}, "the ids of people"),
        ({"people": {"p2": {}}}, "people[p2]: expected {}"),
        ({"passed": {"STUDENT": {"p1": None, "p2": False}}}, None),
        ({"passed": {"STUDENT": {"p2": True}}}, "passed STUDENT[p2]: expected true, got false"),
        ({"passed": {"STUDNT": {"p2": None}}}, "Did you mean STUDENT?"),
        ({"assumed": {"members[p1].student": False}}, None),
        ({"assumed": {"members[p3].student": False}}, "assumed members[p3].student: expected false, got null"),
        ({"assumed": []}, "assumed: expected [], got"),
    ],
)
def test_a_failure_names_the_person_and_the_field(packs, expected, failure):
    messages = [each["message"] for each in results_of(packs / "meals", expected)["failures"]]
    assert [failure in message for message in messages] == ([True] if failure else []), messages


def test_a_case_can_expect_the_words_of_a_refusal(packs):
    facts = {"members": [FAMILY["members"][0], {"id": "p3"}]}
    assert results_of(packs / "meals", {"message": "members[p1].spouse: Spouses"}, facts=facts)["passed"] == 1
    assert results_of(packs / "meals", {"message": "members[p3]"}, facts=facts)["passed"] == 0


def test_a_tolerance_covers_only_its_own_field_and_is_counted(packs):
    folder, expected, one = packs / "meals", {"people": {"p1": {"wages": 851}}}, {"people.wages": 1}
    assert results_of(folder, expected, tolerance=one)["tolerated"] == {"people.wages": 1}
    assert results_of(folder, expected, "--tolerance", "people.wages=1")["passed"] == 1
    assert results_of(folder, expected, "--exact", tolerance=one)["passed"] == 0
    assert results_of(folder, expected, tolerance={"people.wages": "0.99", "grant": 5})["passed"] == 0
    with pytest.raises(UsageError, match="Did you mean grant"):
        results_of(folder, expected, "--tolerance", "grnt=1")


def test_generated_people_have_ids_and_references_that_hold(packs):
    made_up = run_json("test", packs / "meals")[1]
    for results in (made_up, results_of(packs / "meals", {"outcome": "eligible"})):
        assert (results["failures"], results["warnings"]) == ([], [])
        assert results["generated"]["invalid"] > 25


def test_an_overlays_coverage_is_of_its_own_rules(packs):
    assert results_of(packs / "north", {"outcome": "eligible"})["rules"] == {"covered": 1, "total": 1, "missed": []}


@pytest.mark.parametrize(("day", "words"), [("2026-10-01", None), ("2026-10-02", "90 days"), ("2027-01-01", "ran out")])
def test_check_warns_of_a_pack_that_runs_out(packs, day, words):
    warnings = run_json("check", packs / "meals", "--as-of", day)[1]["warnings"]
    assert [(each["code"], words in each["message"]) for each in warnings] == ([("RUNNING_OUT", True)] if words else [])


def test_a_fault_in_an_import_is_reported_where_it_can_be_mended(packs):
    (packs / "meals/rules.xml").write_text(MEALS.replace("m.wages}", "m.wagse}"))
    code, text = run("check", packs / "north")
    assert code == 1 and f"{packs}/meals/rules.xml:31: error UNKNOWN_REFERENCE" in text


def test_a_library_is_checked_but_not_run(tmp_path):
    (tmp_path := tmp_path / "figures").mkdir()
    constant = '<constant name="a" type="AMOUNT" citation="Act 1">1</constant>'
    (tmp_path / "rules.xml").write_text(f'<ruleSet name="figures" version="1.0.0" library="true">{constant}</ruleSet>')
    code, text = run("check", tmp_path)
    assert code == 0 and text.startswith("figures 1.0.0 (sha256:")
    assert run("check", tmp_path.parent)[1] == text
    with pytest.raises(UsageError, match="library"):
        run("test", tmp_path)


def test_the_page_of_an_overlay_shows_all_that_decides(packs):
    text = " ".join(html.fromstring(run("doc", packs / "north")[1]).text_content().split())
    for words in (
        "counted = [m for m in members if m.eligible otherwise true]",
        "Runs for each m in members",
        "North Code 4, in place of Meals Act 2",
        "INCOME from meals",
        "Meals Act 9",
        "100 (90 to 120)",
        "an id in members; none if there is no such value; taken as none if left out",
        "Spouses must name each other.",
    ):
        assert words in text


def test_the_graph_marks_rules_for_each_person_and_imported_ones(packs):
    assert "STUDENT (each of members)<br/>INCOME (from meals)" in run("graph", packs / "north")[1]


@pytest.mark.parametrize(
    ("member", "is_valid"),
    [
        ({"id": "p1", "spouse": "none", "left_on": "none", "student": None}, True),
        ({"id": "p1", "left_on": "2026-01-01", "parents": []}, True),
        ({"age": 3}, False),
        ({"id": "p1", "age": "none"}, False),
        ({"id": "p1", "wagse": 0}, False),
        ({"id": "p" * 65}, False),
    ],
)
def test_the_tool_takes_the_people_that_the_pack_takes(packs, member, is_valid):
    schema = run_json("tool", packs / "meals", "--format", "mcp")[1]["inputSchema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    assert jsonschema.Draft202012Validator(schema).is_valid({"members": [member]}) == is_valid


def test_the_panel_shows_a_family_person_by_person(packs):
    request = {"request_id": "r", "program": "meals", "as_of": "2026-03-10", "facts": FAMILY}
    screen = Console(width=120)
    with screen.capture() as capture:
        screen.print(panel(decisis.decide(request, rules=[packs / "meals"])))
    lines = [" ".join(line.strip("│ ").split()) for line in capture.get().splitlines()]
    assert {"people id counted wages", "p2 false 600", "p2 failed STUDENT 1.0.0 Meals Act 2"} <= set(lines)
    assert any("members[p1].student = false" in line for line in lines)


def test_the_panel_does_not_call_a_reason_that_only_informs_a_failure():
    said = {"rule_id": "HOME", "version": "1", "citation": "Act 1", "results": {"members": ["p1", "p2"]}}
    assert [*_reasons([said | {"subject": "p1"}, said | {"subject": "p2"}])] == [
        "p1, p2: HOME 1  Act 1\n  members = p1 p2"
    ]


@pytest.mark.parametrize("width", [70, 100])
def test_the_panel_of_the_example_breaks_no_word_and_repeats_no_table(monkeypatch, width):
    screen = Console(width=width)
    monkeypatch.setattr("decisis.cli.results.console", lambda: screen)
    with screen.capture() as capture:
        screen.print(panel(decisis.decide(json.loads((ROOT / "examples/family.json").read_text()))))
    words = capture.get().split()
    assert [words.count(word) for word in ("over_limit", "within_limit", "dependant", "category")] == [1, 2, 2, 1]
    assert {"categories", "health"}.isdisjoint(words)

"""Back-tests of a pack that decides person by person."""

import json

import pytest

from tests.support.rollouts import decisis

PACK = """<ruleSet name="meals" version="1.0.0">
  <condition name="members" type="LIST" key="id">
    <item type="RECORD">
      <field name="id" type="STRING"/>
      <field name="age" type="INTEGER"/>
      <field name="guest" type="BOOLEAN" absent="false"/>
    </item>
  </condition>
  <event name="Apply" entry="true"/>
  <constant name="adult_age" type="INTEGER" citation="1">19</constant>
  <constant name="child_rate" type="AMOUNT" citation="2">30</constant>
  <constant name="adult_rate" type="AMOUNT" citation="2">50</constant>
  <rule id="CATEGORY" for="m in members" appliesToEvent="Apply" priority="1" citation="1">
    <action>category = if m.age >= adult_age then "adult" else "child"</action>
  </rule>
  <rule id="SHARE" for="m in members" appliesToEvent="Apply" priority="2" citation="2">
    <dependsOn rule="CATEGORY"/>
    <action>share = if m.guest then 0 else if m.category == "child" then child_rate else adult_rate</action>
  </rule>
  <rule id="AWARD" appliesToEvent="Apply" priority="3" citation="3">
    <dependsOn rule="CATEGORY"/><dependsOn rule="SHARE"/>
    <action>
      people = [{id: m, category: m.category, share: m.share} for m in members]
      award = sum(m.share for m in members)
      eligible = award > 0
    </action>
  </rule>
  <output name="award"/>
  <output name="people"/>
</ruleSet>"""
MEMBERS = [{"id": "p1", "age": 40}, {"id": "p2", "age": 18}]
P1, P2 = {"id": "p1", "category": "adult", "share": "50.00"}, {"id": "p2", "category": "child", "share": 30}


@pytest.fixture
def backtest(tmp_path, monkeypatch):
    """Gives the one change, or None. With `edits` the baseline is the pack as it stands above."""

    def command(*expected, edits=(), **legacy):
        for name, changes in (("old", ()), ("new", edits)):
            text = PACK
            for old, new in changes:
                text = text.replace(old, new)
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "rules.xml").write_text(text)
        request = {"request_id": "a", "program": "meals", "as_of": "2026-03-10", "facts": {"members": MEMBERS}}
        (tmp_path / "in.jsonl").write_text(json.dumps(request | ({"legacy_result": legacy} if legacy else {})))
        options = [f"--expect={name}" for name in expected] + ["--against=old"] * bool(edits)
        report = decisis("rules", "backtest", "new", "in.jsonl", *options, "--json").json()
        assert report["compared"] == 1
        return report["groups"][0]["examples"][0] if report["changed"] else None

    monkeypatch.chdir(tmp_path)
    return command


def test_a_difference_names_the_person_and_the_field(backtest):
    change = backtest("adult_age", edits=[(">19<", ">18<")])

    assert (change["first_difference"], change["expected"]) == ("CATEGORY", True)
    assert change["detail"] == "people[p2].category: child to adult"
    assert list(change["outputs"]) == ["award", "people[p2].category", "people[p2].share"]


def test_one_persons_planned_change_does_not_hide_anothers_slip(backtest):
    change = backtest("child_rate", edits=[(">30<", ">31<"), (">50<", ">5<")])

    assert (change["expected"], change["detail"].partition(":")[0]) == (False, "people[p1].share")


def test_a_planned_figure_does_not_hide_what_an_absent_fact_now_means(backtest):
    assert not backtest("child_rate", edits=[(">30<", ">31<"), ('absent="false"', 'absent="true"')])["expected"]


@pytest.mark.parametrize("people", [[P2, P1], [{"id": "p1"}, {"ID": "p2", "Category": "child"}], json.dumps([P1, P2])])
def test_the_legacy_systems_people_are_compared_by_id_and_on_the_fields_that_it_gives(backtest, people):
    assert backtest(people=people) is None


@pytest.mark.parametrize(
    ("people", "place", "paths"),
    [
        ([P1, P2 | {"category": "adult"}], "CATEGORY", ["people[p2].category"]),
        ([P1], "AWARD", ["people[p2]"]),
        ([P1, P2, {"id": "p3"}], "AWARD", ["people[p3]"]),
        ([P1, {"id": "p2", "catgory": "adult"}], "misspelt:people.category", []),
    ],
)
def test_a_difference_from_the_legacy_systems_people_is_named(backtest, people, place, paths):
    change = backtest(people=people)

    assert (change["first_difference"], list(change["outputs"])) == (place, paths)


@pytest.mark.parametrize(("award", "expected"), [(100, True), (101, False)])
def test_a_persons_planned_change_excuses_exactly_what_follows_from_it(backtest, award, expected):
    people = [P1, P2 | {"category": "adult", "share": 50}]

    assert backtest("category", people=people, award=award)["expected"] is expected

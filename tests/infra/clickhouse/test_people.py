"""People, overlays and long traces in the views."""

import json
from decimal import Decimal

import pytest

from schemas.results import trace_of
from tests.support.households import meals


def of_family(story, view, columns="*", order="1"):
    return story.sql(f"SELECT {columns} FROM {view} WHERE request_id = 'family' ORDER BY {order}")


def test_a_persons_step_has_their_own_inputs_and_decides_only_for_them(story):
    steps = {(step["rule_id"], step["person"]): step for step in of_family(story, "rule_steps", order="step")}
    assert [(*key, step["deciding"]) for key, step in steps.items()] == [
        ("AGE", "p1", True),
        ("AGE", "p2", True),
        ("STATUS", "p2", True),
        ("PAY", "p1", False),
        ("PAY", "p2", False),
        ("COUNT", "", True),
        ("INCOME", "", True),
    ]
    inputs = steps["PAY", "p2"]["inputs"]
    assert (json.loads(inputs["members"])["age"], inputs["AGE.years_left"]) == (67, "-2")
    assert steps["STATUS", "p2"]["inputs"]["remote"] == "false"
    inputs = steps["INCOME", ""]["inputs"]
    assert (inputs["rent"], len(json.loads(inputs["members"]))) == ("500.00", 2)
    assert {who: Decimal(pay) for who, pay in json.loads(inputs["PAY.pay"]).items()} == {
        "p1": Decimal("900.5"),
        "p2": 0,
    }


def test_a_comparison_names_its_person_and_that_of_a_restricted_rule_is_sensitive(story):
    rows = of_family(story, "comparisons", "rule_id, person, name, value, sensitive", "1, 2, 3")
    found = [tuple(row.values()) for row in rows]
    assert [row for row in found if row[0] == "AGE"] == [
        ("AGE", "p1", "members.age", "40", False),
        ("AGE", "p2", "members.age", "67", False),
    ]
    assert [row for row in found if row[:2] == ("STATUS", "p2")] == [
        ("STATUS", "p2", "members.years_here", "2", True),
        ("STATUS", "p2", "remote", "false", True),
    ]


def test_a_decision_has_its_assumed_values_metadata_and_lists_as_json(story):
    (row,) = of_family(story, "eligibility_traces")
    assert row["assumed"] == {"members[p2].wages": "0.00", "remote": "false"}
    assert row["metadata"] == {"office": "lupus clinic"}
    assert json.loads(row["outputs"]["counted"]) == [{"id": "p1", "counted": True}, {"id": "p2", "counted": False}]
    assert [member["id"] for member in json.loads(row["facts"]["members"])] == ["p1", "p2"]


def test_each_person_has_a_row_with_their_facts_outputs_and_reasons(story):
    first, second = of_family(story, "people", order="place")
    assert (first["person"], first["list"], first["amounts"]["earners.pay"]) == ("p1", "members", Decimal("900.5"))
    assert (first["outputs"]["counted.counted"], first["assumed"]) == ("true", {})
    assert second["facts"] == {"id": "p2", "age": "67", "citizen": "false", "years_here": "2"}
    assert (second["outputs"]["counted.counted"], second["assumed"]) == ("false", {"members[p2].wages": "0.00"})
    reasons = set(zip(second["deciding_rules"], second["citations"], second["passed"], strict=True))
    assert reasons >= {("AGE", "Meals Act 1", False), ("STATUS", "Meals Act 2", False)}


def test_a_person_has_their_own_missing_facts_whatever_their_id(trail):
    odd = 'o\'Neil "2" @. \\'
    trail.decide([meals("odd", second={"id": odd, "citizen": False})])
    rows = trail.sql("SELECT person, missing FROM people ORDER BY place")
    assert rows == [{"person": "p1", "missing": []}, {"person": odd, "missing": [f"members[{odd}].years_here"]}]
    step = "SELECT inputs['AGE.years_left'] AS left FROM rule_steps WHERE rule_id = 'PAY' AND person = {id:String}"
    assert trail.sql(step, id=odd) == [{"left": "-2"}]


def test_an_overlay_shows_its_import_and_what_it_overrides_and_verifies(trail, capsys):
    trail.decide([meals("north", "meals-north")])
    (pack,) = trail.sql("SELECT imports.name AS names, mapKeys(files) AS paths, people_lists FROM rulesets")
    assert (pack["names"], pack["people_lists"]) == (["meals"], {"members": "id"})
    assert ".imports/meals/rules.xml" in pack["paths"]
    rules = trail.sql("""SELECT DISTINCT rule_id, s.citation, pack, overrides, for_each, revealing
        FROM rule_steps AS s JOIN ruleset_rules USING (ruleset_hash, rule_id, citation)
        WHERE rule_id IN ('AGE', 'COUNT') ORDER BY rule_id""")
    assert [tuple(rule.values()) for rule in rules] == [
        ("AGE", "North Code 12", "", "Meals Act 1", "m in members", False),
        ("COUNT", "Meals Act 4", "meals", "", "", True),
    ]
    trail.sign()
    assert (trail.verify_rows().findings, trail.cli(capsys, "reproduce")[0]) == ([], 0)
    shown = trail.cli(capsys, "show", "north")[1]
    for text in ("meals 1.0.0  sha256:", "for p2  North Code 12  overrides Meals Act 1", "members[p2] = age = 67"):
        assert text in shown
    assert "members[p2].wages = 0.00" in shown and "p2 passes" in shown and "AGE.years_left = 3" in shown
    page = trail.cli(capsys, "report", "north", "-o", "-")[1]
    for text in ("<th>Imports</th>", "for <strong>p2</strong>", "overrides Meals Act 1", "members[p2].wages"):
        assert text in page


@pytest.mark.parametrize("query", ["sum(length(toString(inputs))) FROM rule_steps", "sum(length(outputs)) FROM people"])
def test_thousands_of_steps_fit_in_little_memory(trail, query):
    """A copy of the trace for each step would take gigabytes."""
    (envelope,) = trail.run([meals("many")])
    trail.publish(envelope.validated.ruleset)
    body = json.loads(trail.link("decision", envelope.identity, "", trace_of(envelope), "unused").body)
    ids, evaluation = [f"p{n}" for n in range(4000)], body["evaluated"]["evaluation"]
    body["validated"]["case"]["facts"]["members"] = [{"id": each, "age": 30} for each in ids]
    evaluation["steps"] = [[*step[:4], each] for step in evaluation["steps"] if step[4:] == ["p1"] for each in ids]
    evaluation["outputs"]["earners"] = [{"id": each, "pay": "1"} for each in ids]
    evaluation["reasons"] = [{"rule_id": "AGE", "subject": each} for each in ids]
    trail.store([trail.link("decision", envelope.identity, "r", body)])
    (row,) = trail.sql(f"SELECT {query} SETTINGS max_memory_usage = 100000000")
    assert min(row.values()) >= 4000

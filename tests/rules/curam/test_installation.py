"""Shapes that agencies' rule sets have: generated evidence, vendor classes that are absent, and blank dates."""

from datetime import UTC, date, datetime

import pytest

from rules.curam import check
from rules.curam.failures import Failure
from schemas.errors import Refused
from tests.support.curam import (
    BOOLEAN,
    CURRENT,
    DATE,
    NUMBER,
    attribute,
    cls,
    create,
    day,
    each,
    encoded,
    evaluate,
    existence,
    given,
    initialization,
    java,
    over_time,
    pack,
    readall,
    ref,
    rule,
    ruleset,
    steps,
    then,
    timeline_of,
    x,
)

NOW = datetime(2026, 3, 10, tzinfo=UTC)
MANIFEST = 'name = "rent"\nversion = "1"\nentry = "T"\noutcome = "it"\n'


def evidence(*attributes):
    population = x("SuccessionSetPopulation", startDateAttribute="start")
    amount = given("amount", timeline_of(NUMBER))
    parent = {"extends": "ActiveSuccessionSet", "extendsRuleSet": "PropagatorRuleSet"}
    return cls("Rent", x("Annotations", population), amount, *attributes, **parent)


def decide(files, facts):
    program = check(files).program
    return program.evaluate(program.validate(facts, now=NOW))


TENANT = ref("role", create("RoleFinder", ref("caseID"), ruleset="Vendor"))
PAYS = over_time(x("any", each(readall("Rent", "RentData"), then(ref("exists", CURRENT)))))
TWINS = encoded(
    {
        "Form.xml": ruleset("RentForm", cls("Rent", given("amount", NUMBER), extends="Form", extendsRuleSet="Vendor")),
        "Stored.xml": ruleset("RentData", evidence(given("start", DATE), attribute("tenant", TENANT))),
        "Main.xml": ruleset("Main", cls("T", attribute("it", PAYS, timeline_of(BOOLEAN)))),
        "cer.toml": MANIFEST + 'required = ["RentData.Rent"]',
    }
)


def test_evidence_runs_although_its_unread_attributes_need_a_vendor_rule_set():
    assert [each.code for each in check(TWINS).warnings] == ["MISSING_RULE_SET"]
    found = decide(TWINS, {"RentData.Rent": [{"start": "2026-02-01"}]})
    assert [(p["from"], p["outcome"]) for p in found.periods] == [(None, "ineligible"), ("2026-02-01", "eligible")]


def test_of_two_classes_of_one_name_the_caller_is_led_to_the_one_that_rules_read():
    assert decide(TWINS, {}).missing == ["RentData.Rent"]
    with pytest.raises(Refused, match=r"Write RentData\.Rent\.$"):
        decide(TWINS, {"Rent": []})
    with pytest.raises(Refused, match=r"Did you mean RentData\.Rent\?"):
        decide(TWINS, {"RentForm.Rent": [{"amount": 1}]})
    assert decide(TWINS, {"RentForm.Rent": [{"amount": 1}], "RentData.Rent": []}).outcome == "ineligible"


@pytest.mark.parametrize(
    "start",
    [[], [given("start", java("curam.util.type.DateTime"))], [attribute("start", day("2026-02-01"), DATE)]],
    ids=["absent", "a time", "calculated"],
)
def test_evidence_whose_dates_cannot_be_used_does_not_last_for_ever(start):
    files = pack(evidence(*start))
    assert [each.code for each in check(files).warnings] == ["UNUSABLE_LIFETIME"]
    with pytest.raises(Failure) as caught:
        evaluate(files, "Rent.amount", {"amount": 5})
    assert caught.value.missing == ("exists",)
    facts = {"amount": 5, "exists": steps(False, "2026-02-01", True)}
    assert evaluate(files, "Rent.amount", facts) == steps("0", "2026-02-01", "5")


def test_a_change_on_the_blank_date_makes_no_period_before_it():
    outcome = attribute("it", existence(date.min, day("2026-06-30"), False, True, False), timeline_of(BOOLEAN))
    found = decide(pack(cls("T", outcome), **{"cer.toml": MANIFEST}), {})
    assert [(p["from"], p["to"], p["outcome"]) for p in found.periods] == [
        (None, "2026-06-30", "eligible"),
        ("2026-07-01", None, "ineligible"),
    ]


def test_calculators_take_timelines_and_are_read_through_a_timeline_of_objects():
    flags = timeline_of(BOOLEAN)
    opposite = attribute("out", over_time(x("not", then(ref("flag")))), flags)
    made = over_time(create("Opposite", existence(day("2026-02-01"), None, False, True, False)))
    calculators = attribute("calculator", made, timeline_of(rule("Opposite")))
    reader = attribute("it", over_time(then(ref("out", then(ref("calculator"))))), flags)
    files = pack(cls("T", calculators, reader), cls("Opposite", initialization(flag=flags), opposite))
    assert evaluate(files) == steps(True, "2026-02-01", False)

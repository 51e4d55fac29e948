import json
from decimal import Decimal
from random import Random

import pytest

import decisis
from decisis.cli.what_if import what_if_lines
from decisis.operations import local
from decisis.operations.access import local_actor
from decisis.operations.what_if.run import what_if
from schemas.errors import UsageError
from schemas.jsonio import dumps
from tests.support import native
from tests.support.population import applications
from tests.support.replies import snap

DECIDES = '<output name="eligible" outcome="true"/><event name="A" entry="true" final="true"/>'
STUDENT = {"id": "p2", "age": 20, "disabled": False, "student": "full_time", "immigration_status": "citizen"}
STUDENT |= {"weekly_work_hours": 0, "countable_months": 0, "income": [{"kind": "wages", "amount": 300}]}
ALONE = {"state": "NY", "utility_area": "nyc", "tanf": 0, "assets": 0, "members": [STUDENT]}
ALONE = {"program": "snap-us", "as_of": "2026-03-10", "facts": ALONE | {"expenses": {"shelter": 500, "utilities": []}}}


def decided(*requests, rules=()):
    values = [dumps({"request_id": "r", **request}) for request in requests]
    return [*local.decide_in_full(local_actor(), values, rules)]


@pytest.fixture(scope="module")
def family():
    return decided(snap())[0]


@pytest.fixture(scope="module")
def student():
    return decided(ALONE)[0]


@pytest.fixture
def own(tmp_path):
    def explore(action, fact, *parts, **facts):
        (tmp_path / "r.xml").write_bytes(native.pack(DECIDES, *parts, native.rule(action))["r.xml"])
        (one,) = decided({"program": "p", "as_of": "2026-03-10", "facts": facts}, rules=[tmp_path])
        return what_if(local_actor(), one, fact)

    return explore


def test_the_cliff_at_the_income_limit_is_found_to_the_cent_and_drawn(family):
    found = what_if(local_actor(), family, "earned_income")
    assert (found.nearest.value, found.nearest.outcome) == ("3332.01", "ineligible")
    ((before, after, kinds),) = [(c.before.benefit, c.after.benefit, c.kinds) for c in found.changes]
    assert (before, after, kinds) == ("271", "0", ["outcome", "cliff"])
    lines = [*what_if_lines(found)]
    assert lines[1] == "The outcome changes at $3,332.01, which is $932.01 more: ineligible."
    assert [line.split()[0] for line in lines if "◀" in line] == ["$2,400", "$3,332.01"]
    assert json.loads(dumps(found))["chart"][0]["value"] == "0.00"


def test_the_nearest_value_changes_the_outcome_of_a_new_request_and_a_cent_nearer_does_not():
    requests = [each for each in applications(12, 5) if each["program"] == "snap-ny"]
    checked = 0
    for request, one in zip(requests, decided(*requests), strict=True):
        if one.trace is None or not (found := what_if(local_actor(), one, "unearned_income")).nearest:
            continue
        value = Decimal(found.nearest.value)
        nearer = value - Decimal("0.01").copy_sign(value - Decimal(found.now.value or 0))
        for amount, outcome in ((value, found.nearest.outcome), (nearer, found.now.outcome)):
            again = request | {"facts": request["facts"] | {"unearned_income": str(amount)}}
            assert decisis.decide(again)["outcome"] == outcome
        checked += 1
    assert checked >= 6


def test_a_cliff_that_leaves_the_outcome_alone_is_shown(own):
    action = "grant = if a < 700 then 900 - a / 10 else max(500 - a / 10, 0)\neligible = b >= 0"
    found = own(action, "a", '<output name="grant"/>', a=100, b=0)
    assert found.nearest is None
    assert [(change.after.value, change.kinds) for change in found.changes] == [("700.00", ["cliff"])]


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_stretch_is_found_on_whichever_side_is_nearer(own, seed):
    rng = Random(seed)
    low, high = (Decimal(rng.randrange(1, 400_000)) / 100 + shift for shift in (0, 5000))
    found = own(f"eligible = a == {low} or (a >= {high} and a <= {high} + 0.05)", "a", a=4500)
    assert Decimal(found.nearest.value) == min(low, high, key=lambda value: abs(value - 4500))
    assert len(found.changes) == 4


def test_dates_choices_and_yes_or_no_can_be_varied(own, family):
    found = own("eligible = born <= 1961-03-10", "born", '<condition name="born" type="DATE"/>', born="1990-01-01")
    assert (found.nearest.value, found.nearest.outcome) == ("1961-03-10", "eligible")
    heat = what_if(local_actor(), family, "utility_class")
    assert [point.value for point in heat.chart] == ["heating_cooling", "limited", "phone", "none"]
    assert heat.nearest is None and heat.chart[0].benefit == "494" != heat.chart[-1].benefit
    (over,) = decided(snap(earned_income=3400))
    assert what_if(local_actor(), over, "Elderly or disabled").nearest.value is True


def test_a_persons_field_is_varied_and_the_outcome_turns_twice(student):
    found = what_if(local_actor(), student, "members[p2].age")
    assert (found.now.outcome, found.nearest.value, found.nearest.outcome) == ("ineligible", 17, "eligible")
    assert [change.after.value for change in found.changes][:2] == [18, 50]
    assert student.result["primary_reason"]["code"] == "student"


def test_a_missing_fact_is_charted_and_a_refused_value_is_never_the_answer(own):
    (unsure,) = decided(snap(earned_income=None))
    found = what_if(local_actor(), unsure, "earned_income")
    assert (found.now.value, found.now.outcome, found.changes[0].after.value) == (None, "undetermined", "3332.01")
    assert own("eligible = round_up(100 / n) > 0", "n", '<condition name="n" type="INTEGER"/>', n=3).nearest.value == -1


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ("asets", "Did you mean assets?"),
        ("members.age", r"name an item of members: members\[p2\]"),
        ("members[p9].age", r"name an item of members: members\[p2\]"),
        ("members[p2].agee", r"members\[p2\] has no field"),
        ("expenses", "Name one of its fields: shelter"),
        ("assets[0]", "not a list"),
        ("a..b", "not the name of a fact"),
    ],
)
def test_a_fact_that_cannot_be_varied_is_refused_by_name(student, fact, message):
    with pytest.raises(UsageError, match=message):
        what_if(local_actor(), student, fact)


def test_an_amendment_is_varied_from_the_facts_of_its_own_month():
    first = snap() | {"subject_id": "c", "period": {"from": "2026-03-10", "to": "2026-09-30"}}
    raise_ = {"request_id": "s", "program": "snap-ny", "subject_id": "c", "as_of": "2026-06-05", "amends": "r"}
    _, amended = decided(first, raise_ | {"changes": [{"on": "2026-06-01", "facts": {"earned_income": 3400}}]})
    found = what_if(local_actor(), amended, "earned_income")
    assert (found.now.value, found.nearest.value, found.nearest.outcome) == ("3400.00", "3332.00", "eligible")

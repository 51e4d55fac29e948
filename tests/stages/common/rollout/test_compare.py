"""Where a difference between two results starts, and whether it was meant."""

from datetime import UTC, datetime

import pytest

from rules import loader
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.jsonio import loads
from stages.common.rollout import legacy
from stages.common.rollout.compare import Comparer, Failure, what_if
from tests.support.curam import EXAMPLE
from tests.support.grant import grant

NOW = datetime(2026, 3, 10, tzinfo=UTC)
LIVE = grant(version="1.0.0")


def decided(program, income=700, size=2):
    return program.evaluate(program.validate({"income": income, "size": size}, now=NOW))


def compared(old, new, facts, *expected):
    """`old` is a program, or the legacy system's result."""
    case = new.validate(facts, now=NOW)
    is_legacy = isinstance(old, dict)
    baseline = legacy.read(new, old) if is_legacy else old.evaluate(old.validate(facts, now=NOW))
    comparer = Comparer(None if is_legacy else old.structure, new.structure, expected)
    return comparer.difference(baseline, new.evaluate(case), what_if(new, lambda: case))


def difference(candidate, *expected, live=LIVE, income=700, size=2):
    return compared(live, candidate, {"income": income, "size": size}, *expected)


def against_legacy(sent, *expected, program=LIVE, **facts):
    return difference(program, *expected, live=sent, **facts)


def test_a_changed_figure_that_the_household_does_not_use_is_no_difference():
    assert difference(grant(large=45), size=2) is None


def test_one_number_spelt_two_ways_is_no_difference():
    assert difference(grant(small="10.00", deduction="100.0")) is None


def test_one_cent_is_a_difference():
    assert difference(grant(small="10.01")).place == "EXTRA"


def test_the_first_rule_is_named_with_its_table_and_both_values():
    found = difference(grant(deduction=150))

    assert (found.place, found.through, found.result, found.expected) == ("NET", ("deduction",), "net", False)
    assert (float(found.before), float(found.after)) == (600, 550)


@pytest.mark.parametrize(("name", "expected"), [("deduction", True), ("NET", True), ("AWARD", False), ("cap", False)])
def test_a_change_is_expected_only_where_it_starts(name, expected):
    assert difference(grant(deduction=150), name).expected is expected


def test_a_planned_change_does_not_hide_a_slip_beside_it():
    found = difference(grant(deduction=150, small=1), "deduction")

    assert (found.place, found.expected) == ("EXTRA", False)


@pytest.mark.parametrize("slip", [{"cap": 50}, {"edits": ("1000 - net", "100 - net")}], ids=["table", "formula"])
def test_a_planned_change_does_not_hide_a_slip_downstream_of_it(slip):
    candidate = grant(slip["edits"], deduction=150) if "edits" in slip else grant(deduction=150, **slip)
    found = difference(candidate, "deduction")

    assert (found.place, found.expected) == ("AWARD", False)
    assert difference(candidate, "deduction", "AWARD").expected


def test_two_changed_tables_in_one_formula_are_told_apart():
    candidate = grant(small=12, large=4)
    planned, slip = (difference(candidate, "small", size=size) for size in (2, 5))

    assert (planned.through, planned.expected) == (("small",), True)
    assert (slip.through, slip.expected) == (("large",), False)


def test_naming_a_table_does_not_excuse_a_rewritten_formula_that_reads_it():
    assert not difference(grant(("income - deduction()", "income + deduction()"), deduction=150), "deduction").expected


def test_a_planned_change_does_not_hide_an_output_that_shows_another_result():
    found = difference(
        grant(('<output name="extra"/>', '<output name="extra" result="net"/>'), deduction=150), "deduction"
    )

    assert found[:2] == ("outputs.extra", False)


def test_a_planned_change_does_not_hide_a_rule_that_has_lapsed():
    bonus = (
        '<rule id="BONUS" appliesToEvent="Apply" priority="5" citation="5"{}><action>bonus = 1</action></rule><output'
    )
    live, lapsed = (('<output name="net"', bonus.format(end) + ' name="net"') for end in ("", ' endDate="2025-12-31"'))

    assert difference(grant(lapsed, deduction=150), "deduction", live=grant(live))[:2] == ("BONUS", False)


def test_a_removed_rule_is_named():
    renamed = grant(('id="EXTRA"', 'id="SUPPLEMENT"'), ("else small()", "else 0"))

    assert difference(renamed).place in ("EXTRA", "SUPPLEMENT")
    assert not difference(renamed, "SUPPLEMENT").expected
    assert difference(renamed, "EXTRA", "SUPPLEMENT").expected


def test_the_candidates_refusal_is_never_expected_and_the_baselines_can_be():
    comparer, refusal = Comparer(LIVE.structure, LIVE.structure, ["INVALID_FACT"]), Failure(ReasonCode.INVALID_FACT)

    assert comparer.difference(decided(LIVE), refusal, None)[:2] == ("candidate:INVALID_FACT", False)
    assert comparer.difference(refusal, decided(LIVE), None)[:2] == ("baseline:INVALID_FACT", True)
    assert comparer.difference(refusal, refusal, None) is None


@pytest.mark.parametrize(
    "sent",
    [
        {"outcome": "eligible"},
        {"outcome": "Eligible", "outputs": {"award": "400.00"}},
        {"Award": "$400", "net": 600},
        {"outcome": "eligible", "outputs": {"award": 400, "unheard_of": 1}},
    ],
)
def test_the_legacy_system_is_held_only_to_what_it_gives(sent):
    assert against_legacy(sent) is None


def test_against_the_legacy_system_the_earliest_differing_output_names_the_rule():
    sent = {"outcome": "eligible", "outputs": {"award": 390, "net": 610}}

    assert against_legacy(sent)[:2] == ("NET", False)
    assert against_legacy(sent, "net").expected
    assert against_legacy({"outcome": "eligible", "outputs": {"award": "400.01"}})[:2] == ("AWARD", False)
    assert against_legacy({"outcome": "ineligible"})[:2] == ("DECIDE", False)


def test_a_misspelt_legacy_output_is_no_match():
    assert against_legacy({"outcome": "eligible", "awrad": 390}, "award")[:2] == ("misspelt:award", False)
    assert against_legacy({"outcome": "eligible", "award": 400, "awards": 1}) is None


SHOWN = grant(
    ("net = max(income - deduction(), 0)", "allowed = deduction()\n net = max(income - allowed, 0)"),
    ("1000 - net", "1000 - 3 * net"),
    ('<output name="net"/>', '<output name="net"/><output name="allowed"/>'),
)
"""It shows its deduction of 100, each dollar of which is worth three. An income of 400 gets 100."""


@pytest.mark.parametrize(
    ("outputs", "place", "expected"),
    [
        ({"allowed": 95}, "NET", True),
        ({"allowed": 95, "net": 305, "award": 85}, "NET", True),
        ({"allowed": 95, "award": 85}, "NET", True),
        ({"allowed": 95, "award": 86}, "AWARD", False),
        ({"allowed": 95, "award": 100}, "NET", True),
        ({"allowed": 95, "award": 115}, "AWARD", False),
        ({"allowed": 95, "award": 85, "extra": 11}, "EXTRA", False),
        ({"allowed": 95, "net": 306}, "NET", False),
        ({"net": 305}, "NET", False),
        ({"allowed": 95, "outcome": "ineligible"}, "DECIDE", False),
        ({"allowed": 60, "outcome": "ineligible"}, "NET", True),
    ],
)
def test_a_planned_figure_excuses_exactly_what_follows_from_it(outputs, place, expected):
    assert against_legacy(outputs, "deduction", program=SHOWN, income=400)[:2] == (place, expected)


def test_what_a_planned_figure_leaves_unexplained_is_given():
    found = against_legacy({"allowed": 95, "award": 5}, "deduction", program=SHOWN, income=400)

    assert (found.result, float(found.before), float(found.after)) == ("award", 5, 85)


def test_a_table_that_the_household_does_not_read_excuses_nothing():
    assert [against_legacy({"extra": 11}, name).expected for name in ("small", "large")] == [True, False]


def test_a_planned_rate_of_a_curam_program_excuses_exactly_what_follows_from_it():
    files = dict(loader.read_pack(EXAMPLE))
    program, facts = loader.load(files), loads((EXAMPLE / "request.json").read_bytes())["facts"]

    def is_expected(benefit):
        sent = {"monthly_income": 2000, "monthly_benefit": benefit}
        return compared(sent, program, facts, "monthly_income").expected

    assert [is_expected(benefit) for benefit in (100, 90)] == [True, False]


@pytest.mark.parametrize(
    ("sent", "named"),
    [({}, "no outcome"), ({"outcome": "maybe"}, "maybe"), ({"outcome": "eligible", "award": "lots"}, "award")],
)
def test_an_unreadable_legacy_result_is_refused_by_name(sent, named):
    with pytest.raises(Refused, match=named):
        legacy.read(LIVE, sent)

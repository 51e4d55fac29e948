"""Where a difference between two results starts, and whether it was meant."""

from datetime import UTC, datetime

import pytest

from schemas.codes import ReasonCode
from schemas.errors import Refused
from stages.sides import legacy
from stages.sides.compare import Comparer, Failure
from tests.support.grant import grant

NOW = datetime(2026, 3, 10, tzinfo=UTC)
LIVE = grant(version="1.0.0")


def decided(program, income=700, size=2):
    return program.evaluate(program.validate({"income": income, "size": size}, now=NOW))


def difference(candidate, *expected, **facts):
    comparer = Comparer(LIVE.structure, candidate.structure, expected)
    return comparer.difference(decided(LIVE, **facts), decided(candidate, **facts))


def against_legacy(sent, *expected, **facts):
    return Comparer(None, LIVE.structure, expected).difference(legacy.read(LIVE, sent), decided(LIVE, **facts))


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


def test_a_removed_rule_is_named():
    renamed = grant(('id="EXTRA"', 'id="SUPPLEMENT"'), ("else small()", "else 0"))

    assert difference(renamed).place in ("EXTRA", "SUPPLEMENT")
    assert not difference(renamed, "SUPPLEMENT").expected
    assert difference(renamed, "EXTRA", "SUPPLEMENT").expected


def test_the_candidates_refusal_is_never_expected_and_the_baselines_can_be():
    comparer, refusal = Comparer(LIVE.structure, LIVE.structure, ["INVALID_FACT"]), Failure(ReasonCode.INVALID_FACT)

    assert comparer.difference(decided(LIVE), refusal)[:2] == ("candidate:INVALID_FACT", False)
    assert comparer.difference(refusal, decided(LIVE))[:2] == ("baseline:INVALID_FACT", True)
    assert comparer.difference(refusal, refusal) is None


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


@pytest.mark.parametrize(
    ("sent", "named"),
    [({}, "no outcome"), ({"outcome": "maybe"}, "maybe"), ({"outcome": "eligible", "award": "lots"}, "award")],
)
def test_an_unreadable_legacy_result_is_refused_by_name(sent, named):
    with pytest.raises(Refused, match=named):
        legacy.read(LIVE, sent)

from datetime import date
from decimal import Context, Decimal

import pytest
from hypothesis import given as generated
from hypothesis import settings
from hypothesis import strategies as st

from rules.curam import numbers
from rules.curam.failures import Failure
from tests.support.curam import ERROR, calc, choose, compare, day, num, timeline, value, x


def code(table, text):
    return x("Code", text, table=table)


def period(start, end, unit, inclusion):
    return x("periodlength", start and day(start), day(end), unit=unit, endDateInclusion=inclusion)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (True, True),
        (False, False),
        (None, None),
        ("", ""),
        (" a ", " a "),
        (num("007.5"), "7.5"),
        (num("138%"), "1.38"),
        (num("-0"), "0"),
        (num("1" * 60 + "%"), "1" * 58 + ".11"),
        (date.min, "0001-01-01"),
        (date.max, "9999-12-31"),
        (code("Gender", "SX1"), "SX1"),
        (x("FrequencyPattern", value="100100100"), "100100100"),
        (x("not", True), False),
        (calc(num("0.1"), "+", num("0.2")), "0.3"),
        (calc(2**64 + 1, "+", 1), str(2**64 + 2)),
        (calc(10**40 + 1, "*", 10**40 - 1), "9" * 80),
        (calc(3, "-", 5), "-2"),
        (calc(7, "/", 8), "0.875"),
        (calc(1000, "/", num("0.01")), "100000"),
        (calc(1, "/", 2**100), "0." + str(5**100).zfill(100)),
        (calc(10, "/", 3, 2, "half_up"), "3.33"),
        (calc(50, "*", num("0.3"), 0, "ceiling"), "15"),
        (calc(-1, "/", 1000, 2, "down"), "0.00"),
        (calc(1249, "+", 1, -2, "half_up"), "1300"),
        (calc(5 * 10**50 - 1, "/", 10**51, 0, "half_up"), "0"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_literals_and_arithmetic_are_exact(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("half_up", "3 -3 4 2 -2"),
        ("half_down", "2 -2 3 2 -2"),
        ("half_even", "2 -2 4 2 -2"),
        ("up", "3 -3 4 3 -3"),
        ("down", "2 -2 3 2 -2"),
        ("ceiling", "3 -2 4 3 -2"),
        ("floor", "2 -3 3 2 -3"),
    ],
)
def test_each_rounding_mode_has_javas_meaning(mode, expected):
    assert value([calc(tenths, "/", 10, 0, mode) for tenths in (25, -25, 35, 21, -21)]) == expected.split()


@settings(derandomize=True, max_examples=150, deadline=None)
@generated(
    st.decimals(-1000, 1000, places=3),
    st.decimals(-40, 40, places=1).filter(bool),
    st.integers(-2, 4),
    st.sampled_from(list(numbers.ROUNDINGS)),
)
def test_a_quotient_is_rounded_as_if_it_had_every_digit(left, right, places, mode):
    wide = Context(prec=200)
    expected = wide.divide(left, right).quantize(Decimal(1).scaleb(-places), numbers.ROUNDINGS[mode], wide)
    assert numbers.operation("/", places, mode)(left, right) == expected


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (num("138%"), num("1.38"), True),
        (num("7.50"), num("007.5"), True),
        ("7", 7, False),
        (True, 1, False),
        (False, 0, False),
        (None, None, True),
        (None, False, False),
        (None, "", False),
        (None, date.min, False),
        (code("A", "x"), code("A", "x"), True),
        (code("A", "x"), code("B", "x"), False),
        (code("A", "x"), "x", False),
        ([1, [num("2.0")]], [1, [2]], True),
        ([True], [1], False),
        ([1, 2], [2, 1], False),
        (["Boolean", True], True, False),
        (timeline(1), timeline(num("1.0"), (date.max, 1)), True),
        (timeline(1), timeline(True), False),
    ],
    ids=lambda each: str(each)[:30],
)
def test_equals_goes_by_value_and_type(left, right, equal):
    assert value(x("equals", left, right)) is equal


def test_compare_orders_numbers_dates_and_strings_as_java_does():
    assert value([compare(2, sign, num("2.0")) for sign in ("<", "<=", ">", ">=")]) == [False, True, False, True]
    assert value([compare(date.min, "<", date.max), compare("Z", "<", "a"), compare(9, "<", 10)]) == [True] * 3
    assert value(compare("\U0001f600", "<", "\uff5e")) is True


def test_choose_takes_the_first_branch_that_passes_and_evaluates_no_other():
    assert value(choose((False, ERROR), (True, "b"), (ERROR, ERROR), otherwise=ERROR)) == "b"
    assert value(choose((False, ERROR), otherwise="none")) == "none"


def test_choose_with_a_test_matches_as_equals_does():
    whens = [(True, "Boolean"), (None, "null"), (num("1.0"), "one")]
    assert value([choose(*whens, test=[t], otherwise="other") for t in (1, None, "1")]) == ["one", "null", "other"]


@pytest.mark.parametrize(
    ("start", "end", "unit", "inclusive", "exclusive"),
    [
        ("2024-03-01", "2024-03-01", "days", 1, 0),
        ("2024-03-01", "2024-03-14", "weeks", 2, 1),
        ("2024-01-01", "2024-12-31", "years", 1, 0),
        ("2024-01-15", "2024-03-14", "months", 2, 1),
        ("2024-01-31", "2024-02-28", "months", 1, 0),
        ("2024-01-31", "2024-02-29", "months", 1, 1),
        ("2024-01-31", "2024-03-30", "months", 2, 1),
        ("2008-02-29", "2026-02-28", "years", 18, 18),
        ("2008-02-29", "2028-02-28", "years", 20, 19),
        ("0001-01-01", "9999-12-31", "years", 9999, 9998),
        ("9999-12-31", "9999-12-31", "days", 1, 0),
    ],
)
def test_periodlength_counts_whole_units(start, end, unit, inclusive, exclusive):
    lengths = value([period(start, end, unit, inclusion) for inclusion in ("inclusive", "exclusive")])
    assert lengths == [str(inclusive), str(exclusive)]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (calc(10, "/", 3), "no exact decimal"),
        (calc(5, "/", 0), "by zero"),
        (calc(0, "/", 0, 2, "down"), "by zero"),
        (calc(None, "+", 1), "is null"),
        (calc(True, "+", 1), "is a Boolean"),
        (compare(None, "<", 1), "null"),
        (compare("1", "<", 2), "a String and a Number"),
        (x("not", None), "is null"),
        (code("A", None), "is null"),
        (choose((None, 1), otherwise=2), "is null"),
        (x("choose", x("when", x("condition", False), x("value", 1))), "no <otherwise>"),
        (period("2024-03-02", "2024-03-01", "days", "inclusive"), "ends before"),
        (period(None, "2024-03-01", "days", "inclusive"), "is null"),
    ],
    ids=lambda each: each[:30],
)
def test_what_has_no_value_fails_with_its_cause(expression, cause):
    with pytest.raises(Failure, match=cause):
        value(expression)

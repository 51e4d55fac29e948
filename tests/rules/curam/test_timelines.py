from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given as generated
from hypothesis import settings
from hypothesis import strategies as st

from rules.curam.failures import Failure
from rules.curam.folder import Folder
from tests.support.curam import (
    CURRENT,
    ERROR,
    attribute,
    calc,
    choose,
    compare,
    day,
    each,
    eras,
    existence,
    interval,
    num,
    over_time,
    pack,
    prop,
    ref,
    steps,
    then,
    timeline,
    value,
    where,
    x,
)

JAN, MAR, JUN = day("2024-01-01"), day("2024-03-01"), day("2024-06-30")
RATE = x("rate", table="Limits", row="One", column="Month")
HEADER = "table,row,column,from,to,value\n"
RATES = {"rates/a.csv": HEADER + "Limits,One,Month,2024-03-01,2024-06-30,12\nLimits,One,Month,2024-01-01,,10\n"}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (timeline(5), steps("5")),
        (timeline(None, (JAN, False)), steps(None, "2024-01-01", False)),
        (timeline(1, (MAR, 3), (JAN, 2)), steps("1", "2024-01-01", "2", "2024-03-01", "3")),
        (timeline(1, (JAN, num("1.0")), (MAR, True)), steps("1", "2024-03-01", True)),
        (timeline(1, (date.min, 2)), steps("1", "0001-01-01", "2")),
        (x("Timeline", x("intervals", [interval(JAN, 2), interval(None, 1)])), steps("1", "2024-01-01", "2")),
        (interval(JAN, 2), {"from": "2024-01-01", "value": "2"}),
        (existence(JAN, JUN, "a", "b", "c"), steps("a", "2024-01-01", "b", "2024-07-01", "c")),
        (existence(JAN, JAN, "a", "b", "c"), steps("a", "2024-01-01", "b", "2024-01-02", "c")),
        (existence(None, JUN, ERROR, "b", "c"), steps("b", "2024-07-01", "c")),
        (existence(JAN, None, "a", "b", ERROR), steps("a", "2024-01-01", "b")),
        (existence(None, None, "a", "b", "c"), steps("b")),
        (existence(date.min, date.max, "a", "b", "c"), steps("b")),
        (over_time(7), steps("7")),
        (over_time(compare(then(timeline(1, (JAN, 2), (MAR, 9))), "<", 5)), steps(True, "2024-03-01", False)),
        (
            over_time(then(then(timeline(timeline(1, (JAN, 2)), (MAR, timeline(3)))))),
            steps("1", "2024-01-01", "2", "2024-03-01", "3"),
        ),
        (over_time(over_time(then(timeline(1, (JAN, 2))))), steps(steps("1", "2024-01-01", "2"))),
        (over_time(choose((then(timeline(False)), then(ERROR)), otherwise=0)), steps("0")),
        (over_time(x("any", [ERROR, then(timeline(True))])), steps(True)),
        (
            eras((MAR, timeline(7, (JAN, 8))), (None, timeline(1, (JAN, 2), (JUN, 3)))),
            steps("1", "2024-01-01", "2", "2024-03-01", "8"),
        ),
        (eras((None, 1), (JAN, 2)), steps("1", "2024-01-01", "2")),
        ([prop("valueOn", timeline(1, (MAR, 2)), on) for on in (None, JAN, MAR)], ["1", "1", "2"]),
    ],
    ids=lambda each: str(each)[:30],
)
def test_timeline_expressions_give_these_values(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (timeline(1, (JAN, 2), (JAN, 2)), "same start"),
        (timeline(1, (None, 2)), "same start"),
        (x("Timeline", x("intervals", [interval(JAN, 2)])), "start of time"),
        (eras((JAN, timeline(1))), "start of time"),
        (existence(JUN, JAN, 1, 2, 3), "ends before"),
        (over_time(calc(1, "/", then(timeline(1, (JAN, 0))))), "zero"),
        (over_time(then(None)), "is null"),
    ],
    ids=lambda each: each[:30],
)
def test_a_fault_in_any_interval_fails_the_whole_timeline(expression, cause):
    with pytest.raises(Failure, match=cause):
        value(expression)


def test_a_referenced_attribute_does_not_see_the_day_of_its_reader():
    inner = attribute("inner", over_time(then(timeline(1, (JAN, 2)))))
    reader = over_time([then(timeline("a", (MAR, "b"))), prop("valueOn", ref("inner"), None)])
    assert value(reader, inner) == steps(["a", "1"], "2024-03-01", ["b", "1"])


def test_days_that_a_rate_does_not_cover_have_no_value_and_spoil_no_others():
    doubled = over_time(calc(then(RATE), "*", 2))
    assert value(doubled, files=RATES) == steps(None, "2024-01-01", "20", "2024-03-01", "24", "2024-07-01", None)
    assert value(prop("valueOn", doubled, JUN), files=RATES) == "24"
    with pytest.raises(Failure, match="Limits has no figure"):
        value(prop("valueOn", doubled, day("2024-07-01")), files=RATES)


@pytest.mark.parametrize(
    ("rows", "line", "cause"),
    [
        ("L,a,b,2024-01-01,,\n", 2, "value is empty"),
        ("L,a,b,2024-01-01,1\n", 2, "5 cells"),
        ("L,a,b,01/02/2024,,1\n", 2, "not a date"),
        ("L,a,b,,,NaN\n", 2, "not a decimal"),
        ("L,a,b,2024-02-01,2024-01-01,1\n", 2, "ends before"),
        ("L,a,b,,,1\n\nL,a,b,,,2\n", 4, "overlap"),
        ("L,a,b,,2024-01-01,1\nL,a,b,2024-01-01,,2\n", 3, "overlap"),
    ],
)
def test_a_bad_rate_is_an_error_at_load(rows, line, cause):
    [error] = Folder(pack(**{"rates/a.csv": HEADER + rows})).library.errors
    assert (error.file, error.line, error.code) == ("rates/a.csv", line, "INVALID_RATE")
    assert cause in error.message


# Each generated term is an expression, and a plain function from a day's number to what it should be on that day.
DAYS = 12
days = st.integers(1, DAYS)
small = st.integers(0, 3)


def dated(number):
    return None if number is None else JAN + timedelta(number)


def stepping(first, changes):
    return lambda d: changes[max(at for at in changes if at <= d)] if any(at <= d for at in changes) else first


def written(first, changes):
    return timeline(first, *((dated(at), item) for at, item in changes.items())), stepping(first, changes)


def lasting(first, length, before, during, after):
    last = None if length is None else (first or 1) + length

    def on(d):
        return before if first is not None and d < first else after if last is not None and d > last else during

    return existence(dated(first), dated(last), before, during, after), on


def spliced(at, old, new):
    return eras((dated(at), new[0]), (None, old[0])), lambda d: (old if d < at else new)[1](d)


def added(a, b):
    return over_time(calc(then(a[0]), "+", then(b[0]))), lambda d: a[1](d) + b[1](d)


def branched(test, a, b):
    chosen = choose((compare(then(test[0]), ">", 1), then(a[0])), otherwise=then(b[0]))
    return over_time(chosen), lambda d: (a if test[1](d) > 1 else b)[1](d)


def summed(terms):
    large = where([term[0] for term in terms], compare(then(CURRENT), ">", 1))
    return over_time(x("sum", each(large, then(CURRENT)))), lambda d: sum(n for t in terms if (n := t[1](d)) > 1)


def nested(at, old, new):
    return over_time(then(then(timeline(old[0], (dated(at), new[0]))))), spliced(at, old, new)[1]


def tolerant(a, b):
    fails_on_zero = compare(calc(1, "/", then(a[0]), 2, "up"), ">", 0)
    test = x("any", [x("all", [fails_on_zero, compare(then(b[0]), ">", 1)]), x("equals", then(a[0]), 0)])
    return over_time(choose((test, 3), otherwise=0)), lambda d: 3 if a[1](d) == 0 or b[1](d) > 1 else 0


terms = st.recursive(
    st.builds(written, small, st.dictionaries(days, small, max_size=4))
    | st.builds(lasting, st.none() | days, st.none() | small, small, small, small),
    lambda inner: st.one_of(
        st.builds(spliced, days, inner, inner),
        st.builds(added, inner, inner),
        st.builds(branched, inner, inner, inner),
        st.builds(summed, st.lists(inner, max_size=3)),
        st.builds(nested, days, inner, inner),
        st.builds(tolerant, inner, inner),
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@generated(terms)
@pytest.mark.exhaustive
def test_timeline_operations_agree_with_a_day_by_day_evaluation(term):
    expression, on = term
    expected = [{"from": None, "value": str(on(0))}]
    for yesterday, today in pairwise(range(DAYS + 6)):
        if on(today) != on(yesterday):
            expected.append({"from": dated(today).isoformat(), "value": str(on(today))})
    assert value(expression) == expected

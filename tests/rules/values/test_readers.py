from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rules.values import FactsReader, plain, plain_reader, read_as_of, reader
from schemas.errors import Refused
from schemas.evaluation import Conversion
from schemas.jsonio import dumps, loads
from schemas.structure import Condition

AMOUNT = Condition("income", "AMOUNT")
DECIMAL = Condition("rate", "DECIMAL")
INTEGER = Condition("size", "INTEGER")
BOOLEAN = Condition("pregnant", "BOOLEAN")
DATE = Condition("born", "DATE")
DATETIME = Condition("booked", "DATETIME")
STRING = Condition("zip", "STRING", pattern=r"\d{5}")
ENUM = Condition("source", "ENUM", values=("Wages", "Pension", "Rent, net"))
CHOICES = replace(ENUM, multiple=True)
RECORD = Condition("item", "RECORD", fields=(ENUM, replace(AMOUNT, name="amount", minimum="0")))
LIST = Condition("items", "LIST", item=RECORD, maximum="2")
EVERY = [AMOUNT, DECIMAL, INTEGER, BOOLEAN, DATE, DATETIME, STRING, ENUM, CHOICES, RECORD, LIST]


def read(condition, value, conversions=None):
    return reader(condition)(value, condition.name, [] if conversions is None else conversions)


def refused(condition, value):
    with pytest.raises(Refused) as caught:
        read(condition, value)
    return caught.value


@pytest.mark.parametrize(
    ("condition", "sent", "canonical"),
    [
        *((AMOUNT, text, "2500.00") for text in ("2500.00", "2,500.00", "$2,500", "2,500", " 2500 ", "USD 2,500.00")),
        *((AMOUNT, text, "2500.00") for text in ("2.500,00", "2 500,00", "2\u00a0500.00", "2'500.00", "2500,00")),
        *((AMOUNT, text, "2500.00") for text in ("2.5E+3", "２５００", "+2500", "2500 $", "0002500.0000", "2500.000")),
        *((AMOUNT, text, "-45.10") for text in ("(45.10)", "-$45.10", "$-45.10", "45.10-", "\u221245.1", "($45.10)")),
        (AMOUNT, "1.234.567", "1234567.00"),
        (AMOUNT, "-0.00", "0.00"),
        (DECIMAL, "1.125", "1.125"),
        (DECIMAL, "0,125", "0.125"),
        (INTEGER, "1,200", 1200),
        (INTEGER, "3.0", 3),
        *((BOOLEAN, value, True) for value in ("Y", "TRUE", " yes ", "1", 1)),
        *((BOOLEAN, value, False) for value in ("N", "False", "no", "0", 0)),
        *((DATE, text, "2026-03-14") for text in ("3/14/2026", "14.03.2026", "2026/3/14", "20260314", "14-Mar-2026")),
        *((DATE, text, "2026-03-14") for text in ("March 14, 2026", "2026-03-14 00:00:00", "14 march 2026")),
        (DATE, "03/03/2026", "2026-03-03"),
        (DATETIME, "3/14/2026 4:05 PM -0500", "2026-03-14T16:05:00-05:00"),
        (STRING, 10001, "10001"),
        (Condition("name", "STRING"), "Jose\u0301 ", "José"),
        (replace(ENUM, ignore_case=True), " WAGES", "Wages"),
        (ENUM, "Ｗａｇｅｓ", "Wages"),
        (CHOICES, "Pension; Wages", ["Wages", "Pension"]),
        (CHOICES, "Rent, net", ["Rent, net"]),
        (LIST, '[{"source": "Wages", "amount": 5}]', [{"source": "Wages", "amount": "5.00"}]),
    ],
)
def test_a_legacy_spelling_is_converted_and_recorded(condition, sent, canonical):
    conversions = []
    assert plain(read(condition, sent, conversions)) == canonical
    assert conversions == [Conversion(condition.name, str(sent), canonical)]


@pytest.mark.parametrize(
    ("condition", "sent", "typed"),
    [
        (AMOUNT, Decimal("2.500"), Decimal("2.50")),
        (AMOUNT, 20_000_001, Decimal(20_000_001)),
        (INTEGER, 18446744073709551617, 18446744073709551617),
        (INTEGER, Decimal("3.0"), 3),
        (AMOUNT, 10**30 - 1, Decimal(10**30 - 1)),
        (BOOLEAN, False, False),
        (DATE, "2024-02-29", date(2024, 2, 29)),
        (DATETIME, "2024-05-04T04:52:47Z", datetime(2024, 5, 4, 4, 52, 47, tzinfo=UTC)),
        (CHOICES, ["Pension", "Wages", "Pension"], ("Wages", "Pension")),
        (LIST, [], ()),
        (RECORD, {"source": "Wages", "amount": None}, {"source": "Wages"}),
    ],
)
def test_a_clean_value_is_exact_and_is_no_conversion(condition, sent, typed):
    conversions = []
    result = read(condition, sent, conversions)
    assert (result, type(result), conversions) == (typed, type(typed), [])


@pytest.mark.parametrize("condition", EVERY)
@pytest.mark.parametrize("value", [None, "", "  "])
def test_null_and_blank_are_missing_not_zero(condition, value):
    assert read(condition, value) is None


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        *((AMOUNT, text) for text in ("2.500", "$2.500", "12.345")),
        (INTEGER, "2.000"),
        (DECIMAL, "2.500"),
        (DECIMAL, "2,500"),
        *((DATE, text) for text in ("03/04/2026", "3.4.2026", "3/14/26", "14-Mar-26")),
        (DATETIME, "2024-05-04T04:52:47"),
        (DATETIME, "2024-05-04"),
    ],
)
def test_a_value_with_two_readings_is_refused(condition, value):
    error = refused(condition, value)
    assert error.code == "AMBIGUOUS_VALUE"
    assert error.message.startswith(f'{condition.name}: "{value}" is ambiguous')


@pytest.mark.parametrize(
    ("condition", "value", "cause"),
    [
        *((AMOUNT, v, "not a finite") for v in ("NaN", "-Infinity", Decimal("NaN"), Decimal("sNaN"), Decimal("Inf"))),
        *((AMOUNT, v, "not a number") for v in (True, "1_000", "1,23,4", "12$34", "10²", "½", "--5", "5%", [], "N/A")),
        (AMOUNT, "#DIV/0!", "not a number"),
        (AMOUNT, "€5", "not marked as USD"),
        (AMOUNT, Decimal("1.005"), "more than 2 decimal places"),
        (replace(AMOUNT, minimum="0"), "-0.01", "below the minimum, 0"),
        (replace(AMOUNT, maximum="10"), Decimal("10.01"), "above the maximum, 10"),
        (replace(INTEGER, minimum="1"), 0, "below the minimum, 1"),
        (INTEGER, Decimal("2.5"), "not a whole number"),
        (INTEGER, True, "not a number"),
        (BOOLEAN, 2, "not true or false"),
        (DATE, "2023-02-29", "not a date or time that exists"),
        (DATE, "2026-W10-2", "not a date"),
        (DATE, 46091, "not a date"),
        (DATE, "2026-03-14T09:00:00", "has a time of day"),
        (replace(DATE, maximum="2026-01-01"), "2026-01-02", "above the maximum, 2026-01-01"),
        (DATETIME, "0001-01-01T00:00:00+14:00", "outside the years"),
        (STRING, "10001x", "does not match the pattern"),
        (Condition("note", "STRING", maximum="3"), "four", "too long"),
        (ENUM, "wages", "Did you mean Wages?"),
        (replace(CHOICES, minimum="2"), ["Wages", "Wages"], "too short"),
        (LIST, [{}, {}, {}], "too long"),
        (LIST, [None], "items[0]: the item is empty"),
        (LIST, [{}, {"amount": -1}], "items[1].amount: -1 is below the minimum"),
        (LIST, "[{", "not valid JSON"),
        (RECORD, [], "not a record"),
    ],
)
def test_an_impossible_value_is_refused_with_its_cause(condition, value, cause):
    error = refused(condition, value)
    assert (error.code, error.message.startswith(condition.name)) == ("INVALID_FACT", True)
    assert cause in error.message


@pytest.mark.parametrize("condition", [AMOUNT, DECIMAL, INTEGER])
@pytest.mark.parametrize(
    "value", [10**30, "9" * 31, "9" * 200_000, "1e999999", Decimal("1e999999"), "1e-999999"], ids=type
)
def test_a_number_past_thirty_digits_names_the_limit(condition, value):
    error = refused(condition, value)
    assert (error.code, "30 digits" in error.message, len(error.message) < 200) == ("LIMIT_EXCEEDED", True, True)


@pytest.mark.parametrize(
    "text", ["0.00", "0.01", "9.99", "10.00", "010.00", "100.01", "-1.00", "1.5", "9" * 19 + ".00"]
)
@pytest.mark.parametrize(
    "limits", [{}, {"minimum": "0"}, {"minimum": "10"}, {"maximum": "100"}, {"maximum": "-1"}, {"sensitive": True}]
)
def test_an_amount_in_text_is_read_alike_as_plain_and_as_typed(text, limits):
    def outcome(read):
        conversions = []
        try:
            return plain(read(text, "income", conversions)), conversions
        except Refused as refused:
            return refused.message

    assert outcome(plain_reader(replace(AMOUNT, **limits))) == outcome(reader(replace(AMOUNT, **limits)))


def test_one_instant_in_two_offsets_is_equal():
    assert read(DATETIME, "2024-01-01T16:23+01:00") == read(DATETIME, "2024-01-01T17:23+02:00")


@pytest.mark.parametrize(
    ("condition", "value", "secret"),
    [
        (replace(STRING, sensitive=True), "078-05-1120", "078"),
        (replace(AMOUNT, sensitive=True), "7.654", "654"),
        (replace(ENUM, sensitive=True), "pensoin", "Did you mean"),
        (replace(LIST, sensitive=True), [{"amount": -4321}], "4321"),
        (Condition("person", "RECORD", fields=(replace(STRING, sensitive=True),)), "078-05-1120", "078"),
    ],
)
def test_a_refusal_never_shows_a_sensitive_value(condition, value, secret):
    assert secret not in refused(condition, value).message


def test_a_conversion_never_shows_a_sensitive_value():
    conversions = []
    inner = replace(AMOUNT, sensitive=True)
    read(Condition("person", "RECORD", fields=(inner,)), '{"income": "$4,321"}', conversions)
    assert len(conversions) == 2
    assert b"321" not in dumps(conversions)


@pytest.mark.parametrize(
    "condition",
    [
        replace(AMOUNT, minimum="low"),
        replace(AMOUNT, minimum="NaN"),
        replace(AMOUNT, minimum="2", maximum="1"),
        replace(DATE, minimum="2023-02-29"),
        replace(STRING, pattern=r"(a)\1"),
        replace(ENUM, values=("a", "A"), ignore_case=True),
        replace(LIST, item=None),
    ],
)
def test_a_condition_that_makes_no_sense_has_no_reader(condition):
    with pytest.raises(ValueError, match=condition.name):
        reader(condition)


json_values = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.decimals(),
        st.decimals(0, 999, places=3),
        st.text(),
        st.text("0123456789.,-$() /:eETZ+", max_size=26),
        st.dates().map(str),
        st.datetimes(timezones=st.just(UTC)).map(str),
        st.sampled_from(ENUM.values),
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["source", "amount", "x"]), inner),
    max_leaves=4,
)
READERS = [(reader(c), plain_reader(c)) for c in (*EVERY, replace(AMOUNT, scale=3), replace(AMOUNT, scale=0))]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(json_values)
def test_any_value_is_refused_or_gives_one_that_is_accepted_again_unchanged(value):
    for read_one, read_plain in READERS:
        try:
            typed = read_one(value, "fact", [])
        except Refused:
            continue
        if typed is not None:
            stored = loads(dumps(plain(typed)))
            assert plain(read_one(stored, "fact", [])) == stored
            assert read_one(stored, "fact", []) == typed
            assert read_plain(value, "fact", []) == stored


@pytest.mark.parametrize(
    ("number", "text"), [("1E+2", "100"), ("-0.00", "0.00"), ("1E-9", "0.000000001"), ("2.500", "2.50")]
)
def test_plain_writes_no_exponent_no_negative_zero_and_nothing_ambiguous(number, text):
    assert plain(Decimal(number)) == text


class TestFacts:
    facts = FactsReader([replace(INTEGER, name="household_size", id="C-01"), AMOUNT, LIST])

    @pytest.mark.parametrize("key", ["household_size", "C-01", "Household Size", "householdSize", "c_01"])
    def test_a_key_is_a_name_or_an_id_in_any_case_and_spacing(self, key):
        warnings = []
        assert self.facts.read({key: 3, "income": None}, [], warnings) == {"household_size": 3}
        assert not warnings

    def test_a_fact_given_twice_is_refused(self):
        with pytest.raises(Refused, match='household_size is given twice, as "household_size" and "C-01"'):
            self.facts.read({"household_size": 3, "C-01": 3}, [], [])

    def test_a_loose_key_that_fits_two_facts_is_not_guessed(self):
        facts, warnings = FactsReader([replace(AMOUNT, name="net_pay"), replace(AMOUNT, name="netPay")]), []
        assert facts.read({"NET PAY": 1, "netPay": 2}, [], warnings) == {"netPay": 2}
        assert len(warnings) == 1

    def test_an_unknown_key_warns_with_the_nearest_name_at_any_depth(self):
        conversions, warnings = [], []
        self.facts.read({"incom": 1, "items": [{"amont": 1}]}, conversions, warnings)
        assert conversions == []
        assert [(w["code"], w["message"].split()[0], w["message"].split()[-1]) for w in warnings] == [
            ("UNKNOWN_FACT", "incom", "income."),
            ("UNKNOWN_FACT", "items[0].amont", "amount."),
        ]

    def test_thousands_of_unknown_keys_give_a_bounded_warning(self):
        warnings = []
        self.facts.read(dict.fromkeys(map(str, range(5000)), 1), [], warnings)
        assert (len(warnings), warnings[-1]["message"]) == (21, "4980 more unknown facts were ignored.")

    def test_one_refusal_names_each_bad_fact(self):
        with pytest.raises(Refused, match=r"household_size: .* income: "):
            self.facts.read({"household_size": "x", "income": "y"}, [], [])


class TestAsOf:
    now = datetime(2026, 10, 1, 2, 0, tzinfo=UTC)

    @pytest.mark.parametrize("text", [None, "2026-10-01T02:00:00Z", "2026-09-30T23:59:00", "2026-09-30"])
    def test_the_day_is_the_one_in_the_packs_time_zone(self, text):
        assert read_as_of(text, self.now, "America/New_York") == date(2026, 9, 30)

    def test_time_across_a_change_of_the_clocks_is_the_time_elapsed(self):
        before, after = (read_as_of(f"2026-03-0{d}T12:00", self.now, "America/New_York", timed=True) for d in (7, 8))
        assert after - before == timedelta(hours=23)

    @pytest.mark.parametrize("text", ["2026-11-01T01:30:00", "2026-03-08T02:30:00"])
    def test_a_local_time_that_comes_twice_or_never_is_refused(self, text):
        with pytest.raises(Refused, match="Add its offset"):
            read_as_of(text, self.now, "America/New_York", timed=True)

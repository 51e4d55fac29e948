import random
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor

import pytest

from rules import loader
from schemas import jsonio
from schemas.errors import Refused
from tests.support.native import NOW, ROOT, TABLE, code, comparisons, decide, enum, pack, rule, shared


@pytest.mark.parametrize(
    "truth",
    [
        "round_up(50 * 0.3) == 15",
        "round_half_up(3.49) == 3 and round_half_up(3.50) == 4",
        "round_up(15650 * 1.3 / 12) == 1696",
        "round_down(1000 / 3 * 3) == 1000 and round_half_even(5 / (1 + 1)) == 2 and round_up(-1 / 3) == 0",
        "20000001 - 20000000 == 1 and 18446744073709551617 + 1 == 18446744073709551618",
        "years_between(2004-02-29, 2005-02-28) == 1 and add_months(2024-05-31, -1) == 2024-04-30",
        "years_between(2004-02-29, 2005-02-27) == 0 and months_between(2024-01-31, 2024-02-29) == 1",
        "t(10.00) == 7",
        "round_down(61 / days_between(2026-01-01, 2026-01-31)) == 2",
        "sum(x for x in [1, 2, 3] if x > 1) == 5 and any(x > 2 for x in [1, 3])",
        "10 - 3 - 2 == 5 and 2 + 3 * 4 == 14 and -2 * -3 == 6 and not 1 > 2 and (true or false and false)",
    ],
)
def test_arithmetic_is_exact(truth):
    assert decide(pack(TABLE.format("10 | 7"), rule(truth))).outcome == "eligible"


@pytest.mark.parametrize("divisor", ["12", "-7", "0.3", "b"])
def test_a_rounded_division_agrees_with_fractions(divisor):
    oracles = {"round_up": ceil, "round_down": floor, "round_half_even": round}
    oracles["round_half_up"] = lambda x: floor(abs(x) + Fraction(1, 2)) * (-1 if x < 0 else 1)
    action = " ".join(f"{name}_ = {name}(a / {divisor}, 2)" for name in oracles)
    outputs = (f'<output name="{name}_"/>' for name in oracles)
    program, rng = loader.load(pack(rule(f"{action} return true"), *outputs)), random.Random(1)
    for cents in [*range(-50, 50), *(rng.randrange(10**29) for _ in range(50))]:
        facts = {"a": Decimal(f"{cents}E-2"), "b": 6}
        got = program.evaluate(program.validate(facts, now=NOW)).outputs
        exact = cents / Fraction(divisor.replace("b", "6"))
        assert {name: Fraction(got[f"{name}_"]) * 100 for name in oracles} == {n: f(exact) for n, f in oracles.items()}


@pytest.mark.parametrize(
    ("expression", "text"),
    [("a * 0", "0"), ("a", "2.50"), ("a * 4", "10"), ("a * 0.040", "0.10"), ("a * 0.00000001", "0.000000025")],
)
def test_an_amount_is_written_as_money_with_no_digit_lost(expression, text):
    files = pack(rule(f"x = {expression} return true"), '<output name="x"/>')
    assert decide(files, {"a": "2.5"}).outputs == {"x": text}


def test_a_table_may_hold_percentages():
    table = '<table name="rate"><column name="v" type="DECIMAL"/><row>112.5%</row></table>'
    assert decide(pack(table, rule("rate() == 1.125"))).outcome == "eligible"


def test_equal_times_in_different_zones_are_equal():
    files = pack(*(f'<condition name="{name}" type="DATETIME"/>' for name in "xy"), rule("x == y"))
    assert decide(files, {"x": "2026-01-05T16:23+01:00", "y": "2026-01-05T17:23+02:00"}).outcome == "eligible"


@pytest.mark.parametrize(
    ("facts", "outcome"), [({}, "undetermined"), ({"a": None}, "undetermined"), ({"a": "9000.00"}, "ineligible")]
)
def test_a_doubtful_income_is_never_approved(facts, outcome):
    assert decide(pack(rule("false", inner="<when>a > 2000</when>"), rule("true", "S", 2)), facts).outcome == outcome


def test_two_missing_facts_are_not_equal_and_both_are_listed():
    assert decide(pack(rule("a == b"))).missing == ["a", "b"]


@pytest.mark.parametrize(
    ("action", "outcome"),
    [
        ("a > 0 or b > 0", "eligible"),
        ("any([a > 0, b > 0])", "eligible"),
        ("all([a > 0, b < 0])", "ineligible"),
        ("all([a > 0, b > 0])", "undetermined"),
        ("(if a > 0 then 5 else 5) > b", "eligible"),
    ],
)
def test_a_fact_that_cannot_change_the_result_is_not_demanded(action, outcome):
    assert decide(pack(rule(action)), {"b": 1}).outcome == outcome


def test_all_names_each_false_part_and_a_plain_and_only_the_first():
    def failing(action):
        return [(each["name"], each["text"]) for each in comparisons(decide(pack(rule(action)), {"a": 0, "b": 1050}))]

    assert failing("all([a > 2, a < 1, b <= 9.5])") == [("a", "$2 under"), ("b", "$1,040.50 over")]
    assert failing("a > 2 and b <= 9.5") == [("a", "$2 under")]
    assert failing("all([a > 0, round_up(b / a) < 5])") == [("a", "exactly at the limit")]


def test_each_result_is_replaced_by_the_first_exception_that_holds_and_gives_it():
    changes = [("a > 9", "x = 1"), ("a > 0", "x = 2"), ("a > 0", "x = 3 y = 3")]
    inner = "".join(f"<exception>{code('when', test)}{code('action', then)}</exception>" for test, then in changes)
    files = pack(rule("x = 0 y = 0 return true", inner=inner), '<output name="x"/><output name="y"/>')
    outputs = [decide(files, {"a": a}).outputs for a in (0, 1, 10)]
    assert outputs == [{"x": 0, "y": 0}, {"x": 2, "y": 3}, {"x": 1, "y": 3}]


def test_as_of_picks_the_version_in_force_in_the_packs_time_zone():
    old = rule("false", more='effectiveDate="2025-01-01" endDate="2025-12-31"')
    files = pack(old, rule("true", more='version="2" effectiveDate="2026-01-01"'), settings='timezone="Asia/Tokyo"')
    moments = ("2025-12-31", "2026-01-01", "2025-12-31T14:59:59Z", "2025-12-31T15:00:00Z", None)
    assert [decide(files, as_of=each).reasons[0]["version"] for each in moments] == ["1", "2", "1", "2", "2"]
    with pytest.raises(Refused, match="no rules in force on 2024-12-31"):
        decide(files, as_of="2024-12-31")


def test_an_event_runs_once_after_all_its_predecessors_that_were_reached():
    files = pack(
        rule("true", more='eventTrigger="Z"'),
        rule("true", "S", 2, more='eventTrigger="B"', inner="<when>a > 0</when>"),
        rule("x = 5", "T", event="B", more='eventTrigger="Z"'),
        rule("T.x otherwise 0 > 1", "U", event="Z", inner='<dependsOn rule="T"/>'),
    )
    results = [decide(files, {"a": a}) for a in (1, 0, None)]
    assert [(each.events, each.outcome) for each in results] == [
        (["A", "B", "Z"], "eligible"),
        (["A", "Z"], "ineligible"),
        (["A", "Z"], "undetermined"),
    ]


def test_ways_that_part_and_meet_many_times_are_followed_quickly():
    parts = [rule("true", more='eventTrigger="E0"', inner="<when>a > 0</when>")]
    parts += [rule("true", f"R{n}-{m}", m, f"E{n}", f'eventTrigger="E{n + 1}"') for n in range(40) for m in (1, 2)]
    assert len(decide(pack(*parts), {"a": 1}).events) == 42


INCOMES = f"""<condition name="incomes" type="LIST" maximum="3"><item type="RECORD">
    <field name="source" type="ENUM">{enum("Wages Gift")}</field><field name="amount" type="AMOUNT" minimum="0"/>
    <field name="weekly" type="BOOLEAN"/></item></condition>
    <function name="monthly"><param name="i" type="RECORD" of="incomes"/>
    <body>if i.weekly then round_half_up(i.amount * 52 / 12, 2) else i.amount</body></function>"""
COUNTED = pack(
    INCOMES,
    rule('total = sum(monthly(i) for i in incomes if i.source != "Gift") return total <= 2000'),
    '<output name="total"/>',
)
WAGES = {"source": "Wages", "amount": 100, "weekly": True}


@pytest.mark.parametrize(
    ("incomes", "total", "missing"),
    [
        ([], "0", []),
        ([WAGES, WAGES | {"amount": "$1,000.05", "weekly": "N"}], "1433.38", []),
        ([WAGES, {"source": "Gift"}], "433.33", []),
        ('[{"source": "Wages", "amount": 5, "weekly": false}]', "5", []),
        ([WAGES, {"source": "Wages"}], None, ["incomes.amount", "incomes.weekly"]),
        ([{"amount": 5, "weekly": False}], None, ["incomes.source"]),
        (None, None, ["incomes"]),
    ],
)
def test_a_filtered_sum_needs_only_the_fields_that_count(incomes, total, missing):
    result = decide(COUNTED, {"incomes": incomes})
    assert (result.outputs.get("total"), result.missing) == (total, missing)


@pytest.mark.parametrize(
    ("incomes", "cause"),
    [
        ([WAGES, WAGES | {"amount": -1}], r"incomes\[1\].amount: -1 is below"),
        ([WAGES | {"source": "wages"}], "Did you mean Wages"),
        ([WAGES] * 4, "maximum is 3"),
    ],
)
def test_the_constraints_inside_a_list_are_enforced(incomes, cause):
    with pytest.raises(Refused, match=cause):
        decide(COUNTED, {"incomes": incomes})


def test_one_failing_item_denies_though_another_is_incomplete():
    result = decide(pack(INCOMES, rule("all(i.amount < 50 for i in incomes)")), {"incomes": [{"weekly": True}, WAGES]})
    assert [(each["name"], each["text"]) for each in comparisons(result)] == [("incomes.amount", "$50 over")]


@pytest.mark.parametrize(
    ("test", "chosen", "shown"),
    [
        ('"y" in picks', "z; y", ("y, z", "includes", "y", True)),
        ('"y" in picks', [], ("none", "includes", "y", False)),
        ('any(each in ["x", "y"] for each in picks)', ["y"], ("y", "in", "x or y", True)),
    ],
)
def test_a_test_of_membership_says_what_was_chosen(test, chosen, shown):
    files = pack(f'<condition name="picks" type="ENUM" multiple="true">{enum("x y z")}</condition>', rule(test))
    (each,) = comparisons(decide(files, {"picks": chosen}))
    assert (each["value"], each["operator"], each["limit"], each["holds"]) == shown


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("round_up(a / (a - a)) > 0", "divides by zero"),
        ("t(a) > 0", "has no row"),
        ("add_years(as_of, 9000) > as_of", "outside the years"),
        ("min(x for x in [1] if x > a) > 0", "empty list"),
        (f"x = {'9' * 30} y = x * x * x return y * y * y > a", "200 digits"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_its_rule(action, cause):
    with pytest.raises(Refused, match=f"R cannot be computed.*{cause}"):
        decide(pack(TABLE.format("10 | 7"), rule(action)), {"a": 1})


def test_loops_within_loops_are_cut_off():
    files = pack('<condition name="n" type="LIST"><item type="INTEGER"/></condition>', rule("all(x in n for x in n)"))
    assert decide(files, {"n": [1] * 1700}).outcome == "eligible"
    with pytest.raises(Refused, match="limit of 3,000,000 steps"):
        decide(files, {"n": [1] * 1750})


@pytest.mark.parametrize("given", [{}, {"b": 1}])
def test_a_sensitive_value_stays_in_the_trace(given):
    secret = '<condition name="s" type="AMOUNT" sensitive="true"/><output name="x"/>'
    result = decide(pack(secret, rule("x = s y = b return x < 9")), {"s": 7351} | given)
    assert jsonio.loads(result.steps)[0][3][0]["text"] == "$7,342 over"
    assert b"7351" not in jsonio.dumps((result.reasons, result.outputs, result.warnings))


def test_the_export_loads_as_it_is_and_its_layout_does_not_change_its_hash():
    body = "<body>MonthlyIncome &lt;= 138% * 2460.00</body>"
    files = {"f.xml": f'<ruleSet><function name="CalculateEligibility">{body}</function></ruleSet>'.encode()}
    files["r.xml"] = shared("cases/r-7892.xml")
    result = decide(files, {"C-1001": "Wages", "MonthlyIncome": "2500.00", "HouseholdSize": 3})
    assert (result.outcome, result.reasons[0]["comparisons"][0]["limit"]) == ("eligible", "3394.80")
    tidy = re.sub(rb"\s+", b" ", re.sub(rb"(?s)<!--.*?-->|ns0:", b"", files["r.xml"]))
    assert loader.load(files | {"r.xml": tidy}).ref == loader.load(files).ref


def test_the_hash_follows_the_words_and_not_how_their_accents_are_stored():
    files = loader.read_pack(loader.SHIPPED / "airline")
    apart = {path: unicodedata.normalize("NFD", data.decode()).encode() for path, data in files.items()}
    assert apart != files
    program = loader.load(apart)
    assert (program.ref, program.files) == (loader.load(files).ref, files)
    assert loader.load(files | {"rules.xml": files["rules.xml"].replace(b"(24)", b"(25)")}).ref != program.ref


def test_the_manuals_first_example_runs():
    example = re.search(r"(?s)```xml\n(.*?)```", (ROOT / "docs/rule-language.md").read_text())[1]
    result = decide({"r.xml": example.encode()}, {"income": 1708, "size": 2, "veteran": False})
    assert result.reasons[0]["comparisons"][0]["text"] == "$41 over"

"""Tables in files, constants, dated functions, and figures that are not yet published."""

import pytest

from rules import loader
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING
from tests.support.native import code, comparisons, decide, enum, errors, example, pack, rule

FACTS = f'<condition name="state" type="ENUM">{enum("NY TX OH")}</condition><condition name="size" type="INTEGER"/>'
CSV = example("tables.md", "csv")


def assets(csv=CSV):
    action = "row = asset_rules(state, size) cars = row.vehicles return a <= row.limit"
    files = pack(FACTS, example("tables.md"), rule(action), '<output name="cars"/>')
    return files | {"tables/assets.csv": csv if isinstance(csv, bytes) else csv.encode()}


@pytest.mark.parametrize(
    ("facts", "outcome", "cars"),
    [
        ({"state": "TX", "a": 5000}, "eligible", 2),
        ({"state": "OH", "a": 5000}, "ineligible", 1),
        ({"state": "NY", "a": 10**9}, "eligible", "none"),
        ({"state": "NY"}, "eligible", "none"),
    ],
)
def test_a_row_is_found_by_its_key_or_the_fallback_and_no_limit_needs_no_fact(facts, outcome, cars):
    result = decide(assets(), facts | {"size": 3})
    assert (result.outcome, result.outputs["cars"]) == (outcome, cars)


def test_no_limit_is_said_in_words():
    (comparison,) = comparisons(decide(assets(), {"state": "NY", "size": 1, "a": 7}))
    assert (comparison["value"], comparison["limit"], "margin" in comparison) == ("7", "no limit", False)


HEADER, *ROWS = CSV.splitlines()
SAVED = {
    "bom and crlf": b"\xef\xbb\xbf" + CSV.replace("\n", "\r\n").encode(),
    "windows-1252": ("Límites\n" + CSV).encode("cp1252"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "semicolons": CSV.replace(",", ";"),
    "title and blank rows": f"Asset limits,,,\n\n{CSV},,,,,,,\n",
    "headings": CSV.replace("state,size,from", "State, SIZE ,From"),
    "money": CSV.replace("5000", '"$5,000.00"'),
    "rows sorted": "\n".join([HEADER, *sorted(ROWS)]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_is_the_same_pack(saved):
    assert loader.load(assets(SAVED[saved])).ref == loader.load(assets()).ref


def test_a_changed_cell_changes_the_hash():
    assert loader.load(assets(CSV.replace("5000", "5001"))).ref != loader.load(assets()).ref


@pytest.mark.parametrize(
    ("csv", "line", "message"),
    [
        (CSV.replace("provisional", "provisonal"), 1, "Did you mean provisional?"),
        (CSV.replace("limit,", "cap,", 1), 1, "needs a header with state, size, limit, vehicles"),
        (CSV.replace("2026-10-01", "2026-10-02"), 3, "not defined from 2026-10-01 to 2026-10-01"),
        (CSV.replace("2026-10-01", "2026-09-30"), 3, "defined twice"),
        (CSV.replace("2026-10-01", "10/1/2026"), 3, "ambiguous"),
        (CSV.replace("5000", "5,000"), 4, "under no heading"),
        (CSV.replace("3100", "2900"), 3, "must lie from the least to the most"),
        (CSV.replace("This year's limit is not yet published.", ""), 3, "must say why"),
        (CSV.encode() + b"\x81\n", 1, "save it as UTF-8"),
    ],
)
def test_a_fault_in_a_file_has_its_line(csv, line, message):
    found = [each for each in loader.check(assets(csv)).errors if message in each.message]
    assert [(each.file, each.line) for each in found] == [("tables/assets.csv", line)]


def test_arithmetic_on_no_limit_is_refused_but_min_removes_it():
    def with_rule(action):
        return assets() | pack(FACTS, example("tables.md"), rule(action), '<output name="x"/>')

    assert "no limit" in errors(with_rule("x = asset_rules(state, size).limit + 1 return true"))[0]
    capped = with_rule("x = min(a, asset_rules(state, size).limit) + 1 return true")
    assert [decide(capped, {"state": s, "size": 1, "a": 9000}).outputs["x"] for s in ("NY", "TX")] == ["9001", "5001"]


@pytest.mark.parametrize(
    ("state", "size", "group"), [("NY", 70, "state"), ("TX", 70, "old"), ("TX", 18, "child"), ("OH", 19, "adult")]
)
def test_the_first_matching_row_is_taken(state, size, group):
    table = """<table name="t" match="first"><key name="s" type="ENUM"/><key name="n" type="INTEGER"/>
        <column name="v" type="ENUM"/><row>NY | any | state</row><row>any | 65 or more | old</row>
        <row>any | 19 to 64 | adult</row><row>any | 18 or less | child</row></table>"""
    files = pack(FACTS, table, rule("x = t(state, size) return true"), '<output name="x"/>')
    assert decide(files, {"state": state, "size": size}).outputs["x"] == group


DATED = (
    '<constant name="c" type="AMOUNT" endDate="2025-12-31">10</constant>',
    '<constant name="c" type="AMOUNT" effectiveDate="2026-01-01" endDate="2027-06-30">20</constant>',
    '<function name="f" effectiveDate="2025-01-01" endDate="2026-05-31"><body>c + 1</body></function>',
    '<function name="f" effectiveDate="2026-06-01"><body>c * 2</body></function>',
    rule("x = f() return true"),
    '<output name="x"/>',
)


@pytest.mark.parametrize(("day", "x"), [("2025-12-31", "11"), ("2026-05-31", "21"), ("2026-06-01", "40")])
def test_constants_and_functions_have_versions_by_date(day, x):
    assert decide(pack(*DATED), as_of=day).outputs["x"] == x


@pytest.mark.parametrize(("day", "what"), [("2024-12-31", "the function f"), ("2027-07-01", "the constant c")])
def test_a_day_outside_the_versions_is_refused(day, what):
    with pytest.raises(Refused, match=what):
        decide(pack(*DATED), as_of=day)


def test_the_last_day_is_that_of_the_first_thing_to_run_out():
    assert loader.load(pack(*DATED)).structure.last_day == "2027-06-30"
    assert loader.load(pack(rule("true", more='endDate="2028-01-31"'))).structure.last_day == "2028-01-31"
    assert loader.load(pack(rule("true"))).structure.last_day is None


def provisional(action, *more, cell="100 (90 to 120)", inner=""):
    figure = f'<constant name="limit" type="AMOUNT" provisional="Not yet out.">{cell}</constant>'
    outputs = '<output name="pay" required="true"/><output name="seen"/>'
    return pack(figure, rule(f"seen = limit {action}", inner=inner), outputs, *more)


@pytest.mark.parametrize(("a", "outcome"), [(90, "eligible"), (121, "ineligible")])
def test_a_result_that_is_the_same_at_both_ends_stands_with_no_warning(a, outcome):
    result = decide(provisional("pay = amount(5) return a <= limit"), {"a": a})
    assert (result.outcome, result.warnings, result.outputs["seen"]) == (outcome, [], "100")


def test_a_result_that_differs_goes_to_review_with_the_stand_in_and_the_range():
    files = provisional("pay = max(limit - a, 0) * 50 return pay > 0")
    result = decide(files, {"a": 95})
    assert (result.outcome, result.outputs["pay"]) == ("needs_review", "250")
    assert [warning["code"] for warning in result.warnings] == ["PROVISIONAL_FIGURE"]
    assert result.review_reason == (
        "The figure limit is provisional. Not yet out. "
        "Within that range, the outcome is eligible or ineligible, and pay is from $0 to $1,250."
    )
    approved = decide(files, {"a": 95}, verdict="approve")
    assert (approved.outcome, approved.outputs["pay"]) == ("eligible", "250")


def test_every_combination_is_tried_and_a_figure_that_only_one_end_reads():
    other = '<constant name="other" type="AMOUNT" provisional="Disputed.">0 (or 30)</constant>'
    crossed = provisional("pay = amount(5) return limit - other > 70", other)
    assert "The figure other" in decide(crossed).review_reason
    hidden = provisional("pay = if limit > 110 then other else 0 return true", other)
    assert "pay is from $0 to $30" in decide(hidden).review_reason


def test_a_figure_that_does_not_matter_is_not_named():
    other = '<constant name="other" type="AMOUNT" provisional="Disputed.">0 (or 30)</constant>'
    assert "other" not in decide(provisional("pay = limit return other < 99", other)).review_reason


def test_a_case_that_lacks_facts_is_asked_for_them_first():
    assert decide(provisional("pay = limit return a > 0")).missing == ["a"]


def test_a_review_of_the_packs_own_tells_of_the_figure_that_approval_would_accept():
    files = provisional("pay = limit return true", '<event name="A"><review>Look at it.</review></event>')
    assert decide(files).review_reason.startswith("Look at it. The figure limit is provisional.")


def test_a_review_can_show_the_outputs_so_far():
    review = f'<event name="A"><review showOutputs="true">Look.{code("when", "a > 1")}</review></event>'
    result = decide(pack(rule("x = a * 2 return true"), review, '<output name="x"/>'), {"a": 2})
    assert (result.outcome, result.outputs) == ("needs_review", {"x": "4"})


def test_a_figure_with_no_range_goes_to_review_and_only_a_stored_decision_has_just_the_warning():
    files = provisional("pay = amount(5) return true", cell="100")
    assert [warning.code for warning in loader.check(files).warnings] == ["NO_RANGE"]
    assert "gives no range" in decide(files).review_reason
    stored = decide(files, reading=FIRST_READING)
    assert (stored.outcome, [warning["code"] for warning in stored.warnings]) == ("eligible", ["PROVISIONAL_FIGURE"])


def test_no_request_is_refused_on_a_provisional_figure():
    constant = '<constant name="most" type="AMOUNT" provisional="Soon.">5 (4 to 9)</constant>'
    refuse = '<refuse fact="a" when="a > most">Too much.</refuse>'
    assert "most is provisional, so no request may be refused" in errors(pack(constant, refuse, rule("true")))[0]


def test_the_reason_for_review_gives_no_sensitive_key():
    status = '<condition name="status" type="STRING" sensitive="true"/>'
    table = """<table name="t"><key name="k" type="STRING"/><column name="v" type="AMOUNT"/>
        <row provisional="Soon.">refugee | 77 (70 to 80)</row></table>"""
    files = pack(status, table, rule("pay = t(status) return true"), '<output name="pay" required="true"/>')
    reason = decide(files, {"status": "refugee"}).review_reason
    assert reason == "The figure t is provisional. Soon. Within that range, pay is from $70 to $80."


@pytest.mark.parametrize(("table", "key", "rest"), [("", 'fallback="other"', "other"), ('match="first"', "", "any")])
def test_a_misspelt_key_does_not_quietly_take_the_row_for_the_rest(table, key, rest):
    state = '<condition name="state" type="ENUM"><enumValues><value>TX</value></enumValues></condition>'
    rows = f"<row>Tx | 5</row><row>GU | 4</row><row>{rest} | 3</row>"
    table = f'<table name="t" {table}><key name="k" type="ENUM" {key}/><column name="v" type="AMOUNT"/>{rows}</table>'
    assert errors(pack(state, table, rule("a < t(state)"))) == [
        'TYPE_ERROR: The row at r.xml:3 has "Tx", but this value is spelt "TX".'
    ]
    assert errors(pack(state, table.replace("Tx", "TX"), rule("a < t(state)"))) == []


@pytest.mark.parametrize(
    ("offered", "names", "first_names"),
    [("true", ["a"], ["t.offered", "a"]), ("false", ["t.offered"], ["t.offered"])],
)
def test_a_boolean_cell_is_a_reason_only_if_it_decided_alone(offered, names, first_names):
    columns = '<column name="offered" type="BOOLEAN"/><column name="most" type="AMOUNT"/>'
    table = f'<table name="t"><key name="k" type="INTEGER"/>{columns}<row>1 | {offered} | 5</row></table>'
    files = pack(table, rule("eligible = t(1).offered and a <= t(1).most"))
    for expected, options in ((names, {}), (first_names, {"reading": FIRST_READING})):
        (reason,) = decide(files, {"a": 3}, **options).reasons
        assert [each["name"] for each in reason["comparisons"]] == expected

import sys
from datetime import UTC, date, datetime

import pytest

from rules.curam import check, plugins
from rules.curam.failures import Failure
from schemas.jsonio import loads
from tests.support import curam
from tests.support.curam import THIS, attribute, call, cls, day, given, num, pack, prop, ref, steps, value, x

LEAP = day("2024-02-29")
PLUG_IN = """
def fail(context):
    raise KeyError("123-45-6789")

METHODS = {
    "gov.Rules.twice": lambda context, number: number * 2,
    "gov.Rules.read": lambda context, obj: [context.get(obj, "deep0"), context.code("T", "c"), context.message("m")],
    "gov.Rules.fromToday": lambda context: context.timeline([(context.as_of, 1), (None, 0)]),
    "gov.Rules.float": lambda context: 0.1,
    "gov.Rules.fail": fail,
    "String.indexOf": lambda context, text, part: text.find(part),
    "gov.Postcode.district": lambda context, postcode: postcode[:3],
}
RIVAL = {"gov.Rules.twice": fail}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a real distribution, with these entry points, on the path."""

    def install(*entry_points):
        (tmp_path / "gov_rules.py").write_text(PLUG_IN)
        (info := tmp_path / "gov_rules-1.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: gov-rules\nVersion: 1\n")
        (info / "entry_points.txt").write_text("\n".join(["[decisis.cer]", "gov = gov_rules:METHODS", *entry_points]))
        monkeypatch.syspath_prepend(tmp_path)
        plugins.plug_ins.cache_clear()

    yield install
    plugins.plug_ins.cache_clear()
    sys.modules.pop("gov_rules", None)


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("size", [[1, 2]], "2"),
        ("isEmpty", [[]], True),
        ("isEmpty", ["a"], False),
        ("get", [["a", "b"], 1], "b"),
        ("contains", [[1], num("1.0")], True),
        ("contains", [[1], True], False),
        ("contains", ["abc", "bc"], True),
        ("containsAll", [[1, 2], [2, 2]], True),
        ("containsAll", [[1, 2], [3]], False),
        ("indexOf", [[7, 8, 7], 7], "0"),
        ("indexOf", [[7], None], "-1"),
        ("lastIndexOf", [[7, 8, 7], 7], "2"),
        ("lastIndexOf", [[7], 9], "-1"),
        ("subList", [[1, 2, 3], 1, 3], ["2", "3"]),
        ("intValue", [num("-2.9")], "-2"),
        ("intValue", [2**31], str(-(2**31))),
        ("longValue", [2**31], str(2**31)),
        ("shortValue", [65537], "1"),
        ("byteValue", [200], "-56"),
        ("floatValue", [num("0.1")], "0.1"),
        ("doubleValue", [num("0.1")], "0.1"),
        ("toString", [num("1.500")], "1.500"),
        ("toString", [False], "false"),
        ("length", ["a\U0001f600"], "3"),
        ("getCode", [x("Code", "c", table="T")], "c"),
        ("addDays", [LEAP, -29], "2024-01-31"),
        ("before", [LEAP, LEAP], False),
        ("after", [date.max, LEAP], True),
    ],
    ids=lambda each: str(each)[:20],
)
def test_properties_have_javas_meanings(name, operands, expected):
    assert value(prop(name, *operands)) == expected


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("getCurrentDate", [], "2026-03-10"),
        ("getCurrentDateTime", [], "2026-03-10T00:00:00+00:00"),
        ("addDays", [LEAP, 1], "2024-03-01"),
        ("addMonths", [day("2024-05-31"), -1], "2024-04-30"),
        ("addYears", [LEAP, 1], "2025-02-28"),
        ("date", [2024, 2, 29], "2024-02-29"),
        ("year", [LEAP], "2024"),
        ("month", [LEAP], "2"),
        ("dayOfMonth", [LEAP], "29"),
        ("firstDayOfMonth", [LEAP], "2024-02-01"),
        ("lastDayOfMonth", [day("2024-02-02")], "2024-02-29"),
        ("daysBetween", [LEAP, day("2024-03-02")], "2"),
        ("monthsBetween", [LEAP, day("2024-04-28")], "1"),
        ("yearsBetween", [LEAP, day("2025-02-28")], "1"),
        ("ageTimeline", [day("9997-06-01")], steps("0", "9998-06-01", "1", "9999-06-01", "2")),
    ],
)
def test_date_helpers_are_built_in(name, arguments, expected):
    assert value(call(f"decisis.Dates.{name}", *arguments)) == expected


def test_the_clock_of_any_class_is_as_of_but_no_other_method_is_guessed_from_its_name():
    assert value(call("gov.Util.getCurrentDate")) == "2026-03-10"
    with pytest.raises(Failure, match=r"Java method gov\.Util\.addDays"):
        value(call("gov.Util.addDays", LEAP, 1))
    alias = {"cer.toml": '[java]\n"gov.Util.addDays" = "decisis.Dates.addDays"'}
    assert value(call("gov.Util.addDays", LEAP, 1), files=alias) == "2024-03-01"


@pytest.mark.parametrize(
    "expression",
    [
        prop("get", [1], 1),
        prop("get", [1], -1),
        prop("get", [1], num("0.5")),
        prop("subList", [1], 1, 0),
        prop("size", "text"),
        prop("toString", None),
        prop("addDays", date.max, 1),
        prop("addMonths", day("0001-01-02"), -1),
        prop("__class__", "text"),
        call("decisis.Dates.date", 2023, 2, 29),
        call("decisis.Dates.date", 10**30, 1, 1),
        call("decisis.Dates.year"),
        call("os.getcwd"),
    ],
    ids=lambda each: each[:40],
)
def test_a_bad_argument_or_an_unregistered_name_is_a_failure(expression):
    with pytest.raises(Failure):
        value(expression)


def test_an_installed_plug_in_replaces_calls_and_properties(install):
    install()
    chain = [attribute(f"deep{n}", ref(f"deep{n + 1}") if n < 200 else 1) for n in range(201)]
    calls = [call("gov.Rules.twice", num("0.1")), call("gov.Rules.read", THIS), call("gov.Rules.fromToday")]
    assert value(calls, *chain) == ["0.2", ["1", "c", "m"], steps("0", "2026-03-10", "1")]
    postcode = given("postcode", curam.java("gov.Postcode"))
    assert value(prop("district", ref("postcode")), postcode, facts={"postcode": "12207"}) == "122"


def test_a_plug_in_cannot_bring_in_a_float_or_leak_a_fact_through_its_error(install):
    install()
    with pytest.raises(Failure, match="float"):
        value(call("gov.Rules.float"))
    with pytest.raises(Failure, match=r"^The plug-in for gov\.Rules\.fail raised KeyError\.$"):
        value(call("gov.Rules.fail"))


def test_a_broken_plug_in_and_a_contested_method_are_warnings(install):
    install("broken = gov_rules:ABSENT", "rival = gov_rules:RIVAL")
    report = check(pack(cls("T", attribute("it", call("gov.Rules.twice", 1)))))
    assert sorted(each.code for each in report.warnings) == ["MISSING_JAVA_METHOD", "PLUG_IN_FAILED", "PLUG_IN_FAILED"]


def test_a_built_in_name_on_another_class_is_a_gap_that_a_plug_in_can_fill(install):
    search = prop("indexOf", "abc", "c")
    later = prop("addDays", call("decisis.Dates.getCurrentDateTime", returns=curam.java("curam.util.type.DateTime")), 1)
    report = check(pack(cls("T", attribute("it", [search, later]))))
    assert [row["name"] for row in report.migration["missing"]] == [
        "String.indexOf",
        "curam.util.type.DateTime.addDays",
    ]
    install()
    assert value(search) == "2"


def test_a_step_names_the_release_of_each_plug_in_that_it_called(install):
    install()
    outcome = attribute("it", x("equals", ref("two"), 2), curam.BOOLEAN)
    rules = cls("T", attribute("two", call("gov.Rules.twice", 1)), outcome)
    program = check(pack(rules, **{"cer.toml": 'name="t"\nversion="1"\nentry="T"\noutcome="it"'})).program
    found = program.evaluate(program.validate({}, now=datetime(2026, 1, 1, tzinfo=UTC)))
    assert [step[1] for step in loads(found.steps)] == [{"two": "2", "$plug_ins": ["gov-rules 1"]}, {"it": True}]

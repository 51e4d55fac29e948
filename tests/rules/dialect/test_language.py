import random
import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from rules import dialect, loader
from rules.program import Coverage
from schemas import jsonio
from schemas.errors import Refused
from schemas.outside import Answer

ROOT = Path(__file__).parents[3]
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
FACTS = "".join(f'<condition name="{name}" type="AMOUNT"/>' for name in "ab")
TABLE = '<table name="t"><key name="k" type="INTEGER"/><column name="v" type="INTEGER"/><row>{}</row></table>'


def rule(action, id="R", priority=1, event="A", more="", inner=""):
    action = f"<action><![CDATA[{action}]]></action>"
    return f'<rule id="{id}" priority="{priority}" appliesToEvent="{event}" {more}>{inner}{action}</rule>'


def pack(*parts):
    return {"r.xml": f'<ruleSet name="p" version="1">{FACTS}{"".join(parts)}</ruleSet>'.encode()}


def decide(files, facts=None, **options):
    program = loader.load(files)
    return program.evaluate(program.validate(facts or {}, now=NOW, **options))


def shared(name):
    if not (path := ROOT.parent / "shared" / "cases" / name).exists():
        pytest.skip("the reference cases are not beside the repository")
    return path.read_bytes()


@pytest.mark.parametrize(
    "truth",
    [
        "round_up(50 * 0.3) == 15",
        "round_half_up(3.49) == 3 and round_half_up(3.50) == 4",
        "round_up(15650 * 1.3 / 12) == 1696",
        "round_down(1000 / 3 * 3) == 1000 and round_half_even(5 / (1 + 1)) == 2 and round_up(-1 / 3) == 0",
        "20000001 - 20000000 == 1 and 18446744073709551617 + 1 == 18446744073709551618",
        "years_between(2004-02-29, 2005-02-28) == 1 and add_months(2024-05-31, -1) == 2024-04-30",
        "t(10.00) == 7",
        "sum(x for x in [1, 2, 3] if x > 1) == 5 and any(x > 2 for x in [1, 3])",
    ],
)
def test_arithmetic_is_exact(truth):
    assert decide(pack(TABLE.format("10 | 7"), rule(truth))).outcome == "eligible"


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
    assert decide(pack(rule("a > 0 or b > 0")), {"b": 1}).outcome == "eligible"


def test_a_sensitive_value_stays_in_the_trace():
    files = pack('<condition name="s" type="AMOUNT" sensitive="true"/><output name="x"/>', rule("x = s return x < 9"))
    result = decide(files, {"s": 7351})
    assert b"7351" in bytes(result.steps)
    assert b"7351" not in jsonio.dumps((result.reasons, result.outputs, result.warnings))


CHAIN = [rule("true", f"R{n}", event=f"E{n}", more=f'eventTrigger="E{n + 1}"') for n in range(4)]
DOUBLING = "".join(f'<function name="f{n}"><body>f{n + 1}() + f{n + 1}()</body></function>' for n in range(25))
FAULTS = {
    "MALFORMED_XML": ["<rule>"],
    "UNKNOWN_REFERENCE": [rule("c > 1")],
    "TYPE_ERROR": [rule("a > true")],
    "UNDEFINED_FUNCTION": [rule("f()")],
    "ROUNDING_REQUIRED": [rule("1000 / 3 * 3 == 1000")],
    "INVALID_DATE": [rule("as_of > 2023-02-29")],
    "TABLE_ROW": [TABLE.format("10 |"), rule("true")],
    "DUPLICATE_ID": [rule("true"), rule("true")],
    "DATE_OVERLAP": [rule("true"), rule("true", more='version="2"')],
    "DATE_GAP": [
        rule("true", more='endDate="2024-01-01"'),
        rule("true", more='version="2" effectiveDate="2024-01-03"'),
    ],
    "PRIORITY_TIE": [rule("true"), rule("true", "S")],
    "EVENT_CYCLE": [rule("true", more='eventTrigger="B"'), rule("true", "S", event="B", more='eventTrigger="A"')],
    "UNREACHABLE_EVENT": [rule("true"), rule("true", "S", event="B")],
    "REQUIRED_EVENT_BYPASSED": [
        '<event name="B" required="true"/>',
        rule("true", more='eventTrigger="B C"'),
        rule("true", "S", event="B", more='eventTrigger="C"'),
    ],
    "LONG_CHAIN": CHAIN,
    "UNDECLARED_DEPENDENCY": [rule("x = 1"), rule("x > 0", "S", 2)],
    "UNCERTAIN_RESULT": [
        rule("x = 1", inner="<when>a > 0</when>"),
        rule("x > 0", "S", 2, inner='<dependsOn rule="R"/>'),
    ],
    "UNKNOWN_ATTRIBUTE": [rule("true", more='enddate="2024-01-01"')],
    "RECURSION": ['<function name="f"><body>f()</body></function>', rule("f()")],
    "SYNTAX_ERROR": [rule("(" * 5000 + "true" + ")" * 5000)],
    "LIMIT_EXCEEDED": [DOUBLING, '<function name="f25"><body>1</body></function>', rule("f0() > 0")],
}


@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_is_reported(code):
    report = loader.check(pack(*FAULTS[code]))
    assert code in {finding.code for finding in (report.warnings if code == "LONG_CHAIN" else report.errors)}
    assert (report.program is None) == (code != "LONG_CHAIN")


def sourced(policy, inner="", skipped=""):
    fact = '<condition name="w" type="AMOUNT"><source name="s"><param name="id">a</param></source></condition>'
    event = f'<event name="A" onFailure="{policy}">{inner}</event>'
    return loader.load(pack(fact, event, rule("w <= 100", inner=skipped)))


def answered(program, *replies, verdict=None, **claims):
    case, answers = program.validate({"a": 1} | claims, now=NOW), []
    for status, fields in replies:
        answers.append(Answer(program.evaluate(case, answers).calls[0], status, NOW, fields))
    result = program.evaluate(case, answers, verdict)
    return result.outcome, [warning["code"] for warning in result.warnings]


def test_each_policy_for_a_failed_source_is_followed():
    down, legacy = ("timeout", {}), sourced("legacy", '<legacy source="old"/>')
    passing = sourced("skip", skipped="<whenSkipped>eligible = true</whenSkipped>")
    assert answered(sourced("skip"), down) == ("undetermined", ["CHECK_SKIPPED"])
    assert answered(passing, down) == ("eligible", ["CHECK_SKIPPED"])
    assert answered(passing, ("not_found", {})) == ("undetermined", ["SOURCE_NOT_FOUND"])
    assert answered(legacy, down, ("ok", {"w": "5"})) == ("eligible", ["LEGACY_FALLBACK"])
    assert answered(legacy, down, ("ok", {"outcome": "ineligible"})) == ("ineligible", ["LEGACY_FALLBACK"])
    assert answered(sourced("review"), ("ok", {"w": "rubbish"})) == ("needs_review", ["SOURCE_FAILED"])
    with pytest.raises(Refused, match="ran out of time"):
        answered(sourced("dead-letter"), down)


@pytest.mark.parametrize("claim", [{"w": 1}, {"expected_w": "rubbish"}])
def test_a_claim_is_compared_and_never_used(claim):
    assert answered(sourced("skip"), ("ok", {"w": "500"}), **claim) == ("ineligible", ["CLAIM_MISMATCH"])


@pytest.mark.parametrize(
    ("verdict", "outcome"), [(None, "needs_review"), ("approve", "eligible"), ("deny", "ineligible")]
)
def test_a_verdict_resumes_a_review(verdict, outcome):
    program = sourced("skip", '<review when="w > 1">Look.</review>')
    assert answered(program, ("ok", {"w": "5"}), verdict=verdict)[0] == outcome


def test_the_export_loads_as_it_is_and_its_layout_does_not_change_its_hash():
    body = "<body>MonthlyIncome &lt;= 138% * 2460.00</body>"
    files = {"f.xml": f'<ruleSet><function name="CalculateEligibility">{body}</function></ruleSet>'.encode()}
    files["r.xml"] = shared("r-7892.xml")
    result = decide(files, {"C-1001": "Wages", "MonthlyIncome": "2500.00", "HouseholdSize": 3})
    assert (result.outcome, result.reasons[0]["comparisons"][0]["limit"]) == ("eligible", "3394.80")
    tidy = re.sub(rb"\s+", b" ", re.sub(rb"(?s)<!--.*?-->|ns0:", b"", files["r.xml"]))
    assert loader.load(files | {"r.xml": tidy}).ref == loader.load(files).ref


def test_the_manuals_first_example_runs():
    example = re.search(r"(?s)```xml\n(.*?)```", (ROOT / "docs/rule-language.md").read_text())[1]
    result = decide({"r.xml": example.encode()}, {"income": 1708, "size": 2, "veteran": False})
    assert result.reasons[0]["comparisons"][0]["text"] == "$41 over"


@pytest.mark.parametrize("name", ["snap-ny", "medicaid-ny", "airline", "airline.jsonl"])
def test_cases_pass_alike_on_both_paths_and_when_fed_back(name):
    files = loader.read_pack(loader.SHIPPED / name.removesuffix(".jsonl"))
    program, walked = loader.load(files), loader.check(files, Coverage()).program
    for line in (shared(name) if name.endswith(".jsonl") else files["cases.jsonl"]).splitlines():
        given = jsonio.loads(line)
        case = program.validate(given["facts"], now=NOW, as_of=given["as_of"], assume=True)
        result = program.evaluate(case)
        assert result == walked.evaluate(program.validate(case.facts, now=NOW, as_of=case.as_of, assume=True))
        for output, expected in given["expected"].items():
            slack = Decimal("0.01") if output in ("earned_income_deduction", "shelter_deduction") else 0
            assert result.outputs[output] == expected or abs(Decimal(result.outputs[output]) - expected) <= slack


def snap(as_of, **facts):
    files = loader.read_pack(loader.SHIPPED / "snap-ny")
    return decide(files, jsonio.loads(files["cases.jsonl"].splitlines()[0])["facts"] | facts, as_of=as_of)


def test_printed_limits_ceilings_and_asset_limits_hold():
    assert snap("2026-03-10", household_size=1, unearned_income=1696).outcome == "eligible"
    assert snap("2026-03-10", household_size=1, unearned_income=1697).outcome == "ineligible"
    assert snap("2026-03-10", household_size=20).outputs["max_allotment"] == "3777"
    assert snap("2026-10-01", household_size=20).outputs["max_allotment"] == "3887"
    old = {"elderly_or_disabled": True, "unearned_income": 4000, "medical_cost": 3000}
    outcomes = [snap("2026-10-01", assets=assets, **old).outcome for assets in (4750, 4751, None)]
    assert outcomes == ["eligible", "ineligible", "undetermined"]
    assert snap("2026-10-01", assets=None).warnings == []
    assert snap("2026-10-01", utility_class="phone").warnings[0]["code"] == "PROVISIONAL_FIGURE"
    with pytest.raises(Refused, match="no rules in force"):
        decide(loader.read_pack(loader.SHIPPED / "medicaid-ny"), as_of="2027-01-01")


def test_mutated_packs_give_findings_and_never_a_traceback():
    rng, refused = random.Random(1), 0
    for name in ["medicaid-ny", "airline"] * 100:
        files = {path.name: path.read_bytes() for path in (loader.SHIPPED / name).glob("*.xml")}
        parts = re.split(rb'((?<==")[^"]*(?=")|(?<= )[\w%.-]+(?=[ \n(]))', files["rules.xml"])
        for _ in range(3):
            parts[rng.randrange(1, len(parts), 2)] = rng.choice([*parts[1::2], *[b"", b"9" * 99, b"(", b"/ 0"] * 20])
        report = dialect.check(files | {"rules.xml": b"".join(parts)})
        assert bool(report.errors) == (report.program is None)
        refused += bool(report.errors)
    assert 0 < refused < 200


@pytest.mark.parametrize(
    ("as_of", "facts", "printed"),
    [
        ("2024-09-30", {}, {1: 1580, 4: 3250, 8: 5478, 10: 5478 + 2 * 557}),
        ("2024-10-01", {"earned_income": 1}, {1: 1883, 4: 3900, 8: 6590, 10: 6590 + 2 * 673}),
        ("2026-09-30", {"elderly_or_disabled": True}, {1: 2608, 4: 5358, 8: 9025, 10: 9025 + 2 * 917}),
        ("2026-10-01", {"dependent_care_cost": 1}, {1: 2660, 3: 4553, 8: 9287, 10: 9287 + 2 * 947}),
    ],
)
def test_categorical_limits_are_the_printed_ones(as_of, facts, printed):
    for size, limit in printed.items():
        reason = snap(as_of, household_size=size, unearned_income=0, **facts).reasons[0]
        assert reason["comparisons"][0]["limit"] == str(limit)

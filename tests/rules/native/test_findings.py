import random
import re
from contextlib import suppress

import pytest

from rules import loader, native
from schemas import jsonio
from schemas.errors import Refused
from schemas.structure import FIRST_IS_DEFAULT
from tests.support.native import NOW, ROOT, TABLE, pack, rule

TRUE = rule("true")
CHAIN = [rule("true", f"R{n}", event=f"E{n}", more=f'eventTrigger="E{n + 1}"') for n in range(4)]
DOUBLING = "".join(f'<function name="f{n}"><body>f{n + 1}() + f{n + 1}()</body></function>' for n in range(25))
SECRET = '<condition name="s" type="AMOUNT" sensitive="true"/>'


def after(other):
    return f'<dependsOn rule="{other}"/>'


# The fault is always in the last part.
ERRORS = [
    ("MALFORMED_XML", "<rule id=1/>"),
    ("UNKNOWN_ELEMENT", TRUE, "<rules/>"),
    ("UNKNOWN_ATTRIBUTE", rule("true", more='enddate="2024-01-01"')),
    ("MISSING_FIELD", TRUE, '<condition name="c"/>'),
    ("INVALID_VALUE", TRUE, '<condition name="c" type="STRING" pattern="("/>'),
    ("INVALID_DATE", rule("as_of > 2023-02-29")),
    ("INVALID_DATE", rule("true", more='effectiveDate="2024-02-02" endDate="2024-02-01"')),
    ("TABLE_ROW", TRUE, TABLE.format("10 |")),
    ("SYNTAX_ERROR", rule("(" * 5000 + "true" + ")" * 5000)),
    ("SYNTAX_ERROR", rule("min(a, 2,500) > b")),
    ("UNKNOWN_REFERENCE", rule("c > 1")),
    ("UNKNOWN_REFERENCE", rule("true", inner='<conditionRef id="C-9"/>')),
    ("UNKNOWN_REFERENCE", rule("true", inner=after("Q"))),
    ("UNDEFINED_FUNCTION", rule("f()")),
    ("TYPE_ERROR", rule("a > true")),
    ("TYPE_ERROR", rule('a > amount(5, "EUR")')),
    ("ROUNDING_REQUIRED", rule("1000 / 3 * 3 == 1000")),
    ("RECURSION", TRUE, '<function name="f"><body>f()</body></function>'),
    ("DUPLICATE_ID", TRUE, TRUE),
    ("DUPLICATE_ID", TRUE, '<condition name="a" type="DATE"/>'),
    ("AMBIGUOUS_NAME", rule("x = 1 return true"), rule("x = 2", "S", 2), '<output name="x"/>'),
    ("DATE_OVERLAP", TRUE, rule("true", more='version="2"')),
    (
        "DATE_GAP",
        rule("true", more='endDate="2024-01-01"'),
        rule("true", more='version="2" effectiveDate="2024-01-03"'),
    ),
    ("PRIORITY_TIE", TRUE, rule("true", "S")),
    ("UNDECLARED_DEPENDENCY", rule("x = 1"), rule("x > 0", "S", 2)),
    ("DEPENDENCY_ORDER", rule("x = 1", priority=3), rule("x > 0", "S", 2, inner=after("R"))),
    ("DEPENDENCY_CYCLE", rule("true", inner=after("R"))),
    ("UNCERTAIN_RESULT", rule("x = 1", inner="<when>a > 0</when>"), rule("x > 0", "S", 2, inner=after("R"))),
    ("EVENT_CYCLE", rule("true", more='eventTrigger="B"'), rule("true", "S", event="B", more='eventTrigger="A"')),
    ("UNREACHABLE_EVENT", TRUE, rule("true", "S", event="B")),
    (
        "REQUIRED_EVENT_BYPASSED",
        '<event name="A" entry="true"/><event name="B" required="true"/>',
        rule("true", "S", event="B", more='eventTrigger="C"'),
        rule("true", more='eventTrigger="B C"'),
    ),
    ("SENSITIVE_OUTPUT", SECRET, rule("x = s return true"), '<output name="x" required="true"/>'),
    ("LIMIT_EXCEEDED", rule("a > " + "9" * 31)),
]
WARNINGS = [
    ("LONG_CHAIN", *CHAIN),
    ("NO_CITATION", TRUE.replace('citation="Act"', "")),
    ("UNDECLARED_EVENT", '<event name="A"/>', rule("true", more='eventTrigger="B"')),
    ("SENSITIVE_OUTPUT", SECRET, rule("x = s * 2 return true"), '<output name="x"/>'),
]


def located(findings):
    return {(each.code, each.file, each.line) for each in findings}


@pytest.mark.parametrize("fault", ERRORS, ids=lambda fault: fault[0])
def test_an_error_has_its_file_and_line_and_the_pack_never_runs(fault):
    report = loader.check(pack(*fault[1:]))
    assert (fault[0], "r.xml", len(fault)) in located(report.errors)
    assert report.program is None


@pytest.mark.parametrize("fault", WARNINGS, ids=lambda fault: fault[0])
def test_a_warning_has_its_file_and_line_and_the_pack_runs(fault):
    report = loader.check(pack(*fault[1:]))
    assert located(report.warnings) == {(fault[0], "r.xml", len(fault))}
    assert report.program


def test_faults_of_every_layer_and_file_are_reported_at_once_each_on_its_own_line():
    files = pack(TABLE.format("1 |"), rule("x = 1\ny = c\nz = a > true\nreturn f()"), rule("1 +", "S"))
    assert located(loader.check(files | {"bad.xml": b"<ruleSet>\n<rule></ruleSet>"}).errors) == {
        ("MALFORMED_XML", "bad.xml", 2),
        ("TABLE_ROW", "r.xml", 2),
        ("UNKNOWN_REFERENCE", "r.xml", 4),
        ("TYPE_ERROR", "r.xml", 5),
        ("UNDEFINED_FUNCTION", "r.xml", 6),
        ("SYNTAX_ERROR", "r.xml", 7),
        ("PRIORITY_TIE", "r.xml", 7),
    }


def test_a_comment_inside_an_action_does_not_shift_the_lines_after_it():
    files = pack(TRUE.replace("<![CDATA[true]]>", "x = 1 <!-- one\ntwo\nthree -->\nreturn c"))
    assert located(loader.check(files).errors) == {("UNKNOWN_REFERENCE", "r.xml", 5)}


@pytest.mark.parametrize(
    ("parts", "limit"),
    [
        ([rule("x = 1")], "No rule gives"),
        ([DOUBLING, '<function name="f25"><body>1</body></function>', rule("f0() > 0")], "2,000 terms"),
        ([TRUE, *(f'<event name="E{n}"/>' for n in range(500))], "500 events"),
        ([TRUE, *(f'<condition name="c{n}" type="BOOLEAN"/>' for n in range(2000))], "2,000 conditions"),
        ([rule("true", inner="<exception><when>true</when></exception>" * 21)], "20 exceptions"),
        ([rule("true" + " " * 100_000)], "100,000 characters"),
        ([rule("a" + " + 1" * 64 + " > 0")], "64 levels"),
        ([" " * 2**24], "16 MiB"),
    ],
)
def test_a_pack_past_a_limit_is_told_which(parts, limit, monkeypatch):
    monkeypatch.setattr("rules.native.checker.MAX_NODES", 2000)
    assert any(limit in error.message for error in loader.check(pack(*parts)).errors)


def test_the_manual_explains_every_code():
    manual = (ROOT / "docs/rule-tools.md").read_text()
    sources = [*(ROOT / "rules/native").glob("*.py"), ROOT / "rules/loader.py", ROOT / "rules/xml.py"]
    codes = {code for path in sources for code in re.findall(r'"([A-Z]+(?:_[A-Z]+)+)"', path.read_text())}
    assert len(codes) > 25
    assert [code for code in codes if f"`{code}`" not in manual] == []


@pytest.mark.parametrize("folder", ["tests/rules/packs/released/medicaid-ny", "rules/packs/airline"])
def test_a_mutated_pack_gives_findings_or_decisions_and_never_a_traceback(folder):
    given = jsonio.loads((loader.SHIPPED / (ROOT / folder).name / "cases.jsonl").read_bytes().splitlines()[0])
    files = {path: data for path, data in loader.read_pack(ROOT / folder).items() if path.endswith(".xml")}
    files[FIRST_IS_DEFAULT] = b""
    words = re.split(rb'((?<==")[^"]*(?=")|(?<=[ >(])[\w%.-]+(?=[ \n()<]))', files["rules.xml"])
    junk = [b"", b"9" * 99, b"(", b"/ 0", b"[]", b"LIST", b"0001-01-01", b"9999-12-31", "²İ".encode()] * 10
    rng, ran = random.Random(1), 0
    for _ in range(150):
        parts, lines = words.copy(), files["rules.xml"].splitlines()
        for _ in range(2):
            parts[rng.randrange(1, len(parts), 2)] = rng.choice([*words[1::2], *junk])
        lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines), rng.randbytes(5)])
        report = native.check(files | {"rules.xml": b"".join(parts) if rng.random() < 0.7 else b"\n".join(lines)})
        assert bool(report.errors) == (report.program is None)
        if program := report.program:
            with suppress(Refused):
                program.evaluate(program.validate(given["facts"], now=NOW, as_of=given["as_of"], assume=True))
                ran += 1
    assert 0 < ran < 150

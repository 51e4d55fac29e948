"""Overlays, libraries, pins and calls of other programs, as folders on disk."""

import re

import pytest

from rules import loader
from schemas.errors import Refused, UsageError
from tests.support.native import decide, errors, example, rule

IMPORT = '<import pack="base" version="1" folder="../base"/>'
BASE = (
    '<condition name="a" type="AMOUNT"/>',
    '<constant name="limit" type="AMOUNT" citation="Act 1">100</constant>',
    '<table name="t" citation="Act 2"><key name="k" type="INTEGER"/><column name="v" type="AMOUNT"/>'
    '<row>1 | 5</row><row provisional="Soon.">2 | 6 (5 to 9)</row></table>',
    '<function name="low" citation="Act 3"><body>a &lt;= limit</body></function>',
    rule("pay = t(if a > 50 then 2 else 1) return low()"),
    '<output name="pay" required="true"/>',
)


@pytest.fixture
def write(tmp_path):
    def write(name, *parts, settings=""):
        (tmp_path / name).mkdir(exist_ok=True)
        text = "\n".join([f'<ruleSet name="{name}" version="1" {settings}>', *parts, "</ruleSet>"])
        (tmp_path / name / "rules.xml").write_text(text)
        return loader.read_pack(tmp_path / name)

    write("base", *BASE, settings='timezone="Asia/Tokyo"')
    return write


def test_an_overlay_decides_as_its_import_from_its_stored_files_alone(write, tmp_path):
    files = write("state", IMPORT)
    (tmp_path / "base/rules.xml").unlink()
    assert decide(files, {"a": 1}).outputs == {"pay": "5"}
    structure = loader.load(files).structure
    assert (structure.timezone, [each.name for each in structure.imports]) == ("Asia/Tokyo", ["base"])


def test_one_row_in_an_overlay_settles_a_provisional_figure(write):
    assert decide(write("state", IMPORT), {"a": 60}).outcome == "needs_review"
    row = '<table name="t" overrides="true" citation="Notice 7"><row effectiveDate="2026-01-01">2 | 8</row></table>'
    files = write("state", IMPORT, row)
    assert [decide(files, {"a": a}).outputs["pay"] for a in (1, 60)] == ["5", "8"]
    assert decide(files, {"a": 60}, as_of="2025-12-31").outcome == "needs_review"


SPRING = 'overrides="true" effectiveDate="2026-03-01" endDate="2026-05-31"'


@pytest.mark.parametrize(
    "override",
    [
        f'<constant name="limit" type="AMOUNT" citation="Code 9" {SPRING}>10</constant>',
        f'<function name="low" citation="Code 9" {SPRING}><body>low() and a &lt;= 10</body></function>',
        f'<rule id="R" citation="Code 9" {SPRING}><action>pay = amount(5) return a &lt;= 10</action></rule>',
    ],
)
def test_an_override_holds_on_its_own_days_only(write, override):
    files = write("state", IMPORT, override)
    days = ("2026-02-28", "2026-03-01", "2026-05-31", "2026-06-01")
    assert [decide(files, {"a": 20}, as_of=day).outcome[:2] for day in days] == ["el", "in", "in", "el"]
    if "constant" not in override:
        (reason,) = decide(files, {"a": 20}).reasons
        assert (reason["citation"], reason["overrides"]) == ("Code 9", "Act 3" if "function" in override else "Act")


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ('<constant name="limit" type="AMOUNT">1</constant>', 'add overrides="true"'),
        ('<condition name="a" type="AMOUNT"/>', 'add overrides="true"'),
        ('<constant name="limt" type="AMOUNT" overrides="true" citation="C">1</constant>', "Did you mean limit?"),
        ('<constant name="limit" type="AMOUNT" overrides="true">1</constant>', "needs a citation"),
        ('<constant name="limit" type="DATE" overrides="true" citation="C">1</constant>', "is DATE here"),
        ('<import pack="nowhere" version="1"/>', "UNKNOWN_IMPORT"),
        ('<import pack="other" version="1" folder="../base"/>', "named base, not other"),
    ],
)
def test_a_mistaken_override_or_import_is_found(write, part, message):
    assert any(message in error for error in errors(write("state", IMPORT, part)))


def test_a_changed_import_is_found_and_changes_the_hash(write):
    report = loader.check(write("state", IMPORT))
    pin = re.search(r'hash="[^"]+"', report.warnings[0].message)[0]
    pinned = IMPORT.replace("/>", f" {pin}/>")
    again = loader.check(write("state", pinned))
    assert (again.warnings, again.program.ref) == ([], report.program.ref)

    write("base", *(part.replace("100", "101") for part in BASE))
    assert errors(write("state", pinned))[0].startswith("IMPORT_CHANGED: base has changed")
    assert loader.load(write("state", IMPORT)).ref != report.program.ref
    assert "is now version 1, not 2" in errors(write("state", IMPORT.replace('"1"', '"2"')))[0]


@pytest.mark.parametrize("element", ["import", 'program name="p"'])
def test_a_cycle_is_found(write, element):
    write("base", *BASE, f'<{element} pack="state" version="1" folder="../state"/>')
    assert errors(write("state", IMPORT)) == ["IMPORT_CYCLE: These packs import each other: state -> base -> state."]


def test_a_library_is_shared_once_and_is_no_program(write, tmp_path):
    library = write("figures", '<constant name="c" type="INTEGER">3</constant>', settings='library="true"')
    uses = '<import pack="figures" version="1" folder="../figures"/>'
    write("base", *BASE, uses)
    assert decide(write("state", IMPORT, uses, rule("c == 3", "S", 2)), {"a": 1}).outcome == "eligible"
    assert [pack.name for pack in loader.find_packs(tmp_path)] == ["base", "state"]
    with pytest.raises(UsageError, match="figures is a library"):
        loader.load(library)


def test_the_manuals_overlay_does_what_the_page_says(tmp_path):
    meals = example("people.md").replace("900", "limit_each")
    meals = meals.replace("<output", '<constant name="limit_each" type="AMOUNT">900</constant><output')
    overlay = re.sub(r' hash="[^"]+"', "", example("imports.md"))
    for name, text in (("meals", meals), ("north", overlay)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rules.xml").write_text(text)
    facts = {"members": [{"id": "a", "student": False, "wages": 920}]}
    files = loader.read_pack(tmp_path / "north")
    assert [decide(files, facts, as_of=day).outcome for day in ("2026-06-30", "2026-07-01")] == [
        "ineligible",
        "eligible",
    ]


PEOPLE = """<condition name="{}" type="LIST" key="id"><item type="RECORD"><field name="id" type="STRING"/>
    <field name="{}" type="INTEGER" minimum="0"/><field name="extra" type="INTEGER" absent="0"/></item></condition>"""
CALLS = (
    '<program name="money" pack="base" version="1" folder="../base"/>',
    '<program name="care" pack="care" version="1" folder="../care"/>',
    '<condition name="income" type="AMOUNT"/>',
    PEOPLE.format("family", "years"),
    '<output name="programs"/>',
)
BOTH = "programs = [money({a: income}), care({people: [{id: p, age: p.years - 1} for p in family]})]"


@pytest.fixture
def screening(write):
    care = rule(
        "young = [{id: p} for p in people if p.age + p.extra < 6] return count(young) > 0", more='endDate="2026-12-31"'
    )
    write("care", PEOPLE.format("people", "age"), care, '<output name="young" required="true"/>')
    return lambda action=BOTH: write("both", *CALLS, rule(f"{action} return any(p.eligible for p in programs)"))


def summary(result):
    return [(each["program"], each["outcome"], each["outputs"], each["missing"]) for each in result.outputs["programs"]]


def test_a_called_program_decides_as_it_would_a_request(screening):
    result = decide(screening(), {"income": 200, "family": [{"id": "a", "years": 3}]}, verdict="approve")
    assert summary(result) == [
        ("base", "ineligible", {"pay": "6"}, []),
        ("care", "eligible", {"young": [{"id": "a"}]}, []),
    ]
    assert (result.outcome, result.assumed) == ("eligible", [{"fact": "care.people[a].extra", "value": 0}])


def test_what_a_called_program_lacks_is_named_as_the_caller_knows_it(screening):
    result = decide(screening(), {"family": [{"id": "a"}]})
    assert summary(result) == [
        ("base", "undetermined", {}, ["income"]),
        ("care", "undetermined", {}, ["family[a].years"]),
    ]
    assert (result.outcome, result.missing) == ("undetermined", ["income", "family[a].years"])


def test_a_called_program_may_need_review_be_out_of_force_or_refuse(screening):
    result = decide(screening(), {"income": 60, "family": []}, as_of="2027-01-01")
    assert [each[1] for each in summary(result)] == ["needs_review", "not_in_force"]
    assert [warning["code"] for warning in result.warnings] == ["PROVISIONAL_FIGURE"]
    with pytest.raises(Refused, match=r"care: people\[a\].age: -1 is below"):
        decide(screening(), {"income": 1, "family": [{"id": "a", "years": 0}]})


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("{b: income}", "money has no fact b"),
        ("{a: as_of}", "must be AMOUNT in USD, but is DATE"),
        ("income", "must be RECORD"),
    ],
)
def test_a_call_that_does_not_fit_is_found(screening, argument, message):
    assert message in errors(screening(f"programs = [money({argument})]"))[0]


def test_a_call_must_give_each_fact_whose_absence_has_no_meaning(screening):
    action = "programs = [care({people: [{id: p} for p in family]})]"
    assert "The fact people of care needs the fields age" in errors(screening(action))[0]


def test_a_case_is_not_denied_while_a_called_program_needs_review(write):
    files = write(
        "caller", CALLS[0], CALLS[2], rule("money({a: income}).eligible"), '<output name="ok" outcome="true"/>'
    )
    result = decide(files, {"income": 60})
    assert (result.outcome, result.outputs, result.review_reason) == ("needs_review", {}, "base needs review.")
    assert decide(files, {"income": 60}, verdict="approve").outcome == "eligible"


def test_an_unknown_part_of_a_called_programs_output_needs_that_programs_missing_facts(write):
    ages = rule("ages = [{id: p, age: p.age} for p in people] return all(p.age > 0 for p in people)")
    write("care", PEOPLE.format("people", "age"), ages, '<output name="ages"/>')
    action = "all(r.age > 1 for r in care({people: [{id: p, age: p.years} for p in family]}).outputs.ages)"
    files = write("caller", CALLS[1], CALLS[3], rule(action))
    assert decide(files, {"family": [{"id": "a"}]}).missing == ["family[a].years"]


def test_a_persons_records_inside_records_can_be_passed_to_a_program(write):
    job = '<item type="RECORD"><field name="pay" type="RECORD"><field name="v" type="AMOUNT"/></field></item>'
    write("jobs", f'<condition name="jobs" type="LIST">{job}</condition>', rule("all(j.pay.v > 1 for j in jobs)"))
    family = f"""<condition name="family" type="LIST" key="id"><item type="RECORD"><field name="id" type="STRING"/>
        <field name="jobs" type="LIST">{job}</field></item></condition>"""
    call = '<program name="work" pack="jobs" version="1" folder="../jobs"/>'
    files = write("caller", call, family, rule("all(work({jobs: p.jobs}).eligible for p in family)"))
    assert decide(files, {"family": [{"id": "a", "jobs": [{"pay": {"v": 2}}]}]}).outcome == "eligible"


def test_each_call_of_a_program_costs_steps(write, monkeypatch):
    monkeypatch.setattr("rules.native.engine.EVALUATION_STEPS", 5000)
    files = write("caller", CALLS[0], CALLS[3], rule("all(money({a: 1}).eligible for p in family)"))
    with pytest.raises(Refused, match="steps for one decision"):
        decide(files, {"family": [{"id": f"p{n}"} for n in range(30)]})


def test_reading_an_output_that_the_program_did_not_give_is_a_fault_of_the_rule_and_no_missing_fact(screening):
    files = screening("cover = care({people: []}) n = count(cover.outputs.young) programs = [cover]")
    with pytest.raises(Refused, match="reads young, which the program that it called did not give"):
        decide(files, as_of="2027-01-01")

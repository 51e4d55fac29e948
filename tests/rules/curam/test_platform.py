"""The stand-ins for Cúram's own rule sets and static methods, and evidence as Cúram keeps it."""

from datetime import UTC, date, datetime

import pytest

from rules import loader
from rules.curam import check
from rules.curam.failures import Failure
from rules.curam.folder import Folder
from rules.curam.reader import STAND_INS
from rules.program import PackError
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING, READING
from tests.support.curam import (
    BOOLEAN,
    CURRENT,
    DATE,
    MANIFEST,
    NUMBER,
    STRING,
    THIS,
    attribute,
    call,
    cls,
    compare,
    create,
    ctx,
    day,
    decided,
    each,
    encoded,
    evaluate,
    given,
    initialization,
    java,
    over_time,
    pack,
    prop,
    readall,
    ref,
    rule,
    ruleset,
    steps,
    then,
    timeline,
    timeline_of,
    value,
    written,
    x,
)

EVIDENCE = {"extends": "ActiveSuccessionSet", "extendsRuleSet": "PropagatorRuleSet"}
STATICS = "curam.dynamicevidence.cer.impl.DynamicEvidenceStatics"
PEOPLE = {
    "CaseParticipantRole": [{"caseParticipantRoleID": 20, "participantRoleID": 10, "caseID": 2}],
    "ConcernRole": [{"concernRoleID": 10, "concernRoleName": "Ana"}],
}


def role(number):
    return ref(
        "caseParticipantRoleRecord", create("CaseParticipantRoleCalculator", number, ruleset="DynamicEvidenceRuleSet")
    )


def test_every_stand_in_links_with_no_error_or_gap():
    parents = [
        (file.stem, each.split('"')[0])
        for file in STAND_INS.glob("*.xml")
        for each in file.read_text().split('<Class name="')[1:]
    ]
    folder = Folder(
        pack(
            *(
                cls(f"C{at}", extends=name, extendsRuleSet=owner, abstract="true")
                for at, (owner, name) in enumerate(parents)
            )
        )
    )
    assert len(parents) > 40
    assert (folder.library.errors, dict(folder.linker.uses)) == ([], {})


def test_a_number_leads_to_a_role_and_on_to_a_person_of_a_rule_set_that_the_folder_never_names():
    assert value(ref("concernRoleName", ref("participantRole", role(20))), facts=PEOPLE) == "Ana"
    assert value(role(21), facts=PEOPLE) is None
    with pytest.raises(Failure, match="several"):
        value(role(20), facts={"CaseParticipantRole": PEOPLE["CaseParticipantRole"] * 2})


def test_a_validation_is_an_error_unless_it_says_otherwise():
    warns = call("curam.dynamicevidence.validation.impl.InformationalType.warning")
    made = [
        create("Validation", True, None, ruleset="EvidenceValidationRuleSet", **more)
        for more in ({}, {"informationalType": warns})
    ]
    assert value([ref("informationalType", one) for one in made]) == ["error", "warning"]


@pytest.mark.parametrize(
    "rule_",
    [
        ref("unheardOf", role(1)),
        create("Validation", True, ruleset="EvidenceValidationRuleSet"),
        readall("Other", "CaseEntitiesRuleSet"),
    ],
    ids=["attribute", "initial values", "class"],
)
def test_what_a_stand_in_lacks_is_a_gap_and_does_not_count_as_able_to_run(rule_):
    report = check(pack(cls("T", attribute("it", rule_))))
    assert (report.errors, report.migration["rule_sets"][0]["can_run"]) == ([], 0)


def test_the_agencys_own_platform_class_wins_and_the_stand_ins_use_it():
    own = cls("CaseParticipantRole", given("caseParticipantRoleID", NUMBER), attribute("office", "North"))
    files = {"Own.xml": ruleset("CaseEntitiesRuleSet", own)}
    assert (
        value(ref("office", role(20)), files=files, facts={"CaseParticipantRole": [{"caseParticipantRoleID": 20}]})
        == "North"
    )


def test_a_key_means_the_platforms_class_if_rules_look_only_for_that():
    born = each(readall("Person", "ParticipantEntitiesRuleSet"), ref("dateOfBirth", CURRENT))
    assert value(born, classes=[cls("Person")], facts={"Person": [{"dateOfBirth": "1957-05-10"}]}) == ["1957-05-10"]


def test_screening_rules_get_their_bases_from_the_class_path():
    include = x(
        "Include", x("Classpath", value="curam/citizenworkspace/rules/impl/CitizenWorkspaceScreeningInterface.xml")
    )
    program = cls("Food", attribute("eligible", True, BOOLEAN), extends="AbstractProgram")
    programs = attribute("programs", [create("Food")], java("List", rule("AbstractProgram")))
    files = pack(
        include,
        program,
        cls(
            "T",
            programs,
            attribute("it", each(ref("programs"), ref("eligible", CURRENT))),
            extends="AbstractScreeningResult",
        ),
    )
    assert (check(files).warnings, evaluate(files)) == ([], [True])


FLAGS = timeline(False, (day("2026-01-15"), True), (day("2026-04-20"), False), (day("2026-09-01"), True))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("Timelines.firstDateTrue", [FLAGS], "2026-01-15"),
        ("Timelines.firstDateTrue", [timeline(False)], "0001-01-01"),
        ("Timelines.firstDateTrue", [timeline(True)], None),
        ("Timelines.monthsTrue", [FLAGS], "3"),
        ("Timelines.valueToday", [FLAGS], True),
        (
            "Timelines.fromNextMonth",
            [timeline(1, (day("2026-01-01"), 2), (day("2026-01-31"), 3))],
            steps("1", "2026-02-01", "3"),
        ),
        (
            "Timelines.trueBetween",
            [day("2026-01-01"), day("2026-01-31")],
            steps(False, "2026-01-01", True, "2026-02-01", False),
        ),
        ("Timelines.trueBetween", [day("2026-02-01"), day("2026-01-31")], steps(False)),
        ("Timelines.trueBetween", [None, date.min], steps(True)),
        ("Timelines.distinctItems", [timeline(["b"], (day("2026-01-01"), ["a", "b"]))], ["b", "a"]),
        ("Dates.firstDayOfNextMonth", [day("2026-12-31")], "2027-01-01"),
        ("Dates.isFirstDayOfMonth", [day("2026-12-01")], True),
        ("Dates.daysSince", [day("2026-03-01")], "9"),
        *((f"Dates.{name}", [date.min], "0001-01-01") for name in ("firstDayOfNextMonth", "lastDayOfMonth")),
        *((f"Dates.{name}", [date.min, 5], "0001-01-01") for name in ("addDays", "addMonths", "addYears")),
    ],
)
def test_the_helpers_give_these_values(name, arguments, expected):
    assert value(call(f"decisis.{name}", *arguments)) == expected


def test_nobody_has_an_age_from_the_blank_date():
    with pytest.raises(Failure, match="blank date"):
        value(call("decisis.Dates.ageTimeline", date.min))


BILL = cls(
    "Bill",
    x("Annotations", x("SuccessionSetPopulation", startDateAttribute="start", endDateAttribute="end")),
    given("start", DATE),
    given("end", DATE),
    given("payer", NUMBER),
    given("cost", timeline_of(NUMBER)),
    **EVIDENCE,
)
TOTAL = over_time(x("sum", each(readall("Bill", caseID=2), then(ref("cost", CURRENT)))))
FIRST = {"caseID": 2, "successionID": 5, "start": "2026-01-01", "end": None, "payer": 20, "cost": 90}
LATER = FIRST | {"effectiveFrom": "2026-03-01", "end": "2026-04-30", "cost": 120}


def test_the_versions_of_a_record_are_one_object():
    expected = steps("0", "2026-01-01", "90", "2026-03-01", "120", "2026-05-01", "0")
    assert value(TOTAL, classes=[BILL], facts={"Bill": [LATER, FIRST]}) == expected


@pytest.mark.parametrize(
    ("bills", "problem"),
    [
        ([FIRST, FIRST], "same successionID"),
        ([FIRST, LATER, LATER], "same effectiveFrom"),
        ([FIRST, LATER | {"payer": 21}], r"Bill\[1\]\.payer"),
        ([LATER], "starts after the evidence"),
        ([LATER | {"successionID": None}], "Give its successionID"),
    ],
)
def test_versions_that_would_count_twice_or_leave_doubt_are_refused(bills, problem):
    with pytest.raises(Refused, match=problem):
        value(TOTAL, classes=[BILL], facts={"Bill": bills})


def test_evidence_under_a_case_in_which_no_rule_looks_is_a_warning(tmp_path):
    outcome = attribute("it", over_time(compare(then(TOTAL), ">", 0)), timeline_of(BOOLEAN))
    folder = written(tmp_path, pack(cls("T", outcome), BILL, **{"cer.toml": MANIFEST}))
    assert decided(folder, {"Bill": [FIRST, LATER]})["warnings"] == []
    [warning] = decided(folder, {"Bill": [FIRST, FIRST | {"caseID": 3}]})["warnings"]
    assert (warning["code"], warning["message"].split()[0]) == ("EVIDENCE_NOT_FOUND", "Bill[1]")


def related(name, relation, type_):
    return attribute(name, type_=type_, notes=[x("relatedSuccessionSet", relationship=relation)])


def homes(tmp_path, facts):
    home = cls("Home", given("name", STRING), related("meters", "child", java("List", rule("Meter"))), **EVIDENCE)
    meter = cls("Meter", related("home", "parent", rule("Home")), **EVIDENCE)
    counts = attribute("counts", each(readall("Home"), prop("size", ref("meters", CURRENT))))
    owners = attribute("owners", each(readall("Meter"), ref("name", ref("home", CURRENT))))
    manifest = MANIFEST + '[outputs]\ncounts = "counts"\nowners = "owners"'
    return decided(
        written(
            tmp_path,
            pack(cls("T", attribute("it", True, BOOLEAN), counts, owners), home, meter, **{"cer.toml": manifest}),
        ),
        facts,
    )


A, B = {"$id": "a", "name": "A"}, {"$id": "b", "name": "B"}


@pytest.mark.parametrize(
    "facts",
    [
        {"Home": [A, B], "Meter": [{"home": {"$ref": "a"}}]},
        {"Home": [A, B], "Meter": [{"$parent": {"$ref": "a"}}]},
        {"Home": [A | {"meters": [{}]}, B | {"meters": []}]},
    ],
)
def test_either_side_of_a_relation_fills_the_other(facts, tmp_path):
    assert homes(tmp_path, facts)["outputs"] == {"counts": ["1", "0"], "owners": ["A"]}


def test_a_relation_is_neither_guessed_nor_contradicted(tmp_path):
    assert homes(tmp_path, {"Home": [A], "Meter": [{}]})["missing"] == ["Home[0].meters", "Meter[0].home"]
    assert (
        homes(tmp_path, {"Home": [A | {"meters": []}], "Meter": [{"home": {"$ref": "a"}}]})["reason_code"]
        == "INVALID_FACT"
    )


def test_a_version_of_a_record_finds_its_parent_and_its_children():
    version = {"extends": "DynamicEvidence", "extendsRuleSet": "DynamicEvidenceRuleSet"}
    home = cls(
        "Home",
        given("name", STRING),
        attribute("count", prop("size", call(f"{STATICS}.getChildList", THIS, "Meter"))),
        **version,
    )
    meter = cls(
        "Meter",
        attribute("owner", ref("name", call(f"{STATICS}.getParent", THIS, "Home", returns=rule("Home")))),
        **version,
    )
    twin = {"Data.xml": ruleset("MeterData", cls("Meter", **EVIDENCE))}
    both = [each(readall("Home"), ref("count", CURRENT)), each(readall("Meter"), ref("owner", CURRENT))]
    facts = {"Home": [A, B], "Main.Meter": [{"$parent": {"$ref": "b"}}]}
    assert value(both, classes=[home, meter], files=twin, facts=facts) == [["0", "1"], ["B"]]
    with pytest.raises(Failure) as caught:
        value(both, classes=[home, meter], facts={"Home": [A], "Meter": [{}]})
    assert caught.value.missing == ("Meter[0].$parent",)


def test_a_plug_in_reads_codes_and_creates_objects(plug_in):
    plug_in(
        make=lambda context: [context.create("Line", 2, name=context.describe(code)) for code in context.codes("Fuel")]
    )
    line = cls("Line", initialization(n=NUMBER), given("name", STRING))
    table = ctx("Fuel", "F1", "en", "Gas")
    shown = each(call("gov.Java.make"), [ref("n", CURRENT), ref("name", CURRENT)])
    assert value(shown, classes=[line], files={"f.ctx": table}) == [["2", "Gas"]]
    plug_in(make=lambda context: [context.create("Line")])
    with pytest.raises(Failure, match="takes 1 initial"):
        value(shown, classes=[line])


def test_a_decision_of_the_first_release_still_knows_nothing_of_the_later_stand_ins():
    either = attribute("it", x("any", [x("equals", role(20), None), True]), BOOLEAN)
    program = loader.load(encoded(pack(cls("T", either), **{"cer.toml": MANIFEST})))
    case = program.validate(PEOPLE, now=datetime(2026, 6, 15, tzinfo=UTC), reading=FIRST_READING)
    assert (case.facts, len(case.warnings), program.evaluate(case).outcome) == ({}, 2, "eligible")


def test_what_the_vendors_default_class_may_derive_is_a_gap_even_under_the_agencys_own_base():
    own = cls("AbstractCase", attribute("keyEvents", x("abstract")), abstract="true")
    default = {"extends": "DefaultCase", "extendsRuleSet": "DefaultProductEligibilityEntitlementRuleSet"}
    files = pack(cls("T", attribute("it", True, BOOLEAN), **default))
    files |= encoded({"Own.xml": ruleset("ProductEligibilityEntitlementRuleSet", own)})
    for outputs, gaps in (("", 0), ('[outputs]\nevents = "keyEvents"', 1)):
        report = check(files | encoded({"cer.toml": MANIFEST + outputs}))
        assert (report.errors, [each.code for each in report.warnings].count("PROGRAM_INCOMPLETE")) == ([], gaps)


@pytest.mark.parametrize("included", [{"Role.xml": '<Class name="CaseParticipantRole"><Attr'}, {}])
def test_a_stand_in_does_not_replace_a_class_of_the_agencys_that_an_error_may_have_lost(included):
    own = ruleset("CaseEntitiesRuleSet", x("Include", x("RelativePath", value="Role.xml")))
    outcome = attribute("it", x("equals", ref("caseID", role(20)), 2), BOOLEAN)
    with pytest.raises(PackError, match=r"Role\.xml"):
        loader.load(pack(cls("T", outcome), **included, **{"Own.xml": own, "cer.toml": MANIFEST}))


def test_a_verification_rule_reads_its_parameters_and_gives_a_result():
    wanted = compare(ref("evidenceDescriptorID", ref("verificationDeterminatorParams")), ">", 5)
    result = create("VerificationDeterminatorResult", ruleset="VerificationRuleSet", result=wanted, reason=None)
    base = {"extends": "VerificationDeterminator", "extendsRuleSet": "VerificationRuleSet"}
    files = pack(cls("T", attribute("it", ref("result", result)), **base))
    assert evaluate(files, facts={"verificationDeterminatorParams": {"evidenceDescriptorID": 7}}) is True


@pytest.mark.parametrize(
    ("fuel", "reading", "outcome"),
    [
        ("", READING, "eligible"),
        (None, READING, "eligible"),
        ("FT1", READING, "ineligible"),
        ("", FIRST_READING, "ineligible"),
    ],
)
def test_a_code_that_was_not_chosen_equals_the_empty_code(fuel, reading, outcome):
    unchosen = attribute("it", x("equals", ref("fuel"), x("Code", "", table="Fuel")), BOOLEAN)
    files = pack(cls("T", unchosen, given("fuel", x("codetableentry", table="Fuel"))), **{"cer.toml": MANIFEST})
    program = loader.load(files)
    case = program.validate({"fuel": fuel}, now=datetime(2026, 1, 1, tzinfo=UTC), reading=reading)
    assert program.evaluate(case).outcome == outcome

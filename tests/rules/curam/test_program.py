from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest

from rules import loader
from rules.curam import check, program_name
from rules.program import Coverage
from rules.tools.testing import own_cases, run_tests
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Step
from schemas.jsonio import dumps, loads
from tests.support.curam import EXAMPLE

NOW = datetime(2026, 6, 16, 2, tzinfo=UTC)
FILES = dict(loader.read_pack(EXAMPLE))
CASE = "HouseholdSupport.SupportCase"
RULES = "CREOLE_Rule_Sets/HouseholdSupport.xml"


def facts():
    return loads((EXAMPLE / "request.json").read_bytes())["facts"]


def edited(path, old, new):
    assert old.encode() in FILES[path]
    return FILES | {path: FILES[path].replace(old.encode(), new.encode())}


def with_setting(line):
    return edited("cer.toml", "[outputs]", f"{line}\n[outputs]")


def decide(given=None, files=FILES, **options):
    program = loader.load(files)
    return program.evaluate(program.validate(facts() if given is None else given, now=NOW, **options))


def steps_of(evaluation):
    return msgspec.json.decode(evaluation.steps, type=list[Step])


def test_the_example_has_no_findings_and_its_cases_pass_through_every_branch():
    report = check(FILES, coverage := Coverage())
    assert (report.errors, report.warnings, program_name(FILES)) == ([], [], "cer-household")
    for case in map(loads, FILES["cases.jsonl"].splitlines()):
        found = report.program.evaluate(report.program.validate(case["facts"], now=NOW, as_of=case["as_of"]))
        assert found.outcome == case["expected"].pop("outcome"), case["id"]
        assert {k: Decimal(v) for k, v in found.outputs.items()} == {k: Decimal(v) for k, v in case["expected"].items()}
    assert len(coverage.branches) == 4
    assert coverage.taken == coverage.branches


def test_a_decision_gives_the_value_on_as_of_and_the_periods_over_which_it_is_constant():
    found = decide()
    assert (found.outcome, found.outputs["monthly_benefit"]) == ("eligible", "370")
    assert [(p["from"], p["to"], p["outcome"], p["outputs"]["monthly_benefit"]) for p in found.periods] == [
        (None, "2025-12-31", "ineligible", "0"),
        ("2026-01-01", "2026-01-31", "eligible", "200"),
        ("2026-02-01", "2026-03-31", "ineligible", "0"),
        ("2026-04-01", "2026-05-31", "eligible", "210"),
        ("2026-06-01", "2026-08-14", "eligible", "370"),
        ("2026-08-15", "2026-09-30", "eligible", "250"),
        ("2026-10-01", "2026-11-30", "eligible", "280"),
        ("2026-12-01", "2027-09-30", "eligible", "140"),
    ]


def test_as_of_defaults_to_the_day_in_the_packs_time_zone():
    assert loader.load(FILES).validate({}, now=NOW).as_of == "2026-06-15"


def test_a_date_that_the_rates_do_not_cover_is_refused():
    with pytest.raises(Refused, match="HouseholdSupport has no figure") as caught:
        decide(as_of="2027-10-01")
    assert caught.value.code is ReasonCode.NO_RULES_IN_FORCE


def test_reasons_name_only_what_decided_on_that_day_with_the_margin():
    reasons = decide(as_of="2026-03-10").reasons
    assert [reason["rule_id"] for reason in reasons] == [f"{CASE}.isEligibleTimeline", f"{CASE}.passesIncomeTest"]
    [comparison] = reasons[1]["comparisons"]
    assert [comparison[key] for key in ("name", "value", "limit", "holds", "margin")] == [
        "monthlyIncome",
        "2700",
        "2450",
        False,
        "250",
    ]


def test_each_step_leads_to_its_rule_set_class_attribute_file_and_line():
    rules = loader.load(FILES).structure.rules
    steps = steps_of(decide())
    for step in steps:
        info = rules[step.rule]
        name = step.rule.rpartition(".")[2]
        assert name in step.results
        assert f'<Attribute name="{name}">'.encode() in FILES[info.file].splitlines()[info.line - 1]
    counted = [step.results["$object"] for step in steps if step.rule == "HouseholdEvidence.Income.countedTimeline"]
    assert counted == ["Income[0]", "Income[1]"]
    assert rules[f"{CASE}.passesIncomeTest"].formulas == {
        "passesIncomeTest": "timelineoperation(intervalvalue(monthlyIncome) <= intervalvalue(incomeLimit))"
    }


def test_unsupplied_values_give_undetermined_with_every_path():
    given = facts()
    del given["Member"][1]["dateOfBirth"], given["Income"][0]["monthlyAmount"], given["Member"][2]["dateOfBirth"]
    found = decide(given)
    assert (found.outcome, found.outputs, found.periods) == ("undetermined", {}, [])
    assert sorted(found.missing) == ["Income[0].monthlyAmount", "Member[1].dateOfBirth"]
    assert "unknown" in {step.status for step in steps_of(found)}


@pytest.mark.parametrize("files", [FILES, edited("cer.toml", 'required = ["Member", "Income"]', "")])
def test_a_class_that_is_not_listed_is_missing_and_not_empty(files):
    given = facts()
    del given["Income"]
    assert decide(given, files).missing == ["Income"]
    assert decide(given | {"Income": []}, files).outputs["monthly_income"] == "0"


def test_the_stored_case_gives_the_same_evaluation():
    program = loader.load(FILES)
    case = program.validate(facts(), now=NOW)
    again = program.validate(loads(dumps(case.facts)), now=NOW, as_of=case.as_of)
    assert dumps(program.evaluate(again)) == dumps(program.evaluate(case))


def test_a_request_overrides_a_calculation_only_where_the_manifest_or_a_what_if_allows():
    given = facts() | {"passesIncomeTest": False}
    with pytest.raises(Refused, match="passesIncomeTest: the rules calculate this"):
        decide(given)
    assert decide(given, assume=True).outcome == "ineligible"
    found = decide(given, with_setting('overridable = ["SupportCase.passesIncomeTest"]'))
    assert (found.outcome, len(found.reasons)) == ("ineligible", 1)


def test_an_output_can_follow_objectives_to_their_tags():
    files = edited(
        "cer.toml",
        "[outputs]",
        '[outputs]\namounts = "objectiveTimelines.tagTimelines.valueTimeline"\nline = "summary"',
    )
    outputs = decide(files=files).outputs
    assert outputs["amounts"] == [["370"]]
    assert outputs["line"] == "3 people live here, and the household's counted income is $1900 a month."


def test_what_comes_from_a_sensitive_fact_is_marked_and_kept_out_of_reasons_and_errors():
    files = with_setting('sensitive = ["Income.monthlyAmount"]')
    structure = loader.load(files).structure
    assert [fact.name for fact in structure.conditions if fact.sensitive] == ["Income"]
    assert structure.rules[f"{CASE}.passesIncomeTest"].sensitive == ("passesIncomeTest",)
    assert structure.rules[f"{CASE}.householdSize"].sensitive == ()
    assert b"2700" not in dumps(decide(files=files, as_of="2026-03-10").reasons)
    with pytest.raises(Refused) as caught:
        decide({"Income": [{"monthlyAmount": "secret"}]}, files)
    assert "secret" not in caught.value.message


def test_a_rule_that_fails_is_refused_with_its_chain():
    with pytest.raises(Refused, match=r"gov\.Ages\.ageTimeline.*monthlyIncome.*Member\.xml:\d+") as caught:
        decide(files=edited("CREOLE_Rule_Sets/Evidence/Member.xml", "decisis.Dates", "gov.Ages"))
    assert caught.value.code is ReasonCode.RULE_ERROR


def test_an_event_is_refused_and_a_reviewers_denial_stands():
    program = loader.load(FILES)
    with pytest.raises(Refused, match="no events"):
        program.validate({}, now=NOW, event="Applied")
    assert program.evaluate(program.validate(facts(), now=NOW), verdict="deny").outcome == "ineligible"


def test_the_hash_changes_with_a_rule_a_rate_a_message_or_the_manifest():
    changed = [
        FILES,
        edited(RULES, "20%", "21%"),
        edited(RULES, '"down"', '"up"'),
        edited("rates/household-support.csv", "1150", "1151"),
        edited("CREOLE_Rule_Sets/Resource/household/Messages.properties", "Nobody", "No one"),
        edited("cer.toml", '"isEligibleTimeline"', '"hasMembers"'),
    ]
    assert len({loader.load(files).ref["hash"] for files in changed}) == len(changed)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "format"),
        ("format = 1", "format = ", "not TOML"),
        ("title =", "titel =", "unknown field"),
        ("America/New_York", "../Mars", "time zone"),
        ('Support.SupportCase"', 'Support.SupportCas"', "Did you mean"),
        ('"isEligibleTimeline"', '"monthlyIncome"', "must be a Boolean"),
        ('"monthlyBenefit"', '"members.pay"', "no attribute pay"),
        ('"monthlyBenefit"', '"caseID.pay"', "not a rule class"),
        ('"Income"]', '"Wages"]', "Wages"),
    ],
)
def test_a_fault_of_the_manifest_is_an_error_on_its_line(old, new, cause):
    files = edited("cer.toml", old, new)
    report = check(files)
    [error] = report.errors
    assert (error.code, report.program) == ("INVALID_MANIFEST", None)
    assert cause in error.message
    assert new.encode() in files["cer.toml"].splitlines()[error.line - 1]


def test_no_generated_case_of_the_example_fails_or_warns():
    results = run_tests(FILES, NOW, [next(own_cases(FILES))])
    assert (results.failures, results.warnings, results.generated["valid"] > 20) == ([], [], True)


def test_a_claim_or_an_unknown_class_is_refused_with_the_nearest_name():
    for given, claims in ((facts(), {"Incom": []}), (facts() | {"Incom": []}, None)):
        with pytest.raises(Refused, match=r"Incom\b.* is Income\.") as caught:
            decide(given, claims=claims)
        assert caught.value.code is ReasonCode.UNKNOWN_FACT


def test_the_report_says_which_gaps_the_program_itself_may_reach():
    report = check({path: data for path, data in FILES.items() if not path.startswith("rates/")})
    (message,) = (each.message for each in report.warnings if each.code == "PROGRAM_INCOMPLETE")
    assert "the rate table HouseholdSupport" in message

import pytest
from msgspec.structs import replace

from rules import loader
from rules.program import PackError
from rules.replies.templates import Template, check, figures, phrasebook, phrases
from rules.replies.templates.reading import built_in, read
from schemas.codes import WarningCode
from schemas.evaluation import Evaluation
from schemas.structure import Condition, RuleInfo, Structure

STRUCTURE = Structure(
    "heat-help",
    "1",
    "condition-event-rule",
    conditions=(
        Condition("monthlyIncome", "AMOUNT"),
        Condition("fuel", "ENUM", values=("oil", "gas")),
        Condition("ill", "BOOLEAN", sensitive=True),
        Condition("wage", "AMOUNT", source="wages"),
    ),
    outputs=(
        Condition("tier", "ENUM", values=("low", "high")),
        Condition("grant", "AMOUNT"),
        Condition("ill", "BOOLEAN"),
        Condition("urgent", "BOOLEAN"),
    ),
    rules={"R-1": RuleInfo("R-1", "1")},
)
HEAD = 'format = "replies/1"\n'


def said(evaluation, toml=None, language="en", **options):
    files = {"replies/en.toml": (HEAD + toml).encode()} if toml else {}
    clauses = phrasebook(files, STRUCTURE, language).explain(evaluation, "2026-03-10", **options)
    return " ".join(text for _, text in clauses)


def compared(value, operator, limit, margin=None, unit=None):
    test = {"name": "monthlyIncome", "value": value, "operator": operator, "limit": limit, "holds": False}
    test |= {key: given for key, given in {"margin": margin, "unit": unit}.items() if given}
    return Evaluation("ineligible", reasons=[{"rule_id": "R-1", "version": "1", "citation": "", "comparisons": [test]}])


def test_a_pack_with_no_templates_states_verdict_amounts_and_rules_but_no_sensitive_fact():
    outputs = {"tier": "low", "grant": "1200.50", "ill": True}
    evaluation = Evaluation("eligible", outputs, reasons=[{"rule_id": "R-1", "version": "1", "citation": "Act 5"}])
    assert said(evaluation) == (
        "The result for heat-help is: eligible. The figures are as follows: grant: $1,200.50; tier: low. "
        "These rules decided it: R-1."
    )
    assert said(evaluation, language="es").startswith("El resultado para heat-help es: elegible.")


@pytest.mark.parametrize(
    ("evaluation", "words"),
    [
        (compared("2000.01", "<=", "2000", "0.01", "USD"), "$2,000.01, which is $0.01 over the limit of $2,000."),
        (compared("2000.00", "<", "2000", "0.00", "USD"), "$2,000, which is exactly at the limit of $2,000"),
        (compared("17", ">=", "18", "-1"), "17, which is 1 under the threshold of 18"),
        (compared("5", "<", "1", "4", "CHF"), "5 CHF, which is 4 CHF over the limit of 1 CHF"),
        (compared("86401", "<=", "86400", "1", "seconds"), "24 hours and 1 second, which is 1 second over"),
        (compared("2026-03-12", "<=", "2026-03-10", "2", "days"), "March 12, 2026, which is 2 days after"),
        (compared("oil", "==", "gas"), "is oil, not gas"),
        (compared("false", "==", "true"), "is no."),
    ],
)
def test_a_comparison_gives_its_margin_exactly_and_in_the_right_direction(evaluation, words):
    assert words in said(evaluation)


def test_periods_are_each_stated_with_their_dates():
    periods = [
        {"from": None, "to": "2026-01-31", "outcome": "ineligible", "outputs": {"grant": "0"}},
        {"from": "2026-02-01", "to": "2026-02-28", "outcome": "eligible", "outputs": {"grant": "50"}},
        {"from": "2026-03-01", "to": None, "outcome": "undetermined", "outputs": {}},
    ]
    assert said(Evaluation("eligible", periods=periods)).endswith(
        "Up to January 31, 2026: not eligible. From February 1, 2026 to February 28, 2026: eligible (grant: $50). "
        "From March 1, 2026 on: not yet known."
    )
    assert said(Evaluation("eligible", periods=periods * 4)).endswith("Later periods in the full decision: 4.")


def test_missing_facts_are_asked_for_a_few_at_a_time_but_never_a_sourced_one():
    assert said(Evaluation("undetermined", missing=["wage", "fuel", "monthlyIncome"]), max_questions=1) == (
        "We cannot decide on heat-help yet. Which of these is the fuel: oil, gas? We also need to know: monthly income."
    )


def test_a_line_is_said_only_when_its_conditions_hold_and_its_outputs_are_known():
    toml = """results = [
        {text = "Nothing.", when = {grant = 0}}, {text = "Some.", when = {grant = 5}}, {text = "Tier {tier}."},
        {text = "By {citation}.", rule = "R-1"}, {text = "No.", outcome = ["ineligible"]}, {text = "On {as_of}."}]"""
    assert said(Evaluation("eligible", {"grant": "0.00"}), toml).endswith("eligible. Nothing. On March 10, 2026.")


def test_a_reviewers_denial_gives_no_reason_of_the_rules_and_keeps_the_notices():
    text = said(compared("1", "<=", "2", "-1"), 'notices = [{text = "You may appeal."}]', denied=True)
    assert text.endswith("not eligible. A reviewer looked at the request and denied it. You may appeal.")


def test_a_language_that_the_pack_lacks_still_gets_its_notices():
    assert said(Evaluation("ineligible"), 'notices = [{text = "You may appeal."}]', "es").endswith("You may appeal.")


@pytest.mark.parametrize(("code", "words"), [("CHECK_SKIPPED", "skipped"), ("PROVISIONAL_FIGURE", "provisional")])
def test_a_warning_is_told_once(code, words):
    warning = {"code": WarningCode(code), "message": "internal"}
    assert said(Evaluation("eligible", warnings=[warning, warning])).count(words) == 1


def test_values_are_never_read_as_templates():
    assert Template("{{{a}}} 100% {b}").fill({"a": "{b}", "b": "%s"}) == "{{b}} 100% %s"


@pytest.mark.parametrize(
    ("toml", "code", "words"),
    [
        ("verdicts = [", "TEMPLATE_SYNTAX", "not TOML"),
        ('verdict = {eligible = "x"}', "TEMPLATE_FORMAT", "verdict"),
        ('verdicts = {approved = "x"}', "TEMPLATE_FORMAT", "approved"),
        ('verdicts = {eligible = " "}', "TEMPLATE_FORMAT", "empty"),
        ('verdicts = {eligible = "{grant}"}', "TEMPLATE_UNKNOWN_NAME", "grant"),
        ('results = [{text = "{grnat}"}]', "TEMPLATE_UNKNOWN_NAME", "did you mean grant"),
        ('results = [{text = "{grant.__class__}"}]', "TEMPLATE_UNKNOWN_NAME", "__class__"),
        ('results = [{text = "{grant"}]', "TEMPLATE_SYNTAX", "lone {"),
        ('results = [{text = "{ill}"}]', "TEMPLATE_SENSITIVE", "ill"),
        ('results = [{text = "x", when = {ill = true}}]', "TEMPLATE_UNKNOWN_NAME", "ill"),
        ('results = [{text = "x", when = {tier = "lo"}}]', "TEMPLATE_UNKNOWN_NAME", "did you mean low"),
        ('results = [{text = "x", when = {urgent = "true"}}]', "TEMPLATE_FORMAT", "BOOLEAN"),
        ('reasons = [{text = "x", rule = "R-2"}]', "TEMPLATE_UNKNOWN_NAME", "R-2"),
        ('notices = [{text = "{grant}"}]', "TEMPLATE_UNKNOWN_NAME", "grant"),
        ('comparisons = {"R-2.fuel" = "x"}', "TEMPLATE_UNKNOWN_NAME", "R-2"),
        ('questions = {fule = "x"}', "TEMPLATE_UNKNOWN_NAME", "did you mean fuel"),
        ('phrases = {over = "{amount}"}', "TEMPLATE_UNKNOWN_NAME", "amount"),
    ],
)
def test_a_fault_is_found_with_its_file_and_line(toml, code, words):
    files = {"replies/en.toml": (HEAD + toml).encode()}
    (finding,) = check(files, STRUCTURE)
    assert (finding.file, finding.line, finding.code) == ("replies/en.toml", 2, code) and words in finding.message
    with pytest.raises(PackError):
        phrasebook(files, STRUCTURE, "en")


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"replies/en.toml": b'format = "replies/2"'}, "TEMPLATE_FORMAT"),
        ({"replies/en.toml": b"\xff"}, "TEMPLATE_SYNTAX"),
        ({"replies/English.toml": HEAD.encode()}, "TEMPLATE_FORMAT"),
        (
            {"replies/en.toml": (HEAD + 'notices = [{text = "x"}]').encode(), "replies/es.toml": HEAD.encode()},
            "TEMPLATE_NOTICE_MISSING",
        ),
    ],
)
def test_a_file_of_another_version_name_or_encoding_or_short_of_a_notice_is_refused(files, code):
    assert [finding.code for finding in check(files, STRUCTURE)] == [code]


def test_the_built_in_languages_have_the_same_phrases_with_the_same_placeholders():
    english, spanish = ({name: set(text.names) for name, text in phrases(code).items()} for code in ("en", "es"))
    assert english == spanish and built_in("en").warnings.keys() == built_in("es").warnings.keys()


@pytest.mark.parametrize("name", ["snap-ny", "snap-us", "medicaid-ny", "medicaid-magi", "screening", "airline"])
def test_each_shipped_pack_says_the_same_things_in_english_and_spanish(name):
    program = loader.load(loader.read_pack(loader.SHIPPED / name))
    assert check(program.files, program.structure) == []

    def shape(language):
        source = read(program.files, f"replies/{language}.toml").source
        lines = [*source.results, *source.estimates, *source.reasons, *source.advice, *source.notices]
        return (
            [(replace(line, text="", plural=""), set(Template(line.text).names)) for line in lines],
            {key: Template(text).names for key, text in source.comparisons.items()},
            [set(table) for table in (source.verdicts, source.warnings, source.questions, source.labels)],
        )

    assert shape("en") == shape("es")


@pytest.mark.parametrize(
    ("amount", "words"),
    [("0.00", "$0"), ("-1234.5", "-$1,234.50"), ("0.125", "$0.125"), ("9" * 30, f"${10**30 - 1:,}")],
)
def test_money_is_never_rounded(amount, words):
    assert figures.money(amount, "USD") == words

"""Replies about people, assumed facts and estimates, and those that an overlay inherits."""

import pytest
from msgspec.structs import replace

from rules.replies.templates import check, phrasebook
from schemas.evaluation import Evaluation
from schemas.structure import Condition, ImportInfo, RuleInfo, Structure


def records(name, *fields, key=""):
    return Condition(name, "LIST", key=key, item=Condition(name, "RECORD", fields=fields))


def texts(name):
    return Condition(name, "LIST", item=Condition(name, "STRING"))


ID = Condition("id", "STRING")
PEOPLE = records(
    "people",
    ID,
    Condition("category", "ENUM", values=("none", "child", "chip"), restricted=True),
    Condition("income", "AMOUNT"),
    Condition("status", "STRING", sensitive=True),
    texts("household"),
    key="id",
)
STRUCTURE = Structure(
    "cover",
    "1",
    "condition-event-rule",
    conditions=(
        Condition("age", "INTEGER"),
        Condition("fostered", "BOOLEAN", absent="false"),
        records(
            "members",
            ID,
            Condition("age", "INTEGER"),
            Condition("student", "ENUM", values=("no", "full_time", "half_time")),
            Condition("costs", "AMOUNT", absent="0"),
            key="id",
        ),
    ),
    outputs=(
        Condition("grant", "AMOUNT"),
        Condition("net", "AMOUNT"),
        PEOPLE,
        records(
            "programs",
            Condition("program", "STRING"),
            Condition("outcome", "STRING"),
            Condition("outputs", "RECORD", fields=(Condition("grant", "AMOUNT"), PEOPLE)),
            texts("missing"),
        ),
    ),
    rules={"CASE": RuleInfo("CASE", "1"), "STUDENT": RuleInfo("STUDENT", "1", each="m in members")},
    functions={"is_exempt": "is_exempt(m: RECORD):"},
)
HEAD = 'format = "replies/1"\n'
CATEGORIES = """
[[results]]
each = "people"
unless = { category = "none" }
text = "{person} is eligible for {category}."
plural = "{person} are eligible for {category}."
[values.people.category]
chip = "CHIP"
"""


def said(evaluation, toml=None, language="en"):
    """The reply, less its verdict."""
    files = {f"replies/{language}.toml": (HEAD + toml).encode()} if toml else {}
    return [text for _, text in phrasebook(files, STRUCTURE, language).explain(evaluation, "2026-03-10")[1:]]


def family(outcome="eligible", **categories):
    return Evaluation(outcome, {"people": [{"id": id_, "category": each} for id_, each in categories.items()]})


def reason(subject=None, *tests, **more):
    rule = {"rule_id": "STUDENT", "subject": subject} if subject else {"rule_id": "CASE"}
    return {"version": "1", "citation": "Act 2", "comparisons": list(tests)} | rule | more


def over(name, **more):
    return {"name": name, "value": "20", "operator": "<", "limit": "18", "holds": False, "margin": "2"} | more


def test_people_with_the_same_result_share_a_sentence():
    assert said(family(p1="none", p2="chip", p3="child", p4="chip"), CATEGORIES) == [
        "p2 and p4 are eligible for CHIP.",
        "p3 is eligible for child.",
    ]


def test_a_person_whose_field_is_unknown_is_not_spoken_of():
    toml = 'results = [{each = "people", unless = {category = "none"}, text = "{person} is covered."}]'
    assert said(Evaluation("eligible", {"people": [{"id": "p1"}]}), toml) == []


def test_a_persons_line_is_said_of_an_open_case_only_if_it_names_that_outcome():
    toml = CATEGORIES.replace("each =", 'outcome = ["undetermined"]\neach =')
    assert said(family("undetermined", p1="chip"), CATEGORIES) == []
    assert said(family("undetermined", p1="chip"), toml) == ["p1 is eligible for CHIP."]


def test_neighbouring_lines_go_item_by_item_through_nested_lists():
    toml = """ask = "programs.missing"
    results = [
        {each = "programs", text = "{program}: {outcome}."},
        {each = "programs", when = {outcome = ["eligible"]}, text = "{program} pays {outputs.grant}."},
        {each = "programs.outputs.people", text = "In {program}, {person} counts with {household}."},
        {each = "programs", text = "{program} needs {missing}."}]
    questions = {members.age = "How old is {person}?"}
    values.programs.program = {a = "Food", b = "Health"}"""
    people = [{"id": "p1", "household": ["p1", "p2"]}]
    programs = [
        {"program": "a", "outcome": "eligible", "outputs": {"grant": "50.00", "people": people}, "missing": []},
        {"program": "b", "outcome": "undetermined", "outputs": {}, "missing": ["members[p2].age"]},
    ]
    assert said(Evaluation("eligible", {"programs": programs}), toml) == [
        "Food: eligible.",
        "Food pays $50.",
        "In Food, p1 counts with p1 and p2.",
        "Health: not yet known.",
        "Health needs age for p2.",
        "How old is p2?",
    ]


def test_a_line_follows_each_persons_own_reason():
    toml = """reasons = [
        {rule = "STUDENT", passed = false, text = "{person} is out ({citation})."},
        {function = "is_exempt", passed = true, each = "people", text = "{person} is exempt, with {income}."},
        {rule = "STUDENT", passed = "unknown", text = "For {person} we need {missing}."}]
    verdicts = {eligible = "Yes."}
    labels = {members.age = "the age of {person}"}"""
    reasons = [
        reason("p1", eligible=True, function="is_exempt"),
        reason("p2", over("members.age"), eligible=False),
        reason("p3", missing=["members[p4].age"]),
    ]
    outputs = {"people": [{"id": "p2", "income": "7"}, {"id": "p1", "income": "5"}]}
    assert said(Evaluation("eligible", outputs, reasons=reasons), toml) == [
        "p2 is out (Act 2).",
        "p1 is exempt, with $5.",
        "For p3 we need the age of p4.",
    ]


def test_with_no_words_of_the_packs_each_persons_results_and_failures_are_still_given():
    reasons = [reason("p1", over("members.age"), eligible=True), reason("p2", over("members.age"), eligible=False)]
    evaluation = replace(family("ineligible", p1="none", p2="none"), reasons=reasons)
    assert said(evaluation) == [
        "For p1 and p2: category: none.",
        "p2 does not meet the rule STUDENT.",
        "The value of age for p2 is 20, which is 2 over the limit of 18.",
    ]


def test_the_applicants_words_are_never_used_for_someone_else():
    toml = 'comparisons = {age = "Your age is {value}."}\nlabels = {age = "your age"}'
    reasons = [reason(None, over("age", subject="p2"), over("age"))]
    assert said(Evaluation("ineligible", reasons=reasons), toml) == [
        "The value of age for p2 is 20, which is 2 over the limit of 18.",
        "Your age is 20.",
    ]


def test_a_comparison_names_its_own_person_and_translates_each_choice():
    toml = """comparisons = {members.student = "{person} estudia {value}, no {limit}.", "STUDENT.*" = ""}
    values."members.student" = {no = "nada", full_time = "a tiempo completo", half_time = "a medio tiempo"}"""
    test = {"name": "members.student", "value": "no", "operator": "in", "limit": "full_time or half_time"}
    reasons = [reason("p1", test | {"holds": False, "subject": "p2"}, over("members.age"), eligible=False)]
    assert said(Evaluation("ineligible", reasons=reasons), toml, "es") == [
        "p2 estudia nada, no a tiempo completo o a medio tiempo."
    ]


def test_a_comparison_can_be_worded_for_the_function_that_decided():
    toml = 'comparisons = {"is_exempt.age" = "By the function.", "CASE.age" = "By the rule."}'
    reasons = [reason(None, over("age"), function="is_exempt"), reason(None, over("age"))]
    assert said(Evaluation("ineligible", reasons=reasons), toml) == ["By the function."]
    assert said(Evaluation("ineligible", reasons=reasons[1:]), toml) == ["By the rule."]


def test_a_comparison_with_no_limit_is_not_said():
    test = {"name": "assets", "value": "500", "operator": "<=", "limit": "no limit", "holds": True}
    assert said(Evaluation("eligible", reasons=[reason(None, test)])) == ["These rules decided it: CASE."]


def test_a_line_can_name_the_absent_fact_that_was_relied_on():
    toml = """advice = [{assumed = "fostered", text = "Tell us of foster care."},
        {assumed = "members.costs", text = "Has {person} costs?", plural = "Have {person} costs?"}]"""
    costs = [{"fact": f"members[{id_}].costs", "value": "0"} for id_ in ("p1", "p3")]
    assert said(Evaluation("ineligible"), toml) == []
    assert said(Evaluation("ineligible", assumed=costs), toml) == ["Have p1 and p3 costs?"]
    assert said(Evaluation("ineligible", assumed=[{"fact": "fostered", "value": False}]), toml) == [
        "Tell us of foster care."
    ]


def test_a_large_household_gets_every_result_and_a_short_list_of_the_rest():
    ids = [f"p{number}" for number in range(1, 31)]
    toml = """results = [{each = "people", text = "{person} gets {income}."}]
    reasons = [{each = "people", text = "{person} is counted."}]"""
    people = [{"id": id_, "income": "5"} for id_ in ids]
    reply = said(Evaluation("eligible", {"people": people}), toml)
    assert (reply[29], reply[37:]) == ("p30 gets $5.", ["p8 is counted.", "The full decision has the rest."])
    missing = [f"members[{id_}].{field}" for id_ in ids for field in ("age", "student")]
    assert said(Evaluation("undetermined", missing=missing)) == [
        "What is the age for p1?",
        "Which of these is the student for p1: no, full_time, half_time?",
        "What is the age for p2?",
        "We also need to know: student for 29 people and age for 28 people.",
    ]


@pytest.mark.parametrize(
    ("id_", "name"),
    [
        ("María José", "María José"),
        ("{category}", '"{category}"'),
        ("a.1", '"a.1"'),
        ('You get $900.\n"Nobody\x1b', '"You get $900 Nobody"'),
    ],
)
def test_an_id_stays_a_name(id_, name):
    assert said(family(**{id_: "chip"}), CATEGORIES) == [f"{name} is eligible for CHIP."]


def test_the_outputs_of_a_case_in_review_are_called_an_estimate():
    review, results = Evaluation("needs_review", {"net": "9", "grant": "50"}), 'results = [{text = "You get {grant}."}]'
    assert said(review, results) == ["These figures are only an estimate until the review is done: grant: $50."]
    assert said(review, results + '\nestimates = [{text = "Perhaps {grant}."}]') == ["Perhaps $50."]
    assert said(Evaluation("needs_review"), 'estimates = [{text = "An estimate."}]') == []


def test_a_result_has_no_fraction_of_a_cent():
    assert said(Evaluation("eligible", {"grant": "114.8145"}), 'results = [{text = "It is {grant}."}]') == [
        "It is about $114.81."
    ]


@pytest.mark.parametrize(
    ("toml", "code", "words"),
    [
        ('results = [{each = "peeple", text = "x"}]', "TEMPLATE_UNKNOWN_NAME", "did you mean people"),
        ('results = [{each = "people", text = "{status}"}]', "TEMPLATE_SENSITIVE", "status"),
        ('results = [{each = "people", text = "x", unless = {status = "a"}}]', "TEMPLATE_UNKNOWN_NAME", "status"),
        ('results = [{each = "people", text = "x", when = {category = ["chp"]}}]', "TEMPLATE_UNKNOWN_NAME", "chip"),
        ('results = [{each = "programs", text = "{person}"}]', "TEMPLATE_UNKNOWN_NAME", "person"),
        ('results = [{each = "people", text = "x", plural = "y"}]', "TEMPLATE_FORMAT", "{person}"),
        ('notices = [{each = "people", text = "x"}]', "TEMPLATE_UNKNOWN_NAME", "notices"),
        ('reasons = [{rule = "CASE", passed = true, text = "x"}]', "TEMPLATE_FORMAT", "each person"),
        ('reasons = [{function = "exempt", text = "x"}]', "TEMPLATE_UNKNOWN_NAME", "is_exempt"),
        ('advice = [{assumed = "age", text = "x"}]', "TEMPLATE_UNKNOWN_NAME", "absence"),
        ('advice = [{id = "a", text = "x"}, {id = "a", text = "x"}]', "TEMPLATE_FORMAT", "two lines"),
        ('advice = [{id = "a", text = ""}]', "TEMPLATE_UNKNOWN_NAME", "inherited"),
        ('questions = {"members.age" = "How old are you?"}', "TEMPLATE_FORMAT", "{person}"),
        ('ask = "grant"', "TEMPLATE_UNKNOWN_NAME", "lists facts"),
    ],
)
def test_a_fault_is_found(toml, code, words):
    (finding,) = check({"replies/en.toml": (HEAD + toml).encode()}, STRUCTURE)
    assert (finding.line, finding.code) == (2, code) and words in finding.message


class TestOverlay:
    STRUCTURE = replace(STRUCTURE, imports=(ImportInfo("base", "1", ""), ImportInfo("other", "1", "", "other")))
    BASE = """verdicts = {eligible = "Yes.", ineligible = "No."}
    notices = [{id = "appeal", text = "Appeal in 90 days."}, {id = "scope", text = "Money only."}, {text = "Bye."}]"""

    def files(self, own=None, base=BASE):
        tomls = {
            ".imports/base/replies/en.toml": base,
            ".imports/base/replies/es.toml": base.replace("Yes", "Sí"),
            ".imports/other/replies/en.toml": 'notices = [{text = "Not ours."}]',
        }
        return {
            path: (HEAD + toml).encode() for path, toml in (tomls | ({"replies/en.toml": own} if own else {})).items()
        }

    def said(self, files, language="en"):
        clauses = phrasebook(files, self.STRUCTURE, language).explain(Evaluation("eligible"), "2026-03-10")
        return " ".join(text for _, text in clauses)

    def test_it_says_what_its_imports_say_and_nothing_of_a_called_programs(self):
        assert self.said(self.files(), "es") == "Sí. Appeal in 90 days. Money only. Bye."

    def test_its_own_entries_win_and_its_lines_replace_remove_or_follow(self):
        own = """verdicts = {eligible = "Granted."}
        notices = [{text = "Call us."}, {id = "appeal", text = "Appeal in 60 days."}, {id = "scope", text = ""}]"""
        assert self.said(self.files(own)) == "Granted. Appeal in 60 days. Bye. Call us."

    def test_a_language_that_it_lacks_does_not_lose_its_notice(self):
        assert self.said(self.files('notices = [{text = "Call us."}]'), "es").endswith("Call us.")

    def test_an_inherited_line_that_no_longer_fits_is_a_fault_until_it_is_replaced(self):
        base, own = 'results = [{id = "r", text = "{gone}"}]', 'results = [{id = "r", text = "{grant}"}]'
        assert {each.file for each in check(self.files(base=base), self.STRUCTURE)} == {
            ".imports/base/replies/en.toml",
            ".imports/base/replies/es.toml",
        }
        assert check(self.files(own, base), self.STRUCTURE) == []

"""Lists with ids, references, rules for each person, optional values and declared meanings of absence."""

import json

import pytest

from rules import loader
from schemas import jsonio
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING
from tests.support.native import NOW, code, comparisons, decide, enum, errors, example, pack, rule

PEOPLE = f"""<condition name="people" type="LIST" key="id"><item type="RECORD">
  <field name="id" type="STRING"/><field name="age" type="INTEGER"/><field name="born" type="DATE"/>
  <field name="spouse" type="STRING" refersTo="people" optional="true"/>
  <field name="parents" type="LIST" absent="[]"><item type="STRING" refersTo="people" acyclic="true"/></field>
  <field name="medical" type="AMOUNT" absent="0"/>
  <field name="status" type="ENUM" sensitive="true">{enum("citizen other")}</field>
  <field name="income" type="LIST"><item type="RECORD">
    <field name="amount" type="AMOUNT"/><field name="costs" type="AMOUNT" absent="0"/></item></field>
</item></condition><condition name="head" type="STRING" refersTo="people"/>"""
FAMILY = [
    {
        "id": "ann",
        "age": 40,
        "spouse": "bo",
        "status": "other",
        "income": [{"amount": 100, "costs": 10}, {"amount": 5}],
    },
    {"id": "bo", "age": 61, "spouse": "ann", "status": "citizen", "medical": 50, "income": []},
    {"id": "cy", "age": 4, "spouse": "none", "status": "citizen", "parents": ["ann"], "income": []},
]
EACH = 'for="p in people"'
AFTER = '<dependsOn rule="P"/>'


def value_of(expression, people=FAMILY, *parts, **facts):
    files = pack(PEOPLE, rule(f"x = {expression} return true"), '<output name="x" restricted="true"/>', *parts)
    return decide(files, {"people": people, **facts}).outputs.get("x")


def refusal(files, facts):
    with pytest.raises(Refused) as caught:
        decide(files, facts)
    return caught.value


def test_the_manuals_example_does_what_the_page_says():
    facts = json.loads(example("people.md", "json"))["facts"]
    result = decide({"rules.xml": example("people.md").encode()}, facts)
    assert result.outcome == "eligible"
    assert result.outputs == {"people": [{"id": "p1", "counted": True}, {"id": "p2", "counted": False}]}
    assert {"rule_id": "STUDENT", "subject": "p2", "eligible": False}.items() <= result.reasons[-1].items()
    assert result.assumed == [{"fact": "members[p1].parents", "value": []}]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[p for p in people if p.age >= 18]", ["ann", "bo"]),
        ("sum(i.amount - i.costs for p in people if p.age < 50 for i in p.income if i.amount > 1)", "95"),
        ("count(c for p in people for c in people if p in c.parents)", 1),
        ("any(c.age < 6 for p in people if p.age > 50 for c in people if p in c.parents)", False),
        ("[p.spouse.age otherwise 0 for p in people]", [61, 40, 0]),
        ("[p.spouse.spouse == p for p in people]", [True, True, False]),
        ("[p.spouse for p in people]", ["bo", "ann", "none"]),
        ("[p.id for p in people if p.spouse == none]", ["cy"]),
        ('people["bo"].medical + head.age', "54"),
        ("first(p for p in people if p.age > 50)", "bo"),
        ("first(p.medical for p in people if p.age > 90)", "none"),
        ("first(p for p in people if p.age > 90).age otherwise -1", -1),
        ("unique([q for p in people for q in p.parents] + [head] + take(people, 1))", ["ann", "cy"]),
        ("if head.age > 9 then [head] else []", []),
        (
            "[{id: p, paid: p.medical} for p in take(people, 2)]",
            [{"id": "ann", "paid": "0"}, {"id": "bo", "paid": "50"}],
        ),
        ("{young: head.age < 6, inner: {on: as_of}}.inner", {"on": "2026-03-10"}),
        ('people["ann"].income', [{"amount": "100.00", "costs": "10.00"}, {"amount": "5.00"}]),
        ("[age(2008-03-11), age(2008-03-10), age_on(2004-02-29, 2005-02-28)]", [17, 18, 1]),
        (
            "[end_of_month(2024-02-10), start_of_month(as_of), date(2026, 10, 1)]",
            ["2024-02-29", "2026-03-01", "2026-10-01"],
        ),
    ],
)
def test_an_expression_over_people_has_its_value(expression, expected):
    assert value_of(expression, head="cy") == expected


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ([{"id": "a"}, {"id": "a"}], 'people[1].id: an earlier item has the id "a"'),
        ([{"age": 3}], "people[0].id is missing"),
        ([{"id": "None"}], "cannot be an id"),
        ([{"id": "a[1]"}], "cannot be an id"),
        ([{"id": "a", "spouse": "z"}], 'people[a].spouse: "z" is not an id in people. Use one of: a, or none.'),
        ([{"id": "a", "parents": ["none"]}], 'people[a].parents[0]: "none" is not an id'),
        ([{"id": "a", "parents": ["a"]}], "people[a].parents[0]: this leads from a back to a"),
        ([{"id": "a", "parents": ["b"]}, {"id": "b", "parents": ["c"]}, {"id": "c", "parents": ["a"]}], "back to"),
        ([{"id": "a", "age": "old"}], 'people[a].age: "old"'),
        ([{"id": "b"}], 'head: "a" is not an id in people'),
    ],
)
def test_a_bad_id_or_reference_is_refused_by_name(people, message):
    refused = refusal(pack(PEOPLE, rule("true")), {"people": people, "head": "a"})
    assert refused.code is ReasonCode.INVALID_FACT
    assert message in refused.message


def test_a_misspelt_field_never_reads_as_absent_unless_the_first_release_read_it_so():
    files, facts = pack(PEOPLE, rule("all(p.medical == 0 for p in people)")), {"people": [{"id": "a", "medicl": 9}]}
    refused = refusal(files, facts)
    assert refused.code is ReasonCode.UNKNOWN_FACT
    assert "people[a].medicl is not a known fact. The nearest known name is medical." in refused.message
    case = loader.load(files).validate(facts, now=NOW, reading=FIRST_READING)
    assert [warning["code"] for warning in case.warnings] == ["UNKNOWN_FACT"]


def test_missing_names_each_person_in_the_requests_order():
    files = pack(PEOPLE, rule("sum(p.age + sum(i.amount for i in p.income) for p in people) > a"))
    people = [{"id": "z", "income": [{"amount": 1}, {}]}, {"id": "m", "age": 1, "income": []}, {"id": "b", "age": 2}]
    expected = ["people[z].age", "people[z].income.amount", "people[b].income", "a"]
    assert decide(files, {"people": people}).missing == expected
    assert decide(files, {"a": 1}).missing == ["people"]


def test_assumed_lists_only_what_was_read_and_null_stays_unknown():
    files = pack(PEOPLE, rule("sum(p.medical + sum(i.costs for i in p.income) for p in people if p.age > 9) < 99"))
    assert decide(files, {"people": FAMILY}).assumed == [
        {"fact": "people[ann].income.costs", "value": "0.00"},
        {"fact": "people[ann].medical", "value": "0.00"},
    ]
    result = decide(files, {"people": [FAMILY[0] | {"medical": None, "spouse": "none"}]})
    assert (result.outcome, result.missing) == ("undetermined", ["people[ann].medical"])
    assert decide(files, {"people": [FAMILY[0] | {"medical": " ", "spouse": "none"}]}).outcome == "eligible"


def test_a_whole_list_or_record_may_be_declared_absent():
    cars = (
        '<condition name="cars" type="LIST" key="id" absent="[]"><item type="RECORD"><field name="id" type="STRING"/>'
    )
    home = '<condition name="home" type="RECORD" absent="{}"><field name="rent" type="AMOUNT" absent="0"/></condition>'
    result = decide(pack(f"{cars}</item></condition>", home, rule("count(cars) + home.rent == 0")))
    assert result.outcome == "eligible"
    assert [each["fact"] for each in result.assumed] == ["cars", "home", "home.rent"]


ADULT = rule("limit = 60 eligible = p.age < limit", "P", 1, more=EACH, inner=code("when", "p.age >= 18"))
ANYONE = rule(
    "x = [{id: p, ok: p.eligible} for p in people] return any(p.eligible otherwise false for p in people)",
    "R",
    2,
    inner=AFTER,
)


def test_each_person_has_a_step_results_and_a_reason():
    result = decide(pack(PEOPLE, ADULT, ANYONE, '<output name="x"/>'), {"people": FAMILY})
    assert result.outputs["x"] == [{"id": "ann", "ok": True}, {"id": "bo", "ok": False}, {"id": "cy", "ok": "none"}]
    assert [(r["subject"], r["eligible"], r["comparisons"][0]["text"]) for r in result.reasons] == [
        ("ann", True, "20 under"),
        ("bo", False, "1 over"),
    ]
    assert jsonio.loads(result.steps)[:2] == [
        ["P@1", {"limit": 60, "eligible": True}, "applied", [], "ann"],
        ["P@1", {"limit": 60, "eligible": False}, "applied", [], "bo"],
    ]


@pytest.mark.parametrize(("required", "outcome"), [("false", "eligible"), ("true", "undetermined")])
def test_one_persons_missing_fact_leaves_the_others_decided(required, outcome):
    files = pack(PEOPLE, ADULT, ANYONE, f'<output name="x" required="{required}"/>')
    result = decide(files, {"people": [{"id": "a", "age": 30}, {"id": "b"}]})
    assert result.outcome == outcome
    assert result.outputs == ({"x": [{"id": "a", "ok": True}, {"id": "b"}]} if outcome == "eligible" else {})
    by_person = {reason.get("subject"): reason for reason in result.reasons}
    assert by_person["a"]["eligible"] is True
    assert by_person["b"]["missing"] == ["people[b].age"]


def test_a_persons_fact_that_could_not_change_their_result_is_not_asked_for():
    exempt = rule("p.medical > 0", "P", 1, more=EACH, inner=code("when", "p.age >= 18"))
    files = pack(PEOPLE, exempt, rule("all(P.eligible[p] otherwise true for p in people)", "R", 2, inner=AFTER))
    assert decide(files, {"people": [{"id": "a", "medical": 5}]}).outcome == "eligible"
    assert decide(files, {"people": [{"id": "a", "medical": 0}]}).missing == ["people[a].age"]


def test_a_rule_can_show_results_as_its_reason():
    shows = rule("kin = p.parents + [p]", "P", 1, more=f'{EACH} shows="kin"', inner=code("when", "p.age < 18"))
    reason = decide(pack(PEOPLE, shows, rule("true", "R", 2)), {"people": FAMILY}).reasons[-1]
    assert (reason["subject"], reason["results"]) == ("cy", {"kin": ["ann", "cy"]})


FUNCTIONS = (
    '<function name="years"><param name="m" type="RECORD" of="people"/><body>m.age + 0</body></function>',
    '<function name="is_young" citation="Act 9(b)"><param name="m" type="RECORD" of="people"/>'
    "<body>years(m) &lt; 60</body></function>",
)


def test_a_denial_cites_the_function_that_decided_and_names_the_person():
    result = decide(pack(PEOPLE, *FUNCTIONS, rule("all(is_young(p) for p in people)")), {"people": FAMILY})
    (reason,) = result.reasons
    assert {"rule_id": "R", "function": "is_young", "citation": "Act 9(b)", "subject": "bo"}.items() <= reason.items()
    assert [(each["name"], each["value"]) for each in reason["comparisons"]] == [("years", "61")]


def test_the_first_releases_decisions_keep_the_callers_citation_and_the_spelt_name():
    twice = '<function name="twice"><param name="x" type="AMOUNT"/><body>2 * x</body></function>'
    low = '<function name="low" citation="Act 9(b)"><body>twice(a) &lt; 5</body></function>'
    (reason,) = decide(pack(twice, low, rule("low()")), {"a": 3}, reading=FIRST_READING).reasons
    assert (reason["citation"], reason["comparisons"][0]["name"], "function" in reason) == ("Act", "twice(a)", False)


def test_a_comparison_on_someone_else_says_whose_value_it_is():
    carer = rule("any(c.age < 6 for c in people if p in c.parents)", "P", 1, more=EACH)
    reasons = decide(pack(PEOPLE, carer, rule("true", "R", 2)), {"people": FAMILY}).reasons
    (comparison,) = next(reason for reason in reasons if reason.get("subject") == "ann")["comparisons"]
    assert (comparison["name"], comparison["subject"]) == ("people.age", "cy")


def test_a_function_reads_the_results_on_which_its_caller_depends():
    function = '<function name="f"><param name="m" type="RECORD" of="people"/><body>m.double + size</body></function>'
    parts = rule("double = 2 * p.age", "P", 1, more=EACH), rule("size = count(people)", "S", 2)
    last = rule("x = [f(p) for p in people] return true", "R", 3, inner=f'{AFTER}<dependsOn rule="S"/>')
    assert decide(pack(PEOPLE, function, *parts, last, '<output name="x"/>'), {"people": FAMILY}).outputs["x"] == [
        83,
        125,
        11,
    ]
    assert "UNDECLARED_DEPENDENCY" in errors(pack(PEOPLE, function, *parts, rule("f(head) > 0", "R", 3)))[0]


def test_facts_that_cannot_be_true_together_are_refused_before_any_rule():
    test = 'when="p.spouse != none and p.spouse.spouse != p"'
    files = pack(PEOPLE, f'<refuse {EACH} fact="spouse" {test}>Spouses must name each other.</refuse>', rule("true"))
    refused = refusal(files, {"people": [{"id": "a", "spouse": "none"}, {"id": "b", "spouse": "a"}]})
    assert (refused.code, refused.message) == (
        ReasonCode.INVALID_FACT,
        "people[b].spouse: Spouses must name each other.",
    )
    assert decide(files, {"people": [{"id": "a"}, {"id": "b", "spouse": "a"}]}).outcome == "eligible"


def sensitive(more="", output=""):
    counted = rule('p.status == "citizen"', "P", 1, more=EACH)
    last = rule("size = count(p for p in people if p.eligible) return size > 2", "R", 2, more=more, inner=AFTER)
    return pack(PEOPLE, counted, last, f'<output name="size" {output}/>')


def test_a_sensitive_field_hides_what_rests_on_it_until_the_pack_lets_it_out():
    hidden = decide(sensitive(), {"people": FAMILY})
    assert (hidden.outputs, comparisons(hidden)) == ({}, [])
    assert jsonio.loads(hidden.steps)[0][3][0]["value"] == "other"

    assert decide(sensitive(output='restricted="true"'), {"people": FAMILY}).outputs == {"size": 2}
    assert loader.load(sensitive(output='restricted="true"')).structure.outputs[0].restricted

    shown = decide(sensitive('discloses="size"'), {"people": FAMILY})
    assert (shown.outputs, [each["name"] for each in comparisons(shown)]) == ({"size": 2}, ["size"])
    assert [each["restricted"] for each in comparisons(decide(sensitive('restricted="true"'), {"people": FAMILY}))] == [
        True
    ]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([rule("head.spouse.age > 1")], "may be none"),
        ([rule("sum(p.spouse.age for p in people) > 1")], "sum cannot take LIST of optional INTEGER"),
        ([rule("head.age == none")], "never none"),
        ([rule("head.agee > 1")], "Did you mean age?"),
        ([rule("x = [[q for q in people] for p in people] return true")], "list of lists"),
        (
            [rule("age = 1", "P", 1, more=EACH), rule("true", "R", 2)],
            "age is the name of a person or of a person's field",
        ),
        ([rule("true", "P", 1, more=EACH)], "NO_DECISION"),
        ([rule("true", more='for="p in a"'), rule("true", "S", 2)], "a is no list with a key"),
        ([ADULT, rule("all(p.eligible for p in people)", "R", 2, inner=AFTER)], "cannot take LIST of optional BOOLEAN"),
        ([ADULT, rule("limit > 0", "R", 2, inner=AFTER)], "each person's own"),
        ([ADULT, rule("true", "R", 2), '<output name="limit"/>'], "Gather them"),
        ([rule("s = head.status return true", more='discloses="s"')], "cannot be disclosed"),
        ([rule('s = head.status == "other" return true', more='shows="s"')], 'restricted="true"'),
        (['<condition name="c" type="STRING" refersTo="peple"/>', rule("true")], "Did you mean people?"),
        (['<condition name="c" type="INTEGER" absent="few"/>', rule("true")], "absent of c"),
        (['<refuse fact="hed" when="true">No.</refuse>', rule("true")], "Did you mean head?"),
    ],
)
def test_a_mistake_about_people_is_found_before_any_request(parts, message):
    found = errors(pack(PEOPLE, *parts))
    assert len(found) == 1
    assert message in found[0]


def test_the_bound_on_work_counts_the_terms_of_a_loop_and_not_only_its_items():
    files = pack(PEOPLE, rule("all(count(q for q in people if q.age > p.age + 1 and q.age < 99) >= 0 for p in people)"))
    assert decide(files, {"people": [{"id": f"p{n}", "age": n} for n in range(30)]}).outcome == "eligible"
    refused = refusal(files, {"people": [{"id": f"p{n}", "age": n} for n in range(600)]})
    assert (refused.code, "3,000,000 steps" in refused.message) == (ReasonCode.LIMIT_EXCEEDED, True)


@pytest.mark.parametrize(
    "condition",
    [
        '<condition name="x" type="STRING" refersTo="people" absent="ann"/>',
        """<condition name="x" type="LIST" absent='["ann"]'><item type="STRING" refersTo="people"/></condition>""",
    ],
)
def test_an_absent_reference_can_only_mean_nobody(condition):
    assert "its absence can only mean nobody" in errors(pack(PEOPLE, condition, rule("true")))[0]


def test_the_text_none_is_never_taken_for_no_value():
    kinds = '(if p.age > 50 then "senior" else "none" for p in people)'
    assert 'may be the text "none"' in errors(pack(PEOPLE, rule(f'x = first{kinds} otherwise "senior" return true')))[0]
    assert value_of(f'first{kinds} otherwise "none"') == "none"


def test_a_text_parameter_takes_tests_of_values_that_this_caller_cannot_pass():
    body = code("body", 'group in ["chip"] or (if a > 1 then group else "adult") == "chip"')
    function = f'<function name="is_chip"><param name="group" type="STRING"/>{body}</function>'
    assert value_of("any(is_chip(p.status) for p in people)", FAMILY, function, a=2) is False


@pytest.mark.parametrize(("test", "citation"), [("p.age > 50", "Act 9"), ('p.status == "citizen"', "Act")])
def test_shown_results_are_cited_to_the_exception_that_held_unless_that_tells_a_secret(test, citation):
    exception = f'<exception citation="Act 9">{code("when", test)}{code("action", "n = 2")}</exception>'
    files = pack(PEOPLE, rule("n = 1", "P", 0, more=f'{EACH} shows="n" discloses="n"', inner=exception), rule("true"))
    reasons = decide(files, {"people": FAMILY[:2]}).reasons[1:]
    assert [(each["citation"], each["results"]) for each in reasons] == [("Act", {"n": 1}), (citation, {"n": 2})]


def test_a_reason_does_not_say_whose_sensitive_fact_decided_the_case():
    result = decide(pack(PEOPLE, rule('all(p.status == "citizen" for p in people)')), {"people": FAMILY})
    assert result.outcome == "ineligible"
    assert "ann" not in jsonio.dumps(result.reasons).decode()
    assert b'"subject":"ann"' in bytes(result.steps)

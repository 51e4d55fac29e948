"""Who is asking, whose record it is, and which action is meant."""

import pytest
from msgspec.structs import replace

from rules import loader
from schemas import jsonio
from schemas.errors import Refused
from schemas.evaluation import SECOND_READING
from schemas.outside import Answer, Need
from schemas.structure import FIRST_IS_DEFAULT
from tests.support.native import NOW, decide, errors, interpreted, pack, rule

ORDERS = {
    "own": {"owner": "ann", "total": "20", "lines": ["a", "b", "b"]},
    "other": {"owner": "bob", "total": "812.34", "lines": []},
    "nobody's": {"owner": None, "total": "5", "lines": []},
    "blank": {"owner": " ", "total": "5", "lines": []},
}
SOURCE = '<source name="orders"><param name="id">order</param></source>'
OWNER = rule("owner == customer", id="OWNER", priority=9, more='access="true"')


def shop(access=OWNER, customer="", event='<event name="A"/>', more=""):
    return pack(
        f'<condition name="customer" type="STRING" from="subject_id" {customer}/>',
        '<condition name="order" type="STRING"/>',
        f'<condition name="owner" type="STRING">{SOURCE}</condition>',
        f'<condition name="total" type="AMOUNT">{SOURCE}</condition>',
        f'<condition name="lines" type="LIST"><item type="STRING"/>{SOURCE}</condition>',
        rule("refund = total\neligible = total < 100 and count(lines) > 0", id="REFUND"),
        '<output name="refund"/><output name="allowed" outcome="true"/>',
        event + access + more,
    )


def from_the_book(call):
    return ("ok", ORDERS[call.params["id"]]) if call.params["id"] in ORDERS else ("not_found", {})


def settle(files, facts, subject="ann", source=from_the_book, verdict=None, **options):
    """The evaluation, on which the compiled function and the interpreter must agree."""
    program, answers = loader.load(files), []
    case = program.validate(facts, now=NOW, subject=subject, **options)
    while isinstance(result := program.evaluate(case, answers, verdict), Need):
        answers += [Answer(call, source(call)[0], NOW, source(call)[1]) for call in result.calls]
    assert jsonio.dumps(interpreted(files).evaluate(case, answers, verdict)) == jsonio.dumps(result)
    return result


def is_denial(result):
    return result.access_denied and jsonio.dumps(replace(result, access_denied=None, steps=[])) == (
        b'{"outcome":"ineligible","steps":[]}'
    )


def test_the_owner_is_decided_by_the_other_rules():
    result = settle(shop(), {"order": "own"})
    assert (result.outcome, result.outputs) == ("eligible", {"refund": "20", "allowed": True})


@pytest.mark.parametrize(
    ("order", "subject", "cause"),
    [
        ("other", "ann", "OWNER is false."),
        ("absent", "ann", "The source orders has no such record."),
        ("nobody's", "ann", "The source orders has no such record."),
        ("blank", "ann", "The source orders has no such record."),
        ("own", "", "The request names no subject."),
    ],
)
def test_a_denial_holds_only_its_cause_whatever_else_the_pack_would_say(order, subject, cause):
    files = shop(event='<event name="A"><review when="total > 500" showOutputs="true">Large.</review></event>')
    result = settle(files, {"order": order, "expected_owner": "eve", "expected_total": 1}, subject)
    assert is_denial(result) and result.access_denied == cause


def test_neither_a_missing_fact_nor_an_error_tells_a_record_from_none():
    either = shop(rule("owner == customer or a == total", id="OWNER", priority=9, more='access="true"'))
    results = [settle(either, {"order": order}) for order in ("other", "absent")]
    assert results[0] == results[1] and results[0].missing == ["a"]
    faulty = shop(rule("round_up(total / a) > 0 and owner == customer", id="O", priority=9, more='access="true"'))
    assert is_denial(settle(faulty, {"order": "other", "a": 0}))


def test_access_at_a_later_event_still_comes_first():
    events = '<event name="A" entry="true"><review when="total > 500">Large.</review></event><event name="B"/>'
    later = rule("owner == customer", id="OWNER", event="B", more='access="true"')
    lead = '<rule id="ON" priority="2" appliesToEvent="A" eventTrigger="B">{}</rule>'
    assert is_denial(settle(shop(later, event=events, more=lead.format("")), {"order": "other"}))
    (error,) = errors(shop(later, event=events, more=lead.format("<when>a > 0</when>")))
    assert "B may not be reached" in error


def test_a_failed_source_never_passes():
    def down(call):
        return ("ok", {"outcome": "eligible"}) if call.source == "old" else ("timeout", {})

    def under(policy, inner="", **options):
        files = shop(event=f'<event name="A" onFailure="{policy}">{inner}</event>')
        return settle(files, {"order": "other"}, source=down, **options)

    for policy, inner in (("skip", ""), ("dead-letter", ""), ("legacy", '<legacy source="old"/>')):
        with pytest.raises(Refused, match="ran out of time"):
            under(policy, inner)
    assert under("review").outcome == "needs_review"
    approved = under("review", verdict="approve")
    assert (approved.outcome, approved.missing) == ("undetermined", ["owner"])


@pytest.mark.parametrize("key", ["customer", "Customer"])
@pytest.mark.parametrize("assume", [False, True])
def test_the_subject_cannot_be_given_as_a_fact(key, assume):
    with pytest.raises(Refused, match="customer is the request's subject_id"):
        settle(shop(), {"order": "other", key: "bob"}, assume=assume)


def test_an_optional_subject_is_checked_only_where_it_is_named():
    files = shop(customer='optional="true"')
    without_owner = {name: value for name, value in ORDERS["own"].items() if name != "owner"}
    assert settle(files, {"order": "own"}, "", lambda _: ("ok", without_owner)).outcome == "eligible"
    assert is_denial(settle(files, {"order": "own"}, "bob"))
    with pytest.raises(Refused, match="no subject at all"):
        settle(files, {"order": "own"}, "None")


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ('<condition name="c" type="AMOUNT" from="subject_id"/>', "is a STRING"),
        ('<condition name="c" type="STRING" from="locale"/>', "must be one of: subject_id"),
        (f'<condition name="c" type="STRING" from="subject_id">{SOURCE}</condition>', "not from both"),
        (rule("x = 1", id="X", priority=3, more='access="true"'), "must give `eligible`"),
        (rule("true", id="X", priority=3, more='access="true"', inner='<dependsOn rule="REFUND"/>'), "runs first"),
        ('<event name="B" default="true"/>', "Only an entry event"),
    ],
)
def test_a_pack_that_misuses_them_is_refused(part, words):
    assert any(words in error for error in errors(shop(more=part)))


def actions(first="", second=""):
    events = f'<event name="A" entry="true" {first}/><event name="B" entry="true" {second}/>'
    return pack(events, rule("true"), rule("false", id="S", event="B"))


def test_a_request_names_its_event_unless_one_is_the_default():
    with pytest.raises(Refused, match="Use one of: A, B"):
        decide(actions())
    assert decide(actions(), event="B").events == decide(actions(second='default="true"')).events == ["B"]
    assert decide(actions() | {FIRST_IS_DEFAULT: b""}).events == ["A"]
    assert errors(actions('default="true"', 'default="true"')) == ["DUPLICATE_ID: A is already the default event."]


def test_a_sourced_fact_is_not_asked_for_except_in_a_stored_decision_or_a_what_if():
    files, facts = shop(access=""), {"order": "absent"}
    assert (settle(files, facts).outcome, settle(files, facts).missing) == ("undetermined", [])
    assert settle(files, facts, reading=SECOND_READING).missing == ["total", "lines"]
    assert settle(files, facts, assume=True).missing == ["total", "lines"]


@pytest.mark.parametrize(("claim", "differs"), [("bab", False), ("aab", True), ("ab", True)])
def test_a_claim_may_give_a_list_in_any_order(claim, differs):
    facts = {"order": "own", "expected_lines": list(claim)}
    assert bool(settle(shop(), facts).mismatches) is differs
    assert settle(shop(), facts, reading=SECOND_READING).mismatches


def test_a_sources_failure_names_its_cause():
    program = loader.load(shop())
    case = program.validate({"order": "own"}, now=NOW, subject="ann")
    failed = Answer(program.evaluate(case).calls[0], "invalid", NOW, detail="the query gave more than one row")
    with pytest.raises(Refused, match=r"cannot be read \(the query gave more than one row\)"):
        program.evaluate(case, [failed])


def test_a_called_program_needs_a_default_unless_its_caller_is_already_stored():
    caller = pack('<program name="q" pack="q" version="1"/>', rule("q({a: a, b: b}).eligible"))
    files = caller | {".imports/q/r.xml": actions()["r.xml"].replace(b'name="p"', b'name="q"')}
    (error,) = errors(files)
    assert 'Mark one of them default="true"' in error
    assert decide(files, {"a": 1, "b": 1}).outcome == "eligible"

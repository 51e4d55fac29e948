import pytest

from rules import loader
from schemas import jsonio
from schemas.errors import Refused
from schemas.outside import Answer
from tests.support.native import NOW, comparisons, decide, pack, rule


def fetched(name, source, param):
    origin = f'<source name="{source}"><param name="id">{param}</param></source>'
    return f'<condition name="{name}" type="AMOUNT">{origin}</condition>'


def sourced(policy, inner="", skipped=""):
    event = f'<event name="A" onFailure="{policy}">{inner}</event>'
    return loader.load(pack(fetched("w", "s", "a"), event, rule("w <= 100", inner=skipped)))


def settle(program, *replies, verdict=None, **claims):
    case, answers = program.validate({"a": 1} | claims, now=NOW), []
    for status, fields in replies:
        answers.append(Answer(program.evaluate(case, answers).calls[0], status, NOW, fields))
    return program.evaluate(case, answers, verdict)


def answered(*args, **options):
    result = settle(*args, **options)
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


@pytest.mark.parametrize(("elapsed_ms", "left_ms"), [(0, 1000), (350, 600), (5000, 100)])
def test_chained_sources_share_the_events_budget(elapsed_ms, left_ms):
    parts = fetched("v", "second", "w"), fetched("w", "first", "a"), '<event name="A" budgetMs="1000"/>', rule("v > 0")
    program = loader.load(pack(*parts))
    case = program.validate({"a": 1}, now=NOW)
    first = program.evaluate(case)
    answers = [Answer(first.calls[0], "ok", NOW, {"w": "7"}, elapsed_ms=elapsed_ms)]
    second = program.evaluate(case, answers)
    assert (first.calls[0].source, first.budget_ms) == ("first", 1000)
    assert (second.calls[0].params, second.budget_ms) == ({"id": "7.00"}, left_ms)
    assert program.evaluate(case, [*answers, Answer(second.calls[0], "ok", NOW, {"v": "1"})]).outcome == "eligible"


def test_no_source_is_asked_while_its_parameter_is_missing():
    assert settle(sourced("dead-letter"), a=None).missing == ["a"]


@pytest.mark.parametrize("claim", [{"w": 1}, {"expected_w": "rubbish"}])
def test_a_claim_is_compared_and_never_used(claim):
    assert answered(sourced("skip"), ("ok", {"w": "500"}), **claim) == ("ineligible", ["CLAIM_MISMATCH"])


CLOCKED = pack(rule("date_of(as_of_time) < 2026-01-01"), settings='clock="server"')


@pytest.mark.parametrize(
    ("as_of", "differs"),
    [("2026-03-10T07:04:00-05:00", False), ("2026-03-10", False), ("2026-03-10T12:06:00Z", True), ("2025-01-01", True)],
)
def test_under_the_server_clock_as_of_is_only_a_claim(as_of, differs):
    result = decide(CLOCKED, as_of=as_of)
    assert (result.outcome, [each.claimed for each in result.mismatches]) == ("ineligible", [as_of] * differs)


def test_a_what_if_may_set_the_clock():
    assert decide(CLOCKED, as_of="2025-01-01", assume=True).outcome == "eligible"


@pytest.mark.parametrize(
    ("verdict", "outcome"), [(None, "needs_review"), ("approve", "eligible"), ("deny", "ineligible")]
)
def test_a_verdict_resumes_a_review(verdict, outcome):
    program = sourced("skip", '<review when="w > 1">Look.</review>')
    assert answered(program, ("ok", {"w": "5"}), verdict=verdict)[0] == outcome


def test_a_review_gives_its_test_or_the_rules_that_lack_a_source_as_reasons():
    result = settle(sourced("skip", '<review when="w > 1" citation="Manual 7">Look.</review>'), ("ok", {"w": "5"}))
    assert [(each["rule_id"], each["citation"]) for each in result.reasons] == [("A-REVIEW", "Manual 7")]
    assert comparisons(result)[0]["text"] == "$4 over"
    assert [each["rule_id"] for each in settle(sourced("review"), ("timeout", {})).reasons] == ["R"]


def test_a_review_shows_no_sensitive_value():
    parts = '<condition name="s" type="AMOUNT" sensitive="true"/><event name="A"><review when="s > 1">Look.</review>'
    result = decide(pack(f"{parts}</event>", rule("true")), {"s": 7351})
    assert result.outcome == "needs_review"
    assert b"7351" not in jsonio.dumps(result.reasons)


def test_a_case_is_not_denied_while_a_missing_fact_might_send_it_to_a_person():
    files = pack('<event name="A"><review when="b > 0">Hardship.</review></event>', rule("a < 5"))
    results = [decide(files, {"a": 9, "b": b}) for b in (0, 1, None)]
    assert [(each.outcome, each.missing) for each in results] == [
        ("ineligible", []),
        ("needs_review", []),
        ("undetermined", ["b"]),
    ]

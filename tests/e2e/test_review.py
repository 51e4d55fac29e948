"""Human review on the real pipeline, through the commands that a reviewer uses."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from decisis.operations import review
from decisis.operations.access import Actor
from schemas.errors import Refused
from tests.e2e.test_framings import produce, published
from tests.support import checks, rollouts
from tests.support.checks import check, resolution


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    with checks.live(services, folder, fused=True) as pipeline:
        yield pipeline


def decisis(live, *arguments, status=0):
    code, out, err = rollouts.decisis(*arguments, settings=live and live.settings)
    assert code == status, out + err
    return err if status else out


def waiting(live, request_id, **fields):
    (result,) = live.decide([check(request_id, "Apply", "poor", size=6, **fields)])
    assert result["outcome"] == "needs_review"
    return result


def row_of(live, request_id):
    (row,) = live.sql("SELECT * FROM reviews WHERE request_id = {r:String}", {"r": request_id})
    return row


def test_a_case_is_listed_resolved_and_on_record_and_a_second_resolver_is_told_who_was_first(live):
    first = waiting(live, "o'case", tenant="albany", subject_id="case-7")
    waiting(live, "elsewhere")
    (listed,) = json.loads(decisis(live, "review", "list", "--tenant", "albany", "--json"))
    assert (listed["request_id"], listed["reason"]) == ("o'case", "A large household needs a visit.")

    command = ("review", "resolve", "o'case", "--tenant", "albany", "--verdict", "approve", "--json")
    ours = (*command, "--reviewer", "caseworker-1", "--note", "Visited", "--fact", "size=7")
    assert json.loads(decisis(live, *ours, "--dry-run")) == {"outcome": None, "would_ask": ["debts"]}
    assert row_of(live, "o'case")["status"] == "waiting"
    decided = json.loads(decisis(live, *ours))
    assert (decided["outcome"], decided["outputs"]) == ("eligible", {"award": "700.50"})
    assert decided["trace_id"] != first["trace_id"]

    row = row_of(live, "o'case")
    assert (row["status"], row["reviewer"], row["note"]) == ("resolved", "caseworker-1", "Visited")
    assert (row["corrected_facts"], row["resolution_trace_id"]) == ({"size": "7"}, decided["trace_id"])
    assert review.cases(Actor("a"), live.settings, tenant="albany", program=None, resolved=False, limit=9) == []
    assert "caseworker-1 was first" in decisis(live, *command, "--reviewer", "caseworker-2", status=1)


def test_a_resolution_has_the_key_and_headers_of_the_application(live):
    value = json.dumps(check("matched", "Apply", "poor", size=6)).encode()
    (sent,) = produce(live, {"value": value, "key": "k-7", "headers": [("correlation-id", "c-7")]})
    (first,) = live.wait([sent])
    (resolved,) = live.decide([resolution("matched")], "operators")

    assert (resolved["record"], first["record"]["key"]) == (first["record"], "k-7")
    found = sorted((result["outcome"], headers) for result, headers in published(live, "decisions", sent))
    assert found == [(outcome, {"correlation-id": b"c-7"}) for outcome in ("eligible", "needs_review")]


def test_of_reviewers_who_resolve_at_once_one_wins_and_the_others_learn_who(live):
    waiting(live, "raced")
    ruling = review.Ruling("deny", "No", {})

    def resolve(name):
        try:
            return review.resolve(Actor(name), live.settings, "default", "raced", None, ruling, 90)["outcome"]
        except Refused as refusal:
            return refusal.message.partition(":")[0]

    with ThreadPoolExecutor(4) as pool:
        told = sorted(pool.map(resolve, ["a", "b", "c", "a"]))
    assert told == [f"{row_of(live, 'raced')['reviewer']} was first"] * 3 + ["ineligible"]
    outcomes = [each["outcome"] for each in live.read("decisions") if each["request_id"] == "raced"]
    assert sorted(outcomes) == ["ineligible", "needs_review"]


@pytest.mark.parametrize("topic", ["intake", "interactive"])
def test_a_producer_cannot_approve_its_own_case(live, topic):
    waiting(live, f"own-{topic}")
    (refused,) = live.decide([resolution(f"own-{topic}")], topic)
    assert (refused["reason_code"], row_of(live, f"own-{topic}")["status"]) == ("REVIEW_NOT_ALLOWED", "waiting")


def test_a_refused_resolution_leaves_the_case_open(live):
    waiting(live, "slip")
    command = ("review", "resolve", "slip", "--reviewer", "caseworker-1", "--verdict", "approve")
    assert "The case still waits" in decisis(live, *command, "--fact", "size=none", status=1)
    (decided,) = live.decide([resolution("slip")], "operators")
    assert (decided["outcome"], decided["program"]) == ("eligible", "checks")


def test_a_denial_needs_a_reason_which_its_decision_carries_past_the_guardrail(live):
    waiting(live, "denied", metadata={"desk": "4"})
    command = ("review", "resolve", "denied", "--reviewer", "caseworker-1", "--verdict", "deny", "--json")
    assert "A denial needs a reason" in decisis(live, *command, status=1)
    (refused,) = live.decide([resolution("denied", "deny")], "operators")
    assert (refused["reason_code"], row_of(live, "denied")["status"]) == ("INCOMPLETE_REVIEW", "waiting")

    decisis(live, *command, "--note", "The deed is in the name of 987-65-4320.")
    sent = [each for each in live.read("decisions") if each["request_id"] == "denied"]
    (denial,) = (each for each in sent if each["outcome"] == "ineligible")
    assert (denial["denial_reason"], denial["metadata"]) == ("The deed is in the name of ***.", {"desk": "4"})


def test_an_approval_that_leaves_a_fact_missing_is_refused_and_uses_nothing_up(live):
    live.decide([check("no-answer", "Review", "errs")])
    command = ("review", "resolve", "no-answer", "--reviewer", "caseworker-1", "--verdict", "approve", "--json")
    for trial in (["--dry-run"], []):
        assert "for want of assets" in decisis(live, *command, *trial, status=1)
    assert row_of(live, "no-answer")["status"] == "waiting"
    decided = json.loads(decisis(live, *command, "--fact", "assets=5", "--note", "Statement seen"))
    assert (decided["outcome"], decided["denial_reason"]) == ("eligible", None)


def test_so_is_one_whose_fact_a_later_source_does_not_find(live):
    live.decide([check("later", "Apply", "poor", size=6)])
    (refused,) = live.decide([resolution("later", facts={"person": "unknown"})], "operators")
    assert (refused["reason_code"], row_of(live, "later")["status"]) == ("INCOMPLETE_REVIEW", "waiting")


def test_only_a_waiting_case_of_the_same_tenant_can_be_resolved(live):
    waiting(live, "theirs", tenant="buffalo")
    live.decide([check("settled", "Apply", "poor")])
    refused = live.decide([resolution("theirs"), resolution("settled")], "operators")
    assert [each["reason_code"] for each in refused] == ["NOTHING_TO_REVIEW"] * 2
    for request_id, words in {"theirs": "has no decision", "settled": "it is eligible"}.items():
        with pytest.raises(Refused, match=words):
            review.show(Actor("a"), live.settings, "default", request_id)


def test_a_document_is_shown_confirmed_and_then_reviewed_as_the_rules_ask(live):
    live.decide([check("form", "Apply", "poor", size=None, document="We are 8 at home.\x1b[2J")])
    assert "We are 8 at home.\\x1b[2J" in decisis(live, "review", "show", "form")
    (confirmed,) = live.decide([resolution("form", facts={"size": 8})], "operators")
    with pytest.raises(Refused, match=f"--trace {confirmed['trace_id']}"):
        review.show(Actor("a"), live.settings, "default", "form")
    command = ("review", "resolve", "form", "--reviewer", "caseworker-2", "--verdict", "approve", "--json")
    assert json.loads(decisis(live, *command, "--trace", confirmed["trace_id"]))["outputs"] == {"award": "800.50"}


def test_no_command_passes_a_cells_control_characters_to_the_terminal(live, tmp_path):
    cell, path = "x\x1b[2J\x9b\x07\u202e", tmp_path / "cells.csv"
    path.write_text(
        f"request_id,program,event,person,size,document,claims,metadata.{cell},{cell}\n"
        f"c-waits,checks,Apply,{cell},6,{cell},,{cell},\n"
        f"c-fact,checks,Apply,poor,{cell},,,,\n"
        f"c-column,checks,Apply,poor,2,,,,{cell}\n"
        f'c-key,checks,Apply,poor,2,,"{{""\x9b"": NaN}}",,\n'
        f"c-\u202e,\u202e,Apply,poor,2,,,,\n",
        encoding="utf-8",
    )
    (correction := tmp_path / "correction.json").write_text('{"\\u001b[2J": 1, "\\u001b[2J": 2}')
    for command in (
        ("decide", path),
        ("decide", path, "--metadata", "x2Jy"),
        ("submit", path, "--wait"),
        ("dlq", "replay", "c-fact", "--payload", correction, "--reason", "A test"),
        *(
            (*shown, *form)
            for form in ((), ("--json",))
            for shown in (("dlq", "list"), ("dlq", "show", "c-column"), ("review", "show", "c-waits"))
        ),
    ):
        _, out, err = rollouts.decisis(*command, settings=live.settings)
        assert re.search(r"\\(x1b|u001b|u202e)", out + err), command
        assert not re.search("[\x07\x1b\x9b\u202e]", out + err), command


def test_a_resolution_can_be_reproduced(live):
    first = waiting(live, "again")
    (decided,) = live.decide([resolution("again", facts={"assets": "12.50"})], "operators")
    assert (decided["ruleset"], decided["outputs"]) == (first["ruleset"], {"award": "600.50"})
    reproduced = json.loads(decisis(live, "audit", "reproduce", "--json"))["compared"]
    assert reproduced == len(live.sql("SELECT trace_id FROM eligibility_traces"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--fact", "size"), "NAME=VALUE"),
        (("--facts", "[1]"), "JSON object"),
        (("--reviewer", " "), "--reviewer is empty"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(options, words):
    assert words in decisis(None, "review", "resolve", "a", "--reviewer", "x", "--verdict", "deny", *options, status=2)


def test_approving_a_case_that_turns_on_a_provisional_figure_awards_the_stand_in_and_reproduces(live):
    member = {"id": "p1", "age": 70, "disabled": False, "student": "none", "immigration_status": "citizen"}
    member |= {"weekly_work_hours": 0, "income": [{"kind": "pension", "amount": 1300}]}
    expenses = {"shelter": 600, "utilities": ["heating_cooling"]}
    facts = {"state": "OH", "tanf": 0, "assets": 0, "expenses": expenses, "members": [member]}
    (first,) = live.decide([{"request_id": "estimate", "program": "snap-us", "as_of": "2026-11-10", "facts": facts}])
    assert (first["outcome"], checks.codes(first)) == ("needs_review", {"PROVISIONAL_FIGURE"})

    command = ("review", "resolve", "estimate", "--reviewer", "caseworker-1", "--verdict", "approve", "--json")
    decided = json.loads(decisis(live, *command))
    assert (decided["outcome"], checks.codes(decided)) == ("eligible", {"PROVISIONAL_FIGURE"})
    assert decided["outputs"] == first["outputs"]
    assert row_of(live, "estimate")["status"] == "resolved"
    decisis(live, "audit", "reproduce", "estimate")

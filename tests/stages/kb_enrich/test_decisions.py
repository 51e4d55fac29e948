import json
import re
import threading
from dataclasses import fields
from pathlib import Path

import msgspec
import pytest

from schemas.dialogue import DialogueSettings, FallbackReason
from schemas.envelope import Envelope
from schemas.errors import Unavailable
from schemas.results import trace_of
from schemas.trace import Trace
from stages import kb_enrich
from tests.support.model import hang
from tests.support.replies import BENEFIT, HEARING, VERDICT, Replier, question, snap
from tests.support.snap import adult, household, income

ROOT = Path(__file__).parents[3]
TRIP = {"reservation_id": "ZZ0001", "cabin": "basic_economy", "insurance": False, "any_segment_flown": False}
TRIP |= {"flight_cancelled_by_airline": False, "booked_at": "2026-03-09T08:59:59Z"}


class Failing:
    def __init__(self, search):
        self.search = search

    def cached(self, query):
        return None

    def prepare(self, query):
        pass

    def nearest(self, query):
        return ()

    def why_none(self, query):
        return None


def broken(query):
    raise Unavailable("down")


def hanging(query):
    threading.Event().wait(30)


def test_an_approval_gives_verdict_amount_margin_and_notice_and_cites_a_passage_without_quoting_it(replier):
    reply = replier.reply(snap())
    assert reply.text.startswith(f"{VERDICT} {BENEFIT}") and HEARING in reply.text
    assert "is $2,400, which is $932 under New York's limit of $3,332." in reply.text
    (cited,) = reply.decision["citations"]
    assert cited["passage_id"] == "snap-ny/benefit" and not re.search("CFR|Source|one or two|minimum", reply.text)
    assert {VERDICT, BENEFIT, HEARING} <= set(reply.enriched.required)


def test_a_denial_says_by_how_much_even_a_cent(replier):
    text = replier.reply(snap(earned_income="3332.01")).text
    assert text.startswith("Your household is not eligible for SNAP.") and HEARING in text
    assert "$3,332.01, which is $0.01 over New York's limit of $3,332" in text and "monthly benefit is" not in text


def test_a_household_that_passes_but_computes_to_nothing_is_told_so(replier):
    reply = replier.reply(snap(earned_income="4400", elderly_or_disabled=True, shelter_cost=0, utility_class="none"))
    assert reply.decision["outcome"] == "ineligible" and "brings the benefit down to $0" in reply.text


def test_a_provisional_figure_is_a_required_notice(replier):
    facts = household(adult(income=income(wages=1200)), state="IL")
    reply = replier.reply({"program": "snap-us", "as_of": "2026-11-02", "facts": facts})
    assert any("confirm a figure for your state" in line for line in reply.enriched.required)


def test_spanish_gets_spanish_templates_and_passages(replier):
    reply = replier.reply(snap(), locale="es-US")
    assert reply.text.startswith("Su hogar es elegible para SNAP. Su beneficio mensual es de $494.")
    assert reply.cited and "audiencia imparcial" in reply.text and " the " not in reply.text


def test_missing_facts_start_a_short_guided_flow(replier):
    reply = replier.reply({"program": "snap-ny", "as_of": "2026-03-10", "facts": {"household_size": 3}})
    assert (reply.decision["outcome"], reply.trace["mode"]) == ("undetermined", "micro_flow")
    assert reply.text.count("?") == 3 and "How many people" not in reply.text
    asked, named = reply.text.split("We also need to know: ")
    assert "earn from work" in asked and "earnings" not in named and "monthly medical costs" in named
    assert (reply.cited, reply.fallback) == ([], None)


@pytest.mark.parametrize(
    ("age", "income", "words"),
    [(30, 2489, "which is exactly at the limit of $2,489 for adults"), (70, 100, "adults under 65, and you are 70")],
)
def test_a_medicaid_reply_names_the_group_or_says_that_there_is_none(replier, age, income, words):
    facts = {"age": age, "pregnant": False, "parent": False, "lives_with_parent": False, "household_size": 2}
    request = {"program": "medicaid-ny", "as_of": "2026-03-10", "facts": facts | {"monthly_magi": income}}
    assert words in replier.reply(request).text


def test_an_airline_refusal_says_why_and_what_the_policy_allows():
    text = Replier(assume=True).reply({"program": "airline", "as_of": "2026-03-10T09:00:00Z", "facts": TRIP}).text
    assert text.startswith("This reservation cannot be cancelled.")
    assert "1 second" in text and "travel insurance" in text and "You can cancel only" in text
    assert not re.search(r"\b(buy|purchase|add|change|upgrade)\b", text)


def test_a_passage_is_quoted_only_if_it_answers_the_requests_question(replier):
    assert "Source: " in replier.reply(snap(), question="Do my savings count?").text
    assert replier.reply(snap(), question="Who won the football?").text == replier.reply(snap()).text


def test_a_decisions_reply_does_not_wait_even_on_a_date_that_the_worker_has_not_seen(replier):
    envelope = replier.reply(snap(), as_of="2025-05-17").envelope
    again = kb_enrich.build(Replier().ports)(envelope)
    assert isinstance(again, Envelope) and again.enriched == envelope.enriched


@pytest.mark.parametrize(
    ("search", "code"), [(lambda query: [], "KB_NO_HIT"), (broken, "KB_ERROR"), (hanging, "KB_TIMEOUT")]
)
def test_a_search_that_fails_changes_neither_the_decision_nor_the_notices(replier, search, code):
    failing = Replier(knowledge=Failing(search), tool_timeout_ms=200)
    reply, usual = failing.reply(snap()), replier.reply(snap())
    assert (reply.fallback, reply.trace["kb_hit"], reply.cited) == (code, False, [])
    assert reply.envelope.evaluated == usual.envelope.evaluated and reply.enriched.required == usual.enriched.required
    assert reply.trace["timeout_profile"]["timed_out"] == (code == "KB_TIMEOUT")
    answer = failing.reply(question("Do savings count?"))
    assert (answer.fallback, answer.decision["outcome"]) == (code, "answered") and "I could not" in answer.text


def test_an_interactive_turn_runs_from_its_arrival_and_a_backlog_changes_nothing():
    assert Replier().reply(question("Do savings count?"), channel="interactive", age=9).fallback == "TURN_TIMEOUT"
    assert Replier().reply(question("Do savings count?"), channel="intake", age=9000).fallback is None
    late = Replier(knowledge=Failing(hanging)).reply(snap(), channel="interactive", age=7.4)
    assert late.fallback == "TURN_TIMEOUT" and late.text.startswith(VERDICT)


@pytest.mark.parametrize(
    "setting",
    [
        {"tool_timeout_ms": 2001},
        {"turn_timeout_ms": 8001},
        {"max_rounds": 2},
        {"max_rounds": 6},
        {"tool_timeout_ms": 0},
    ],
)
def test_a_setting_past_its_limit_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        DialogueSettings(**setting)


def test_the_trace_has_every_field_of_the_dialogue_route(replier):
    assert replier.reply(snap()).enriched.report() == {
        "mode": "fixed",
        "intent": "decision",
        "handover": None,
        "kb_tool_called": True,
        "kb_hit": True,
        "fallback_reason_code": None,
        "interrupt_consumed": False,
        "react_iterations": 0,
        "timeout_profile": {"tool_timeout_ms": 2000, "turn_timeout_ms": 8000, "timed_out": False},
        "tools_used": ["search_knowledge"],
        "tool_calls": [{"tool": "search_knowledge", "status": "ok"}],
    }


def test_a_model_arranges_the_clauses_sees_no_fact_and_can_lose_none(server):
    server.says("Good news! {verdict1}. {result1} " + BENEFIT + " Here is why: {reason1}")
    reply = Replier(server).reply(snap(assets="777"), subject_id="case-77")
    assert (
        reply.text.startswith(f"Good news! {VERDICT} {BENEFIT} Here is why: Your monthly income")
        and HEARING in reply.text
    )
    assert (reply.trace["mode"], reply.fallback, reply.trace["guardrail_triggered"]) == ("agent", None, False)
    (call,) = msgspec.json.decode(msgspec.json.encode(trace_of(reply.envelope)), type=Trace).enriched.model_calls
    assert call.output.startswith("Good news!") and not re.search("777|case-77|1,?300", str(server.requests))


@pytest.mark.parametrize(
    ("behaviour", "code"),
    [
        (lambda h: h.complete("{verdict1}", "length"), "MODEL_CUT"),
        (hang, "MODEL_TIMEOUT"),
        (lambda h: h.reply(b"", 500), "MODEL_UNAVAILABLE"),
        ("{verdict1} {assets}", "MODEL_MALFORMED"),
        ("{verdict1}" * 1000, "MODEL_MALFORMED"),
        ("{verdict1} Your income of $3,332 is less than $2,400.", "REPLY_DISAGREED"),
    ],
)
def test_cut_late_malformed_or_false_output_gives_way_to_the_template(replier, server, behaviour, code):
    server.says(behaviour)
    reply = Replier(server, model_timeout_ms=300 if behaviour is hang else 6000).reply(snap())
    assert (reply.text, reply.fallback, reply.trace["mode"]) == (replier.reply(snap()).text, code, "fixed")
    assert len(reply.enriched.model_calls) == 1


def test_a_tenant_can_keep_its_replies_from_the_model(server):
    replier = Replier(server, reword=False, answer=False)
    assert replier.reply(snap()).fallback is replier.reply(question("Do savings count?")).fallback is None
    assert not server.requests


def test_a_cer_pack_with_no_templates_is_explained_period_by_period():
    pack = ROOT / "examples/cer-household"
    reply = Replier(rules=[pack]).reply(json.loads((pack / "request.json").read_text()))
    assert "the one given first is for" in reply.text and len(reply.decision["periods"]) > 1
    assert "From February 1, 2026 to March 31, 2026: not eligible." in reply.enriched.required


def test_the_manual_names_every_setting_and_reason_code():
    manual = (ROOT / "docs/replies.md").read_text(encoding="utf-8")
    names = [*FallbackReason, *(field.name for field in fields(DialogueSettings))]
    assert [name for name in names if f"`{name}`" not in manual] == []

"""The condition-validate and rule-evaluate stages, on the real engine and gateway, with the archive in memory."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from infra.gateway import from_file
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused, Unavailable
from schemas.jsonio import dumps
from schemas.model import ModelCall
from schemas.results import trace_of
from stages import condition_validate, rule_evaluate
from stages.order import STAGES
from stages.parse import parse
from tests.support import checks
from tests.support.checks import check, resolution
from tests.support.sources import SourceServer

NOW = datetime(2026, 3, 10, 15, tzinfo=UTC)
LATER = NOW + timedelta(days=400)


class Decider(LocalPorts):
    """Decides requests, keeps their traces, and checks that each can be made again from them."""

    def __init__(self, folder, server):
        super().__init__([checks.write_pack(folder / "checks")])
        self.server = server
        self.gateway = from_file(checks.write_sources(folder / "sources.toml", server))
        self.model = None
        self.traces = {}
        self.archive = self

    def trace(self, trace_id):
        return self.traces.get(trace_id)

    def decide(self, *requests, channel=None):
        channel = channel or ("operators" if "review" in requests[0] else "intake")
        at = LATER if "review" in requests[0] else NOW
        chain = StageRunner(STAGES, self)
        done = chain.run([Envelope(Origin("0:0:0", at, dumps(request), channel=channel)) for request in requests])
        chain.close()
        for envelope in done:
            if envelope.refusal is None and envelope.validated.ruleset:
                trace = self.traces[envelope.identity.trace_id] = trace_of(envelope)
                assert dumps(self.redo(trace)) == dumps((trace.validated.case, trace.evaluated.evaluation))
        return done[0] if len(done) == 1 else done

    def redo(self, trace):
        program = self.catalog.pinned(trace.validated.ruleset["hash"])
        return rule_evaluate.redo(program, trace, trace.review and self.trace(trace.review.resolves))


class Reads:
    """A model that proposes one household size."""

    def __init__(self, size):
        self.output = json.dumps({"facts": [{"name": "size", "value": str(size), "quote": f"We are {size}"}]})

    def complete(self, purpose, messages, **_):
        return ModelCall(purpose, "scripted", "ok", NOW, list(messages), self.output if purpose == "extract" else "")


@pytest.fixture
def decider(tmp_path):
    with SourceServer(checks.behave) as server:
        started = Decider(tmp_path, server)
        yield started
        started.gateway.close()


def verdict(envelope):
    assert envelope.refusal is None
    return envelope.evaluated.evaluation.outcome, envelope.evaluated.evaluation.outputs.get("award")


def test_an_unknown_program_is_refused_with_the_nearest_name(decider):
    refusal = decider.decide({"request_id": "a", "program": "snap_ny"}).refusal
    assert (refusal.stage, refusal.reason_code) == ("condition-validate", "UNKNOWN_PROGRAM")
    assert "Did you mean 'snap-ny'?" in refusal.message


def test_an_open_question_pins_nothing_and_is_answered(decider):
    envelope = decider.decide({"request_id": "a", "question": "What is SNAP?"})
    assert (envelope.validated.ruleset, verdict(envelope)) == (None, ("answered", None))


def test_a_request_that_needs_no_source_is_decided_at_once_and_makes_no_gateway():
    ports = LocalPorts()
    envelope = parse(Envelope(Origin("0:0:0", NOW, dumps({"request_id": "a", "program": "snap-ny"}))))
    envelope = rule_evaluate.build(ports)(condition_validate.build(ports)(envelope))
    assert verdict(envelope)[0] == "undetermined"
    assert "gateway" not in vars(ports)


def test_each_event_fetches_its_own_facts_and_only_if_it_is_reached(decider):
    through, stopped = decider.decide(check("a", "Apply", "poor"), check("b", "Apply", "poor", size=6))
    assert verdict(through) == ("eligible", "200.50")
    calls = [[(a.call.source, a.call.rule_id) for a in each.evaluated.answers] for each in (through, stopped)]
    assert calls == [[("registry", "APPLY"), ("debts", "AWARD")], [("registry", "APPLY")]]


def test_a_slow_call_does_not_hold_up_the_calls_of_the_rest_of_its_batch(decider):
    others_finished = threading.Semaphore(0)

    def behave(exchange):
        if exchange.path == "/registry/rich":
            assert all(others_finished.acquire(timeout=15) for _ in range(5))
        elif exchange.path == "/debts/poor":
            others_finished.release()
        checks.behave(exchange)

    decider.server.behaviour = behave
    slow, *rest = decider.decide(check("slow", "Apply", "rich"), *(check(f"r{n}", "Apply", "poor") for n in range(5)))
    assert [verdict(each)[0] for each in (slow, *rest)] == ["ineligible"] + ["eligible"] * 5


def test_redo_reads_the_input_and_the_answers_and_says_when_one_is_lacking(decider):
    trace = trace_of(decider.decide(check("a", "Apply", "poor")))
    assert decider.redo(replace(trace, input=trace.input.replace('"size":2', '"size":3')))[1].outputs == {
        "award": "300.50"
    }
    with pytest.raises(Refused, match="debts"):
        decider.redo(replace(trace, evaluated=replace(trace.evaluated, answers=trace.evaluated.answers[:1])))


def test_a_resolution_inherits_the_time_the_claims_and_the_answers_and_makes_only_the_later_calls(decider):
    first = decider.decide(check("a", "Apply", "poor", size=6, subject_id="case-7", claims={"assets": "5"}))
    assert first.evaluated.evaluation.review_reason == "A large household needs a visit."
    second = decider.decide(resolution("a"))
    assert verdict(second) == ("eligible", "600.50")
    assert second.validated.case == first.validated.case
    assert [mismatch.name for mismatch in second.evaluated.evaluation.mismatches] == ["assets"]
    assert [sent.path for sent in decider.server.received] == ["/registry/poor", "/debts/poor"]
    assert (second.identity.program, second.identity.subject_id) == ("checks", "case-7")


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        ({"verdict": "deny", "note": "No deed"}, ("ineligible", None)),
        ({"facts": {"C-SIZE": "7"}}, ("eligible", "700.50")),
        ({"facts": {"assets": "$2,000.01"}}, ("ineligible", "600.50")),
    ],
)
def test_a_verdict_and_corrected_facts_decide_the_resolution(decider, review, expected):
    decider.decide(check("a", "Apply", "poor", size=6))
    resolved = decider.decide(resolution("a", **review))
    assert verdict(resolved) == expected
    assert (resolved.validated.case.as_of, resolved.validated.case.assumed) == ("2026-03-10", False)
    assert resolved.evaluated.evaluation.warnings == []


def test_a_resolution_keeps_the_rule_set_of_its_case_when_another_has_gone_live(decider, tmp_path, monkeypatch):
    first = decider.decide(check("a", "Apply", "poor", size=6))
    newer = LocalPorts([checks.write_pack(tmp_path / "newer", version="2.0.0", each=999)]).catalog
    monkeypatch.setattr(decider.catalog, "live", newer.live)
    resolved = decider.decide(resolution("a"))
    assert (resolved.validated.ruleset, verdict(resolved)) == (first.validated.ruleset, ("eligible", "600.50"))


def test_a_reviewer_can_withdraw_a_fact(decider):
    decider.decide(check("a", "Review", "errs"))
    resolved = decider.decide(resolution("a", facts={"size": None, "assets": 5}))
    assert resolved.validated.case.facts == {"person": "errs", "assets": "5.00"}


def test_a_resolution_comes_back_with_its_cases_metadata_and_its_own(decider):
    decider.decide(check("a", "Apply", "poor", size=6, metadata={"batch": "7", "desk": "north"}))
    resolved = decider.decide(resolution("a") | {"metadata": {"desk": "south"}})
    assert trace_of(resolved).metadata == {"batch": "7", "desk": "south"}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"outputs": {"awrd": 1}}, "legacy_result.outputs.awrd is not a known field. The nearest known name is award."),
        ({"outcome": "eligible", "amount": 1}, "legacy_result.amount is not a known field."),
        ({"Outcome": "eligible", "Award": 1, "outputs": {"eligible": True}}, None),
    ],
)
def test_a_legacy_result_may_give_only_the_programs_outputs(decider, result, words):
    refusal = decider.decide(check("a", "Apply", "poor", legacy_result=result)).refusal
    assert (
        refusal is None if words is None else (refusal.reason_code, words in refusal.message) == ("UNKNOWN_FIELD", True)
    )


def test_approving_a_case_whose_source_failed_never_passes_it_without_the_fact(decider):
    assert verdict(decider.decide(check("a", "Review", "errs")))[0] == "needs_review"
    refusal = decider.decide(resolution("a")).refusal
    assert (refusal.reason_code, "for want of assets" in refusal.message) == ("INCOMPLETE_REVIEW", True)
    assert verdict(decider.decide(resolution("a", facts={"assets": 5})))[0] == "eligible"


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        (resolution("nobody"), "NOTHING_TO_REVIEW", "no stored decision"),
        (resolution("a", tenant="other"), "NOTHING_TO_REVIEW", "no stored decision"),
        (resolution("settled"), "NOTHING_TO_REVIEW", "outcome is eligible"),
        (resolution("a") | {"program": "snap-ny"}, "NOTHING_TO_REVIEW", "not a case of snap-ny"),
        (resolution("a") | {"facts": {"size": 1}}, "INVALID_REQUEST", "review.facts"),
        (resolution("a") | {"as_of": "2020-01-01"}, "INVALID_REQUEST", "inherits"),
        (resolution("a", facts={"sise": 1}), "UNKNOWN_FACT", "Did you mean size?"),
        (resolution("a", "deny"), "INCOMPLETE_REVIEW", "A denial needs a reason"),
        (resolution("a", "deny", note=" - "), "INCOMPLETE_REVIEW", "A denial needs a reason"),
        (resolution("a", facts={"person": None}), "INCOMPLETE_REVIEW", "for want of person"),
        (resolution("a", facts={"size": 0}), "INVALID_FACT", "size"),
        (resolution("a", facts={"size": 1, "C-SIZE": 2}), "DUPLICATE_KEY", "twice"),
    ],
)
def test_a_faulty_resolution_is_refused_with_its_cause(decider, request_, code, words):
    decider.decide(check("a", "Apply", "poor", size=6), check("settled", "Apply", "poor"))
    refusal = decider.decide(request_).refusal
    assert refusal.reason_code == code
    assert words in refusal.message


def test_another_tenants_trace_is_not_resolved_even_if_the_archive_hands_it_over(decider):
    theirs = trace_of(decider.decide(check("a", "Apply", "poor", size=6, tenant="other")))
    decider.trace = lambda _: theirs
    assert decider.decide(resolution("a")).refusal.reason_code == "NOTHING_TO_REVIEW"


def test_a_resolution_waits_while_the_archive_is_down(decider):
    def down(_):
        raise Unavailable("ClickHouse is down.")

    decider.trace = down
    with pytest.raises(Unavailable):
        decider.decide(resolution("a"))


def test_with_no_model_a_document_goes_to_review_and_the_reviewer_enters_its_facts(decider):
    first = decider.decide(check("a", "Apply", "poor", size=None, document="We are 3 at home."))
    assert (verdict(first)[0], first.evaluated.extraction.facts, decider.server.received) == ("needs_review", [], [])
    assert decider.decide(resolution("a", facts={"assets": 1})).refusal.reason_code == "INVALID_FACT"
    assert verdict(decider.decide(resolution("a", "deny", note="No deed"))) == ("ineligible", None)
    assert verdict(decider.decide(resolution("a", facts={"size": 3}))) == ("eligible", "300.50")


def test_proposed_facts_are_recorded_with_their_quotes_and_count_only_once_approved(decider):
    decider.model = Reads(4)
    first = decider.decide(check("a", "Apply", "poor", size=None, document="We are 4 at home."))
    (proposed,) = first.evaluated.extraction.facts
    assert (proposed.name, proposed.value, proposed.quote) == ("size", 4, "We are 4")
    assert (verdict(first), first.validated.case.facts) == (("needs_review", None), {"person": "poor"})
    assert verdict(decider.decide(resolution("a"))) == ("eligible", "400.50")
    assert verdict(decider.decide(resolution("a", facts={"size": 1}))) == ("eligible", "100.50")


def test_an_impossible_proposal_blocks_an_approval_until_it_is_corrected_but_not_a_denial(decider):
    decider.model = Reads(99)
    decider.decide(check("a", "Apply", "poor", size=None, document="We are 99."))
    assert decider.decide(resolution("a")).refusal.reason_code == "INVALID_FACT"
    assert verdict(decider.decide(resolution("a", "deny", note="No deed")))[0] == "ineligible"
    assert verdict(decider.decide(resolution("a", facts={"C-SIZE": 2})))[0] == "eligible"


def test_confirming_a_document_does_not_wave_the_case_past_a_review_that_the_rules_ask_for(decider):
    decider.model = Reads(8)
    decider.decide(check("a", "Apply", "poor", size=None, document="We are 8.", subject_id="case-7"))
    confirmed = decider.decide(resolution("a"))
    assert confirmed.evaluated.evaluation.review_reason == "A large household needs a visit."
    assert verdict(decider.decide(resolution("a", resolves=confirmed.identity.trace_id))) == ("eligible", "800.50")

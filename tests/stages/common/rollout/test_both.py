"""All six stages during a rollout: who answers, and what is compared."""

from datetime import UTC, datetime

import pytest

from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from infra.gateway import from_file
from schemas.envelope import Envelope, Origin
from schemas.errors import Unavailable
from schemas.jsonio import dumps
from schemas.results import trace_of
from schemas.rollout import WHOLE, Legacy, Trial
from stages.order import STAGES
from stages.rule_evaluate import redo
from tests.support.grant import NARROWER, SOURCED, claim, grant
from tests.support.sources import SourceServer, answers, errs, hangs

NOW = datetime(2026, 3, 10, 15, tzinfo=UTC)
LIVE = grant(version="1.0.0")
OLD = {"outcome": "eligible", "outputs": {"award": "390.00"}}


class Rolling(LocalPorts):
    """Its own catalog. Every decision must come out the same when it is made again from its trace."""

    def __init__(self, candidate, share=0, *, live=LIVE, gateway=None, **terms):
        super().__init__()
        self.gateway, self.model, self._live = gateway, None, live
        self.programs = {each.ref["hash"]: each for each in (live, candidate)}
        self._trial = Trial(
            "r1", "canary" if share else "shadow", live.ref["hash"], candidate.ref["hash"], share, **terms
        )

    catalog = property(lambda self: self)

    def live(self, tenant):
        return {"grant": self._live}

    def trial(self, tenant, program):
        return self._trial

    def pinned(self, ruleset_hash):
        if ruleset_hash not in self.programs:
            raise Unavailable("ClickHouse is down.")
        return self.programs[ruleset_hash]

    def decide(self, *requests):
        chain = StageRunner(STAGES, self)
        done = chain.run([Envelope(Origin("0:0:0", NOW, dumps(request))) for request in requests])
        chain.close()
        for trace in (trace_of(envelope) for envelope in done if envelope.refusal is None):
            again = redo(self.pinned(trace.validated.ruleset["hash"]), trace)
            assert dumps(again) == dumps((trace.validated.case, trace.evaluated.evaluation))
        return done[0] if len(done) == 1 else done


@pytest.fixture
def server(tmp_path):
    with SourceServer(answers({"bonus": 5})) as running:
        tables = (f'[sources.{name}]\nkind = "http"\nurl = "{running.url}/{name}"\n' for name in ("bonuses", "old"))
        (tmp_path / "sources.toml").write_text("version = 1\n" + "".join(tables))
        running.gateway = from_file(tmp_path / "sources.toml")
        yield running


def answer(envelope):
    """The version in the decision, and its award."""
    return envelope.validated.ruleset["version"], float(envelope.evaluated.evaluation.outputs["award"])


def found(envelope):
    comparison = envelope.evaluated.comparison
    return comparison.answered_by, comparison.matches, comparison.first_difference


def chosen(share, rollout_id="r1"):
    trial = Trial(rollout_id, "canary", "a", "b", share)
    return {number for number in range(10_000) if trial.chooses("default", "grant", f"case-{number}")}


def test_a_canary_takes_its_share_and_keeps_its_subjects_as_it_grows():
    few, more = chosen(WHOLE // 20), chosen(WHOLE // 4)

    assert 430 < len(few) < 570 and 2350 < len(more) < 2650
    assert few < more
    assert len(chosen(WHOLE)) == 10_000
    assert len(few & chosen(WHOLE // 20, "r2")) < 60, "the same families must not bear every canary"


def test_every_request_of_one_subject_gets_the_same_side():
    done = Rolling(grant(), WHOLE // 2).decide(*(claim(f"r{n}", subject_id=f"case-{n % 12}") for n in range(48)))
    sides = {(each.identity.subject_id, found(each)[0]) for each in done}

    assert len(sides) == 12
    assert {side for _, side in sides} == {"baseline", "candidate"}


def test_in_shadow_the_baseline_answers():
    done = Rolling(grant(deduction=150)).decide(claim("a"))

    assert answer(done) == ("1.0.0", 400)
    assert found(done) == ("baseline", False, "NET")
    assert float(done.evaluated.comparison.candidate_outputs["award"]) == 450


def test_in_a_canary_the_candidate_answers_and_the_baseline_is_compared():
    done = Rolling(grant(deduction=150), WHOLE, expected=("deduction",)).decide(claim("a"))

    assert answer(done) == ("2.0.0", 450)
    assert found(done) == ("candidate", False, "NET") and done.evaluated.comparison.expected


@pytest.mark.parametrize("share", [0, WHOLE])
@pytest.mark.parametrize(
    ("edit", "code"), [(NARROWER, "INVALID_FACT"), (("then large()", "then round_up(large() / (size - 6))"), "")]
)
def test_nobody_loses_a_decision_to_a_candidate_that_fails(share, edit, code):
    done = Rolling(grant(edit), share).decide(claim("a", size=6))

    assert answer(done) == ("1.0.0", 400)
    assert found(done)[:2] == ("baseline", False) and found(done)[2].startswith(f"candidate:{code}")


def test_what_only_the_candidate_accepts_is_refused_in_shadow_and_decided_in_a_canary():
    shadow, canary = (Rolling(grant(), share, live=grant(NARROWER, version="1.0.0")) for share in (0, WHOLE))

    assert shadow.decide(claim("a", size=6)).refusal.reason_code == "INVALID_FACT"
    assert found(canary.decide(claim("a", size=6))) == ("candidate", False, "baseline:INVALID_FACT")


def test_a_shadow_that_cannot_be_fetched_holds_nobody_up():
    rolling = Rolling(candidate := grant(deduction=150))
    del rolling.programs[candidate.ref["hash"]]
    done = rolling.decide(claim("a"))

    assert answer(done) == ("1.0.0", 400) and not done.evaluated.comparison.compared


def test_both_sides_share_one_answer_of_a_source(server):
    done = Rolling(grant(*SOURCED), live=grant(*SOURCED, version="1.0.0"), gateway=server.gateway).decide(claim("a"))

    assert found(done) == ("baseline", True, "")
    assert len(server.received) == 1


def test_a_shadow_makes_a_call_of_its_own_only_if_it_is_given_time(server):
    hurried = Rolling(grant(*SOURCED), gateway=server.gateway).decide(claim("a"))
    assert not hurried.evaluated.comparison.compared and not server.received

    patient = Rolling(grant(*SOURCED), gateway=server.gateway, wait_ms=20_000).decide(claim("a"))
    assert found(patient) == ("baseline", False, "EXTRA") and patient.evaluated.comparison.extra_calls == 1


def test_a_shadow_that_runs_out_of_time_is_no_mismatch(server):
    server.behaviour = hangs
    done = Rolling(grant(*SOURCED), gateway=server.gateway, wait_ms=50).decide(claim("a"))

    assert answer(done) == ("1.0.0", 400) and not done.evaluated.comparison.compared


def test_a_shadows_failed_calls_do_not_open_the_circuit_for_the_side_that_answers(server):
    server.behaviour = errs
    sourced = grant(*SOURCED)
    shadow = Rolling(sourced, gateway=server.gateway, wait_ms=20_000)
    last = [shadow.decide(claim(f"r{number}")) for number in range(8)][-1]
    assert [each.status for each in last.evaluated.answers] == ["circuit_open"]

    server.behaviour = answers({"bonus": 5})
    done = Rolling(LIVE, live=sourced, gateway=server.gateway).decide(claim("a"))
    assert [each.status for each in done.evaluated.answers] == ["ok"]
    assert not last.evaluated.comparison.compared


def test_the_legacy_result_answers_in_shadow_even_on_facts_that_the_rules_refuse():
    fine, odd = Rolling(LIVE, legacy=Legacy()).decide(
        claim("a", legacy_result=OLD), claim("b", size=0, legacy_result=OLD)
    )

    assert answer(fine) == answer(odd) == ("1.0.0", 390)
    assert [notice["code"] for notice in fine.evaluated.evaluation.warnings] == ["LEGACY_ANSWERED"]
    assert (found(fine), found(odd)) == (("baseline", False, "AWARD"), ("baseline", False, "candidate:INVALID_FACT"))


def test_no_rule_set_stands_in_for_a_legacy_result_that_is_missing():
    refusal = Rolling(LIVE, legacy=Legacy()).decide(claim("a")).refusal

    assert refusal.reason_code == "INVALID_REQUEST" and "legacy_result is missing" in refusal.message


def test_the_legacy_source_is_asked_only_for_a_request_without_a_result(server):
    server.behaviour = answers({"outcome": "eligible", "outputs": {"award": 400}})
    rolling = Rolling(LIVE, gateway=server.gateway, legacy=Legacy("old", 20_000))
    asked, brought = rolling.decide(claim("a", subject_id="case-1"), claim("b", legacy_result=OLD))

    assert (answer(asked), found(asked)) == (("1.0.0", 400), ("baseline", True, ""))
    assert answer(brought) == ("1.0.0", 390)
    (call,) = server.received
    assert "request_id=a" in call.path and "subject_id=case-1" in call.path


def test_a_failed_legacy_source_stops_only_the_requests_that_it_should_answer(server):
    server.behaviour = errs
    shadow, canary = (
        Rolling(LIVE, share, gateway=server.gateway, legacy=Legacy("old", 20_000)).decide(claim("a"))
        for share in (0, WHOLE)
    )

    assert shadow.refusal.reason_code == "SOURCE_UNAVAILABLE"
    assert answer(canary) == ("1.0.0", 400) and not canary.evaluated.comparison.compared


def test_a_live_comparison_expects_only_what_follows_from_the_planned_change():
    rolling = Rolling(LIVE, legacy=Legacy(), expected=("net",))
    sent = ({"outcome": "eligible", "net": 610, "award": award} for award in (390, 39))
    done = rolling.decide(*(claim(f"r{n}", legacy_result=each) for n, each in enumerate(sent)))

    comparisons = [each.evaluated.comparison for each in done]
    assert [(each.expected, each.first_difference) for each in comparisons] == [(True, "NET"), (False, "AWARD")]
    assert comparisons[1].differing == ("net", "award")

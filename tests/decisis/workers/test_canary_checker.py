"""When a canary is rolled back, and the rates that the dashboard gets."""

from datetime import UTC, datetime

import pytest
from prometheus_client import REGISTRY

from decisis.operations.rollout.figures import Figures
from decisis.operations.rollout.service import Overtaken
from decisis.runtime.rollout_state import Rollout, Start, State
from decisis.workers.monitor.canary_checker import CanaryChecker
from decisis.workers.monitor.window import Gauges, added, sums_of
from schemas.rollout import Counts

REF = {"name": "judged", "version": "1", "hash": "sha256:1"}
LABELS = {"tenant": "erie", "program": "judged"}


class FakeRolloutService:
    """One rollout, with the default threshold and minimum sample."""

    def __init__(self, phase="canary", stored=None, overtaken=False):
        signed = {"action_id": "a", "operator": "ana", "at": datetime.now(UTC)}
        terms = Start(rollout_id="r", baseline=REF, candidate=REF, **LABELS, **signed)
        self.state = State(rollouts={"r": Rollout(terms, terms, phase)})
        self.stored, self.overtaken, self.reasons, self.asked = stored, overtaken, [], []

    def figures(self, rollout, phase):
        self.asked.append(phase)
        return self.stored

    def rollback(self, rollout, reason, breach):
        if self.overtaken:
            raise Overtaken("The rollout is not a canary.")
        rollout.phase = "rolled_back"
        self.reasons.append(reason)


def sample(name):
    return REGISTRY.get_sample_value(name, LABELS)


@pytest.mark.parametrize(
    ("compared", "mismatched", "rolled_back"),
    [(999, 999, False), (1000, 0, False), (1000, 1, True), (20_000, 2, False), (20_000, 3, True), (19_999, 2, True)],
)
def test_a_canary_goes_once_it_has_its_sample_and_is_above_the_threshold(compared, mismatched, rolled_back):
    service = FakeRolloutService()
    CanaryChecker(service, 60).by_stream({"r": {"compared": compared, "mismatched": mismatched}})

    assert bool(service.reasons) is rolled_back


def test_a_rate_of_0_015_percent_is_stopped_once_and_the_reason_gives_the_figures():
    service, before = FakeRolloutService(), sample("decisis_rollbacks_total") or 0
    judge = CanaryChecker(service, 60)
    for _ in range(2):
        judge.by_stream({"r": {"compared": 20_000, "mismatched": 3}})

    assert service.reasons == ["3 of 20000 comparisons differ (0.015%), above the threshold of 0.01%"]
    assert sample("decisis_rollbacks_total") == before + 1


@pytest.mark.parametrize(("phase", "counted"), [("shadow", "r"), ("full", "r"), ("canary", "an-earlier-one")])
def test_only_a_canary_is_judged_and_only_by_its_own_counts(phase, counted):
    service = FakeRolloutService(phase)
    CanaryChecker(service, 60).by_stream({counted: {"compared": 5000, "mismatched": 5000}})

    assert service.reasons == []


def test_the_stored_figures_catch_what_the_stream_missed():
    service = FakeRolloutService(stored=Figures(5000, 4))
    CanaryChecker(service, 60).by_store()

    assert service.asked == ["canary"] and len(service.reasons) == 1


def test_clickhouse_is_asked_only_when_it_is_due():
    service = FakeRolloutService(stored=Figures(5000, 0))
    judge = CanaryChecker(service, 3600)
    judge.by_store()
    judge.by_store()

    assert len(service.asked) == 1


def test_a_rollback_that_an_operator_overtook_is_not_counted():
    before = sample("decisis_rollbacks_total") or 0
    CanaryChecker(FakeRolloutService(overtaken=True), 60).by_stream({"r": {"compared": 1000, "mismatched": 9}})

    assert sample("decisis_rollbacks_total") == before


def test_the_gauges_show_the_windows_rates_and_vanish_with_it():
    names = [f"agent_decision_{name}" for name in ("mismatch_rate", "fallback_rate", "guardrail_rate")]
    quiet = sums_of(Counts(**LABELS, decisions=100, fallbacks=10, latencies={10: 100}))
    rolling = sums_of(Counts(**LABELS, decisions=100, compared=50, mismatched=1, guarded=4, latencies={10: 89, 60: 11}))
    gauges = Gauges()

    gauges.show({("erie", "judged"): added(quiet, rolling)})
    assert [sample(name) for name in names] == [0.02, 0.05, 0.02]
    assert sample("agent_decision_latency_seconds") == pytest.approx(1.1**60 / 1000)
    gauges.show({("erie", "judged"): quiet})
    assert [sample(name) for name in names] == [None, 0.1, 0]
    gauges.show({})
    assert [sample(name) for name in (*names, "agent_decision_latency_seconds")] == [None] * 4

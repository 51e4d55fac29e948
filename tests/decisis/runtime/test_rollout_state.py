"""The fold of the control log: what answers after each step, and which of two racing steps is void."""

from datetime import UTC, datetime
from itertools import count
from random import Random

import msgspec
import pytest

from decisis.runtime.rollout_state import KINDS, Promote, Publish, Rollback, Start, State
from infra.kafka.control import ControlEvent
from schemas.errors import Unavailable
from schemas.rollout import WHOLE, Legacy
from schemas.trace import Action

NOW = datetime(2026, 3, 10, tzinfo=UTC)


def ref(version):
    return {"name": "grant", "version": version, "hash": f"sha256:{version}"}


class Log:
    """Each step returns why it was void, or None. The state is always read back from the encoded events."""

    def __init__(self):
        self.events, self._ids = [], count()
        for version in "123":
            self.take(Publish, **ref(version))

    @property
    def state(self):
        return State.of(self.events)

    def take(self, kind, **fields):
        step = kind(action_id=f"a{next(self._ids)}", operator="ana", at=NOW, **fields)
        name = next(name for name, each in KINDS.items() if each is kind)
        self.events.append(ControlEvent(name, msgspec.json.decode(msgspec.json.encode(step))))
        return self.state.void.get(step.action_id)

    def start(self, rollout_id, version, tenant="erie", baseline=None, **terms):
        sides = {"baseline": ref(baseline or self.live(tenant)), "candidate": ref(version)}
        return self.take(Start, rollout_id=rollout_id, tenant=tenant, program="grant", **sides, **terms)

    def promote(self, rollout_id, share=WHOLE, revision=None):
        revision = revision or self.state.rollouts[rollout_id].revision
        phase = "full" if share == WHOLE else "canary"
        return self.take(Promote, rollout_id=rollout_id, revision=revision, phase=phase, share=share)

    def rollback(self, rollout_id, **options):
        return self.take(Rollback, rollout_id=rollout_id, **options)

    def live(self, tenant="erie"):
        return self.state.live(tenant, "grant")["version"]

    def trial(self, tenant="erie"):
        rollout = self.state.in_force(tenant, "grant")
        return rollout and rollout.trial()


@pytest.fixture
def log():
    return Log()


def test_the_first_version_is_live_and_later_ones_wait(log):
    assert (log.live(), log.trial()) == ("1", None)
    assert [action.details["live"] for action in log.state.actions] == [True, False, False]


def test_a_published_version_never_changes(log):
    assert "other content" in log.take(Publish, **ref("2") | {"hash": "sha256:other"})
    assert log.state.published["grant"]["2"] == ref("2")


def test_a_rollout_goes_through_its_phases_for_its_tenant_alone(log):
    log.start("r", "2")
    assert (log.live(), log.trial().phase, log.trial().share) == ("1", "shadow", 0)
    log.promote("r", 500)
    assert (log.live(), log.trial().phase, log.trial().share) == ("1", "canary", 500)
    log.promote("r")
    assert (log.live(), log.trial()) == ("2", None)
    assert (log.live("albany"), log.trial("albany")) == ("1", None)


def test_rollbacks_undo_full_rollouts_from_the_latest_back(log):
    for name, version in (("r", "2"), ("s", "3")):
        log.start(name, version)
        log.promote(name)

    assert "later rollout" in log.rollback("r")
    assert (log.rollback("s"), log.live()) == (None, "2")
    assert (log.rollback("r"), log.live()) == (None, "1")


def test_a_tenants_own_rollout_comes_before_the_one_for_all(log):
    log.start("own", "3")
    log.start("all", "2", "*")
    log.promote("all")
    assert (log.live(), log.live("albany")) == ("1", "2")

    log.rollback("own")
    assert log.live() == "2"


@pytest.mark.parametrize("for_all", [None, 500, WHOLE])
def test_a_tenants_rollback_holds_though_the_same_version_is_rolled_out_for_all(log, for_all):
    log.start("own", "2")
    log.promote("own", 500)
    log.start("all", "2", "*")
    if for_all:
        log.promote("all", for_all)
    log.rollback("own", only_canary=True)
    log.promote("all")
    assert (log.live(), log.trial(), log.live("albany")) == ("1", None, "2")

    log.start("next", "3")
    log.rollback("next")
    assert (log.live(), log.trial()) == ("1", None)


def test_a_tenant_leaves_a_legacy_system_that_still_answers_for_the_rest(log):
    log.start("all", "1", "*", legacy=Legacy())
    log.start("own", "1", legacy=Legacy())
    log.rollback("own", to_rules=True)

    assert (log.trial(), log.trial("albany").legacy) == (None, Legacy())
    assert "already rolled back" in log.rollback("own", to_rules=True)


def test_steps_that_the_log_lost_are_taken_again_from_their_records_in_an_order_that_fits(log):
    saved = list(log.events)
    log.take(Publish, **ref("4"))
    log.start("r", "4", legacy=Legacy("old"), expected=("cap",), threshold="0.5")
    log.promote("r", 500)
    log.promote("r")
    recorded = msgspec.json.decode(msgspec.json.encode(log.state.actions), type=list[Action])

    events, misfits = State.of(saved).catch_up(recorded[::-1] * 2)
    assert (msgspec.json.encode(saved + events), misfits) == (msgspec.json.encode(log.events), [])
    assert log.state.catch_up(recorded) == ([], [])
    assert State.of(saved).catch_up(recorded[-1:]) == ([], recorded[-1:])


def test_a_promotion_that_lost_a_race_to_a_rollback_is_void(log):
    log.start("r", "2")
    log.promote("r", 500)
    log.rollback("r", only_canary=True, reason="too many differ")

    assert "too many differ" in log.promote("r", revision=2)
    assert (log.live(), log.trial()) == ("1", None)
    assert [action.action for action in log.state.actions[3:]] == ["shadow", "promote", "rollback"]


def test_the_monitors_late_rollback_leaves_a_full_rollout_alone(log):
    log.start("r", "2")
    log.promote("r")

    assert log.rollback("r", only_canary=True)
    assert log.live() == "2"


def test_of_two_operators_who_saw_the_same_state_the_first_wins(log):
    assert [log.start("r", "2"), bool(log.start("s", "3"))] == [None, True]
    assert [log.promote("r", 500, revision=1), bool(log.promote("r", revision=1))] == [None, True]
    log.promote("r")
    assert "no longer live" in log.start("t", "3", baseline="1")


def test_after_a_rollback_the_legacy_system_answers_until_it_is_left(log):
    log.start("r", "2", legacy=Legacy("old"))
    log.promote("r")
    assert log.trial() is None

    log.rollback("r")
    assert (log.trial().legacy, log.trial().phase) == (Legacy("old"), "shadow")
    log.rollback("r", to_rules=True)
    assert (log.live(), log.trial()) == ("1", None)


def test_an_unreadable_step_is_never_passed_over_but_another_kind_is(log):
    log.events.append(ControlEvent("passage", {}))
    assert log.live() == "1"

    log.events.append(ControlEvent("rollback", {}))
    with pytest.raises(Unavailable, match="rollback"):
        log.live()


@pytest.mark.parametrize("seed", range(10))
def test_whatever_the_order_only_a_version_promoted_to_full_and_not_undone_is_live(log, seed):
    random = Random(seed)
    log.start("r0", "2")
    for number in range(1, 30):
        tenant, target = random.choice(["erie", "*"]), random.choice(list(log.state.rollouts)[-3:])
        step = random.choice(["start", "promote", "rollback"])
        if step == "start":
            log.start(f"r{number}", random.choice("23"), tenant, legacy=random.choice([None, None, Legacy()]))
        elif step == "promote":
            log.promote(target, random.choice([500, WHOLE]))
        else:
            log.rollback(target, only_canary=random.random() < 0.3, to_rules=random.random() < 0.3)
        state = log.state
        assert len(state.actions) + len(state.void) == len(log.events)
        for_all = [each for each in state.rollouts.values() if each.terms.tenant == "*"]
        assert log.live("albany") == (["1"] + [r.terms.candidate["version"] for r in for_all if r.phase == "full"])[-1]
        assert sum(each.under_way for each in for_all) <= 1

"""Which live rule set a new release's shipped pack replaces."""

import pytest

from decisis.operations.rollout.shipped import FIRST_RELEASE, replaced_by
from decisis.runtime.packs import Packs
from decisis.runtime.rollout_state import Publish, State, Upgrade
from schemas.rollout import Legacy
from tests.decisis.runtime.test_rollout_state import Log, ref


@pytest.fixture
def log():
    """Version 1 was shipped, and 2 and 3 are an operator's."""
    log = Log()
    log.events[0].body["shipped"] = True
    return log


def upgrade(log, version):
    log.take(Publish, **ref(version), shipped=True)
    sides = {"baseline": ref(log.live("*")), "candidate": ref(version)}
    assert not log.take(Upgrade, rollout_id=version, tenant="*", program="grant", **sides)


def test_it_replaces_the_earlier_shipped_version_only(log):
    assert replaced_by(ref("9"), log.state) == ref("1")
    assert replaced_by(ref("1"), log.state) is None
    assert replaced_by(ref("9"), Log().state) is None, "the live version is the operator's own"
    assert replaced_by(ref("9"), State()) is None


@pytest.mark.parametrize(("version", "terms"), [("2", {}), ("1", {"legacy": Legacy()})])
def test_it_leaves_an_operators_rollout_in_every_phase(log, version, terms):
    log.start("r", version, "*", **terms)
    assert replaced_by(ref("9"), log.state) is None
    log.promote("r")
    assert replaced_by(ref("9"), log.state) is None
    log.rollback("r")
    assert replaced_by(ref("9"), log.state) == (None if terms else ref("1"))


def test_an_older_release_takes_nothing_back(log):
    upgrade(log, "8")
    assert (log.live(), log.trial()) == ("8", None)
    assert [replaced_by(ref(version), log.state) for version in "189"] == [None, None, ref("8")]


def test_a_restore_takes_an_upgrade_again_from_the_audit_trail(log):
    upgrade(log, "8")
    restored = State()
    restored.catch_up(log.state.actions)
    assert replaced_by(ref("9"), restored) == ref("8")


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_a_shipped_pack_that_has_changed_has_a_new_version(name):
    now = Packs()[name].ref
    assert (now["version"] == "1.0.0") == (now["hash"] == FIRST_RELEASE[name])

import pytest

from decisis.operations.access import Actor, Forbidden, authorize, local_actor

ALBANY = Actor("portal", "verified", "albany")


def test_an_actor_that_is_bound_to_a_tenant_acts_for_that_one_alone():
    authorize(ALBANY, "albany")
    for tenant in ("erie", "Albany", "", "*", None):
        with pytest.raises(Forbidden):
            authorize(ALBANY, tenant)


def test_whoever_runs_the_cli_is_taken_at_their_word_and_bound_to_no_tenant(monkeypatch):
    monkeypatch.setenv("LOGNAME", "kim")
    assert (local_actor(), local_actor("lee")) == (Actor("kim", "asserted", None), Actor("lee", "asserted", None))

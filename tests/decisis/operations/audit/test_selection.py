import pytest

from decisis.operations.access import Actor
from decisis.operations.audit.explain import show
from decisis.operations.audit.selection import Selection
from schemas.errors import UsageError
from tests.support.trail import visit


def why_none(trail, tenant, key):
    with pytest.raises(UsageError) as raised:
        list(show(Actor("auditor", tenant=tenant), trail.settings, Selection(tenant, key=key)))
    return str(raised.value)


def test_a_refused_request_is_pointed_out_to_its_own_tenant_alone(trail):
    (letter,) = trail.decide([visit("r-1", size="many", tenant="erie")])
    pointer = f"'r-1' was refused, not decided. See `decisis dlq show {letter.receipt}`."
    assert why_none(trail, "erie", "r-1") == why_none(trail, None, "r-1") == pointer
    assert why_none(trail, "albany", "r-1") == why_none(trail, "albany", "r-2").replace("r-2", "r-1")


def test_another_tenants_decision_of_the_same_id_does_not_hide_a_refusal(trail):
    trail.decide([visit("r-1", size="many", tenant="erie"), visit("r-1", tenant="albany")])
    assert "was refused" in why_none(trail, "erie", "r-1")


def test_a_history_is_of_one_request_or_one_person(trail):
    trail.decide([visit("r-1")])
    assert "or else --subject" in why_none(trail, None, None)

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from unittest.mock import MagicMock, Mock

import pytest

from decisis import operations
from decisis.operations import access
from decisis.operations.access import Actor, Forbidden, Grant, Permission, Role, authorize, local_actor
from decisis.operations.audit.questions import questions
from decisis.operations.filters import Filters
from infra.clickhouse.store import Store
from tests.support.staff import staff

ALBANY = Actor("portal", "verified", "albany")


def test_an_actor_that_is_bound_to_a_tenant_acts_for_that_one_alone():
    authorize(ALBANY, Permission.DECIDE, "albany")
    for tenant in ("erie", "Albany", "", "*", None):
        with pytest.raises(Forbidden):
            authorize(ALBANY, Permission.DECIDE, tenant)


def test_whoever_runs_the_cli_is_taken_at_their_word_and_bound_to_no_tenant(monkeypatch):
    monkeypatch.setenv("LOGNAME", "kim")
    assert (local_actor(), local_actor("lee")) == (Actor("kim", "asserted", None), Actor("lee", "asserted", None))


def _operations():
    """Every public function that takes the actor first, so that a new one is covered too."""
    for found in pkgutil.walk_packages(operations.__path__, "decisis.operations."):
        for name, function in inspect.getmembers(importlib.import_module(found.name), inspect.isfunction):
            is_own = function.__module__ == found.name and not name.startswith("_") and found.name != access.__name__
            if is_own and [*inspect.signature(function).parameters][:1] == ["actor"]:
                yield f"{found.name.removeprefix('decisis.operations.')}.{name}", function


OPERATIONS = dict(_operations())
OF_ERIE = MagicMock(tenant="erie")
NAMING_A_TENANT = {"tenant": "erie", "new": [OF_ERIE], "cases": [OF_ERIE]}
NAMING_A_TENANT |= dict.fromkeys(("selection", "filters", "asked", "decided", "person", "change"), OF_ERIE)


def _is_refused(operation, actor):
    """The servers are `None`, so an operation that turned to one first would fail in another way."""
    given = NAMING_A_TENANT | {"actor": actor, "permission": Permission.AUDIT, "settings": None, "ports": MagicMock()}
    given |= {"agreement": None, "name": questions(staff("auditor"))[0].name}
    parameters = inspect.signature(operation).parameters
    arguments = {name: given.get(name, MagicMock()) for name in parameters}
    for name, parameter in parameters.items():
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Filters):
            arguments[name] = parameter.annotation(tenant="erie")
    try:
        result = operation(**arguments)
        if isinstance(result, AbstractContextManager):
            result.__enter__()
        if isinstance(result, Iterator):
            next(result)
    except Forbidden:
        return True
    return False


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_refuses_someone_with_no_role_or_of_another_tenant_before_it_touches_anything(
    name, monkeypatch
):
    for login in ("writer", "auditor"):  # making a client asks the server nothing
        monkeypatch.setattr(Store, login, lambda _: Mock(spec=[], database="d"))
    operation = OPERATIONS[name]
    assert _is_refused(operation, staff())
    if NAMING_A_TENANT.keys() & inspect.signature(operation).parameters:
        assert _is_refused(operation, staff("admin", tenant="albany"))


def test_a_role_counts_only_for_its_own_tenant_and_a_binding_narrows_it():
    grants = frozenset({Grant(Role.REVIEWER, "albany"), Grant(Role.AUDITOR, "erie"), Grant(Role.OPERATOR)})
    kim = Actor("kim", "verified", None, grants)
    assert access.permitted_tenants(kim, Permission.READ_RECORDS) == {"albany", "erie"}
    assert access.permitted_tenants(kim, Permission.READ_STATUS) is None
    assert [access.may(kim, Permission.REVIEW, tenant) for tenant in ("albany", "erie", None)] == [True, False, False]
    bound = access.bind(kim, "erie", "X-Tenant-Id")
    assert access.permitted_tenants(bound, Permission.READ_STATUS) == {"erie"}
    assert not access.may_anywhere(bound, Permission.REVIEW)


def test_no_role_of_staff_reaches_the_servers_own_files():
    with pytest.raises(Forbidden, match="own logins"):
        authorize(staff(*access.STAFF_ROLES), Permission.HOST)

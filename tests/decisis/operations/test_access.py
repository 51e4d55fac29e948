import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from types import SimpleNamespace

import pytest

from decisis import operations
from decisis.operations import access
from decisis.operations.access import Actor, Forbidden, Permission, authorize, local_actor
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
                yield pytest.param(function, id=f"{found.name.removeprefix('decisis.operations.')}.{name}")


@pytest.mark.parametrize("operation", list(_operations()))
@pytest.mark.parametrize("actor", [staff("admin", tenant="albany"), staff()], ids=["of another tenant", "with no role"])
def test_every_operation_refuses_an_actor_before_it_touches_anything(operation, actor):
    of_erie = SimpleNamespace(tenant="erie")
    about = {"actor": actor, "tenant": "erie", "selection": of_erie, "asked": of_erie, "new": [of_erie], "rules": ()}
    about |= {"decided": of_erie, "cases": [of_erie], "person": of_erie, "change": of_erie}
    with pytest.raises(Forbidden):
        result = operation(**{name: about.get(name) for name in inspect.signature(operation).parameters})
        if isinstance(result, AbstractContextManager):
            result.__enter__()
        if isinstance(result, Iterator):
            next(result)

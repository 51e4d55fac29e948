"""What searches do while ClickHouse is down. `tests/e2e/test_cases.py` has them on the real one."""

import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from decisis.runtime import pipeline, store_searcher
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.store_searcher import StoreSearcher
from decisis.runtime.wiring import LocalPorts
from schemas.errors import Unavailable
from schemas.search import Find, Pause
from stages.order import STAGES
from tests.stages.test_contract import arriving
from tests.support.pipeline import application, eventually


@pytest.fixture
def store(monkeypatch):
    """It has a record for every key, once it is up."""
    state = SimpleNamespace(up=threading.Event(), failures=0)

    def results(_, column, keys, bodies):
        if not state.up.is_set():
            state.failures += 1
            raise Unavailable("down")
        return [SimpleNamespace(tenant="t", request_id=key) for key in keys]

    monkeypatch.setattr(store_searcher, "results", results)
    monkeypatch.setattr(store_searcher, "_MOST_AT_ONCE", 2)
    monkeypatch.setattr(store_searcher, "_LONGEST_PAUSE", 0.01)
    with closing(StoreSearcher(None, None)) as state.searcher:
        yield state


def search(key, seconds=0):
    while not (found := (yield Find("request_id", [key]))):
        if (yield Pause(seconds)) is None:
            return None
    return found[0].request_id


def test_an_outage_ends_no_search_and_each_then_gets_its_own_tenants_records(store):
    searches = [store.searcher.start(tenant, search(key)) for tenant, key in zip("ttttu", "abcda", strict=True)]
    eventually(lambda: store.failures > 5)
    assert not any(each.done() for each in searches)
    store.up.set()
    assert [each.result(30) for each in searches] == [*"abcd", None]


def test_what_is_stored_during_a_query_that_outlasts_the_wait_is_found(store, monkeypatch):
    answers = [[], [SimpleNamespace(tenant="t", request_id="a")]]
    monkeypatch.setattr(store_searcher, "results", lambda *_, **__: time.sleep(0.4) or answers.pop(0))
    assert store.searcher.start("t", search("a", seconds=0.3)).result(30) == "a"


def test_a_follow_up_is_decided_without_the_store(store, monkeypatch):
    monkeypatch.setattr(pipeline, "_OPTIONAL_SEARCH_SECONDS", 0)
    ports = LocalPorts()
    ports.searcher = store.searcher
    stages = StageRunner(STAGES[:3], ports)
    (waiting,) = stages.states([arriving(application("b", supersedes="a"))])
    eventually(waiting.is_ready)
    assert stages.finish(waiting).evaluated.evaluation.outcome == "eligible"
    assert waiting.searching.finding.cancelled()

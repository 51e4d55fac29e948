"""Searches in ClickHouse. One thread takes them all a step at a time, so a thousand cost as many queries as one."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from infra.clickhouse.results import results
from infra.clickhouse.store import Store
from infra.redis.tracker import Tracker
from schemas.errors import Unavailable
from schemas.search import Column, Find, Pause, Search
from schemas.trace import Record

_T = TypeVar("_T")

_MOST_AT_ONCE = 1000
"""Each may read a whole trace."""
_TICK = 0.1
_LONGEST_PAUSE = 1.0
_GAP = 0.015
"""Searches that come closer together than this are gathered, for up to a tick. A query costs far more than a key."""


@dataclass
class _Running:
    tenant: str
    search: Search[Any]
    future: Future[Any] = field(default_factory=Future)
    started: float = field(default_factory=time.monotonic)
    looked: float = 0
    """When its latest look began. Only one that began after its time was up may end it, however slow the queries."""
    due: float = 0
    asks: Find | None = None
    is_paused: bool = False


class StoreSearcher:
    """While ClickHouse is down a search waits, and its time begins again, so an outage refuses nothing."""

    has_all = True

    def __init__(self, store: Store, tracker: Tracker) -> None:
        self._store = store
        self._tracker = tracker
        self._new: SimpleQueue[_Running | None] = SimpleQueue()
        threading.Thread(target=self._work, name="searcher", daemon=True).start()

    def start(self, tenant: str, search: Search[_T]) -> Future[_T]:
        running = _Running(tenant, search)
        self._new.put(running)
        return running.future

    def has_received(self, trace_id: str) -> bool:
        try:
            return bool(self._tracker.states(trace_id))
        except Unavailable:
            return True

    def close(self) -> None:
        self._new.put(None)

    def _work(self) -> None:
        unfinished: list[_Running] = []
        while True:
            wait = max(0, min(each.due for each in unfinished) - time.monotonic()) if unfinished else None
            until = math.inf
            with suppress(Empty):
                while running := self._new.get(timeout=wait):
                    unfinished.append(running)
                    until = min(until, time.monotonic() + _TICK)
                    is_gathering = time.monotonic() < until and len(unfinished) < _MOST_AT_ONCE
                    wait = _GAP if is_gathering else 0
                return
            now = time.monotonic()
            self._round(sorted((each for each in unfinished if each.due <= now), key=lambda each: each.due))
            unfinished = [each for each in unfinished if not each.future.done()]

    def _round(self, due: list[_Running]) -> None:
        """Until each has ended or paused. Those that have not had a look yet go first."""
        active = [each for each in due[:_MOST_AT_ONCE] if not each.future.done()]
        for each in active:
            if each.asks is None:
                each.looked = time.monotonic()
                _advance(each, [] if each.is_paused else None)
        try:
            while active := [each for each in active if each.asks]:
                self._answer(active)
        except Unavailable as error:
            logging.getLogger(__name__).warning("%d searches are waiting. %s", len(due), error)
            for each in due:
                each.started = time.monotonic()
                each.due = each.started + _LONGEST_PAUSE
        except Exception as error:
            for each in active:
                with suppress(InvalidStateError):
                    each.future.set_exception(error)

    def _answer(self, active: Sequence[_Running]) -> None:
        alike: defaultdict[tuple[Column, bool], list[tuple[_Running, Sequence[str]]]] = defaultdict(list)
        for each in active:
            assert each.asks is not None
            alike[each.asks.column, each.asks.bodies].append((each, each.asks.values))
        for (column, bodies), asking in alike.items():
            found: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
            for record in results(self._store, column, (key for _, keys in asking for key in keys), bodies=bodies):
                found[record.tenant, getattr(record, column)].append(record)
            for each, keys in asking:
                _advance(each, [record for key in dict.fromkeys(keys) for record in found.get((each.tenant, key), ())])


def _advance(running: _Running, answer: Sequence[Record] | None) -> None:
    running.asks = None
    with suppress(InvalidStateError):  # it was cancelled
        try:
            step, now = running.search.send(answer), time.monotonic()
            while isinstance(step, Pause) and running.looked - running.started >= step.seconds:
                step = running.search.send(None)
        except StopIteration as end:
            running.future.set_result(end.value)
        except Exception as error:
            running.future.set_exception(error)
        else:
            if isinstance(step, Find):
                running.asks = step
            else:  # on a common tick, so that those which pause go on sharing their queries
                running.is_paused = True
                pause = min((now - running.started) / 10, _LONGEST_PAUSE)
                running.due = math.ceil(min(now + pause, running.started + step.seconds) / _TICK) * _TICK

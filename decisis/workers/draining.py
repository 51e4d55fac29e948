"""Fused mode passes the inner topics by, so its worker first finishes whatever the staged workers left on them.

It does so as each stage in turn, in that stage's own consumer group. What was sent earlier is thus still decided first.
If staged workers run beside it, it lets them finish instead, each time that it is given partitions.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import structlog
from confluent_kafka import Message

from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.kafka.runner import Handled, Handler
from infra.kafka.topics import MissingTopic
from infra.redis.tracker import Tracker
from infra.settings import Settings
from schemas.errors import Unavailable
from stages.order import STAGES

_PASSED_BY = {stage.name: stage.reads for stage in STAGES[1:-1]}
_DRAINING_LOOK_SECONDS = 0.2
_CLOCK_SKEW_SECONDS = 3600


def run_fused(settings: Settings, consume: Callable[[str, threading.Event], None], stop: threading.Event) -> None:
    """`consume` runs the named worker until the event is set. Staged workers that stop later are drained after too."""
    with Reader(settings) as reader:
        inner = _InnerTopics(settings, reader)
        while not stop.is_set():
            for stage in _PASSED_BY:
                if not stop.is_set() and (ends := inner.backlog(stage)):
                    structlog.get_logger(worker="fused").info("draining", stage=stage)
                    with _until(partial(inner.has_reached, stage, ends), _DRAINING_LOOK_SECONDS, stop) as drained:
                        consume(stage, drained)
            with _until(inner.are_stranded, settings.sweep_seconds, stop) as stranded:
                consume("fused", stranded)


class AfterStagedWorkers:
    """Handles nothing until what was on the inner topics has reached `guarded`.

    A staged `parse` may have had these partitions, and an earlier request with the same id may be among that.
    """

    def __init__(self, handler: Handler, settings: Settings, reader: Reader) -> None:
        self._handler = handler
        self._inner = _InnerTopics(settings, reader)
        self._stages = list(_PASSED_BY)
        self._ends: dict[int, int] = {}
        self._is_waiting = False

    def handle(self, batch: list[Message]) -> Handled:
        while self._stages:
            stage = self._stages[0]
            self._ends = self._ends or self._inner.backlog(stage)
            if self._ends and not self._inner.has_reached(stage, self._ends):
                self._is_waiting = True
                raise Unavailable(f"Requests that staged workers began go first, and some still wait for {stage}.")
            self._stages, self._ends = self._stages[1:], {}
        return self._handler.handle(batch)

    def committed(self) -> None:
        self._handler.committed()

    def reset(self) -> None:
        """One follows each wait. Any other may mean new partitions."""
        if not self._is_waiting:
            self._stages, self._ends = list(_PASSED_BY), {}
        self._is_waiting = False
        self._handler.reset()


class _InnerTopics:
    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._reader = reader
        self._groups = Groups(settings, reader)
        self._tracker = Tracker(settings)

    def backlog(self, stage: str) -> dict[int, int]:
        """The end of each partition on which requests may be waiting for the stage.

        Kafka forgets an idle group's offsets after a week, and all that it once handled then looks unread. So records
        that are older than every open trace do not count.
        """
        topic = _PASSED_BY[stage]
        if all(first == end for first, end in self._reader.bounds(topic).values()):
            return {}
        oldest = time.time() - self._tracker.summary().oldest_seconds - _CLOCK_SKEW_SECONDS
        recent = self._reader.since(topic, max(0, int(oldest * 1000)))
        ends = {partition: end for partition, (start, end) in recent.items() if start < end}
        return ends if ends and not self.has_reached(stage, ends) else {}

    def has_reached(self, stage: str, ends: dict[int, int]) -> bool:
        unread = self._groups.unread(stage, _PASSED_BY[stage])
        return all(unread[partition][0] >= end for partition, end in ends.items())

    def are_stranded(self) -> bool:
        waiting = [stage for stage in _PASSED_BY if self.backlog(stage)]
        return bool(waiting) and not all(self._groups.members(waiting).values())


class _OrStop(threading.Event):
    """Also reads as set once `stop` is. Only `stop` cuts a wait short."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__()
        self._stop = stop

    def is_set(self) -> bool:
        return super().is_set() or self._stop.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set() or self._stop.wait(timeout)


@contextmanager
def _until(condition: Callable[[], bool], seconds: float, stop: threading.Event) -> Iterator[threading.Event]:
    """An event that is set when the process stops, or the condition holds. A thread tests that every `seconds`."""
    met, left = _OrStop(stop), threading.Event()

    def watch() -> None:
        while not left.wait(seconds):
            with suppress(Unavailable, MissingTopic):  # the worker meets the same outage, and reports it
                if condition():
                    return

    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        watching.add_done_callback(lambda _: met.set())
        try:
            yield met
        finally:
            left.set()
    watching.result()

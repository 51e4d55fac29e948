"""Work on other threads, which never queues.

In an executor, work would wait while its budget ran, and a hung call would keep the process from ending.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Job = tuple[Callable[[], Any], Future[Any]]

_IDLE_SECONDS = 30


class Threads:
    """Starts a thread only when none is idle: starting one costs as much as an HTTP call does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle = 0
        self._jobs: SimpleQueue[_Job] = SimpleQueue()

    def start(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        if self._take_idle():
            self._jobs.put((work, future))
        else:
            threading.Thread(target=self._serve, args=(work, future), name="gateway-call", daemon=True).start()
        return future

    def _take_idle(self) -> bool:
        with self._lock:
            found = self._idle > 0
            self._idle -= found
        return found

    def _serve(self, work: Callable[[], T], future: Future[T]) -> None:
        while True:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            with self._lock:
                self._idle += 1
            try:
                work, future = self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                if self._take_idle():
                    return
                work, future = self._jobs.get()  # This thread was counted on just as it gave up.

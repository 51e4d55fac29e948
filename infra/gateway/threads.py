"""Work on other threads, which never queues.

In an executor, work would wait while its budget ran, and a hung call would keep the process from ending.
"""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 30


class Job(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._error: Exception | None = None
        self._running = threading.Lock()
        self._running.acquire()

    def run(self) -> None:
        try:
            self._value = self._work()
        except Exception as error:
            self._error = error
        self._running.release()

    def result(self, timeout: float = -1) -> T:
        """Raises `TimeoutError` if the time runs out. Ask once."""
        if not self._running.acquire(timeout=timeout):
            raise TimeoutError
        if self._error is not None:
            raise self._error
        return self._value


class Threads:
    """Starts a thread only when none is idle: starting one costs as much as an HTTP call does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle = 0
        self._jobs: SimpleQueue[Job[Any]] = SimpleQueue()

    def start(self, work: Callable[[], T]) -> Job[T]:
        job = Job(work)
        if self._take_idle():
            self._jobs.put(job)
        else:
            threading.Thread(target=self._serve, args=(job,), name="gateway-call", daemon=True).start()
        return job

    def _take_idle(self) -> bool:
        with self._lock:
            found = self._idle > 0
            self._idle -= found
        return found

    def _serve(self, job: Job[Any]) -> None:
        while True:
            job.run()
            with self._lock:
                self._idle += 1
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                if self._take_idle():
                    return
                job = self._jobs.get()  # This thread was counted on just as it gave up.

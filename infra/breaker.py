"""A circuit breaker: after a run of failures, calls fail at once until a single trial succeeds."""

import threading


class Breaker:
    def __init__(self, failures: int, reset_seconds: float) -> None:
        self._threshold = failures
        self._reset_seconds = reset_seconds
        self._lock = threading.Lock()
        self._failures = 0
        self._next_trial: float | None = None
        """Set while the circuit is open."""

    def admits(self, now: float, longest_call: float) -> bool:
        with self._lock:
            if self._next_trial is None:
                return True
            if now < self._next_trial:
                return False
            self._next_trial = now + longest_call + self._reset_seconds
            return True

    def record(self, now: float, *, failed: bool) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failed else 0
            self._next_trial = now + self._reset_seconds if 0 < self._threshold <= self._failures else None

"""The process that keeps a home's workers running: `python -m infra.local.supervisor HOME`.

Workers are known by their pid files alone, so a new supervisor adopts those that a killed one left running.
"""

import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from infra.local.files import rotate
from infra.local.processes import stop_all
from infra.local.workers import DRAIN_SECONDS, SupervisedWorker, Workers

FIRST_DELAY = 0.25
LONGEST_DELAY = 15.0
STEADY_SECONDS = 60.0
"""A worker that has lived this long starts again at once."""


def delay_after(exits: int) -> float:
    return min(LONGEST_DELAY, FIRST_DELAY * 2.0 ** min(exits - 1, 16))


def _log(message: str) -> None:
    print(datetime.now(UTC).isoformat(timespec="milliseconds"), message, flush=True)


class _Restarter:
    def __init__(self, worker: SupervisedWorker) -> None:
        self._worker = worker
        self._started: float | None = time.monotonic() if worker.daemon.pid else None
        self._due = 0.0
        self._streak = 0

    @property
    def is_running(self) -> bool:
        """When it was last checked."""
        return self._started is not None

    def check(self, now: float) -> None:
        worker = self._worker
        if worker.daemon.pid:
            return
        if self._started is not None:
            self._streak = 1 if now - self._started > STEADY_SECONDS else self._streak + 1
            self._started = None
            self._due = now + delay_after(self._streak)
            _log(f"{worker.name} exited; starting it again in {delay_after(self._streak):g} s")
            worker.count_exit()
        elif now >= self._due:
            self._started = now
            worker.spawn()
            _log(f"{worker.name} started as process {worker.daemon.pid}")


def supervise(home: Path) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    restarters = {worker: _Restarter(worker) for worker in Workers(home).planned()}
    while not signals:
        for worker, restarter in restarters.items():
            try:
                restarter.check(time.monotonic())
                rotate(worker.log)
            except OSError as error:  # A full disk must not end the supervision of the others.
                print(f"{worker.name}: {error}", file=sys.stderr)
        time.sleep(1 if all(each.is_running for each in restarters.values()) else FIRST_DELAY)
    _log("draining the workers")
    stop_all((worker.daemon for worker in restarters), DRAIN_SECONDS)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))

"""The process that keeps a home's workers running: `python -m infra.local.supervisor HOME`.

Workers are known by their pid files alone, so a new supervisor adopts those that a killed one left running.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from infra.local.files import rotate
from infra.local.processes import stop_all
from infra.local.workers import DRAIN_SECONDS, READY_SECONDS, SupervisedWorker, Workers

FIRST_DELAY = 0.25
LONGEST_DELAY = 15.0
STEADY_SECONDS = 60.0
"""A worker that has lived this long starts again at once."""
PROBE_SECONDS = 10.0
FAILED_PROBES = 3
"""A worker whose `/live` fails so often in a row is killed, which loses nothing, and started again."""


def delay_after(exits: int) -> float:
    return min(LONGEST_DELAY, FIRST_DELAY * 2.0 ** min(exits - 1, 16))


def _log(message: str) -> None:
    with suppress(OSError):  # a full disk
        os.write(1, f"{datetime.now(UTC).isoformat(timespec='milliseconds')} {message}\n".encode())


class _Restarter:
    def __init__(self, worker: SupervisedWorker) -> None:
        self._worker = worker
        self._started: float | None = time.monotonic() if worker.daemon.pid else None
        self._due = 0.0
        self._streak = 0
        self._probed = time.monotonic()
        self._failed_probes = 0

    @property
    def is_running(self) -> bool:
        """When it was last checked."""
        return self._started is not None

    def check(self, now: float) -> None:
        worker = self._worker
        if worker.daemon.pid:
            self._probe(now)
        elif self._started is not None:
            self._streak = 1 if now - self._started > STEADY_SECONDS else self._streak + 1
            self._started = None
            self._due = now + delay_after(self._streak)
            _log(f"{worker.name} exited; starting it again in {delay_after(self._streak):g} s")
            worker.count_exit()
        elif now >= self._due:
            self._started, self._probed, self._failed_probes = now, now, 0
            worker.spawn()
            _log(f"{worker.name} started as process {worker.daemon.pid}")

    def _probe(self, now: float) -> None:
        if now - self._probed < PROBE_SECONDS:
            return
        self._probed, is_live = now, self._worker.passes("/live")
        if is_live is None:  # it is starting, or is stuck at that
            is_live = now - (self._started or now) < READY_SECONDS
        self._failed_probes = 0 if is_live else self._failed_probes + 1
        if self._failed_probes >= FAILED_PROBES:
            _log(f"{self._worker.name} is running, but /live has failed {self._failed_probes} times; killing it")
            self._worker.daemon.send(signal.SIGKILL)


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
                _log(f"{worker.name}: {error}")
        time.sleep(1 if all(each.is_running for each in restarters.values()) else FIRST_DELAY)
    _log("draining the workers")
    stop_all((worker.daemon for worker in restarters), DRAIN_SECONDS)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))

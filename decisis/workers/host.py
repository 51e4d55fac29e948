"""One process's workers: a thread each, with one health server between them."""

import threading
from collections.abc import Sequence

import structlog

from decisis.runtime.pipeline import StageListener
from decisis.runtime.preload import preload
from decisis.runtime.wiring import ServicePorts
from decisis.workers.build import Worker, topics_of
from infra.kafka.groups import StallWatch
from infra.kafka.reader import Reader
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.telemetry.health import HealthServer, WorkerHealth, write_address
from schemas.errors import Unavailable, UsageError


class Host:
    """If one worker fails, all stop, and `wait` raises its error."""

    def __init__(
        self,
        settings: Settings,
        names: Sequence[str],
        *,
        accept_gap: bool = False,
        listener: StageListener | None = None,
    ) -> None:
        preload()
        self._settings = settings
        self._accept_gap = accept_gap
        self._listener = listener
        self._ports = ServicePorts(settings)
        self._failures: list[Exception] = []
        self.stop = threading.Event()
        self.workers = [WorkerHealth(name) for name in names]
        self.health = HealthServer(settings.health_host, settings.health_port, self.workers)
        self._address_file = write_address(settings.home, names, self.health.url)
        self._threads = [threading.Thread(target=self._run, args=(w,), name=w.name, daemon=True) for w in self.workers]
        for thread in (*self._threads, threading.Thread(target=self._watch, name="watch", daemon=True)):
            thread.start()

    def wait(self) -> None:
        """Until `stop` is set and every worker has finished the batch in its hand."""
        for thread in self._threads:
            while thread.is_alive():
                thread.join(0.2)  # a signal that lands on another thread is handled only when this one wakes
        self.health.close()
        self._ports.close()
        self._address_file.unlink(missing_ok=True)
        if self._failures:
            raise self._failures[0]

    def _watch(self) -> None:
        with Reader(self._settings) as reader:
            watch = StallWatch(self._settings, reader, [t for each in self.workers for t in topics_of(each.name)])
            while not self.stop.is_set():
                try:
                    watch.look(self.workers)
                    unreachable = None
                except (Unavailable, UsageError) as error:
                    unreachable = str(error)
                for worker_health in self.workers:
                    worker_health.unreachable = unreachable
                self.stop.wait(min(5, self._settings.stall_seconds / 4))

    def _run(self, worker_health: WorkerHealth) -> None:
        log = structlog.get_logger(worker=worker_health.name)
        log.info("starting", health=self.health.url)
        while not self.stop.is_set():
            try:
                Topics(self._settings).check()
                Worker(self._settings, self._ports, worker_health, self._accept_gap, self._listener).run(self.stop)
            except Unavailable as error:
                worker_health.beat()
                worker_health.waiting_for = str(error)
                log.warning("waiting to start", cause=str(error))
                self.stop.wait(1)
            except Exception as error:
                log.error("stopping on a fault", fault=type(error).__name__)
                self._failures.append(error)
                self.stop.set()
        log.info("stopped")

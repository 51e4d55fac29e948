"""The monitor's process: the stream in an event loop, the judge in threads, and the workers' health server."""

import asyncio
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

import structlog

from decisis.operations.access import Actor
from decisis.operations.rollout.service import RolloutService
from decisis.workers.monitor.canary_checker import OPERATOR, CanaryChecker
from decisis.workers.monitor.window import Gauges, Sums
from infra.kafka.topics import MissingTopic, Topics
from infra.local.software import add_faust
from infra.settings import MonitorSettings, Settings
from infra.telemetry.health import HealthServer, WorkerHealth, write_address
from schemas.errors import Unavailable

_TICK_SECONDS = 0.25
_STOP_SECONDS = 10


class Monitor:
    def __init__(self, settings: Settings, own: MonitorSettings) -> None:
        self._settings, self._own = settings, own
        self._stop = threading.Event()
        self._failures: list[Exception] = []
        self._streamed: dict[str, Sums] = {}
        self._worker_health = WorkerHealth(OPERATOR)
        self._log = structlog.get_logger(worker=OPERATOR)

    def run(self) -> None:
        """Until SIGTERM or SIGINT. If any part fails, all stop, and this raises its error."""
        add_faust(self._log.info)
        from decisis.workers.monitor.stream import credentials

        settings = self._settings
        credentials(settings)  # so that a bad file is named at once
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        with ExitStack() as held:
            health = held.enter_context(
                closing(HealthServer(settings.health_host, settings.health_port, [self._worker_health]))
            )
            held.callback(write_address(settings.home, [OPERATOR], health.url).unlink, missing_ok=True)
            self._log.info("starting", health=health.url)
            self._await_kafka()
            if not self._stop.is_set():
                checker = CanaryChecker(
                    held.enter_context(RolloutService(Actor(OPERATOR), settings)), self._own.monitor_exact_seconds
                )
                # A thread each, so that a slow ClickHouse does not hold back the stream's verdict.
                for look, seconds in (
                    (lambda: checker.by_stream(self._streamed), _TICK_SECONDS),
                    (checker.by_store, 1),
                    (partial(Topics(settings).partitions, "summaries"), 5),  # an idle stream would not notice an outage
                ):
                    thread = threading.Thread(target=self._repeat, args=(look, seconds), daemon=True)
                    thread.start()
                    held.callback(thread.join, 2)
                held.callback(self._stop.set)
                asyncio.run(self._follow())
        if self._failures:
            raise self._failures[0]
        self._log.info("stopped")

    def _await_kafka(self) -> None:
        while not self._stop.is_set():
            try:
                Topics(self._settings).check()
            except Unavailable as error:
                self._worker_health.beat()
                self._worker_health.waiting_for = str(error)
                self._log.warning("waiting to start", cause=str(error))
                self._stop.wait(1)
            else:
                self._worker_health.waiting_for = None
                return

    def _repeat(self, look: Callable[[], object], seconds: float) -> None:
        outage = None
        while not self._stop.wait(seconds):
            try:
                look()
                if outage is not None and self._worker_health.waiting_for == outage:
                    self._worker_health.waiting_for = None
                outage = None
            except (Unavailable, MissingTopic) as error:
                if outage is None:
                    self._log.warning("waiting", cause=str(error))
                self._worker_health.waiting_for = outage = str(error)
            except Exception as error:
                self._failures.append(error)
                self._stop.set()

    async def _follow(self) -> None:
        from decisis.workers.monitor.stream import Stream

        folder = self._settings.home / "state" / self._settings.namespace / OPERATOR
        stream, gauges = Stream(self._settings, self._own.monitor_window_seconds, folder), Gauges()
        app = stream.app
        app.finalize()
        starting = asyncio.ensure_future(app.start())
        try:
            while not self._stop.is_set():
                await asyncio.sleep(_TICK_SECONDS)
                fault = stream.fault or app.crash_reason or (starting.exception() if starting.done() else None)
                if fault or app.should_stop:
                    raise Unavailable(f"The stream of summaries stopped: {fault!r}")
                self._worker_health.beat()
                self._worker_health.joined = stream.ready
                if stream.ready:
                    gauges.show(stream.window())
                    self._streamed = stream.canaries()
        finally:
            starting.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(app.stop(), _STOP_SECONDS)

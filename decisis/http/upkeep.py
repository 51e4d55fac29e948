"""What the server does beside answering: it reports its health and metrics as a worker does, and sends its spool."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import structlog

from decisis.operations.submit import send_spool
from decisis.runtime.pipeline_client import PipelineClient
from infra.settings import Settings
from infra.telemetry.health import HealthServer, WorkerHealth
from schemas.errors import Unavailable, UsageError


@contextmanager
def upkeep(settings: Settings, pipeline: PipelineClient) -> Iterator[str]:
    """Gives the address of the metrics. They have a port of their own, so that callers of the API cannot read them."""
    health, stop = WorkerHealth("serve", joined=pipeline.ready), threading.Event()

    def look() -> None:
        health.joined = True
        health.unreachable = None if pipeline.ready else "Kafka cannot be reached, or its topics are not set up."
        if pipeline.alive:
            health.beat()

    def send() -> None:
        """Entries of the access log wait there while Kafka is down, and no sweeper may share this home."""
        try:
            if pipeline.ready:
                send_spool(settings)
        except (Unavailable, UsageError, OSError) as error:
            structlog.get_logger().warning("spool not sent", cause=str(error))

    def repeat(chore: Callable[[], None], seconds: float) -> None:
        while not stop.wait(seconds):
            chore()

    with closing(HealthServer(settings.health_host, settings.health_port, [health])) as server:
        for chore in ((look, 2), (send, settings.sweep_seconds)):
            threading.Thread(target=repeat, args=chore, name="upkeep", daemon=True).start()
        try:
            yield f"{server.url}/metrics"
        finally:
            stop.set()

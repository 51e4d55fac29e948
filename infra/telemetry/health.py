"""Whether a worker is alive and ready, and the small server that says so."""

import json
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from infra.telemetry import metrics
from schemas.errors import UsageError

SILENCE_SECONDS = 300
"""A loop that has not come round for this long is stuck. Kafka expels a consumer after the same time."""


@dataclass
class WorkerHealth:
    """One worker's state: written by its loop, read by other threads. Collections are replaced, never changed."""

    name: str
    joined: bool = False
    waiting_for: str | None = None
    """The outage that it is sitting out. That makes it unready, but a restart would not help, so it is still live."""
    positions: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """The committed offset of each partition that it owns."""
    stalled: Sequence[str] = ()
    behind_transactions: Sequence[str] = ()
    """Partitions that are stalled by someone's open transaction, which a restart would not end."""
    must_rejoin: bool = False
    """A topic has been made again."""
    beat_at: float = field(default_factory=time.monotonic)
    unreachable: str | None = None
    """Why Kafka does not answer. An idle consumer would not notice."""

    def __post_init__(self) -> None:
        metrics.READY.labels(self.name).set_function(lambda: self.why_not_ready() is None)
        metrics.STALLED.labels(self.name).set_function(lambda: len(self.stalled) + len(self.behind_transactions))
        metrics.RETRIES.labels(self.name)

    @contextmanager
    def busy(self) -> Iterator[None]:
        """For work that may rightly take longer than `SILENCE_SECONDS`."""
        self.beat_at = math.inf
        try:
            yield
        finally:
            self.beat()

    def beat(self) -> None:
        self.beat_at = time.monotonic()

    def why_not_live(self) -> str | None:
        if time.monotonic() - self.beat_at > SILENCE_SECONDS:
            return "its loop is stuck"
        if self.stalled and not (self.waiting_for or self.unreachable):
            return f"no progress on {', '.join(self.stalled)}"
        return None

    def why_not_ready(self) -> str | None:
        if cause := self.why_not_live() or self.waiting_for or self.unreachable:
            return cause
        if self.behind_transactions:
            return f"an open transaction holds up {', '.join(self.behind_transactions)}"
        return None if self.joined else "starting"


def write_address(home: Path, names: Sequence[str], url: str) -> Path:
    """Says where this process answers `/ready`, for `decisis up` and `status`. It removes the file as it stops."""
    path = home / "run" / f"{'+'.join(names)}-{os.getpid()}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"url": url, "workers": list(names), "pid": os.getpid()}))
    return path


class HealthServer(ThreadingHTTPServer):
    """Serves /live, /ready and /metrics from a thread of its own."""

    def __init__(self, host: str, port: int, workers: Sequence[WorkerHealth]) -> None:
        try:
            super().__init__((host, port), _Requests)
        except OSError as error:
            raise UsageError(f"Cannot serve health on {host}:{port} (DECISIS_HEALTH_PORT): {error.strerror}") from None
        self.workers = workers
        self.url = f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, name="health", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Requests(BaseHTTPRequestHandler):
    server: HealthServer
    timeout = 5

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        check = {"/live": WorkerHealth.why_not_live, "/ready": WorkerHealth.why_not_ready}.get(path)
        if check is not None:
            faults = {worker.name: fault for worker in self.server.workers if (fault := check(worker))}
            self._send(
                503 if faults else 200, "application/json", json.dumps({"ok": not faults, "faults": faults}).encode()
            )
        elif path == "/metrics":
            self._send(200, CONTENT_TYPE_LATEST, generate_latest())
        else:
            self.send_error(404)

    def _send(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Probes come every few seconds, and would drown the log."""

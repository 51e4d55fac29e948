"""Worker processes, started as an operator would start them. No supervisor stands between them and a fault."""

import json
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from infra.local.files import log_tail, open_log
from tests.chaos.servers import DECISIS, direct

RECORDS = "decisis_records_total"
RETRIES = "decisis_retries_total"


class Broken(Exception):
    """The run cannot go on."""


class Worker:
    """One process. Its name may join several with `+`."""

    def __init__(self, name: str, environment: Mapping[str, str]) -> None:
        self.name = name
        self._home = Path(environment["DECISIS_HOME"])
        self.log = self._home / "logs" / f"{name}.log"
        self.process = subprocess.Popen(
            [*DECISIS, "run", *name.split("+")],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._logging = threading.Thread(target=self._keep_log, daemon=True)
        self._logging.start()

    def _keep_log(self) -> None:
        """As a container's runtime does. So a limit on the worker's own files does not strike its log."""
        with self.process.stdout as lines, open_log(self.log) as log:
            while chunk := lines.read1():
                log.write(chunk)
                log.flush()

    def last_words(self) -> str:
        self._logging.join(1)
        return log_tail(self.log, 30)

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def is_ready(self) -> bool:
        return self._get("/ready") is not None

    def metric(self, name: str, **labels: str) -> float:
        """The sum over its other labels; 0 while the worker does not answer."""
        families = text_string_to_metric_families(self._get("/metrics") or "")
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def _get(self, path: str) -> str | None:
        try:
            card = json.loads((self._home / "run" / f"{self.name}-{self.process.pid}.json").read_bytes())
            with direct.open(card["url"] + path, timeout=30) as response:
                return response.read().decode()
        except (OSError, ValueError):
            return None


class Crew:
    def __init__(self, environment: Mapping[str, str], requests: int = 0) -> None:
        self.patience = 180 + requests / 1000
        """Seconds. Every wait ends on an event; this only bounds a run that has gone wrong."""
        self._environment = environment
        self.workers: dict[str, list[Worker]] = defaultdict(list)
        """Oldest first."""

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        for worker in self.everyone():
            self.kill(worker)

    def everyone(self) -> list[Worker]:
        return [worker for workers in self.workers.values() for worker in workers]

    def add(self, name: str, variables: Mapping[str, str] | None = None) -> Worker:
        self.workers[name].append(worker := Worker(name, {**self._environment, **(variables or {})}))
        return worker

    def kill(self, worker: Worker) -> None:
        worker.process.kill()
        worker.process.wait()
        self.workers[worker.name].remove(worker)

    def drain(self, *workers: Worker) -> None:
        for worker in workers:
            worker.process.terminate()
            worker.resume()
        for worker in workers:
            try:
                code = worker.process.wait(self.patience)
            except subprocess.TimeoutExpired:
                code = "nothing"
            if code != 0:
                raise Broken(f"{worker.name} returned {code} after SIGTERM. {worker.last_words()}")
            self.workers[worker.name].remove(worker)

    def wait(self, what: str, look: Callable[[], object], seconds: float = 0, every: float = 0.1):
        """The first true value that `look` gives. A worker must sit out every fault, so one that exits ends the run."""
        seconds = seconds or self.patience
        deadline = time.monotonic() + seconds
        while not (found := look()):
            for worker in self.everyone():
                if (code := worker.process.poll()) is not None:
                    raise Broken(f"{worker.name} exited by itself, with {code}. {worker.last_words()}")
            if time.monotonic() > deadline:
                raise Broken(f"Waited {seconds:g} s for {what}.")
            time.sleep(every)
        return found

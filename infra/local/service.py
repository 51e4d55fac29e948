"""What every local server has in common: a folder, a log, a process and a way to ask whether it answers."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from infra.local.errors import StartFailed
from infra.local.files import log_tail, private_folder
from infra.local.processes import Daemon, stop_all, wait_until
from infra.local.state import State

START_SECONDS = 180
STOP_SECONDS = 40


def service_records(home: Path) -> Path:
    return home / "run" / "services"


class Service(ABC):
    def __init__(self, name: str, home: Path, state: State) -> None:
        self.name = name
        self.folder = home / name
        self.log = home / "logs" / f"{name}.log"
        self.state = state
        self.daemon = Daemon(service_records(home) / f"{name}.pid")

    @property
    def pid(self) -> int | None:
        """None unless it is running."""
        return self.daemon.pid

    @property
    def port(self) -> int:
        return self.state.port(self.name)

    def claim_ports(self) -> None:
        self.state.claim_port(self.name)

    def process_environment(self) -> dict[str, str]:
        return dict(os.environ)

    @abstractmethod
    def prepare(self) -> list[str]:
        """Writes the configuration into the folder, and returns the command to run there."""

    @abstractmethod
    def answers(self) -> bool: ...

    def launch(self) -> None:
        private_folder(self.folder)
        self.daemon.spawn(self.prepare(), self.log, self.folder, self.process_environment())

    def wait(self) -> None:
        if not wait_until(lambda: not self.pid or self.answers(), START_SECONDS):
            raise StartFailed(f"{self.name} did not answer within {START_SECONDS} s. {log_tail(self.log)}")
        if not self.pid:
            raise StartFailed(f"{self.name} exited as it started. {log_tail(self.log)}")

    def start(self) -> None:
        """Starts it on the ports that it had, unless it is running, and returns once it answers."""
        if not self.pid:
            self.launch()
        self.wait()

    def stop(self) -> None:
        stop_all([self.daemon], STOP_SECONDS)

    def kill(self) -> None:
        """SIGKILL. Returns once it is gone."""
        stop_all([self.daemon], 0)

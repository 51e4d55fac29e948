"""The commands that roll a pack out, and the monitor."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from decisis.cli.main import main
from tests.support.pipeline import eventually
from tests.support.services import environment_of


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self
        return json.loads(self.out)


def decisis(*arguments, settings=None):
    """Runs a command through the real entry point, in this process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        for name, value in environment_of(settings).items() if settings else ():
            patch.setenv(name, value)
        patch.setattr(sys, "argv", ["decisis", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
    return Ran(ended.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


class MonitorProcess:
    def __init__(self, process, settings, log):
        self.process, self.log = process, log
        self._card = settings.home / "run" / f"monitor-{process.pid}.json"

    def get(self, path):
        """The page, or None while it is not served with 200."""
        assert self.process.poll() is None, self.log.read_text()
        try:
            with urlopen(json.loads(self._card.read_text())["url"] + path, timeout=10) as response:
                return response.read().decode()
        except (FileNotFoundError, ValueError, HTTPError):
            return None

    def metric(self, name, tenant="default", program="snap-ny"):
        start = f'{name}{{program="{program}",tenant="{tenant}"}} '
        lines = (self.get("/metrics") or "").splitlines()
        return next((float(line.removeprefix(start)) for line in lines if line.startswith(start)), None)


@contextmanager
def monitoring(settings, **variables):
    """`decisis monitor`, ready. It must then stop cleanly on SIGTERM."""
    log = settings.home / "monitor.log"
    with log.open("ab") as file:
        command = [sys.executable, "-m", "decisis", "monitor"]
        process = subprocess.Popen(command, env=environment_of(settings) | variables, stdout=file, stderr=file)
    try:
        monitor = MonitorProcess(process, settings, log)
        eventually(lambda: monitor.get("/ready"))
        yield monitor
        process.terminate()
        assert process.wait(30) == 0, log.read_text()
    finally:
        process.kill()
        process.wait()

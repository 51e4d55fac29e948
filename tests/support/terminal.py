"""One shell at a terminal, in which `decisis` and `python` are those under test."""

import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

from tests.support.manual import ROOT

_PROGRAMS = {"decisis": "-m decisis", "python": "", "python3": ""}
_DONE = re.compile(rb"\0exit (\d+)\0")


@contextmanager
def terminal(folder, programs, environment):
    """Yields a function that types a command and gives its output and exit code. Background jobs end with it."""
    programs.mkdir()
    for name, arguments in _PROGRAMS.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        (programs / name).chmod(0o700)
    environment = environment | {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT), "no_proxy": "*"}
    environment |= {"COLUMNS": "110", "LINES": "50", "NO_COLOR": "1", "TERM": "dumb"}
    screen, device = pty.openpty()
    options = {"stdin": subprocess.PIPE, "stdout": device, "stderr": device, "bufsize": 0, "start_new_session": True}
    with subprocess.Popen(["bash", "-o", "pipefail"], cwd=folder, env=environment, **options) as shell:
        os.close(device)

        def type_in(command):
            shell.stdin.write(f"eval {shlex.quote(command)} </dev/null; printf '\\0exit %d\\0' $?\n".encode())
            output = b""
            while not (done := _DONE.search(output)):
                output += os.read(screen, 65536)
            return output[: done.start()].decode(), int(done[1])

        try:
            yield type_in
        finally:
            os.killpg(shell.pid, signal.SIGKILL)
            os.close(screen)

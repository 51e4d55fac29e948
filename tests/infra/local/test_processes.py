import os
import signal
import stat
import sys

import psutil
import pytest

from infra.local.files import log_tail, open_log, rotate
from infra.local.processes import Daemon, stop_all, wait_until


@pytest.fixture
def daemon(tmp_path):
    daemon = Daemon(tmp_path / "one.pid")
    yield daemon
    stop_all([daemon], 0)


def test_another_process_finds_a_daemon_by_its_record_and_stops_it(daemon, tmp_path):
    daemon.spawn(["sleep", "60"], tmp_path / "log")
    pid = daemon.pid
    stop_all([Daemon(daemon.record)], 10)
    assert not psutil.pid_exists(pid)
    assert not daemon.record.exists()


def test_a_process_that_has_a_recorded_pid_but_started_at_another_time_is_left_alone(daemon, tmp_path):
    daemon.spawn(["sleep", "60"], tmp_path / "log")
    stale = Daemon(tmp_path / "stale.pid")
    stale.record.write_text(f"{daemon.pid} 12345@an-earlier-boot\n")
    assert stale.pid is None
    stop_all([stale], 1)
    assert daemon.pid


@pytest.mark.parametrize("content", ["", "nonsense", "x y", "0 0", "-1 0", "99999999999999999999 0"])
def test_a_damaged_record_means_not_running(daemon, content):
    daemon.record.write_text(content)
    assert daemon.pid is None


def test_a_process_that_ignores_sigterm_is_killed(daemon, tmp_path):
    code = "import signal, time; signal.signal(15, signal.SIG_IGN); print('deaf', flush=True); time.sleep(60)"
    daemon.spawn([sys.executable, "-c", code], tmp_path / "log")
    pid = daemon.pid
    assert wait_until(lambda: "deaf" in log_tail(tmp_path / "log").rpartition(":")[2], 30)
    stop_all([daemon], 0.2)
    assert not psutil.pid_exists(pid)


def test_a_frozen_process_is_woken_so_that_it_can_drain(daemon, tmp_path):
    log = tmp_path / "log"
    daemon.spawn(["sh", "-c", "trap 'echo drained; exit' TERM; echo up; while :; do sleep 0.05; done"], log)
    assert wait_until(log.read_text, 30)
    os.kill(daemon.pid, signal.SIGSTOP)
    stop_all([daemon], 30)
    assert "drained" in log.read_text()


def test_a_long_log_is_rotated_under_its_writer(tmp_path):
    log = tmp_path / "worker.log"
    with open_log(log) as writer:
        writer.write(b"old lines\n")
        writer.flush()
        rotate(log, limit=10)
        assert log.read_text() == "old lines\n"
        rotate(log, limit=9)
        writer.write(b"new\n")
    older = tmp_path / "worker.log.1"
    assert (older.read_text(), log.read_text()) == ("old lines\n", "new\n")
    assert stat.S_IMODE(older.stat().st_mode) == 0o600

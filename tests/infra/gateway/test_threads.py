import threading

import pytest

from infra.gateway import threads
from infra.gateway.threads import Threads


def test_work_never_waits_behind_work_that_hangs():
    pool, release = Threads(), threading.Event()
    hung = [pool.start(release.wait) for _ in range(40)]
    with pytest.raises(TimeoutError):
        hung[0].result(0.01)
    assert pool.start(lambda: 7).result(10) == 7
    release.set()


def test_an_error_reaches_the_one_who_waits():
    with pytest.raises(ZeroDivisionError):
        Threads().start(lambda: 1 / 0).result(10)


def test_idle_threads_end_and_no_job_is_lost_as_they_do(monkeypatch):
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 0.00001)
    pool = Threads()
    for thread in {pool.start(threading.current_thread).result(10) for _ in range(300)}:
        thread.join(10)
        assert not thread.is_alive()

"""Silent connections, against a real server on loopback that has no services behind it."""

import asyncio
import logging
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest
import uvicorn
from starlette.responses import Response

from decisis.http import connections

REQUEST = b"GET /%s HTTP/1.1\r\nHost: localhost\r\n\r\n"


async def application(scope, receive, send):
    await asyncio.sleep(0.6 if scope["path"] == "/slow" else 0)
    await Response(b"ok")(scope, receive, send)


@contextmanager
def served(most):
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        options = connections.options() | {"http": connections.limited_to(most)}
        server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None, **options))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        yield lambda: stack.enter_context(socket.create_connection(listener.getsockname(), timeout=5))


def answer(connection, path=b""):
    connection.sendall(REQUEST % path)
    return connection.recv(1000)[9:12]


def is_closed(connection):
    with suppress(ConnectionResetError):
        while connection.recv(1000):
            pass
    return True


def test_past_the_limit_the_longest_silent_connection_gives_way_to_a_caller():
    with served(most=8) as connect:
        silent = [connect() for _ in range(40)]
        assert answer(connect()) == b"200"
        assert all(map(is_closed, silent[:33]))
        assert answer(silent[-1]) == b"200"


@pytest.mark.parametrize("sent", [b"", b"GET / HTT", REQUEST % b"" + b"G"])
def test_a_connection_that_sends_no_whole_request_is_closed(monkeypatch, sent):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    with served(most=8) as connect:
        (connection := connect()).sendall(sent)
        assert is_closed(connection)


def test_a_slow_answer_is_not_taken_for_silence(monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.4)
    with served(most=8) as connect:
        assert answer(connect(), b"slow") == b"200"


def test_malformed_requests_do_not_fill_the_log(caplog):
    with served(most=8) as connect:
        for _ in range(20):
            (connection := connect()).sendall(b"nonsense\r\n\r\n")
            assert is_closed(connection)
    assert len([record for record in caplog.records if record.levelno >= logging.WARNING]) <= 1

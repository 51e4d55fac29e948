import socket
import threading

import pytest

from schemas.errors import UsageError
from tests.support.sources import answers, drips, in_turn

OK = b'HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n{"a": 1}'
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def writes(data, close=False):
    def behaviour(exchange):
        exchange.wfile.write(data)
        exchange.close_connection = close

    return behaviour


@pytest.mark.parametrize(
    "data",
    [
        CHUNKED + b'4\r\n{"a"\r\n4\r\n: 1}\r\n0\r\n\r\n',
        b'HTTP/1.0 200 OK\r\n\r\n{"a": 1}',
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK,
    ],
)
def test_a_response_may_be_chunked_end_with_its_connection_or_follow_a_hint(http, data):
    assert http(writes(data, close=True))[1]().fields == {"a": 1}


@pytest.mark.parametrize(
    "data",
    [
        OK.replace(b"8", b"9"),
        CHUNKED + b'8\r\n{"a": 1}\r\n',
        CHUNKED + b"-1\r\n{}",
        b"SSH-2.0\r\n\r\n",
        pytest.param(b"HTTP/1.1 200 OK\r\nX-Long: " + b"a" * 300_000, id="endless header"),
    ],
)
def test_a_response_that_is_cut_short_or_is_not_http_is_no_answer(http, data):
    answer = http(writes(data, close=True), "retries = 0")[1]()
    assert (answer.status, answer.fields) == ("unavailable", {})


def test_a_second_response_that_nobody_asked_for_is_not_the_next_applicants_answer(http):
    _, ask = http(in_turn(writes(OK + OK), answers({"a": 2})), "retries = 0")
    assert [ask().fields, ask().fields] == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize("afterwards", [lambda s: s.shutdown(socket.SHUT_RDWR), lambda s: s.sendall(OK)])
def test_a_connection_that_was_closed_or_written_to_while_idle_costs_no_attempt(http, afterwards):
    sockets = []

    def first(exchange):
        sockets.append(exchange.connection)
        exchange.reply({"a": 1})

    _, ask = http(in_turn(first, answers({"a": 2})), "retries = 0")
    ask()
    afterwards(sockets[0])
    assert ask().fields == {"a": 2}


def test_a_dripping_chunk_header_keeps_the_deadline(http):
    assert http(drips(CHUNKED + b"8;"))[1](budget_ms=200).status == "timeout"


def test_a_name_look_up_that_hangs_keeps_the_deadline(http, monkeypatch, cleanup):
    _, ask = http(answers({}))
    released = threading.Event()
    cleanup.callback(released.set)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait())
    assert ask(budget_ms=100).status == "timeout"


def test_an_address_with_no_path_asks_for_the_root_of_its_host(serve, source):
    server = serve(answers({}))
    source('kind = "http"', f'url = "{server.url}"')(a=1)
    assert (server.received[0].path, f"http://{server.received[0].headers['Host']}") == ("/?a=1", server.url)


@pytest.mark.parametrize("header", ['Content-Length = "3"', 'X-Padded = " a "'])
def test_a_header_that_would_break_every_call_stops_the_start(http, header):
    with pytest.raises(UsageError, match="header"):
        http(answers({}), f"headers = {{ {header} }}")

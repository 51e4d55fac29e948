"""A real HTTP server on loopback that answers as a test tells it to: well, slowly, wrongly or never."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message

from tests.support.loopback import Handler, LoopbackServer


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes
    client_port: int


class Exchange(Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.read_body()
        self.server.received.append(Received(self.command, self.path, self.headers, self.body, self.client_address[1]))
        try:
            self.server.behaviour(self)
        except OSError:
            self.close_connection = True
            self.server.cut_off.set()

    do_POST = do_GET


Behaviour = Callable[[Exchange], None]


class SourceServer(LoopbackServer):
    request_queue_size = 512

    def __init__(self, behaviour: Behaviour, tls=None):
        super().__init__(Exchange, tls)
        self.behaviour = behaviour
        self.received: list[Received] = []
        self.cut_off = threading.Event()
        """Set once a client has hung up in the middle of a response."""

    def finish_request(self, request, client_address):
        with suppress(OSError):
            super().finish_request(request, client_address)


def answers(body, status=200, headers=None, after=0.0) -> Behaviour:
    def behaviour(exchange):
        exchange.server.stopping.wait(after)
        exchange.reply(body, status, headers)

    return behaviour


def in_turn(*behaviours: Behaviour) -> Behaviour:
    """Each for one request, and the last for all that follow."""
    waiting = list(behaviours)
    return lambda exchange: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(exchange)


def hangs(exchange):
    exchange.server.stopping.wait()
    exchange.close_connection = True


def hangs_up(exchange):
    exchange.close_connection = True


def drips(start: bytes) -> Behaviour:
    """Never silent for long enough to trip a socket's own timeout."""

    def behaviour(exchange):
        exchange.wfile.write(start)
        while not exchange.server.stopping.wait(0.02):
            exchange.wfile.write(b" ")
        exchange.close_connection = True

    return behaviour


drips_headers = drips(b"HTTP/1.1 200 OK\r\nX-Slow: a")
drips_body = drips(b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n")
errs = answers({"error": "down for maintenance"}, 503)
talks_rubbish = answers(b"<html><body>Please log in</body></html>")

"""One kept-alive HTTP/1.1 connection, used by the calling thread itself.

Every wait on the socket is given only what is left of the deadline, so a source that drips bytes is cut off with no
second thread to watch it. Nothing here follows a redirect, keeps a cookie, reads a proxy setting or logs an address.
"""

import select
import socket
import ssl
import time
from functools import partial
from typing import Any, NamedTuple

import h11

from infra.gateway.threads import Threads
from infra.gateway.transport import Deadline

_IDLE_SECONDS = 5.0
"""After this, many servers close a connection, and some firewalls forget it."""

_READ_BYTES = 64 * 1024
_HEADER_BYTES = 100 * 1024


class Response(NamedTuple):
    code: int
    is_encoded: bool
    body: bytes | None
    """`None` if it is over the limit."""


class Connection:
    """Raises `TimeoutError`, another `OSError` or `h11.ProtocolError`; close it after any."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, threads: Threads, deadline: Deadline) -> None:
        # A name look-up cannot be interrupted, so it alone is left to another thread.
        look_up = partial(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        found = threads.start(look_up).result(deadline.remaining())
        for number, (family, _, _, _, address) in enumerate(found, 1):
            try:
                self._connect(family, address, host, tls, deadline)
                break
            except OSError:
                if number == len(found):
                    raise
        self._http = h11.Connection(h11.CLIENT, _HEADER_BYTES)
        self._hung_up = select.poll()
        self._hung_up.register(self._socket, select.POLLIN)
        self._idle_until = 0.0

    def exchange(self, request: h11.Request, body: bytes | None, limit: int, deadline: Deadline) -> Response:
        http, self._idle_until = self._http, 0.0
        events = (request, h11.Data(body), h11.EndOfMessage()) if body else (request, h11.EndOfMessage())
        self._limited(deadline).sendall(b"".join([http.send(event) or b"" for event in events]))
        code, is_encoded, received = 0, False, bytearray()
        while type(event := http.next_event()) is not h11.EndOfMessage:
            if event is h11.NEED_DATA:
                http.receive_data(self._limited(deadline).recv(_READ_BYTES))
            elif type(event) is h11.Response:
                code = event.status_code
                encodings = [value for name, value in event.headers.raw_items() if name.lower() == b"content-encoding"]
                is_encoded = any(value.lower() != b"identity" for value in encodings)
            elif type(event) is h11.Data:
                received += event.data
                if len(received) > limit:
                    return Response(code, is_encoded, None)
            elif type(event) is not h11.InformationalResponse:
                raise h11.RemoteProtocolError("no response")
        # Bytes past the response would be read as the answer about the next applicant.
        if http.our_state is http.their_state is h11.DONE and not http.trailing_data[0]:
            http.start_next_cycle()
            self._idle_until = time.monotonic() + _IDLE_SECONDS
        return Response(code, is_encoded, bytes(received))

    @property
    def is_fresh(self) -> bool:
        """Its last exchange ended cleanly, and not long ago."""
        return time.monotonic() < self._idle_until

    def is_usable(self) -> bool:
        """An idle connection with something to read has been closed, or holds bytes that nobody asked for."""
        return self.is_fresh and not self._hung_up.poll(0)

    def close(self) -> None:
        self._socket.close()

    def _connect(self, family: int, address: Any, host: str, tls: ssl.SSLContext | None, deadline: Deadline) -> None:
        self._socket = socket.socket(family)
        try:
            self._limited(deadline).connect(address)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls is not None:
                self._socket = tls.wrap_socket(self._limited(deadline), server_hostname=host)
        except OSError:
            self.close()
            raise

    def _limited(self, deadline: Deadline) -> socket.socket:
        if not (seconds := deadline.remaining()):
            raise TimeoutError
        self._socket.settimeout(seconds)
        return self._socket

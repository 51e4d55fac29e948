"""A TCP relay on loopback, in front of one of a test's own servers."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

HOST = "127.0.0.1"


class Relay:
    """Holds back all that passes, in each direction, for `delay` seconds. It drops nothing and keeps the order."""

    def __init__(self, target: int, port: int = 0) -> None:
        self.target = target
        """The server's port. A change leaves open connections where they are."""
        self.delay = 0.0
        self.delayed = 0
        """Bytes that have been held back."""
        self._listener = socket.create_server((HOST, port))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection((HOST, self.target)) as server:
            threads = []
            for source, sink in ((client, server), (server, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                held: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
                for work, end in ((self._take, source), (_give, sink)):
                    threads.append(thread := threading.Thread(target=work, args=(end, held), daemon=True))
                    thread.start()
            for thread in threads:
                thread.join()

    def _take(self, source: socket.socket, held: SimpleQueue) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 18):
                self.delayed += len(chunk) if self.delay else 0
                held.put((time.monotonic() + self.delay, chunk))
        held.put((time.monotonic() + self.delay, b""))


def _give(sink: socket.socket, held: SimpleQueue) -> None:
    while True:
        due, chunk = held.get()
        if (left := due - time.monotonic()) > 0:
            time.sleep(left)
        with suppress(OSError):
            if chunk:
                sink.sendall(chunk)
            else:
                sink.shutdown(socket.SHUT_WR)
        if not chunk:
            return

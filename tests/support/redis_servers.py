"""Redis servers of a test's own, and one address in front of them, as a managed service has."""

import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

import redis

from infra.local import software
from infra.local.processes import wait_until


@contextmanager
def redis_server(folder, *options):
    """Yields a client with every right. Its `port` is the server's, and its `process` the server."""
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [software.redis_server(), "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
    with (
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process,
        redis.Redis.from_url(f"redis://127.0.0.1:{port}", decode_responses=True) as client,
    ):
        client.port, client.process = port, process
        try:
            assert wait_until(lambda: _answers(client), 30)
            yield client
        finally:
            process.kill()


def _answers(client):
    with suppress(redis.ConnectionError):
        return client.ping()


class _Forward(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as target:
            threading.Thread(target=_copy, args=(target, self.request), daemon=True).start()
            _copy(self.request, target)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def one_address(port):
    """New connections go to the port `target`. Those that are open stay where they are."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Forward) as front:
        front.daemon_threads, front.target = True, port
        front.url = f"redis://127.0.0.1:{front.server_address[1]}/0"
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield front
        finally:
            front.shutdown()

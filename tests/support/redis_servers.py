"""Redis servers of a test's own."""

import socket
import subprocess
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

"""A second server of the running system, for which ClickHouse is down."""

import socket
from contextlib import contextmanager

from infra.settings import Secret
from tests.support.serving import serving
from tests.support.staff import signed_in


@contextmanager
def without_clickhouse(system, actor):
    """A client that is signed in to it."""
    with socket.socket() as silent:  # bound, so that nothing else has the port, but not listening
        silent.bind(("127.0.0.1", 0))
        nowhere = Secret(f"http://127.0.0.1:{silent.getsockname()[1]}/decisis")
        down = system.settings.replace(clickhouse_url=nowhere, clickhouse_auditor_url=nowhere)
        with serving(down) as url, signed_in(url, system.settings, actor) as client:
            yield client

"""A server that takes connections and never answers, as one does that is stopped by a signal."""

import socket

import pytest

from infra.clickhouse import client
from schemas.errors import Unavailable


def test_a_command_gives_up_on_a_frozen_server_and_names_it(monkeypatch):
    monkeypatch.setattr(client, "_ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        address = f"127.0.0.1:{frozen.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"ClickHouse at {address} does not answer"):
            client.Client(f"http://writer:secret@{address}/decisis").rows("SELECT 1")

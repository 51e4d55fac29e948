import socket

import pytest

from infra.local.stack import LocalStack
from infra.local.state import HOST, State, is_free
from schemas.errors import UsageError


def test_a_home_keeps_its_ports_and_passwords_and_shares_none(tmp_path):
    first = LocalStack(tmp_path / "a").environment()
    assert LocalStack(tmp_path / "a").environment() == first
    assert State(tmp_path / "a").password("redis") != State(tmp_path / "b").password("redis")


def test_a_port_that_something_else_took_is_chosen_again(tmp_path):
    state = State(tmp_path)
    port = state.port("redis")
    assert state.claim_port("redis") == port
    with socket.create_server((HOST, port)):
        moved = state.claim_port("redis")
    assert moved != port
    assert is_free(moved)
    assert State(tmp_path).port("redis") == moved


def test_a_home_keeps_the_size_of_its_kafka_cluster(tmp_path):
    State(tmp_path).cluster_id(3)
    assert LocalStack(tmp_path).environment()["DECISIS_REPLICATION"] == "3"
    with pytest.raises(UsageError, match="made with 3 Kafka broker"):
        LocalStack(tmp_path, brokers=1)


@pytest.mark.parametrize(("content", "said"), [("{", "is damaged"), ('{"format": 2, "cluster_id": ""}', "newer")])
def test_an_unreadable_state_file_is_named_and_never_replaced(tmp_path, content, said):
    (tmp_path / "stack.json").write_text(content)
    with pytest.raises(UsageError, match=f"stack.json .*{said}"):
        LocalStack(tmp_path)
    assert (tmp_path / "stack.json").read_text() == content

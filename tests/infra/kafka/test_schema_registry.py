"""The registry's client, over real HTTP: only a registry that plainly lacks a schema has a request refused."""

import socket
import ssl
from contextlib import closing
from uuid import UUID

import pytest

from infra.kafka import schema_registry
from infra.kafka.schema_registry import SchemaRegistry
from infra.settings import IntakeSettings
from schemas.errors import Unavailable, UsageError
from tests.support.framings import RegistryServer
from tests.support.loopback import write_certificate


@pytest.fixture
def server():
    with RegistryServer() as started:
        started.framed("string", b"")
        yield started


def client(server, **changes):
    changed = {f"DECISIS_SCHEMA_REGISTRY_{name}": str(value) for name, value in changes.items()}
    return closing(SchemaRegistry(IntakeSettings.of(server.variables, changed)))


def test_any_doubtful_answer_is_an_outage_and_is_not_remembered(server):
    with client(server) as registry:
        for status, body in (
            *((status, {"error_code": status * 100 + 3, "message": "?"}) for status in (500, 503, 429, 403)),
            (404, "<html>No such page</html>"),
            (404, {"error_code": 404, "message": "HTTP 404 Not Found"}),
            (302, ""),
            (200, "<html>Sign in</html>"),
            (200, {}),
            (200, ""),
        ):
            server.outage = status, body
            with pytest.raises(Unavailable, match="did not give the schema 1"):
                registry.schema(1)
        server.outage = None
        assert registry.schema(1).text == '"string"'


def test_a_schema_and_the_lack_of_one_are_each_asked_for_once(server):
    with client(server) as registry:
        assert [registry.schema(number) is None for number in (1, 2, 1, 2)] == [False, True, False, True]
    assert len(server.asked) == 2


def test_a_working_registry_that_cannot_give_one_schema_is_no_outage(server):
    server.framed("F", b"", references=[{"name": "F", "subject": "deleted", "version": 1}])
    with client(server) as registry:
        assert (registry.schema(2), registry.schema(UUID(int=99))) == (None, None)


def test_a_bad_login_is_an_outage_that_shows_no_password(server):
    address = server.url.replace("//", "//reader:hunter2@")
    in_address = {"DECISIS_SCHEMA_REGISTRY_URL": address}
    with closing(SchemaRegistry(IntakeSettings.of(in_address))) as registry, pytest.raises(Unavailable) as caught:
        registry.schema(1)
    assert "HTTP 401" in str(caught.value) and "hunter2" not in str(caught.value)
    with pytest.raises(UsageError, match="put no login"):
        client(server, URL=address)


@pytest.mark.parametrize(("listens", "cause"), [(False, "ConnectError"), (True, "ReadTimeout")])
def test_a_refused_or_silent_connection_is_an_outage(server, monkeypatch, listens, cause):
    monkeypatch.setattr(schema_registry, "_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        with client(server, URL=url) as registry, pytest.raises(Unavailable, match=cause):
            registry.schema(1)


def test_only_its_own_setting_names_a_proxy(server, monkeypatch):
    with RegistryServer() as proxy:
        proxy.outage = 502, ""
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with client(server) as registry:
            assert registry.schema(1) and proxy.asked == []
        monkeypatch.setenv("DECISIS_SCHEMA_REGISTRY_PROXY", proxy.url)
        with client(server) as registry, pytest.raises(Unavailable, match="502"):
            registry.schema(1)
        assert proxy.asked == [f"{server.url}/schemas/ids/1"]


def test_a_private_authority_is_trusted_only_when_named(tmp_path):
    authority, tls = write_certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem")
    with RegistryServer(tls) as server:
        server.framed("string", b"")
        with client(server) as registry, pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            registry.schema(1)
        with client(server, CA_FILE=authority) as registry:
            assert registry.schema(1)
        with pytest.raises(UsageError, match="CA_FILE"):
            client(server, CA_FILE=tmp_path / "absent.pem")

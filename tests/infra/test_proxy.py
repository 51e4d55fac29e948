"""A listener on loopback stands for the proxy, and notes what it is sent."""

import base64
from contextlib import closing

import pytest

from infra import gateway, model
from infra.clickhouse.client import Client
from schemas.errors import Unavailable, UsageError
from schemas.outside import Need, SourceCall
from tests.support.loopback import Handler, LoopbackServer
from tests.support.model import ModelServer


class Noting(Handler):
    def do_POST(self):
        self.server.seen.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_error(502)

    do_GET = do_CONNECT = do_POST


@pytest.fixture
def proxy():
    with LoopbackServer(Noting) as server, pytest.MonkeyPatch.context() as patch:
        server.seen = []
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                patch.setenv(spelling, "" if name == "no_proxy" else f"http://{server.address}")
        yield server


def ask(monkeypatch, url):
    monkeypatch.setenv("DECISIS_MODEL_URL", url)
    return model.from_environment().complete("extraction", [], timeout_ms=20_000, max_tokens=1)


def test_clickhouse_is_reached_directly(services, proxy):
    admin = Client(services.environment["DECISIS_CLICKHOUSE_ADMIN_URL"], select_database=False)
    assert (admin.rows("SELECT 1 AS n"), proxy.seen) == ([{"n": 1}], [])


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_clickhouse_uses_a_proxy_and_its_login_only_when_its_own_setting_asks(proxy, monkeypatch, scheme):
    with ModelServer() as other:
        address = f"127.0.0.1:{other.server_port}"
    with pytest.raises(Unavailable):
        Client(f"{scheme}://u:s3cret@{address}/db").rows("SELECT 1")
    assert proxy.seen == []
    monkeypatch.setenv("DECISIS_CLICKHOUSE_PROXY", f"http://me:p%40ss@{proxy.address}")
    with pytest.raises(Unavailable, match="through DECISIS_CLICKHOUSE_PROXY"):
        Client(f"{scheme}://u:s3cret@{address}/db").rows("SELECT 1")
    path, login = proxy.seen[0]
    assert address in path and login == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_the_model_uses_a_proxy_only_when_its_own_setting_asks(proxy, monkeypatch):
    with ModelServer() as server:
        url = server.url.replace("127.0.0.1", "127.1")  # loopback, though it does not look it
        ask(monkeypatch, url)
        assert (len(server.requests), proxy.seen) == (1, [])
        monkeypatch.setenv("DECISIS_MODEL_PROXY", f"http://{proxy.address}")
        assert ask(monkeypatch, url).detail == "HTTP 502"
        assert (len(server.requests), len(proxy.seen)) == (1, 1)


def test_a_source_is_reached_directly(proxy, tmp_path):
    with ModelServer() as server:
        path = tmp_path / "sources.toml"
        path.write_text(f'version = 1\n[sources.it]\nkind = "http"\nmethod = "POST"\nurl = "{server.url}"\nretries = 0')
        with closing(gateway.from_file(path)) as sources:
            sources.fetch(Need("Check", [SourceCall("it", {}, "R-1")], 5000))
        assert (len(server.requests), proxy.seen) == (1, [])


@pytest.mark.parametrize("address", ["me:s3cret@127.0.0.1:3128", "socks5://me:s3cret@127.0.0.1", "http://127.0.0.1:x"])
def test_a_bad_proxy_address_is_refused_by_name(monkeypatch, address):
    monkeypatch.setenv("DECISIS_CLICKHOUSE_PROXY", address)
    with pytest.raises(UsageError, match="DECISIS_CLICKHOUSE_PROXY: Expected an address of the form") as refused:
        Client("http://127.0.0.1/db")
    assert "s3cret" not in str(refused.value)

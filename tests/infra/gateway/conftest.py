from contextlib import ExitStack, closing

import pytest

from infra.gateway import from_file
from schemas.outside import Need, SourceCall
from tests.support.sources import SourceServer


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(cleanup):
    return lambda behaviour, tls=None: cleanup.enter_context(SourceServer(behaviour, tls))


@pytest.fixture
def source(tmp_path, cleanup):
    """Configures one source from lines of TOML, and gives a function that calls it."""

    def configure(*lines):
        path = tmp_path / "sources.toml"
        path.write_text("\n".join(["version = 1", "[sources.it]", *lines]))
        gateway = cleanup.enter_context(closing(from_file(path)))

        def ask(budget_ms=5000, **params):
            (answer,) = gateway.fetch(Need("Check", [SourceCall("it", params, "R-1")], budget_ms))
            return answer

        ask.gateway = gateway
        return ask

    return configure


@pytest.fixture
def http(serve, source):
    """A server that behaves so, and a function that calls it as a source."""

    def configure(behaviour, *lines):
        server = serve(behaviour)
        return server, source('kind = "http"', f'url = "{server.url}/v1"', *lines)

    return configure

"""`decisis serve` in a thread of the test's own process."""

import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from decisis.http.server import opened
from decisis.runtime.tenants import load_tenants
from infra.settings import HttpSettings
from tests.support.pipeline import eventually


@contextmanager
def serving(settings, identity=None, port=0, **http):
    """Its address, once it is ready."""
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in identity.variables().items() if identity else ():
                patch.setenv(name, value)
            options = HttpSettings(**{"http_rate": 10_000} | http)
            server = stack.enter_context(opened(settings, options, load_tenants(), "127.0.0.1", port))
        thread = threading.Thread(target=server.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(server.stop)
        eventually(lambda: httpx.get(f"{server.url}/ready", trust_env=False, verify=False).is_success)
        yield server.url

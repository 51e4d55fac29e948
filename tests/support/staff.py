"""People with roles, for tests of operations and of pages."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from decisis.http.console.templating import link
from decisis.operations.access import Actor, Grant, Role
from decisis.operations.identity.logins import one_time_token
from infra.settings import Settings


def staff(*roles: str, tenant: str | None = None, name: str = "kim") -> Actor:
    """Someone who has logged in, with these roles for one tenant or for all."""
    return Actor(name, "verified", None, frozenset(Grant(Role(role), tenant) for role in roles), f"id-of-{name}")


def sign_in_link(url: str, settings: Settings, actor: Actor) -> str:
    """For a browser, at a server with no provider. What they do is recorded as asserted."""
    return url + link("link", token=one_time_token(Actor(actor.name), settings, actor.grants))


@contextmanager
def signed_in(url: str, settings: Settings, actor: Actor) -> Iterator[httpx.Client]:
    """A client with their session, for the API and the console alike."""
    with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as client:  # no TLS, so load no roots
        assert client.get(sign_in_link(url, settings, actor)).status_code == 303
        client.headers["X-CSRF-Token"] = client.get("/v1/me").json()["csrf_token"]
        yield client

"""Who is asking, and the one place that says whether they may."""

import getpass
from dataclasses import dataclass
from typing import Literal

from schemas.errors import UsageError


@dataclass(frozen=True)
class Actor:
    name: str
    identity: Literal["asserted", "verified"] = "asserted"
    """`verified` if Decisis checked a credential; `asserted` if it only took their word, as the CLI does."""
    tenant: str | None = None
    """The one tenant that they are bound to, as by an API key."""


class Forbidden(UsageError):
    """The actor may not do this. It is the same whether or not the tenant exists."""


def local_actor(name: str | None = None) -> Actor:
    """Whoever runs this process, by their login name unless they give another."""
    try:
        return Actor(name or getpass.getuser())
    except (KeyError, OSError):
        return Actor("unknown")


def authorize(actor: Actor, tenant: str | None = None, field: str = "tenant") -> None:
    """Raises `Forbidden` unless the actor may act for `tenant`, which `field` named. `None` stands for all tenants."""
    if actor.tenant is None or actor.tenant == tenant:
        return
    if tenant is None:
        raise Forbidden("This concerns every tenant, and the request is bound to one.")
    raise Forbidden(f"{field} names another tenant than the one that this request is bound to. Leave it out.")

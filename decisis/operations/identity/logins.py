"""Signing in and out, and who a cookie or a bearer token stands for. Every method may block."""

from collections.abc import Collection
from typing import NamedTuple

from decisis.operations.access import Actor, Grant, Permission, authorize
from decisis.operations.identity.roles import Roles, grants_of, texts_of, verified_email
from infra.identity.provider import Attempt, Provider
from infra.identity.sessions import Person, Sessions
from infra.settings import IdentitySettings, Settings
from schemas.errors import UsageError

_NAME_LENGTH = 64


class SignedIn(NamedTuple):
    actor: Actor
    csrf: str
    """What each request that changes something must send, besides the cookie."""


def one_time_token(actor: Actor, settings: Settings, grants: Collection[Grant]) -> str:
    """It signs this actor in once, with these roles, to a server that has no provider. Their name stays asserted."""
    authorize(actor, Permission.HOST)
    person = Person({"sub": actor.name, "roles": texts_of(grants)}, is_verified=False)
    return Sessions(settings, IdentitySettings()).add_link(person)


class Logins:
    """With a provider, only its word counts. Without one, only a one-time link does."""

    def __init__(self, settings: Settings, identity: IdentitySettings) -> None:
        if identity.oidc_issuer is None and (identity.oidc_client_id or identity.oidc_audience or identity.roles_file):
            raise UsageError("DECISIS_OIDC_ISSUER is not set, so nobody could sign in. Set it to your provider.")
        self._roles = Roles(identity)
        self._sessions = Sessions(settings, identity)
        self.provider = Provider(identity) if identity.oidc_issuer else None
        self.public_url = (identity.public_url or "").rstrip("/")

    def close(self) -> None:
        if self.provider:
            self.provider.close()

    def by_code(self, code: str, attempt: Attempt, callback: str) -> str:
        """A new session's cookie. Raises `NotAccepted`."""
        assert self.provider is not None
        return self._sessions.open(Person(self.provider.redeem(code, attempt, callback), is_verified=True))

    def by_link(self, token: str) -> str | None:
        person = None if self.provider else self._sessions.take_link(token)
        return None if person is None else self._sessions.open(person)

    def sign_out(self, cookie: str) -> None:
        self._sessions.close(cookie)

    def of_cookie(self, cookie: str, *, is_activity: bool) -> SignedIn | None:
        session = self._sessions.find(cookie, is_activity=is_activity)
        if session is None or session.person.claims.get("iss") != (self.provider and self.provider.issuer):
            return None
        return SignedIn(self._actor(session.person), session.csrf)

    def of_bearer(self, token: str) -> Actor:
        """Raises `NotAccepted`."""
        assert self.provider is not None
        return self._actor(Person(self.provider.bearer(token), is_verified=True))

    def _actor(self, person: Person) -> Actor:
        """Roles are worked out for each request, so a change to the roles file holds at once."""
        claims, account = person.claims, person.claims["sub"]
        grants = self._roles.of(claims) if person.is_verified else grants_of(claims["roles"])
        tenants = {grant.tenant for grant in grants}
        # A user name may be of their own choosing, so it never stands alone in the audit trail.
        chosen = str(claims.get("preferred_username") or account)
        name = verified_email(claims) or (account if chosen == account else f"{chosen[:_NAME_LENGTH]} ({account})")
        only = tenants.pop() if len(tenants) == 1 else None
        return Actor(name, "verified" if person.is_verified else "asserted", only, grants, account)

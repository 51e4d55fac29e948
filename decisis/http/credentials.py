"""Who sent a request: an API key, a bearer token, a session's cookie or, on a server that asks for none, nobody."""

import hmac
import re
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response

from decisis.http.problems import HttpCode, Problem
from decisis.operations.access import Actor, Grant, Role
from decisis.operations.identity.logins import Logins, SignedIn
from decisis.runtime.api_keys import Key, Keys, find
from infra.identity.provider import NotAccepted
from infra.loopback import is_loopback

_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_SET_BY_PROXIES = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
_UPSTREAM = frozenset({Grant(Role.UPSTREAM)})
_ANONYMOUS = Actor("anonymous", grants=_UPSTREAM)
_READING = ("GET", "HEAD")


class Sender(NamedTuple):
    actor: Actor
    key: Key | None = None


class Credentials:
    def __init__(self, keys: Keys, logins: Logins, *, anonymous: bool = True) -> None:
        self._keys = keys
        self.logins = logins
        self.are_set_up = keys.required or logins.provider is not None
        """Without keys or a provider, only a one-time link signs anyone in."""
        self.required = self.are_set_up or not anonymous

    async def sender(self, request: Request) -> Sender:
        """For the API. A credential in a header comes before a cookie, which a browser adds unasked."""
        headers = request.headers
        scheme, _, token = headers.get("authorization", "").partition(" ")
        bearer = token.strip() if scheme.lower() == "bearer" else ""
        if self.required and (presented := headers.get("x-api-key") or bearer):
            if key := find(self._keys.current(), presented.encode("latin-1")):
                return Sender(Actor(key.name or "api key", "verified", key.tenant, _UPSTREAM), key)
            if presented == bearer and self.logins.provider and bearer.count(".") == 2:
                return Sender(await self._of_bearer(bearer))
        elif (request.method in _READING or "x-csrf-token" in headers) and (signed_in := await self.session(request)):
            check_csrf(request, signed_in, headers.get("x-csrf-token", ""))
            return Sender(signed_in.actor)
        if self.required and not self.are_set_up:
            raise _unauthenticated(
                "This server has no API keys, and answers only those who are signed in. "
                "Set DECISIS_API_KEYS and start it again, or run a `decisis serve` of your own."
            )
        if self.required:
            token_too = ", or an access token as `Authorization: Bearer`" if self.logins.provider else ""
            raise _unauthenticated(f"The API key is missing or not known. Send it in X-API-Key{token_too}.")
        _refuse_other_sites(headers)
        return Sender(_ANONYMOUS)

    async def session(self, request: Request) -> SignedIn | None:
        """A page that reads itself again does not keep its session from going idle."""
        if not (cookie := self.cookie(request, "session")):
            return None
        is_activity = "x-refresh" not in request.headers
        signed_in = await run_in_threadpool(self.logins.of_cookie, cookie, is_activity=is_activity)
        request.state.csrf_token = signed_in and signed_in.csrf
        return signed_in

    def cookie(self, request: Request, name: str) -> str:
        return request.cookies.get(self._cookie_name(request, name), "")

    def set_cookie(
        self, request: Request, response: Response, name: str, value: str, seconds: int | None = None
    ) -> None:
        """With no `seconds` it ends with the browser. An empty value removes it."""
        name = self._cookie_name(request, name)
        response.set_cookie(name, value, seconds if value else 0, secure=self._has_tls, httponly=True, samesite="lax")

    @property
    def _has_tls(self) -> bool:
        return self.logins.public_url.startswith("https:")

    def _cookie_name(self, request: Request, name: str) -> str:
        """No other host may set one that begins with `__Host-`. On loopback, all ports share their cookies."""
        if self._has_tls:
            return f"__Host-decisis_{name}"
        port = request.headers.get("host", "").rpartition(":")[2]
        return f"decisis_{name}_{port if port.isdecimal() else 80}"

    async def _of_bearer(self, token: str) -> Actor:
        try:
            return await run_in_threadpool(self.logins.of_bearer, token)
        except NotAccepted as cause:
            message = f"The bearer token is not accepted: {cause}."
            raise _unauthenticated(message, 'Bearer error="invalid_token"') from None


def check_csrf(request: Request, signed_in: SignedIn, presented: str) -> None:
    if request.method not in _READING and not hmac.compare_digest(presented.encode(), signed_in.csrf.encode()):
        message = "This was not sent from a page of your session, so nothing was done. Load the page again."
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, message)


def is_local(headers: Headers) -> bool:
    """Whether it was sent straight to a loopback address."""
    found = _HOST.fullmatch(headers.get("host", ""))
    return bool(found and is_loopback(found["v6"] or found["name"])) and not _is_proxied(headers)


def _is_proxied(headers: Headers) -> bool:
    return any(name in headers for name in _SET_BY_PROXIES)


def _unauthenticated(message: str, challenge: str = "Bearer") -> Problem:
    return Problem(401, HttpCode.UNAUTHENTICATED, message, {"WWW-Authenticate": challenge})


def _refuse_other_sites(headers: Headers) -> None:
    """A proxy on this machine can send to loopback. So can any page that a browser opens, also under its own name."""
    if not is_local(headers):
        if _is_proxied(headers):
            raise Problem(403, HttpCode.FOREIGN_ORIGIN, "With no API keys, this server answers no proxy. Set keys.")
        message = "With no API keys, this server answers only as localhost or a loopback address. Use one, or set keys."
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, message)
    own = f"http://{headers['host']}"
    if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, "With no API keys, this server answers no other site's pages.")

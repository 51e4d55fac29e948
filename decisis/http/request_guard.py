"""What a request must pass before anything is sent: who is calling, for which tenant, how often and how much."""

import asyncio
import ipaddress
import math
import re
import time
from typing import Annotated, Any

from fastapi import Depends
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request

from decisis.http.problems import HttpCode, Problem
from decisis.operations.access import Actor, Grant, Role, bind
from decisis.runtime.api_keys import Key, Keys, find
from infra.settings import HttpSettings
from schemas.codes import ReasonCode
from schemas.limits import REQUEST_BYTES
from stages.common.fields import name

_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_SET_BY_PROXIES = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
_UPSTREAM = frozenset({Grant(Role.UPSTREAM)})
_ANONYMOUS = Actor("anonymous", grants=_UPSTREAM)


def is_loopback(host: str) -> bool:
    """By its spelling alone: where another name leads is up to whoever runs its DNS."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Bucket:
    """Allows `burst` requests at once, and `rate` a second from then on."""

    def __init__(self, rate: float, burst: int) -> None:
        self.rate = rate
        self._burst = burst
        self._tokens = float(burst)
        self._at = -math.inf

    def take(self, now: float) -> float:
        """0 if the request may pass, or else the seconds until one may."""
        self._tokens, self._at = min(self._burst, self._tokens + (now - self._at) * self.rate), now
        if self._tokens < 1:
            return (1 - self._tokens) / self.rate
        self._tokens -= 1
        return 0


def acting_for(actor: Actor, tenant: Any, field: str) -> Actor:
    """The actor, bound to the tenant that this field of the request names, if it names one."""
    named = name(tenant, field)
    return bind(actor, named, field) if named else actor


class RequestGuard:
    """For the event loop's thread."""

    def __init__(self, keys: Keys, settings: HttpSettings) -> None:
        self._keys = keys
        self._body_seconds = settings.http_body_ms / 1000
        self._rate, self._burst = settings.http_rate, settings.http_burst
        self._buckets: dict[Key | None, Bucket] = {None: Bucket(self._rate, self._burst)}

    def admit(self, request: Request) -> Actor:
        """It is bound to no tenant only on a server with no keys, for a request with no X-Tenant-Id."""
        if self._keys.required:
            key = self._key(request.headers)
            request.state.caller = {"tenant": key.tenant, "key_name": key.name}
            if key not in self._buckets:
                self._buckets[key] = Bucket(key.rate or self._rate, key.burst or self._burst)
        else:
            key = None
            _refuse_other_sites(request.headers)
        bucket = self._buckets[key]
        if pause := bucket.take(time.monotonic()):
            message = f"This caller is past its limit of {bucket.rate:g} requests a second. Send it again later."
            raise Problem(429, HttpCode.RATE_LIMITED, message, {"Retry-After": str(math.ceil(pause))})
        actor = Actor(key.name or "api key", "verified", key.tenant, _UPSTREAM) if key else _ANONYMOUS
        for value in request.headers.getlist("x-tenant-id"):
            actor = acting_for(actor, header_text(value), "X-Tenant-Id")
        return actor

    async def body(self, request: Request) -> bytes:
        """Counted as it arrives, since a chunked body states no length."""
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise Problem(415, ReasonCode.MALFORMED_INPUT, "The body has a Content-Encoding. Send it uncompressed.")
        check_size(int(request.headers.get("content-length", "0").partition(",")[0]))
        received = bytearray()
        try:
            async with asyncio.timeout(self._body_seconds):
                async for chunk in request.stream():
                    received += chunk
                    check_size(len(received))
        except (TimeoutError, ClientDisconnect):
            message = f"The whole body did not arrive within {self._body_seconds:g} s. Send it again."
            raise Problem(408, HttpCode.BODY_TIMEOUT, message, {"Connection": "close"}) from None
        return bytes(received)

    def _key(self, headers: Headers) -> Key:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        presented = headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        if not presented or (key := find(self._keys.current(), presented.encode("latin-1"))) is None:
            message = "The API key is missing or not known. Send it in X-API-Key."
            raise Problem(401, HttpCode.UNAUTHENTICATED, message, {"WWW-Authenticate": "Bearer"})
        return key


async def _actor(request: Request) -> Actor:
    guard: RequestGuard = request.app.state.guard
    return guard.admit(request)


Caller = Annotated[Actor, Depends(_actor)]
"""A route's parameter that gives whoever sent the request."""


def check_size(length: int) -> None:
    if length > REQUEST_BYTES:
        message = f"The request is past the limit of {REQUEST_BYTES // 1024} KiB. Send less, such as a shorter history."
        raise Problem(413, ReasonCode.LIMIT_EXCEEDED, message)


def header_text(value: str) -> str:
    """Starlette reads a header as Latin-1, and most clients write UTF-8."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeDecodeError:
        return value


def _refuse_other_sites(headers: Headers) -> None:
    """A proxy on this machine can send to loopback. So can any page that a browser opens, also under its own name."""
    if any(name in headers for name in _SET_BY_PROXIES):
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, "With no API keys, this server answers no proxy. Set keys.")
    host = headers.get("host", "")
    found = _HOST.fullmatch(host)
    if not (found and is_loopback(found["v6"] or found["name"])):
        message = "With no API keys, this server answers only as localhost or a loopback address. Use one, or set keys."
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, message)
    own = f"http://{host}"
    if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise Problem(403, HttpCode.FOREIGN_ORIGIN, "With no API keys, this server answers no other site's pages.")

"""What a request must pass before anything is sent: who is calling, for which tenant, how often and how much."""

import asyncio
import math
import time
from typing import Annotated, Any

from cachetools import LRUCache
from fastapi import Depends
from starlette.requests import ClientDisconnect, Request

from decisis.http.credentials import Credentials, Sender
from decisis.http.problems import HttpCode, Problem
from decisis.operations.access import Actor, bind
from decisis.operations.identity.logins import SignedIn
from decisis.runtime.api_keys import Key
from infra.settings import HttpSettings
from schemas.codes import ReasonCode
from schemas.limits import REQUEST_BYTES
from stages.common.fields import name

_MOST_CALLERS = 100_000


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

    def __init__(self, credentials: Credentials, settings: HttpSettings) -> None:
        self.credentials = credentials
        self._body_seconds = settings.http_body_ms / 1000
        self._rate, self._burst = settings.http_rate, settings.http_burst
        self._buckets: LRUCache[Key | str, Bucket] = LRUCache(_MOST_CALLERS)

    async def admit(self, request: Request) -> Actor:
        """A caller of the API."""
        actor = self._counted(request, await self.credentials.sender(request))
        for value in request.headers.getlist("x-tenant-id"):
            actor = acting_for(actor, header_text(value), "X-Tenant-Id")
        return actor

    async def admit_visitor(self, request: Request) -> SignedIn:
        """A visitor of the console, where only a session counts."""
        if (signed_in := await self.credentials.session(request)) is None:
            message = "Your session has ended, so nothing was done. Sign in again from the home page."
            raise Problem(401, HttpCode.UNAUTHENTICATED, message)
        self._counted(request, Sender(signed_in.actor))
        return signed_in

    def _counted(self, request: Request, sender: Sender) -> Actor:
        actor, key = sender
        if key:
            request.state.caller = {"tenant": key.tenant, "key_name": key.name}
        elif actor.account:
            request.state.caller = {"account": actor.account}
        if (bucket := self._buckets.get(key or actor.account)) is None:
            bucket = Bucket((key and key.rate) or self._rate, (key and key.burst) or self._burst)
            self._buckets[key or actor.account] = bucket
        if pause := bucket.take(time.monotonic()):
            message = f"This caller is past its limit of {bucket.rate:g} requests a second. Send it again later."
            raise Problem(429, HttpCode.RATE_LIMITED, message, {"Retry-After": str(math.ceil(pause))})
        return actor

    async def body(self, request: Request, most_bytes: int = REQUEST_BYTES, seconds: float = 0) -> bytes:
        """Counted as it arrives, since a chunked body states no length."""
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise Problem(415, ReasonCode.MALFORMED_INPUT, "The body has a Content-Encoding. Send it uncompressed.")
        check_size(int(request.headers.get("content-length", "0").partition(",")[0]), most_bytes)
        received, seconds = bytearray(), max(seconds, self._body_seconds)
        try:
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():
                    received += chunk
                    check_size(len(received), most_bytes)
        except (TimeoutError, ClientDisconnect):
            message = f"The whole body did not arrive within {seconds:g} s. Send it again."
            raise Problem(408, HttpCode.BODY_TIMEOUT, message, {"Connection": "close"}) from None
        return bytes(received)


async def _actor(request: Request) -> Actor:
    guard: RequestGuard = request.app.state.guard
    return await guard.admit(request)


Caller = Annotated[Actor, Depends(_actor)]
"""A route's parameter that gives whoever sent the request."""


def check_size(length: int, most_bytes: int = REQUEST_BYTES) -> None:
    if length > most_bytes:
        advice = ", such as a shorter history" * (most_bytes == REQUEST_BYTES)
        message = f"The request is past the limit of {most_bytes // 1024} KiB. Send less{advice}."
        raise Problem(413, ReasonCode.LIMIT_EXCEEDED, message)


def header_text(value: str) -> str:
    """Starlette reads a header as Latin-1, and most clients write UTF-8."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeDecodeError:
        return value

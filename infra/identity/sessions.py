"""Who is signed in. Every server shares these, and each expires by itself.

    <namespace>:1:session:<SHA-256 of the cookie>    a `Session`
    <namespace>:1:link:<SHA-256 of the link's token>    the `Person` that a one-time link signs in

Only hashes are kept, so a copy of Redis signs nobody in. Losing it costs a new sign-in.
"""

import hashlib
import secrets
import time
from functools import cached_property
from typing import Any

import msgspec

from infra.redis.client import connect, reaching_redis
from infra.settings import IdentitySettings, Settings

LINK_SECONDS = 600


class Person(msgspec.Struct, frozen=True):
    claims: dict[str, Any]
    is_verified: bool
    """The provider gave these claims. If not, a command did."""


class Session(msgspec.Struct, frozen=True):
    person: Person
    csrf: str
    ends_at: float


class Sessions:
    def __init__(self, settings: Settings, identity: IdentitySettings) -> None:
        self._settings = settings
        self._seconds = identity.session_seconds
        self._idle_seconds = identity.session_idle_seconds

    @cached_property
    def _redis(self) -> Any:
        """A server whose callers all have keys needs no Redis."""
        return connect(self._settings)

    def open(self, person: Person) -> str:
        """Returns the cookie's value."""
        token = secrets.token_urlsafe(32)
        session = Session(person, secrets.token_urlsafe(32), time.time() + self._seconds)
        with reaching_redis():
            self._redis.set(self._key("session", token), msgspec.json.encode(session), px=self._left_ms(session))
        return token

    def find(self, token: str, *, is_activity: bool) -> Session | None:
        key = self._key("session", token)
        with reaching_redis():
            if (stored := self._redis.get(key)) is None:
                return None
            session = msgspec.json.decode(stored, type=Session)
            if is_activity:
                self._redis.pexpire(key, self._left_ms(session))
        return session

    def close(self, token: str) -> None:
        with reaching_redis():
            self._redis.delete(self._key("session", token))

    def add_link(self, person: Person) -> str:
        token = secrets.token_urlsafe(32)
        with reaching_redis():
            self._redis.set(self._key("link", token), msgspec.json.encode(person), ex=LINK_SECONDS)
        return token

    def take_link(self, token: str) -> Person | None:
        key = self._key("link", token)
        with reaching_redis():
            stored, _ = self._redis.pipeline().get(key).delete(key).execute()
        return None if stored is None else msgspec.json.decode(stored, type=Person)

    def _left_ms(self, session: Session) -> int:
        return max(1, round(1000 * min(self._idle_seconds, session.ends_at - time.time())))

    def _key(self, kind: str, token: str) -> str:
        return f"{self._settings.namespace}:1:{kind}:{hashlib.sha256(token.encode(errors='replace')).hexdigest()}"

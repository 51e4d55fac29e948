"""The connection to Redis, and what its failure means to a caller."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError, ReadOnlyError
from redis.retry import Retry

from infra.settings import Settings, required
from schemas.errors import Unavailable, UsageError


def connect(settings: Settings, seconds: float = 10) -> redis.Redis:
    url = required(settings.redis_url, "DECISIS_REDIS_URL").get_secret_value()
    tls: dict[str, Any] = {}
    if settings.redis_ca_file and url.startswith("rediss:"):
        tls["ssl_ca_certs"] = str(settings.redis_ca_file)
    try:
        client = redis.Redis.from_url(
            url,
            decode_responses=True,
            socket_timeout=seconds,
            socket_connect_timeout=min(seconds, 3),
            retry=Retry(NoBackoff(), 1),
            **tls,
        )
    except ValueError:
        raise UsageError(
            "DECISIS_REDIS_URL must look like redis://:password@host:6379/0, or rediss:// for TLS."
        ) from None
    _follow_the_primary(client.connection_pool)
    return client


def _follow_the_primary(pool: redis.ConnectionPool) -> None:
    """A failover leaves open connections with the old primary. Its first refusal drops them, and the call is retried.

    That is safe, since a replica refuses a script at its first write, and a transaction whole.
    """
    drop = weakref.WeakMethod(pool.disconnect)
    kind: Any = pool.connection_class

    class Connection(kind):  # type: ignore[misc]
        def read_response(self, *args: Any, **options: Any) -> Any:
            try:
                return super().read_response(*args, **options)
            except redis.ResponseError as error:
                # Before Redis 7, a script's error only quotes the refusal.
                if not (isinstance(error, ReadOnlyError | MasterDownError) or "-READONLY " in str(error)):
                    raise
                self.disconnect()
                if disconnect := drop():
                    disconnect(inuse_connections=False)
                raise redis.ConnectionError("its address leads to a replica, not to the primary") from None

    pool.connection_class = Connection


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable(f"Redis is unavailable: {error}") from None

"""The connection to Redis, and what its failure means to a caller."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from infra.settings import Settings, required
from schemas.errors import Unavailable, UsageError


def connect(settings: Settings) -> redis.Redis:
    url = required(settings.redis_url, "DECISIS_REDIS_URL").get_secret_value()
    tls: dict[str, Any] = {}
    if settings.redis_ca_file and url.startswith("rediss:"):
        tls["ssl_ca_certs"] = str(settings.redis_ca_file)
    try:
        return redis.Redis.from_url(
            url, decode_responses=True, socket_timeout=10, socket_connect_timeout=3, retry=Retry(NoBackoff(), 1), **tls
        )
    except ValueError:
        raise UsageError(
            "DECISIS_REDIS_URL must look like redis://:password@host:6379/0, or rediss:// for TLS."
        ) from None


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable(f"Redis is unavailable: {error}") from None

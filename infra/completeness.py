"""Which requests have come in and are not yet stored. Redis only helps to notice a loss: it decides nothing.

    <namespace>:1:open              sorted set of `<receipt> <trace_id>`, scored by when it was opened, in ms
    <namespace>:1:trace:<trace_id>  hash of receipt -> `open` or `closed`; it expires only when all are closed

A `trace_id` has one receipt for each time that it was sent, and each is accounted for by itself.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from infra.settings import Settings, required
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import dumps

_OPEN = """
for _, item in ipairs(cjson.decode(ARGV[3])) do
  local key = ARGV[1] .. item[1]
  if item[3] > 0 or redis.call('HGET', key, item[2]) ~= 'closed' then
    redis.call('HSET', key, item[2], 'open')
    redis.call('PERSIST', key)
    redis.call('ZADD', KEYS[1], 'NX', ARGV[2], item[2] .. ' ' .. item[1])
  end
end
"""

_CLOSE = """
local unknown = {}
for _, item in ipairs(cjson.decode(ARGV[3])) do
  local key = ARGV[1] .. item[1]
  if redis.call('HSET', key, item[2], 'closed') == 1 then table.insert(unknown, item[1]) end
  redis.call('ZREM', KEYS[1], item[2] .. ' ' .. item[1])
  local settled = true
  for _, state in ipairs(redis.call('HVALS', key)) do
    if state == 'open' then settled = false break end
  end
  if settled then redis.call('EXPIRE', key, ARGV[2]) end
end
return unknown
"""


class Mark(NamedTuple):
    trace_id: str
    receipt: str
    attempt: int = 0
    """A replay or a re-drive opens a closed receipt again. A first attempt that is merely repeated does not."""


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


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self._redis = connect(settings)
        self._open_key = f"{settings.namespace}:1:open"
        self._trace_prefix = f"{settings.namespace}:1:trace:"
        self._ttl = settings.closed_ttl_seconds
        self._open = self._redis.register_script(_OPEN)
        self._close = self._redis.register_script(_CLOSE)

    def open(self, marks: Sequence[Mark]) -> None:
        with reaching_redis():
            self._open([self._open_key], [self._trace_prefix, time.time_ns() // 1_000_000, dumps(marks)])

    def close(self, marks: Sequence[Mark]) -> list[str]:
        """Returns the `trace_id` of each that had no entry."""
        with reaching_redis():
            unknown: list[str] = self._close([self._open_key], [self._trace_prefix, self._ttl, dumps(marks)])
        return unknown

    def count_open(self) -> int:
        with reaching_redis():
            return int(self._redis.zcard(self._open_key))

    def states(self, trace_id: str) -> dict[str, str]:
        """`open` or `closed`, by receipt."""
        with reaching_redis():
            return {str(k): str(v) for k, v in self._redis.hgetall(self._trace_prefix + trace_id).items()}

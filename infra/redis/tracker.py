"""Which requests have come in and are not yet stored. Redis only helps to notice a loss: it decides nothing.

    <namespace>:1:open              sorted set of `<receipt> <trace_id>`, scored by when it was opened, in ms
    <namespace>:1:trace:<trace_id>  hash of receipt -> `open` or `closed`; it expires only when all are closed
    <namespace>:1:abandoned         set of `<receipt> <trace_id>` that are still open, but that the sweeper gave up on
    <namespace>:1:attempts          hash of receipt -> the open attempt, where that is not the first
    <namespace>:1:redrives          hash of receipt -> how often the sweeper has sent it in again
    <namespace>:1:built             `yes` once the open set has been built from Kafka and ClickHouse; a wipe removes it
    <namespace>:1:built_on          the replication id of the server on which it was built

A `trace_id` has one receipt for each time that it was sent, and each is accounted for by itself.
"""

import secrets
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from redis import ResponseError

from infra.redis.client import connect, reaching_redis
from infra.settings import Settings
from schemas.jsonio import dumps

_OPEN = """
for _, item in ipairs(cjson.decode(ARGV[3])) do
  local key = ARGV[1] .. item[1]
  if item[3] > 0 or ARGV[4] == '1' or redis.call('HGET', key, item[2]) ~= 'closed' then
    redis.call('HSET', key, item[2], 'open')
    redis.call('PERSIST', key)
    redis.call('ZADD', KEYS[1], 'NX', ARGV[2], item[2] .. ' ' .. item[1])
    if item[3] > 0 then redis.call('HSET', KEYS[3], item[2], item[3]) end
  end
end
"""

_CLOSE = """
local unknown = {}
local troubled = redis.call('EXISTS', KEYS[2], KEYS[3], KEYS[4]) > 0
for _, item in ipairs(cjson.decode(ARGV[3])) do
  local key = ARGV[1] .. item[1]
  if redis.call('HSET', key, item[2], 'closed') == 1 then table.insert(unknown, item[1]) end
  redis.call('ZREM', KEYS[1], item[2] .. ' ' .. item[1])
  if troubled then
    redis.call('SREM', KEYS[2], item[2] .. ' ' .. item[1])
    redis.call('HDEL', KEYS[3], item[2])
    redis.call('HDEL', KEYS[4], item[2])
  end
  local settled = true
  for _, state in ipairs(redis.call('HVALS', key)) do
    if state == 'open' then settled = false break end
  end
  if settled then redis.call('EXPIRE', key, ARGV[2]) end
end
return unknown
"""

_BEGIN_REBUILD = """
if redis.call('GETSET', KEYS[2], ARGV[2]) ~= ARGV[2] then redis.call('DEL', KEYS[1]) end
redis.call('SET', KEYS[1], ARGV[1], 'NX')
return redis.call('GET', KEYS[1])
"""

_END_REBUILD = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], 'yes') end"


class Mark(NamedTuple):
    trace_id: str
    receipt: str
    attempt: int = 0
    """A replay or a re-drive opens a closed receipt again. A first attempt that is merely repeated does not."""


class Overdue(NamedTuple):
    mark: Mark
    opened_ms: int
    redrives: int


class Summary(NamedTuple):
    open: int
    oldest_seconds: float
    abandoned: int


class Tracker:
    def __init__(self, settings: Settings) -> None:
        prefix = f"{settings.namespace}:1:"
        self._redis: Any = connect(settings)
        self._keys = [prefix + name for name in ("open", "abandoned", "attempts", "redrives")]
        self._open, self._abandoned, self._attempts, self._redrives = self._keys
        self._built, self._trace = f"{prefix}built", f"{prefix}trace:"
        self._ttl = settings.closed_ttl_seconds
        self._open_all = self._redis.register_script(_OPEN)
        self._close_all = self._redis.register_script(_CLOSE)

    def open(self, marks: Sequence[Mark], at_ms: int | None = None, *, even_if_closed: bool = False) -> None:
        with reaching_redis():
            self._open_all(self._keys, [self._trace, at_ms or _now_ms(), dumps(marks), int(even_if_closed)])

    def close(self, marks: Sequence[Mark]) -> list[str]:
        """Returns the `trace_id` of each that had no entry."""
        with reaching_redis():
            unknown: list[str] = self._close_all(self._keys, [self._trace, self._ttl, dumps(marks)])
        return unknown

    def states(self, trace_id: str) -> dict[str, str]:
        """`open` or `closed`, by receipt."""
        with reaching_redis():
            return dict(self._redis.hgetall(self._trace + trace_id))

    def summary(self) -> Summary:
        with reaching_redis():
            oldest = self._redis.zrange(self._open, 0, 0, withscores=True)
            age = max(0, _now_ms() - oldest[0][1]) / 1000 if oldest else 0
            abandoned = self._redis.scard(self._abandoned)
            return Summary(self._redis.zcard(self._open) + abandoned, age, abandoned)

    def overdue(self, seconds: float, most: int) -> list[Overdue]:
        """The oldest of those that have been open for `seconds`, or for that long since their last re-drive."""
        with reaching_redis():
            found = self._redis.zrangebyscore(self._open, 0, _now_ms() - seconds * 1000, 0, most, withscores=True)
            if not found:
                return []
            receipts, trace_ids = zip(*(member.split(" ") for member, _ in found), strict=True)
            attempts, redrives = (self._redis.hmget(key, receipts) for key in (self._attempts, self._redrives))
        return [
            Overdue(Mark(trace_id, receipt, int(attempt or 0)), int(score), int(count or 0))
            for (_, score), receipt, trace_id, attempt, count in zip(
                found, receipts, trace_ids, attempts, redrives, strict=True
            )
        ]

    def note_redrives(self, marks: Sequence[Mark]) -> None:
        with reaching_redis(), self._redis.pipeline() as commands:
            for mark in marks:
                commands.hincrby(self._redrives, mark.receipt).zadd(self._open, {_member(mark): _now_ms()}, xx=True)
            commands.execute()

    def abandon(self, marks: Sequence[Mark]) -> None:
        with reaching_redis(), self._redis.pipeline() as commands:
            for mark in marks:
                commands.zrem(self._open, _member(mark)).sadd(self._abandoned, _member(mark))
            commands.execute()

    def forget(self, marks: Sequence[Mark]) -> None:
        """Leaves no sign of these, and does not touch other receipts of their traces."""
        with reaching_redis(), self._redis.pipeline() as commands:
            for mark in marks:
                commands.hdel(self._trace + mark.trace_id, mark.receipt)
                commands.zrem(self._open, _member(mark)).srem(self._abandoned, _member(mark))
                commands.hdel(self._attempts, mark.receipt).hdel(self._redrives, mark.receipt)
            commands.execute()

    def begin_rebuild(self) -> str | None:
        """A token for `end_rebuild`, or `None` if the open set is whole.

        A promoted replica, or a server that has restarted, may keep the mark and lack the latest entries.
        Either has a new replication id.
        """
        with reaching_redis():
            try:
                history = self._redis.info("replication").get("master_replid", "")
            except ResponseError:  # INFO is withheld, which `decisis doctor` reports. Sweeping must go on.
                history = ""
            mark = self._redis.eval(_BEGIN_REBUILD, 2, self._built, f"{self._built}_on", secrets.token_hex(8), history)
        return None if mark == "yes" else str(mark)

    def end_rebuild(self, token: str) -> None:
        """Has no effect if Redis was wiped again meanwhile."""
        with reaching_redis():
            self._redis.eval(_END_REBUILD, 1, self._built, token)

    def start_over(self) -> None:
        """Have the sweeper trust nothing here: it looks again for what is lost, and tries each afresh."""
        with reaching_redis():
            abandoned = self._redis.smembers(self._abandoned)
            with self._redis.pipeline() as commands:
                for member in abandoned:
                    commands.zadd(self._open, {member: 0}).srem(self._abandoned, member)
                commands.delete(self._built, self._redrives).execute()


def _member(mark: Mark) -> str:
    return f"{mark.receipt} {mark.trace_id}"


def _now_ms() -> int:
    return time.time_ns() // 1_000_000

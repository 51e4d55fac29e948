"""Who is sending which dead letter again, so that operators who replay at once share the work.

    <namespace>:1:replay:<receipt>:<attempt>    the run that has taken this attempt; it expires by itself

A lease only has to last until Kafka shows the replay. Losing one costs a repeated attempt, never a second decision.
"""

import secrets
from collections.abc import Sequence
from typing import Any

from infra.redis.client import connect, reaching_redis
from infra.settings import Settings

LEASE_SECONDS = 45

Attempt = tuple[str, int]
"""A receipt, and the number of the attempt that is to be made."""

_RELEASE = """
for _, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
end
"""


class Leases:
    """Those of one run."""

    def __init__(self, settings: Settings, seconds: float = LEASE_SECONDS) -> None:
        self._redis: Any = connect(settings)
        self._prefix = f"{settings.namespace}:1:replay:"
        self._run = secrets.token_hex(8)
        self._ms = round(seconds * 1000)

    def take(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Returns those that nobody had."""
        with reaching_redis(), self._redis.pipeline() as commands:
            for attempt in attempts:
                commands.set(self._key(attempt), self._run, nx=True, px=self._ms)
            return [attempt for attempt, won in zip(attempts, commands.execute(), strict=True) if won]

    def release(self, attempts: Sequence[Attempt]) -> None:
        """Leaves alone any that another run has."""
        if attempts:
            with reaching_redis():
                self._redis.eval(_RELEASE, len(attempts), *map(self._key, attempts), self._run)

    def _key(self, attempt: Attempt) -> str:
        return f"{self._prefix}{attempt[0]}:{attempt[1]}"

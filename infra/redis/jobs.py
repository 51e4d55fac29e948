"""How far a long piece of work has come, so that any server can show it.

    <namespace>:1:job:<id>    its state, as JSON; it expires by itself

Nothing rests on it. If it is lost, the work goes on, and only its page is gone.
"""

from collections.abc import Collection
from typing import Any

from infra.redis.client import connect, reaching_redis
from infra.settings import Settings
from schemas.jsonio import dumps

KEPT_SECONDS = 3600


class JobStates:
    def __init__(self, settings: Settings) -> None:
        self._redis: Any = connect(settings)
        self._prefix = f"{settings.namespace}:1:job:"

    def put(self, job_id: str, state: bytes) -> None:
        with reaching_redis():
            self._redis.set(self._prefix + job_id, state, ex=KEPT_SECONDS)

    def get(self, job_id: str) -> str | None:
        with reaching_redis():
            state: str | None = self._redis.get(self._prefix + job_id)
        return state

    def forget(self, ids: Collection[str]) -> None:
        """Drops each state that has one of these ids as a string, such as a back-test with a person as an example."""
        quoted = [dumps(each).decode() for each in ids if each]
        with reaching_redis():
            for key in self._redis.scan_iter(f"{self._prefix}*", 5000):
                state = self._redis.get(key) or ""
                if any(each in state for each in quoted):
                    self._redis.delete(key)

    def close(self) -> None:
        self._redis.close()

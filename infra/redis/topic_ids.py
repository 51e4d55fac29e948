"""The ids that the topics last had, by which the sweeper knows one that was made again while it was not looking.

<namespace>:1:topic-ids    hash of topic -> id
"""

from collections.abc import Mapping
from typing import Any

from infra.redis.client import connect, reaching_redis
from infra.settings import Settings


class KnownTopicIds:
    def __init__(self, settings: Settings) -> None:
        self._redis: Any = connect(settings)
        self._key = f"{settings.namespace}:1:topic-ids"

    def read(self) -> dict[str, str]:
        with reaching_redis():
            return dict(self._redis.hgetall(self._key))

    def write(self, ids: Mapping[str, str]) -> None:
        with reaching_redis():
            self._redis.hset(self._key, mapping=ids)

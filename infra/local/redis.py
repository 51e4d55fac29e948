"""A local `redis-server`, with a password and its append-only file on."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from infra.local import software
from infra.local.files import write_private
from infra.local.service import Service
from infra.local.state import HOST


class Redis(Service):
    @property
    def url(self) -> str:
        return f"redis://:{self.state.password('redis')}@{HOST}:{self.port}/0"

    def configuration(self) -> dict[str, object]:
        return {
            "bind": HOST,
            "port": self.port,
            "requirepass": self.state.password("redis"),
            "dir": ".",
            "appendonly": "yes",
            "save": '""',
            "maxmemory-policy": "noeviction",
        }

    def prepare(self) -> list[str]:
        write_private(self.folder / "redis.conf", "".join(f"{k} {v}\n" for k, v in self.configuration().items()))
        return [str(software.redis_server()), "./redis.conf"]

    def answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0)) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

"""The local stack, with a slow way in to each server, and two Redis servers behind one address."""

from contextlib import ExitStack, closing
from pathlib import Path

import redis

from infra.local.kafka import Broker
from infra.local.redis import Redis
from infra.local.stack import LocalStack
from infra.local.state import HOST
from tests.support.relay import Relay


class _TwoWayBroker(Broker):
    """A client goes where the broker tells it to. So a second listener tells its clients to go through a relay."""

    def configuration(self) -> dict[str, object]:
        usual = super().configuration()
        return usual | {
            "listeners": f"{usual['listeners']},SLOW://{HOST}:{self.state.port(f'second-{self.name}')}",
            "advertised.listeners": f"PLAINTEXT://{self.address},SLOW://{HOST}:{self.state.port(f'slow-{self.name}')}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SLOW:PLAINTEXT",
        }


class ChaosStack(LocalStack):
    def __init__(self, home: Path, brokers: int) -> None:
        super().__init__(home, brokers=brokers)
        self._state = self.redis.state
        self.brokers = [_TwoWayBroker(each.node, each.nodes, self.home, self._state) for each in self.brokers]
        self.spare_redis = Redis("redis-spare", self.home, self._state)
        self.slow_links: dict[str, Relay] = {}

    def open_relays(self, afterwards: ExitStack) -> dict[str, str]:
        """For a stack that runs. Returns the settings of a worker that has no slow link."""

        def relay(name: str, target: int) -> Relay:
            return afterwards.enter_context(closing(Relay(target, self._state.port(name))))

        self.redis_address = relay("redis-address", self.redis.port)
        targets = {each.name: self._state.port(f"second-{each.name}") for each in self.brokers}
        targets |= {"redis": self.redis_address.port, "clickhouse": self.clickhouse.port}
        self.slow_links = {name: relay(f"slow-{name}", target) for name, target in targets.items()}
        return self._moved({self.redis.port: self.redis_address.port})

    def slow_environment(self) -> dict[str, str]:
        ports = {service.name: service.port for service in self.services} | {"redis": self.redis.port}
        return self._moved({ports[name]: link.port for name, link in self.slow_links.items()})

    def swap_redis(self) -> None:
        """New connections to the one address go to the other server."""
        self.redis, self.spare_redis = self.spare_redis, self.redis
        self.redis_address.target = self.redis.port

    def _moved(self, ports: dict[int, int]) -> dict[str, str]:
        variables = self.environment()
        for old, new in ports.items():
            variables = {name: value.replace(f"{HOST}:{old}", f"{HOST}:{new}") for name, value in variables.items()}
        return variables


def client_of(server: Redis) -> redis.Redis:
    """Past the one address."""
    return redis.Redis.from_url(server.url, decode_responses=True)

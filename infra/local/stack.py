"""Kafka, Redis and ClickHouse as background processes, with everything that they keep under one home."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from infra.local import software
from infra.local.clickhouse import ClickHouse
from infra.local.files import locked, private_folder, write_private
from infra.local.kafka import Broker
from infra.local.processes import Daemon, stop_all
from infra.local.redis import Redis
from infra.local.service import STOP_SECONDS, Service, service_records
from infra.local.state import State
from infra.settings import STACK_FILE, stack_variables
from schemas.errors import UsageError


class LocalStack:
    """A view of one home. Any process can make one, and start, kill or stop what another started.

    `brokers` matters only for a new home.
    """

    def __init__(self, home: Path, *, brokers: int | None = None) -> None:
        self.home = home.absolute()
        state = State(self.home)
        nodes = state.brokers or brokers or 1
        if brokers not in (None, nodes):
            raise UsageError(f"{self.home} was made with {nodes} Kafka broker(s). Use a new home for {brokers}.")
        self.brokers = [Broker(node, nodes, self.home, state) for node in range(1, nodes + 1)]
        self.redis = Redis("redis", self.home, state)
        self.clickhouse = ClickHouse("clickhouse", self.home, state)

    @property
    def kafka(self) -> Broker:
        """The first broker."""
        return self.brokers[0]

    @property
    def services(self) -> list[Service]:
        return [*self.brokers, self.redis, self.clickhouse]

    def start(self, say: software.Say = software.quiet) -> None:
        """Starts whatever is not running, and returns once all answer. If that fails, what it started is stopped."""
        with self.starting(say):
            pass

    @contextmanager
    def starting(self, say: software.Say = software.quiet) -> Iterator[None]:
        """Like `start`, and what it started is also stopped if the block fails."""
        with locked(private_folder(self.home) / "run" / "services.lock"):
            if self.clickhouse.pid and self.clickhouse.is_outdated():
                say("Restarting clickhouse, which another release started")
                self.clickhouse.stop()
                self._launch([self.clickhouse], software.quiet)
            stopped = [service for service in self.services if not service.pid]
            try:
                self._launch(stopped, say)
                for service in self.services:
                    service.wait()
                write_private(self.home / STACK_FILE, "".join(f"{k}={v}\n" for k, v in self.environment().items()))
                yield
            except BaseException:
                stop_all((service.daemon for service in stopped), STOP_SECONDS)
                if len(stopped) == len(self.services):
                    (self.home / STACK_FILE).unlink(missing_ok=True)
                raise

    def stop(self) -> None:
        stop_services(self.home)

    def environment(self) -> dict[str, str]:
        """The settings that point Decisis at this stack."""
        variables = {
            "DECISIS_KAFKA": ",".join(broker.address for broker in self.brokers),
            "DECISIS_REDIS_URL": self.redis.url,
            **self.clickhouse.environment(),
        }
        if len(self.brokers) > 1:
            variables["DECISIS_REPLICATION"] = str(min(len(self.brokers), 3))
        return variables

    def _launch(self, services: list[Service], say: software.Say) -> None:
        if not services:
            return
        # Downloads come first, one at a time, so that nothing has started if one of them fails.
        if any(isinstance(service, Broker) for service in services):
            software.kafka_classpath(say)
            software.java(say)
        if self.redis in services:
            software.redis_server(say)
        if self.clickhouse in services:
            software.clickhouse(say)
        say(f"Starting {', '.join(service.name for service in services)}")
        for service in services:
            service.claim_ports()
        with ThreadPoolExecutor(len(services)) as pool:
            list(pool.map(Service.launch, services))


def stop_services(home: Path) -> int:
    """Stops a home's servers, even if its state file is damaged. Returns how many were running."""
    if not service_records(home).is_dir():
        return 0
    with locked(home / "run" / "services.lock"):
        daemons = _daemons(home)
        running = sum(1 for daemon in daemons if daemon.pid)
        (home / STACK_FILE).unlink(missing_ok=True)
        stop_all(daemons, STOP_SECONDS)
    return running


def running_environment(home: Path) -> dict[str, str]:
    """What `stack.env` holds, or nothing if the file has outlived its servers, as it does a reboot."""
    return stack_variables(home) if any(daemon.pid for daemon in _daemons(home)) else {}


def _daemons(home: Path) -> list[Daemon]:
    return [Daemon(record) for record in service_records(home).glob("*.pid")]

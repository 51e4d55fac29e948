"""Running one contender on the real services, and measuring it from outside."""

import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import islice

import psutil
from confluent_kafka import TopicPartition

from decisis.operations.access import local_actor
from decisis.operations.migrate import migrate
from decisis.runtime.topology import FUSED_NAMES, NAMES
from infra.clickhouse.store import Store
from infra.kafka import client
from infra.kafka.reader import Reader
from infra.kafka.topics import NAMES as TOPICS
from infra.kafka.topics import Topics
from infra.redis.client import connect
from infra.redis.tracker import Tracker
from stages.order import STAGES
from tests.support.services import Services, environment_of, fresh_settings

HOPS = list(zip(STAGES, [*(stage.reads for stage in STAGES[1:]), "decisions"], strict=True))
CONTENDERS = {
    "staged": [["decisis", "run", name] for name in NAMES],
    "fused": [["decisis", "run", name] for name in FUSED_NAMES],
    "ceiling": [["benchmarks.ceiling", stage.name, stage.reads, onward] for stage, onward in HOPS],
    "faust": [["benchmarks.faust_stages", "worker", "--without-web"]],
}
PATIENCE = 180
"""Seconds without a decision after which a run has failed."""

_NUMBER = re.compile(rb'"request_id":"bench-(\d+)"')
_ID = re.compile(rb'"request_id": ?"[^"]*"')


class Rig:
    """A namespace with a contender's processes running in it. Requests are `samples`, in turn, each with a new id."""

    def __init__(self, settings, stack, processes, samples, stores):
        self.settings, self._stack, self._processes, self._stores = settings, stack, processes, stores
        self._samples = [_ID.split(sample, 1) for sample in samples]
        self._topics = Topics(settings)
        self._producer = client.producer(settings)
        self._consumer = client.consumer(settings, overrides={"enable.partition.eof": False})
        name = self._topics.name("decisions")
        self._consumer.assign([TopicPartition(name, p, 0) for p in self._topics.partitions("decisions")])
        self._sent = self._received = 0

    def throughput(self, count, ahead=20_000):
        """Keeps up to `ahead` requests waiting, and stops the clocks when all are decided and stored."""
        ours, services, started = self._cpu(self._processes.values()), self._services_cpu(), time.monotonic()
        each = {name: self._cpu([process]) for name, process in self._processes.items()}
        goal, memory = self._sent + count, 0
        while self._received < goal:
            for _ in range(min(goal, self._received + ahead) - self._sent):
                self._send()
            self._receive(0.2)
            memory = max(memory, *(process.memory_info().rss for process in self._processes.values()))
        while self._stores and Tracker(self.settings).summary().open:
            time.sleep(0.05)
        seconds = time.monotonic() - started
        return {
            "per_cpu_second": count / (self._cpu(self._processes.values()) - ours),
            "per_second": count / seconds,
            "worker_mb": memory / 2**20,
            **{f"us:{name}": (self._cpu([p]) - each[name]) / count * 1e6 for name, p in self._processes.items()},
            **{f"us:{name}": (cpu - services[name]) / count * 1e6 for name, cpu in self._services_cpu().items()},
        }

    def latency(self, rate, seconds):
        """Counted from when each request was due, so a sender that falls behind hides nothing."""
        first, count, started, delays = self._sent, int(rate * seconds), time.monotonic() + 0.1, []

        def send_on_schedule():
            for number in range(count):
                if (early := started + number / rate - time.monotonic()) > 0:
                    time.sleep(early)
                self._send()

        sender = threading.Thread(target=send_on_schedule)
        sender.start()
        while self._received < first + count:
            batch, now = self._receive(0.002), time.monotonic()
            delays += [now - started - (int(_NUMBER.search(m.value())[1]) - first) / rate for m in batch]
        sender.join()
        delays.sort()
        return {f"p{share}_ms": delays[len(delays) * share // 100] * 1000 for share in (50, 95, 99)}

    def messages(self, topic):
        with Reader(self.settings) as reader:
            return [message.value() for message in reader.read(topic)]

    def bytes_per_request(self):
        """On disk, for one copy: each topic, the registrar's cache and ClickHouse. In memory: Redis."""

        def size(folder, pattern):
            return round(sum(path.stat().st_size for path in folder.glob(pattern)) / self._sent)

        namespace = self.settings.namespace
        found = {topic: size(self._stack.home, f"kafka-1/data/{namespace}.{topic}-*/*.log") for topic in TOPICS}
        found["docket cache"] = size(self.settings.home, "state/*/*/*.sqlite")
        parts = "SELECT sum(bytes_on_disk) AS n FROM system.parts WHERE active AND database = currentDatabase()"
        (stored,) = Store(self.settings.clickhouse_admin_url.get_secret_value()).rows(parts)
        found["clickhouse"] = round(stored["n"] / self._sent)
        found["redis"] = round(connect(self.settings).info("memory")["used_memory"] / self._sent)
        return {name: count for name, count in found.items() if count}

    def close(self):
        self._consumer.close()

    def _send(self):
        before, after = self._samples[self._sent % len(self._samples)]
        value = b'%b"request_id":"bench-%d"%b' % (before, self._sent, after)
        self._sent += 1
        client.enqueue(self._producer, client.Output(self._topics.name("intake"), b"%d" % self._sent, value))

    def _receive(self, wait):
        deadline = time.monotonic() + PATIENCE
        while not (batch := [m for m in self._consumer.consume(10_000, wait) if m.error() is None]):
            self._producer.poll(0)
            if time.monotonic() > deadline:
                raise SystemExit(f"No decision for {PATIENCE} s: see the logs in {self.settings.home}")
        self._producer.poll(0)
        self._received += len(batch)
        return batch

    def _services_cpu(self):
        return {service.name: self._cpu([psutil.Process(service.pid)]) for service in self._stack.services}

    @staticmethod
    def _cpu(processes):
        return sum(sum(islice(process.cpu_times(), 2)) for process in processes)


@contextmanager
def running(stack, contender, samples, environment=None):
    """Warmed up. Its processes are stopped, and its namespace removed, afterwards."""
    home = stack.home / "runs" / f"{contender}-{time.time_ns()}"
    usual = {"partitions": 4, "session_timeout_ms": 10_000, "transaction_timeout_ms": 30_000}
    with ExitStack() as held:
        settings = held.enter_context(fresh_settings(Services("local", stack.environment()), home, **usual))
        migrate(local_actor(), settings)
        log, processes = held.enter_context((home / "log").open("wb")), {}
        for command in CONTENDERS[contender]:
            variables = environment_of(settings) | (environment or {})
            process = psutil.Popen(
                [sys.executable, "-m", *command], env=variables, stdout=log, stderr=subprocess.STDOUT
            )
            held.callback(process.wait)
            held.callback(process.kill)
            processes[command[2] if command[0] == "decisis" else command[1]] = process
        rig = held.enter_context(closing(Rig(settings, stack, processes, samples, contender in ("staged", "fused"))))
        rig.throughput(2000)
        yield rig

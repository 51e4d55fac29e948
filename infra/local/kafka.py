"""Apache Kafka in KRaft mode, where each node is both a broker and a controller."""

import logging
import socket
import subprocess
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from infra.local import software
from infra.local.errors import StartFailed
from infra.local.files import log_tail, open_log, write_private
from infra.local.service import START_SECONDS, Service
from infra.local.state import HOST, State

_JVM = (
    "-Xms128m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # Starts sooner, and leaves the cores to the workers.
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
)

_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)


class Broker(Service):
    def __init__(self, node: int, nodes: int, home: Path, state: State) -> None:
        super().__init__(f"kafka-{node}", home, state)
        self.node = node
        self.nodes = nodes

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def claim_ports(self) -> None:
        super().claim_ports()
        self.state.claim_port(f"controller-{self.node}")

    def configuration(self) -> dict[str, object]:
        controllers = {n: f"{HOST}:{self.state.port(f'controller-{n}')}" for n in range(1, self.nodes + 1)}
        copies = min(self.nodes, 3)
        in_sync = copies // 2 + 1
        return {
            "process.roles": "broker,controller",
            "node.id": self.node,
            "controller.quorum.voters": ",".join(f"{node}@{address}" for node, address in controllers.items()),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controllers[self.node]}",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "default.replication.factor": copies,
            "min.insync.replicas": in_sync,
            "offsets.topic.replication.factor": copies,
            "offsets.topic.num.partitions": 3,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": in_sync,
            "transaction.state.log.num.partitions": 3,
            "share.coordinator.state.topic.replication.factor": copies,
            "share.coordinator.state.topic.min.isr": in_sync,
            # Notice dead workers, their open transactions and dead brokers in seconds.
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "broker.heartbeat.interval.ms": 1500,
            "broker.session.timeout.ms": 6000,
            "metadata.max.idle.interval.ms": 0,  # an idle controller would write an empty record twice a second
            # Nodes that stop together lose their quorum, and would wait for it to approve their going.
            "controlled.shutdown.enable": str(self.nodes == 1).lower(),
            "log.cleaner.dedupe.buffer.size": 32 * 1024 * 1024,
            "log.index.size.max.bytes": 1024 * 1024,
            "log.segment.bytes": 256 * 1024 * 1024,
        }

    def format_arguments(self) -> list[str]:
        return [f"--cluster-id={self.state.cluster_id(self.nodes)}", "--config=server.properties"]

    def prepare(self) -> list[str]:
        java = [str(software.java()), *_JVM, "-cp", software.kafka_classpath()]
        write_private(self.folder / "server.properties", "".join(f"{k}={v}\n" for k, v in self.configuration().items()))
        if not (self.folder / "data" / "meta.properties").exists():
            command = [*java, "kafka.tools.StorageTool", "format", *self.format_arguments()]
            with open_log(self.log) as log:
                done = subprocess.run(command, cwd=self.folder, stdout=log, stderr=log, timeout=START_SECONDS)
            if done.returncode:
                raise StartFailed(f"{self.name} could not format its storage. {log_tail(self.log)}")
        return [*java, "kafka.Kafka", "server.properties"]

    def answers(self) -> bool:
        try:
            socket.create_connection((HOST, self.port), timeout=2).close()  # Fails sooner than a client would.
            client = AdminClient({"bootstrap.servers": self.address, "log_level": 0}, logger=_SILENT)
            cluster = client.list_topics(timeout=2)
        except (OSError, KafkaException):
            return False
        return cluster.cluster_id == self.state.cluster_id(self.nodes) and self.node in cluster.brokers

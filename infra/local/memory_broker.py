"""librdkafka's in-memory broker, for a demo where Kafka cannot be had.

It speaks Kafka's protocol, but its transactions are cosmetic, it has no topic administration, and it keeps only the
last 5 MB of a partition, until it stops. It proves nothing about delivery.
"""

import signal
from pathlib import Path

from confluent_kafka import Producer

from infra.local.files import write_private
from infra.local.processes import python_module
from infra.local.service import Service
from infra.local.software import Say
from infra.local.state import HOST

PARTITIONS = 4
"""Of every topic, which it creates on first use."""

_PORT_FILE = "port"


class MemoryBroker(Service):
    @property
    def port(self) -> int:
        return int((self.folder / _PORT_FILE).read_text())

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def claim_ports(self) -> None:
        """librdkafka picks the port."""

    def prepare(self, say: Say) -> list[str]:
        (self.folder / _PORT_FILE).unlink(missing_ok=True)
        return python_module(__name__)

    def answers(self) -> bool:
        return (self.folder / _PORT_FILE).exists()


if __name__ == "__main__":
    host = Producer({"test.mock.num.brokers": 1})
    (broker,) = host.list_topics(timeout=30).brokers.values()
    write_private(Path(_PORT_FILE), str(broker.port))
    signal.pause()

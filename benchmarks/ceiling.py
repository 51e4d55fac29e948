"""The ceiling: one hop that only passes bytes on. `python -m benchmarks.ceiling GROUP FROM TO`.

It is the workers' own loop, with none of their other work.
"""

import sys
import threading

from infra.kafka.client import Output
from infra.kafka.runner import Handled, Runner
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth


class PassOn:
    def __init__(self, topic):
        self._topic = topic

    def handle(self, batch):
        return Handled([Output(self._topic, message.key(), message.value()) for message in batch], len(batch))

    def committed(self):
        pass

    def reset(self):
        pass


def main(group, source, target):
    settings = Settings.load()
    handler = PassOn(Topics(settings).name(target))
    Runner(settings, group, [source], handler, instance="0", worker_health=WorkerHealth(group)).run(threading.Event())


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The ceiling: one hop that only passes bytes on. `python -m benchmarks.ceiling GROUP FROM TO`.

It is the workers' own loop, with none of their other work. The last hop is transactional, as the registrar is.
"""

import sys
import threading

from decisis.workers.build import pace_of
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
    runner = Runner(
        settings,
        group,
        [source],
        handler,
        worker_health=WorkerHealth(group),
        pace=pace_of(group, settings),
        transactional_id=group if target == "decisions" else None,
    )
    runner.run(threading.Event())


if __name__ == "__main__":
    main(*sys.argv[1:])

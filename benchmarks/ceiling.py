"""The ceiling: one transactional hop that only passes bytes on. `python -m benchmarks.ceiling GROUP FROM TO`.

It has the workers' client settings and batch sizes, and none of their other work.
"""

import sys

from infra.kafka import client
from infra.settings import Settings


def main(group, source, target):
    settings = Settings.load()
    source, target = (f"{settings.namespace}.{topic}" for topic in (source, target))
    producer = client.producer(settings, {"transactional.id": client.group_id(settings, group)})
    producer.init_transactions()
    consumer = client.consumer(settings, group, {"auto.offset.reset": "earliest", "enable.partition.eof": False})
    consumer.subscribe([source])
    while True:
        batch = consumer.consume(1, 0.2)
        if not batch:
            continue
        batch += consumer.consume(settings.batch_size - 1, settings.batch_wait_ms / 1000)
        producer.begin_transaction()
        for message in batch:
            producer.produce(target, message.value(), message.key())
        producer.send_offsets_to_transaction(
            consumer.position(consumer.assignment()), consumer.consumer_group_metadata()
        )
        producer.commit_transaction()


if __name__ == "__main__":
    main(*sys.argv[1:])

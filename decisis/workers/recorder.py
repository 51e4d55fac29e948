"""The recorder copies audit records from Kafka to ClickHouse, then closes them in Redis.

It adds nothing of its own, so a repeat, even by a worker that has lost its partition, inserts identical rows.
"""

import msgspec
import structlog
from confluent_kafka import Message

from infra.clickhouse.store import Store
from infra.completeness import Mark, Tracker
from infra.kafka.runner import Handled
from infra.telemetry import metrics
from schemas.errors import Unavailable


class _Label(msgspec.Struct):
    kind: str
    trace_id: str
    receipt: str


_label = msgspec.json.Decoder(_Label).decode


class Recorder:
    def __init__(self, store: Store, tracker: Tracker) -> None:
        self._store = store
        self._tracker = tracker

    def handle(self, batch: list[Message]) -> Handled:
        lines = [message.value() or b"" for message in batch]
        try:
            labels = [_label(line) for line in lines]
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Unavailable(f"{batch[0].topic()} holds a record that the registrar did not write.") from None
        self._store.insert_records(lines)
        marks = [Mark(label.trace_id, label.receipt) for label in labels if label.kind != "action"]
        if untracked := self._tracker.close(marks):
            metrics.UNTRACKED.inc(len(untracked))
            structlog.get_logger().warning("Redis had no entry", traces=len(untracked), trace_id=untracked[0])
        return Handled((), len(batch))

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        pass

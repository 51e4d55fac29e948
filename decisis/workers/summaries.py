"""One small message for each batch that the registrar commits, for the monitor.

It is written outside the transaction, since Faust cannot follow a transactional topic. So a crash can lose one; no
decision ever waits for one; and exact figures come from ClickHouse.
"""

import math

import structlog
from confluent_kafka import KafkaError, KafkaException, Message

from infra.kafka import client
from infra.kafka.access import denial, denied
from infra.kafka.registrar import Written
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.telemetry.metrics import tenant_label
from schemas.codes import WarningCode
from schemas.jsonio import dumps
from schemas.rollout import LATENCY_BASE, Counts, Summary
from schemas.trace import Action

_SOURCE_FALLBACKS = frozenset({WarningCode.CHECK_SKIPPED, WarningCode.LEGACY_FALLBACK, WarningCode.SOURCE_FAILED})
_PER_STEP = 1 / math.log(LATENCY_BASE)


def _count(written: Written, found: dict[tuple[str, str, str], Counts]) -> None:
    for record, item in written:
        if record.kind != "decision" or isinstance(item, Action):
            continue
        assert item.validated and item.evaluated and item.enriched and item.guarded
        comparison, warnings = item.evaluated.comparison, item.evaluated.evaluation.warnings
        canary = comparison.rollout_id if comparison and comparison.phase == "canary" else ""
        key = record.tenant, record.program if item.validated.ruleset else "", canary
        if (counts := found.get(key)) is None:
            counts = found[key] = Counts(tenant_label(key[0]), key[1], canary)
        counts.decisions += 1
        if comparison and comparison.compared:
            counts.compared += 1
            counts.mismatched += not (comparison.matches or comparison.expected)
        if (
            item.guarded.fallback_reason_code
            or item.enriched.fallback_reason_code
            or (warnings and any(warning["code"] in _SOURCE_FALLBACKS for warning in warnings))
        ):
            counts.fallbacks += 1
        if item.guarded.events:
            counts.guarded += 1
        if not item.origin.attempt:  # a replay's time says how long its letter waited
            elapsed_ms = record.recorded_ms - item.origin.received_at.timestamp() * 1000
            step = math.ceil(math.log(elapsed_ms) * _PER_STEP) if elapsed_ms > 1 else 0
            counts.latencies[step] = counts.latencies.get(step, 0) + 1


def _warn(error: KafkaError, message: Message) -> None:
    cause = denial("topic", message.topic(), "Write") if denied(error) else error.str()
    structlog.get_logger(worker="segment").warning("summary dropped", cause=cause)


class Summaries:
    def __init__(self, settings: Settings) -> None:
        self._topic = Topics(settings).name("summaries")
        # Faust's client reads lz4 only with a library that nothing else needs.
        options = {"compression.type": "none", "linger.ms": 100}
        self._producer = client.producer(settings, options | {"delivery.report.only.error": True, "on_delivery": _warn})
        self._found: dict[tuple[str, str, str], Counts] = {}

    def note(self, written: Written) -> None:
        _count(written, self._found)

    def publish(self) -> None:
        if self._found:
            try:
                self._producer.produce(self._topic, dumps(Summary(list(self._found.values()))), partition=0)
                self._producer.poll(0)
            except (BufferError, KafkaException) as error:
                structlog.get_logger(worker="segment").warning("summary dropped", cause=str(error))

    def forget(self) -> None:
        self._found = {}

    def close(self) -> None:
        self._producer.flush(2)

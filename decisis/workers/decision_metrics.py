"""Metrics and log lines for what the registrar has committed."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import prometheus_client
import structlog

from infra.kafka.registrar import Written
from infra.telemetry import metrics
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin, Refusal
from schemas.metadata import metadata_in
from schemas.tool_call import MISTAKES, TOOL
from schemas.trace import Action, Record
from stages.order import STAGES

if TYPE_CHECKING:
    from schemas.tenant import TenantSettings

_Counts = Counter[tuple[prometheus_client.Counter, *tuple[str, ...]]]


class DecisionMetrics:
    def __init__(self, tenants: "Callable[[str], TenantSettings]", log_decisions: bool) -> None:
        self._tenants = tenants
        self._log_decisions = log_decisions
        self._log = structlog.get_logger(worker="segment")
        self._counts: _Counts = Counter()
        self._latencies: list[float] = []
        self._lines: list[Callable[[], object]] = []
        for stage in STAGES:  # from zero, so that an alert on an increase sees the first
            metrics.DEAD_LETTERS.labels(stage.name, ReasonCode.INTERNAL_ERROR)

    def note(self, written: Written) -> None:
        for record, item in written:
            if isinstance(item, Action):
                continue
            if record.kind == "duplicate":
                self._counts[metrics.DUPLICATES,] += 1
            elif item.refusal is not None:
                self._refused(record, item.origin, item.refusal, self._counts)
            else:
                self._decided(record, item, self._counts)

    def publish(self) -> None:
        for (metric, *labels), count in self._counts.items():
            (metric.labels(*labels) if labels else metric).inc(count)
            if metric is metrics.KB_LOOKUPS:
                metrics.KB_MIN_HIT_RATE.labels(labels[0]).set(self._tenants(labels[0]).knowledge.min_hit_rate)
            elif metric is metrics.DECISIONS:
                metrics.CLAIM_MISMATCHES.labels(*labels[:2])
        for seconds in self._latencies:
            metrics.LATENCY.observe(seconds)
        for write in self._lines:
            write()

    def forget(self) -> None:
        self._counts, self._latencies, self._lines = Counter(), [], []

    def _refused(self, record: Record, origin: Origin, refusal: Refusal, counts: _Counts) -> None:
        if refusal.reason_code in MISTAKES and TOOL in metadata_in(origin.value):
            counts[metrics.RETURNED, refusal.reason_code] += 1
        else:
            counts[metrics.DEAD_LETTERS, refusal.stage, refusal.reason_code] += 1
        for answer in refusal.answers:
            counts[metrics.GATEWAY_CALLS, answer.call.source, answer.status] += 1
        # Only an internal error's message is sure to quote no fact.
        where = {"fault": refusal.message} if refusal.reason_code is ReasonCode.INTERNAL_ERROR else {}
        why = {"stage": refusal.stage, "reason_code": refusal.reason_code, **where}
        self._lines.append(
            partial(self._log.info, "dead letter", trace_id=record.trace_id, receipt=record.receipt, **why)
        )

    def _decided(self, record: Record, envelope: Envelope, counts: _Counts) -> None:
        assert envelope.evaluated and envelope.validated and envelope.enriched and envelope.guarded
        evaluation, enriched, guarded = envelope.evaluated.evaluation, envelope.enriched, envelope.guarded
        tenant = metrics.tenant_label(record.tenant)
        program = record.program if envelope.validated.ruleset else ""  # an open question may name anything
        counts[metrics.DECISIONS, tenant, program, evaluation.outcome] += 1
        if not envelope.origin.attempt:
            self._latencies.append(max(0, record.recorded_ms / 1000 - envelope.origin.received_at.timestamp()))
        for warning in evaluation.warnings:
            counts[metrics.WARNINGS, tenant, program, warning["code"]] += 1
        if evaluation.mismatches:
            counts[metrics.CLAIM_MISMATCHES, tenant, program] += len(evaluation.mismatches)
        for answer in envelope.evaluated.answers:
            counts[metrics.GATEWAY_CALLS, answer.call.source, answer.status] += 1
        if enriched.kb_tool_called:
            counts[metrics.KB_LOOKUPS, tenant, "true" if enriched.kb_hit else "false"] += 1
        if reason := guarded.fallback_reason_code or enriched.fallback_reason_code:
            counts[metrics.FALLBACKS, tenant, reason] += 1
        for event in guarded.events:
            counts[metrics.GUARDRAIL_EVENTS, tenant, event.action] += 1
        if self._log_decisions:
            self._lines.append(partial(self._log.debug, "decided", trace_id=record.trace_id, receipt=record.receipt))

"""Rolls back each canary whose mismatches pass its threshold."""

import time
from collections.abc import Mapping

import structlog

from decisis.operations.rollout.figures import Figures
from decisis.operations.rollout.service import Overtaken, RolloutService
from decisis.runtime.rollout_state import Rollout
from decisis.workers.monitor import metrics
from decisis.workers.monitor.window import Sums

OPERATOR = "monitor"


class CanaryChecker:
    """The stream's counts are quick and need no ClickHouse; the exact ones catch what lost summaries would hide."""

    def __init__(self, service: RolloutService, exact_seconds: float) -> None:
        self._service = service
        self._exact_seconds = exact_seconds
        self._exact_due = 0.0
        self._recorded = 0

    def by_stream(self, streamed: Mapping[str, Sums]) -> None:
        """`streamed` holds each canary's counts, by rollout."""
        for rollout in self._canaries():
            # From zero, so that an alert on its increase sees the first rollback.
            metrics.ROLLBACKS.labels(rollout.terms.tenant, rollout.terms.program)
            sums = streamed.get(rollout.terms.rollout_id, {})
            self._judge(rollout, Figures(sums.get("compared", 0), sums.get("mismatched", 0)))
        if (steps := len(self._service.state.actions)) != self._recorded:
            self._service.record()  # for a command that died between taking its step and recording it
            self._recorded = steps

    def by_store(self) -> None:
        if time.monotonic() >= self._exact_due:
            for rollout in self._canaries():
                self._judge(rollout, self._service.figures(rollout, "canary"))
            self._exact_due = time.monotonic() + self._exact_seconds

    def _canaries(self) -> list[Rollout]:
        return [rollout for rollout in self._service.state.rollouts.values() if rollout.phase == "canary"]

    def _judge(self, rollout: Rollout, figures: Figures) -> None:
        terms = rollout.terms
        if figures.compared < terms.min_sample or not figures.above(terms):
            return
        log = structlog.get_logger(
            worker=OPERATOR, rollout=terms.rollout_id, tenant=terms.tenant, program=terms.program
        )
        try:
            self._service.rollback(rollout, reason=figures.verdict(terms), breach=figures)
        except Overtaken as overtaken:
            log.info("no rollback", cause=str(overtaken))
        else:
            metrics.ROLLBACKS.labels(terms.tenant, terms.program).inc()
            log.warning("canary rolled back", compared=figures.compared, mismatched=figures.mismatched)

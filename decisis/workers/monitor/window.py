"""Adding up summaries, and turning the sums into rates."""

from collections import Counter
from collections.abc import Mapping

from decisis.workers.monitor import metrics
from schemas.rollout import LATENCY_BASE, Counts

Sums = Mapping[str, int]
"""Flat, as a table's changelog stores it. A key of digits is a step of latency."""

_FIELDS = ("decisions", "compared", "mismatched", "fallbacks", "guarded")
_RATES = (
    (metrics.MISMATCH_RATE, "mismatched", "compared"),
    (metrics.FALLBACK_RATE, "fallbacks", "decisions"),
    (metrics.GUARDRAIL_RATE, "guarded", "decisions"),
)


def sums_of(counts: Counts) -> Sums:
    return {name: getattr(counts, name) for name in _FIELDS} | {str(step): n for step, n in counts.latencies.items()}


def added(one: Sums, other: Sums) -> Sums:
    return dict(Counter(one) + Counter(other))


def latency_seconds(sums: Sums) -> float | None:
    """The 95th percentile, at most a tenth too high."""
    steps = sorted((int(key), count) for key, count in sums.items() if key.isdecimal())
    left = 0.95 * sum(count for _, count in steps)
    for step, count in steps:
        if (left := left - count) <= 0:
            return LATENCY_BASE**step / 1000
    return None


class Gauges:
    def __init__(self) -> None:
        self._shown: set[tuple[str, ...]] = set()

    def show(self, window: Mapping[tuple[str, ...], Sums]) -> None:
        """By tenant and program. With nothing to measure a series is removed, since zero would read as healthy."""
        for labels in self._shown | window.keys():
            sums = window.get(labels, {})
            values = [(gauge, sums.get(part, 0) / sums[of] if sums.get(of) else None) for gauge, part, of in _RATES]
            for gauge, value in (*values, (metrics.LATENCY, latency_seconds(sums))):
                if value is None:
                    gauge.remove(*labels)
                else:
                    gauge.labels(*labels).set(value)
        self._shown = set(window)

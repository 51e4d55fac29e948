"""The monitor's metrics. A gauge has no series for a tenant and program with nothing to measure in the window."""

from prometheus_client import Counter, Gauge

_LABELS = ["tenant", "program"]

MISMATCH_RATE = Gauge("agent_decision_mismatch_rate", "Share of comparisons with an unexpected difference", _LABELS)
FALLBACK_RATE = Gauge("agent_decision_fallback_rate", "Share of decisions whose reply or source fell back", _LABELS)
GUARDRAIL_RATE = Gauge("agent_decision_guardrail_rate", "Share of replies on which a guardrail rule fired", _LABELS)
LATENCY = Gauge("agent_decision_latency_seconds", "95th percentile of the time from intake to decision", _LABELS)
ROLLBACKS = Counter("decisis_rollbacks_total", "Canaries that the monitor rolled back", _LABELS)

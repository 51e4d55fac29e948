"""Every metric of the workers and `serve`. `docs/monitoring.md` lists them, and a test keeps the two in step."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_MOST_TENANTS = 500

# Every worker
RECORDS = Counter("decisis_records_total", "Records handled and committed", ["worker"])
BATCH_SECONDS = Histogram("decisis_batch_seconds", "Time to handle and commit a batch", ["worker"], buckets=_SECONDS)
RETRIES = Counter("decisis_retries_total", "Times that a worker held its position and tried again", ["worker"])
READY = Gauge("decisis_worker_ready", "1 if the worker is ready", ["worker"])
STALLED = Gauge("decisis_stalled_partitions", "Partitions with waiting records and no progress", ["worker"])

# The registrar, after each commit
DECISIONS = Counter("decisis_decisions_total", "Decisions", ["tenant", "program", "outcome"])
DUPLICATES = Counter("decisis_duplicates_total", "Requests that had already been decided")
DEAD_LETTERS = Counter("decisis_dead_letters_total", "Refusals, replays included", ["stage", "reason_code"])
RETURNED = Counter("decisis_returned_calls_total", "Refusals that went back to a model instead", ["reason_code"])
LATENCY = Histogram("decisis_decision_seconds", "From intake to decision, replays left out", buckets=_SECONDS)
WARNINGS = Counter("decisis_warnings_total", "Warnings from rule evaluation", ["tenant", "program", "code"])
CLAIM_MISMATCHES = Counter("decisis_claim_mismatches_total", "Claims that a source contradicted", ["tenant", "program"])
GATEWAY_CALLS = Counter("decisis_gateway_calls_total", "Calls to outside sources", ["source", "status"])
KB_LOOKUPS = Counter("decisis_kb_lookups_total", "Replies that searched the knowledge base", ["tenant", "hit"])
KB_MIN_HIT_RATE = Gauge("decisis_kb_min_hit_rate", "The hit rate that the tenant expects", ["tenant"])
FALLBACKS = Counter("decisis_reply_fallbacks_total", "Replies that fell back", ["tenant", "reason"])
GUARDRAIL_EVENTS = Counter("decisis_guardrail_events_total", "Guardrail rules that fired", ["tenant", "action"])

# The recorder
UNTRACKED = Counter("decisis_untracked_traces_total", "Traces stored for which Redis had no entry")

# The sweeper. The label keeps these out of the other workers' pages, where they would read as zero.
OPEN_TRACES = Gauge("decisis_open_traces", "Requests that have come in and are not yet stored", ["namespace"])
OLDEST_OPEN = Gauge("decisis_oldest_open_seconds", "Age of the oldest open trace", ["namespace"])
ABANDONED = Gauge("decisis_abandoned_traces", "Lost traces that re-driving did not recover", ["namespace"])
LAST_SWEEP = Gauge("decisis_last_sweep_timestamp_seconds", "When a sweep last finished", ["namespace"])
LAST_CHECKPOINT = Gauge("decisis_last_checkpoint_timestamp_seconds", "When the chains were last signed", ["namespace"])
LOST = Counter("decisis_lost_traces_total", "Lost traces found, by what was done", ["remedy"])
LAG = Gauge("decisis_lag", "Offsets that a consumer group has yet to commit", ["group"])
LETTERS_WAITING = Gauge("decisis_dead_letters_waiting", "Dead letters that nobody has settled", ["status"])
DAYS_LEFT = Gauge("decisis_ruleset_days_left", "Days until a live rule set's last day", ["program", "version"])

# `decisis serve`
HTTP_REQUESTS = Counter("decisis_http_requests_total", "Requests answered", ["method", "route", "status"])
HTTP_SECONDS = Histogram("decisis_http_request_seconds", "Time to answer a request", ["route"], buckets=_SECONDS)

_tenants: set[str] = set()


def tenant_label(tenant: str) -> str:
    """Producers choose the tenant, so without a bound they could fill the worker's memory with series."""
    if len(_tenants) < _MOST_TENANTS:
        _tenants.add(tenant)
    return tenant if tenant in _tenants else "(other)"

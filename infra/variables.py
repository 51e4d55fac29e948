"""The name of every `DECISIS_*` variable, so that a misspelt one stops a command instead of doing nothing.

The settings classes are slow to import, so their names are repeated here. A test keeps the two in step.
"""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

from schemas.errors import UsageError

PREFIX = "DECISIS_"

Direct = Literal[
    "DECISIS_CACHE",
    "DECISIS_CLICKHOUSE_PROXY",
    "DECISIS_CONDA_CHANNEL",
    "DECISIS_EMBEDDING_MODEL",
    "DECISIS_HOME",
    "DECISIS_MODEL",
    "DECISIS_MODEL_API_KEY",
    "DECISIS_MODEL_PROXY",
    "DECISIS_MODEL_URL",
    "DECISIS_SOURCES_FILE",
    "DECISIS_TENANTS_FILE",
]
"""Those that are read straight from the environment."""

_OF_SETTINGS_CLASSES = """
    NAMESPACE PARTITIONS REPLICATION RETENTION_DAYS
    KAFKA KAFKA_SECURITY_PROTOCOL KAFKA_SASL_MECHANISM KAFKA_SASL_USERNAME KAFKA_SASL_PASSWORD
    KAFKA_CA_FILE KAFKA_CERT_FILE KAFKA_KEY_FILE KAFKA_KEY_PASSWORD KAFKA_IN_MEMORY
    REDIS_URL REDIS_CA_FILE CLOSED_TTL_SECONDS
    CLICKHOUSE_URL CLICKHOUSE_AUDITOR_URL CLICKHOUSE_ADMIN_URL CLICKHOUSE_CA_FILE CLICKHOUSE_CLUSTER
    BATCH_SIZE BATCH_WAIT_MS SESSION_TIMEOUT_MS TRANSACTION_TIMEOUT_MS PROCESSES
    SWEEP_SECONDS OVERDUE_SECONDS REDRIVES CHECKPOINT_SECONDS PARK_AFTER
    HEALTH_HOST HEALTH_PORT STALL_SECONDS LOG_LEVEL MONITOR_WINDOW_SECONDS MONITOR_EXACT_SECONDS
    API_KEYS API_KEYS_FILE HTTP_DEADLINE_MS HTTP_ACCEPT_MS HTTP_BODY_MS HTTP_RATE HTTP_BURST
    SIGNING_KEY_FILE PUBLIC_KEY_FILE
"""
_OF_COMPOSE_AND_THE_LOCAL_STACK = """
    KAFKA_PORT REDIS_PORT CLICKHOUSE_PORT HTTP_PORT PROMETHEUS_PORT GRAFANA_PORT
    REDIS_PASSWORD GRAFANA_PASSWORD CLICKHOUSE_RESTRICTED_URL
    CLICKHOUSE_ADMIN_PASSWORD CLICKHOUSE_WRITER_PASSWORD CLICKHOUSE_AUDITOR_PASSWORD CLICKHOUSE_RESTRICTED_PASSWORD
"""
_OF_TESTS = f"{PREFIX}TEST_"

KNOWN = frozenset(get_args(Direct)).union(
    PREFIX + name for name in (_OF_SETTINGS_CLASSES + _OF_COMPOSE_AND_THE_LOCAL_STACK).split()
)


def read(name: Direct) -> str | None:
    """An empty variable is an unset one."""
    return os.environ.get(name) or None


def sources_file() -> Path | None:
    return Path(named).expanduser() if (named := read("DECISIS_SOURCES_FILE")) else None


def refuse_unknown() -> None:
    """Raises `UsageError`, which gives the nearest name for each and never a value."""
    ours = (name for name in os.environ if name.upper().startswith(PREFIX) and os.environ[name])
    unknown = {name for name in ours if name not in KNOWN and not name.startswith(_OF_TESTS)}
    unknown = {name for name in unknown if not _is_from_kubernetes(name)}
    if not unknown:
        return
    secrets = _secrets_named_in(sources_file())
    if faults := [_fault(name, KNOWN | secrets) for name in sorted(unknown - secrets)]:
        raise UsageError(" ".join(faults))


def _is_from_kubernetes(name: str) -> bool:
    """Kubernetes describes each service to every pod: `decisis-api` as DECISIS_API_SERVICE_HOST, and the like."""
    link = re.fullmatch(r"(\w+?)_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)\w*)?)", name)
    return link is not None and f"{link[1]}_SERVICE_HOST" in os.environ


@lru_cache(maxsize=1)
def _secrets_named_in(path: Path | None) -> frozenset[str]:
    if path is None:
        return frozenset()
    from infra.gateway.config import read_sources

    return frozenset(name for source in read_sources(path).values() for name in source.secret_variables())


def _fault(name: str, known: frozenset[str]) -> str:
    from difflib import get_close_matches

    by_ending = {each.removeprefix(PREFIX): each for each in known}
    ending = name.upper().removeprefix(PREFIX)
    beginnings = sorted(each for each in by_ending if ending.startswith(each))
    if near := get_close_matches(ending, by_ending, 1, cutoff=0.7 if beginnings else 0.6) or beginnings:
        return f"{name} is not a setting. Did you mean {by_ending[near[-1]]}? Correct it, or unset it."
    return f"{name} is not a setting (docs/settings.md), nor a secret that the sources file names. Unset it."

"""Stops a command if a `DECISIS_*` variable is misspelt, which would otherwise do nothing."""

import os
import re
from functools import lru_cache
from pathlib import Path

from infra.settings import FROM_FILE, PREFIX, EnvironmentSettings, Places, variable
from schemas.errors import UsageError

_OF_COMPOSE_AND_THE_LOCAL_STACK = """
    KAFKA_PORT REDIS_PORT CLICKHOUSE_PORT HTTP_PORT PROMETHEUS_PORT GRAFANA_PORT
    REDIS_PASSWORD GRAFANA_PASSWORD CLICKHOUSE_RESTRICTED_URL
    CLICKHOUSE_ADMIN_PASSWORD CLICKHOUSE_WRITER_PASSWORD CLICKHOUSE_AUDITOR_PASSWORD CLICKHOUSE_RESTRICTED_PASSWORD
    CLICKHOUSE_ERASER_PASSWORD CLICKHOUSE_ANALYST_PASSWORD CLICKHOUSE_ANALYST_URL
"""
_OF_TESTS = f"{PREFIX}TEST_"

SECRET_FILES = frozenset(
    name + FROM_FILE for group in EnvironmentSettings.__subclasses__() for name in group.secret_variables()
)
KNOWN = SECRET_FILES | frozenset(map(variable, _OF_COMPOSE_AND_THE_LOCAL_STACK.split())).union(
    variable(name) for group in EnvironmentSettings.__subclasses__() for name in group.__struct_fields__
)


def refuse_unknown() -> None:
    """Raises `UsageError`, which gives the nearest name for each and never a value."""
    ours = (name for name in os.environ if name.upper().startswith(PREFIX) and os.environ[name])
    unknown = {name for name in ours if name not in KNOWN and not name.startswith(_OF_TESTS)}
    unknown = {name for name in unknown if not _is_from_kubernetes(name)}
    if not unknown:
        return
    secrets = _secrets_named_in(Places.load().sources_file)
    if faults := [_fault(name, KNOWN | secrets) for name in sorted(unknown - secrets)]:
        raise UsageError(" ".join(faults))


def _is_from_kubernetes(name: str) -> bool:
    """Kubernetes describes each service, such as `decisis-api`, to every pod, in variables named after it."""
    link = re.fullmatch(r"(\w+?)_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)\w*)?)", name)
    return link is not None and f"{link[1]}_SERVICE_HOST" in os.environ


@lru_cache(maxsize=1)
def _secrets_named_in(path: Path | None) -> frozenset[str]:
    if path is None:
        return frozenset()
    from infra.gateway.config import read_sources

    names = [name for source in read_sources(path).values() for name in source.secret_variables()]
    return frozenset(name + ending for name in names for ending in ("", FROM_FILE))


def _fault(name: str, known: frozenset[str]) -> str:
    from difflib import get_close_matches

    by_ending = {each.removeprefix(PREFIX): each for each in known}
    ending = name.upper().removeprefix(PREFIX)
    beginnings = sorted(each for each in by_ending if ending.startswith(each))
    if near := get_close_matches(ending, by_ending, 1, cutoff=0.7 if beginnings else 0.6) or beginnings:
        return f"{name} is not a setting. Did you mean {by_ending[near[-1]]}? Correct it, or unset it."
    return f"{name} is not a setting (docs/settings.md), nor a secret that the sources file names. Unset it."

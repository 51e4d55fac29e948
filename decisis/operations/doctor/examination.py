"""The operation: every part is looked at side by side, and none keeps another from its findings."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.doctor import clickhouse, identity, kafka, keys, redis, rules, schema_registry
from decisis.operations.doctor.findings import Finding, Level, problem, unchecked
from decisis.runtime.access_rules import ROLES
from infra.settings import Settings
from schemas.errors import Refused, Unavailable, UsageError

Look = Callable[[Settings, str | None], Iterator[Finding]]

_FIRST: dict[str, Look] = {
    "kafka": kafka.findings,
    "redis": redis.findings,
    "clickhouse": clickhouse.findings,
    "oidc": identity.findings,
    "registry": schema_registry.findings,
    "files": keys.findings,
}
_THEN: dict[str, tuple[Look, set[tuple[str, str]]]] = {
    "trail": (keys.checkpoint_findings, {("clickhouse", "tables")}),
    "rules": (rules.findings, {("clickhouse", "tables"), ("kafka", "topics")}),
}
"""Each with the checks that must have passed."""

_ROLES = tuple(role for role in ROLES if role != "upstream")
_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^\s/]*@")


@dataclass(frozen=True)
class Row:
    part: str
    check: str
    level: Level
    found: str
    mend: str


@dataclass(frozen=True)
class Examination:
    ok: bool
    """No finding is a problem."""
    findings: list[Row]


def examine(actor: Actor, settings: Settings, role: str | None = None) -> Examination:
    """With no role, the logins and keys must serve every worker and command."""
    authorize(actor, Permission.HOST)
    if role not in (None, *_ROLES):
        raise UsageError(f"--role takes one of {', '.join(_ROLES)}.")
    with ThreadPoolExecutor(len(_FIRST)) as threads:
        parts = threads.map(lambda part: rows_of(part, _FIRST[part], settings, role), _FIRST)
        rows = [row for part in parts for row in part]
    passed = {(row.part, row.check) for row in rows if row.level == "ok"}
    for part, (look, needs) in _THEN.items():
        rows += rows_of(part, look if needs <= passed else _put_off, settings, role)
    return Examination(all(row.level != "problem" for row in rows), rows)


def rows_of(part: str, look: Look, settings: Settings, role: str | None) -> list[Row]:
    """An error ends the part, and is its last finding."""
    found: list[Finding] = []
    try:
        for finding in look(settings, role):
            found.append(finding)
    except Unavailable as error:
        found.append(problem("answer", str(error), "Start it, or correct its address, TLS settings and login."))
    except (UsageError, Refused, OSError) as error:
        found.append(problem("settings", str(error), "docs/settings.md explains each variable."))
    except Exception as error:  # its text may hold a secret
        text = f"The check stopped on an unexpected answer ({type(error).__name__})."
        found.append(problem("answer", text, "Check that the address is that of the right kind of server."))
    return [Row(part, each.check, each.level, _LOGIN_IN_ADDRESS.sub("", each.found), each.mend) for each in found]


def _put_off(settings: Settings, role: str | None) -> Iterator[Finding]:
    yield unchecked("all", "It needs the topics or tables that are at fault above.", "Mend those, and look again.")

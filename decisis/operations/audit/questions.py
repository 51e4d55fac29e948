"""The documented questions, as reports. Nobody who asks one writes SQL, and each sees only their own tenants."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, authorize, permitted_tenants
from decisis.operations.audit.selection import Selection, trail
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.errors import NotFound, UsageError

_QUESTION = re.compile(r"^-- ([a-z-]+): (.+)\n(?:-- (.+)\n)?((?:.+\n)+)", re.MULTILINE)
_PARAMETER = re.compile(r"\{(\w+):(\w+)\}")
_VIEW = re.compile(r"\b(?:FROM|(?<!ARRAY )JOIN) (\w+)")
_OF_ALL_TENANTS = ("rulesets",)
_LONGEST_VALUE = 1000


@dataclass(frozen=True)
class Question:
    name: str
    title: str
    note: str
    sql: str

    @property
    def parameters(self) -> dict[str, str]:
        """Each one's type: `String` or `Date`."""
        return dict(_PARAMETER.findall(self.sql))


class Answer(NamedTuple):
    sql: str
    """As it ran."""
    params: dict[str, Any]
    columns: Sequence[str]
    """With a limit and no row, there are none."""
    rows: Iterator[Sequence[Any]]


@cache
def _all() -> dict[str, Question]:
    text = Path(__file__).with_name("questions.sql").read_text("utf-8")
    return {name: Question(name, title, note, sql.rstrip(";\n")) for name, title, note, sql in _QUESTION.findall(text)}


def questions(actor: Actor) -> list[Question]:
    permitted_tenants(actor, Permission.AUDIT)
    return list(_all().values())


def question(actor: Actor, name: str) -> Question:
    permitted_tenants(actor, Permission.AUDIT)
    if name not in _all():
        raise NotFound("There is no such report.")
    return _all()[name]


@contextmanager
def answer(
    actor: Actor, settings: Settings, name: str, given: Mapping[str, str], tenant: str | None, limit: int | None
) -> Iterator[Answer]:
    """With no `tenant`, it is about all that the actor may audit."""
    asked, tenants = question(actor, name), permitted_tenants(actor, Permission.AUDIT)
    if tenant is not None:
        authorize(actor, Permission.AUDIT, tenant)
        tenants = frozenset({tenant})
    store = trail(settings)
    params = {key: _value(key, kind, given.get(key, "")) for key, kind in asked.parameters.items()}
    reading.record(settings, actor, f"report {name}", _seen(store, params, tenants))
    sql = asked.sql if limit is None else f"{asked.sql}\nLIMIT {limit:d}"
    if tenants is not None:
        sql, params = _kept_to_tenants(sql, store.database), params | {"tenants": sorted(tenants)}
    with store.table(sql, params) as (columns, rows):
        yield Answer(sql, params, columns if columns or limit else store.columns(sql, params), rows)


def _value(name: str, kind: str, text: str) -> Any:
    if not 0 < len(text) <= _LONGEST_VALUE:
        raise UsageError(f"Give the {name}, in at most {_LONGEST_VALUE} characters.")
    if kind != "Date":
        return text
    try:
        if date(1970, 1, 1) <= (day := date.fromisoformat(text)) <= date(2149, 1, 1):  # what ClickHouse's Date holds
            return day
    except ValueError:
        pass
    raise UsageError(f"The {name} must be a date from 1970 to 2148, such as 2026-03-10.")


def _kept_to_tenants(sql: str, database: str) -> str:
    """Each view's name comes to stand for those tenants' rows of it, before anything is counted or joined."""
    views = [name for name in dict.fromkeys(_VIEW.findall(sql)) if name not in _OF_ALL_TENANTS]
    own = (f"{name} AS (SELECT * FROM {database}.{name} WHERE tenant IN {{tenants:Array(String)}})" for name in views)
    return "WITH " + ",\n     ".join(own) + f"\n{sql}"


def _seen(store: Store, params: Mapping[str, Any], tenants: frozenset[str] | None) -> list[reading.Seen]:
    """A report on one person or decision is a reading of that record. Any other is one entry, which names nobody."""
    selection = Selection(key=params.get("trace") or params.get("hash"), subject=params.get("subject"))
    if selection == Selection():
        return [reading.Seen(tenant, "") for tenant in sorted(tenants or [""])]
    found = (record for record in selection.records(store) if tenants is None or record.tenant in tenants)
    seen = (
        reading.Seen(r.tenant, r.subject_id, *(() if selection.subject else (r.program, r.trace_id))) for r in found
    )
    return list(dict.fromkeys(seen))

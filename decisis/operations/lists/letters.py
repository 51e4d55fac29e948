"""Dead letters, one by one and grouped by cause. Their statuses are those of the view `dead_letters`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from decisis.operations.access import Actor, Permission, may, permitted_tenants
from decisis.operations.audit.selection import trail
from decisis.operations.dlq.selection import HAS_VALUE, Selection
from decisis.operations.lists.entries import Where, places, records_at
from decisis.operations.paging import MOST_ITEMS, Page, Paging
from infra.clickhouse.store import Store, in_batches
from infra.settings import Settings
from schemas.dates import from_epoch_ms
from schemas.errors import NotFound, UsageError
from schemas.trace import Letter, Record

_FAILED = "event = 'failed'"
_LATEST = ("recorded_ms", "chain", "seq", "tenant", "program", "trace_id", "stage", "reason_code", "field", "from_tool")
_RECEIPTS = f"""(
    SELECT about AS receipt,
        argMaxIf(({", ".join(_LATEST)}), (attempt, recorded_ms, seq), {_FAILED}) AS latest,
        uniqExactIf((chain, seq), {_FAILED}) AS attempts,
        max(event NOT IN ('failed', 'replay', 'park', 'discard')) AS decided,
        max(event = 'replay') AS replayed, max(event = 'park') AS parked, max(event = 'discard') AS discarded
    FROM list_entries
    WHERE list = 'letters' AND (empty({{receipts:Array(String)}}) OR about IN {{receipts:Array(String)}})
    GROUP BY about HAVING attempts > 0
)"""


@dataclass(frozen=True)
class Listed:
    """A dead letter as it last failed."""

    receipt: str
    status: str
    stage: str
    reason_code: str
    field: str
    """The field that the message is about, if it names one. `[]` stands for any item of a list."""
    message: str
    tenant: str
    program: str
    request_id: str
    trace_id: str
    attempts: int
    received_at: datetime
    last_failed_at: datetime


@dataclass(frozen=True)
class Group:
    stage: str
    reason_code: str
    field: str
    letters: int
    earliest: datetime
    latest: datetime
    value: str | None = None
    """Null unless they are grouped by value. Empty if the message quotes none, as for every sensitive fact."""


def letters(actor: Actor, settings: Settings, filters: Selection, paging: Paging) -> Page[Listed]:
    """The latest failure first. Here `ids` are receipts."""
    store, where = trail(settings), _where(actor, filters)
    page = places(store, _with_statuses(filters), where, paging, columns="status, field, attempts")
    return Page([_listed(row, record) for row, record in records_at(store, page.items)], page.next)


def letter(actor: Actor, settings: Settings, receipt: str, to: Permission = Permission.READ_DEAD_LETTERS) -> Listed:
    """Raises `NotFound`, also for another tenant's. `to` is what it is wanted for."""
    permitted_tenants(actor, to)
    for found in letters(actor, settings, Selection(ids=[receipt]), Paging(1)).items:
        if may(actor, to, found.tenant or None):
            return found
    raise NotFound("There is no dead letter with that receipt.")


def waiting_of(store: Store, tenant: str, subject_id: str) -> list[Listed]:
    """One person's that are open or parked, the oldest first."""
    theirs = "kind = 'dead_letter' AND tenant = {tenant:String} AND subject_id = {subject:String}"
    params = {"tenant": tenant, "subject": subject_id}
    receipts = [row["receipt"] for row in store.rows(f"SELECT DISTINCT receipt FROM trace_log WHERE {theirs}", params)]
    query = f"SELECT * FROM {_with_statuses(Selection())} WHERE status IN ('open', 'parked')"
    rows = [row for some in in_batches(receipts) for row in store.rows(query, {"receipts": some["keys"]})]
    latest = (
        _listed(*pair)
        for pair in records_at(store, rows)
        if (pair[1].tenant, pair[1].subject_id) == (tenant, subject_id)
    )
    return sorted(latest, key=lambda each: each.received_at)


def groups(actor: Actor, settings: Settings, filters: Selection, paging: Paging, by_value: bool = False) -> Page[Group]:
    """By stage, reason and field, the largest first. To group by value too, it must read the letters themselves."""
    where = _where(actor, filters)
    values = "LEFT JOIN (SELECT receipt, value FROM dead_letters) AS v USING receipt" if by_value else ""
    rows = trail(settings).rows(
        f"""SELECT stage, reason_code, field, count(), min(recorded_ms), max(recorded_ms),
            {"v.value" if by_value else "NULL"} AS quoted
        FROM {_with_statuses(filters)} AS l {values} WHERE {where} GROUP BY stage, reason_code, field, quoted""",
        where.params,
    )
    found = [
        Group(stage, code, field, size, from_epoch_ms(first), from_epoch_ms(last), value)
        for stage, code, field, size, first, last, value in map(dict.values, rows)
    ]
    return paging.among(found, _place, tuple[int, str, str, str, str])


def _place(group: Group) -> tuple[int, str, str, str, str]:
    return -group.letters, group.stage, group.reason_code, group.field, group.value or ""


def waiting_by_stage(store: Store) -> dict[str, int]:
    """How many are open or parked, of all tenants."""
    query = f"SELECT stage, count() AS n FROM {_with_statuses(Selection())} WHERE status IN ('open', 'parked')"
    return {row["stage"]: row["n"] for row in store.rows(f"{query} GROUP BY stage", {"receipts": []})}


def _where(actor: Actor, filters: Selection) -> Where:
    where = Where(
        *filters.conditions("recorded_ms", f"receipt IN (SELECT receipt FROM dead_letters WHERE {HAS_VALUE})")
    )
    if len(filters.ids) > MOST_ITEMS:
        raise UsageError(f"That is more than {MOST_ITEMS} receipts. Give them in parts, or use filters.")
    where.params["receipts"] = list(filters.ids)
    where.keep_to_tenants(actor, Permission.READ_DEAD_LETTERS, filters.tenant)
    return where


def _with_statuses(filters: Selection) -> str:
    """A row for each receipt that may have one of the statuses. As an array they are read once, though used twice."""
    closed_too = filters.ids or not {"discarded", "superseded", "resolved"}.isdisjoint(filters.statuses)
    latest = ", ".join(f"tupleElement(r.2, {n}) AS {name}" for n, name in enumerate(_LATEST, 1))
    return f"""(
    WITH
        (SELECT groupArray((receipt, latest, attempts, decided, replayed, parked, discarded)) FROM {_RECEIPTS}
            WHERE {"1" if closed_too else "NOT (decided OR discarded)"}) AS every,
        receipts AS (
            SELECT (arrayJoin(every) AS r).1 AS receipt, r.3 AS attempts, r.4 AS decided, r.5 AS replayed,
                r.6 AS parked, r.7 AS discarded, {latest}),
        settled AS (
            SELECT key FROM settled_keys WHERE key IN (
                SELECT sipHash64(arrayJoin(if(replayed, [trace_id, receipt], [trace_id])))
                FROM receipts WHERE NOT decided))
    SELECT {", ".join(_LATEST)}, receipt, attempts,
        multiIf(
            decided OR sipHash64(receipt) IN settled, 'resolved',
            reason_code NOT IN ('REQUEST_ID_CONFLICT', 'REVIEW_NOT_ALLOWED') AND sipHash64(trace_id) IN settled,
                'superseded',
            discarded, 'discarded',
            parked, 'parked',
            from_tool AND reason_code IN ('INVALID_FACT', 'UNKNOWN_FACT', 'AMBIGUOUS_VALUE', 'DUPLICATE_KEY',
                'LIMIT_EXCEEDED', 'INVALID_REQUEST', 'MALFORMED_INPUT'), 'returned',
            'open') AS status
    FROM receipts)"""


def _listed(row: dict[str, Any], record: Record) -> Listed:
    last = msgspec.json.decode(record.body, type=Letter)
    cause = last.stage, last.reason_code.value, row["field"], last.message
    whose = record.tenant, record.program, record.request_id, record.trace_id
    times = last.received_at, from_epoch_ms(record.recorded_ms)
    return Listed(record.receipt, row["status"], *cause, *whose, row["attempts"], *times)

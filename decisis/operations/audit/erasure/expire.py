"""Applying each tenant's retention period."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import IO

import msgspec

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.erasure import holds, rows
from decisis.operations.audit.erasure.removal import STUBS_PER_ERASURE, Removal
from decisis.runtime.tenants import load_tenants
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.erasure import Stub
from schemas.errors import Unavailable

_OLD = "recorded_ms < {before:Int64}"
_DUE = f"""({_OLD}
    AND (tenant = {{tenant:String}} OR (tenant = '' AND receipt != '' AND receipt IN (
        SELECT receipt FROM trace_log WHERE {_OLD} AND tenant = {{tenant:String}})))
    AND (kind != 'action' OR receipt != '' OR trace_id != JSONExtractString(body, 'action_id')
        OR JSONHas(body, 'details', 'subject_id')))"""
"""Old, the tenant's, and about a request or a person. Rollout steps and erasures are about neither."""

_IN_FORCE = f"""{_DUE} AND JSONHas(read_as, 'over_time') AND arrayExists(
    period -> JSONExtractString(period, 'to') >= {{day:String}},
    JSONExtractArrayRaw(body, 'evaluated', 'evaluation', 'periods'))"""
_LINKED_TO_DUE = f"""NOT {_DUE} AND JSONExtractString(body, 'action') != 'read' AND (
    trace_id IN (SELECT trace_id FROM trace_log WHERE {_DUE}) OR parent IN (SELECT trace_id FROM trace_log WHERE {_DUE})
    OR (receipt != '' AND receipt IN (SELECT receipt FROM trace_log WHERE {_DUE})))"""
"""To read a record does not make it any younger."""


@dataclass
class Expiry:
    """What one tenant's retention period comes to."""

    tenant: str
    """Empty for dead letters whose tenant could not be read."""
    retention_days: int
    before: datetime
    expired: Counter[str] = field(default_factory=Counter)
    """By kind."""
    held: int = 0
    needed: int = 0
    """Old, but still in force within the retention period, or linked to a record that stays."""
    erasure_ids: list[str] = field(default_factory=list)


def expire(
    actor: Actor,
    settings: Settings,
    tenant: str | None = None,
    *,
    dry_run: bool = False,
    timeout: float = 3600,
    now: datetime | None = None,
) -> list[Expiry]:
    """One result for each tenant that has a retention period. If it is cut short, the same call finishes the work."""
    authorize(actor, Permission.ERASE, tenant)
    store, tenants, now = Store.writer(settings), load_tenants(), now or datetime.now(UTC)
    stored = "SELECT DISTINCT tenant FROM trace_log WHERE kind != 'action' UNION DISTINCT SELECT tenant FROM stub_log"
    names = [tenant] if tenant is not None else sorted({row["tenant"] for row in store.rows(stored)}, reverse=True)
    results = []
    for name in names:  # the empty name comes last, when its letters no longer lead to anyone's records
        if days := tenants(name).retention_days:
            results.append(Expiry(name, days, now - timedelta(days=days)))
            removal = None if dry_run else Removal(actor, settings, name, "expire", timeout)
            _apply(store, results[-1], removal)
    return results[::-1]


def _apply(store: Store, expiry: Expiry, removal: Removal | None) -> None:
    known_holds = holds.in_force(store)

    def check_holds() -> None:
        if not set(holds.in_force(store)) <= set(known_holds):
            raise Unavailable("A hold was added meanwhile. Run the command again, to take account of it.")

    with tempfile.TemporaryFile() as file:
        for stub in _expiring(store, expiry, known_holds):
            file.write(msgspec.json.encode(stub) + b"\n")
        if removal:
            reason, before = f"Older than {expiry.retention_days} days.", f"{expiry.before:%FT%TZ}"
            expiry.erasure_ids = removal.leave_stubs(lambda: _batches(file), reason, check_holds, before=before)
            removal.delete_rows(expiry.erasure_ids)


def _expiring(store: Store, expiry: Expiry, known_holds: list[holds.Hold]) -> Iterator[Stub]:
    """Counts in `expiry` as it goes. Releases come last: without its release, a lifted hold is in force again."""
    before = expiry.before
    params = {"tenant": expiry.tenant, "before": int(before.timestamp() * 1000), "day": f"{before:%F}"}
    if not store.rows(f"SELECT 1 FROM trace_log WHERE {_DUE} LIMIT 1", params):
        return
    held = holds.held_places(store, known_holds)
    in_force = _with_later_decisions(store, list(rows.select(store, _IN_FORCE, params)))
    needed = rows.connected(store, chain(in_force, rows.select(store, _LINKED_TO_DUE, params)))
    releases = []
    for row in rows.select(store, _DUE, params):
        if row.place in held:
            expiry.held += 1
        elif row.place in needed:
            expiry.needed += 1
        else:
            rows.refuse_if_edited(row)
            expiry.expired[row.stub.kind] += 1
            if row.label == "release":
                releases.append(row.stub)
            else:
                yield row.stub
    yield from releases


def _with_later_decisions(store: Store, in_force: list[rows.Row]) -> list[rows.Row]:
    """Of the same cases. One may have replaced the other, which would otherwise come back into force."""

    def case(row: rows.Row) -> tuple[str, str, str]:
        return row.stub.tenant, row.subject, row.stub.program

    since = {case(row): row.stub.recorded_ms for row in sorted(in_force, key=lambda row: -row.stub.recorded_ms)}
    decided = rows.having(
        store, "subject_id IN {keys:Array(String)} AND kind = 'decision'", (r.subject for r in in_force)
    )
    return in_force + [row for row in decided if row.stub.recorded_ms >= since.get(case(row), math.inf)]


def _batches(file: IO[bytes]) -> Iterator[list[Stub]]:
    file.seek(0)
    decode = msgspec.json.Decoder(Stub).decode
    while batch := [decode(line) for line in islice(file, STUBS_PER_ERASURE)]:
        yield batch

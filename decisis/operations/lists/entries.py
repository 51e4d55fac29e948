"""How a list finds a page: places from the narrow table `list_entries`, and then the records at those places."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import msgspec

from decisis.operations.access import Actor, Permission, authorize, permitted_tenants
from decisis.operations.paging import Page, Paging
from infra.clickhouse.store import RECORD_COLUMNS, Store, in_batches
from infra.clickhouse.stubs import not_erased
from schemas.trace import Record

_IN_ORDER = "max_threads = 1, max_block_size = 256, read_in_order_use_buffering = 0, read_in_order_use_virtual_row = 1"
"""Settings under which a query in the table's own order stops reading soon after its page is full."""

_LISTED_SECONDS = 3
_LISTED_RECORDS = """SELECT DISTINCT recorded_ms, chain, seq FROM trace_log WHERE receipt IN {keys:Array(String)}
    AND (kind IN ('decision', 'dead_letter') OR JSONExtractString(body, 'action') IN ('park', 'discard'))"""

_Natural = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class Place(NamedTuple):
    recorded_ms: _Natural
    chain: str
    seq: _Natural


@dataclass
class Where:
    conditions: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)

    def add(self, condition: str, **params: Any) -> None:
        self.conditions.append(condition)
        self.params |= params

    def keep_to_tenants(self, actor: Actor, permission: Permission, named: str | None) -> None:
        """Raises `Forbidden` if they may not see this list at all, or not for the tenant that they named."""
        if named is not None:
            authorize(actor, permission, named)
        elif (tenants := permitted_tenants(actor, permission)) is not None:
            self.add("tenant IN {tenants:Array(String)}", tenants=sorted(tenants))

    def __str__(self) -> str:
        return " AND ".join(self.conditions) or "1"


def places(
    store: Store, source: str, where: Where, paging: Paging, *, oldest_first: bool = False, columns: str = ""
) -> Page[dict[str, Any]]:
    """A page of the rows of `source`, a table or a subquery, each with its `Place`, its tenant and `columns`."""
    past, direction = (">", "") if oldest_first else ("<", "DESC")
    conditions, params = str(where), where.params
    if last := paging.position(Place):
        conditions += f""" AND recorded_ms {past}= {{last_ms:Int64}}
            AND (recorded_ms, chain, seq) {past} ({{last_ms:Int64}}, {{last_chain:String}}, {{last_seq:UInt64}})"""
        params = params | {"last_ms": last.recorded_ms, "last_chain": last.chain, "last_seq": last.seq}
    order = ", ".join(f"{name} {direction}" for name in Place._fields)
    rows = store.rows(
        f"""SELECT DISTINCT recorded_ms, chain, seq, tenant{columns and ", "}{columns} FROM {source} WHERE {conditions}
        ORDER BY {order} LIMIT {paging.limit + 1:d} SETTINGS {_IN_ORDER}""",
        params,
    )
    return paging.page(rows, lambda row: [row[name] for name in Place._fields])


def records_at(store: Store, rows: Sequence[dict[str, Any]]) -> list[tuple[dict[str, Any], Record]]:
    """Each row with the record at its `chain` and `seq`, in the same order. One that is being erased is left out."""
    if not rows:
        return []
    wanted = [(row["chain"], row["seq"]) for row in rows]
    chains = list(dict.fromkeys(chain for chain, _ in wanted))
    at = " OR ".join(
        f"(chain = {{chain{n}:String}} AND seq IN ({', '.join(f'{seq:d}' for its, seq in wanted if its == chain)}))"
        for n, chain in enumerate(chains)
    )
    sql = f"SELECT {RECORD_COLUMNS} FROM trace_log PREWHERE {at} WHERE {not_erased(store.database)}"
    with store.table(sql, {f"chain{n}": chain for n, chain in enumerate(chains)}) as (_, stored):
        found = {(record.chain, record.seq): record for record in (Record(*each) for each in stored)}
    # The tenant is compared again, since a row of the index is not covered by any hash.
    return [
        (row, record)
        for row, place in zip(rows, wanted, strict=True)
        if (record := found.get(place)) and record.tenant == row["tenant"]
    ]


def await_listed(store: Store, receipts: Iterable[str]) -> None:
    """An insert reaches the lists a moment after the trail. Whoever has just acted must not see the old list."""
    deadline = time.monotonic() + _LISTED_SECONDS
    for some in in_batches(receipts):
        unlisted = {tuple(row.values()) for row in store.rows(_LISTED_RECORDS, some)}
        while unlisted and time.monotonic() < deadline:
            times = {"times": sorted({place[0] for place in unlisted})[-1000:]}
            query = "SELECT recorded_ms, chain, seq FROM list_entries WHERE recorded_ms IN {times:Array(Int64)}"
            unlisted -= {tuple(row.values()) for row in store.rows(query, times)}
            time.sleep(0.02 if unlisted else 0)

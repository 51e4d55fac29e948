"""Stored records as an erasure sees them: whose each is, what it is linked to, and the stub that it would leave.

These queries do not pass over stubs, since a row that has one may still be on disk.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from infra.clickhouse.client import Params
from infra.clickhouse.store import HASHED_PARTS, Store, in_batches
from infra.clickhouse.stubs import trace_id_sql
from schemas.erasure import Stub
from schemas.errors import UsageError
from schemas.identity import amendment_trace_id, resolution_trace_id

Place = tuple[str, int]

_ROWS = rf"""
WITH
    if(kind = 'dead_letter', tryBase64Decode(JSONExtractString(body, 'value_base64')), '') AS letter,
    arrayDistinct(arrayMap(
        id -> if(startsWith(id, '"'), JSONExtractString(id), id),
        extractAll(letter, '"subject_id"\\s*:\\s*("[^"]+"|\\d+)'))) AS written,
    multiIf(
        subject_id != '', subject_id,
        kind = 'action', JSONExtractString(body, 'details', 'subject_id'),
        length(written) = 1, written[1], '') AS subject,
    if(kind = 'action', JSONExtractString(body, 'action_id'), '') AS action_id,
    JSONExtractRaw(body, 'validated', 'case') AS read_as,
    coalesce(
        nullIf(JSONExtractString(body, 'review', 'resolves'), ''),
        JSONExtractString(read_as, 'over_time', 'inherited', 'trace_id')) AS parent,
    if(kind = 'decision',
        JSONExtractString(body, 'supersedes'),
        extract(letter, '"(?:amends|supersedes)"\\s*:\\s*"([^"]+)"')) AS earlier,
    if(earlier = '', [], [earlier, {trace_id_sql("earlier")}]) AS follows,
    coalesce(
        nullIf(JSONExtractString(read_as, 'as_of'), ''),
        nullIf(JSONExtractString(body, 'enriched', 'as_of'), ''),
        JSONExtractString(body, 'received_at')) AS as_of
SELECT
    chain, seq, prev_hash, record_hash, kind, recorded_ms, trace_id, request_hash, receipt,
    if(kind = 'dead_letter', JSONExtractUInt(body, 'attempt'), 0), action_id, tenant, program,
    if(kind = 'decision', substring(as_of, 1, 7), ''), JSONExtractString(body, 'evaluated', 'evaluation', 'outcome'),
    subject, request_id, JSONExtractString(body, if(kind = 'action', 'action', 'reason_code')), parent, follows,
    record_hash = lower(hex(SHA256(concat({HASHED_PARTS}))))
FROM trace_log FINAL
"""
"""A condition may use the names that this defines."""

_STUB_FIELDS = Stub.__struct_fields__.index("cause")


class Row(NamedTuple):
    stub: Stub
    """With no cause yet."""
    subject: str
    """Also one that only an action's details, or the bytes of an unreadable letter, name."""
    request_id: str
    label: str
    """An action's name, or a dead letter's reason code."""
    parent: str
    """The trace that it resolves or amends."""
    follows: list[str]
    """The trace that it supersedes or, if it was refused, would have amended: by each reading of the id."""
    matches_hash: bool

    @property
    def place(self) -> Place:
        return self.stub.chain, self.stub.seq


def select(store: Store, where: str, params: Params | None = None) -> Iterator[Row]:
    """In the order of their places."""
    settings = "max_block_size = 1024, use_skip_indexes_if_final_exact_mode = 0"
    with store.table(f"{_ROWS} WHERE {where} ORDER BY chain, seq SETTINGS {settings}", params) as (_, rows):
        for row in rows:
            fields = dict(zip(Stub.__struct_fields__, row[:_STUB_FIELDS], strict=False))
            yield Row(Stub(**fields, cause=""), *row[_STUB_FIELDS:])


def refuse_if_edited(row: Row) -> None:
    """Otherwise an administrator could give any record a person's id, or an old date, and have its erasure signed."""
    if not row.matches_hash:
        raise UsageError(
            f"Record {row.stub.seq} of the chain {row.stub.chain} was edited, and to erase it would hide that. Run "
            "`decisis audit verify`. Have the administrator delete the row, and restore it from a backup."
        )


def having(store: Store, where: str, keys: Iterable[str]) -> list[Row]:
    return [row for some in in_batches(filter(None, keys)) for row in select(store, where, some)]


def naming(store: Store, subjects: Iterable[str]) -> list[Row]:
    """Of every tenant."""
    ids = list(subjects)
    unnamed = "subject_id = '' AND kind IN ('action', 'dead_letter') AND subject IN {keys:Array(String)}"
    return having(store, "subject_id IN {keys:Array(String)}", ids) + having(store, unnamed, ids)


def successors(row: Row) -> list[str]:
    """The traces that a decision's resolution and its amendment have, or would have."""
    trace = row.stub.trace_id
    return [resolution_trace_id(trace), amendment_trace_id(trace)] if row.stub.kind == "decision" else []


def with_receipts(store: Store, receipts: Iterable[str]) -> list[Row]:
    return having(store, "receipt IN {keys:Array(String)}", receipts)


def neighbours(store: Store, rows: list[Row]) -> list[Row]:
    """Whoever's they are, those one link away, each with the other records of its receipt."""
    traces = [trace for row in rows for trace in (row.stub.trace_id, row.parent, *successors(row))]
    decided = [row.stub.trace_id for row in rows if row.stub.kind == "decision"]
    found = having(store, "trace_id IN {keys:Array(String)}", traces)
    found += having(store, "subject_id = '' AND kind != 'action' AND hasAny(follows, {keys:Array(String)})", decided)
    return found + with_receipts(store, (row.stub.receipt for row in rows + found))


def connected(store: Store, rows: Iterable[Row]) -> set[Place]:
    """The places of these rows, and of all that any number of links lead to."""
    places: set[Place] = set()
    while new := {row.place: row for row in rows if row.place not in places}:
        places |= new.keys()
        rows = neighbours(store, list(new.values()))
    return places

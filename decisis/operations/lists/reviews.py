"""The review queue, and the reviews that have left it."""

from dataclasses import dataclass
from datetime import datetime

from decisis.operations.access import Actor, Permission
from decisis.operations.audit.selection import trail
from decisis.operations.filters import Filters
from decisis.operations.lists.entries import Where, places, records_at
from decisis.operations.paging import Page, Paging
from infra.clickhouse.store import decode_trace
from infra.settings import Settings
from schemas.dates import from_epoch_ms
from schemas.trace import Record

_WAITING = "list = 'reviews' AND about NOT IN (SELECT about FROM list_entries WHERE list = 'resolutions')"


@dataclass(frozen=True)
class Resolved:
    trace_id: str
    """Of the decision that followed."""
    outcome: str
    reviewer: str
    verdict: str
    note: str
    resolved_at: datetime


@dataclass(frozen=True)
class Review:
    trace_id: str
    """Of the decision that asked for review."""
    request_id: str
    tenant: str
    subject_id: str | None
    program: str
    requested_at: datetime
    reason: str
    resolution: Resolved | None


def reviews(actor: Actor, settings: Settings, filters: Filters, resolved: bool, paging: Paging) -> Page[Review]:
    """Those that wait, the longest first; or those that are resolved, the latest first."""
    where = Where(*filters.sql("recorded_ms", {}))
    where.add("list = 'resolutions'" if resolved else _WAITING)
    where.keep_to_tenants(actor, Permission.READ_RECORDS, filters.tenant)
    store = trail(settings)
    page = places(store, "list_entries", where, paging, oldest_first=not resolved, columns="about")
    found = records_at(store, page.items)
    if not resolved:
        return Page([_review(record, None) for _, record in found], page.next)
    asking = store.rows(
        "SELECT chain, seq, tenant FROM list_entries WHERE list = 'reviews' AND about IN {ids:Array(String)}",
        {"ids": [row["about"] for row, _ in found]},
    )
    asked = {record.trace_id: record for _, record in records_at(store, asking)}
    return Page([_review(asked[row["about"]], record) for row, record in found if row["about"] in asked], page.next)


def _review(asked: Record, answer: Record | None) -> Review:
    resolution = None
    if answer:
        trace = decode_trace(answer.body)
        assert trace.review is not None
        said = trace.review.reviewer, trace.review.verdict, trace.review.note
        resolution = Resolved(
            answer.trace_id, trace.evaluated.evaluation.outcome, *said, from_epoch_ms(answer.recorded_ms)
        )
    reason = decode_trace(asked.body).evaluated.evaluation.review_reason or ""
    whose = asked.trace_id, asked.request_id, asked.tenant, asked.subject_id or None, asked.program
    return Review(*whose, from_epoch_ms(asked.recorded_ms), reason, resolution)

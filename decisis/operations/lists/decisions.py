"""Finding stored decisions: by an id, by a person, by filters, or by the rollout that compared them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, may, may_anywhere, permitted_tenants
from decisis.operations.audit.selection import Selection, trail
from decisis.operations.filters import one_of
from decisis.operations.lists.entries import Where, places, records_at
from decisis.operations.paging import Page, Paging
from infra.clickhouse.store import decode_trace
from infra.settings import Settings
from schemas.dates import from_epoch_ms
from schemas.errors import NotFound
from schemas.identity import is_trace_id
from schemas.parts import Outcome, RulesetRef
from schemas.results import decision_of
from schemas.trace import Record, Trace

Agreement = Literal["same", "expected", "differs", "unknown"]

_OF_ENTRIES = {"outcome": "event = {outcome:String}", "ruleset": "{ruleset:String} IN (ruleset_hash, ruleset_version)"}


@dataclass(frozen=True)
class Found:
    """A decision in a list. It has no facts."""

    trace_id: str
    request_id: str
    tenant: str
    subject_id: str | None
    program: str | None
    as_of: str
    decided_at: datetime
    outcome: Outcome
    ruleset: RulesetRef | None


@dataclass(frozen=True)
class Compared:
    """What the two sides of a rollout made of one request. It names no person."""

    trace_id: str
    request_id: str
    tenant: str
    decided_at: datetime
    agreement: Agreement
    phase: str
    answered_by: str
    baseline_outcome: str
    candidate_outcome: str
    first_difference: str
    differing: list[str]
    """The names of the outputs that differ."""


def search(actor: Actor, settings: Settings, selection: Selection, paging: Paging) -> Page[Found]:
    """The newest first. An upstream system may look for an id of its own, as it may ask for that decision."""
    if selection.outcome is not None:
        one_of(selection.outcome, get_args(Outcome), "outcome")
    if selection.key is not None or selection.subject is not None:  # the trail's own indexes find these
        condition, params = selection.condition()
        source, where = "trace_log", Where([condition], params)
    else:
        source, where = "list_entries", Where(*selection.sql("recorded_ms", _OF_ENTRIES))
        where.add("list = 'decisions'")
    is_upstream = may_anywhere(actor, Permission.DECIDE) and not may_anywhere(actor, Permission.READ_RECORDS)
    needed = Permission.DECIDE if is_upstream and selection.key is not None else Permission.READ_RECORDS
    where.keep_to_tenants(actor, needed, selection.tenant)
    store = trail(settings)
    page = places(store, source, where, paging)
    records = [record for _, record in records_at(store, page.items)]
    reading.record(settings, actor, "search", records)
    return Page([*map(found, records)], page.next)


def stored(actor: Actor, settings: Settings, trace_id: str, how: str = "decision") -> tuple[Record, Trace]:
    """Raises `NotFound`, also for another tenant's. `how` is for the access log."""
    record = located(actor, settings, trace_id, Permission.READ_RECORDS)
    reading.record(settings, actor, how, [record])
    return record, decode_trace(record.body)


def located(actor: Actor, settings: Settings, trace_id: str, permission: Permission) -> Record:
    """To learn whose decision it is, for an operation that then records the read itself. Raises as `stored`."""
    permitted_tenants(actor, permission)
    for record in trail(settings).decisions([trace_id]) if is_trace_id(trace_id) else ():
        if may(actor, permission, record.tenant):
            return record
    raise NotFound("There is no decision with that trace_id. Search by its request_id or its subject_id.")


def comparisons(
    actor: Actor, settings: Settings, rollout_id: str, agreement: str | None, paging: Paging
) -> Page[Compared]:
    """The newest first."""
    where = Where(["list = 'decisions'", "rollout_id = {rollout:String}", "agreement != ''"], {"rollout": rollout_id})
    if agreement is not None:
        where.add("agreement = {agreement:String}", agreement=one_of(agreement, get_args(Agreement), "agreement"))
    where.keep_to_tenants(actor, Permission.READ_RULES, None)
    store = trail(settings)
    page = places(store, "list_entries", where, paging, columns="agreement")
    return Page([_compared(row, record) for row, record in records_at(store, page.items)], page.next)


def found(record: Record) -> Found:
    decision = decision_of(record)
    ids = {name: decision[name] for name in ("trace_id", "request_id", "tenant", "subject_id", "program")}
    made = {name: decision[name] for name in ("as_of", "outcome", "ruleset")}
    return Found(**ids, **made, decided_at=from_epoch_ms(record.recorded_ms))


def _compared(row: dict[str, Any], record: Record) -> Compared:
    sides = decode_trace(record.body).evaluated.comparison
    assert sides is not None
    return Compared(
        record.trace_id,
        record.request_id,
        record.tenant,
        from_epoch_ms(record.recorded_ms),
        row["agreement"],
        sides.phase,
        sides.answered_by,
        sides.baseline_outcome,
        sides.candidate_outcome,
        sides.first_difference,
        list(sides.differing),
    )

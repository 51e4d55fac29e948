"""Erasing one person."""

import re
import time
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import msgspec

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, may
from decisis.operations.approvals import proposals
from decisis.operations.audit.erasure import holds, waiting
from decisis.operations.audit.erasure.person import Found, Person, find
from decisis.operations.audit.erasure.remains import Remainder, remains
from decisis.operations.audit.erasure.removal import STUBS_PER_ERASURE, Removal
from decisis.operations.audit.erasure.rows import Row, refuse_if_edited
from infra.clickhouse.store import Store
from infra.redis.jobs import JobStates
from infra.redis.proposals import ProposalStore
from infra.redis.tracker import Mark, Tracker
from infra.settings import Settings
from infra.spool import Spool
from schemas.dates import from_epoch_ms
from schemas.envelope import Envelope, Origin
from schemas.erasure import Stub
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE
from schemas.parsed import Identity
from schemas.proposal import Erasing
from schemas.trace import Action
from stages.parse import parse

_ROUNDS = 4
"""A replay or an amendment may have read a record just before its stub was stored, so a new look follows each round."""


class Held(UsageError):
    """A hold forbids it."""


@dataclass(frozen=True)
class Item:
    kind: str
    detail: str
    """A decision's outcome, a dead letter's reason code or an action's name."""
    request_id: str
    trace_id: str
    program: str
    recorded_at: datetime


@dataclass(frozen=True)
class Erased:
    tenant: str
    dry_run: bool
    records: list[Item]
    spooled: int
    """Requests in this machine's spool."""
    erasure_ids: list[str]
    uncertain: dict[str, str]
    """By receipt, why a record that is left may still be about the person."""
    other_tenants: list[str]
    """Those that use the same `subject_id`, for an actor who may know. Their records are not touched."""
    remains: list[Remainder]


def erase(
    actor: Actor,
    settings: Settings,
    person: Person,
    reason: str,
    *,
    receipts: Sequence[str] = (),
    dry_run: bool = False,
    timeout: float = 180,
) -> Erased:
    """Returns once the rows are off ClickHouse's disk. If it is cut short, the same call finishes the work."""
    holds.check_order(actor, person, reason)
    store, spool = Store.writer(settings), Spool(settings)
    found = _find_unedited(store, person, receipts)
    _refuse_if_held(store, person, found.rows)
    is_theirs = partial(
        _is_request_of, person, {row.stub.trace_id for row in found.rows if row.stub.kind == "decision"}
    )
    spooled = spool.count_if(is_theirs)
    if dry_run:
        return _outcome(actor, settings, person, found, found.rows, spooled, None)

    removal = Removal(actor, settings, person.tenant, "erase", timeout)
    if proposals.applies("erase", actor, [person.tenant]):
        terms = Erasing(reason, person.tenant, person.subject_id, list(receipts))
        about = [proposals.person(person.tenant, person.subject_id)]
        proposals.require("erase", actor, settings, person.tenant, terms, "Erase one person's records", about)
    reason = _without_ids(reason, person, found.rows)
    if spooled:
        details = {"spooled": spooled}
        actions.record(
            settings, [actions.action("unspool", actor, reason=reason, tenant=person.tenant, details=details)]
        )
        spool.remove_if(is_theirs)
    erased: list[Row] = []
    erasure_ids: list[str] = []
    for _ in range(_ROUNDS):
        waiting.drained(settings, timeout)
        found, done = _find_unedited(store, person, receipts, erased), {row.place for row in erased}
        if not (rows := [row for row in found.rows if row.place not in done]):
            break
        check_holds = partial(_refuse_if_held, store, person, rows)
        check_holds()
        erasure_ids += removal.leave_stubs(partial(_batches, rows), reason, check_holds)
        erased += rows
    _clear_redis(actor, settings, person, erased)
    removal.delete_rows(erasure_ids)
    if rows:
        raise Unavailable(f"New requests of this person keep arriving. Stop their sender. {waiting.AGAIN}")
    return _outcome(actor, settings, person, found, erased, spooled, erasure_ids, removal.detached_parts())


def _find_unedited(store: Store, person: Person, receipts: Sequence[str], erased: Collection[Row] = ()) -> Found:
    found = find(store, person, receipts, erased)
    for row in found.rows:
        refuse_if_edited(row)
    return found


def _refuse_if_held(store: Store, person: Person, rows: Collection[Row]) -> None:
    subjects = {person.subject_id, *(row.subject for row in rows)}
    for hold in holds.in_force(store):
        if hold.tenant == person.tenant and hold.subject_id in subjects:
            raise Held(
                f"{hold.subject_id!r} is under a hold, by {hold.operator} on {hold.at:%Y-%m-%d}: {hold.reason}\n"
                "No record was deleted. `decisis hold remove` lifts it."
            )


def _clear_redis(actor: Actor, settings: Settings, person: Person, erased: list[Row]) -> None:
    """The proposal that ordered this erasure stays, since it has yet to be marked as done."""
    marks = [Mark(row.stub.trace_id, row.stub.receipt) for row in erased if row.stub.receipt]
    receipts = {mark.receipt for mark in marks}
    Tracker(settings).forget(marks)
    own = actor.approval.proposal_id if actor.approval else None
    ProposalStore(settings).forget({proposals.person(person.tenant, person.subject_id), *receipts}, but=own)
    with closing(JobStates(settings)) as jobs:
        jobs.forget({person.subject_id, *receipts, *(row.request_id for row in erased)})


def _batches(rows: list[Row]) -> list[list[Stub]]:
    """Those that name the person come last, since it is by them that another run would find the rest."""
    stubs = [row.stub for row in sorted(rows, key=lambda row: bool(row.subject))]
    return [stubs[start : start + STUBS_PER_ERASURE] for start in range(0, len(stubs), STUBS_PER_ERASURE)]


def _is_request_of(person: Person, traces: Collection[str], value: bytes) -> bool:
    """The spool also keeps entries of the access log."""
    try:
        read = msgspec.json.decode(value, type=Action)
        who: Identity | None = Identity(
            read.trace_id, tenant=read.tenant, subject_id=read.details.get("subject_id", "")
        )
    except UNREADABLE:
        who = parse(Envelope(Origin("", datetime.now(UTC), value))).identity
    assert who is not None
    is_theirs = who.subject_id == person.subject_id or (not who.subject_id and who.trace_id in traces)
    return who.tenant == person.tenant and is_theirs


def _without_ids(reason: str, person: Person, rows: Collection[Row]) -> str:
    """The reason is kept for ever."""
    ids = {person.subject_id, *(row.request_id for row in rows)}
    for each in sorted((each for each in ids if each and each in reason), key=len, reverse=True):
        reason = re.sub(rf"(?<![\w-]){re.escape(each)}(?![\w-])", "[erased]", reason)
    return reason


def _outcome(
    actor: Actor,
    settings: Settings,
    person: Person,
    found: Found,
    rows: list[Row],
    spooled: int,
    erasure_ids: list[str] | None,
    detached_parts: int = 0,
) -> Erased:
    items = [
        Item(s.kind, s.outcome or row.label, row.request_id, s.trace_id, s.program, from_epoch_ms(s.recorded_ms))
        for row in rows
        for s in [row.stub]
    ]
    last_ms = max((row.stub.recorded_ms for row in rows), default=time.time_ns() // 1_000_000)
    others = found.other_tenants if may(actor, Permission.ERASE) else []
    left = remains(settings, last_ms, detached_parts)
    return Erased(person.tenant, erasure_ids is None, items, spooled, erasure_ids or [], found.uncertain, others, left)

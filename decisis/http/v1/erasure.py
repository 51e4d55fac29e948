"""Erasing a person, and the holds that forbid it."""

from typing import Annotated

from fastapi import Query, Response

from decisis.http.openapi import APPROVAL
from decisis.http.problems import respond
from decisis.http.v1.contract import Body, Call, Name, Paged, Routes, Word, Words, body
from decisis.operations.audit.erasure import holds
from decisis.operations.audit.erasure.erase import Erased, erase
from decisis.operations.audit.erasure.person import Person
from decisis.operations.lists import holds as listed
from decisis.operations.paging import Page

router = Routes("Erasure")

_STORE_SECONDS = 30
_HELD = {409: "`CONFLICT`: a hold forbids it."}


class Holds(Paged):
    tenant: Name | None = None
    """The default is every tenant that you may see."""


class HoldOrder(Body, frozen=True):
    """The default `tenant` is your one tenant, or else `default`."""

    subject_id: Word
    reason: Words
    tenant: Word | None = None


class ErasureOrder(HoldOrder, frozen=True):
    """`receipts` are dead letters that name nobody, and that you know to be the person's."""

    receipts: tuple[Word, ...] = ()
    dry_run: bool = False


class ReleaseOrder(Body, frozen=True):
    reason: Words


@router.add("POST /erasures", "erasePerson", Erased, ErasureOrder, _HELD | APPROVAL)
def erase_person(call: Call, order: Annotated[ErasureOrder, body(ErasureOrder)]) -> Response:
    """It answers once the rows are off the disk, which may take minutes. If it is cut short, send it again."""
    person = Person(call.tenant(order.tenant), order.subject_id)
    return respond(
        erase(call.actor, call.settings, person, order.reason, receipts=order.receipts, dry_run=order.dry_run)
    )


@router.add("GET /holds", "listHolds", Page[holds.Hold])
def list_holds(call: Call, q: Annotated[Holds, Query()]) -> Response:
    """Those in force, the oldest first."""
    return respond(listed.holds(call.actor, call.settings, q.tenant, q.paging))


@router.add("POST /holds", "addHold", holds.Hold, HoldOrder)
def add_hold(call: Call, order: Annotated[HoldOrder, body(HoldOrder)]) -> Response:
    """Stop the erasure and expiry of a person's records. The same reason again adds nothing."""
    person = Person(call.tenant(order.tenant), order.subject_id)
    return respond(holds.add(call.actor, call.settings, person, order.reason, _STORE_SECONDS)[0])


@router.add("POST /holds/{hold_id}/release", "releaseHold", holds.Hold, ReleaseOrder)
def release_hold(call: Call, hold_id: str, order: Annotated[ReleaseOrder, body(ReleaseOrder)]) -> Response:
    """Lift one hold."""
    person = listed.hold(call.actor, call.settings, hold_id).person
    return respond(holds.remove(call.actor, call.settings, person, order.reason, hold_id, _STORE_SECONDS))

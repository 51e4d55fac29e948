"""The holds in force, to look at. An erasure asks the trail itself, and never this list."""

import msgspec

from decisis.operations.access import Actor, Permission
from decisis.operations.audit.erasure.holds import Hold
from decisis.operations.audit.selection import trail
from decisis.operations.lists.entries import Where, places, records_at
from decisis.operations.paging import Page, Paging
from infra.settings import Settings
from schemas.errors import NotFound
from schemas.trace import Action

_IN_FORCE = """list = 'holds' AND event = 'hold'
    AND about NOT IN (SELECT about FROM list_entries WHERE list = 'holds' AND event = 'release')"""


def holds(actor: Actor, settings: Settings, tenant: str | None, paging: Paging) -> Page[Hold]:
    """The oldest first."""
    where = Where([_IN_FORCE])
    if tenant is not None:
        where.add("tenant = {tenant:String}", tenant=tenant)
    where.keep_to_tenants(actor, Permission.ERASE, tenant)
    return _page(settings, where, paging)


def hold(actor: Actor, settings: Settings, hold_id: str) -> Hold:
    where = Where([_IN_FORCE, "about = {id:String}"], {"id": hold_id})
    where.keep_to_tenants(actor, Permission.ERASE, None)
    for found in _page(settings, where, Paging(1)).items:
        return found
    raise NotFound("No hold with that id is in force.")


def _page(settings: Settings, where: Where, paging: Paging) -> Page[Hold]:
    store = trail(settings)
    page = places(store, "list_entries", where, paging, oldest_first=True)
    placed = (msgspec.json.decode(record.body, type=Action) for _, record in records_at(store, page.items))
    return Page([*map(_hold, placed)], page.next)


def _hold(placed: Action) -> Hold:
    at = placed.at.replace(microsecond=placed.at.microsecond // 1000 * 1000)  # as the view of actions has it
    return Hold(placed.action_id, placed.tenant, placed.details["subject_id"], at, placed.operator, placed.reason)

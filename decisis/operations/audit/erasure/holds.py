"""Holds, which stop erasure and expiry. They have no store of their own: each is a `hold` action with no `release`."""

from dataclasses import dataclass
from datetime import datetime

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.erasure import rows, waiting
from decisis.operations.audit.erasure.person import Person
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.errors import Refused, UsageError
from schemas.trace import Action
from stages.common.fields import name

_IN_FORCE = """
SELECT action_id, tenant, JSONExtractString(details, 'subject_id') AS subject_id, at, operator, reason
FROM operator_actions
WHERE action = 'hold' AND action_id NOT IN (
    SELECT JSONExtractString(details, 'hold_id') FROM operator_actions WHERE action = 'release')
ORDER BY at, action_id
"""


@dataclass(frozen=True)
class Hold:
    hold_id: str
    tenant: str
    subject_id: str
    at: datetime
    operator: str
    reason: str

    @property
    def person(self) -> Person:
        return Person(self.tenant, self.subject_id)


def check_order(actor: Actor, person: Person, reason: str) -> None:
    """What every order about one person must pass."""
    authorize(actor, Permission.ERASE, person.tenant)
    for field, value in (("subject_id", person.subject_id), ("tenant", person.tenant)):
        try:
            if not name(value, field):
                raise UsageError(f"The {field} is empty.")
        except Refused as refused:
            raise UsageError(refused.message) from None
    if not reason.strip():
        raise UsageError("Say why with --reason. Auditors read it.")


def in_force(store: Store) -> list[Hold]:
    return [Hold(*row.values()) for row in store.rows(_IN_FORCE)]


def held_places(store: Store, holds: list[Hold]) -> set[rows.Place]:
    """In doubt, a record is held."""
    people = {(tenant, hold.subject_id) for hold in holds for tenant in (hold.tenant, "")}
    named = rows.naming(store, (hold.subject_id for hold in holds))
    return rows.connected(store, (row for row in named if (row.stub.tenant, row.subject) in people))


def list_holds(actor: Actor, settings: Settings, tenant: str | None) -> list[Hold]:
    """The oldest first."""
    authorize(actor, Permission.ERASE, tenant)
    return [hold for hold in in_force(Store.auditor(settings)) if tenant in (None, hold.tenant)]


def add(actor: Actor, settings: Settings, person: Person, reason: str, timeout: float) -> tuple[Hold, int]:
    """The hold, once it is in force, and how many requests name the person. The same reason again adds nothing."""
    check_order(actor, person, reason)
    store = Store.writer(settings)

    def existing() -> list[Hold]:
        return [hold for hold in in_force(store) if (hold.person, hold.reason) == (person, reason)]

    if not existing():
        _record(settings, store, _action("hold", actor, person, reason), timeout)
    named = (row.stub for row in rows.naming(store, [person.subject_id]))
    return existing()[0], len({stub.receipt for stub in named if stub.tenant == person.tenant and stub.receipt})


def remove(actor: Actor, settings: Settings, person: Person, reason: str, hold_id: str | None, timeout: float) -> Hold:
    """Lifts one hold. `hold_id` is needed if the person has several."""
    check_order(actor, person, reason)
    store = Store.writer(settings)
    holds = [hold for hold in in_force(store) if hold.person == person and hold_id in (None, hold.hold_id)]
    if not holds:
        which = "no hold" if hold_id is None else f"no hold with the id {hold_id!r}"
        raise UsageError(f"{person.subject_id!r} has {which} in the tenant {person.tenant!r}. See `decisis hold list`.")
    if len(holds) > 1:
        each = "".join(f"\n  {hold.hold_id}  {hold.reason}" for hold in holds)
        raise UsageError(f"{person.subject_id!r} has {len(holds)} holds. Choose one with --id:{each}")
    _record(settings, store, _action("release", actor, person, reason, hold_id=holds[0].hold_id), timeout)
    return holds[0]


def _action(what: str, actor: Actor, person: Person, reason: str, **details: str) -> Action:
    details |= {"subject_id": person.subject_id}
    return actions.action(what, actor, reason=reason, tenant=person.tenant, details=details)


def _record(settings: Settings, store: Store, done: Action, timeout: float) -> None:
    actions.record(settings, [done])
    waiting.stored(
        store, [done.action_id], timeout, f"The {done.action} is safe in Kafka, and counts once it is stored."
    )

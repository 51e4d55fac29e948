"""The notices that were issued to one person."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.selection import trail
from decisis.operations.lists.entries import Where, places, records_at
from decisis.operations.paging import Page, Paging
from infra.settings import Settings
from schemas.trace import Action, Record

_OF_THE_PERSON = """kind = 'action' AND tenant = {tenant:String} AND trace_id IN (
    SELECT trace_id FROM trace_log
    WHERE kind = 'decision' AND tenant = {tenant:String} AND subject_id = {subject:String} AND subject_id != '')
    AND JSONExtractString(body, 'action') = 'notice'"""


@dataclass(frozen=True)
class IssuedNotice:
    trace_id: str
    """Of the decision."""
    program: str
    issued_at: datetime
    operator: str
    kinds: list[str]
    language: str
    format: str
    sha256: str


def notices(actor: Actor, settings: Settings, tenant: str, subject_id: str, paging: Paging) -> Page[IssuedNotice]:
    """The latest first."""
    authorize(actor, Permission.READ_RECORDS, tenant)
    store = trail(settings)
    page = places(store, "trace_log", Where([_OF_THE_PERSON], {"tenant": tenant, "subject": subject_id}), paging)
    if page.items:
        reading.record(settings, actor, "notices", [reading.Seen(tenant, subject_id)])
    return Page([_issued(record) for _, record in records_at(store, page.items)], page.next)


def _issued(record: Record) -> IssuedNotice:
    done = msgspec.json.decode(record.body, type=Action)
    written = (done.details[name] for name in ("kinds", "language", "format", "sha256"))
    return IssuedNotice(done.trace_id, done.program, done.at, done.operator, *written)

"""Putting on the record who read whose record. The view `access_log` shows it."""

from collections.abc import Iterable
from typing import NamedTuple

from decisis.operations import actions
from decisis.operations.access import Actor
from infra.settings import Settings
from infra.spool import Spool
from schemas.errors import Unavailable
from schemas.jsonio import dumps
from schemas.trace import Action, Record


class Seen(NamedTuple):
    tenant: str
    subject_id: str
    program: str = ""
    trace_id: str = ""
    """Empty for a whole case."""


def action(how: str, actor: Actor, seen: Seen | Record) -> Action:
    """It names one person, so that it is erased with them."""
    details = {"how": how} | ({"subject_id": seen.subject_id} if seen.subject_id else {})
    about = {"trace_id": seen.trace_id, "tenant": seen.tenant, "program": seen.program}
    return actions.action("read", actor, details=details, **about)


def record(settings: Settings, actor: Actor, how: str, seen: Iterable[Seen | Record]) -> None:
    """Call it after `authorize`, and before anything is shown. `how` is the command or the route.

    If Kafka is down, the entries wait in the spool. Someone who has only a ClickHouse login cannot write to the trail,
    and could as well read by SQL: it is the server's query log that records them.
    """
    if settings.kafka is None:
        return
    entries = [action(how, actor, each) for each in seen]
    try:
        actions.record(settings, entries)
    except Unavailable:
        keep(settings, entries)


def keep(settings: Settings, entries: list[Action]) -> None:
    """The sweeper of this home, or the next `submit`, sends them."""
    Spool(settings).keep("guarded", [dumps(entry) for entry in entries])

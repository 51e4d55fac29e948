"""One subject's cases, as their decisions tell them."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.selection import trail
from decisis.operations.lists.letters import waiting_of
from infra.settings import Settings
from schemas.errors import NotFound, UsageError

_CASE = "tenant = {tenant:String} AND subject_id = {subject:String} AND {program:String} IN ('', program)"
_DECISIONS = f"""
SELECT program, request_id, trace_id, as_of, decided_at, outcome, amendment, amends, supersedes, verdict, period_from,
    period_to, changes, adjustments, overpaid, underpaid, ruleset_version
FROM case_history WHERE {_CASE} AND known_on <= {{known:Date32}} ORDER BY program, decided_at, amendment, received_at
"""
_MONTHS = f"""
SELECT program, month, outcome, amount, request_id, trace_id FROM decisions_as_known
WHERE {_CASE} AND known_from <= {{known:Date32}} AND ifNull(known_until > {{known:Date32}}, true)
ORDER BY program, month
"""
_OF_A_LETTER = ("program", "request_id", "receipt", "reason_code", "message")
_FIRST_DAY, _LAST_DAY = date(1900, 1, 1), date(2299, 12, 31)
"""Of ClickHouse's dates."""

Row = dict[str, Any]


@dataclass(frozen=True)
class CaseHistory:
    program: str
    decisions: list[Row]
    """The oldest first."""
    months: list[Row]
    """What is in force for each."""
    in_force: Row | None
    """The month of the day that was asked about, if a decision covers it."""
    refused: list[Row]
    """Its dead letters that still wait, each of which may be a change that has had no effect."""


def show_cases(
    actor: Actor,
    settings: Settings,
    tenant: str,
    subject_id: str,
    *,
    program: str | None,
    on: date,
    known_on: date | None,
) -> list[CaseHistory]:
    """One for each program. With `known_on`, only as far as the decisions known by the end of that day tell."""
    authorize(actor, Permission.READ_RECORDS, tenant)
    if not subject_id.strip():
        raise UsageError("The subject_id is empty. A request that has none is in no case: use `decisis audit show`.")
    store, known = trail(settings), min(max(known_on or _LAST_DAY, _FIRST_DAY), _LAST_DAY)
    params = {"tenant": tenant, "subject": subject_id, "program": program or "", "known": known}
    decisions, months = store.rows(_DECISIONS, params), store.rows(_MONTHS, params)
    waiting = [] if known_on else waiting_of(store, tenant, subject_id)
    letters = [
        {name: getattr(x, name) for name in _OF_A_LETTER} for x in waiting if (program or x.program) == x.program
    ]
    if not decisions and not letters:
        which = f" in {program}" * bool(program) + f" that was known on {known_on}" * bool(known_on)
        raise NotFound(f"The tenant {tenant!r} has no decision about {subject_id!r}{which}. Check it, and --tenant.")
    reading.record(settings, actor, "case show", [reading.Seen(tenant, subject_id, program or "")])
    cases = []
    for name in sorted({row["program"] for row in decisions + letters}):
        its_months = _of(name, months)
        in_force = next((row for row in its_months if row["month"] == on.replace(day=1)), None)
        cases.append(CaseHistory(name, _of(name, decisions), its_months, in_force, _of(name, letters)))
    return cases


def _of(program: str, rows: list[Row]) -> list[Row]:
    return [{k: v for k, v in row.items() if k != "program"} for row in rows if row["program"] == program]

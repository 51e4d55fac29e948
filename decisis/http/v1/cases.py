"""A person's cases, and their notices."""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, TypedDict

from fastapi import Query, Response

from decisis.http.problems import respond
from decisis.http.v1.contract import Body, Call, Name, Paged, Routes, Word, body, file
from decisis.operations.access import Permission
from decisis.operations.cases.history import show_cases
from decisis.operations.lists.decisions import located
from decisis.operations.lists.notices import IssuedNotice, notices
from decisis.operations.notices.formats import MEDIA_TYPES, Format
from decisis.operations.notices.issuing import Wanted, issue
from decisis.operations.paging import Page

router = Routes("Cases")


class OfPerson(Paged):
    subject_id: Name
    tenant: Name | None = None
    """The default is your one tenant, or else `default`."""


class OfCases(OfPerson):
    program: Name | None = None
    on: date | None = None
    """The day of `in_force`. The default is today."""
    known_on: date | None = None
    """Leave out the decisions that became known after this day."""


class CaseDecision(TypedDict):
    request_id: str
    trace_id: str
    as_of: date
    decided_at: datetime
    outcome: str
    amendment: int
    amends: str
    supersedes: str
    verdict: str
    period_from: date | None
    period_to: date | None
    changes: list[dict[str, Any]]
    adjustments: list[dict[str, Any]]
    overpaid: Decimal | None
    underpaid: Decimal | None
    ruleset_version: str


class CaseMonth(TypedDict):
    month: date
    outcome: str
    amount: Decimal | None
    request_id: str
    trace_id: str


class CaseRefusal(TypedDict):
    request_id: str
    receipt: str
    reason_code: str
    message: str


class Case(TypedDict):
    """As `decisis case show --json` gives it."""

    program: str
    decisions: list[CaseDecision]
    months: list[CaseMonth]
    in_force: CaseMonth | None
    refused: list[CaseRefusal]


class NoticeOrder(Body, frozen=True):
    """By default all of the decision's notices, in the request's language."""

    format: Format = "pdf"
    language: Word | None = None
    kind: Word | None = None
    person: Word | None = None


@router.add("GET /cases", "listCases", Page[Case])
def list_cases(call: Call, q: Annotated[OfCases, Query()]) -> Response:
    """One for each program: its decisions, what is in force in each month, and its dead letters that wait."""
    on, whose = q.on or datetime.now(UTC).date(), (call.tenant(q.tenant), q.subject_id)
    found = show_cases(call.actor, call.settings, *whose, program=q.program, on=on, known_on=q.known_on)
    return respond(q.paging.among(found, lambda case: case.program, str))


@router.add("GET /notices", "listNotices", Page[IssuedNotice])
def list_notices(call: Call, q: Annotated[OfPerson, Query()]) -> Response:
    """Those issued to one person, the latest first."""
    return respond(notices(call.actor, call.settings, call.tenant(q.tenant), q.subject_id, q.paging))


@router.add("POST /decisions/{trace_id}/notices", "issueNotice", [*MEDIA_TYPES.values()], NoticeOrder)
def issue_notice(call: Call, trace_id: str, order: Annotated[NoticeOrder, body(NoticeOrder)]) -> Response:
    """The decision's notices in one file. That they were issued is recorded, with the file's hash."""
    record = located(call.actor, call.settings, trace_id, Permission.ISSUE_NOTICES)
    wanted = Wanted(order.format, order.language, order.kind, order.person)
    issued = issue(call.actor, call.settings, trace_id, record.tenant, wanted)
    return file(issued.content, MEDIA_TYPES[order.format], f"notice-{issued.trace_id}.{order.format}")

"""The review queue, and resolving a case."""

from typing import Annotated, Any, Literal, TypedDict

import msgspec
from fastapi import Query, Response

from decisis.http.problems import respond
from decisis.http.v1.contract import Body, Call, Filtered, Routes, Words, body
from decisis.operations import review
from decisis.operations.access import Permission
from decisis.operations.audit.edits import Corrected
from decisis.operations.filters import Filters
from decisis.operations.lists.decisions import located
from decisis.operations.lists.reviews import Review, reviews
from decisis.operations.paging import Page
from rules.program import Verdict
from schemas.decision import Decision
from schemas.evaluation import ClaimMismatch, Evaluation
from schemas.model import ExtractedFact
from schemas.parts import Outcome

router = Routes("Reviews")

_RESOLVE_SECONDS = 30
_NOT_WAITING = {409: "`NOTHING_TO_REVIEW`: the case does not wait for review, or another reviewer was first."}


class Queue(Filtered):
    status: Literal["waiting", "resolved"] = "waiting"


class Evidence(TypedDict):
    """As `decisis review show --json` gives it, sensitive facts included."""

    request_id: str
    trace_id: str
    tenant: str
    subject_id: str
    program: str
    as_of: str
    corrected: list[Corrected]
    reason: str | None
    warnings: list[dict[str, Any]]
    facts: dict[str, Any]
    fetched: dict[str, Any]
    mismatches: list[ClaimMismatch]
    calls: list[dict[str, Any]]
    document: str | None
    proposed: list[ExtractedFact]
    not_extracted: list[str]


class Ruling(Body, frozen=True):
    """A denial needs a `note`, which the applicant is given as its reason. `facts` are corrections."""

    verdict: Verdict
    note: Words = ""
    facts: dict[str, Any] = msgspec.field(default_factory=dict)


class Foreseen(TypedDict):
    """`outcome` is null if a source must first be asked, which a preview never does."""

    outcome: Outcome | None
    outputs: dict[str, Any]
    missing: list[str]
    review_reason: str | None


@router.add("GET /reviews", "listReviews", Page[Review])
def list_reviews(call: Call, q: Annotated[Queue, Query()]) -> Response:
    """Those that wait, the longest first; or those that are resolved, the latest first."""
    filters = Filters(q.tenant, q.program, q.since, q.until)
    return respond(reviews(call.actor, call.settings, filters, q.status == "resolved", q.paging))


@router.add("GET /reviews/{trace_id}", "getReview", Evidence, also=_NOT_WAITING)
def get_review(call: Call, trace_id: str) -> Response:
    """What a reviewer needs to see of a case that waits."""
    case = located(call.actor, call.settings, trace_id, Permission.READ_RECORDS)
    return respond(review.show(call.actor, call.settings, case.tenant, case.request_id, trace_id))


@router.add("POST /reviews/{trace_id}/preview", "previewReview", Foreseen, Ruling, _NOT_WAITING)
def preview_review(call: Call, trace_id: str, ruling: Annotated[Ruling, body(Ruling)]) -> Response:
    """What this ruling would give. Nothing is decided."""
    found = review.preview(call.actor, call.settings, *_case(call, trace_id, ruling))
    if not isinstance(found, Evaluation):
        return respond(Foreseen(outcome=None, outputs={}, missing=[], review_reason=None))
    return respond({name: getattr(found, name) for name in Foreseen.__annotations__})


@router.add("POST /reviews/{trace_id}/resolution", "resolveReview", Decision, Ruling, _NOT_WAITING)
def resolve_review(call: Call, trace_id: str, ruling: Annotated[Ruling, body(Ruling)]) -> Response:
    """Resolve the case in your name, and get the decision that follows."""
    return respond(review.resolve(call.actor, call.settings, *_case(call, trace_id, ruling), _RESOLVE_SECONDS))


def _case(call: Call, trace_id: str, ruling: Ruling) -> tuple[str, str, str, review.Ruling]:
    case = located(call.actor, call.settings, trace_id, Permission.REVIEW)
    return case.tenant, case.request_id, trace_id, review.Ruling(ruling.verdict, ruling.note, ruling.facts)

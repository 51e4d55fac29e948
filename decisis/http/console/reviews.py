"""The review queue, and one waiting case: its evidence, its corrections and its resolution."""

from typing import Any

from fastapi import APIRouter, Response

from decisis.http.console.forms.attempt import Attempt, sent
from decisis.http.console.forms.form import Form, Pointer
from decisis.http.console.frame import Visit, redirect
from decisis.operations import review
from decisis.operations.cases import casework
from decisis.operations.filters import Filters
from decisis.operations.lists.reviews import reviews
from decisis.operations.paging import Paging
from schemas.errors import Refused
from schemas.results import decision_of
from stages.common.resolution import request_of

router = APIRouter()

_DECISION_SECONDS = 30


@router.get("/reviews")
def queue(visit: Visit) -> Response:
    filters = Filters(tenant=visit.given("tenant"), program=visit.given("program"))
    resolved = visit.given("status") == "resolved"
    page = reviews(visit.actor, visit.settings, filters, resolved, Paging(after=visit.given("after")))
    return visit.page("reviews/queue.html", page=page, filters=filters, resolved=resolved)


@router.api_route("/reviews/{trace_id}", methods=["GET", "POST"])
def case(visit: Visit, trace_id: str) -> Response:
    opened = casework.open_decision(visit.actor, visit.settings, visit.ports, trace_id)
    if opened.evaluation.outcome != "needs_review":
        return redirect("cases", trace_id)
    structure, extraction = opened.program.structure, opened.trace.evaluated.extraction
    known = opened.case.facts | {fact.name: fact.value for fact in (extraction.facts if extraction else ())}
    open_to_correction = [c for c in structure.conditions if not (c.from_field or (c.source and extraction))]
    attempt = Attempt(visit, Form("facts", open_to_correction, sent(visit), known, is_curam=structure.dialect == "cer"))
    changed: dict[str, Any] = {}
    if not opened.successor and attempt.is_ready():
        changed = attempt.facts.changes()
        if (ruling := _ruling(attempt, changed)) and (decision := _resolve(attempt, opened, ruling)):
            return redirect("cases", decision, done="resolved")
    return visit.page(
        "reviews/case.html",
        409 if opened.successor and visit.form else attempt.status,
        opened=opened,
        attempt=attempt,
        structure=structure.with_over_time(),
        document=request_of(opened.trace)[1].document,
        warnings=decision_of(opened.record, opened.trace)["warnings"],
        changed=changed,
    )


def _ruling(attempt: Attempt, facts: dict[str, Any]) -> review.Ruling | None:
    verdict, note = attempt.visit.form.get("verdict"), attempt.visit.form.get("note", "")
    if verdict not in ("approve", "deny"):
        attempt.faults.append(Pointer("verdict", "Verdict", "Choose whether to approve or deny."))
        return None
    try:
        return review.Ruling("deny" if verdict == "deny" else "approve", note.replace("\r\n", "\n").strip(), facts)
    except Refused:
        attempt.faults.append(Pointer("note", "Reason", "A denial needs a reason, which the applicant is told."))
        return None


def _resolve(attempt: Attempt, opened: casework.Opened, ruling: review.Ruling) -> str | None:
    visit, record = attempt.visit, opened.record
    which = visit.actor, visit.settings, record.tenant, record.request_id, record.trace_id
    return attempt.run(
        ruling,
        lambda: review.preview(*which, ruling),
        lambda: review.resolve(*which, ruling, _DECISION_SECONDS)["trace_id"],
    )

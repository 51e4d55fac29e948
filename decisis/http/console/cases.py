"""Finding a case, and its page: one decision, beside the case's timeline, months and notices."""

from datetime import UTC, datetime

from fastapi import APIRouter, Response

from decisis.http.console.frame import Visit, download
from decisis.http.console.wording import language
from decisis.operations.audit.selection import Selection
from decisis.operations.cases import casework
from decisis.operations.cases.history import show_cases
from decisis.operations.filters import one_of
from decisis.operations.lists.decisions import search
from decisis.operations.lists.notices import notices
from decisis.operations.notices.formats import FORMATS, MEDIA_TYPES
from decisis.operations.notices.issuing import Wanted, issue
from decisis.operations.paging import Paging
from infra.local.errors import MissingSoftware
from schemas.notices import NoticeRefused
from schemas.results import decision_of

router = APIRouter()

_MOST_NOTICES = 200


@router.get("/cases")
def find(visit: Visit) -> Response:
    """By a subject's id or, if there is no such subject, by a request's or a trace's."""
    wanted, paging = visit.given("q"), Paging(after=visit.given("after"))
    page = search(visit.actor, visit.settings, Selection(subject=wanted), paging)
    if wanted and not page.items:
        page = search(visit.actor, visit.settings, Selection(key=wanted), paging)
    return visit.page("cases/find.html", page=page, wanted=wanted)


@router.get("/cases/{trace_id}")
def case(visit: Visit, trace_id: str) -> Response:
    return _page(visit, trace_id, "")


@router.post("/cases/{trace_id}/notice")
def notice(visit: Visit, trace_id: str) -> Response:
    record = casework.open_decision(visit.actor, visit.settings, visit.ports, trace_id).record
    form = FORMATS[FORMATS.index(one_of(visit.form.get("format", "pdf"), FORMATS, "format"))]
    wanted = Wanted(form, visit.form.get("language") or None)
    try:
        issued = issue(visit.actor, visit.settings, trace_id, record.tenant, wanted)
    except (NoticeRefused, MissingSoftware) as refused:
        return _page(visit, trace_id, str(refused))
    return download(issued.content, MEDIA_TYPES[form], f"notice-{record.trace_id[:12]}.{form}")


def _page(visit: Visit, trace_id: str, why_no_notice: str) -> Response:
    opened = casework.open_decision(visit.actor, visit.settings, visit.ports, trace_id)
    record, history, issued = opened.record, None, []
    if record.subject_id:
        whose = visit.actor, visit.settings, record.tenant, record.subject_id
        (history,) = show_cases(*whose, program=record.program, on=datetime.now(UTC).date(), known_on=None)
        issued = [each for each in notices(*whose, Paging(_MOST_NOTICES)).items if each.program == record.program]
    return visit.page(
        "cases/case.html",
        400 if why_no_notice else 200,
        opened=opened,
        decision=decision_of(record, opened.trace),
        structure=opened.program.structure.with_over_time(),
        history=history,
        notices=issued,
        languages={code: language(code) for code in casework.notice_languages(opened.program)},
        why_no_notice=why_no_notice,
    )

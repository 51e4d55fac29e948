"""The documented questions as reports, on the page and as CSV."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

from fastapi import APIRouter, Response
from starlette.responses import StreamingResponse

from decisis.http.console.frame import HEADERS, Visit
from decisis.operations.audit import export, questions

router = APIRouter(prefix="/reports")

_SHOWN = 200
_IN_MEMORY = 1 << 20
_LABELS = {
    "subject": "Subject id",
    "hash": "Request hash",
    "trace": "Trace id",
    "rule": "Rule id",
    "version": "Rule's version",
    "day": "As known on",
    "file": "File, such as rules.xml",
}


@router.get("")
def index(visit: Visit) -> Response:
    return visit.page("reports/index.html", questions=questions.questions(visit.actor), labels=_LABELS)


@router.get("/{name}")
def report(visit: Visit, name: str) -> Response:
    question = questions.question(visit.actor, name)
    given, answer, rows = _given(visit, question), None, []
    if all(given.values()):
        with questions.answer(visit.actor, visit.settings, name, given, visit.given("tenant"), _SHOWN + 1) as answer:
            rows = [[export.text(value) for value in row] for row in answer.rows]
    found = {"answer": answer, "rows": rows[:_SHOWN], "is_cut": len(rows) > _SHOWN}
    return visit.page("reports/report.html", question=question, given=given, labels=_LABELS, **found)


@router.get("/{name}/csv")
def as_csv(visit: Visit, name: str) -> Response:
    """It is whole before it is sent, so that a query that breaks off gives an error, and no short file."""
    question = questions.question(visit.actor, name)
    asked = visit.actor, visit.settings, name, _given(visit, question), visit.given("tenant")
    with ExitStack() as held, questions.answer(*asked, limit=None) as answer:
        file = held.enter_context(SpooledTemporaryFile(_IN_MEMORY, "w+", encoding="utf-8", newline=""))
        file.write("\ufeff")  # Excel takes a file without it for Windows-1252
        export.write_csv(file, answer.columns, answer.rows)  # type: ignore[arg-type]
        file.seek(0)
        closing = held.pop_all()

    def chunks() -> Iterator[str]:
        with closing:
            yield from iter(lambda: file.read(_IN_MEMORY), "")

    headers = HEADERS | {"Content-Disposition": f'attachment; filename="{question.name}.csv"'}
    return StreamingResponse(chunks(), headers=headers, media_type="text/csv")


def _given(visit: Visit, question: questions.Question) -> dict[str, str]:
    return {name: visit.given(name) or "" for name in question.parameters}

"""Cases that wait for a person, and their resolution. `docs/review.md` is the manual."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import Raw

from decisis.operations import reading, submit
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.edits import Corrections
from decisis.operations.lists.entries import await_listed
from infra.clickhouse.results import results
from infra.clickhouse.store import Store, decode_trace
from infra.settings import Settings
from rules import loader
from rules.program import Verdict
from schemas.codes import ReasonCode
from schemas.errors import Refused, Unavailable, UsageError
from schemas.evaluation import Evaluation
from schemas.identity import resolution_trace_id, trace_id
from schemas.jsonio import dumps_numbers
from schemas.model import Extraction
from schemas.outside import Need
from schemas.parsed import Resolution
from schemas.results import Result, decision_of
from schemas.trace import Record, Trace
from stages.common.resolution import check_settled, request_of, resume
from stages.parse.admission import check_reasoned


@dataclass(frozen=True)
class _Pending:
    """A decision of `needs_review`."""

    record: Record
    trace: Trace


@dataclass(frozen=True)
class Ruling:
    """What a reviewer says."""

    verdict: Verdict
    note: str
    facts: Mapping[str, Any]

    def __post_init__(self) -> None:
        check_reasoned(self.verdict, self.note)


def cases(
    actor: Actor, settings: Settings, *, tenant: str | None, program: str | None, resolved: bool, limit: int
) -> list[dict[str, Any]]:
    """Rows of the `reviews` view: those that wait, the longest first, or those resolved, the latest first."""
    authorize(actor, Permission.READ_RECORDS, tenant)
    return Store.auditor(settings).rows(
        f"""SELECT * FROM reviews
        WHERE status = {{status:String}} AND {{tenant:String}} IN ('', tenant) AND {{program:String}} IN ('', program)
        ORDER BY {"resolved_at DESC" if resolved else "requested_at"}, trace_id LIMIT {{limit:UInt32}}""",
        {
            "status": "resolved" if resolved else "waiting",
            "tenant": tenant or "",
            "program": program or "",
            "limit": limit,
        },
    )


def show(actor: Actor, settings: Settings, tenant: str, request_id: str, trace: str | None = None) -> dict[str, Any]:
    """What a reviewer needs to see, sensitive facts included."""
    authorize(actor, Permission.READ_RECORDS, tenant)
    case = _pending(Store.auditor(settings), tenant, request_id, trace)
    record, validated, evaluated = case.record, case.trace.validated, case.trace.evaluated
    reading.record(settings, actor, "review show", [record])
    assert validated.case is not None
    extraction = evaluated.extraction or Extraction()
    return {
        **{name: getattr(record, name) for name in ("request_id", "trace_id", "tenant", "subject_id", "program")},
        "as_of": validated.case.as_of,
        "corrected": Corrections(Store.auditor(settings)).behind(record, case.trace),
        "reason": evaluated.evaluation.review_reason,
        "warnings": decision_of(record, case.trace)["warnings"],
        "facts": validated.case.facts,
        "fetched": evaluated.evaluation.fetched,
        "mismatches": evaluated.evaluation.mismatches,
        "calls": [
            {"source": answer.call.source, "status": answer.status, "detail": answer.detail}
            for answer in validated.inherited + evaluated.answers
        ],
        "document": request_of(case.trace)[1].document,
        "proposed": extraction.facts,
        "not_extracted": [extraction.failure] if extraction.failure else extraction.dropped,
    }


def preview(
    actor: Actor, settings: Settings, tenant: str, request_id: str, trace: str | None, ruling: Ruling
) -> Evaluation | Need:
    """What the resolution would give, as far as it can go without asking a source, or `Refused`. Nothing is sent."""
    authorize(actor, Permission.REVIEW, tenant)
    store = Store.auditor(settings)
    case = _pending(store, tenant, request_id, trace)
    ruleset = case.trace.validated.ruleset
    files = ruleset and store.ruleset_files(ruleset["hash"])
    if not files:
        raise UsageError(f"The rule set that decided {case.record.request_id!r} is not in the store.")
    program = loader.load(files)
    facts = Raw(dumps_numbers(ruling.facts))
    review = Resolution(actor.name, ruling.verdict, case.record.trace_id, "", facts)
    validated = resume(program, case.trace, review, datetime.now(UTC))
    assert validated.case is not None
    foreseen = program.evaluate(validated.case, validated.inherited, validated.verdict)
    if isinstance(foreseen, Evaluation):
        check_settled(foreseen)
    return foreseen


def resolve(
    actor: Actor, settings: Settings, tenant: str, request_id: str, trace: str | None, ruling: Ruling, timeout: float
) -> Result:
    """Send the resolution and wait for its decision. Raises `Refused` if it is refused or another came first."""
    authorize(actor, Permission.REVIEW, tenant)
    store = Store.auditor(settings)
    case = _pending(store, tenant, request_id, trace)
    record, parsed = case.record, request_of(case.trace)[1]
    request = {
        "request_id": record.request_id,
        "tenant": record.tenant,
        "program": record.program,
        "subject_id": record.subject_id,
        "locale": parsed.locale,
        **({"amends": parsed.inherited.trace_id} if parsed.inherited else {}),
        **({"supersedes": parsed.supersedes} if parsed.supersedes else {}),
        "review": {
            "reviewer": actor.name,
            **({"identity": actor.identity} if actor.identity == "verified" else {}),
            "verdict": ruling.verdict,
            "note": ruling.note,
            "facts": ruling.facts,
            "resolves": record.trace_id,
        },
    }
    (receipt,) = submit.send(settings, [dumps_numbers(request)], topic="operators")
    try:
        (result,) = submit.wait(settings, [receipt], timeout=timeout)
    except Unavailable as error:
        raise Unavailable(f"{error} The resolution stands; `decisis review list --resolved` will show it.") from None
    await_listed(store, [receipt])
    for winner in store.decisions([resolution_trace_id(record.trace_id)]):
        if winner.receipt != receipt:
            raise _already_resolved(winner)
    if result["outcome"] == "rejected":
        raise Refused(ReasonCode(result["reason_code"]), f"{result['message']} The case still waits.")
    return result


def _pending(store: Store, tenant: str, request_id: str, trace: str | None) -> _Pending:
    """The case, if it still waits. `trace` names a later round, which is never assumed: its question is another."""
    wanted = trace or _first_trace_id(store, tenant, request_id)
    found = [r for r in store.decisions([wanted]) if (r.tenant, r.request_id) == (tenant, request_id)]
    if not found:
        what = f"{request_id!r}" + (f" with the trace {trace!r}" if trace else "")
        message = f"The tenant {tenant!r} has no decision for {what}. `decisis review list` shows the cases that wait."
        raise Refused(ReasonCode.NOTHING_TO_REVIEW, message)
    case = _Pending(found[0], decode_trace(found[0].body))
    if (outcome := case.trace.evaluated.evaluation.outcome) != "needs_review":
        raise Refused(ReasonCode.NOTHING_TO_REVIEW, f"{request_id!r} is not waiting for review: it is {outcome}.")
    for resolution in store.decisions([resolution_trace_id(wanted)]):
        raise _already_resolved(resolution)
    return case


def _first_trace_id(store: Store, tenant: str, request_id: str) -> str:
    """An amendment's does not derive from its `request_id`."""
    found = results(store, "request_id", [request_id], bodies=False)
    decided = (record.trace_id for record in found if (record.tenant, record.kind) == (tenant, "decision"))
    return next(decided, trace_id(tenant, request_id))


def _already_resolved(resolution: Record) -> Refused:
    trace = decode_trace(resolution.body)
    assert trace.review is not None
    evaluation = trace.evaluated.evaluation
    when = datetime.fromtimestamp(resolution.recorded_ms // 1000, UTC)
    message = (
        f"{trace.review.reviewer} was first: {resolution.request_id!r} got the verdict {trace.review.verdict} "
        f"at {when:%Y-%m-%d %H:%M:%S} UTC, with the outcome {evaluation.outcome}."
    )
    if evaluation.outcome == "needs_review":
        message += f" For that new review, add --trace {resolution.trace_id}."
    return Refused(ReasonCode.NOTHING_TO_REVIEW, message)

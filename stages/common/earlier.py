"""Finding the earlier decision that a request names in `amends` or in `supersedes`.

A decision has at most one successor: its resolution if it needs review, and otherwise its amendment. The successor's
`trace_id` derives from its own, so a case's decisions form a line that can be followed by their ids alone:

    app-1 (needs_review)  ->  app-1 (resolved)  ->  chg-1  ->  chg-2
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from schemas.codes import ReasonCode, WarningCode
from schemas.envelope import Origin
from schemas.envelope_bytes import leaving
from schemas.errors import Refused
from schemas.identity import REASSESSMENT_PREFIX, amendment_trace_id, is_trace_id, resolution_trace_id, trace_id
from schemas.parsed import Identity
from schemas.parts import Notice
from schemas.search import Column, Find, Pause, Search
from schemas.trace import Letter, Record, Trace
from stages.ports import Searcher

AMENDS_SECONDS = 30.0
"""How long an amendment waits for its decision to be stored."""
SUPERSEDES_SECONDS = 0.5

_NOT_INHERITED = (
    *("validated.case.conversions", "enriched", "guarded", "segmented", "timings"),
    *(f"evaluated.evaluation.{part}" for part in ("outputs", "reasons", "periods", "events", "adjustments")),
)
_trace: Callable[[str], Trace] = msgspec.json.Decoder(leaving(Trace, _NOT_INHERITED)).decode
_letter = msgspec.json.Decoder(Letter).decode


class Parent(NamedTuple):
    record: Record
    trace: Trace
    """Its reply, and how its outcome came about, are left as bytes."""


class Found(NamedTuple):
    trace_id: str
    """The amendment's own, which takes it to the registrar that has its rivals. Empty if it has no parent."""
    parent: Parent | Refused


def find_parent(searcher: Searcher, who: Identity, origin: Origin, amends: str) -> Search[Found]:
    while (found := (yield from _look(searcher, who, origin, amends))) is None:
        if (yield Pause(AMENDS_SECONDS)) is None:
            return Found("", _not_found(searcher, amends))
    return found


def check_superseded(searcher: Searcher, who: Identity, supersedes: str) -> Search[list[Notice]]:
    """Only warnings: a follow-up has all its own facts, so it is decided whatever it names."""
    while not (named := (yield from _find("request_id", [supersedes]))):
        if not searcher.has_all or searcher.has_received(trace_id(who.tenant, supersedes)):
            return []
        if (yield Pause(SUPERSEDES_SECONDS)) is None:
            return _unmatched(f"no request {supersedes!r} of this tenant is on record, so nothing was superseded")
    if (decided := _decisions(named)) and all(record.subject_id != who.subject_id for record in decided):
        return _unmatched(f"{supersedes!r} has another subject_id, so it stays in force")
    return []


def first_month(trace: Trace) -> str:
    case = trace.validated.case
    period = case and case.over_time and case.over_time.period
    return (period.first if period else case.as_of if case else "")[:7]


def _look(searcher: Searcher, who: Identity, origin: Origin, amends: str) -> Search[Found | None]:
    # `reassess` names a trace, and has seen that its id is free. Each case is spared a query.
    is_reassessment = origin.channel == "operators" and who.request_id.startswith(REASSESSMENT_PREFIX)
    by_id = yield from _find("request_id", [] if is_reassessment and not origin.attempt else [who.request_id, amends])
    own = [record for record in by_id if record.request_id == who.request_id]
    letters = yield from _letters(own, who, origin)
    for letter in letters:
        if letter.attempt == origin.attempt:  # a repeat goes where its first result is, which is final
            return Found(letter.amendment_trace_id, Refused(letter.reason_code, letter.message))
    if searcher.has_all and (decided := _decisions(own)):
        return _already_decided(decided, who)

    if winners := [each.amendment_trace_id for each in letters if each.reason_code is ReasonCode.ALREADY_AMENDED]:
        line = yield from _line_from(winners[-1])
        if decided := [record for record in line if record.request_id == who.request_id]:
            return _already_decided(decided, who)
        named = line[-1:]
    else:
        named = _decisions(record for record in by_id if record.request_id == amends)
        if is_trace_id(amends):
            named += yield from _whole(amends)
    resolutions = {resolution_trace_id(record.trace_id) for record in named}
    named = [record for record in named if record.trace_id not in resolutions]
    fitting = [record for record in named if not _differences(record, who, origin)]
    if len(fitting) > 1:
        ids = ", ".join(record.trace_id for record in fitting[:5])
        return _refused(f"{amends!r} fits {len(fitting)} decisions of this case. Name one by its trace_id: {ids}.")
    if fitting:
        return (yield from _open(fitting[0], who))
    for record in named:  # of an amendment's id, another may still be on its way
        if record.trace_id in (amends, trace_id(who.tenant, amends)):
            fields = " and ".join(_differences(record, who, origin))
            return _refused(f"{amends!r} has another {fields}. An amendment has those of the decision that it amends.")
    return None


def _open(record: Record, who: Identity) -> Search[Found | None]:
    """After a review, its last resolution."""
    parent = None
    found = [record] if record.body else (yield from _whole(record.trace_id))
    while found:
        parent = Parent(found[0], _trace(found[0].body))
        is_open = parent.trace.evaluated.evaluation.outcome == "needs_review"
        found = (yield from _whole(resolution_trace_id(found[0].trace_id))) if is_open else []
    if parent is None:
        return None
    own = amendment_trace_id(parent.record.trace_id)
    if who.subject_id and (later := (yield from _replacement(parent))):
        message = f"amends: {record.request_id!r} was superseded by {later!r}, and is no longer in force. Amend that."
        return Found(own, Refused(ReasonCode.INVALID_REQUEST, message))
    return Found(own, parent)


def _replacement(parent: Parent) -> Search[str | None]:
    """The request that superseded all of the parent's months. A change to those would have no effect."""
    tenant, lineage = parent.record.tenant, parent.trace.validated.lineage
    of_subject = _decisions((yield from _find("subject_id", [parent.record.subject_id])))
    case = {record.trace_id: record for record in of_subject if record.program == parent.record.program}
    line, at = [], trace_id(tenant, lineage.first_request_id if lineage else parent.record.request_id)
    while at in case:
        line.append(case.pop(at))
        at = resolution_trace_id(at) if resolution_trace_id(at) in case else amendment_trace_id(at)
    later = [record.trace_id for record in case.values() if line and record.recorded_ms >= line[0].recorded_ms]
    for record in (yield from _whole(*later)):
        trace = _trace(record.body)
        is_settled = trace.evaluated.evaluation.outcome in ("eligible", "ineligible") and not trace.validated.lineage
        names_it = any(each.request_id == trace.supersedes for each in line)
        if is_settled and names_it and first_month(trace) <= first_month(parent.trace):
            return record.request_id
    return None


def _line_from(first: str) -> Search[list[Record]]:
    line: list[Record] = []
    wanted = [first]
    while found := _decisions((yield from _find("trace_id", wanted))):
        line.append(found[0])
        wanted = [resolution_trace_id(found[0].trace_id), amendment_trace_id(found[0].trace_id)]
    return line


def _letters(own: Sequence[Record], who: Identity, origin: Origin) -> Search[list[Letter]]:
    """The earlier refusals of this very record."""

    def is_its(record: Record) -> bool:
        return (record.kind, record.receipt, record.request_hash) == ("dead_letter", origin.receipt, who.request_hash)

    if not any(map(is_its, own)):
        return []
    found = yield from _find("trace_id", [who.trace_id], bodies=True)
    return [_letter(record.body) for record in found if is_its(record)]


def _already_decided(decided: Sequence[Record], who: Identity) -> Found:
    """Its registrar then compares the content, and finds a duplicate or a conflict."""
    first = next((record for record in decided if record.request_hash == who.request_hash), decided[0])
    message = "request_id: this id was already decided, with other content. Send it under a new request_id."
    return Found(first.trace_id, Refused(ReasonCode.REQUEST_ID_CONFLICT, message))


def _differences(record: Record, who: Identity, origin: Origin) -> list[str]:
    """An operator may leave the subject out, so that a mass change names no person."""
    fields = ("program",) if origin.channel == "operators" and not who.subject_id else ("subject_id", "program")
    return [name for name in fields if getattr(record, name) != getattr(who, name)]


def _not_found(searcher: Searcher, amends: str) -> Refused:
    if not searcher.has_all:
        why = (
            f"no earlier request of this file was decided as {amends!r} with this tenant, subject_id and program. "
            "Put that request first or, if it is stored, use `decisis submit`."
        )
    else:
        why = (
            f"after {AMENDS_SECONDS:g} seconds, no decision {amends!r} is stored with this tenant, subject_id and "
            "program. Check those with `decisis case show`. If it is only late, replay this letter."
        )
    return Refused(ReasonCode.DECISION_NOT_FOUND, f"amends: {why}")


def _find(column: Column, values: Sequence[str], *, bodies: bool = False) -> Search[Sequence[Record]]:
    return ((yield Find(column, values, bodies)) or ()) if values else ()


def _whole(*trace_ids: str) -> Search[list[Record]]:
    return _decisions((yield from _find("trace_id", trace_ids, bodies=True)))


def _decisions(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.kind == "decision"]


def _refused(why: str) -> Found:
    return Found("", Refused(ReasonCode.INVALID_REQUEST, f"amends: {why}"))


def _unmatched(why: str) -> list[Notice]:
    return [Notice(code=WarningCode.SUPERSEDES_UNMATCHED, message=f"supersedes: {why}. Check the id.")]

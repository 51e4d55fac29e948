"""Searches among the decisions of one in-process run, so that a request can amend an earlier one of its file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec.structs import replace

from schemas.envelope import Envelope
from schemas.jsonio import EMPTY_LIST, dumps
from schemas.results import second_amendment, trace_of
from schemas.search import Find, Search
from schemas.trace import RECORD_VERSION, Record

if TYPE_CHECKING:
    import sqlite3

_T = TypeVar("_T")

_IN_MEMORY = 256
_COLUMNS = "trace_id, request_id, request_hash, tenant, subject_id, program"
_SCHEMA = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE decisions ({_COLUMNS}, body, UNIQUE (trace_id, request_hash));
CREATE INDEX by_request_id ON decisions (request_id);
CREATE INDEX by_subject_id ON decisions (subject_id);
"""


class FileSearcher:
    """For one run at a time. A long file's decisions go to a temporary database that ends with the run."""

    has_all = False

    def __init__(self) -> None:
        self._unwritten: list[Envelope] = []
        self._db: sqlite3.Connection | None = None

    def start(self, tenant: str, search: Search[_T]) -> "_InTurn[_T]":
        return _InTurn(self, tenant, search)

    def has_received(self, trace_id: str) -> bool:
        return False

    def unless_second(self, envelope: Envelope) -> Envelope:
        """As the registrar would, it refuses a second amendment of one decision."""
        if (who := envelope.identity) and who.own_trace_id:
            for winner in self.find(who.tenant, Find("trace_id", [who.trace_id])):
                if winner.request_hash != who.request_hash:
                    return replace(envelope, refusal=second_amendment(who, winner.request_id))
        return envelope

    def remember(self, envelope: Envelope) -> None:
        if envelope.refusal is None:
            self._unwritten.append(envelope)
            if len(self._unwritten) >= _IN_MEMORY:
                self._write()

    def forget(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db, self._unwritten = None, []

    def find(self, tenant: str, ask: Find) -> Sequence[Record]:
        if self._unwritten:
            self._write()
        if self._db is None:
            return ()
        body = "body" if ask.bodies else "''"
        query = f"SELECT rowid, {_COLUMNS}, '' AS receipt, {body} FROM decisions WHERE {ask.column} = ? AND tenant = ?"
        return [
            Record(RECORD_VERSION, "", place, "", "decision", place, *rest)
            for value in dict.fromkeys(ask.values)
            for place, *rest in self._db.execute(query, (value, tenant))
        ]

    def _write(self) -> None:
        if self._db is None:
            import sqlite3

            self._db = sqlite3.connect("", check_same_thread=False)
            self._db.executescript(_SCHEMA)
        rows, self._unwritten = map(_row, self._unwritten), []
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def _row(envelope: Envelope) -> tuple[str, ...]:
    """Without the bulk that no amendment reads."""
    who, trace = envelope.identity, trace_of(envelope)
    assert who is not None
    brief = replace(trace.evaluated.evaluation, steps=EMPTY_LIST, reasons=[], periods=[])
    trace = replace(
        trace,
        input="",
        evaluated=replace(trace.evaluated, evaluation=brief),
        enriched=replace(trace.enriched, text="", citations=[]),
        segmented=replace(trace.segmented, segments=[]),
    )
    names = (who.trace_id, who.request_id, who.request_hash, who.tenant, who.subject_id, who.program)
    return (*names, dumps(trace).decode())


class _InTurn(Generic[_T]):
    """Searches only when its result is asked for, by when every earlier request is decided. So it never pauses."""

    def __init__(self, searcher: FileSearcher, tenant: str, search: Search[_T]) -> None:
        self._searcher, self._tenant, self._search = searcher, tenant, search

    def done(self) -> bool:
        return True

    def cancel(self) -> bool:
        return True

    def result(self) -> _T:
        answer = None
        try:
            while True:
                step = self._search.send(answer)
                answer = self._searcher.find(self._tenant, step) if isinstance(step, Find) else None
        except StopIteration as end:
            found: _T = end.value
            return found

"""Judges a run's evidence. It shares no code with Decisis, so a fault in `reconcile` cannot hide here too.

Copies of one request race each other through different partitions, so any of them may win, as may any amendment of one
decision. The checker takes the winner from ClickHouse, and works out from that what must have become of every other
record. So too for a request that either of two versions or releases may rightly decide, or whose source failed: one
result must stand, the same everywhere. An erased record counts by its stub.
"""

import json
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tests.chaos.evidence import Evidence, Letter, Row
from tests.chaos.results import Result

CONFLICT = "REQUEST_ID_CONFLICT"
UNSERVED = "SOURCE_UNAVAILABLE"
OUTRUN = "ALREADY_AMENDED"
UNFOUND = "DECISION_NOT_FOUND"
WAIT_MS = 30_000
"""How long an amendment must wait for its decision."""

KINDS = {
    "lost": "acknowledged or decided, but missing from ClickHouse or from a topic",
    "repeated": "there more than once",
    "invented": "there, but never sent or never stored",
    "different": "not what `decisis decide` gives",
    "misfiled": "stored as a decision or a duplicate, though it is not one",
    "reordered": "recorded before an earlier request with its id, from its own intake partition",
    "needless_letter": "a dead letter for a request that is good",
    "forked": "a second amendment of one decision, or an amendment of none",
    "not_erased": "still there, or there again, though its person was erased",
    "wrongly_erased": "erased, though nobody ordered that",
    "left_open": "still open in Redis",
    "redriven": "taken for lost by the sweeper, and sent in again",
}


class Finding(NamedTuple):
    kind: str
    where: str
    what: str
    """A receipt, a trace_id or a subject."""


def check(evidence: Evidence) -> list[Finding]:
    return list(_Judge(evidence).findings())


class _Judge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._sent = evidence.sent
        self._letters = {letter.receipt: letter for letter in evidence.letters}
        self._published = {result.trace_id: result for result in evidence.decisions}
        stubs = [stub._replace(reason_code=self._said(stub).outcome) for stub in evidence.stubs]
        self._rows = [row for row in (*evidence.rows, *stubs) if row.kind != "action"]
        self._known = [row for row in self._rows if row.receipt in self._sent]
        self._decided = [row for row in self._known if row.kind == "decision"]
        self._winners = {row.trace_id: row for row in self._decided}
        self._right = {row.receipt: self._right_result(row) for row in self._known}
        self._asked = {receipt: json.loads(request.value) for receipt, request in self._sent.items() if request.subject}
        households = [(self._asked[row.receipt], row) for row in self._decided if row.receipt in self._asked]
        self._by_id = {request["request_id"]: row for request, row in households}
        self._amendments: defaultdict[str, list[Row]] = defaultdict(list)
        for request, row in households:
            if "amends" in request:
                self._amendments[request["amends"]].append(row)

    def findings(self) -> Iterator[Finding]:
        evidence = self._evidence
        letters = [row for row in self._known if row.kind == "dead_letter"]
        shown = self._winners.keys() - {stub.trace_id for stub in evidence.stubs if stub.kind == "decision"}
        yield from _once_each(self._sent, (row.receipt for row in self._rows), "trace_log")
        yield from _once_each(self._winners, (row.trace_id for row in self._decided), "trace_log")
        yield from (Finding(kind, "trace_log", row.receipt) for row in self._known if (kind := self._misplaced(row)))
        yield from self._decisions(evidence.decisions, self._winners, "whole", "decisions")
        yield from self._decisions(evidence.viewed, shown, "gist", "eligibility_traces")
        yield from _once_each((row.receipt for row in letters), (each.receipt for each in evidence.letters), "dlq")
        yield from _once_each(
            (f"{row.trace_id} {row.reason_code}" for row in letters),
            (f"{result.trace_id} {result.outcome}" for result in evidence.rejections),
            "rejections",
        )
        yield from self._refusals()
        yield from self._aborted()
        yield from _order(self._known)
        yield from self._forks()
        yield from self._erasures()
        yield from (Finding("left_open", "Redis", trace_id) for trace_id in evidence.open_traces)
        yield from (Finding("redriven", "trace_log", r.receipt) for r in evidence.rows if r.reason_code == "redrive")

    def _said(self, row: Row) -> Result:
        """What upstream was told of it."""
        if row.kind == "dead_letter" and row.receipt in self._letters:
            return self._letters[row.receipt].result
        return (row.kind == "decision" and self._published.get(row.trace_id)) or _NOTHING

    def _right_result(self, row: Row) -> Result:
        """Where several are right, the one that stood."""
        evidence, request, said = self._evidence, self._sent[row.receipt], self._said(row)
        today = evidence.expected[request.value]
        if request.early:
            first = evidence.expected_first[request.value]
            if row.recorded_ms < evidence.upgraded_from_ms:
                return first
            # One release may have decided it, and the other worded it.
            return said if said.ruling in (first.ruling, today.ruling) else today
        if row.reason_code == UNSERVED and request.value in evidence.unserved:
            return Result(today.trace_id, UNSERVED, True)
        return said if said == evidence.expected_later.get(request.value) else today

    def _misplaced(self, row: Row) -> str | None:
        right, winner = self._right[row.receipt], self._winners.get(row.trace_id)
        if row.kind != "dead_letter":
            is_sound = not right.refused and row.trace_id == right.trace_id and winner and self._are_copies(row, winner)
            return None if is_sound else "misfiled"
        if row.reason_code == CONFLICT and winner and row.trace_id == right.trace_id:
            if not self._are_copies(row, winner):
                return None
        elif self._is_outrun(row) or self._is_unfound(row):
            return None
        if not right.refused:
            return "needless_letter"
        return None if row.reason_code == right.outcome else "different"

    def _are_copies(self, one: Row, other: Row) -> bool:
        values = self._sent[one.receipt].value, self._sent[other.receipt].value
        return values[0] == values[1] or _content(values[0]) == _content(values[1])

    def _rival_that_won(self, receipt: str) -> Row | None:
        return next(iter(self._amendments.get(self._asked.get(receipt, {}).get("amends"), ())), None)

    def _is_outrun(self, row: Row) -> bool:
        winner = row.reason_code == OUTRUN and self._rival_that_won(row.receipt)
        return bool(winner) and not self._are_copies(row, winner)

    def _is_unfound(self, row: Row) -> bool:
        """It waited its whole time, in which the sender never saw its decision in ClickHouse."""
        amends = row.reason_code == UNFOUND and self._asked.get(row.receipt, {}).get("amends")
        if not amends or row.receipt not in self._letters:
            return False
        due_ms, sightings = self._letters[row.receipt].received_ms + WAIT_MS, self._evidence.sightings
        heads = sightings[bisect(sightings, due_ms - 1000, key=lambda sighting: sighting.at_ms) - 1].heads
        parent = self._by_id.get(amends)
        return row.recorded_ms >= due_ms and not (parent and parent.seq <= heads.get(parent.chain, 0))

    def _decisions(self, results: list[Result], wanted: Iterable[str], digest: str, where: str) -> Iterator[Finding]:
        yield from _once_each(wanted, (result.trace_id for result in results), where)
        for result in results:
            winner = self._winners.get(result.trace_id)
            if winner and getattr(result, digest) != getattr(self._right[winner.receipt], digest):
                yield Finding("different", where, result.trace_id)

    def _refusals(self) -> Iterator[Finding]:
        """A letter has the stage and the words of `decisis decide`, and a rejection has those of its letter."""
        by_trace = defaultdict(set)
        for letter in self._evidence.letters:
            by_trace[letter.result.trace_id].add(letter.result)
            if not self._is_well_worded(letter):
                yield Finding("different", "dlq", letter.receipt)
        for rejection in self._evidence.rejections:
            if rejection.trace_id in by_trace and rejection not in by_trace[rejection.trace_id]:
                yield Finding("different", "rejections", rejection.trace_id)

    def _is_well_worded(self, letter: Letter) -> bool:
        said, right = letter.result, self._right.get(letter.receipt, _NOTHING)
        if said.outcome == OUTRUN and (winner := self._rival_that_won(letter.receipt)):
            return repr(self._asked[winner.receipt]["request_id"]) in letter.message
        return not (right.refused and right.whole) or said.outcome in (CONFLICT, UNFOUND) or said.whole == right.whole

    def _aborted(self) -> Iterator[Finding]:
        """A consumer that reads aborted records sees a repeat at worst."""
        for result in self._evidence.aborted:
            if result.gist != self._published.get(result.trace_id, _NOTHING).gist:
                yield Finding("different", "aborted decisions", result.trace_id)

    def _forks(self) -> Iterator[Finding]:
        """By what was sent, and so whatever `trace_id` each was given."""
        for parent, rows in self._amendments.items():
            yield from (Finding("forked", "trace_log", row.receipt) for row in rows[parent in self._by_id :])

    def _erasures(self) -> Iterator[Finding]:
        evidence = self._evidence
        theirs = {receipt for receipt, request in self._sent.items() if request.subject in evidence.erased}
        traces = {row.trace_id for row in self._decided if row.receipt in theirs}
        yield from (Finding("not_erased", "trace_log", row.receipt) for row in evidence.rows if row.receipt in theirs)
        yield from (
            Finding("not_erased", "eligibility_traces", r.trace_id) for r in evidence.viewed if r.trace_id in traces
        )
        yield from (Finding("not_erased", table, subject) for table, subject in evidence.mentions)
        yield from (Finding("wrongly_erased", "stub_log", s.receipt) for s in evidence.stubs if s.receipt not in theirs)


_NOTHING = Result("", "")


def _order(rows: list[Row]) -> Iterator[Finding]:
    latest: dict[tuple[str, str, str], int] = {}
    for row in sorted(rows, key=lambda row: row.seq):
        partition, _, offset = row.receipt.rpartition(":")
        if int(offset) < latest.get(line := (row.trace_id, row.chain, partition), 0):
            yield Finding("reordered", "trace_log", row.receipt)
        latest[line] = int(offset)


def _once_each(wanted: Iterable[str], found: Iterable[str], where: str) -> Iterator[Finding]:
    should, does = Counter(iter(wanted)), Counter(found)
    yield from (Finding("lost", where, what) for what in should - does)
    yield from (Finding("repeated" if what in should else "invented", where, what) for what in does - should)


def _content(value: bytes | None) -> object:
    try:
        return json.loads(value or b"")
    except ValueError:
        return value

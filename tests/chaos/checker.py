"""Judges a run's evidence. It shares no code with Decisis, so a fault in `reconcile` cannot hide here too.

Copies of one request race each other through different partitions, so any of them may win. The checker takes the
winner from ClickHouse, and works out from that what must have become of every other record. So too for a request
that either of two versions may rightly decide, or whose source failed: one result must stand, the same everywhere.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tests.chaos.evidence import Evidence, Result, Row

CONFLICT = "REQUEST_ID_CONFLICT"
UNSERVED = "SOURCE_UNAVAILABLE"

KINDS = {
    "lost": "acknowledged or decided, but missing from ClickHouse or from a topic",
    "repeated": "there more than once",
    "invented": "there, but never sent or never stored",
    "different": "not what `decisis decide` gives",
    "misfiled": "stored as a decision or a duplicate, though it is not one",
    "reordered": "recorded before an earlier request with its id, from its own intake partition",
    "needless_letter": "a dead letter for a request that is good",
    "left_open": "still open in Redis",
    "redriven": "taken for lost by the sweeper, and sent in again",
}


class Finding(NamedTuple):
    kind: str
    where: str
    what: str
    """A receipt or a trace_id."""


def check(evidence: Evidence) -> list[Finding]:
    evidence = _with_what_stood(evidence)
    rows = [row for row in evidence.rows if row.kind != "action"]
    known = [row for row in rows if row.receipt in evidence.sent]
    winners = {row.trace_id: evidence.sent[row.receipt] for row in known if row.kind == "decision"}
    remedies = [row for row in evidence.rows if row.kind == "action" and row.reason_code == "redrive"]
    letters = [row for row in known if row.kind == "dead_letter"]
    decided = (row.trace_id for row in known if row.kind == "decision")
    return [
        *_once_each(evidence.sent, (row.receipt for row in rows), "trace_log"),
        *_once_each(winners, decided, "trace_log"),
        *(finding for row in known for finding in _standing(row, evidence, winners)),
        *_decisions(evidence.decisions, "whole", "decisions", evidence, winners),
        *_decisions(evidence.viewed, "gist", "eligibility_traces", evidence, winners),
        *_once_each((row.receipt for row in letters), (receipt for receipt, _ in evidence.letters), "dlq"),
        *_once_each(
            (f"{row.trace_id} {row.reason_code}" for row in letters),
            (f"{result.trace_id} {result.outcome}" for result in evidence.rejections),
            "rejections",
        ),
        *_refusals(evidence),
        *_aborted(evidence),
        *_order(known),
        *(Finding("left_open", "Redis", trace_id) for trace_id in evidence.open_traces),
        *(Finding("redriven", "trace_log", row.receipt) for row in remedies),
    ]


def _with_what_stood(evidence: Evidence) -> Evidence:
    published = {result.whole for result in evidence.decisions}
    later = {value: result for value, result in evidence.expected_later.items() if result.whole in published}
    failed = {evidence.sent.get(row.receipt) for row in evidence.rows if row.reason_code == UNSERVED}
    refused = {value: Result(evidence.expected[value].trace_id, UNSERVED, True) for value in failed & evidence.unserved}
    return replace(evidence, expected=evidence.expected | later | refused)


def _aborted(evidence: Evidence) -> Iterator[Finding]:
    """A consumer that reads aborted records sees a repeat at worst."""
    committed = {(result.trace_id, result.gist) for result in evidence.decisions}
    for result in evidence.uncommitted:
        if (result.trace_id, result.gist) not in committed:
            yield Finding("different", "aborted decisions", result.trace_id)


def _order(rows: list[Row]) -> Iterator[Finding]:
    latest: dict[tuple[str, str], int] = {}
    for row in sorted(rows, key=lambda row: row.seq):
        partition, _, offset = row.receipt.rpartition(":")
        if int(offset) < latest.get((row.trace_id, partition), 0):
            yield Finding("reordered", "trace_log", row.receipt)
        latest[row.trace_id, partition] = int(offset)


def _once_each(wanted: Iterable[str], found: Iterable[str], where: str) -> Iterator[Finding]:
    should, does = Counter(iter(wanted)), Counter(found)
    yield from (Finding("lost", where, what) for what in should - does)
    yield from (Finding("repeated" if what in should else "invented", where, what) for what in does - should)


def _standing(row: Row, evidence: Evidence, winners: dict[str, bytes | None]) -> Iterator[Finding]:
    value = evidence.sent[row.receipt]
    alone = evidence.expected[value]
    has_winner = row.trace_id in winners
    is_a_copy = has_winner and _content(winners[row.trace_id]) == _content(value)
    if row.kind != "dead_letter":
        if alone.refused or row.trace_id != alone.trace_id or not is_a_copy:
            yield Finding("misfiled", "trace_log", row.receipt)
    elif row.reason_code == CONFLICT and has_winner and not is_a_copy and row.trace_id == alone.trace_id:
        return
    elif not alone.refused:
        yield Finding("needless_letter", "trace_log", row.receipt)
    elif row.reason_code != alone.outcome:
        yield Finding("different", "trace_log", row.receipt)


def _decisions(results: list[Result], digest: str, where: str, evidence: Evidence, winners: dict) -> Iterator[Finding]:
    yield from _once_each(winners, (result.trace_id for result in results), where)
    for result in results:
        if result.trace_id in winners:
            expected = evidence.expected[winners[result.trace_id]]
            if getattr(result, digest) != getattr(expected, digest):
                yield Finding("different", where, result.trace_id)


def _refusals(evidence: Evidence) -> Iterator[Finding]:
    """A letter has the stage and the words of `decisis decide`, and a rejection has those of its letter."""
    by_trace = defaultdict(set)
    for receipt, letter in evidence.letters:
        by_trace[letter.trace_id].add(letter)
        alone = evidence.expected[evidence.sent[receipt]] if receipt in evidence.sent else None
        if alone and alone.refused and alone.whole and letter.outcome != CONFLICT and letter.whole != alone.whole:
            yield Finding("different", "dlq", receipt)
    for rejection in evidence.rejections:
        if rejection.trace_id in by_trace and rejection not in by_trace[rejection.trace_id]:
            yield Finding("different", "rejections", rejection.trace_id)


def _content(value: bytes | None) -> object:
    try:
        return json.loads(value or b"")
    except ValueError:
        return value

"""What operators changed in the request behind a decision, and in those whose facts it inherits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import msgspec

from decisis.operations.dlq.changes import changes, without_values
from decisis.operations.dlq.letters import request_in
from infra.clickhouse.store import Store, decode_trace
from schemas.edits import Edit
from schemas.envelope import Origin
from schemas.identity import hash_of
from schemas.names import loose
from schemas.strict_json import text_of
from schemas.trace import Action, Letter, Record, Trace


@dataclass(frozen=True)
class Corrected:
    request_id: str
    receipt: str
    """The id of its dead letter."""
    edits: list[Edit]
    original: str | None
    """As its sender sent it. `None` if that was erased, or is another person's or tenant's."""


def changed_facts(corrected: Iterable[Corrected]) -> Callable[[Iterable[str], int | None], bool]:
    """A test of whether an operator changed a fact, given its names and, for one item of a list, that item's place."""
    paths = {change.path for each in corrected for edit in each.edits for change in edit.changes}
    if not paths.isdisjoint(("", "/facts")):
        return lambda *_: True
    places: defaultdict[str, set[str]] = defaultdict(set)
    for _, _, key, item, *_ in (f"{path}/".split("/") for path in paths if path.startswith("/facts/")):
        places[loose(key.replace("~1", "/").replace("~0", "~"))].add(item)

    def is_changed(names: Iterable[str], place: int | None) -> bool:
        items = {item for name in names for item in places.get(loose(name), ())}
        return bool(items if place is None else items & {"", str(place)})

    return is_changed


def lines_of(edit: Edit) -> list[tuple[str, str, str]]:
    """Each change, for people."""
    return [(each.path or "the whole request", each.was or "(absent)", each.now or "(absent)") for each in edit.changes]


def credit(edit: Edit) -> str:
    """Who made it, when and why."""
    second = f", approved by {edit.approved_by}" if edit.approved_by else ""
    return f"{edit.operator} ({edit.identity}){second}, {edit.at:%F %T} UTC: {edit.reason or 'no reason given'}"


class Corrections:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._of_stored = cache(self._look_up)

    def behind(self, record: Record, trace: Trace) -> list[Corrected]:
        """The earliest request first. A resolution or an amendment follows the decision whose facts it has."""
        found, parent, seen = [self._own(record, trace)], _parent(trace), set()
        while parent and parent not in seen:
            seen.add(parent)
            corrected, parent = self._of_stored(parent)
            found.append(corrected)
        return [each for each in reversed(found) if each]

    def _look_up(self, trace_id: str) -> tuple[Corrected | None, str | None]:
        for record in self._store.decisions([trace_id]):
            trace = decode_trace(record.body)
            return self._own(record, trace), _parent(trace)
        return None, None

    def _own(self, record: Record, trace: Trace) -> Corrected | None:
        if not trace.attempt:
            return None
        records = self._store.by_receipts([record.receipt])
        failures = [each for each in records if each.kind == "dead_letter"]
        letters = sorted((msgspec.json.decode(each.body, type=Letter) for each in failures), key=lambda x: x.attempt)
        tried = [letter.origin(record.receipt) for letter in letters]
        is_theirs = all(x.tenant in ("", record.tenant) and x.subject_id in ("", record.subject_id) for x in failures)
        unmarked = {edit.attempt: edit for edit in _from_actions(records, tried, record, trace)}
        edits = {n: edit if is_theirs else without_values(edit) for n, edit in unmarked.items()}
        edits |= {edit.attempt: edit for edit in trace.edits}
        if not edits:
            return None
        original = text_of(tried[0].value or b"") if is_theirs and tried and not tried[0].edits else None
        return Corrected(record.request_id, record.receipt, [edits[n] for n in sorted(edits)], original)


def _parent(trace: Trace) -> str | None:
    if trace.review:
        return trace.review.resolves
    case = trace.validated.case
    return case.over_time.inherited.trace_id if case and case.over_time and case.over_time.inherited else None


def _from_actions(records: list[Record], tried: list[Origin], decided: Record, trace: Trace) -> Iterator[Edit]:
    """Releases up to 0.3.0 noted a correction only in its `replay` action, by the hashes of both versions."""
    versions = {hash_of(origin.value or b""): origin for origin in tried}
    last = Origin(decided.receipt, trace.received_at, trace.input.encode())
    for record in sorted((each for each in records if each.kind == "action"), key=lambda each: each.recorded_ms):
        done = msgspec.json.decode(record.body, type=Action)
        if "payload_hash" not in (details := done.details):
            continue
        is_last = (details["attempt"], details["new_request_hash"]) == (trace.attempt, decided.request_hash)
        old, new = versions.get(details["replaces_hash"]), last if is_last else versions.get(details["payload_hash"])
        if new and (after := request_in(new)) is not None:  # or else its run was killed before it sent anything
            found = changes(request_in(old) if old else None, after)
            yield Edit(details["attempt"], done.operator, done.at, done.reason, found, done.identity, done.approved_by)

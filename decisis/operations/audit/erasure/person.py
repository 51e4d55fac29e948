"""Which stored records are one person's.

A record that names them, in their tenant, is. One that names nobody is theirs if it has the receipt or the trace of one
that is, or follows up their decision. But two people can meet on one trace, when a `request_id` is used twice, and on
one receipt, when an operator corrects a letter. Then a trace goes with its decision, and a receipt with its result.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from decisis.operations.audit.erasure import rows as stored
from decisis.operations.audit.erasure.rows import Place, Row
from infra.clickhouse.store import Store
from schemas.codes import ReasonCode
from schemas.errors import UsageError

_MENTIONS = r"""subject_id = '' AND kind = 'dead_letter' AND tenant IN ({tenant:String}, '') AND subject = ''
    AND (position(letter, concat(char(2 * length({id:String})), {id:String})) > 0 OR arrayExists(
        text -> match(toValidUTF8(text), concat('(^|[^\\w-])', regexpQuoteMeta({id:String}), '($|[^\\w-])')),
        [letter, tryBase64Decode(JSONExtractString(body, 'key_base64')), JSONExtractRaw(body, 'record', 'headers'),
            JSONExtractRaw(body, 'framing', 'headers'),
            tryBase64Decode(JSONExtractString(body, 'framing', 'value_base64'))]))"""
"""In the value, its framing, the key or a header. Avro has no gap around a text, but twice its length before it."""
_ANOTHER_TENANT = "SELECT 1 FROM trace_log WHERE kind != 'action' AND tenant NOT IN ({tenant:String}, '') LIMIT 1"


@dataclass(frozen=True)
class Person:
    tenant: str
    subject_id: str

    def may_own(self, row: Row) -> bool:
        return row.stub.tenant in (self.tenant, "") and row.subject in (self.subject_id, "")


@dataclass(frozen=True)
class Found:
    rows: list[Row]
    uncertain: dict[str, str]
    """By receipt, why a record that was left out may still be about them."""
    other_tenants: list[str]
    """Those that use the same `subject_id`."""


def find(store: Store, person: Person, receipts: Sequence[str] = (), erased: Collection[Row] = ()) -> Found:
    """`receipts` are theirs on an operator's word. `erased` are known to have been theirs, and still lead to others."""
    named = stored.naming(store, [person.subject_id])
    certain = [row for row in named if row.stub.tenant == person.tenant]
    ownerless = [row for row in named if not row.stub.tenant]
    if ownerless:
        alone = not store.rows(_ANOTHER_TENANT, {"tenant": person.tenant})
        request_ids = {row.request_id for row in (*certain, *erased)} - {""}
        certain += [row for row in ownerless if alone or row.request_id in request_ids]
    search = _Search(store, person, erased)
    search.take(certain + _vouched_for(store, person, receipts))

    theirs = [*erased, *search.taken.values()]
    own_receipts = {row.stub.receipt for row in theirs}
    mentioning = stored.select(store, _MENTIONS, {"tenant": person.tenant, "id": person.subject_id})
    followed = stored.having(store, "trace_id IN {keys:Array(String)}", (key for row in theirs for key in row.follows))
    doubts: dict[str, Iterable[Row]] = {
        "It names them, but its tenant could not be read": ownerless,
        "It could not be read, and mentions their id": mentioning,
        "It names nobody, and a request of theirs follows it up": [
            row for row in followed if person.may_own(row) and row.stub.kind == "decision"
        ],
        "A correction filed it under another person or tenant too": [
            row for row in search.seen.values() if row.stub.receipt in own_receipts
        ],
    }
    uncertain = {
        row.stub.receipt: why
        for why, rows in doubts.items()
        for row in rows
        if row.stub.receipt and row.place not in search.taken
    }
    others = {row.stub.tenant for row in named} - {person.tenant, ""}
    in_order = sorted(search.taken.values(), key=lambda row: (row.stub.recorded_ms, row.place))
    return Found(in_order, uncertain, sorted(others))


def _vouched_for(store: Store, person: Person, receipts: Sequence[str]) -> list[Row]:
    rows = stored.with_receipts(store, receipts)
    sound = {each.receipt for each in (*(row.stub for row in rows), *store.stubs_by("receipt", receipts))}
    sound -= {row.stub.receipt for row in rows if not person.may_own(row)}
    for receipt in receipts:
        if receipt not in sound:
            raise UsageError(f"--receipt {receipt}: no record has it, or one that does names another person or tenant.")
    return rows


class _Search:
    def __init__(self, store: Store, person: Person, erased: Collection[Row]) -> None:
        self._store, self._person, self._erased = store, person, list(erased)
        self.taken: dict[Place, Row] = {}
        self.seen: dict[Place, Row] = {}

    def take(self, rows: list[Row]) -> None:
        leads = rows + self._erased
        while leads:
            self.taken |= {row.place: row for row in rows}
            self.seen |= {row.place: row for row in stored.neighbours(self._store, leads)}
            leads = rows = self._implied()

    def _implied(self) -> list[Row]:
        """The rows that have been seen, and that those already taken show to be theirs."""
        theirs, person = [*self._erased, *self.taken.values()], self._person
        receipts, traces = {row.stub.receipt for row in theirs}, self._traces(theirs)
        results = {row.stub.receipt for row in theirs if row.stub.kind in ("decision", "duplicate")}
        shared = {row.stub.receipt for row in self.seen.values() if not person.may_own(row)} - {""}

        def is_theirs(row: Row) -> bool:
            receipt = row.stub.receipt
            if receipt in shared:
                return receipt in results and row.stub.tenant in (person.tenant, "")
            is_linked = (receipt and receipt in receipts) or not traces.isdisjoint((row.stub.trace_id, *row.follows))
            return person.may_own(row) and bool(is_linked)

        return [row for place, row in self.seen.items() if place not in self.taken and is_theirs(row)]

    def _traces(self, theirs: list[Row]) -> set[str]:
        claims = [row for row in theirs if row.stub.kind != "action" and row.label != ReasonCode.REQUEST_ID_CONFLICT]
        decided = {row.stub.trace_id for row in claims if row.stub.kind == "decision"}
        others = (row for place, row in self.seen.items() if place not in self.taken and not self._person.may_own(row))
        contested = {row.stub.trace_id for row in others}
        traces = {trace for row in claims for trace in (row.stub.trace_id, row.parent, *stored.successors(row))}
        return decided | (traces - contested - {""})

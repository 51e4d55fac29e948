"""Tells an erasure from a deletion.

A stub cannot be checked against its own hash, as a record can. It counts only if a chained action holds the hash of it
and its fellows, and the chain leads from that action to a signed hash. To be within the signed length is not enough:
while the recorder is behind, an administrator can add rows there.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import msgspec

from infra.clickhouse.store import Store, in_batches
from schemas.erasure import CAUSES, Stub
from schemas.trace import Action, Record


@dataclass
class Claim:
    """What the stubs with one `erasure_id` say."""

    first: Stub
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    times: set[int] = field(default_factory=set)
    on_disk: int = 0
    """How many of their rows are still stored."""

    def is_made_by(self, record: Record) -> bool:
        try:
            done = msgspec.json.decode(record.body, type=Action)
        except msgspec.DecodeError:
            return False
        is_erasure = done.action in CAUSES and record.digest() == record.record_hash
        is_of_these = done.details.get("stubs_sha256") == self.digest.hexdigest() and self.times == {record.recorded_ms}
        return is_erasure and is_of_these


class Claims(dict[str, Claim]):
    """By `erasure_id`."""

    places = 0
    """How many have a stub."""

    def see(self, stubs: Collection[Stub], stored: Collection[str] = ()) -> None:
        """Stubs come in the order of their places, all those of one place in one call. `stored` are rows' hashes."""
        self.places += len({(stub.chain, stub.seq) for stub in stubs})
        for stub in dict.fromkeys(stubs):
            claim = self.get(stub.erasure_id) or self.setdefault(stub.erasure_id, Claim(stub))
            claim.digest.update(stub.hashed())
            claim.times.add(stub.erased_ms)
            claim.on_disk += stub.record_hash in stored

    def unproved(self, store: Store, is_signed: Callable[[Record], bool]) -> set[str]:
        records = _records(store, list(self))
        return self.keys() - {r.trace_id for r in records if self[r.trace_id].is_made_by(r) and is_signed(r)}


def _records(store: Store, erasure_ids: Collection[str]) -> Iterator[Record]:
    for some in in_batches(erasure_ids):
        yield from list(store.records("trace_id IN {keys:Array(String)} AND kind = 'action'", some))

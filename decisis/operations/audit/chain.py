"""Checks one hash chain, a record at a time, against itself and against what checkpoints say of it.

Say records 1 to 5 are stored, and a checkpoint signed the hash of 5. If an administrator

    changes 3                          3 no longer matches its own hash                    edited 3
    changes 3 and its hash             4 no longer follows it                              edited 3
    changes 3 and every hash after     5 is not what was signed                            rewritten 1 to 5
    removes 3                          the numbers jump                                    deleted 3
    removes 5                          the checkpoint saw it stored                        cut 5
    adds another 3                     4 does not follow that one                          inserted 3
    adds 6                             the next checkpoint finds it stored, not in Kafka   inserted 6
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from decisis.operations.audit.checkpoints import SignedHead
from decisis.operations.audit.findings import Finding, Kind, Verification
from schemas.erasure import Stub
from schemas.trace import GENESIS, Record

_PINS = 2048
"""How many signed hashes are held for a chain. Fewer only widen the stretch that a rewrite is traced to."""


class Link(NamedTuple):
    """A stored row, without its body."""

    seq: int
    prev_hash: str
    record_hash: str
    intact: bool
    """It matches its own hash."""
    trace_id: str
    request_id: str
    recorded_ms: int

    @classmethod
    def of(cls, record: Record, is_text: bool = True) -> "Link":
        intact = is_text and record.digest() == record.record_hash
        who = (record.trace_id, record.request_id)
        return cls(record.seq, record.prev_hash, record.record_hash, intact, *who, record.recorded_ms)

    @classmethod
    def of_stub(cls, stub: Stub) -> "Link":
        """Taken at its word here. `vouching` says whether that word holds."""
        return cls(stub.seq, stub.prev_hash, stub.record_hash, True, stub.trace_id, "", stub.recorded_ms)


@dataclass
class Signed:
    """All that genuine checkpoints say of one chain."""

    due_ms: float
    """What was decided before this time should be signed by now, and what was signed should be stored."""
    latest_ms: int = 0
    """When the newest of them was signed."""
    pins: dict[int, set[str]] = field(default_factory=dict)
    """The hashes that were signed, by `seq`."""
    head: int = 0
    confirmed: int = 0
    """Every record up to here was seen in ClickHouse."""
    foreign: int = 0
    """ClickHouse held rows up to here when Kafka did not."""
    overdue: int = 0
    """Every record up to here was signed so long ago that the recorder should have stored it."""

    def add(self, head: SignedHead, signed_ms: int) -> None:
        self.latest_ms = max(self.latest_ms, signed_ms)
        if head.seq:
            self.pins.setdefault(head.seq, set()).add(head.record_hash)
        self.head = max(self.head, head.seq)
        self.confirmed = max(self.confirmed, min(head.stored, head.seq))
        if head.stored > head.seq:
            self.foreign = max(self.foreign, head.stored)
        if signed_ms < self.due_ms:
            self.overdue = max(self.overdue, head.seq)

    def thin(self) -> None:
        """Keep about half of the pins, evenly spread, with the newest ones, which the recorder may not have reached."""
        if len(self.pins) > _PINS:
            order, width = sorted(self.pins), self.head // (_PINS // 4) + 1
            kept = {*{seq // width: seq for seq in order}.values(), *order[-_PINS // 4 :]}
            self.pins = {seq: self.pins[seq] for seq in kept}


class ChainCheck:
    def __init__(self, name: str, signed: Signed, result: Verification, start: int = 1) -> None:
        self._name, self._signed, self._result = name, signed, result
        self._last: Link | None = None
        self._reached = self._agreed = start - 1
        self._diverged = False
        self._named = 0
        self._neglected: tuple[int, int] | None = None

    @property
    def agreed(self) -> int:
        """The last place whose record has the hash that was signed."""
        return self._agreed

    def walk(self, links: Iterable[Link]) -> None:
        """`links` come in order of `seq`, repeats and all."""
        for rows, following in pairwise(chain(_places(links), [[]])):
            seq = rows[0].seq
            self._result.records += len(rows)
            wanted = {link.prev_hash for link in following if link.seq == seq + 1 and link.intact}
            genuine = self._choose(rows, wanted)
            for link in rows:
                if link is not genuine:
                    self._report("inserted", link, "The registrar did not write this row.")
            if genuine is not None:
                self._follow(genuine, disowned=bool(wanted) and genuine.record_hash not in wanted)

    def finish(self, end: int | None = None) -> None:
        """Account for what was signed beyond the last row, up to `end`."""
        signed, reached = self._signed, self._reached
        head = signed.head if end is None else min(end, signed.head)
        if reached < (confirmed := min(signed.confirmed, head)):
            self._stretch(
                "cut", reached + 1, confirmed, "The newest records were deleted. A checkpoint saw them stored."
            )
            reached = confirmed
        if reached < (overdue := min(signed.overdue, head)):
            message = (
                "Signed long ago, and not in ClickHouse: the recorder is stopped, or the end of the chain is gone."
            )
            self._stretch("not_stored", reached + 1, overdue, message)
            reached = overdue
        self._result.pending += max(0, head - reached)
        if self._neglected:
            message = "Recorded long ago, and in no checkpoint: the sweeper is stopped, or checkpoints were removed."
            self._stretch("not_signed", *self._neglected, message)

    def _choose(self, rows: list[Link], wanted: set[str]) -> Link | None:
        """Of the rows that claim one place, the one that belongs there, if any."""
        signed, seq = self._signed, rows[0].seq
        if signed.head < seq <= signed.foreign:
            # A row forged far ahead must not cast doubt on what the registrar has added since.
            may_be_new = seq == self._reached + 1 and seq < signed.foreign
            rows = [row for row in rows if may_be_new and row.recorded_ms > signed.latest_ms]
        if seq == 0 or not rows:
            return None
        before = self._last.record_hash if self._last else GENESIS
        pinned = signed.pins.get(seq, ())
        best = rows[0]
        if len(rows) > 1:
            best = max(
                rows, key=lambda r: (r.record_hash in pinned, r.record_hash in wanted, r.intact, r.prev_hash == before)
            )
        adrift = seq > signed.head and best.prev_hash != before and best.record_hash not in wanted
        return None if adrift and not best.intact else best

    def _follow(self, link: Link, disowned: bool) -> None:
        seq, pinned = link.seq, self._signed.pins.get(link.seq)
        if seq > self._reached + 1:
            message = f"Missing from the chain. The last one had the hash {link.prev_hash}."
            self._stretch("deleted", self._reached + 1, seq - 1, message)
        if not link.intact:
            self._edited(link, "Its contents do not match its hash.")
        elif self._last and self._agreed == seq - 1 == self._last.seq and link.prev_hash != self._last.record_hash:
            self._named = seq
            kind: Kind = "inserted" if seq > self._signed.head else "edited"
            self._report(kind, link, "It does not follow the signed record before it.")
        elif disowned and pinned != {link.record_hash}:
            self._edited(link, "It was changed, and its hash with it: the next record does not follow it.")
        elif seq == 1 and link.prev_hash != GENESIS:
            self._edited(link, "It does not start the chain.")
        if pinned is not None:
            if pinned == {link.record_hash}:
                self._agreed, self._diverged = seq, False
            elif not self._diverged and self._named != seq:
                self._diverged = True
                message = "These do not lead to the hash that was signed: one was changed, and the hashes made anew."
                self._stretch("rewritten", self._agreed + 1, seq, message, link if seq == self._agreed + 1 else None)
        if seq > self._signed.head:
            self._result.unsigned += 1
            if link.recorded_ms < self._signed.due_ms:
                self._neglected = (self._neglected[0] if self._neglected else seq, seq)
        self._last, self._reached = link, seq

    def _edited(self, link: Link, message: str) -> None:
        self._named = link.seq
        self._report("edited", link, message)

    def _report(self, kind: Kind, link: Link, message: str) -> None:
        self._stretch(kind, link.seq, link.seq, message, link)

    def _stretch(self, kind: Kind, first: int, last: int, message: str, link: Link | None = None) -> None:
        who = (link.trace_id, link.request_id) if link else ("", "")
        self._result.add(Finding(kind, message, self._name, first, last, *who))


def _places(links: Iterable[Link]) -> Iterator[list[Link]]:
    """The distinct rows at each `seq`."""
    for _, rows in groupby(links, key=lambda link: link.seq):
        yield list(dict.fromkeys(rows))

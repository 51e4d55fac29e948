"""The docket: which requests are decided, which entrance records ended otherwise, and the head of each hash chain.

The compacted topic is the truth. Each of its partitions holds an entry for every `trace_id` decided there, for every
dead letter and duplicate, and for every action; and its head, which is the last record of every transaction. A worker
keeps a copy on disk, of committed records only.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import msgspec
import structlog
from confluent_kafka import Message

from infra.kafka.docket_copy import Bookmark, DocketCopy, Row
from infra.kafka.reader import Reader, place
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE, dumps
from schemas.trace import GENESIS

HEAD_KEY = "head"


class Entry(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="format", tag="entry/1"):
    request_hash: str
    receipt: str
    request_id: str = ""
    """Only for an amendment, so that a rival can be told which came first."""


class Head(msgspec.Struct, frozen=True, tag_field="format", tag="head/1"):
    chain: str
    seq: int
    record_hash: str
    recorded_ms: int
    partitions: int
    """How many partitions the docket had. With another count, a `trace_id` would be looked for in the wrong one."""


def attempt_key(receipt: str, attempt: int) -> str:
    """The key of the entry which says that this attempt at a record ended as a dead letter or a duplicate."""
    return f"attempt:{receipt}:{attempt}"


def duplicate_key(receipt: str) -> str:
    """Stands for every replay of a record. A restore writes it, since no duplicate says which attempt it was."""
    return f"attempt:{receipt}:any"


_decode = msgspec.json.Decoder(Entry | Head).decode


class Docket:
    """For one thread. The copy is only a cache: delete it and it is read again from the topic."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._reader = Reader(settings)
        self._folder = folder
        self._topic_id = ""
        self._partitions = 0
        self._copy: DocketCopy | None = None
        self._heads: dict[int, Head] = {}

    def head(self, partition: int) -> Head:
        """Catches up with the topic first, if this partition has not been read since `forget`."""
        if partition not in self._heads:
            self._heads[partition] = self._catch_up(partition)
        return self._heads[partition]

    def entries(self, keys: Collection[str]) -> dict[str, Entry]:
        """True only for partitions whose `head` has been asked for. After `Unavailable`, ask for those again."""
        with self._using_copy() as copy:
            return {key: Entry(*fields) for key, *fields in copy.rows(keys)}

    def store(self, partition: int, entries: Collection[tuple[str, Entry]], head: Head, next_offset: int) -> None:
        """Only for what has committed. So if the copy cannot take it, the next `head` reads it from the topic."""
        if self._copy is None:  # it has just failed
            return
        try:
            with self._using_copy() as copy:
                copy.add(partition, _rows(entries), Bookmark(next_offset, packed := dumps(head), packed))
            self._heads[partition] = head
        except Unavailable as error:
            structlog.get_logger(worker="segment").warning("the docket's copy failed", cause=str(error))

    def forget(self) -> None:
        self._heads.clear()

    def close(self) -> None:
        self._close_copy()
        self._reader.close()

    @contextmanager
    def _using_copy(self) -> Iterator[DocketCopy]:
        try:
            self._copy = self._copy or DocketCopy(self._folder, self._topic_id)
            yield self._copy
        except Unavailable:
            self._close_copy()
            raise

    def _close_copy(self) -> None:
        if self._copy is not None:
            self._copy.close()
        self._copy = None
        self.forget()

    def _catch_up(self, partition: int) -> Head:
        if not self._heads:
            self._find_topic()
        # The end counts open transactions, so this waits until the last owner's final one has committed or aborted.
        end = self._reader.span("docket", partition)[1]
        start, head = self._resume(partition, end)
        records = self._reader.read("docket", {partition: (start, end)})
        while chunk := list(islice(records, 20_000)):
            entries: dict[str, Entry] = {}
            for record in chunk:
                if isinstance(value := _value(record), Head):
                    head = value
                else:
                    entries.setdefault((record.key() or b"").decode(), value)
            with self._using_copy() as copy:
                for key, *_ in copy.rows(entries):  # a restore that was repeated wrote it twice
                    del entries[key]
                bookmark = Bookmark(place(chunk[-1])[2] + 1, dumps(head), chunk[-1].value())
                copy.add(partition, _rows(entries.items()), bookmark)
        if head.partitions != self._partitions:
            raise UsageError(
                f"The docket had {head.partitions} partitions and now has {self._partitions}, so duplicates would be "
                "missed. Restore it from a backup (docs/runbook.md)."
            )
        return head

    def _resume(self, partition: int, end: int) -> tuple[int, Head]:
        """The offset to read from, and the head before it. The copy counts only if the topic has its last record."""
        with self._using_copy() as copy:
            bookmark = copy.bookmarks.get(partition)
        if bookmark is not None:
            start, head, last = bookmark
            there = [r.value() for r in self._reader.read("docket", {partition: (start - 1, min(start, end))})]
            if there == [last]:
                return start, msgspec.json.decode(head, type=Head)
            if there or start > end:
                raise Unavailable(
                    f"Kafka has lost committed records of docket partition {partition}, which {self._folder} still "
                    "holds. Going on would decide requests again and fork the chain: see docs/runbook.md."
                )
            with self._using_copy() as copy:
                copy.drop(partition)  # compaction has taken that record
        return 0, Head(f"{self._topic_id}:{partition}", 0, GENESIS, 0, self._partitions)

    def _find_topic(self) -> None:
        topics = self._reader.topics
        topic_id, self._partitions = topics.ids(["docket"])["docket"], len(topics.partitions("docket"))
        if topic_id != self._topic_id:
            self._close_copy()
            self._topic_id = topic_id


def _rows(entries: Iterable[tuple[str, Entry]]) -> list[Row]:
    return [(key, entry.request_hash, entry.receipt, entry.request_id) for key, entry in entries]


def _value(record: Message) -> Entry | Head:
    try:
        value: Entry | Head = _decode(record.value() or b"")
    except UNREADABLE:
        topic, partition, offset = place(record)
        raise Unavailable(
            f"Offset {offset} of {topic} partition {partition} is not a docket record of this release. Upgrade this "
            "worker or, if no later release wrote it, restore the docket (docs/runbook.md)."
        ) from None
    return value


def heads(settings: Settings) -> list[Head]:
    """The committed head of every chain that has a record, read from the end of the topic."""
    found = []
    with Reader(settings) as reader:
        for partition, (first, end) in reader.bounds("docket").items():
            stretch = 64
            while end > first:
                start = max(first, end - stretch)
                tail = [r for r in reader.read("docket", {partition: (start, end)}) if r.key() == HEAD_KEY.encode()]
                if tail:
                    found.append(msgspec.json.decode(tail[-1].value() or b"", type=Head))
                    break
                end, stretch = start, min(stretch * 8, 100_000)
    return found

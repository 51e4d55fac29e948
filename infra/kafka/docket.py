"""The docket: which requests are decided, which entrance records ended otherwise, and the head of each hash chain.

The compacted topic is the truth. Each of its partitions holds an entry for every `trace_id` decided there, for every
dead letter and duplicate, and for every action; and its head, which is the last record of every transaction. A worker
keeps a copy on disk, of committed records only.
"""

import sqlite3
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import msgspec
from confluent_kafka import Message

from infra.kafka.reader import Reader, place
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import dumps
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


_decode = msgspec.json.Decoder(Entry | Head).decode

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32768;
PRAGMA wal_autocheckpoint = 16384;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, request_hash TEXT, receipt TEXT, part INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS amendments (key TEXT PRIMARY KEY, request_id TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS heads (part INTEGER PRIMARY KEY, next_offset INTEGER, head BLOB, last_record BLOB);
"""


class Docket:
    """For one thread. The copy is only a cache: delete it and it is read again from the topic."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._reader = Reader(settings)
        self._folder = folder
        self._topic_id = ""
        self._partitions = 0
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._heads: dict[int, Head] = {}

    def head(self, partition: int) -> Head:
        """Catches up with the topic first, if this partition has not been read since `forget`."""
        if partition not in self._heads:
            self._heads[partition] = self._catch_up(partition)
        return self._heads[partition]

    def entries(self, keys: Collection[str]) -> dict[str, Entry]:
        """True only for partitions whose `head` has been asked for."""
        rows = self._db.execute(
            "SELECT entries.key, request_hash, receipt, ifnull(request_id, '') "
            "FROM json_each(?) AS asked CROSS JOIN entries ON entries.key = asked.value "
            "LEFT JOIN amendments ON amendments.key = entries.key",
            (msgspec.json.encode(list(keys)).decode(),),
        )
        return {key: Entry(*fields) for key, *fields in rows}

    def store(self, partition: int, entries: Collection[tuple[str, Entry]], head: Head, next_offset: int) -> None:
        """Only for what has committed."""
        self._write(partition, entries, head, next_offset, dumps(head))
        self._heads[partition] = head

    def forget(self) -> None:
        self._heads.clear()

    def close(self) -> None:
        self._db.close()
        self._reader.close()

    def _write(
        self, partition: int, entries: Collection[tuple[str, Entry]], head: Head, next_offset: int, last: bytes | None
    ) -> None:
        with self._db:
            rows = [(key, entry.request_hash, entry.receipt, partition) for key, entry in entries]
            self._db.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", rows)
            if amendments := [(key, entry.request_id) for key, entry in entries if entry.request_id]:
                self._db.executemany("INSERT OR IGNORE INTO amendments VALUES (?, ?)", amendments)
            self._db.execute("REPLACE INTO heads VALUES (?, ?, ?, ?)", (partition, next_offset, dumps(head), last))

    def _catch_up(self, partition: int) -> Head:
        if not self._heads:
            self._open()
        # The end counts open transactions, so this waits until the last owner's final one has committed or aborted.
        end = self._reader.span("docket", partition)[1]
        start, head = self._resume(partition, end)
        records = self._reader.read("docket", {partition: (start, end)})
        while chunk := list(islice(records, 20_000)):
            entries = []
            for record in chunk:
                if isinstance(value := _value(record), Head):
                    head = value
                else:
                    entries.append(((record.key() or b"").decode(), value))
            self._write(partition, entries, head, place(chunk[-1])[2] + 1, chunk[-1].value())
        if head.partitions != self._partitions:
            raise UsageError(
                f"The docket had {head.partitions} partitions and now has {self._partitions}, so duplicates would be "
                "missed. Restore it from a backup (docs/runbook.md)."
            )
        return head

    def _resume(self, partition: int, end: int) -> tuple[int, Head]:
        """The offset to read from, and the head before it. The copy counts only if the topic has its last record."""
        query = "SELECT next_offset, head, last_record FROM heads WHERE part = ?"
        for start, head, last in self._db.execute(query, (partition,)).fetchall():
            there = [r.value() for r in self._reader.read("docket", {partition: (start - 1, min(start, end))})]
            if there == [last]:
                return start, msgspec.json.decode(head, type=Head)
            if there or start > end:
                raise Unavailable(
                    f"Kafka has lost committed records of docket partition {partition}, which {self._folder} still "
                    "holds. Going on would decide requests again and fork the chain: see docs/runbook.md."
                )
            with self._db:  # compaction has taken it
                self._db.execute("DELETE FROM entries WHERE part = ?", (partition,))
                self._db.execute("DELETE FROM heads WHERE part = ?", (partition,))
        return 0, Head(f"{self._topic_id}:{partition}", 0, GENESIS, 0, self._partitions)

    def _open(self) -> None:
        topics = self._reader.topics
        topic_id, self._partitions = topics.ids(["docket"])["docket"], len(topics.partitions("docket"))
        if topic_id == self._topic_id:
            return
        self._db.close()
        path = self._folder / f"docket-1-{topic_id}.sqlite"
        try:
            self._db = _connect(path)
        except sqlite3.DatabaseError:
            for damaged in self._folder.glob(f"{path.name}*"):
                damaged.unlink()
            self._db = _connect(path)
        self._topic_id = topic_id


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript(_SCHEMA)
    return db


def _value(record: Message) -> Entry | Head:
    try:
        value: Entry | Head = _decode(record.value() or b"")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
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

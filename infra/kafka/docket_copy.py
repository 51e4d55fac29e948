"""A worker's copy of the docket, in SQLite. It is only a cache, so one that is damaged is deleted.

SQLite does not notice a changed byte within a row, and a lost key would have a request decided again. So each
partition's bookmark carries a sum over its entries, which is checked whenever the copy is opened. It is opened
afresh if anything else has written to its files.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import msgspec

from schemas.errors import Unavailable

Row = tuple[str, str, str, str]
"""An entry's key, `request_hash`, receipt and `request_id`."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32768;
PRAGMA wal_autocheckpoint = 16384;
PRAGMA cell_size_check = ON;
CREATE TABLE IF NOT EXISTS entries (
    key TEXT PRIMARY KEY, request_hash TEXT, receipt TEXT, request_id TEXT, part INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bookmarks (part INTEGER PRIMARY KEY, bookmark BLOB, checksum INTEGER);
"""
_ALL_ENTRIES = "SELECT part, CAST(key || request_hash || receipt || request_id AS BLOB) FROM entries"
_NO_ROOM_OR_ACCESS = ("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "BUSY", "LOCKED", "NOMEM")
_UNREADABLE = ("SQLITE_IOERR_READ", "SQLITE_IOERR_SHORT_READ", "SQLITE_IOERR_CORRUPTFS")


class Bookmark(NamedTuple):
    """How far one partition has been copied."""

    next_offset: int
    head: bytes
    last_record: bytes | None


class DocketCopy:
    """Any fault closes it and raises `Unavailable`. The next one that is opened is sound, and may be empty."""

    def __init__(self, folder: Path, topic_id: str) -> None:
        self._path = folder / f"docket-2-{topic_id}.sqlite"
        self._files = [f"{self._path}{ending}" for ending in ("-shm", "-wal", "")]
        self._db = sqlite3.connect(":memory:")
        self.bookmarks: dict[int, Bookmark] = {}
        self._sums: Counter[int] = Counter()
        with self._guarded():
            for other in folder.glob("docket-*"):  # of another topic, or in another layout
                if not other.name.startswith(self._path.name):
                    other.unlink()
            self._db.close()
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            self._db.executescript(_SCHEMA)
            self._check()
        self._stamps = self._changed_at()

    def rows(self, keys: Collection[str]) -> list[Row]:
        self._refuse_if_changed()
        with self._guarded():
            return self._db.execute(
                "SELECT entries.key, request_hash, receipt, request_id "
                "FROM json_each(?) AS asked CROSS JOIN entries ON entries.key = asked.value",
                (msgspec.json.encode(list(keys)).decode(),),
            ).fetchall()

    def add(self, partition: int, rows: Sequence[Row], bookmark: Bookmark) -> None:
        """Their keys must be new."""
        total = self._sums[partition] + sum(map(crc32, map(str.encode, map("".join, rows))))
        packed = msgspec.msgpack.encode(bookmark)
        with self._writing():
            self._db.executemany(f"INSERT INTO entries VALUES (?, ?, ?, ?, {partition:d})", rows)
            self._db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", (partition, packed, total + crc32(packed)))
        self._sums[partition], self.bookmarks[partition] = total, bookmark

    def drop(self, partition: int) -> None:
        with self._writing():
            self._db.execute("DELETE FROM entries WHERE part = ?", (partition,))
            self._db.execute("DELETE FROM bookmarks WHERE part = ?", (partition,))
        del self._sums[partition], self.bookmarks[partition]

    def close(self) -> None:
        self._db.close()

    def _check(self) -> None:
        for partition, row in self._db.execute(_ALL_ENTRIES):
            self._sums[partition] += crc32(row or b"")
        marks = self._db.execute("SELECT part, CAST(ifnull(bookmark, '') AS BLOB), checksum FROM bookmarks").fetchall()
        is_sound = all(self._sums[partition] + crc32(packed) == checksum for partition, packed, checksum in marks)
        if not is_sound or self._sums.keys() - {partition for partition, _, _ in marks}:
            raise sqlite3.DatabaseError("its checksum is wrong")
        self.bookmarks = {partition: msgspec.msgpack.decode(packed, type=Bookmark) for partition, packed, _ in marks}

    def _changed_at(self) -> list[int] | None:
        try:
            return [os.stat(file).st_mtime_ns for file in self._files[1:]]
        except OSError:
            return None

    def _refuse_if_changed(self) -> None:
        if self._changed_at() != self._stamps:
            self.close()
            raise Unavailable(f"Something else has changed the docket's copy {self._path}, so it is checked again.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._refuse_if_changed()
        with self._guarded(), self._db:
            yield
        self._stamps = self._changed_at()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
            self.close()
            if not _is_damage(error):
                raise Unavailable(
                    f"The docket's copy in {self._path.parent} cannot be written ({error}). Free some space on that "
                    "disk, or mend it. Nothing is lost meanwhile."
                ) from None
            for file in self._files:
                with suppress(OSError):  # then it is found damaged again
                    os.unlink(file)
            raise Unavailable(f"The docket's copy {self._path} was damaged, and is read again from Kafka.") from None


def _is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    return not isinstance(error, OSError) and (name in _UNREADABLE or name.split("_")[1] not in _NO_ROOM_OR_ACCESS)

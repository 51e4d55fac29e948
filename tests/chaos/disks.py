"""What goes wrong with files. No fault here needs a privilege, or takes any room."""

import re
import resource
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.chaos.crew import Broken
from tests.chaos.servers import Servers

_PAGE = b"damaged!" * 512
_LEAST_PAGES = 10
"""The first pages say what tables there are. Damage there is seen as soon as the file is opened."""
_NO_ROOM = re.compile(rb"NOT_ENOUGH_SPACE|disk I/O error")


@contextmanager
def no_writes(pid: int) -> Iterator[None]:
    """Every write of that process to a file fails, with EFBIG where a full disk gives ENOSPC. It can still read."""
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


@contextmanager
def no_inserts(servers: Servers) -> Iterator[None]:
    """ClickHouse wants more free space than any disk has, and so refuses every insert as it does on a full one."""
    setting, tables = "min_free_disk_bytes_to_perform_insert", servers.tables()
    for table in tables:
        servers.administer(f"ALTER TABLE {table} MODIFY SETTING {setting} = {2**60}")
    yield
    for table in tables:
        servers.administer(f"ALTER TABLE {table} RESET SETTING {setting}")


def complaint(log: Path, start: int) -> str:
    """How the log, from that offset, names a write that failed."""
    found = _NO_ROOM.search(log.read_bytes(), start)
    return found[0].decode() if found else ""


class Damage(NamedTuple):
    path: Path
    first: int
    pages: int

    def is_gone(self) -> bool:
        """Whether another file stands in its place."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.first * len(_PAGE))
            return _PAGE not in file.read(len(_PAGE))
        return False


def damage(path: Path) -> Damage | None:
    """Overwrites the second half of a SQLite file that nobody has open, unless it is too small to have one."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # A killed worker's log would stand in for the pages.
    if (pages := path.stat().st_size // len(_PAGE)) < _LEAST_PAGES:
        return None
    done = Damage(path, pages // 2, pages - pages // 2)
    with path.open("r+b") as file:
        file.seek(done.first * len(_PAGE))
        file.write(_PAGE * done.pages)
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
            raise Broken(f"The damage to {path} missed all its data.")
    return done

"""Private files, locks and logs."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

LOG_BYTES = 20 * 1024 * 1024


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def private_file(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """Only its owner can read it. It takes its name only once it is whole and on disk."""
    if not replace and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, content: str | bytes) -> None:
    """Replaces the file in one step, and makes its folder if it must."""
    private_folder(path.parent)
    with private_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for a lock between processes, which the system releases if its holder dies."""
    private_folder(path.parent)
    with open_log(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def open_log(path: Path) -> BinaryIO:
    private_folder(path.parent)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab")


def rotate(log: Path, limit: int = LOG_BYTES) -> None:
    """Moves a long log's content to `NAME.1`. The file itself stays, since a process may be appending to it."""
    if log.exists() and log.stat().st_size > limit:
        shutil.copy(log, log.with_name(f"{log.name}.1"))
        os.truncate(log, 0)


def log_tail(log: Path, lines: int = 12) -> str:
    """The end of a log, for an error message."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 16_384))
            text = file.read().decode(errors="replace")
    except FileNotFoundError:
        text = ""
    said = [line[:400] for line in text.splitlines() if line.strip() and not line.startswith(("\tat ", "\t... "))]
    return "\n  ".join([f"The end of {log}:", *said[-lines:]]) if said else f"{log} is empty."

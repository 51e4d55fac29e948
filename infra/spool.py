"""Requests that Kafka could not take, kept on disk until it can.

A file is deleted only after Kafka has acknowledged all of it. Sent twice, a request is a duplicate, which is harmless.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from infra.local.files import write_private
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError


class SpooledBatch(msgspec.Struct, frozen=True, tag_field="format", tag="spool/1"):
    topic: str
    values: list[bytes]


class Spool:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.home / "spool" / settings.namespace

    def keep(self, topic: str, values: Sequence[bytes]) -> None:
        """Returns once they are on disk. If the disk cannot take them all, it keeps none and raises `Unavailable`."""
        try:
            self._write(f"{time.time_ns()}-{secrets.token_hex(4)}", topic, values)
        except OSError as error:
            raise Unavailable(
                f"Kafka is unavailable, and the spool {self.folder} cannot be written: {error.strerror}. Mend either, "
                "and try again."
            ) from None

    def _write(self, stem: str, topic: str, values: Sequence[bytes]) -> None:
        name = f"{stem}-{len(values)}.json"
        write_private(self.folder / name, msgspec.json.encode(SpooledBatch(topic, list(values))))
        for folder in (self.folder, *self.folder.parents[:2]):
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)

    def count(self) -> int:
        return sum(int(path.stem.rpartition("-")[2]) for path in self._paths())

    def drain(self, send: Callable[[SpooledBatch], object]) -> int:
        """Sends each batch, the oldest first, and returns how many requests went. An error keeps the rest."""
        sent = 0
        for path, batch in self._claimed():
            send(batch)
            path.unlink()
            sent += len(batch.values)
        return sent

    def count_if(self, matches: Callable[[bytes], bool]) -> int:
        return sum(matches(value) for _, batch in self._claimed(wait=True) for value in batch.values)

    def remove_if(self, matches: Callable[[bytes], bool]) -> None:
        """The others keep their order. Cut short, it may leave them in two files."""
        for path, batch in self._claimed(wait=True):
            if len(kept := [value for value in batch.values if not matches(value)]) < len(batch.values):
                if kept:
                    self._write(path.stem.rpartition("-")[0], batch.topic, kept)
                path.unlink()

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob("*-*-*[0-9].json"))

    def _claimed(self, *, wait: bool = False) -> Iterator[tuple[Path, SpooledBatch]]:
        for path in self._paths():
            try:
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if path.exists():
                        yield path, msgspec.json.decode(file.read(), type=SpooledBatch)
            except (BlockingIOError, FileNotFoundError):
                continue  # another process is sending it
            except msgspec.DecodeError:
                raise UsageError(f"{path} is damaged. Move it away, and send its requests again.") from None

"""A backup on disk: a gzipped file of JSON lines for each part, and a manifest, which is written last."""

import gzip
import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from infra.local.files import private_file
from schemas.errors import UsageError

TABLES = ("checkpoint_log", "trace_log", "ruleset_log")
STUBS = "stub_log"
"""Backups of 0.1.0 and 0.2.0 have no such part."""
CONTROL = "control"

_MANIFEST = "manifest.json"


class Part(msgspec.Struct, frozen=True):
    rows: int
    sha256: str


class Manifest(msgspec.Struct, frozen=True, tag_field="format", tag="backup/1"):
    namespace: str
    taken_at: datetime
    partitions: int
    """Of the docket."""
    chains: list[str]
    parts: dict[str, Part]


class ControlRecord(msgspec.Struct, frozen=True):
    """As bytes, so that even one that no release can read keeps its place."""

    key: bytes | None
    value: bytes | None


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        try:
            self._path.mkdir(mode=0o700, parents=True)
        except FileExistsError:
            raise UsageError(f"{self._path} exists. Give each backup a new folder.") from None

    def write(self, name: str, lines: Iterable[bytes]) -> Part:
        rows = 0
        with private_file(self._file(name)) as file, gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3) as packed:
            for line in lines:
                packed.write(line + b"\n")
                rows += 1
        return Part(rows, self._digest(name))

    def seal(self, manifest: Manifest) -> None:
        with private_file(self._path / _MANIFEST) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def checked(self) -> Manifest:
        """Raises `UsageError` unless every part is as it was written."""
        try:
            manifest = msgspec.json.decode((self._path / _MANIFEST).read_bytes(), type=Manifest)
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{self._path} is not a finished backup: it has no {_MANIFEST}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"{self._path / _MANIFEST} is damaged, or from a later release: {error}") from None
        for name in (*TABLES, CONTROL, *(manifest.parts.keys() & {STUBS})):
            part = manifest.parts.get(name)
            if part is None or not self._file(name).is_file() or self._digest(name) != part.sha256:
                raise UsageError(f"{self._file(name)} is missing or damaged. Nothing was restored.")
        return manifest

    def read(self, name: str) -> Iterator[bytes]:
        with gzip.open(self._file(name)) as lines:
            for line in lines:
                yield line.rstrip(b"\n")

    def _file(self, name: str) -> Path:
        return self._path / f"{name}.jsonl.gz"

    def _digest(self, name: str) -> str:
        with self._file(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

"""A backup on disk: gzipped JSON lines for each part, perhaps encrypted, and a manifest, which is written last."""

import hashlib
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag

from decisis.operations.backup.encryption import Cipher, Encryption
from infra.local.files import private_file
from schemas.errors import UsageError
from schemas.jsonio import UNREADABLE

TABLES = ("checkpoint_log", "trace_log", "ruleset_log")
STUBS = "stub_log"
"""Backups of 0.1.0 and 0.2.0 have no such part."""
CONTROL = "control"

_MANIFEST = "manifest.json"
_GZIP = 16 + zlib.MAX_WBITS
_CHUNK_BYTES = 64 * 1024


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
    encryption: Encryption | None = None


class ControlRecord(msgspec.Struct, frozen=True):
    """As bytes, so that even one that no release can read keeps its place."""

    key: bytes | None
    value: bytes | None


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cipher: Cipher | None = None

    @property
    def encryption(self) -> Encryption | None:
        return self._cipher.encryption if self._cipher else None

    def create(self) -> None:
        """It is encrypted if a key is set."""
        self._cipher = Cipher.for_new_backup()
        try:
            self._path.mkdir(mode=0o700, parents=True)
        except FileExistsError:
            raise UsageError(f"{self._path} exists. Give each backup a new folder.") from None

    def write(self, name: str, lines: Iterable[bytes]) -> Part:
        rows = 0

        def gzipped() -> Iterator[bytes]:
            nonlocal rows
            packer = zlib.compressobj(3, wbits=_GZIP)
            for line in lines:
                yield packer.compress(line + b"\n")
                rows += 1
            yield packer.flush()

        with private_file(self._file(name)) as file:
            file.writelines(self._cipher.encrypted(name, gzipped()) if self._cipher else gzipped())
        return Part(rows, self._digest(name))

    def seal(self, manifest: Manifest) -> None:
        with private_file(self._path / _MANIFEST) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def checked(self) -> Manifest:
        """Raises `UsageError` unless every part is as it was written, and the key of an encrypted backup is set."""
        try:
            manifest = msgspec.json.decode((self._path / _MANIFEST).read_bytes(), type=Manifest)
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{self._path} is not a finished backup: it has no {_MANIFEST}.") from None
        except UNREADABLE as error:
            raise UsageError(f"{self._path / _MANIFEST} is damaged, or from a later release: {error}") from None
        self._cipher = Cipher.opening(manifest.encryption) if manifest.encryption else None
        for name in (*TABLES, CONTROL, *(manifest.parts.keys() & {STUBS})):
            if (part := manifest.parts.get(name)) is None or not self._is_whole(name, part):
                raise UsageError(f"{self._file(name)} is missing or damaged. Nothing was restored.")
        return manifest

    def read(self, name: str) -> Iterator[bytes]:
        """Once `checked`."""
        unpacker, rest = zlib.decompressobj(_GZIP), b""
        for chunk in self._gzipped(name):
            *lines, rest = (rest + unpacker.decompress(chunk)).split(b"\n")
            yield from lines

    def _is_whole(self, name: str, part: Part) -> bool:
        if not self._file(name).is_file() or self._digest(name) != part.sha256:
            return False
        try:
            deque(self._gzipped(name) if self._cipher else (), maxlen=0)
        except InvalidTag:
            return False
        return True

    def _gzipped(self, name: str) -> Iterator[bytes]:
        with self._file(name).open("rb") as file:
            chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
            yield from self._cipher.decrypted(name, chunks) if self._cipher else chunks

    def _file(self, name: str) -> Path:
        return self._path / f"{name}.jsonl.gz{'.enc' if self._cipher else ''}"

    def _digest(self, name: str) -> str:
        with self._file(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

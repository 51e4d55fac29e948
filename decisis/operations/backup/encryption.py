"""Encrypting a backup's parts as streams, with the Cobblestone-256 of `cryptography` (c2sp.org/chunked-encryption)."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor

from infra.settings import KeySettings
from schemas.errors import UsageError

_VARIABLE = "DECISIS_BACKUP_KEY_FILE"


class Encryption(msgspec.Struct, frozen=True):
    """In the manifest."""

    scheme: Literal["cobblestone-256"]
    key_id: str
    backup_id: str
    """With a part's name, it is the part's context. So no part can stand in for another, of any backup."""


class Cipher:
    def __init__(self, key: bytes, backup_id: str) -> None:
        self._key = key
        key_id = hashlib.sha256(b"decisis-backup-key/1" + key).hexdigest()[:16]
        self.encryption = Encryption("cobblestone-256", key_id, backup_id)

    @classmethod
    def for_new_backup(cls) -> "Cipher | None":
        path = KeySettings.load().backup_key_file
        return cls(_read_key(path), secrets.token_hex(16)) if path else None

    @classmethod
    def opening(cls, encryption: Encryption) -> "Cipher":
        if (path := KeySettings.load().backup_key_file) is None:
            raise UsageError(f"The backup is encrypted. Set {_VARIABLE} to the file of the key {encryption.key_id}.")
        cipher = cls(_read_key(path), encryption.backup_id)
        if cipher.encryption != encryption:
            raise UsageError(f"The backup needs the key {encryption.key_id}, and {path} is {cipher.encryption.key_id}.")
        return cipher

    def encrypted(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        return _through(Cobblestone256Encryptor(self._key, self._context(name)), chunks)

    def decrypted(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Raises `InvalidTag` at the first chunk that was changed, or at the end if some are missing."""
        return _through(Cobblestone256Decryptor(self._key, self._context(name)), chunks)

    def _context(self, name: str) -> bytes:
        return f"decisis-backup/1 {self.encryption.backup_id} {name}".encode()


def _through(stream: Cobblestone256Encryptor | Cobblestone256Decryptor, chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield from map(stream.update, chunks)
    yield stream.finalize()


def _read_key(path: Path) -> bytes:
    try:
        digits = path.read_bytes().strip()
    except OSError as error:
        raise UsageError(f"{_VARIABLE}: cannot read {path}: {error.strerror}.") from None
    if not re.fullmatch(rb"[0-9a-fA-F]{64}", digits):
        raise UsageError(
            f"{path} must hold 64 random hex digits, as `openssl rand -hex 32` prints. A password is no key."
        )
    return bytes.fromhex(digits.decode())

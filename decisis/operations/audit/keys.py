"""The Ed25519 key that signs checkpoints, and the public keys that check them. ClickHouse sees neither."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.proofs.notes import read_verifier_key, verifier_key
from infra.local.files import locked, write_private
from infra.settings import KeySettings, Settings
from schemas.errors import UsageError

PublicKeys = dict[str, Ed25519PublicKey]
"""By key id."""

_PEM_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----.+?-----END PUBLIC KEY-----", re.DOTALL)
_VERIFIER_LINE = re.compile(rb"decisis\+[!-~]+")


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def pem(keys: PublicKeys) -> bytes:
    encoding, form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return b"".join(key.public_bytes(encoding, form) for key in keys.values())


def read_public_keys(path: Path) -> PublicKeys:
    data = path.read_bytes()
    try:
        keys = [serialization.load_pem_public_key(block) for block in _PEM_BLOCK.findall(data)]
        keys += [read_verifier_key(line.decode()) for line in _VERIFIER_LINE.findall(data)]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    found = {key_id(key): key for key in keys if isinstance(key, Ed25519PublicKey)}
    if not found:
        raise UsageError(f"{path} holds no Ed25519 public key in PEM form. `decisis audit key` prints them.")
    return found


@dataclass(frozen=True)
class KeyFiles:
    signing: Path
    public: Path
    """Every public key that was ever in use, since old checkpoints outlive a rotation."""

    @classmethod
    def of(cls, home: Path) -> Self:
        chosen = KeySettings.load()
        signing = chosen.signing_key_file or home / "keys" / "signing.pem"
        return cls(signing, chosen.public_key_file or signing.with_name("public.pem"))

    def signing_key(self) -> Ed25519PrivateKey:
        try:
            key = serialization.load_pem_private_key(self.signing.read_bytes(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise UsageError(f"{self.signing} is not an unencrypted Ed25519 private key in PEM form.")
        return key

    def public_keys(self, given: Path | None = None) -> PublicKeys:
        """Those of the file that is given, or of the public file, or else the signing key's. Perhaps none at all."""
        if given or self.public.exists():
            return read_public_keys(given or self.public)
        if self.signing.exists():
            key = self.signing_key().public_key()
            return {key_id(key): key}
        return {}

    def keys_to_check_with(self, given: Path | None) -> PublicKeys:
        if not (keys := self.public_keys(given)):
            raise UsageError("There is no public key here. Give --public-key FILE, or set DECISIS_PUBLIC_KEY_FILE.")
        return keys

    def generate(self, *, replace: bool = False) -> None:
        """Make a signing key if there is none. With `replace`, discard the present one and keep its public key."""
        for path in (self.signing, self.public):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.signing.with_suffix(".lock")):
            if self.signing.exists() and not replace:
                return
            key = Ed25519PrivateKey.generate()
            # The public key is on disk before anything can be signed with it.
            write_private(self.public, pem(self.public_keys() | {key_id(key.public_key()): key.public_key()}))
            form = serialization.PrivateFormat.PKCS8
            write_private(
                self.signing, key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
            )


def export_keys(
    actor: Actor, settings: Settings, rotate: bool, as_verifiers: bool, say: Callable[[str], None]
) -> bytes:
    """Every public key, as PEM or as in a proof. With `rotate`, the signing key is replaced first."""
    authorize(actor, Permission.HOST)
    files = KeyFiles.of(settings.home)
    if rotate:
        files.generate(replace=True)
        say(
            f"Checkpoints are now signed with key {key_id(files.signing_key().public_key())}. Give auditors these keys."
        )
    if not (keys := files.public_keys()):
        raise UsageError(
            f"There is no key in {files.signing.parent}. The first checkpoint makes one, as does --rotate."
        )
    return "".join(f"{verifier_key(key)}\n" for key in keys.values()).encode() if as_verifiers else pem(keys)

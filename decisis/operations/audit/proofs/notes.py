"""Tree heads and proofs as text, in the C2SP formats `signed-note`, `tlog-checkpoint`, `tlog-proof` and `tlog-witness`.

What reads them raises `ValueError` for text of another form.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

KEY_NAME = "decisis"
"""One name for the keys of every chain, so that an auditor has one line to compare."""

_ORIGIN = "decisis/"
_ED25519 = b"\1"
_NUMBER = "(0|[1-9][0-9]{0,18})"
_HASH = "[A-Za-z0-9+/]{43}=\n"
_NOTE = re.compile(rf"({_ORIGIN}(\S+)\n{_NUMBER}\n({_HASH}))\n((?:— \S+ \S+\n)+)")
_INCLUSION = re.compile(rf"c2sp\.org/tlog-proof@v1\n(?:extra \S*\n)?index {_NUMBER}\n((?:{_HASH})*)\n(.*)", re.DOTALL)
_CONSISTENCY = re.compile(rf"old {_NUMBER}\n((?:{_HASH})*)\n(.*)", re.DOTALL)
_VERIFIER = re.compile(rf"{KEY_NAME}\+[0-9a-f]{{8}}\+(\S+)")


class TreeHead(NamedTuple):
    """What a note says, whether or not that is genuine."""

    chain: str
    size: int
    root: bytes
    note: str

    @classmethod
    def sign(cls, chain: str, size: int, root: bytes, key: Ed25519PrivateKey) -> Self:
        text = f"{_ORIGIN}{chain}\n{size}\n{_lines([root])}"
        signature = _lines([_key_hint(key.public_key()) + key.sign(text.encode())])
        return cls(chain, size, root, f"{text}\n— {KEY_NAME} {signature}")

    @classmethod
    def read(cls, note: str) -> Self:
        found = _whole(_NOTE, note, "a signed tree head")
        return cls(found[2], int(found[3]), b64decode(found[4]), note)

    @classmethod
    def find_all(cls, text: str) -> list[Self]:
        """Those in a proof, or in a witness's file."""
        return [cls.read(found[0]) for found in _NOTE.finditer(text)]

    def signer(self, keys: Iterable[Ed25519PublicKey]) -> Ed25519PublicKey | None:
        """Signatures by others, such as witnesses, are passed over."""
        text, _, signatures = self.note.rpartition("\n\n")
        by_hint = {_key_hint(key): key for key in keys}
        for _, name, signed in map(str.split, signatures.splitlines()):
            with suppress(KeyError, ValueError, InvalidSignature):
                signature = b64decode(signed, validate=True)
                (key := by_hint[signature[:4]]).verify(signature[4:], f"{text}\n".encode())
                if name == KEY_NAME:
                    return key
        return None


class InclusionProof(NamedTuple):
    leaf: int
    hashes: list[bytes]
    head: TreeHead

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(*_parts(_whole(_INCLUSION, text, "a proof in the form c2sp.org/tlog-proof@v1")))

    def __str__(self) -> str:
        return f"c2sp.org/tlog-proof@v1\nindex {self.leaf}\n{_lines(self.hashes)}\n{self.head.note}"


class ConsistencyProof(NamedTuple):
    """Written as the body of a witness's `add-checkpoint` request."""

    old_size: int
    hashes: list[bytes]
    head: TreeHead

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(*_parts(_whole(_CONSISTENCY, text, "a consistency proof")))

    def __str__(self) -> str:
        return f"old {self.old_size}\n{_lines(self.hashes)}\n{self.head.note}"


def verifier_key(key: Ed25519PublicKey) -> str:
    return f"{KEY_NAME}+{_key_hint(key).hex()}+{b64encode(_ED25519 + key.public_bytes_raw()).decode()}"


def read_verifier_key(line: str) -> Ed25519PublicKey:
    key = Ed25519PublicKey.from_public_bytes(b64decode(_whole(_VERIFIER, line, "a verifier key")[1])[1:])
    if verifier_key(key) != line:
        raise ValueError("It is not a verifier key.")
    return key


def _key_hint(key: Ed25519PublicKey) -> bytes:
    return sha256(f"{KEY_NAME}\n".encode() + _ED25519 + key.public_bytes_raw()).digest()[:4]


def _lines(values: Iterable[bytes]) -> str:
    return "".join(f"{b64encode(value).decode()}\n" for value in values)


def _parts(found: re.Match[str]) -> tuple[int, list[bytes], TreeHead]:
    return int(found[1]), list(map(b64decode, found[2].split())), TreeHead.read(found[3])


def _whole(pattern: re.Pattern[str], text: str, what: str) -> re.Match[str]:
    if (found := pattern.fullmatch(text)) is None:
        raise ValueError(f"It is not {what}.")
    return found

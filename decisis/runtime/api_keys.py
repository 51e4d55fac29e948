"""API keys, each bound to one tenant. Only their hashes are kept, and no message here repeats one."""

import hmac
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import structlog

from infra.settings import HttpSettings
from schemas.errors import Refused, UsageError
from schemas.identity import hash_of
from schemas.toml import NotToml, parse_toml
from stages.common.fields import name

SHORTEST_KEY = 16

_HASH = re.compile(r"sha256:[0-9a-f]{64}")


class Key(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tenant: str
    hash: str
    name: str = ""
    """What the log calls it."""
    rate: Annotated[float, msgspec.Meta(ge=0.001, le=1e9)] | None = None
    burst: Annotated[int, msgspec.Meta(ge=1)] | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: Literal[1]
    keys: list[Key] = []


def new_key(tenant: str) -> tuple[str, Key]:
    """A secret for the caller, and what the server keeps of it."""
    secret = f"dk_{secrets.token_urlsafe(32)}"
    return secret, _checked(Key(tenant, hash_of(secret.encode())), "--new-key")


def find(keys: Sequence[Key], presented: bytes) -> Key | None:
    """Compares with every key, so that the time it takes says nothing of any."""
    given = hash_of(presented)  # a key is random and long, so it needs no slow hash
    matches = [key for key in keys if hmac.compare_digest(key.hash, given)]
    return matches[0] if matches else None


class Keys:
    """The keys in force. A setting that is given but holds no key stops the start, so that a slip opens no server."""

    def __init__(self, settings: HttpSettings) -> None:
        self.required = settings.api_keys is not None or settings.api_keys_file is not None
        self._listed = _from_list(settings.api_keys.get_secret_value()) if settings.api_keys is not None else []
        self._keys = _distinct(self._listed)
        self._path: Path | None = None
        self._content: bytes | None = None
        self._fault: str | None = None
        if settings.api_keys_file is not None:
            path = settings.api_keys_file
            self._load(path, _read(path))
            self._path = path if path.is_file() else None  # a pipe can be read only once

    def current(self) -> Sequence[Key]:
        """The file is read each time, since its dates can miss a change.

        While it is missing or wrong none of its keys counts, for the edit may have been meant to remove any of them.
        """
        if self._path is not None:
            try:
                if (content := _read(self._path)) != self._content:
                    self._load(self._path, content)
                    structlog.get_logger().info("keys file read again", keys=len(self._keys))
            except UsageError as error:
                if str(error) != self._fault:
                    structlog.get_logger().error("no key of the keys file is accepted", cause=str(error))
                self._keys, self._fault = self._listed, str(error)
                self._content = None
        return self._keys

    def _load(self, path: Path, content: bytes) -> None:
        self._keys = _distinct(_from_file(path, content) + self._listed)
        self._content, self._fault = content, None


def _distinct(keys: list[Key]) -> list[Key]:
    if any(count > 1 for count in Counter(key.hash for key in keys).values()):
        raise UsageError("One API key is listed twice. Give each caller and tenant a key of its own.")
    return keys


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the keys file {path}: {error.strerror}.") from None


def _from_file(path: Path, content: bytes) -> list[Key]:
    try:
        keys = msgspec.convert(parse_toml(content), _File).keys
    except (NotToml, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}. It needs `version = 1` and [[keys]] with `tenant` and `hash`.") from None
    if not keys:
        raise UsageError(f"{path} lists no key. Make one with `decisis serve --new-key TENANT`.")
    return [_checked(key, f"{path}, key {number}") for number, key in enumerate(keys, 1)]


def _from_list(listed: str) -> list[Key]:
    entries = enumerate(listed.strip().removesuffix(",").split(","), 1)
    return [_from_entry(entry, f"DECISIS_API_KEYS, entry {number}") for number, entry in entries]


def _from_entry(entry: str, where: str) -> Key:
    tenant, _, key = (part.strip() for part in entry.partition("="))
    if key.startswith("sha256:"):
        return _checked(Key(tenant, key), where)
    if len(key) < SHORTEST_KEY or not (key.isascii() and key.isprintable()):
        raise UsageError(
            f"{where}: write TENANT=KEY, with a key of at least {SHORTEST_KEY} ASCII characters, or "
            "TENANT=sha256:HASH. `decisis serve --new-key TENANT` makes one."
        )
    return _checked(Key(tenant, hash_of(key.encode())), where)


def _checked(key: Key, where: str) -> Key:
    try:
        tenant = name(key.tenant, "the tenant")
    except Refused as refused:
        raise UsageError(f"{where}: {refused}") from None
    if not tenant:
        raise UsageError(f"{where}: the tenant is empty. With a single tenant, name `default`.")
    if not _HASH.fullmatch(key.hash):
        raise UsageError(f"{where}: the hash must be `sha256:` and the 64 lower-case hex digits of the key's SHA-256.")
    return key

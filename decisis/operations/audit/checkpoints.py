"""Checkpoints: the head of every hash chain, as Kafka has it, signed."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.keys import KeyFiles, PublicKeys, key_id
from decisis.operations.audit.selection import trail
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.jsonio import UNREADABLE, dumps
from schemas.trace import GENESIS

if TYPE_CHECKING:
    from infra.kafka.docket import Head


_CATCH_UP_SECONDS = 15
_IN_ORDER = "SELECT payload, key_id, signature FROM checkpoint_log ORDER BY JSONExtractInt(payload, 'signed_ms')"


class SignedHead(msgspec.Struct, frozen=True):
    seq: int
    record_hash: str
    """`seq` and `record_hash` come from Kafka. A chain that Kafka does not know has 0 and the genesis hash."""
    stored: int
    """The highest `seq` that ClickHouse held just before. Lower, the recorder was behind; higher, rows were forged."""


class Statement(msgspec.Struct, frozen=True, tag_field="format", tag="checkpoint/1"):
    signed_ms: Annotated[int, msgspec.Meta(ge=0, le=10**14)]
    heads: dict[str, SignedHead]
    """By chain."""
    rulesets: dict[str, str]
    """By rule-set hash, the `row_hash` of the row that the view `rulesets` showed."""

    @property
    def signed_at(self) -> str:
        return datetime.fromtimestamp(self.signed_ms // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


class Checkpoint(msgspec.Struct, frozen=True):
    """A row of `checkpoint_log`, and a line of an exported file."""

    payload: str
    """A `Statement`, as the very JSON that was signed."""
    key_id: str
    signature: str

    @classmethod
    def sign(cls, statement: Statement, key: Ed25519PrivateKey) -> "Checkpoint":
        payload = dumps(statement)
        return cls(payload.decode(), key_id(key.public_key()), key.sign(payload).hex())

    def statement(self) -> Statement | None:
        """What it says, whether or not that is genuine."""
        try:
            return msgspec.json.decode(self.payload, type=Statement)
        except msgspec.DecodeError:
            return None

    def is_signed_by(self, keys: PublicKeys) -> bool:
        try:
            keys[self.key_id].verify(bytes.fromhex(self.signature), self.payload.encode())
        except (KeyError, ValueError, InvalidSignature):
            return False
        return True


def stored_checkpoints(store: Store) -> Iterator[Checkpoint]:
    return (Checkpoint(**row) for row in store.stream(f"{_IN_ORDER} SETTINGS max_block_size = 256"))


def latest(store: Store) -> Checkpoint | None:
    return next((Checkpoint(**row) for row in store.rows(f"{_IN_ORDER} DESC LIMIT 1")), None)


def read_exported(path: Path) -> list[Checkpoint]:
    try:
        found = msgspec.json.Decoder(Checkpoint).decode_lines(path.read_bytes())
    except UNREADABLE as error:
        raise UsageError(
            f"{path} is not a file of checkpoints, as `decisis audit checkpoint` writes: {error}"
        ) from None
    if not found:
        raise UsageError(f"{path} holds no checkpoint.")
    return found


def append_exported(path: Path, checkpoint: Checkpoint) -> None:
    if path.is_file() and path.stat().st_size:
        read_exported(path)  # never append to a file of another kind
    with path.open("ab") as file:
        file.write(dumps(checkpoint) + b"\n")
        file.flush()
        os.fsync(file.fileno())


def trusted(
    settings: Settings, public_key: Path | None, exported: Sequence[Path] = ()
) -> tuple[PublicKeys, list[Checkpoint]]:
    """What an auditor holds apart from the store. The keys are this machine's, unless a file is given."""
    keys = KeyFiles.of(settings.home).public_keys(public_key)
    return keys, [checkpoint for path in exported for checkpoint in read_exported(path)]


def export(actor: Actor, settings: Settings, public_key: Path | None) -> tuple[Checkpoint, Statement | None, bool]:
    """A new checkpoint where the signing key is kept, or else the latest.

    With it come its statement, unless that is not genuine, and whether there was a key to check it with.
    """
    authorize(actor, Permission.HOST)
    if (found := sign_if_key_is_here(settings) or latest(trail(settings))) is None:
        raise UsageError("No checkpoint is stored yet. The sweeper signs one each minute.")
    keys, _ = trusted(settings, public_key)
    return found, found.statement() if not keys or found.is_signed_by(keys) else None, bool(keys)


def sign_if_key_is_here(settings: Settings) -> Checkpoint | None:
    """A key from another installation, such as a local stack, must not sign here."""
    last, files = latest(trail(settings)), KeyFiles.of(settings.home)
    holds_key = last is None or (files.signing.exists() and last.key_id in files.public_keys())
    if holds_key and settings.kafka and settings.clickhouse_url:
        return sign_and_store(settings, patience=_CATCH_UP_SECONDS)
    return None


def sign_and_store(settings: Settings, patience: float = 0) -> Checkpoint:
    """Sign the present heads, or return the last checkpoint if it says the same. The first call makes the key.

    With `patience`, in seconds, first wait for the recorder to store what is decided by now, so that the checkpoint
    can show any cut in it.
    """
    from infra.kafka.docket import heads

    store, deadline = Store.writer(settings), time.monotonic() + patience
    for head in heads(settings) if patience else ():
        while last_stored(store).get(head.chain, 0) < head.seq and time.monotonic() < deadline:
            time.sleep(0.2)
    return sign_heads(store, KeyFiles.of(settings.home), lambda: heads(settings))


def refuse_lost_key(files: KeyFiles, last: Checkpoint | None) -> None:
    if last is not None and not files.signing.exists():
        raise UsageError(
            f"Checkpoints were signed with key {last.key_id}, but {files.signing} does not exist. Set "
            "DECISIS_SIGNING_KEY_FILE or, if the key is lost, run `decisis audit key --rotate`."
        )


def sign_heads(store: Store, files: KeyFiles, read_heads: Callable[[], Iterable["Head"]]) -> Checkpoint:
    last = latest(store)
    refuse_lost_key(files, last)
    if not files.signing.exists():
        files.generate()
    key = files.signing_key()

    # ClickHouse is read first. Whatever it rightly holds by then has committed in Kafka, and so is within the heads.
    stored = last_stored(store)
    shown = store.rows("SELECT hash, argMin(row_hash, (stored_ms, row_hash)) AS shown FROM ruleset_log GROUP BY hash")
    signed = {chain: SignedHead(0, GENESIS, seq) for chain, seq in stored.items()}
    signed |= {h.chain: SignedHead(h.seq, h.record_hash, stored.get(h.chain, 0)) for h in read_heads()}
    statement = Statement(
        time.time_ns() // 1_000_000, dict(sorted(signed.items())), dict(sorted((r["hash"], r["shown"]) for r in shown))
    )

    if last is not None and last.is_signed_by({key_id(key.public_key()): key.public_key()}):
        before = last.statement()
        if before is not None and (before.heads, before.rulesets) == (statement.heads, statement.rulesets):
            return last
    checkpoint = Checkpoint.sign(statement, key)
    store.insert_checkpoint(dumps(checkpoint))
    return checkpoint


def last_stored(store: Store) -> dict[str, int]:
    rows = store.rows(f"SELECT chain, max(seq) AS last FROM {PLACES} GROUP BY chain")
    return {row["chain"]: row["last"] for row in rows}

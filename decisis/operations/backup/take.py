"""Taking a backup while the workers run. Each part is read before those that it refers to, so none is left dangling."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.checkpoints import last_stored
from decisis.operations.backup.folder import CONTROL, STUBS, ControlRecord, Folder, Manifest
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import not_erased
from infra.kafka import docket
from infra.kafka.reader import Reader
from infra.settings import Settings
from schemas.errors import Unavailable
from schemas.jsonio import dumps

_ERASURES = "SELECT uniqExact(erasure_id) FROM stub_log"


def take(
    actor: Actor, settings: Settings, path: Path, timeout: float = 60, advance: Callable[[int], object] = int
) -> Manifest:
    authorize(actor, Permission.HOST)
    store, folder, started = Store.auditor(settings), Folder(path), datetime.now(UTC)

    def rows(table: str, where: str = "1") -> Iterator[bytes]:
        for row in store.stream(f"SELECT * FROM {table} WHERE {where} SETTINGS max_block_size = 256"):
            advance(1)
            yield dumps(row)

    with Reader(settings) as reader:
        reader.topics.check()
        folder.create()
        while True:  # again, if an erasure took rows whose stubs came too late for it
            erasures = store.rows(_ERASURES)
            parts = {STUBS: folder.write(STUBS, rows(STUBS))}
            parts["checkpoint_log"] = folder.write("checkpoint_log", rows("checkpoint_log"))
            heads = docket.heads(settings)
            _await_stored(store, heads, timeout)
            parts["trace_log"] = folder.write("trace_log", rows("trace_log", not_erased(store.database)))
            if store.rows(_ERASURES) == erasures:
                break
        parts[CONTROL] = folder.write(CONTROL, map(dumps, control_records(reader)))
        parts["ruleset_log"] = folder.write("ruleset_log", rows("ruleset_log"))
        partitions = heads[0].partitions if heads else len(reader.topics.partitions("docket"))
    manifest = Manifest(
        settings.namespace, started, partitions, [head.chain for head in heads], parts, folder.encryption
    )
    folder.seal(manifest)
    return manifest


def control_records(reader: Reader) -> list[ControlRecord]:
    return [ControlRecord(message.key(), message.value()) for message in reader.read("control")]


def _await_stored(store: Store, heads: list[docket.Head], timeout: float) -> None:
    """So that the backup has every record that its checkpoints sign, and every decision published before it began."""
    deadline = time.monotonic() + timeout
    while True:
        last = last_stored(store)
        if not (behind := sum(max(0, head.seq - last.get(head.chain, 0)) for head in heads)):
            return
        if time.monotonic() >= deadline:
            raise Unavailable(
                f"The recorder has yet to store {behind} records, so the backup was not finished. See `decisis status`."
            )
        time.sleep(0.2)

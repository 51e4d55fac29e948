"""Restoring whichever of ClickHouse and Kafka was lost. It only adds what is missing, so it is safe to repeat.

ClickHouse    gets the stubs of the backup and of the topic `erasures`, then the backup's rows and those of the topic
              `traces`, but for any that has a stub
erasures      gets those that only ClickHouse has, if Kafka was lost
control       gets the backup's events that it lacks, then the later rollout steps that ClickHouse has on record
docket        is worked out from ClickHouse, with the head of each chain, so that the chains go on unbroken
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.checkpoints import latest
from decisis.operations.audit.erasure import removal
from decisis.operations.backup.folder import CONTROL, STUBS, TABLES, ControlRecord, Folder
from decisis.operations.backup.take import control_records
from decisis.operations.rollout.service import RolloutService
from decisis.runtime.rollout_state import RECORDED_AS, State
from decisis.runtime.topology import CONSUMERS
from infra.clickhouse import migrations
from infra.clickhouse.eraser import Eraser
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES
from infra.kafka import client, docket, erasures
from infra.kafka.client import Output
from infra.kafka.creation import create_topics
from infra.kafka.docket import HEAD_KEY, Entry, Head, attempt_key, duplicate_key
from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.local.software import Say, quiet
from infra.local.stack import LocalStack
from infra.redis.tracker import Tracker
from infra.settings import Settings
from schemas.erasure import Erasure
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import dumps
from schemas.trace import Action

_BATCH_BYTES = 8 * 1024 * 1024
_DELETION_SECONDS = 3600

_CHAINS = f"""
SELECT chain, max(seq) AS last, argMax(record_hash, seq) AS hash, argMax(recorded_ms, seq) AS ms,
    groupBitmap(seq) AS records
FROM {PLACES} GROUP BY chain
"""
_ENTRIES = """
SELECT toString(kind), trace_id, request_hash, receipt, if(kind = 'action', JSONExtractString(body, 'action_id'), ''),
    if(kind = 'dead_letter', JSONExtractUInt(body, 'attempt'), 0),
    if(kind = 'decision' AND position(body, '"lineage"') > 0 AND NOT JSONHas(body, 'review'), request_id, '')
FROM trace_log FINAL WHERE chain = {chain:String}
UNION ALL
SELECT toString(kind), trace_id, request_hash, receipt, action_id, attempt, ''
FROM stub_log FINAL WHERE chain = {chain:String}
"""
_STEPS = """
SELECT body FROM trace_log WHERE kind = 'action' AND JSONExtractString(body, 'action') IN {actions:Array(String)}
"""
_START_AFRESH = "Delete this namespace's topics, and restore again (docs/runbook.md)."


@dataclass(frozen=True)
class Restored:
    records: int
    """How many ClickHouse now holds, with those that it holds a stub of."""
    control_events: int
    docket_entries: int
    """These two count what was written."""
    missing_records: int
    """Chained, but in neither the backup nor the topic `traces`."""
    missing_rulesets: list[str]
    """Published since the backup. Only their packs can bring them back."""
    missing_steps: list[str]
    """Rollout steps that are on record, but do not fit the control log."""
    unfinished_erasures: int
    """Those of which ClickHouse already had a row, and still has it."""


def restore(
    actor: Actor, settings: Settings, path: Path, advance: Callable[[int], object] = int, say: Say = quiet
) -> Restored:
    authorize(actor, Permission.HOST)
    folder = Folder(path)
    manifest = folder.checked()
    if settings.kafka is None:  # only the servers: `up` would also migrate, and so begin a new system
        LocalStack(settings.home).start(say)
        settings = Settings.load()
    if manifest.namespace != settings.namespace:
        raise UsageError(f"The backup is of {manifest.namespace!r}, and DECISIS_NAMESPACE is {settings.namespace!r}.")
    settings = settings.replace(partitions=manifest.partitions)
    store = Store.writer(settings)
    with Reader(settings) as reader:
        _patiently(lambda: _refuse_running_workers(Groups(settings, reader)))
        create_topics(settings, restoring=True)
        _patiently(lambda: [reader.bounds(topic) for topic in ("docket", "control", "traces", "erasures")])
        reader.topics.check()
        if (partitions := len(reader.topics.partitions("docket"))) != manifest.partitions:
            raise UsageError(f"The docket had {manifest.partitions} partitions, and has {partitions}. {_START_AFRESH}")
        events = _control_to_add(reader, folder)
        heads = {head.chain: head for head in docket.heads(settings)}
        migrations.migrate(settings)
        _refuse_mixture({*manifest.chains, *heads, *_stored_heads(store, partitions)[0]})
        for batch in _batches(folder.read(STUBS) if STUBS in manifest.parts else ()):
            store.insert(STUBS, batch)
        announced = _apply_erasures(reader, store)
        for table in TABLES:
            insert = store.insert_records if table == "trace_log" else partial(store.insert, table)
            for batch in _batches(folder.read(table)):
                insert(batch)
                advance(len(batch))
        _refuse_older_docket(reader, heads, _stored_heads(store, partitions)[0])
        for batch in _batches(message.value() or b"" for message in reader.read("traces")):
            store.insert_records(batch)
            advance(len(batch))
        stored, records = _stored_heads(store, partitions)
        producer = client.producer(settings)
        control, topic = reader.topics.name("control"), reader.topics.name("docket")
        for event in events:  # one by one, so that a failure leaves no hole
            client.deliver_all(producer, [Output(control, event.key, event.value, partition=0)])
        with RolloutService(actor, settings) as service:
            state = service.state
        later, misfits = state.catch_up(_recorded_steps(store))
        for step in later:
            client.deliver_all(producer, [Output(control, step.kind, dumps(step), partition=0)])
        if stored.keys() - heads.keys():  # otherwise Kafka is the better witness
            for erasure in _stored_erasures(store, announced):
                client.deliver_all(producer, [erasures.message(reader.topics, erasure)])
        entries = 0
        for head in (head for head in stored.values() if head.chain not in heads):
            for outputs in _docket_entries(store, head, topic):
                entries += len(client.deliver_all(producer, outputs))
                advance(len(outputs))
            # Last, so that a partition with a head is whole.
            client.deliver_all(producer, [Output(topic, HEAD_KEY, dumps(head), partition=_partition(head.chain))])
    Tracker(settings).start_over()
    if removal.unfinished(store, None) and settings.clickhouse_eraser_url:
        removal.finish(settings, Eraser.of(settings), None, _DELETION_SECONDS)
    unfinished = len(set[str]().union(*removal.unfinished(store, None).values()))
    missing = sum(head.seq for head in (stored | heads).values()) - records
    steps = [f"{each.action} of {each.program} by {each.operator} at {each.at:%F %T} UTC" for each in misfits]
    rulesets = _missing_rulesets(state, store)
    return Restored(records, len(events) + len(later), entries, max(0, missing), rulesets, steps, unfinished)


def _apply_erasures(reader: Reader, store: Store) -> set[str]:
    """Returns the ids of those on the topic."""
    announced = set()
    for erasure in erasures.erasures(reader):
        store.insert_stubs(erasure.stubs)
        if erasure.checkpoint:
            store.insert_checkpoint(dumps(erasure.checkpoint))
        announced.add(erasure.stubs[0].erasure_id)
    return announced


def _stored_erasures(store: Store, besides: set[str]) -> Iterator[Erasure]:
    checkpoint = latest(store)
    for row in store.rows("SELECT DISTINCT erasure_id FROM stub_log"):
        if row["erasure_id"] not in besides:
            stubs = list(dict.fromkeys(store.stubs_by("erasure_id", [row["erasure_id"]])))
            yield Erasure(stubs, msgspec.structs.asdict(checkpoint) if checkpoint else None)


def _refuse_running_workers(groups: Groups) -> None:
    if running := [name for name, members in groups.members(list(dict(CONSUMERS))).items() if members]:
        raise UsageError(f"Stop the workers first. These are running: {', '.join(running)}.")


def _patiently(ask: Callable[[], object]) -> None:
    """A new cluster takes a while to serve its first group, and a new topic its partitions."""
    deadline = time.monotonic() + 60
    while True:
        try:
            ask()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
        else:
            return


def _control_to_add(reader: Reader, folder: Folder) -> list[ControlRecord]:
    saved = [msgspec.json.decode(line, type=ControlRecord) for line in folder.read(CONTROL)]
    present = control_records(reader)
    if present[: len(saved)] != saved[: len(present)]:
        raise UsageError(f"{reader.topics.name('control')} has another history than the backup. {_START_AFRESH}")
    return saved[len(present) :]


def _recorded_steps(store: Store) -> list[Action]:
    return [msgspec.json.decode(row["body"], type=Action) for row in store.rows(_STEPS, {"actions": [*RECORDED_AS]})]


def _stored_heads(store: Store, partitions: int) -> tuple[dict[str, Head], int]:
    """By chain; and the number of records."""
    rows = store.rows(_CHAINS)
    heads = {row["chain"]: Head(row["chain"], row["last"], row["hash"], row["ms"], partitions) for row in rows}
    return heads, sum(row["records"] for row in rows)


def _refuse_mixture(chains: set[str]) -> None:
    if len(chains) != len(set(map(_partition, chains))):
        raise UsageError("Kafka, ClickHouse and the backup are not all of one system: a partition has two chains.")


def _refuse_older_docket(reader: Reader, heads: dict[str, Head], stored: dict[str, Head]) -> None:
    """A Kafka that went back in time would also give out receipts again, so it cannot be topped up."""
    topic_id = reader.topics.ids(["docket"])["docket"]
    for chain, last in stored.items():
        if heads[chain].seq < last.seq if chain in heads else chain.startswith(topic_id):
            raise UsageError(f"Kafka is older than ClickHouse, and would decide requests again. {_START_AFRESH}")


def _docket_entries(store: Store, head: Head, topic: str) -> Iterator[list[Output]]:
    with store.table(_ENTRIES, {"chain": head.chain}) as (_, rows):
        outputs = []
        for kind, trace_id, request_hash, receipt, action_id, attempt, amendment in rows:
            key = trace_id if kind == "decision" else attempt_key(receipt, attempt)
            entry = Entry(request_hash, receipt, amendment)
            if kind == "action":
                key, entry = f"action:{action_id}", Entry("", "")
            outputs.append(Output(topic, key, dumps(entry), partition=_partition(head.chain)))
            if kind == "duplicate":
                outputs.append(outputs[-1]._replace(key=duplicate_key(receipt)))
            if len(outputs) >= 10_000:
                yield outputs
                outputs = []
        yield outputs


def _partition(chain: str) -> int:
    return int(chain.rpartition(":")[2])


def _missing_rulesets(state: State, store: Store) -> list[str]:
    stored = {row["hash"] for row in store.rows("SELECT hash FROM ruleset_log")}
    published = [ref for versions in state.published.values() for ref in versions.values()]
    return [f"{ref['name']} {ref['version']}" for ref in published if ref["hash"] not in stored]


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        if (size := size + len(line)) >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

"""What an erasure waits for. Each wait raises `Unavailable` after `timeout` seconds."""

import time
from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

from decisis.operations.audit.checkpoints import Checkpoint, last_stored, latest, sign_if_key_is_here
from decisis.runtime.topology import CONSUMERS
from infra.clickhouse.store import Store, in_batches
from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.settings import Settings
from schemas.errors import Unavailable
from schemas.trace import Record

T = TypeVar("T")

AGAIN = "Run the command again to go on."


def until(look: Callable[[], T | None], timeout: float, what: str, advice: str = AGAIN) -> T:
    """The first true value that `look` gives."""
    deadline, pause = time.monotonic() + timeout, 0.05
    while not (found := look()):
        if time.monotonic() > deadline:
            raise Unavailable(f"Waited {timeout:g} s for {what}. See `decisis status`. {advice}")
        time.sleep(pause)
        pause = min(pause * 1.3, 1)
    return found


def drained(settings: Settings, timeout: float) -> None:
    """Until all that is on its way now is stored. Looking in the order of flow, it misses nothing that moves."""
    with Reader(settings) as reader:
        groups = Groups(settings, reader)

        def has_passed(group: str, topic: str, ends: dict[int, int]) -> bool:
            spans = {p: (start, ends.get(p, 0)) for p, (start, _) in groups.unread(group, topic).items()}
            return next(reader.read(topic, spans), None) is None  # what is left may be only markers of transactions

        for group, topic in CONSUMERS:
            ends = {partition: end for partition, (_, end) in reader.bounds(topic).items()}
            until(partial(has_passed, group, topic, ends), timeout, f"the worker {group} to finish what it has")


def stored(store: Store, action_ids: Collection[str], timeout: float, advice: str = AGAIN) -> dict[str, Record]:
    """The records of actions that concern no request, by id."""
    found: dict[str, Record] = {}

    def are_all_there() -> bool:
        for some in in_batches(each for each in action_ids if each not in found):
            records = store.records("trace_id IN {keys:Array(String)} AND kind = 'action'", some)
            found.update((record.trace_id, record) for record in records)
        return len(found) == len(action_ids)

    until(are_all_there, timeout, "the workers to store the action", advice)
    return found


def signed(settings: Settings, store: Store, records: Collection[Record], timeout: float) -> Checkpoint:
    """A checkpoint that covers the records, once ClickHouse holds all the links between them and it."""

    def covering() -> tuple[Checkpoint, dict[str, int]] | None:
        checkpoint = sign_if_key_is_here(settings) or latest(store)
        statement = checkpoint and checkpoint.statement()
        heads = {chain: head.seq for chain, head in statement.heads.items()} if statement else {}
        return (checkpoint, heads) if checkpoint and all(r.seq <= heads.get(r.chain, 0) for r in records) else None

    checkpoint, heads = until(covering, timeout, "the sweeper to sign a checkpoint")

    def is_linked() -> bool:
        last = last_stored(store)
        return all(last.get(record.chain, 0) >= heads[record.chain] for record in records)

    until(is_linked, timeout, "the recorder to store what was signed")
    return checkpoint

"""The sweeper looks at each trace that has been open too long.

    a topic still holds it       slow: leave it
    ClickHouse has it, or a stub only its closing was missed: close it
    `traces` has it              decided but not stored: copy it again
    otherwise                    lost: send it in again, a bounded number of times, then give up loudly

Each remedy is safe to repeat, and safe if the trace was only slow, since the registrar admits one decision.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec
import structlog

from decisis.operations import actions
from decisis.operations.access import Actor
from decisis.operations.completeness.in_flight import InFlightScanner, receipt_in, trace_id_of
from decisis.operations.completeness.reconcile import standings
from decisis.operations.submit import standing
from infra.clickhouse.store import Store
from infra.kafka import client, origins
from infra.redis.tracker import Mark, Overdue, Tracker
from infra.settings import Settings
from infra.telemetry import metrics
from schemas.envelope import Origin
from schemas.trace import Letter, Record

REMEDIES = ("copied", "redriven", "abandoned")

_MOST_PER_SWEEP = 10_000
_CLOCK_SKEW_MS = 600_000


class Sweeper:
    def __init__(self, settings: Settings, scanner: InFlightScanner, store: Store, tracker: Tracker) -> None:
        self._settings = settings
        self._scanner = scanner
        self._store = store
        self._tracker = tracker
        self._log = structlog.get_logger(worker="sweeper")

    def sweep(self) -> None:
        self._rebuild_if_wiped()
        overdue = self._tracker.overdue(self._settings.overdue_seconds, _MOST_PER_SWEEP)
        if not overdue:
            return
        unfinished = self._scanner.unfinished()
        resting = [entry for entry in overdue if not unfinished.waiting_for(entry.mark.receipt)]
        stored = standing(self._store.by_receipts(entry.mark.receipt for entry in resting))
        settled = {entry for entry in resting if _settles(stored.get(entry.mark.receipt), entry.mark)}
        erased = {stub.receipt for stub in self._store.stubs_by("receipt", (entry.mark.receipt for entry in resting))}
        settled |= {entry for entry in resting if entry.mark.receipt in erased}
        self._tracker.close([entry.mark for entry in settled])
        if lost := [entry for entry in resting if entry not in settled]:
            self._redrive(self._copy_again(lost), stored)

    def _rebuild_if_wiped(self) -> None:
        token = self._tracker.begin_rebuild()
        if token is None:
            return
        found = standings(self._scanner, self._store)
        unstored = (
            (Mark(trace_id_of(origin), origin.receipt), origin.received_at, where)
            for _, origin, where in found
            if origin and where in ("in_flight", "lost")
        )
        opened = 0
        while chunk := list(islice(unstored, 1000)):
            oldest_ms = int(min(at for _, at, _ in chunk).timestamp() * 1000)
            self._tracker.open([mark for mark, _, where in chunk if where == "in_flight"], oldest_ms)
            # ClickHouse may have lost a row after it was closed.
            self._tracker.open([mark for mark, _, where in chunk if where == "lost"], oldest_ms, even_if_closed=True)
            opened += len(chunk)
        self._tracker.end_rebuild(token)
        self._log.info("rebuilt the open traces from Kafka and ClickHouse", opened=opened)

    def _copy_again(self, lost: Sequence[Overdue]) -> list[Overdue]:
        """Returns those that `traces` does not have either."""
        wanted, reader = {entry.mark.receipt: entry for entry in lost}, self._scanner.reader
        spans = reader.since("traces", max(0, min(entry.opened_ms for entry in lost) - _CLOCK_SKEW_MS))
        lines = (message.value() or b"" for message in reader.read("traces", spans) if receipt_in(message) in wanted)
        copied = set()
        while batch := list(islice(lines, 1000)):
            self._store.insert_records(batch)
            records = (msgspec.json.decode(line, type=Record) for line in batch)
            copied |= {wanted[record.receipt] for record in records if _settles(record, wanted[record.receipt].mark)}
        self._tracker.close([entry.mark for entry in copied])
        self._report("copied", copied)
        return [entry for entry in lost if entry not in copied]

    def _redrive(self, lost: Sequence[Overdue], stored: dict[str, Record]) -> None:
        topics = self._scanner.reader.topics
        outputs, redriven, abandoned = [], [], []
        for entry in lost:
            mark = entry.mark
            origin = self._source(mark, stored.get(mark.receipt)) if entry.redrives < self._settings.redrives else None
            if origin is None:
                abandoned.append(entry)
                continue
            done = actions.action("redrive", Actor("sweeper"), trace_id=mark.trace_id, receipt=mark.receipt)
            again = msgspec.structs.replace(origin, attempt=mark.attempt + 1)
            outputs += [origins.replay(topics, again), actions.message(topics, done)]
            redriven.append(entry)
        if outputs:
            client.deliver_all(client.producer(self._settings), outputs)
        self._tracker.note_redrives([entry.mark for entry in redriven])
        self._tracker.abandon([entry.mark for entry in abandoned])
        self._report("redriven", redriven)
        self._report("abandoned", abandoned)

    def _source(self, mark: Mark, record: Record | None) -> Origin | None:
        """A lost replay goes again from its dead letter, and anything else from the topic on which it came."""
        if record is None:
            return self._scanner.original(mark.receipt)
        return msgspec.json.decode(record.body, type=Letter).origin(mark.receipt)

    def _report(self, remedy: str, entries: Iterable[Overdue]) -> None:
        for entry in entries:
            metrics.LOST.labels(remedy).inc()
            self._log.error("lost trace", trace_id=entry.mark.trace_id, receipt=entry.mark.receipt, remedy=remedy)


def _settles(record: Record | None, mark: Mark) -> bool:
    """The dead letter of an earlier attempt says nothing of this one."""
    if record is None:
        return False
    return record.kind != "dead_letter" or msgspec.json.decode(record.body, type=Letter).attempt >= mark.attempt

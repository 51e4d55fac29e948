"""Proof that intake = decisions + duplicates + dead letters + erased + in flight, from Kafka and ClickHouse."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.completeness import losses
from decisis.operations.completeness.in_flight import InFlightScanner, InFlightSnapshot, trace_id_of
from decisis.operations.filters import epoch_ms
from decisis.runtime.topology import CONSUMERS
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES
from infra.kafka.origins import locate, receipt
from infra.kafka.reader import OpenTransaction, Reader, place
from infra.kafka.topics import ENTRANCES
from infra.redis.tracker import Tracker
from infra.settings import Settings
from schemas.envelope import Origin

_STANDINGS = f"""
SELECT
    toUInt64(substring(receipt, length({{prefix:String}}) + 1)) AS at,
    max((indexOf(['dead_letter', 'duplicate', 'decision'], toString(kind)), erased)) AS best,
    if(best.2, 0, best.1) AS standing
FROM {PLACES}
WHERE kind != 'action' AND startsWith(receipt, {{prefix:String}})
GROUP BY at HAVING at >= {{start:UInt64}} AND at < {{end:UInt64}}
ORDER BY at
"""
_COLUMN = {0: "erased", 1: "dead_letters", 2: "duplicates", 3: "decisions"}

_MISMATCHED_TRACES = f"""
SELECT trace_id, uniqExactIf(record_hash, kind = 'decision') AS decisions
FROM {PLACES}
WHERE kind IN ('decision', 'duplicate')
GROUP BY trace_id HAVING decisions != 1 AND max(recorded_ms) >= {{since:Int64}}
ORDER BY trace_id
"""


@dataclass(frozen=True)
class Discrepancy:
    kind: str
    """`lost`, `deleted_unread`, `never_received`, `decided_twice`, `published_twice` or `decision_missing`."""
    receipt: str = ""
    trace_id: str = ""


@dataclass
class Account:
    intake: int = 0
    decisions: int = 0
    duplicates: int = 0
    dead_letters: int = 0
    erased: int = 0
    in_flight: int = 0
    lost: int = 0
    aged_out: int = 0
    """Offsets that Kafka has already deleted. Nothing is proved of them."""
    exceptions: list[Discrepancy] = field(default_factory=list)
    remade_topics: list[str] = field(default_factory=list)
    """The old ids of topics that were deleted and made again. Their unread records may have gone."""
    open_transactions: list[OpenTransaction] = field(default_factory=list)
    """On the entrances. The records in them and behind them count as in flight."""


def standings(scanner: InFlightScanner, store: Store, since_ms: int = 0) -> Iterator[tuple[str, Origin | None, str]]:
    """Each receipt, its record, and one of: a column of `Account`, `unparsed`, `lost` or `never_received`.

    Kafka and ClickHouse are both read in the order of offsets, so memory does not grow with the number of records.
    """
    reader, ids = scanner.reader, scanner.reader.topics.ids(ENTRANCES)
    spans = {topic: reader.since(topic, since_ms) if since_ms else reader.bounds(topic) for topic in ENTRANCES}
    unfinished = scanner.unfinished()
    for topic in ENTRANCES:
        for partition, (start, end) in spans[topic].items():
            if start == end:
                continue
            prefix = receipt(ids[topic], partition, 0).removesuffix("0")
            rows = store.stream(_STANDINGS, {"prefix": prefix, "start": start, "end": end})
            row = next(rows, None)
            for message, origin in scanner.origins(topic, {partition: (start, end)}):
                offset = place(message)[2]
                while row and row["at"] < offset:
                    yield f"{prefix}{row['at']}", None, "never_received"
                    row = next(rows, None)
                if row and row["at"] == offset:
                    yield origin.receipt, origin, _COLUMN[row["standing"]]
                    row = next(rows, None)
                elif origin.receipt == f"{prefix}{offset}":  # otherwise a replay, which counts where it first came
                    yield origin.receipt, origin, _unstored(unfinished, origin.receipt)
            while row:
                yield f"{prefix}{row['at']}", None, "never_received"
                row = next(rows, None)


def _unstored(unfinished: InFlightSnapshot, key: str) -> str:
    return "in_flight" if key in unfinished.inside else "unparsed" if unfinished.waiting_for(key) else "lost"


def reconcile(
    actor: Actor, settings: Settings, since: str | None, recover: bool, advance: Callable[[int], object]
) -> Account:
    """With `recover`, the sweeper is told to look for whatever is lost."""
    authorize(actor, Permission.HOST)
    since_ms = max(0, epoch_ms(since, "--since")) if since else 0
    with Reader(settings) as reader:
        account = account_for(InFlightScanner(settings, reader), Store.auditor(settings), since_ms, advance)
    if recover and account.exceptions:
        Tracker(settings).start_over()
    return account


def account_for(
    scanner: InFlightScanner, store: Store, since_ms: int = 0, advance: Callable[[int], object] = int
) -> Account:
    counts: Counter[str] = Counter()
    exceptions = []
    for key, origin, standing in standings(scanner, store, since_ms):
        counts["intake"] += origin is not None
        if standing in ("lost", "never_received"):
            exceptions.append(Discrepancy(standing, key, trace_id_of(origin) if origin else ""))
        if origin is not None:
            counts["in_flight" if standing == "unparsed" else standing] += 1
        advance(1)
    # A chain is stored in order, so a duplicate is never there before its decision.
    for row in store.stream(_MISMATCHED_TRACES, {"since": since_ms}):
        exceptions.append(Discrepancy("decided_twice" if row["decisions"] else "decision_missing", "", row["trace_id"]))
    exceptions.extend(_published_twice(scanner, since_ms))
    reader, ids = scanner.reader, scanner.reader.topics.ids(ENTRANCES)
    aged_out = 0
    firsts: dict[tuple[str, int], int] = {}
    for group, topic in (pair for pair in CONSUMERS if pair[1] in ENTRANCES):
        bounds = reader.bounds(topic)
        starts = reader.since(topic, since_ms) if since_ms else bounds
        committed = reader.committed(group, topic)
        for partition, (first, _) in bounds.items():
            firsts[ids[topic], partition] = first
            if starts[partition][0] == first:
                aged_out += first
                exceptions.extend(_deleted_unread(store, ids[topic], partition, committed[partition], first))
    exceptions = [e for e in exceptions if e.kind != "never_received" or not _is_deleted(e.receipt, firsts)]
    for gap in losses.accepted_gaps(scanner, store, since_ms):  # after the offsets, which move only once it is sent
        if gap["topic"] in ENTRANCES:
            exceptions += _deleted_unread(store, gap["topic_id"], gap["partition"], gap["first"], gap["last"] + 1)
    return Account(
        **counts,
        aged_out=aged_out,
        exceptions=list(dict.fromkeys(exceptions)),
        remade_topics=losses.remade_topics(reader.topics, store, since_ms),
        open_transactions=[each for topic in ENTRANCES for each in reader.open_transactions(topic)],
    )


def _is_deleted(key: str, firsts: dict[tuple[str, int], int]) -> bool:
    """Retention goes on while the topic is read."""
    topic_id, partition, offset = locate(key)
    return offset < firsts.get((topic_id, partition), 0)


def _deleted_unread(store: Store, topic_id: str, partition: int, committed: int, first: int) -> Iterator[Discrepancy]:
    if committed < first:
        prefix = receipt(topic_id, partition, 0).removesuffix("0")
        stored = {row["at"] for row in store.stream(_STANDINGS, {"prefix": prefix, "start": committed, "end": first})}
        yield from (
            Discrepancy("deleted_unread", f"{prefix}{at}") for at in range(committed, first) if at not in stored
        )


def _published_twice(scanner: InFlightScanner, since_ms: int) -> Iterator[Discrepancy]:
    for partition, span in scanner.reader.since("decisions", since_ms).items():
        seen: set[bytes] = set()  # a key has one partition
        for message in scanner.reader.read_at_once("decisions", {partition: span}, behind=False):
            key = message.key() or b""
            if key in seen:
                yield Discrepancy("published_twice", trace_id=key.decode(errors="replace"))
            seen.add(key)

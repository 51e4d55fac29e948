"""Whether ClickHouse has a result for a record that a worker may be reading again, long after its first time.

The docket settles repeats, but only those that reach its partition for their `trace_id`, and the first release noted no
refusal there. A receipt is the same however its record is read, so this holds for what any release made of it.
A result that was erased counts too, since its stub keeps the receipt. So does one that is still on `traces`.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import msgspec
from confluent_kafka import Message

from decisis.workers.envelopes import EnvelopeReader
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES
from infra.kafka.groups import Groups
from infra.kafka.origins import OriginReader, locate, receipt
from infra.kafka.reader import Reader
from infra.kafka.topics import ENTRANCES, Topics
from infra.settings import Settings
from schemas.envelope import Origin
from schemas.jsonio import UNREADABLE
from schemas.trace import Action, Letter, Record

_decode_record = msgspec.json.Decoder(Record).decode

_STRETCH = 100_000
"""Offsets that one query asks about. It reads every receipt in the table, however few it finds."""

_OFFSETS = f"""
SELECT DISTINCT toUInt64OrZero(substring(receipt, length({{prefix:String}}) + 1)) AS at FROM {PLACES}
WHERE kind != 'action' AND startsWith(receipt, {{prefix:String}}) AND at >= {{start:UInt64}} AND at < {{end:UInt64}}
"""
_LAST_ATTEMPT = f"""
SELECT max(kind != 'dead_letter' OR erased) AS resolved, max(attempt) AS last FROM {PLACES}
WHERE kind != 'action' AND receipt = {{receipt:String}}
"""


class StoredResults:
    def __init__(self, settings: Settings, store: Store, names: Sequence[str]) -> None:
        """`names` are the topics that the worker reads."""
        topics = Topics(settings)
        self._settings = settings
        self._store = store
        self._entrances = {topics.name(name) for name in names if name in ENTRANCES}
        self._origin_reader = OriginReader(topics, names)
        self._envelopes = EnvelopeReader("", self._origin_reader, takes_actions=True)
        self._stored = lru_cache(maxsize=256)(self._read_stretch)

    def has_result(self, message: Message) -> bool:
        if (origin := self._origin_of(message)) is None:
            return False
        if self._unstored.get(origin.receipt, -1) >= origin.attempt:  # first, since a record moves on to ClickHouse
            return True
        topic_id, partition, offset = locate(origin.receipt)
        stretch, place = divmod(offset, _STRETCH)
        if not self._stored(topic_id, partition, stretch)[place]:
            return False
        return not origin.attempt or self._has_result_of_replay(origin)

    def forget(self) -> None:
        self._stored.cache_clear()
        self._origin_reader.forget()

    @cached_property
    def _unstored(self) -> dict[str, float]:
        """The last attempt with a result, for each receipt whose refusal or duplicate waits for the recorder.

        Read once: registrars are upgraded before the stages, so every later one is in the docket.
        """
        last: dict[str, float] = {}
        with Reader(self._settings) as reader:
            for message in reader.read("traces", Groups(self._settings, reader).unread("recorder", "traces")):
                with suppress(*UNREADABLE):  # no registrar wrote it
                    record = _decode_record(message.value() or b"")
                    if record.kind == "duplicate":
                        last[record.receipt] = math.inf
                    elif record.kind == "dead_letter":
                        attempt = msgspec.json.decode(record.body, type=Letter).attempt
                        last[record.receipt] = max(attempt, last.get(record.receipt, 0))
        return last

    def _origin_of(self, message: Message) -> Origin | None:
        if message.topic() in self._entrances:
            return self._origin_reader.origins([message])[0]
        item = self._envelopes.open(message)
        return None if isinstance(item, Action) else item.origin

    def _has_result_of_replay(self, origin: Origin) -> bool:
        (row,) = self._store.rows(_LAST_ATTEMPT, {"receipt": origin.receipt})
        return bool(row["resolved"] or row["last"] >= origin.attempt)

    def _read_stretch(self, topic_id: str, partition: int, stretch: int) -> bytearray:
        prefix, start = receipt(topic_id, partition, 0).removesuffix("0"), stretch * _STRETCH
        stored = bytearray(_STRETCH)
        with self._store.table(_OFFSETS, {"prefix": prefix, "start": start, "end": start + _STRETCH}) as (_, rows):
            for (offset,) in rows:
                stored[offset - start] = True
        return stored

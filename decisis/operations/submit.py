"""Sending requests in, and waiting until their results are stored."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

import msgspec

from decisis.operations.access import Actor, Permission, authorize
from infra.clickhouse.store import Store
from infra.kafka import client
from infra.kafka.client import Output
from infra.kafka.origins import receipt
from infra.kafka.reader import place
from infra.kafka.topics import Topics
from infra.settings import Settings
from infra.spool import Spool
from schemas.codes import ReasonCode
from schemas.dates import from_epoch_ms
from schemas.envelope import Envelope, Origin
from schemas.erasure import Stub
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import UNREADABLE, dumps
from schemas.results import Result, result_of
from schemas.trace import RECORD_VERSION, Letter, Record

_CHUNK = 1000
_SEND_CHUNK = 10_000
_LARGEST = 1_000_000
"""What is sure to fit in a record of the intake topic."""

_RANK = {"dead_letter": 0, "duplicate": 1, "decision": 2}


class _Named(msgspec.Struct):
    request_id: str | int


_named = msgspec.json.Decoder(_Named).decode


def _key(value: bytes | None) -> str | None:
    """Requests with one id share a partition, so that the first in a file is the one decided."""
    try:
        return f"{zlib.crc32(str(_named(value or b'').request_id).encode()):08x}"
    except UNREADABLE:
        return None


def send(settings: Settings, values: Iterable[bytes | None], topic: str = "intake") -> list[str]:
    """Each value's receipt, in order, once Kafka has them all."""
    topics = Topics(settings)
    topic_id, name = topics.ids([topic])[topic], topics.name(topic)
    landed = client.deliver_all(client.producer(settings), (Output(name, _key(value), value) for value in values))
    return [receipt(topic_id, *place(message)[1:]) for message in landed]


def send_spool(settings: Settings) -> int:
    """Returns how many requests it sent. Raises `Unavailable`, keeping the rest, if Kafka still cannot take them."""
    return Spool(settings).drain(lambda batch: send(settings, batch.values, batch.topic))


def _refuse_verified(numbered: Iterable[tuple[int, bytes]]) -> None:
    """What a command sends is asserted."""
    from stages.parse import parse

    for number, value in numbered:
        parsed = parse(Envelope(Origin("", datetime.now(UTC), value, channel="operators"))).parsed
        if parsed and parsed.review and parsed.review.identity == "verified":
            raise UsageError(f"Request {number}: only `decisis serve` may say that a reviewer is verified. Remove it.")


class Submission:
    """One run of `decisis submit`. Once Kafka has failed, all that follows goes to the spool without waiting for it."""

    def __init__(self, actor: Actor, settings: Settings, topic: str, *, keep_places: bool) -> None:
        authorize(actor, Permission.HOST)  # a request may name any tenant
        self._settings = settings
        self._topic = topic
        self._keep_places = keep_places
        self.spool = Spool(settings)
        self.sent = self.spooled = self.unspooled = 0
        self.outage: str | None = None
        self.too_large: list[int] = []
        """By place in the file, from 1."""
        self.places: list[str | bytes] = []
        """For each request its receipt or, if it was too large to send, the request itself."""

    def send(self, values: Iterable[bytes], advance: Callable[[int], object]) -> None:
        if self._settings.kafka is None and (self._settings.home / "run").is_dir():
            self.outage = "The local stack is down; `decisis up` starts it."
        else:
            try:
                self.unspooled = send_spool(self._settings)
            except Unavailable as error:
                self.outage = str(error)
        numbered = enumerate(values, 1)
        while chunk := list(islice(numbered, _SEND_CHUNK)):
            if self._topic == "operators":
                _refuse_verified(chunk)
            self.too_large += [number for number, value in chunk if len(value) > _LARGEST]
            receipts = iter(self._send([value for _, value in chunk if len(value) <= _LARGEST]))
            if self._keep_places and not self.outage:
                self.places += [value if len(value) > _LARGEST else next(receipts) for _, value in chunk]
            advance(len(chunk))

    def results(self, timeout: float) -> Iterator[Result]:
        """One for each request, in order. One that was too large to send is refused here."""
        from decisis.runtime.pipeline import InProcess
        from decisis.runtime.wiring import LocalPorts

        stored = wait(self._settings, [each for each in self.places if isinstance(each, str)], timeout)
        for each in self.places:
            yield next(stored if isinstance(each, str) else InProcess(LocalPorts()).results([each]))

    def _send(self, values: list[bytes]) -> list[str]:
        if not self.outage:
            try:
                receipts = send(self._settings, values, self._topic)
            except Unavailable as error:
                self.outage = str(error)
            else:
                self.sent += len(receipts)
                return receipts
        self.spool.keep(self._topic, values)  # whole: any that did land will be duplicates
        self.spooled += len(values)
        return []


def wait(settings: Settings, receipts: Sequence[str], timeout: float = 60) -> Iterator[Result]:
    """Each receipt's decision or rejection, in order; for a duplicate, the stored decision.

    Raises `Unavailable` when none has come for `timeout` seconds.
    """
    store = Store.writer(settings)
    for start in range(0, len(receipts), _CHUNK):
        pending = list(receipts[start : start + _CHUNK])
        results: dict[str, Result] = {}
        deadline, pause = time.monotonic() + timeout, 0.02
        while pending:
            fresh = stored_results(store, [r for r in pending if r not in results])
            results |= fresh
            while pending and pending[0] in results:
                yield results[pending.pop(0)]
            if fresh:
                deadline = time.monotonic() + timeout
            elif time.monotonic() > deadline:
                raise Unavailable(
                    f"No result came for {timeout:g} s. The requests are safe in Kafka; see `decisis status`."
                )
            if pending:
                time.sleep(pause)
                pause = min(pause * 1.5, 0.3)


def standing(records: Iterable[Record]) -> dict[str, Record]:
    """What each receipt came to. A decision outranks a duplicate, and both outrank a dead letter, earlier or later."""
    settled = sorted((r for r in records if r.kind in _RANK), key=lambda r: (_RANK[r.kind], r.recorded_ms))
    return {record.receipt: record for record in settled}


def stored_results(store: Store, receipts: Iterable[str]) -> dict[str, Result]:
    """By receipt, for those that are stored by now."""
    found = standing(store.by_receipts(receipts))
    repeated = {record.trace_id for record in found.values() if record.kind == "duplicate"}
    firsts = {record.trace_id: record for record in store.decisions(repeated)}
    gone = store.stubs_by("trace_id", repeated - firsts.keys())
    firsts |= {stub.trace_id: erased_notice(stub) for stub in gone if stub.kind == "decision"}
    return {
        key: result_of(firsts[record.trace_id] if record.kind == "duplicate" else record)
        for key, record in found.items()
        if record.kind != "duplicate" or record.trace_id in firsts
    }


def erased_notice(stub: Stub) -> Record:
    """What a caller gets in place of an erased result. It has the form of a dead letter, and is never stored."""
    message = "The result of this request was erased. A new application needs a new request_id."
    # A decision answers every later copy of its request. A refusal answers only those before it.
    at = datetime.now(UTC) if stub.kind == "decision" else from_epoch_ms(stub.recorded_ms)
    body = dumps(Letter("registrar", ReasonCode.ERASED, message, at, "intake", 0, None, None, cut=False)).decode()
    who = (stub.trace_id, "", stub.request_hash, stub.tenant, "", stub.program, stub.receipt)
    return Record(RECORD_VERSION, stub.chain, stub.seq, stub.prev_hash, "dead_letter", stub.erased_ms, *who, body)

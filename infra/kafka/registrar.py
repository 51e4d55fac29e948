"""The registrar: the one place that says which result counts, and that chains every audit record.

For a `trace_id`, in the order of its `guarded` partition:

    docket has no entry       a decision enters the docket; a refusal is a dead letter, and claims nothing
    the same receipt won      a re-drive of what is already decided: nothing is written
    the same content won      a duplicate
    other content won         the dead letter REQUEST_ID_CONFLICT

All that it writes is in the transaction that commits the `guarded` offsets, so it happens exactly once.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, Message
from msgspec.structs import replace

from infra.kafka.arrivals import trace_headers
from infra.kafka.client import Output
from infra.kafka.docket import HEAD_KEY, Docket, Entry, Head
from infra.kafka.reader import place
from infra.kafka.topics import Topics
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Refusal
from schemas.jsonio import dumps
from schemas.parsed import Identity
from schemas.results import dead_letter, decision, letter_of, rejection, trace_of
from schemas.trace import RECORD_VERSION, Action, Duplicate, Kind, Record

Written = list[tuple[Record, Envelope | Action]]
"""Audit records, each with what it records."""

_CONFLICT = Refusal(
    "registrar",
    ReasonCode.REQUEST_ID_CONFLICT,
    "request_id: this id was already decided, with other content. Send it under a new request_id, and name the "
    "earlier one in `supersedes`.",
)


@dataclass
class _Page:
    """What one batch adds to one partition of the docket."""

    partition: int
    traces_partition: int
    head: Head
    entries: dict[str, Entry] = field(default_factory=dict)
    changed: bool = False
    next_offset: int = 0

    def head_delivered(self, error: KafkaError | None, message: Message) -> None:
        if error is None:
            self.next_offset = place(message)[2] + 1


class Registrar:
    def __init__(self, topics: Topics, docket: Docket) -> None:
        self._topic = {name: topics.name(name) for name in ("docket", "traces", "decisions", "rejections", "dlq")}
        self._traces_partitions = len(topics.partitions("traces"))
        self._docket = docket
        self._pages: dict[int, _Page] = {}
        self._outputs: list[Output] = []
        self._now_ms = 0
        self._written: Written = []

    def begin(self) -> None:
        """A batch: any number of calls to `register`, then `outputs`."""
        self._pages, self._outputs, self._now_ms = {}, [], time.time_ns() // 1_000_000

    def register(self, arrivals: Sequence[tuple[int, Envelope | Action]]) -> Written:
        """Each arrival comes with its partition of `guarded`. An envelope is either refused or segmented."""
        self._written = []
        for new in dict(arrivals).keys() - self._pages.keys():
            self._pages[new] = _Page(new, new % self._traces_partitions, self._docket.head(new))
        known = self._docket.entries({docket_key(item) for _, item in arrivals})
        for partition, item in arrivals:
            page, key = self._pages[partition], docket_key(item)
            first = known.get(key) or page.entries.get(key)
            if isinstance(item, Envelope):
                self._settle(page, item, first)
            elif first is None:
                self._act(page, item)
        return self._written

    def outputs(self) -> list[Output]:
        self._pages = {p: page for p, page in self._pages.items() if page.changed}
        outputs, self._outputs = self._outputs, []
        return outputs + [output for page in self._pages.values() for output in self._docket_outputs(page)]

    def committed(self) -> None:
        for page in self._pages.values():
            self._docket.store(page.partition, page.entries.items(), page.head, page.next_offset)

    def reset(self) -> None:
        self._docket.forget()

    def _settle(self, page: _Page, envelope: Envelope, first: Entry | None) -> None:
        identity, origin, refusal = envelope.identity, envelope.origin, envelope.refusal
        assert identity is not None
        if first is None:
            if refusal is None:
                self._decide(page, envelope, identity)
            else:
                self._refuse(page, envelope, identity, refusal)
        elif first.receipt == origin.receipt:
            return
        elif first.request_hash == identity.request_hash:
            body = dumps(Duplicate(origin.received_at, first.receipt))
            self._chain(page, "duplicate", identity, origin.receipt, body, envelope)
        else:  # what could not even be parsed is told so: that is its first fault
            self._refuse(page, envelope, identity, refusal if refusal and refusal.stage == "parse" else _CONFLICT)

    def _decide(self, page: _Page, envelope: Envelope, identity: Identity) -> None:
        origin, trace = envelope.origin, trace_of(envelope)
        self._chain(page, "decision", identity, origin.receipt, dumps(trace), envelope)
        page.entries[identity.trace_id] = Entry(identity.request_hash, origin.receipt)
        public = dumps(decision(identity, trace, self._now_ms))
        self._outputs.append(Output(self._topic["decisions"], identity.trace_id, public, trace_headers(origin)))

    def _refuse(self, page: _Page, envelope: Envelope, identity: Identity, refusal: Refusal) -> None:
        origin, letter = envelope.origin, letter_of(envelope.origin, refusal)
        self._chain(page, "dead_letter", identity, origin.receipt, dumps(letter), replace(envelope, refusal=refusal))
        for topic, public in (
            ("rejections", rejection(identity, letter, self._now_ms)),
            ("dlq", dead_letter(identity, origin.receipt, letter, self._now_ms)),
        ):
            self._outputs.append(Output(self._topic[topic], identity.trace_id, dumps(public), trace_headers(origin)))

    def _act(self, page: _Page, action: Action) -> None:
        identity = Identity(action.trace_id or action.action_id, tenant=action.tenant, program=action.program)
        self._chain(page, "action", identity, action.receipt, dumps(action), action)
        page.entries[docket_key(action)] = Entry("", "")

    def _chain(
        self, page: _Page, kind: Kind, who: Identity, receipt: str, body: bytes, item: Envelope | Action
    ) -> None:
        head = page.head
        record = Record(
            version=RECORD_VERSION,
            chain=head.chain,
            seq=head.seq + 1,
            prev_hash=head.record_hash,
            kind=kind,
            recorded_ms=self._now_ms,
            trace_id=who.trace_id,
            request_id=who.request_id,
            request_hash=who.request_hash,
            tenant=who.tenant,
            subject_id=who.subject_id,
            program=who.program,
            receipt=receipt,
            body=body.decode(),
        )
        record.record_hash = record.digest()
        page.head = Head(head.chain, record.seq, record.record_hash, self._now_ms, head.partitions)
        page.changed = True
        headers = trace_headers(item.origin) if isinstance(item, Envelope) else None
        # A chain stays in one partition, so ClickHouse always holds its first records, with no gaps.
        self._outputs.append(Output(self._topic["traces"], who.trace_id, dumps(record), headers, page.traces_partition))
        self._written.append((record, item))

    def _docket_outputs(self, page: _Page) -> Iterable[Output]:
        topic = self._topic["docket"]
        for key, entry in page.entries.items():
            yield Output(topic, key, dumps(entry), None, page.partition)
        yield Output(topic, HEAD_KEY, dumps(page.head), None, page.partition, page.head_delivered)


def docket_key(item: Envelope | Action) -> str:
    """Also its key on `guarded`, which is what puts it in the docket's partition."""
    if isinstance(item, Action):
        return f"action:{item.action_id}"
    assert item.identity is not None
    return item.identity.trace_id

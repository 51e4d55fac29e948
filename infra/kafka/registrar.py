"""The registrar: the one place that says which result counts, and that chains every audit record.

The stages may deliver a result more than once, and not always the same one. For a `trace_id`, in order of arrival:

    this entrance record has a result    a repeat: nothing is written
    docket has no decision               a decision enters the docket; a refusal is a dead letter, and claims no id
    the same receipt won                 a re-drive of what is already decided: nothing is written
    the same content won                 a duplicate
    other content won                    the dead letter REQUEST_ID_CONFLICT or, under another id, ALREADY_AMENDED

The amendments of one decision all have one `trace_id`, whatever their `request_id`s, so this table admits only one.

All that it writes is in the transaction that commits its offsets, so it happens exactly once.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, Message
from msgspec import Struct
from msgspec.structs import replace

from infra.kafka.client import Output
from infra.kafka.docket import HEAD_KEY, Docket, Entry, Head, attempt_key, duplicate_key
from infra.kafka.headers import returned
from infra.kafka.origins import trace_headers
from infra.kafka.reader import place
from infra.kafka.topics import ANSWERS, Topics
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin, Refusal
from schemas.intake_record import intake_record
from schemas.jsonio import dumps
from schemas.parsed import Identity
from schemas.results import dead_letter, decision, letter_of, rejection, second_amendment, trace_of
from schemas.trace import RECORD_VERSION, Action, Duplicate, Kind, Letter, Record, Trace

Written = list[tuple[Record, Envelope | Action]]
"""Audit records, each with what it records."""

_CONFLICT = Refusal(
    "registrar",
    ReasonCode.REQUEST_ID_CONFLICT,
    "request_id: this id was already decided, with other content. Send it under a new request_id, and name the "
    "earlier one in `supersedes`. A retry must be the same request, `metadata` included.",
)


@dataclass
class _PartitionChanges:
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


class _Ruling(Struct, frozen=True):
    """What is to be recorded of one arrival."""

    changes: _PartitionChanges
    kind: Kind
    who: Identity
    receipt: str
    body: Trace | Duplicate | Letter | Action
    item: Envelope | Action


def _rule(changes: _PartitionChanges, item: Envelope | Action, known: dict[str, Entry]) -> _Ruling | None:
    """The table at the top of this file. Each result is entered among the changes."""
    key = docket_key(item)
    first = known.get(key) or changes.entries.get(key)
    if isinstance(item, Action):
        if first is not None:
            return None
        changes.entries[key] = Entry("", "")
        actor = Identity(item.trace_id or item.action_id, tenant=item.tenant, program=item.program)
        return _Ruling(changes, "action", actor, item.receipt, item, item)
    who, origin, refusal = item.identity, item.origin, item.refusal
    assert who is not None
    entrance = _entrance_keys(origin)
    is_new = known.keys().isdisjoint(entrance) and changes.entries.keys().isdisjoint(entrance)
    if not is_new or (first and first.receipt == origin.receipt):
        return None
    entry = Entry(who.request_hash, origin.receipt)
    if first is None and refusal is None:
        changes.entries[key] = replace(entry, request_id=who.request_id) if who.own_trace_id else entry
        return _Ruling(changes, "decision", who, origin.receipt, trace_of(item), item)
    changes.entries[entrance[0]] = entry
    if first and first.request_hash == who.request_hash:
        duplicate = Duplicate(origin.received_at, first.receipt, intake_record(origin))
        return _Ruling(changes, "duplicate", who, origin.receipt, duplicate, item)
    if first and who.own_trace_id and not (refusal and refusal.reason_code is ReasonCode.REQUEST_ID_CONFLICT):
        refusal = second_amendment(who, first.request_id)
    elif refusal is None or (first and refusal.stage != "parse"):  # what could not be parsed is told so first
        refusal = _CONFLICT
    letter = letter_of(origin, refusal)
    if who.own_trace_id:
        letter = replace(letter, amendment_trace_id=who.trace_id)
    return _Ruling(changes, "dead_letter", who.as_sent(), origin.receipt, letter, replace(item, refusal=refusal))


def foretell(item: Envelope, known: dict[str, Entry]) -> Trace | Duplicate | Letter | Action | None:
    """What would be recorded of this arrival, if the docket held `known`. That gains what the docket would."""
    ruling = _rule(_PartitionChanges(0, 0, Head("", 0, "", 0, 0), known), item, known)
    return ruling.body if ruling else None


def _entrance_keys(origin: Origin) -> list[str]:
    """Its own key and, for a replay, those that stand for it in a docket that was restored."""
    by_attempt = attempt_key(origin.receipt, origin.attempt)
    if origin.entrance:
        return [attempt_key(origin.entrance, 0), by_attempt, duplicate_key(origin.receipt)]
    return [by_attempt, duplicate_key(origin.receipt)] if origin.attempt else [by_attempt]


class Registrar:
    def __init__(self, topics: Topics, docket: Docket) -> None:
        names = ("docket", "traces", ANSWERS, "decisions", "rejections", "dlq")
        self._topic = {name: topics.name(name) for name in names}
        self._traces_partitions = len(topics.partitions("traces"))
        self._answers_partitions = len(topics.partitions(ANSWERS))
        self._docket = docket
        self._changes: dict[int, _PartitionChanges] = {}
        self._outputs: list[Output] = []
        self._now_ms = 0

    def begin(self) -> None:
        """A batch: any number of calls to `register`, then `outputs`."""
        self._changes, self._outputs, self._now_ms = {}, [], time.time_ns() // 1_000_000

    def register(self, arrivals: Sequence[tuple[int, Envelope | Action]]) -> Written:
        """Each arrival comes with the number of its partition. An envelope is either refused or segmented."""
        for new in dict(arrivals).keys() - self._changes.keys():
            self._changes[new] = _PartitionChanges(new, new % self._traces_partitions, self._docket.head(new))
        entrances = (key for _, item in arrivals if isinstance(item, Envelope) for key in _entrance_keys(item.origin))
        known = self._docket.entries({*(docket_key(item) for _, item in arrivals), *entrances})
        # Each step is taken for all arrivals before the next, which is much faster than all steps for each.
        rulings = [ruling for partition, item in arrivals if (ruling := _rule(self._changes[partition], item, known))]
        bodies = [dumps(ruling.body).decode() for ruling in rulings]
        records = [self._chain(ruling, body) for ruling, body in zip(rulings, bodies, strict=True)]
        audited = list(map(self._to_auditors, rulings, records))
        self._outputs += audited
        for ruling, output in zip(rulings, audited, strict=True):
            self._outputs += self._to_caller(ruling, output)
            self._outputs += self._to_upstream(ruling)
        return [(record, ruling.item) for ruling, record in zip(rulings, records, strict=True)]

    def outputs(self) -> list[Output]:
        self._changes = {p: changes for p, changes in self._changes.items() if changes.changed}
        outputs, self._outputs = self._outputs, []
        return outputs + [output for changes in self._changes.values() for output in self._docket_outputs(changes)]

    def committed(self) -> None:
        for changes in self._changes.values():
            self._docket.store(changes.partition, changes.entries.items(), changes.head, changes.next_offset)

    def reset(self) -> None:
        self._docket.forget()

    def _chain(self, ruling: _Ruling, body: str) -> Record:
        changes, who, head = ruling.changes, ruling.who, ruling.changes.head
        record = Record(
            version=RECORD_VERSION,
            chain=head.chain,
            seq=head.seq + 1,
            prev_hash=head.record_hash,
            kind=ruling.kind,
            recorded_ms=self._now_ms,
            trace_id=who.trace_id,
            request_id=who.request_id,
            request_hash=who.request_hash,
            tenant=who.tenant,
            subject_id=who.subject_id,
            program=who.program,
            receipt=ruling.receipt,
            body=body,
        )
        record.record_hash = record.digest()
        changes.head = Head(head.chain, record.seq, record.record_hash, self._now_ms, head.partitions)
        changes.changed = True
        return record

    def _to_auditors(self, ruling: _Ruling, record: Record) -> Output:
        """A chain stays in one partition, so ClickHouse always holds its first records, with no gaps."""
        headers = trace_headers(ruling.item.origin) if isinstance(ruling.item, Envelope) else None
        return Output(self._topic["traces"], record.trace_id, dumps(record), headers, ruling.changes.traces_partition)

    def _to_caller(self, ruling: _Ruling, audited: Output) -> list[Output]:
        if isinstance(ruling.item, Action) or ruling.item.origin.channel != "interactive":
            return []
        partition = ruling.changes.partition % self._answers_partitions
        return [audited._replace(topic=self._topic[ANSWERS], key=ruling.who.as_sent().trace_id, partition=partition)]

    def _to_upstream(self, ruling: _Ruling) -> list[Output]:
        who, body, item = ruling.who, ruling.body, ruling.item
        if isinstance(item, Action) or not isinstance(body, (Trace, Letter)):
            return []
        key, headers, now = who.trace_id, returned(body.record, trace_headers(item.origin)), self._now_ms
        if isinstance(body, Trace):
            return [Output(self._topic["decisions"], key, dumps(decision(who, body, now)), headers)]
        return [
            Output(self._topic["rejections"], key, dumps(rejection(who, body, now)), headers),
            Output(self._topic["dlq"], key, dumps(dead_letter(who, ruling.receipt, body, now)), headers),
        ]

    def _docket_outputs(self, changes: _PartitionChanges) -> Iterable[Output]:
        topic = self._topic["docket"]
        for key, entry in changes.entries.items():
            yield Output(topic, key, dumps(entry), None, changes.partition)
        yield Output(topic, HEAD_KEY, dumps(changes.head), None, changes.partition, changes.head_delivered)


def docket_key(item: Envelope | Action) -> str:
    """Also its key on `guarded`, which is what puts it in the docket's partition."""
    if isinstance(item, Action):
        return f"action:{item.action_id}"
    assert item.identity is not None
    return item.identity.trace_id

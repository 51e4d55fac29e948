"""The stage consumers: each takes envelopes from one topic, runs its stages, and passes them on."""

from collections.abc import Iterable

import msgspec
from confluent_kafka import Message

from decisis.runtime.pipeline import StageRunner, refuse
from infra.kafka.client import Output
from infra.kafka.origins import OriginReader, trace_headers
from infra.kafka.runner import Handled
from infra.kafka.topics import Topics
from infra.redis.tracker import Mark, Tracker
from schemas.codes import ReasonCode
from schemas.envelope import Envelope
from schemas.errors import Unavailable
from schemas.jsonio import dumps
from schemas.limits import ENVELOPE_BYTES
from schemas.trace import Action

BATCH_SECONDS = 3.0
"""How long a stage goes on starting requests of one batch. The rest of the batch is then left for the next."""

_decode = msgspec.json.Decoder(Envelope | Action).decode


class _Format(msgspec.Struct):
    format: str


class EnvelopeReader:
    """Reads what the stage before has written."""

    def __init__(self, stage: str, origin_reader: OriginReader, *, takes_actions: bool = False) -> None:
        self._stage = stage
        self._origin_reader = origin_reader
        self._takes_actions = takes_actions

    def open(self, message: Message) -> Envelope | Action:
        value = message.value() or b""
        try:
            item: Envelope | Action = _decode(value)
            if self._takes_actions if isinstance(item, Action) else item.identity is not None:
                return item
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            self._hold_if_newer(value)
        (origin,) = self._origin_reader.origins([message])
        cause = f"The record is not an envelope. Only Decisis may write to {message.topic()}; send requests to intake."
        return refuse(Envelope(origin), self._stage, ReasonCode.UNREADABLE_ENVELOPE, cause)

    def _hold_if_newer(self, value: bytes) -> None:
        try:
            kind, _, version = msgspec.json.decode(value, type=_Format).format.partition("/")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return
        if kind in ("envelope", "action") and version.isdecimal() and version != "1":
            raise Unavailable(f"A later release wrote {kind}/{version[:9]}. Upgrade this worker.")


class EnvelopeWriter:
    """Sends envelopes to the next topic, and refused ones straight to the registrar."""

    def __init__(self, stage: str, topics: Topics, onward: str) -> None:
        self._stage = stage
        self._onward = topics.name(onward)
        self._registrar = topics.name("guarded")

    def send(self, envelopes: Iterable[Envelope]) -> Handled:
        outputs = [self._output(envelope) for envelope in envelopes]
        return Handled(outputs, len(outputs))

    def _output(self, envelope: Envelope) -> Output:
        if envelope.refusal is not None:
            envelope = Envelope(envelope.origin, envelope.identity, refusal=envelope.refusal, timings=envelope.timings)
        try:
            value = dumps(envelope)
        except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError) as error:
            cause = f"A fault in Decisis: the result cannot be written ({type(error).__name__}). Report it."
            return self._output(refuse(envelope, self._stage, ReasonCode.INTERNAL_ERROR, cause))
        if len(value) > ENVELOPE_BYTES:
            cause = f"The result is past the limit of {ENVELOPE_BYTES >> 20} MiB. Send fewer or shorter list items."
            return self._output(refuse(envelope, self._stage, ReasonCode.LIMIT_EXCEEDED, cause))
        assert envelope.identity is not None
        topic = self._onward if envelope.refusal is None else self._registrar
        return Output(topic, envelope.identity.trace_id, value, trace_headers(envelope.origin))


class IntakeParser:
    """Gives each record its receipt, runs `parse`, and opens it in Redis."""

    def __init__(self, origin_reader: OriginReader, parse: StageRunner, tracker: Tracker) -> None:
        self._origin_reader = origin_reader
        self._parse = parse
        self._tracker = tracker

    def receive(self, batch: list[Message]) -> list[Envelope]:
        parsed = self._parse.run([Envelope(origin) for origin in self._origin_reader.origins(batch)])
        self._tracker.open(
            [Mark(e.identity.trace_id, e.origin.receipt, e.origin.attempt) for e in parsed if e.identity]
        )
        return parsed

    def forget(self) -> None:
        self._origin_reader.forget()


class IntakeHandler:
    """The first hop: receives each record and, fused, runs the stages that follow `parse`."""

    def __init__(self, parser: IntakeParser, rest: StageRunner, writer: EnvelopeWriter) -> None:
        self._parser = parser
        self._rest = rest
        self._writer = writer

    def handle(self, batch: list[Message]) -> Handled:
        return self._writer.send(self._rest.stream(self._parser.receive(batch), BATCH_SECONDS))

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        self._parser.forget()


class StageHandler:
    def __init__(self, reader: EnvelopeReader, chain: StageRunner, writer: EnvelopeWriter) -> None:
        self._reader = reader
        self._chain = chain
        self._writer = writer

    def handle(self, batch: list[Message]) -> Handled:
        envelopes = (item for item in map(self._reader.open, batch) if isinstance(item, Envelope))
        return self._writer.send(self._chain.stream(envelopes, BATCH_SECONDS))

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        pass

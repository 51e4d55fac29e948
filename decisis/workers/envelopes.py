"""Envelopes as bytes: reading them from the inner topics, and writing them there."""

from collections.abc import Iterable

import msgspec
from confluent_kafka import Message

from decisis.runtime.pipeline import refuse, refuse_too_large
from infra.kafka.client import Output
from infra.kafka.origins import OriginReader, trace_headers
from infra.kafka.runner import Handled
from infra.kafka.topics import Topics
from infra.settings import SizeSettings
from schemas.codes import ReasonCode
from schemas.envelope import Envelope
from schemas.envelope_bytes import opener, packed
from schemas.errors import Unavailable
from schemas.jsonio import UNREADABLE
from schemas.trace import Action
from stages.order import STAGES

_KNOWN = ("envelope/1", "envelope/2", "envelope/3", "action/1")


class _Format(msgspec.Struct):
    format: str


class EnvelopeReader:
    """Reads what the stage before has written."""

    def __init__(self, stage: str, origin_reader: OriginReader, *, takes_actions: bool = False) -> None:
        self._stage = stage
        self._origin_reader = origin_reader
        self._takes_actions = takes_actions
        self._opened = opener([path for spec in STAGES if spec.name == stage for path in spec.unread])

    def open(self, message: Message) -> Envelope | Action:
        value = message.value() or b""
        try:
            item = self._opened(value)
            if self._takes_actions if isinstance(item, Action) else item.identity is not None:
                return item
        except (ValueError, RecursionError):
            self._hold_if_newer(value)
        (origin,) = self._origin_reader.origins([message])
        cause = f"The record is not an envelope. Only Decisis may write to {message.topic()}; send requests to intake."
        return refuse(Envelope(origin), self._stage, ReasonCode.UNREADABLE_ENVELOPE, cause)

    def _hold_if_newer(self, value: bytes) -> None:
        try:
            kind, _, version = msgspec.json.decode(value, type=_Format).format.partition("/")
        except UNREADABLE:
            return
        if kind in ("envelope", "action") and version.isdecimal() and f"{kind}/{version}" not in _KNOWN:
            raise Unavailable(f"A later release wrote {kind}/{version[:9]}. Upgrade this worker.")


class EnvelopeWriter:
    """Sends envelopes to the next topic. Refused ones take no short cut, or they would pass others with their id."""

    def __init__(self, stage: str, topics: Topics, onward: str) -> None:
        self._stage = stage
        self._onward = topics.name(onward)
        self._limit = SizeSettings.load().envelope_bytes

    def send(self, envelopes: Iterable[Envelope]) -> Handled:
        outputs = [self._output(envelope) for envelope in envelopes]
        return Handled(outputs, len(outputs))

    def _output(self, envelope: Envelope) -> Output:
        if envelope.refusal is not None:
            envelope = Envelope(envelope.origin, envelope.identity, refusal=envelope.refusal, timings=envelope.timings)
        try:
            value = packed(envelope)
        except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError) as error:
            cause = f"A fault in Decisis: the result cannot be written ({type(error).__name__}). Report it."
            return self._output(refuse(envelope, self._stage, ReasonCode.INTERNAL_ERROR, cause))
        if len(value) > self._limit and envelope.refusal is None:
            return self._output(refuse_too_large(envelope, self._stage, self._limit))
        assert envelope.identity is not None
        return Output(self._onward, envelope.identity.trace_id, value, trace_headers(envelope.origin))

"""The worker behind the HTTP API. A caller is waiting, so no request waits for another's source or model."""

import time

from confluent_kafka import Message

from decisis.runtime.pipeline import StageRunner, Waiting
from decisis.workers import handlers
from decisis.workers.envelopes import EnvelopeWriter
from decisis.workers.handlers import IntakeParser
from decisis.workers.onward import InHand, abandon, in_order
from infra.kafka.runner import Handled
from schemas.envelope import Envelope


class Interactive:
    """Sends each request on as soon as it is done. Those with the same id keep their order."""

    def __init__(self, parser: IntakeParser, rest: StageRunner, writer: EnvelopeWriter) -> None:
        self._parser = parser
        self._rest = rest
        self._writer = writer
        self._in_hand: list[InHand] = []

    def handle(self, batch: list[Message]) -> Handled:
        deadline, taken = time.monotonic() + handlers.BATCH_SECONDS, 0
        for message, envelope in zip(batch, self._parser.receive(batch) if batch else (), strict=True):
            assert envelope.identity is not None
            self._in_hand.append(InHand(message, envelope.identity.trace_id, self._rest.advance(envelope)))
            taken += 1
            if time.monotonic() > deadline:
                break
        deadline = time.monotonic() + handlers.BATCH_SECONDS
        for request in self._in_hand:
            if not isinstance(request.state, Envelope) and request.state.is_ready() and time.monotonic() <= deadline:
                request.state = self._rest.resume(request.state)
        done, self._in_hand = in_order(self._in_hand)
        set_aside = sum(not isinstance(request.state, Waiting) for request in self._in_hand)
        return Handled(self._writer.send(done).outputs, taken, [each.message for each in self._in_hand], set_aside)

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        abandon(self._in_hand)
        self._in_hand = []
        self._parser.forget()

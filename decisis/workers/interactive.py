"""The worker behind the HTTP API. A caller is waiting, so no request waits for another's source or model."""

import time
from dataclasses import dataclass

from confluent_kafka import Message

from decisis.runtime.pipeline import StageRunner, Waiting
from decisis.workers import handlers
from decisis.workers.envelopes import EnvelopeWriter
from decisis.workers.handlers import IntakeParser
from infra.kafka.runner import Handled
from schemas.envelope import Envelope


@dataclass
class _Request:
    message: Message
    trace_id: str
    state: Envelope | Waiting


class Interactive:
    """Sends each request on as soon as it is done. Those with the same id keep their order."""

    def __init__(self, parser: IntakeParser, rest: StageRunner, writer: EnvelopeWriter) -> None:
        self._parser = parser
        self._rest = rest
        self._writer = writer
        self._in_hand: list[_Request] = []

    def handle(self, batch: list[Message]) -> Handled:
        deadline, taken = time.monotonic() + handlers.BATCH_SECONDS, 0
        for message, envelope in zip(batch, self._parser.receive(batch) if batch else (), strict=True):
            assert envelope.identity is not None
            self._in_hand.append(_Request(message, envelope.identity.trace_id, self._rest.advance(envelope)))
            taken += 1
            if time.monotonic() > deadline:
                break
        deadline = time.monotonic() + handlers.BATCH_SECONDS
        done, unfinished, unfinished_ids = [], [], set()
        for request in self._in_hand:
            if isinstance(request.state, Waiting) and request.state.future.done() and time.monotonic() <= deadline:
                request.state = self._rest.resume(request.state)
            if isinstance(request.state, Envelope) and request.trace_id not in unfinished_ids:
                done.append(request.state)
            else:
                unfinished.append(request)
                unfinished_ids.add(request.trace_id)
        self._in_hand = unfinished
        return Handled(self._writer.send(done).outputs, taken, [request.message for request in unfinished])

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        for request in self._in_hand:
            if isinstance(request.state, Waiting):
                request.state.future.cancel()
        self._in_hand = []
        self._parser.forget()

"""The consumer of `guarded`: runs `segment`, then the registrar."""

from collections.abc import Sequence
from typing import Protocol

from confluent_kafka import Message

from decisis.runtime.pipeline import HANDFUL, StageRunner
from decisis.workers.envelopes import EnvelopeReader
from infra.kafka.registrar import Registrar, Written
from infra.kafka.runner import Handled
from schemas.envelope import Envelope
from schemas.trace import Action


class CommitListener(Protocol):
    """Counts what the registrar writes. A crash between the commit and `publish` costs it that batch."""

    def note(self, written: Written) -> None: ...

    def publish(self) -> None:
        """What was noted has committed."""

    def forget(self) -> None: ...


class RegistrarHandler:
    def __init__(
        self, reader: EnvelopeReader, stages: StageRunner, registrar: Registrar, listeners: Sequence[CommitListener]
    ) -> None:
        self._reader = reader
        self._stages = stages
        self._registrar = registrar
        self._listeners = listeners

    def handle(self, batch: list[Message]) -> Handled:
        self._registrar.begin()
        for start in range(0, len(batch), HANDFUL):
            written = self._registrar.register(self._segmented(batch[start : start + HANDFUL]))
            for listener in self._listeners:
                listener.note(written)
        return Handled(self._registrar.outputs(), len(batch))

    def committed(self) -> None:
        self._registrar.committed()
        for listener in self._listeners:
            listener.publish()
            listener.forget()

    def reset(self) -> None:
        self._registrar.reset()
        for listener in self._listeners:
            listener.forget()

    def _segmented(self, messages: list[Message]) -> list[tuple[int, Envelope | Action]]:
        items = [self._reader.open(message) for message in messages]
        finished = self._stages.stream(item for item in items if isinstance(item, Envelope))
        return [
            (message.partition() or 0, next(finished) if isinstance(item, Envelope) else item)
            for message, item in zip(messages, items, strict=True)
        ]

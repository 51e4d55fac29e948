"""The stage consumers: each takes envelopes from one topic, runs its stages, and passes them on."""

from confluent_kafka import Message

from decisis.runtime.pipeline import StageRunner
from decisis.workers.envelopes import EnvelopeReader, EnvelopeWriter
from decisis.workers.onward import Onward
from infra.kafka.origins import OriginReader
from infra.kafka.runner import Handled
from infra.redis.tracker import Mark, Tracker
from schemas.envelope import Envelope

BATCH_SECONDS = 3.0
"""How long a stage goes on starting requests of one batch. The rest of the batch is then left for the next."""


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
        self._onward = Onward(rest, writer)

    def handle(self, batch: list[Message]) -> Handled:
        return self._onward.send(batch, self._parser.receive(batch) if batch else (), BATCH_SECONDS)

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        self._onward.reset()
        self._parser.forget()


class StageHandler:
    def __init__(self, reader: EnvelopeReader, stages: StageRunner, writer: EnvelopeWriter) -> None:
        self._reader = reader
        self._onward = Onward(stages, writer)

    def handle(self, batch: list[Message]) -> Handled:
        envelopes = (item for item in map(self._reader.open, batch) if isinstance(item, Envelope))
        return self._onward.send(batch, envelopes, BATCH_SECONDS)

    def committed(self) -> None:
        pass

    def reset(self) -> None:
        self._onward.reset()

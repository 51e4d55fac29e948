"""Running a worker's stages and sending the results on. A request that searches the store lets the others pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from confluent_kafka import Message

from decisis.runtime.pipeline import SetAside, StageRunner, Waiting
from decisis.workers.envelopes import EnvelopeWriter
from infra.kafka.runner import Handled
from schemas.envelope import Envelope

_RESUMED_AT_ONCE = 1000
_RESUMING_SECONDS = 0.25
"""Then new requests have a turn, so that a mass change leaves them their share."""


@dataclass
class InHand:
    message: Message
    trace_id: str
    """As it arrived, which is before an amendment gets its own."""
    state: Envelope | Waiting | SetAside


def in_order(in_hand: Iterable[InHand]) -> tuple[list[Envelope], list[InHand]]:
    """Those that may go on, and the rest. None passes an earlier request with its id."""
    done, unfinished, unfinished_ids = [], [], set()
    for request in in_hand:
        if isinstance(request.state, Envelope) and request.trace_id not in unfinished_ids:
            done.append(request.state)
        else:
            unfinished.append(request)
            unfinished_ids.add(request.trace_id)
    return done, unfinished


def abandon(in_hand: Iterable[InHand]) -> None:
    for request in in_hand:
        if not isinstance(request.state, Envelope):
            request.state.cancel()


class Onward:
    def __init__(self, stages: StageRunner, writer: EnvelopeWriter) -> None:
        self._stages = stages
        self._writer = writer
        self._in_hand: list[InHand] = []
        self._taken = 0

    def send(self, batch: Sequence[Message], envelopes: Iterable[Envelope], seconds: float) -> Handled:
        """There is an envelope for each record of the batch, which may be empty."""
        self._taken = 0
        outputs = self._writer.send(chain(self._passing(batch, envelopes, seconds), self._resumed())).outputs
        return Handled(outputs, self._taken, [request.message for request in self._in_hand], len(self._in_hand))

    def reset(self) -> None:
        abandon(self._in_hand)
        self._in_hand = []

    def _passing(self, batch: Sequence[Message], envelopes: Iterable[Envelope], seconds: float) -> Iterator[Envelope]:
        held = {request.trace_id for request in self._in_hand} if batch else set()
        for message, state in zip(batch, self._stages.states(envelopes, seconds), strict=False):
            self._taken += 1
            who = (state if isinstance(state, Envelope) else state.envelope).identity
            assert who is not None
            if isinstance(state, Envelope) and who.trace_id not in held:
                yield state
            else:
                self._in_hand.append(InHand(message, who.trace_id, state))
                held.add(who.trace_id)

    def _resumed(self) -> Iterator[Envelope]:
        found = ((each, each.state) for each in self._in_hand if isinstance(each.state, SetAside))
        if ready := list(islice((pair for pair in found if pair[1].is_ready()), _RESUMED_AT_ONCE)):
            states = self._stages.states((state for _, state in ready), _RESUMING_SECONDS)
            for (request, _), state in zip(ready, states, strict=False):
                request.state = state
            done, self._in_hand = in_order(self._in_hand)
            yield from done

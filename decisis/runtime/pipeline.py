"""Running stages over a batch. Staged, fused and in-process runs all do it here, which is why their results agree."""

import math
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from infra.settings import SizeSettings
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin, Refusal
from schemas.envelope_bytes import packed
from schemas.errors import Refused, Unavailable, UsageError
from schemas.identity import unreadable_trace_id
from schemas.parsed import Identity
from schemas.results import Result, decision, letter_of, rejection, trace_of
from stages.order import STAGES, StageSpec
from stages.ports import Later, Ports, Searching

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from decisis.runtime.wiring import LocalPorts

WAITING_THREADS = 128
"""How many requests of one batch can wait for outside calls at once."""

HANDFUL = 24
"""Requests that go through each step together, so that its code and their data both stay in the CPU's cache."""

_QUICK_SECONDS = 0.1
_OPTIONAL_SEARCH_SECONDS = 2.0
_IN_PROCESS_BATCH = 128


def refuse(envelope: Envelope, stage: str, code: ReasonCode, message: str) -> Envelope:
    identity = envelope.identity or Identity(unreadable_trace_id(envelope.origin.receipt))
    return Envelope(envelope.origin, identity, refusal=Refusal(stage, code, message), timings=envelope.timings)


def refuse_too_large(envelope: Envelope, stage: str, limit: int) -> Envelope:
    """A result is put down to the stage that makes it, since each mode measures it at another."""
    cause = f"The result is past the limit of {limit / 2**20:.3g} MiB. Send fewer or shorter list items."
    return refuse(envelope, "rule-evaluate" if envelope.evaluated else stage, ReasonCode.LIMIT_EXCEEDED, cause)


class Waiting(NamedTuple):
    """A request whose stage is waiting for an outside call."""

    future: "Future[Envelope | Later | Searching]"
    next_stage: int

    def is_ready(self) -> bool:
        return self.future.done()

    def cancel(self) -> None:
        self.future.cancel()


class SetAside(NamedTuple):
    """A request whose stage is searching the stored decisions. It holds no thread, and need hold up no other."""

    searching: Searching
    envelope: Envelope
    next_stage: int
    since: float

    def is_ready(self) -> bool:
        finding, _, otherwise = self.searching
        return finding.done() or (otherwise is not None and time.monotonic() - self.since > _OPTIONAL_SEARCH_SECONDS)

    def cancel(self) -> None:
        self.searching.finding.cancel()

    def finish(self) -> Envelope:
        """Unless it is ready, this blocks."""
        finding, then, otherwise = self.searching
        if otherwise is not None and not finding.done() and finding.cancel():
            return otherwise
        return then(finding.result())


State = Envelope | Waiting | SetAside

StageListener = Callable[[str, Envelope, Envelope], None]
"""Is given a stage's name, its input and its result as it finishes, in any thread."""


class StageRunner:
    """Consecutive stages. A refused envelope passes the rest untouched; only `Unavailable` and `UsageError` escape."""

    def __init__(self, specs: Sequence[StageSpec], ports: Ports, listener: StageListener | None = None) -> None:
        self._attempt: Callable[..., Envelope | Later | Searching] = (
            partial(_attempt_and_tell, listener) if listener else _attempt
        )
        self._stages = [(spec.name, spec.build(ports)) for spec in specs]

    @cached_property
    def _threads(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(WAITING_THREADS, thread_name_prefix="waiting")

    def run(self, envelopes: Iterable[Envelope]) -> list[Envelope]:
        return list(self.stream(envelopes))

    def stream(self, envelopes: Iterable[Envelope], seconds: float | None = None) -> Iterator[Envelope]:
        """As `states`, but it waits for each search in its turn."""
        for state in self.states(envelopes, seconds):
            yield state if isinstance(state, Envelope) else self.finish(state)

    def finish(self, state: Envelope | SetAside) -> Envelope:
        while isinstance(state, SetAside):
            (state,) = self.states([state])
        return state

    def states(
        self, envelopes: Iterable[Envelope | SetAside], seconds: float | None = None
    ) -> Iterator[Envelope | SetAside]:
        """The results, in order. Until one has to wait for a call, each handful is given before the next is read.

        One that was set aside may be given again, and goes on from its stage.

        Given `seconds`, the clock is read after each request. One that has waited that long for its turn or for a
        thread is left out, with all that follow it. The first never is, and none is cut off in the middle of a stage,
        so the bound never changes an outcome.
        """
        unread, deadline = iter(envelopes), _deadline(seconds)
        line: list[State] = []
        while handful := list(islice(unread, HANDFUL)):
            for state in self._advance(handful, 0, deadline):
                if line or isinstance(state, Waiting):
                    line.append(state)
                else:
                    yield state
            if time.monotonic() > deadline:
                break
        while any(isinstance(state, Waiting) for state in line):
            line = list(self._resumed(_begun(line, seconds), _deadline(seconds)))
        yield from (state for state in line if not isinstance(state, Waiting))

    def advance(self, envelope: Envelope | SetAside, first_stage: int = 0) -> State:
        """One request, as far as it can go without waiting."""
        return self._advance([envelope], first_stage)[0]

    def resume(self, waiting: Waiting | SetAside) -> State:
        if isinstance(waiting, SetAside):
            return self.advance(waiting)
        finished = waiting.future.result()
        assert isinstance(finished, Envelope)
        return self.advance(finished, waiting.next_stage)

    def close(self) -> None:
        if "_threads" in self.__dict__:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _advance(
        self, envelopes: Sequence[Envelope | SetAside], first_stage: int, deadline: float = math.inf
    ) -> list[State]:
        """Past the deadline, a slow stage ends the handful. A quick one does not, which would waste what is done."""
        states: list[State] = list(envelopes)
        for next_stage, (name, stage) in enumerate(self._stages[first_stage:], first_stage + 1):
            limit = max(deadline, time.monotonic() + _QUICK_SECONDS)
            for index, state in enumerate(states):
                if isinstance(state, Envelope) and state.refusal is None:
                    envelope, result = state, self._attempt(name, state, stage, state)
                elif isinstance(state, SetAside) and state.next_stage == next_stage:
                    envelope, result = state.envelope, self._attempt(name, state.envelope, state.finish)
                else:
                    continue
                if isinstance(result, Envelope):
                    states[index] = result
                elif isinstance(result, Searching):
                    states[index] = SetAside(result, envelope, next_stage, time.monotonic())
                else:
                    states[index] = Waiting(self._threads.submit(self._attempt, name, envelope, result), next_stage)
                if time.monotonic() > limit:
                    del states[index + 1 :]
        return states

    def _resumed(self, line: list[State], deadline: float) -> Iterator[State]:
        """The time spent in waiting for a call is not held against those that follow it, whose calls are made."""
        for state in line:
            if isinstance(state, Waiting):
                asked = time.monotonic()
                state.future.exception()
                deadline += time.monotonic() - asked
            yield self.resume(state) if isinstance(state, Waiting) else state
            if time.monotonic() > deadline:
                return


def _deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


def _begun(line: list[State], seconds: float | None) -> list[State]:
    """Waits for the line, then drops its tail from the first request that no thread has taken up."""
    from concurrent.futures import wait

    futures = {index: state.future for index, state in enumerate(line) if isinstance(state, Waiting)}
    wait(futures.values(), seconds)
    end = len(line)
    for index in list(futures)[:0:-1]:  # threads take them in order, so those not yet begun are the last
        if not futures[index].cancel():
            break
        end = index
    return line[:end]


def _attempt(
    name: str, envelope: Envelope, work: Callable[..., Envelope | Later | Searching], *args: Any
) -> Envelope | Later | Searching:
    started = time.perf_counter_ns()
    try:
        result = work(*args)
    except Refused as refusal:
        result = refuse(envelope, name, refusal.code, refusal.message)
    except (Unavailable, UsageError):
        raise
    except Exception as error:
        result = refuse(envelope, name, ReasonCode.INTERNAL_ERROR, _describe(error))
    envelope.timings[name] = envelope.timings.get(name, 0) + (time.perf_counter_ns() - started) // 1000
    return result


def _attempt_and_tell(
    listener: StageListener, name: str, envelope: Envelope, *work: Any
) -> Envelope | Later | Searching:
    result = _attempt(name, envelope, *work)
    if isinstance(result, Envelope):
        listener(name, envelope, result)
    return result


def _describe(error: Exception) -> str:
    """Where it happened, but not the error's own text, which may quote a fact."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in reversed(frames))
    return (
        f"A fault in Decisis: {type(error).__name__} at {where}. Report it, and replay the request once it is mended."
    )


class InProcess:
    """All six stages, with no services. Nothing outlasts a run, and a repeated request is decided again."""

    def __init__(self, ports: "LocalPorts") -> None:
        self._earlier = ports.searcher
        self._stages = StageRunner(STAGES, ports)
        self._limit = SizeSettings.load().envelope_bytes

    def envelopes(self, values: Iterable[bytes]) -> Iterator[Envelope]:
        """Each request, in order, either refused or segmented. One may amend an earlier one."""
        last = None
        try:
            for state in self._states(values):
                if last is not None:  # not sooner, so that threads which each decide one request share nothing
                    self._earlier.remember(last)
                yield (last := self._earlier.unless_second(self._unless_too_large(self._stages.finish(state))))
        finally:
            self._earlier.forget()

    def _unless_too_large(self, envelope: Envelope) -> Envelope:
        """As it would travel to the last stage."""
        if envelope.refusal is None and len(packed(replace(envelope, segmented=None))) > self._limit:
            return refuse_too_large(envelope, STAGES[-1].name, self._limit)
        return envelope

    def _states(self, values: Iterable[bytes]) -> Iterator[Envelope | SetAside]:
        numbered = enumerate(values)
        while batch := list(islice(numbered, _IN_PROCESS_BATCH)):
            now = datetime.now(UTC)
            yield from list(self._stages.states(Envelope(Origin(f"{0:032}:0:{n}", now, value)) for n, value in batch))

    def results(self, values: Iterable[bytes]) -> Iterator[Result]:
        """Each request's decision or rejection, as it would go out on Kafka."""
        return (result_of(envelope) for envelope in self.envelopes(values))


def result_of(envelope: Envelope) -> Result:
    """Of a request that has been through all the stages in this process."""
    assert envelope.identity is not None
    now_ms = time.time_ns() // 1_000_000
    if envelope.refusal is None:
        return decision(envelope.identity, trace_of(envelope), now_ms)
    return rejection(envelope.identity.as_sent(), letter_of(envelope.origin, envelope.refusal), now_ms)

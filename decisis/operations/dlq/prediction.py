"""What replays would come to. They pass the stages here, under the live rules, and then the registrar's table.

Nothing is written, and no source or model is called. Each prediction counts on those that were made before it.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Literal, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from decisis.runtime.file_searcher import FileSearcher
from decisis.runtime.pipeline import StageRunner, State
from decisis.runtime.wiring import ServicePorts
from infra.kafka.docket import Entry
from infra.kafka.registrar import foretell
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin
from schemas.jsonio import dumps
from schemas.outside import Answer, Need
from schemas.search import Find, Search
from schemas.trace import RECORD_VERSION, Duplicate, Letter, Record, Trace
from stages.order import STAGES
from stages.ports import Ports

_T = TypeVar("_T")

Predicted = Literal["decided", "duplicate", "failed", "parked", "unknown"]


class Prediction(NamedTuple):
    result: Predicted
    detail: str
    """As the replay itself would give it."""
    trace_id: str = ""


def kind_of(result: str, detail: str) -> str:
    """What predictions are counted by, such as `decided eligible` or `failed INVALID_FACT`."""
    return result if result in ("duplicate", "unknown") else f"{result} {detail.partition(':')[0]}"


class Predictor:
    def __init__(self, ports: ServicePorts) -> None:
        self._store = ports.archive
        self._searcher = _Searcher(ports)
        self._stages = StageRunner(STAGES, cast(Ports, _Ports(ports, self._searcher)))
        self._docket: dict[str, Entry] = {}

    def predict(self, origins: Sequence[Origin]) -> dict[str, Prediction]:
        """By receipt. An amendment is tried again after the others, as it would wait for its decision or be resent."""
        predicted: dict[str, Prediction] = {}
        while origins:
            again, has_moved = [], False
            for envelope in self._through_stages(origins, predicted):
                origin, who = envelope.origin, envelope.identity
                assert who is not None
                match foretell(envelope, self._docket):
                    case Trace() as trace:
                        prediction = Prediction("decided", trace.evaluated.evaluation.outcome, who.trace_id)
                        self._searcher.add_decision(envelope)
                        has_moved = True
                    case Duplicate() as duplicate:
                        prediction = Prediction("duplicate", f"of {duplicate.first_receipt}", who.trace_id)
                    case Letter(reason_code=code) as letter:
                        prediction = Prediction("failed", f"{code}: {letter.message}", who.as_sent().trace_id)
                        if code in (ReasonCode.ALREADY_AMENDED, ReasonCode.DECISION_NOT_FOUND):
                            self._searcher.add_letter(envelope, letter)
                            again.append(replace(origin, attempt=origin.attempt + 1))
                        has_moved |= code is ReasonCode.ALREADY_AMENDED and origin.receipt not in predicted
                    case _:
                        prediction = Prediction("unknown", "It has been decided meanwhile.")
                predicted[origin.receipt] = prediction
            origins = again if has_moved else []
        return predicted

    def close(self) -> None:
        self._stages.close()
        self._searcher.close()

    def _through_stages(self, origins: Sequence[Origin], predicted: dict[str, Prediction]) -> list[Envelope]:
        """Those that need no source, whose decided ids it adds to the docket."""
        done = []
        states: list[State] = [self._stages.advance(Envelope(origin)) for origin in origins]
        for origin, state in zip(origins, states, strict=True):
            try:
                while not isinstance(state, Envelope):
                    state = self._stages.resume(state)
                done.append(state)
            except _NeedsSource as source:
                predicted[origin.receipt] = Prediction("unknown", f"It depends on {source}, which no dry run asks.")
        traces = {each.identity.trace_id for each in done if each.identity}
        erased = (stub for stub in self._store.stubs_by("trace_id", traces) if stub.kind == "decision")
        self._docket |= {stub.trace_id: Entry(stub.request_hash, stub.receipt) for stub in erased}
        for record in self._store.decisions(traces):
            self._docket[record.trace_id] = Entry(record.request_hash, record.receipt, record.request_id)
        return done


class _NeedsSource(BaseException):
    """No fault of the request's, so not an `Exception`, which a stage would turn into a refusal."""


class _NoGateway:
    def fetch(self, need: Need) -> list[Answer]:
        raise _NeedsSource(", ".join(sorted({call.source for call in need.calls})))


class _Ports:
    model = None
    gateway = _NoGateway()

    def __init__(self, live: ServicePorts, searcher: "_Searcher") -> None:
        self._live, self.searcher = live, searcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._live, name)


class _Searcher:
    """Finds what is stored and what has been predicted, and waits for nothing more."""

    has_all = True

    def __init__(self, live: ServicePorts) -> None:
        self._live = live
        self._decisions = FileSearcher()
        self._letters: defaultdict[str, list[Record]] = defaultdict(list)
        """By `request_id` and by `trace_id`."""
        self._lock = threading.Lock()

    def start(self, tenant: str, search: Search[_T]) -> Future[_T]:
        return self._live.searcher.start(tenant, self._widened(tenant, search))

    def has_received(self, trace_id: str) -> bool:
        return False

    def add_decision(self, envelope: Envelope) -> None:
        with self._lock:
            self._decisions.remember(envelope)

    def add_letter(self, envelope: Envelope, letter: Letter) -> None:
        assert envelope.identity is not None
        who = envelope.identity.as_sent()
        whose = who.trace_id, who.request_id, who.request_hash, who.tenant, who.subject_id, who.program
        body = dumps(replace(letter, value_base64=None)).decode()
        record = Record(RECORD_VERSION, "", 0, "", "dead_letter", 0, *whose, envelope.origin.receipt, body)
        for key in (who.request_id, who.trace_id):
            self._letters[key].append(record)

    def close(self) -> None:
        with self._lock:
            self._decisions.forget()

    def _widened(self, tenant: str, search: Search[_T]) -> Search[_T]:
        answer: list[Record] | None = None
        try:
            while True:
                step = search.send(answer)
                answer = [*((yield step) or ()), *self._predicted(tenant, step)] if isinstance(step, Find) else None
        except StopIteration as end:
            found: _T = end.value
            return found

    def _predicted(self, tenant: str, ask: Find) -> Iterator[Record]:
        with self._lock:
            decided = self._decisions.find(tenant, ask)
        yield from decided
        for key in ask.values:
            letters = self._letters.get(key, ())
            yield from (each for each in letters if (each.tenant, getattr(each, ask.column)) == (tenant, key))

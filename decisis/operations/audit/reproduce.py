"""Makes stored decisions again, from their input, their recorded answers and the stored source of their rules."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Any, Protocol

import msgspec

from decisis.operations import Progress, reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.findings import KEPT
from decisis.operations.audit.selection import Selection, trail
from infra.clickhouse.store import decode_trace
from infra.settings import Settings
from rules.loader import load
from rules.program import Files, Program
from schemas.errors import Refused, UsageError
from schemas.jsonio import dumps, loads
from schemas.trace import Record, Trace
from stages.common.resolution import request_of
from stages.rule_evaluate import redo

_ABSENT = "(absent)"


class Difference(msgspec.Struct, frozen=True):
    trace_id: str
    request_id: str
    field: str
    """Such as `outputs.monthly_benefit`, or `error` where the decision could not be made again at all."""
    stored: Any
    reproduced: Any


class Reproduction(msgspec.Struct):
    ok: bool = True
    compared: int = 0
    different: int = 0
    """How many decisions have at least one difference."""
    questions: int = 0
    """Open questions, in which no rule decided. Only their identity is compared."""
    differences: list[Difference] = []
    omitted: int = 0
    """Differences beyond those listed."""
    erased: int = 0
    """Decisions of which only a stub is left. A choice by person or by rule set matches none."""


def reproduce(
    actor: Actor, settings: Settings, selection: Selection, limit: int | None, list_all: bool, progress: Progress
) -> Reproduction:
    authorize(actor, Permission.AUDIT, selection.tenant)
    store = trail(settings)
    total, erased = selection.count(store), selection.count_erased(store)
    if not (total or erased) and selection != Selection():  # a mistyped filter must not pass for a clean result
        raise UsageError(selection.why_none(store))
    if selection.key is not None or selection.subject is not None:
        reading.record(settings, actor, "audit reproduce", selection.records(store))
    with progress("Reproducing", min(total, limit or total)) as advance:
        result = Reproducer(store).run(islice(selection.records(store), limit), advance, None if list_all else KEPT)
    result.erased = erased
    return result


class Inputs(Protocol):
    """What a decision needs besides its own record."""

    def ruleset_files(self, ruleset_hash: str) -> Files | None: ...

    def trace(self, trace_id: str) -> Trace | None: ...


class Reproducer:
    def __init__(self, store: Inputs) -> None:
        self._store = store
        self._program = lru_cache(maxsize=32)(self._load)

    def run(
        self, records: Iterable[Record], advance: Callable[[int], None] = lambda _: None, kept: int | None = KEPT
    ) -> Reproduction:
        result = Reproduction()
        for record in records:
            found = [Difference(record.trace_id, record.request_id, *each) for each in self._compare(record, result)]
            if found:
                result.ok = False
                result.different += 1
                listed = found if kept is None else found[: kept - len(result.differences)]
                result.differences += listed
                result.omitted += len(found) - len(listed)
            result.compared += 1
            advance(1)
        return result

    def _compare(self, record: Record, result: Reproduction) -> Iterator[tuple[str, Any, Any]]:
        try:
            trace = decode_trace(record.body)
            identity, parsed = request_of(trace)
            for name in ("trace_id", "request_hash", "request_id", "tenant", "program", "subject_id"):
                value = getattr(identity, name)
                inherited = trace.review is not None and name in ("program", "subject_id")
                if value != getattr(record, name) and not inherited:
                    yield name, getattr(record, name), value
            if parsed.is_open_question and trace.evaluated.evaluation.outcome == "answered":
                result.questions += 1
                return
            yield from self._decide(record, trace)
        except Refused as refusal:
            yield "error", None, f"{refusal.code}: {refusal.message}"
        except msgspec.DecodeError as error:
            yield "error", None, f"The record is not a trace: {error}"

    def _decide(self, record: Record, trace: Trace) -> Iterator[tuple[str, Any, Any]]:
        ref = trace.validated.ruleset
        program = self._program(ref["hash"]) if ref else "The record names no rule set."
        if isinstance(program, str):
            yield "error", None, program
            return
        resolved = self._store.trace(trace.review.resolves) if trace.review else None
        case, evaluation = redo(program, trace, resolved)
        for path, stored, again in (
            ("program", record.program, program.ref["name"]),
            ("ruleset", ref, program.ref),
            ("case", trace.validated.case, case),
            ("", trace.evaluated.evaluation, evaluation),
        ):
            if (before := dumps(stored)) != (after := dumps(again)):
                yield from differences(path, loads(before), loads(after))

    def _load(self, ruleset_hash: str) -> Program | str:
        """The rule set, or why it cannot be had."""
        try:
            source = self._store.ruleset_files(ruleset_hash)
            return f"The rule set {ruleset_hash} is not stored." if source is None else load(source)
        except (UsageError, msgspec.DecodeError) as error:
            return f"The stored source of {ruleset_hash} does not load: {str(error).splitlines()[0]}"


def differences(path: str, stored: Any, again: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each leaf at which two JSON values differ."""
    if isinstance(stored, dict) and isinstance(again, dict):
        for key in stored | again:
            yield from differences(f"{path}.{key}".lstrip("."), stored.get(key, _ABSENT), again.get(key, _ABSENT))
    elif isinstance(stored, list) and isinstance(again, list):
        for index, (old, new) in enumerate(zip_longest(stored, again, fillvalue=_ABSENT)):
            if path == "steps" and isinstance(old, list) and isinstance(new, list) and old[:1] == new[:1]:
                parts = ("rule", "results", "status", "comparisons")
                named = (dict(zip(parts, step, strict=False)) for step in (old, new))
                yield from differences(f"steps[{old[0]}]", *named)
            else:
                yield from differences(f"{path}[{index}]", old, new)
    elif stored != again or type(stored) is not type(again):
        yield path, stored, again

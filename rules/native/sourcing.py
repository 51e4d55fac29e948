"""Gets an event's sourced facts from recorded answers, and follows the event's policy where a source failed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from rules.native import closures
from rules.native.arithmetic import cause
from rules.native.declarations import DEFAULT_BUDGET_MS
from rules.native.graph import Stop
from rules.native.linker import Linked, Source
from rules.native.logic import Frame
from rules.native.run import Unknown, known_part, unknown_among
from rules.native.spelling import writer
from rules.native.tree import Why, of_rule
from rules.native.types import condition_of
from rules.values import Reader, plain, reader
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import SECOND_READING, Case
from schemas.outside import Answer, Need, SourceCall
from schemas.parts import Notice, Outcome

_FAILURES = {
    "timeout": "ran out of time",
    "unavailable": "is unavailable",
    "circuit_open": "is unavailable",
    "invalid": "gave an answer that cannot be read",
    "not_found": "has no such record",
}


class Halt(Struct, frozen=True):
    """The walk ends here: for a review, or with the legacy system's own result."""

    outcome: Outcome
    outputs: dict[str, Any] = {}
    review_reason: str | None = None
    why: Why = ()
    shows_outputs: bool = False


class Sources:
    """What is compiled once for a pack."""

    def __init__(self, linked: Linked, readers: Mapping[str, Reader]) -> None:
        self.linked = linked
        self.readers = readers
        every = (*linked.sources.values(), *linked.legacy.values())
        self.params = {each: {name: closures.value(node) for name, node in each.params.items()} for each in every}


class Fetch:
    """The sourced facts of one evaluation."""

    def __init__(self, sources: Sources, frame: Frame, case: Case, answers: Sequence[Answer], reviewed: bool) -> None:
        """A sourced fact among the case's own stands only if a reviewer gave it, or in a what-if."""
        self._sources = sources
        self._linked = sources.linked
        self._frame = frame
        self._run = run = frame.run
        self._answers = answers
        self._reviewed = reviewed
        self._names_causes = case.reading > SECOND_READING
        self._used: list[Answer] = []
        self.sourced = sourced = self._linked.sources.keys()
        stated = sourced & case.facts.keys() if reviewed or case.assumed else set()
        self.stated = {name: sources.readers[name](case.facts[name], name, []) for name in stated}
        self.fetched: dict[str, Any] = {}
        self.not_found: list[str] = []
        """The sources that had no record, where the pack states nothing in its place."""
        self.unanswered: list[str] = []
        """The facts whose source failed, in a case that a reviewer has approved."""
        self.settled = set(sourced if case.assumed else stated)
        run.facts = {name: value for name, value in run.facts.items() if name in stated or name not in sourced}

    def _set(self, name: str, value: Any) -> None:
        self.fetched[name] = value
        self._run.facts[name] = plain(value)
        self._frame.doubts.pop(name, None)
        if key := self._linked.pack.conditions[name].condition.key:
            self._run.index(name, key)

    def bind(self, stop: Stop, denied: bool, for_access: bool = False) -> Need | Halt | None:
        """Facts whose parameters are other sourced facts wait for a later round, within the same budget.

        The facts of an access rule are never skipped, and no legacy system's outcome stands in for them.
        """
        spent_ms = 0
        sources = self._linked.sources
        pending = [name for name in stop.conditions if name in sources and name not in self.settled]
        while pending:
            ready = [name for name in pending if not any(each in pending for each in sources[name].inputs)]
            pending = [name for name in pending if name not in ready]
            calls = {}
            for name in ready:
                call = self._call(sources[name], stop, name)
                if isinstance(call, Unknown):
                    self._frame.doubts[name] = call
                else:
                    calls[name] = call
            if need := self._need(stop, list(calls.values()), spent_ms):
                return need
            spent_ms += self._spent_on(calls.values())
            self.settled.update(ready)
            failures = {name: why for name, call in calls.items() if (why := self._take(name, call, for_access))}
            if failures and (halt := self._fall_back(stop, failures, calls, denied, for_access)):
                return halt
        return None

    def _call(self, source: Source, stop: Stop, fact: str) -> SourceCall | Unknown:
        try:
            params = {name: run(self._frame) for name, run in self._sources.params[source].items()}
        except ArithmeticError as error:
            message = f"A parameter of the source {source.decl.name} cannot be computed: {cause(error)}."
            raise Refused(ReasonCode.RULE_ERROR, message) from None
        rules = [rule for rule in stop.rules if fact in rule.inputs] or stop.rules
        asker = rules[0].decl.id if rules else stop.event.name
        doubts: list[Unknown] = []
        for name, node in source.params.items():
            if type(params[name]) is not Unknown and node.type.kind in ("RECORD", "LIST"):
                known = known_part(params[name], doubts) if node.type.may_be_partial else params[name]
                params[name] = write(known) if (write := writer(node.type)) else known
        return unknown_among((*params.values(), *doubts)) or SourceCall(source.decl.name, plain(params), asker)

    def _answer(self, call: SourceCall) -> Answer | None:
        return next((each for each in reversed(self._answers) if _same(each.call, call)), None)

    def _need(self, stop: Stop, calls: list[SourceCall], spent_ms: int = 0) -> Need | None:
        unanswered: list[SourceCall] = []
        for call in calls:
            if self._answer(call) is None and not any(_same(call, other) for other in unanswered):
                unanswered.append(call)
        budget_ms = stop.event.budget_ms or DEFAULT_BUDGET_MS
        # In whole tenths, since the gateway keeps a circuit breaker for each time limit. No call gets none.
        tenths = max(10 * (budget_ms - spent_ms) // budget_ms, 1)
        return Need(stop.event.name, unanswered, max(budget_ms * tenths // 10, 1)) if unanswered else None

    def _spent_on(self, calls: Iterable[SourceCall]) -> int:
        """How long a round took. An answer that an earlier round has used costs nothing more."""
        fresh = [answer for answer in map(self._answer, calls) if answer and answer not in self._used]
        self._used += fresh
        return max((answer.elapsed_ms for answer in fresh), default=0)

    def _warn(self, code: WarningCode, message: str) -> None:
        notice = Notice(code=code, message=message)
        if notice not in self._run.warnings:
            self._run.warnings.append(notice)

    def _take(self, name: str, call: SourceCall, for_access: bool) -> str | None:
        """Set the fact from its answer, or say how the source failed."""
        answer, decl = self._answer(call), self._linked.sources[name].decl
        assert answer is not None
        self._frame.doubts.pop(name, None)
        if (
            for_access and answer.status == "ok" and _is_empty(answer.fields, decl.field)
        ):  # a record that is nobody's: a failure would tell that it exists
            self.not_found.append(call.source)
            return None
        if answer.status == "not_found":
            if decl.not_found is None:
                self.not_found.append(call.source)
                self._warn(WarningCode.SOURCE_NOT_FOUND, f"The source {call.source} has no such record.")
            else:
                self._set(name, decl.not_found)
            return None
        if answer.status != "ok":
            detail = f" ({answer.detail})" if answer.detail and self._names_causes else ""
            return f"{call.source} {_FAILURES[answer.status]}{detail}"
        if (value := _typed(self._sources.readers[name], answer.fields.get(decl.field))) is None:
            return f"{call.source} gave no valid {decl.field}"
        self._set(name, value)
        return None

    def _fall_back(
        self, stop: Stop, failures: dict[str, str], calls: dict[str, SourceCall], denied: bool, for_access: bool
    ) -> Need | Halt | None:
        event, policy = stop.event, stop.event.on_failure
        what = f"At {event.name}, the source {' and '.join(dict.fromkeys(failures.values()))}"
        if policy == "skip" and not for_access:
            self._frame.skipped.update(failures)
            self._warn(WarningCode.CHECK_SKIPPED, f"{what}, so the check of {', '.join(failures)} was skipped.")
            return None
        if policy == "legacy":
            legacy = self._linked.legacy[event.name]
            call = self._call(legacy, stop, next(iter(failures)))
            if isinstance(call, Unknown):
                self._frame.doubts.update(dict.fromkeys(failures, call))
                return None
            if not legacy.params:
                params = {key: value for name in failures for key, value in calls[name].params.items()}
                call = SourceCall(call.source, params, call.rule_id)
            if (answer := self._answer(call)) is None:
                return self._need(stop, [call])
            result = self._legacy(answer, list(failures)) if answer.status == "ok" else False
            if result is True or (result and not for_access):
                self._warn(WarningCode.LEGACY_FALLBACK, f"{what}, so the legacy system {call.source} answered.")
                return result if isinstance(result, Halt) and not denied else None
            policy = event.on_legacy_failure
            what += f", and the legacy system {call.source} {_FAILURES.get(answer.status, _FAILURES['invalid'])}"
        if policy != "review":
            raise Refused(ReasonCode.SOURCE_UNAVAILABLE, f"{what}. Replay the request when the source is mended.")
        self._warn(WarningCode.SOURCE_FAILED, f"{what}, so the case went to review.")
        why = tuple(of_rule(rule.ground)[0] for rule in stop.rules if failures.keys() & rule.inputs)
        self.unanswered += failures
        return None if self._reviewed else Halt("needs_review", review_reason=f"{what}.", why=why)

    def _legacy(self, answer: Answer, names: list[str]) -> Halt | bool:
        """The facts if it has them all, and otherwise its whole result. False if it has neither."""
        fields = answer.fields
        sources, readers = self._linked.sources, self._sources.readers
        values = {name: _typed(readers[name], fields.get(sources[name].decl.field)) for name in names}
        if all(value is not None for value in values.values()):
            for name, value in values.items():
                self._set(name, value)
            return True
        outcome, given = fields.get("outcome"), fields.get("outputs") or {}
        if outcome not in ("eligible", "ineligible") or not isinstance(given, dict):
            return False
        outputs = {}
        for output in self._linked.outputs:
            name = output.decl.name
            if output.decl.outcome:
                outputs[name] = outcome == "eligible"
            elif not output.withheld and (name in given or (output.decl.required and outcome == "eligible")):
                sourced = structs.replace(condition_of(name, output.type), source="fallback")
                if (value := _typed(reader(sourced), given.get(name))) is None:
                    return False
                outputs[name] = write(value) if (write := writer(output.type)) else value
        return Halt(outcome, outputs)


def _same(one: SourceCall, other: SourceCall) -> bool:
    return one.source == other.source and one.params == other.params


def _is_empty(fields: Mapping[str, Any], name: str) -> bool:
    return name in fields and (fields[name] is None or (type(fields[name]) is str and not fields[name].strip()))


def _typed(read: Reader, value: Any) -> Any:
    try:
        return read(value, "", [])
    except Refused:
        return None

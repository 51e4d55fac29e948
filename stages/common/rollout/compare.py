"""Whether two results agree and, if not, where the difference starts. Rollouts and back-tests both ask here.

A difference *starts* at a rule's result that differs although no earlier result that it reads does. It may also start
at one that differs and rests on a changed formula or table. It is expected only if every such place is meant to change,
so a planned change does not hide a slip in the same decision, even one downstream of it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from rules.program import Program
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation, Step
from schemas.outside import Answer
from schemas.rollout import REJECTED, UNKNOWN
from schemas.structure import Structure
from stages.common.rollout.against_legacy import AgainstLegacy, WhatIf
from stages.common.rollout.formulas import Difference, Formulas, cell, cells, definitions, steps_of, text_of, words
from stages.common.rollout.legacy import LegacyResult
from stages.common.rollout.outputs import Changed, changed, same

_ABSENT = object()

_Turn = tuple[str, str, int]
"""A rule's id, whatever its version; its person; and its turn, since a Cúram attribute runs once for each object."""


class Failure(NamedTuple):
    """A side that gave no result."""

    code: ReasonCode | None
    """Why it refused, or None if it could not be asked."""
    message: str = ""

    @property
    def outcome(self) -> str:
        return UNKNOWN if self.code is None else REJECTED

    @property
    def outputs(self) -> dict[str, Any]:
        return {}


Result = Evaluation | LegacyResult | Failure


def what_if(program: Program, case: Callable[[], Case], answers: Sequence[Answer] = ()) -> WhatIf:
    """It asks no source."""

    def decide(fixed: dict[str, Any]) -> Evaluation | None:
        try:
            result = program.evaluate(replace(case(), fixed=fixed), answers)
        except Refused:
            return None
        return result if isinstance(result, Evaluation) else None

    return decide


class Comparer:
    """For one pair of rule sets. `baseline` is None for the legacy system."""

    def __init__(self, baseline: Structure | None, candidate: Structure, expected: Collection[str] = ()) -> None:
        self._expected = frozenset(expected)
        self._outputs = {output.name: output for output in candidate.outputs}
        self._against = _AgainstRules(baseline, candidate, expected) if baseline else AgainstLegacy(candidate, expected)

    def difference(self, baseline: Result, candidate: Evaluation | Failure, again: WhatIf) -> Difference | None:
        """None if the outcome and the outputs agree. A candidate's refusal is never expected."""
        if isinstance(candidate, Failure):
            is_same = isinstance(baseline, Failure) and baseline.code == candidate.code
            return None if is_same else Difference(f"candidate:{candidate.code}")
        if isinstance(baseline, Failure):
            return Difference(f"baseline:{baseline.code}", baseline.code in self._expected)
        if isinstance(baseline, LegacyResult):
            assert isinstance(self._against, AgainstLegacy)
            return self._against.difference(baseline, candidate, again)
        assert isinstance(self._against, _AgainstRules)
        parts = self.changed_outputs(baseline, candidate)
        if baseline.outcome == candidate.outcome and not parts and same(baseline.periods, candidate.periods):
            return None
        starts = self._against.starts(baseline, candidate, parts)
        return min(starts, key=lambda start: start.expected, default=Difference("outcome"))

    def changed_outputs(self, baseline: Result, candidate: Result) -> list[Changed]:
        return changed(self._outputs, baseline.outputs, candidate.outputs, legacy=isinstance(baseline, LegacyResult))


class _AgainstRules:
    def __init__(self, baseline: Structure, candidate: Structure, expected: Collection[str]) -> None:
        self._expected = frozenset(expected)
        old, new = definitions(baseline), definitions(candidate)
        edited = [name for name in old | new if old.get(name) != new.get(name)]
        self._old, self._new = Formulas(baseline, edited), Formulas(candidate, edited)
        self._edits = _edits(baseline, candidate)
        self._has_events = bool(candidate.events)

    def starts(self, baseline: Evaluation, candidate: Evaluation, parts: list[Changed]) -> list[Difference]:
        old, new = _by_turn(baseline, self._old), _by_turn(candidate, self._new)
        starts = [*self._in_results(old, new, _assumed_otherwise(baseline, candidate)), *self._in_triggers(old, new)]
        names = [
            name
            for name in dict.fromkeys(part.output for part in parts)
            if not starts or self._is_rewired(baseline.outputs.get(name), candidate.outputs.get(name), old, new)
        ]
        return starts + [Difference(f"outputs.{name}", name in self._expected) for name in names]

    def _in_results(
        self, old: Mapping[_Turn, Step], new: Mapping[_Turn, Step], assumed: set[str]
    ) -> Iterator[Difference]:
        differing: set[str] = set()
        events = [
            {side.rules[s.rule].event for s in run.values()} for side, run in ((self._old, old), (self._new, new))
        ]
        for key in _merged(list(old), list(new)):
            (rule, subject, _), before, after = key, old.get(key), new.get(key)
            was, now = before.results if before else {}, after.results if after else {}
            for name in now | was:
                if same(was.get(name, _ABSENT), now.get(name, _ABSENT)):
                    continue
                sides = [(side, step.rule) for side, step in ((self._old, before), (self._new, after)) if step]
                readings = [side.reading(version, name) for side, version in sides]
                read = frozenset[str]().union(*(reading.words for reading in readings))
                follows = not differing.isdisjoint(read)
                rewritten = self._rewritten(rule, name, before, after) or not assumed.isdisjoint(read)
                event = sides[0][0].rules[sides[0][1]].event
                both_reached = self._has_events and all(event in each for each in events)
                took_another_path = len(sides) == 1 and not both_reached and differing and not rewritten
                through = tuple(dict.fromkeys(each for reading in readings for each in reading.shared))
                if not (follows or rewritten):
                    through = self._looked_up(through, was.get(name), now.get(name)) or through
                explained = bool(through) and not rewritten and self._expected.issuperset(through)
                if len(sides) == 1 and both_reached and not follows:  # only its `when` can keep a rule from running
                    explained = explained and bool(sides[0][0].reading(sides[0][1], "").shared)
                expected = explained or rule in self._expected
                if not (follows or took_another_path) or ((through or rewritten) and not expected):
                    yield Difference(rule, expected, through, name, was.get(name), now.get(name), subject)
                differing.add(name)

    def _in_triggers(self, old: Mapping[_Turn, Step], new: Mapping[_Turn, Step]) -> Iterator[Difference]:
        for key in new:
            if key in old and self._old.rules[old[key].rule].triggers != self._new.rules[new[key].rule].triggers:
                yield Difference(key[0], key[0] in self._expected)

    def _is_rewired(self, was: Any, now: Any, old: Mapping[_Turn, Step], new: Mapping[_Turn, Step]) -> bool:
        """Whether an output shows one result in the baseline, and another in the candidate."""
        if not self._has_events or any(isinstance(value, bool | dict | list | None) for value in (was, now)):
            return False
        before, after = (
            {name for step in run.values() for name, result in step.results.items() if same(result, shown)}
            for run, shown in ((old, was), (new, now))
        )
        return before.isdisjoint(after)

    def _looked_up(self, names: tuple[str, ...], before: Any, after: Any) -> tuple[str, ...]:
        """A step does not say which tables it read. One that went from this very value to that one accounts for it."""
        old, new = cell(before), cell(after)
        edits = ((name, self._edits[name]) for name in names if name in self._edits)
        return tuple(name for name, (removed, added) in edits if old in removed and new in added)

    def _rewritten(self, rule_id: str, name: str, before: Step | None, after: Step | None) -> bool:
        """Whether the rule's own text differs, as far as this result goes."""
        old, new = (
            {text_of(rule, name) for rule in ([rules[step.rule]] if step else rules.values()) if rule.id == rule_id}
            for rules, step in ((self._old.rules, before), (self._new.rules, after))
        )
        return old.isdisjoint(new)


def nameable(*structures: Structure) -> set[str]:
    """All that can be said to be meant to change."""
    names = {code.value for code in ReasonCode}
    for structure in structures:
        names.update(definitions(structure))
        names.update(rule.id for rule in structure.rules.values())
        for output in structure.outputs:
            names.update((output.name, *(field.name for field in (output.item or output).fields)))
    return names


def _assumed_otherwise(baseline: Evaluation, candidate: Evaluation) -> set[str]:
    """The facts and fields whose absence means one thing in the baseline and another in the candidate."""
    old = {each["fact"]: each["value"] for each in baseline.assumed}
    new = {each["fact"]: each["value"] for each in candidate.assumed}
    return {words(fact)[-1] for fact in old.keys() & new.keys() if not same(old[fact], new[fact])}


def _edits(baseline: Structure, candidate: Structure) -> dict[str, tuple[set[object], set[object]]]:
    """For each table that both have, the cells of the rows that went, and of those that came."""
    old, new = ({table.name: set(table.rows) for table in each.tables} for each in (baseline, candidate))
    return {name: (cells(old[name] - new[name]), cells(new[name] - old[name])) for name in old.keys() & new.keys()}


def _by_turn(evaluation: Evaluation, formulas: Formulas) -> Mapping[_Turn, Step]:
    turns: Counter[tuple[str, str]] = Counter()
    steps = {}
    for step in steps_of(evaluation.steps):
        key = formulas.rules[step.rule].id, step.subject
        turns[key] += 1
        steps[*key, turns[key]] = step
    return steps


def _merged(old: list[_Turn], new: list[_Turn]) -> list[_Turn]:
    """The candidate's order, with each step that only the baseline ran after the one that it followed there."""
    places = {key: (at, 0) for at, key in enumerate(new)}
    last = -1
    for at, key in enumerate(old, 1):
        last = places.setdefault(key, (last, at))[0]
    return sorted(places, key=places.__getitem__)

"""Whether two results agree and, if not, where the difference starts. Rollouts and back-tests both ask here.

A difference *starts* at a rule's result that differs although no earlier result that it reads does. It may also start
at one that differs and rests on a changed formula or table. It is expected only if every such place is meant to change,
so a planned change does not hide a slip in the same decision, even one downstream of it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

import msgspec

from schemas.codes import ReasonCode
from schemas.evaluation import Evaluation, Step
from schemas.limits import NUMBER_DIGITS
from schemas.rollout import REJECTED, UNKNOWN
from schemas.structure import RuleInfo, Structure
from stages.sides.legacy import LegacyResult

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?").fullmatch
_WORDS = re.compile(r"\w+").findall
_CENT = Decimal("0.01")
_CENTS = Context(prec=10 * NUMBER_DIGITS, rounding=ROUND_HALF_UP)
_ABSENT = object()
_steps = msgspec.json.Decoder(list[Step]).decode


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


class Difference(NamedTuple):
    place: str
    """A rule's id; or `outputs.NAME`, `outcome`, `baseline:REASON_CODE` or `candidate:REASON_CODE`."""
    expected: bool = False
    through: tuple[str, ...] = ()
    """The changed tables and functions that the rule reads there. Against the legacy system, all of them."""
    result: str = ""
    before: Any = None
    after: Any = None


class _Reading(NamedTuple):
    words: frozenset[str]
    shared: tuple[str, ...]


class Comparer:
    """For one pair of rule sets. `baseline` is None for the legacy system."""

    def __init__(self, baseline: Structure | None, candidate: Structure, expected: Collection[str] = ()) -> None:
        self._baseline, self._candidate, self._expected = baseline, candidate, frozenset(expected)
        self._types = {output.name: output.type for output in candidate.outputs}
        old, new = _definitions(baseline) if baseline else {}, _definitions(candidate)
        self._changed = sorted(name for name in old | new if old.get(name) != new.get(name))
        self._edits = _edits(baseline, candidate) if baseline else {}
        self._readings: dict[tuple[bool, str, str], _Reading] = {}

    def difference(self, baseline: Result, candidate: Evaluation | Failure) -> Difference | None:
        """None if the outcome and the outputs agree. A candidate's refusal is never expected."""
        if isinstance(candidate, Failure):
            same = isinstance(baseline, Failure) and baseline.code == candidate.code
            return None if same else Difference(f"candidate:{candidate.code}")
        if isinstance(baseline, Failure):
            return Difference(f"baseline:{baseline.code}", baseline.code in self._expected)
        names = self.changed_outputs(baseline, candidate)
        same_outcome = baseline.outcome in (None, candidate.outcome)
        if isinstance(baseline, LegacyResult):
            if same_outcome and not names:
                return None
            starts = self._against_legacy(baseline, candidate, names)
        else:
            if same_outcome and not names and _same(baseline.periods, candidate.periods):
                return None
            starts = list(self._starts(baseline, candidate))
        starts = starts or [Difference(f"outputs.{name}", name in self._expected) for name in names]
        return min(starts, key=lambda start: start.expected, default=Difference("outcome"))

    def changed_outputs(self, baseline: Result, candidate: Result) -> list[str]:
        """The legacy system is held only to the outputs that it gives."""
        old, new, legacy = baseline.outputs, candidate.outputs, isinstance(baseline, LegacyResult)
        if old == new:
            return []
        names = old if legacy else new | old
        return [name for name in names if not self._agree(name, old.get(name), new.get(name), legacy)]

    def _agree(self, name: str, old: Any, new: Any, legacy: bool) -> bool:
        kind = self._types.get(name)
        if kind in ("STRING", "ENUM"):
            return bool(old == new)
        if legacy and kind == "AMOUNT" and (exact := number(new)) is not None:
            return number(old) in (exact, _CENTS.quantize(exact, _CENT))
        return _same(old, new)

    def _against_legacy(self, baseline: LegacyResult, candidate: Evaluation, names: list[str]) -> list[Difference]:
        """The legacy system shows no steps, so its outputs stand for them."""
        starts, differing = [], set[str]()
        for step in _steps(candidate.steps):
            for name, value in step.results.items():
                reading = self._reading(True, step.rule, name)
                follows = not differing.isdisjoint(reading.words)
                if name in names and not follows:
                    rule = self._candidate.rules[step.rule].id
                    expected = not self._expected.isdisjoint((rule, name, *reading.shared))
                    starts.append(Difference(rule, expected, reading.shared, name, baseline.outputs[name], value))
                if name in names or (follows and name not in baseline.outputs):
                    differing.add(name)
        if not starts and baseline.outcome not in (None, candidate.outcome):
            deciding = [reason["rule_id"] for reason in candidate.reasons[:1]]
            return [Difference(rule, rule in self._expected) for rule in deciding]
        return starts

    def _starts(self, baseline: Evaluation, candidate: Evaluation) -> Iterator[Difference]:
        assert self._baseline is not None
        old, new = _by_rule(baseline, self._baseline), _by_rule(candidate, self._candidate)
        differing: set[str] = set()
        for key in _merged(list(old), list(new)):
            before, after = old.get(key), new.get(key)
            was, now = before.results if before else {}, after.results if after else {}
            for name in now | was:
                if _same(was.get(name, _ABSENT), now.get(name, _ABSENT)):
                    continue
                sides = [(is_new, step.rule) for is_new, step in ((False, before), (True, after)) if step]
                readings = [self._reading(is_new, rule, name) for is_new, rule in sides]
                follows = any(not differing.isdisjoint(reading.words) for reading in readings)
                rewritten = self._rewritten(key[0], name, before, after)
                took_another_path = len(sides) == 1 and differing and not rewritten
                through = tuple(dict.fromkeys(each for reading in readings for each in reading.shared))
                if not (follows or rewritten):
                    through = self._looked_up(through, was.get(name), now.get(name)) or through
                explained = bool(through) and not rewritten and self._expected.issuperset(through)
                expected = explained or key[0] in self._expected
                if not (follows or took_another_path) or ((through or rewritten) and not expected):
                    yield Difference(key[0], expected, through, name, was.get(name), now.get(name))
                differing.add(name)

    def _looked_up(self, names: tuple[str, ...], before: Any, after: Any) -> tuple[str, ...]:
        """A step does not say which tables it read. One that went from this very value to that one accounts for it."""
        old, new = _cell(before), _cell(after)
        edits = ((name, self._edits[name]) for name in names if name in self._edits)
        return tuple(name for name, (removed, added) in edits if old in removed and new in added)

    def _rewritten(self, rule_id: str, name: str, before: Step | None, after: Step | None) -> bool:
        """Whether the rule's own text differs, as far as this result goes."""
        assert self._baseline is not None
        old, new = (
            {_text(rule, name) for rule in ([rules[step.rule]] if step else rules.values()) if rule.id == rule_id}
            for rules, step in ((self._baseline.rules, before), (self._candidate.rules, after))
        )
        return old.isdisjoint(new)

    def _reading(self, is_candidate: bool, rule: str, name: str) -> _Reading:
        """Every name that a result mentions, itself or through functions."""
        if (reading := self._readings.get((is_candidate, rule, name))) is None:
            structure = self._candidate if is_candidate else self._baseline
            assert structure is not None
            text, functions = _text(structure.rules[rule], name), dict(structure.functions)
            while called := functions.keys() & _WORDS(text):
                text = " ".join([text, *(functions.pop(each) for each in called)])
            shared = tuple(each for each in self._changed if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text))
            reading = self._readings[is_candidate, rule, name] = _Reading(frozenset(_WORDS(text)), shared)
        return reading


def nameable(*structures: Structure) -> set[str]:
    """All that can be said to be meant to change."""
    names = {code.value for code in ReasonCode}
    for structure in structures:
        names.update(_definitions(structure))
        names.update(rule.id for rule in structure.rules.values())
        names.update(output.name for output in structure.outputs)
    return names


def number(value: Any) -> Decimal | None:
    return Decimal(value) if type(value) is int or (type(value) is str and _NUMBER(value)) else None


def _same(old: Any, new: Any) -> bool:
    """By value: "494", "494.00" and 494 are one number."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    return (type(old) is type(new) and old == new) or ((value := number(old)) is not None and value == number(new))


def _definitions(structure: Structure) -> dict[str, object]:
    return {table.name: (table.columns, table.rows) for table in structure.tables} | dict(structure.functions)


def _edits(baseline: Structure, candidate: Structure) -> dict[str, tuple[set[object], set[object]]]:
    """For each table that both have, the cells of the rows that went, and of those that came."""
    old, new = ({table.name: set(table.rows) for table in each.tables} for each in (baseline, candidate))

    def cells(rows: set[tuple[str, ...]]) -> set[object]:
        return {_cell(cell) for row in rows for cell in row}

    return {name: (cells(old[name] - new[name]), cells(new[name] - old[name])) for name in old.keys() & new.keys()}


def _cell(value: Any) -> object:
    return str(value) if (exact := number(value)) is None else exact


def _text(rule: RuleInfo, name: str) -> str:
    return "\n".join((rule.formulas.get(name, ""), rule.when, *rule.exceptions))


def _by_rule(evaluation: Evaluation, structure: Structure) -> Mapping[tuple[str, int], Step]:
    """By the rule's id, whatever its version, and its turn: a Cúram attribute runs once for each object."""
    turns: Counter[str] = Counter()
    steps = {}
    for step in _steps(evaluation.steps):
        rule = structure.rules[step.rule].id
        turns[rule] += 1
        steps[rule, turns[rule]] = step
    return steps


def _merged(old: list[tuple[str, int]], new: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """The candidate's order, with each step that only the baseline ran after the one that it followed there."""
    places = {key: (at, 0) for at, key in enumerate(new)}
    last = -1
    for at, key in enumerate(old, 1):
        last = places.setdefault(key, (last, at))[0]
    return sorted(places, key=places.__getitem__)

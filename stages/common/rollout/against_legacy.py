"""Whether what is meant to change accounts for all that differs from the legacy system, which shows no steps.

The earliest output that differs must be one that is meant to. The candidate then decides again with the legacy
system's value in its place. So a deduction that is $5 lower excuses the $2 of benefit that follow from it, and no more.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from rules.slips import Spellings
from schemas.evaluation import Evaluation, Step
from schemas.names import loose
from schemas.structure import Structure
from stages.common.rollout.formulas import Difference, Formulas, cell, cells, definitions, steps_of
from stages.common.rollout.legacy import LegacyResult
from stages.common.rollout.outputs import Changed, changed, same

WhatIf = Callable[[dict[str, Any]], Evaluation | None]
"""The candidate's decision with these values as `Case.fixed`, or None if it has none."""

_ELIGIBLE = "eligible"


class AgainstLegacy:
    def __init__(self, candidate: Structure, expected: Collection[str]) -> None:
        self._expected = frozenset(expected)
        self._outputs = {output.name: output for output in candidate.outputs}
        self._formulas = Formulas(candidate, definitions(candidate))
        self._cells = {table.name: cells(table.rows) for table in candidate.tables}
        fields = (f"{each.name}.{field.name}" for each in candidate.outputs for field in (each.item or each).fields)
        self._spellings = Spellings([*self._outputs, *fields])

    def difference(self, legacy: LegacyResult, candidate: Evaluation, what_if: WhatIf) -> Difference | None:
        for name in legacy.ignored:
            for meant in self._spellings.meant(name):
                if meant != name and meant not in legacy.outputs:  # it would never be compared
                    return Difference(f"misspelt:{meant}")
        first: Difference | None = None
        fixed: dict[str, Any] = {}
        outcomes = {None, candidate.outcome}
        left = changed(self._outputs, legacy.outputs, candidate.outputs, legacy=True)
        unexplained = {each.path for each in left}
        while left:
            part, found = self._earliest(left, steps_of(candidate.steps))
            if not found.expected:
                return found
            first = first or found
            unexplained.remove(part.path)
            if found.result and not isinstance(found.before, dict | list | None):
                fixed[f"{found.place}.{found.result}" + f"[{found.subject}]" * bool(found.subject)] = found.before
                candidate = what_if(fixed) or candidate
            still = changed(self._outputs, legacy.outputs, candidate.outputs, legacy=True)
            left = [each for each in still if each.path in unexplained]
        if legacy.outcome in (*outcomes, candidate.outcome):
            return first
        rule = candidate.reasons[0]["rule_id"] if candidate.reasons else "outcome"
        is_named = not self._expected.isdisjoint((rule, _ELIGIBLE))
        return first if first and is_named else Difference(rule, is_named)

    def _earliest(self, parts: list[Changed], steps: list[Step]) -> tuple[Changed, Difference]:
        """An output comes from the last step that has its name and value, or else from the list that holds it."""
        results: dict[tuple[str, str], list[tuple[int, Step, str]]] = {}
        named = ((step, name) for step in steps if "$object" not in step.results for name in step.results)
        for at, (step, name) in enumerate(named):
            results.setdefault((loose(name), step.subject), []).append((at, step, name))
        sources = {part.path: _source(part, results) for part in parts}
        part = min(parts, key=lambda part: (0, source[0]) if (source := sources[part.path]) else (1, 0))
        is_named = part.output in self._expected or part.field in self._expected
        if (source := sources[part.path]) is None:
            return part, Difference(f"outputs.{part.output}", is_named)
        _, step, name = source
        rule = self._formulas.rules[step.rule].id
        is_named = is_named or rule in self._expected
        if part.path != part.output and not step.subject:  # a part of the result, which cannot be fixed alone
            return part, Difference(rule, is_named)
        through = self._given_by(step.rule, name, part.after)
        is_named = is_named or (bool(through) and self._expected.issuperset(through))
        return part, Difference(rule, is_named, through, name, part.before, part.after, step.subject)

    def _given_by(self, rule: str, name: str, value: Any) -> tuple[str, ...]:
        """The tables or the function whose figure the result is. Of one that is computed, no size can be checked."""
        formula = self._formulas.rules[rule].formulas.get(name, "")
        reading = self._formulas.reading(rule, name)
        if (call := re.fullmatch(r"(\w+)\([^()]*\)", formula)) and call[1] in self._expected:
            return (call[1],)
        if cell(value) in map(cell, re.findall(r"(?<![\w.])[0-9][0-9.]*", formula)):
            return ()
        return tuple(each for each in reading.shared if cell(value) in self._cells.get(each, ()))


def _source(
    part: Changed, results: Mapping[tuple[str, str], list[tuple[int, Step, str]]]
) -> tuple[int, Step, str] | None:
    own = results.get((loose(part.field), part.subject), []) if part.subject else []
    whole = results.get((loose(part.output), ""), [])
    for found in (*reversed(own), *reversed(whole)):
        value = found[1].results[found[2]]
        if same(value, part.after) or (not found[1].subject and isinstance(value, dict | list)):
            return found
    return None

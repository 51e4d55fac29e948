"""The fact that a what-if varies: where it is in a case, and its possible values, numbered in order."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from rules.values import nearest, plain_reader
from rules.values.scalars import scale_of
from schemas.errors import UsageError
from schemas.evaluation import Case, Evaluation
from schemas.names import clipped, loose
from schemas.structure import Condition, Structure

_PART = re.compile(r"([^.\[\]]+)(?:\[([^\[\]]+)\])?(?:\.(?=.)|$)")
_NUMBERS = ("AMOUNT", "DECIMAL", "INTEGER")
_LARGEST = 10**9
"""Of a number that the pack does not bound."""
_DAYS = 120 * 366
_PLACES = 4
"""Of a decimal for which the pack states none."""


class Varied:
    """`name` is written as in a decision's `missing`, such as `members[p2].age`. Raises `UsageError`."""

    def __init__(self, name: str, structure: Structure, case: Case, evaluation: Evaluation) -> None:
        self._facts = case.facts
        self._keys: list[str | int] = []
        self.name, self.condition, self.given = self._find(name.strip(), structure.conditions, case.assumed)
        condition, kind = self.condition, self.condition.type
        if kind not in (*_NUMBERS, "DATE", "BOOLEAN", "ENUM") or condition.multiple:
            raise UsageError(
                f"{self.name} is not an amount, a number, a date, a yes or no, or one choice. {self._hint()}"
            )
        if isinstance(self.given, list | dict):
            raise UsageError(f"{self.name} changes over time in this request. Give it one value")
        if self.given is None:
            self.given = next((each["value"] for each in evaluation.assumed if each["fact"] == self.name), None)
        self._read = plain_reader(condition)
        self._choices: Sequence[Any] = (False, True) if kind == "BOOLEAN" else condition.values
        if self._choices and condition.optional and "none" not in self._choices:
            self._choices = (*self._choices, "none")
        scale = scale_of(condition) if kind in ("AMOUNT", "DECIMAL") else 0
        known = None if self.given == "none" and not self._choices else self.given
        self._scale = scale if scale is not None else max(_PLACES, len(str(known).partition(".")[2]))
        self.unit = 10**self._scale
        self.is_ordered, self.is_fine = not self._choices, kind in ("AMOUNT", "DECIMAL", "DATE")
        usual = date.fromisoformat(case.as_of[:10]).toordinal() if kind == "DATE" else 0
        start = usual if known is None else self._place(known)
        if self._choices:
            self.low, self.high = 0, len(self._choices) - 1
        else:
            reach = _DAYS if kind == "DATE" else max(_LARGEST * self.unit, 2 * abs(start))
            low, high = (max(start - reach, 1), min(start + reach, date.max.toordinal())) if usual else (-reach, reach)
            self.low = low if condition.minimum is None else self._place(condition.minimum)
            self.high = high if condition.maximum is None else self._place(condition.maximum)
        self.start = min(max(start, self.low), self.high)

    def value(self, place: int) -> Any:
        if self._choices:
            return self._choices[place]
        if self.condition.type == "DATE":
            return date.fromordinal(place).isoformat()
        return place if self.condition.type == "INTEGER" else f"{Decimal(f'{place}e-{self._scale}'):f}"

    def facts(self, value: Any) -> dict[str, Any]:
        """The case's facts with this value, checked as a request's would be. Raises `Refused`."""
        changed: dict[str, Any] = _with(self._facts, self._keys, self._read(value, self.name, []))
        return changed

    def _place(self, value: Any) -> int:
        if self._choices:
            return self._choices.index(value)
        if self.condition.type == "DATE":
            return date.fromisoformat(value).toordinal()
        return int(Decimal(f"{Decimal(value):f}e{self._scale}"))

    def _find(self, name: str, conditions: Sequence[Condition], assumed: bool) -> tuple[str, Condition, Any]:
        parts = [*_PART.finditer(name)]
        if not name or "".join(part[0] for part in parts) != name:
            raise UsageError(f'"{clipped(name)}" is not the name of a fact. Write earned_income, or members[p2].age')
        value: Any = self._facts
        path = ""
        for part in parts:
            within = f"{path} has no field" if path else "the program has no fact"
            condition = _named(part[1], conditions, within)
            path = f"{path}.{condition.name}".lstrip(".")
            if condition.source and not assumed:
                raise UsageError(
                    f"{path} comes from the source {condition.source}. Give it in the request, and add --assume"
                )
            self._keys.append(condition.name)
            value = value.get(condition.name) if isinstance(value, dict) else None
            if condition.item:
                items = value or []
                ids = [str(item.get(condition.key) if condition.key else at) for at, item in enumerate(items)]
                if part[2] not in ids:
                    listed = ", ".join(f"{path}[{clipped(each)}]" for each in ids[:10])
                    raise UsageError(
                        f"name an item of {path}: {listed}" if ids else f"the request has no item in {path}"
                    )
                self._keys.append(at := ids.index(part[2]))
                path, value, condition = f"{path}[{part[2]}]", items[at], condition.item
            elif part[2]:
                raise UsageError(f"{path} is not a list, so leave out [{clipped(part[2])}]")
            conditions = condition.fields
        return path, condition, value

    def _hint(self) -> str:
        fields = ", ".join(field.name for field in self.condition.fields)
        return f"Name one of its fields: {fields}" if fields else "Name another fact"


def _named(name: str, conditions: Sequence[Condition], within: str) -> Condition:
    exact = [each for each in conditions if name in (each.name, each.id)]
    if found := exact or [each for each in conditions if loose(each.name) == loose(name)]:
        return found[0]
    names = [each.name for each in conditions]
    hint = f"Did you mean {close}?" if (close := nearest(name, names)) else f"It has: {', '.join(names) or 'none'}"
    raise UsageError(f'{within} "{clipped(name)}". {hint}')


def _with(whole: Any, keys: Sequence[str | int], value: Any) -> Any:
    if not keys:
        return value
    changed = (whole or {}).copy()
    changed[keys[0]] = _with(changed.get(keys[0]) if isinstance(changed, dict) else changed[keys[0]], keys[1:], value)
    return changed

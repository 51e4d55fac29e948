"""Compares results with what cases expect, and names each output, person and field that differs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from rules.replies.templates.paths import walk
from rules.tools.cases import Example
from rules.values import nearest, plain
from rules.values.scalars import scale_of
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps_numbers
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped
from schemas.structure import Condition, Structure

_ABOUT_THE_DECISION = (
    *("outcome", "missing", "warnings", "reasons", "passed", "assumed", "review_reason", "reason_code", "message"),
    *("payments", "overpaid", "underpaid"),
)
"""What `expected` may name besides outputs. An output of the same name comes first."""
_NUMBERS = ("AMOUNT", "DECIMAL", "INTEGER")


class Judge:
    """Values must be equal, with two exceptions, which are counted by output and which `exact` turns off.

    An amount with fractions of a cent matches the nearest whole cent, and a number may be off by a stated tolerance.
    """

    def __init__(self, structure: Structure, *, exact: bool = False, tolerance: Mapping[str, Any] = {}) -> None:
        self._outputs = {output.name: output for output in structure.outputs}
        self._numbers = [path for path, output in walk(structure.outputs) if (output.item or output).type in _NUMBERS]
        self._rules = {rule.id for rule in structure.rules.values() if rule.each}
        self._exact, self._for_all = exact, tolerance
        self._tolerance: dict[str, Fraction] = {}
        self.rounded: Counter[str] = Counter()
        self.tolerated: Counter[str] = Counter()

    def tolerance_faults(self, tolerance: Mapping[str, Any]) -> Iterator[str]:
        for path, allowed in tolerance.items():
            if path not in self._numbers:
                hint = _hint(path, self._numbers)
                yield f"The tolerance names {clipped(path)}, which is no number among the outputs.{hint}"
            elif (number := _number(allowed)) is None or number < 0:
                yield f"The tolerance of {path} must be a number, 0 or more, such as 0.01."

    def differences(self, example: Example, result: Evaluation | Refused) -> Iterator[str]:
        yield from self.tolerance_faults(example.tolerance)
        self._tolerance = {path: _number(x) or Fraction() for path, x in {**self._for_all, **example.tolerance}.items()}
        if isinstance(result, Refused):
            actual = {"outcome": "rejected", "reason_code": result.code, "message": result.message}
            if not all(_agrees(key, wanted, actual.get(key, ...)) for key, wanted in example.expected.items()):
                yield f"refused as {result.code}: {result.message}"
            return
        for name, wanted in example.expected.items():
            if name in self._outputs or name in result.outputs:
                why = f" (missing: {', '.join(result.missing)})" if result.missing else ""
                for text in self._compare(wanted, result.outputs.get(name), self._outputs.get(name), name, name):
                    yield text + why if text.endswith("got null") else text
            elif name in _ABOUT_THE_DECISION:
                yield from self._about(name, wanted, result)
            else:
                yield f"{name} is not an output of this pack.{_hint(name, [*self._outputs, *_ABOUT_THE_DECISION])}"

    def _about(self, name: str, wanted: Any, result: Evaluation) -> Iterator[str]:
        assumed = {each["fact"]: each["value"] for each in result.assumed}
        if name == "passed":
            yield from self._passed(wanted, result)
        elif name == "payments" and isinstance(wanted, dict) and wanted:
            paid = {each["month"]: each["amount"] for each in result.payments}
            for month, amount in wanted.items():
                yield from self._compare(amount, paid.get(month), None, f"payments {clipped(month)}", "")
        elif name == "payments":
            yield 'payments names months and amounts, such as {"2026-03": 345}.'
        elif name in ("overpaid", "underpaid"):
            yield from self._compare(wanted, getattr(result, name), None, name, "")
        elif name == "assumed" and isinstance(wanted, dict) and wanted:
            for fact, value in wanted.items():
                yield from self._compare(value, assumed.get(fact), None, f"assumed {fact}", "")
        else:
            got = {
                "outcome": result.outcome,
                "missing": sorted(result.missing),
                "warnings": sorted({warning["code"] for warning in result.warnings} - {"FACTS_ASSUMED"}),
                "reasons": sorted({reason["rule_id"] for reason in result.reasons}),
                "assumed": sorted(assumed),
                "review_reason": result.review_reason,
            }.get(name)
            if not _agrees(name, wanted, got):
                yield _differs(name, wanted, got)

    def _passed(self, wanted: Any, result: Evaluation) -> Iterator[str]:
        if not (isinstance(wanted, dict) and wanted and all(isinstance(v, dict) and v for v in wanted.values())):
            yield 'passed names rules and people, such as {"STUDENT": {"p2": false}}.'
            return
        got = {(reason["rule_id"], reason.get("subject")): reason.get("eligible") for reason in result.reasons}
        for rule, people in wanted.items():
            if rule not in self._rules:
                yield f"{rule} is not a rule that runs for each person.{_hint(rule, [*self._rules])}"
                continue
            for person, passed in people.items():
                if passed is not got.get((rule, person)):
                    yield _differs(f"passed {rule}[{person}]", passed, got.get((rule, person)))

    def _compare(self, wanted: Any, got: Any, output: Condition | None, at: str, path: str) -> Iterator[str]:
        """`at` names the value, as `members[p2].reason`, and `path` its field, as `members.reason`."""
        if isinstance(wanted, dict) and isinstance(got, dict) and wanted:
            fields = {field.name: field for field in output.fields} if output else {}
            for key, value in wanted.items():
                if fields and key not in fields and key not in got:
                    yield f"{at}.{key} is not a field of {path}.{_hint(key, [*fields])}"
                else:
                    yield from self._compare(value, got.get(key), fields.get(key), f"{at}.{key}", f"{path}.{key}")
        elif output and output.key and isinstance(got, list) and isinstance(wanted, dict | list) and wanted:
            yield from self._people(wanted, got, output, at, path)
        elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
            item = output.item if output else None
            found = [
                text
                for number, (one, other) in enumerate(zip(wanted, got, strict=True))
                for text in self._compare(one, other, item, f"{at}[{number}]", path)
            ]
            yield from [_differs(at, wanted, got)] if found and not isinstance(got[0], dict) else found
        elif not self._same(wanted, got, output, path):
            yield _differs(at, wanted, got)

    def _people(self, wanted: Any, got: list[Any], output: Condition, at: str, path: str) -> Iterator[str]:
        """A list names everyone, in order. An object names some, by id."""
        people = {person.get(output.key): person for person in got}
        if isinstance(wanted, list):
            ids = [person.get(output.key) if isinstance(person, dict) else None for person in wanted]
            if ids != [*people]:
                yield _differs(f"the ids of {at}", ids, [*people])
            wanted = {id_: one for id_, one in zip(ids, wanted, strict=True) if isinstance(id_, str) and id_ in people}
        for id_, person in wanted.items():
            yield from self._compare(person, people.get(id_), output.item, f"{at}[{id_}]", path)

    def _same(self, wanted: Any, got: Any, output: Condition | None, path: str) -> bool:
        if type(wanted) is type(got) and wanted == got:
            return True
        if output and output.type in ("STRING", "ENUM"):
            return False
        if (first := _number(wanted)) is None or (second := _number(got)) is None:
            return (moment := _moment(wanted)) is not None and moment == _moment(got)
        if first == second or self._exact or output is None:
            return first == second
        cents: int = 10 ** max(scale_of(output) or 0, 2)
        if output.type == "AMOUNT" and (first * cents).denominator == 1 and abs(first - second) * cents * 2 <= 1:
            self.rounded[path] += 1
        elif abs(first - second) <= self._tolerance.get(path, 0):
            self.tolerated[path] += 1
        else:
            return False
        return True


def _agrees(name: str, wanted: Any, got: Any) -> bool:
    """A list may be in any order, and a message need only hold the words that are expected."""
    if name in ("message", "review_reason") and wanted and isinstance(wanted, str) and isinstance(got, str):
        return wanted in got
    return bool((sorted(wanted, key=str) if isinstance(wanted, list) else wanted) == got)


def _hint(name: str, known: list[str]) -> str:
    return f" Did you mean {close}?" if (close := nearest(name, known)) else ""


def _differs(at: str, wanted: Any, got: Any) -> str:
    return f"{at}: expected {_shown(wanted)}, got {_shown(got)}"


def _number(value: Any) -> Fraction | None:
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        return None
    try:
        number = Decimal(value)
    except InvalidOperation:
        return None
    return Fraction(number) if number.is_finite() and abs(number.adjusted()) < 10 * NUMBER_DIGITS else None


def _moment(value: Any) -> date | None:
    try:
        return datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None


def _shown(value: Any) -> str:
    return plain(value) if isinstance(value, Decimal) else dumps_numbers(value).decode().strip('"')

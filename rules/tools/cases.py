"""Test cases: facts, and what the rules should make of them."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import msgspec

from rules.program import Program, Verdict
from rules.values import nearest, plain
from rules.values.scalars import scale_of
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps_numbers
from schemas.limits import NUMBER_DIGITS
from schemas.outside import Need
from schemas.strict_json import read_json
from schemas.structure import Condition, Structure

ABOUT_THE_DECISION = ("outcome", "missing", "warnings", "reasons", "reason_code")
"""What `expected` may name besides outputs. An output of the same name comes first."""


class Example(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One line of a case file. Any other field is a note for its readers."""

    id: str | int = ""
    as_of: str | None = None
    event: str | None = None
    facts: dict[str, Any] = {}
    claims: dict[str, Any] = {}
    verdict: Verdict | None = None
    expected: dict[str, Any]


def read_example(line: bytes) -> Example:
    """Raises `Refused`."""
    try:
        example = msgspec.convert(read_json(line), Example)
    except msgspec.ValidationError as error:
        raise Refused(ReasonCode.INVALID_REQUEST, f"This is not a test case: {error}.") from None
    if not example.expected:
        raise Refused(ReasonCode.INVALID_REQUEST, "expected is empty, so this case cannot fail. Name a result in it.")
    return example


def decide(program: Program, example: Example, now: datetime) -> Evaluation:
    """The decision, with sourced facts and the clock taken from the case. Raises `Refused`."""
    case = program.validate(
        example.facts, now=now, as_of=example.as_of, event=example.event, claims=example.claims, assume=True
    )
    result = program.evaluate(case, verdict=example.verdict)
    if isinstance(result, Need):
        sources = ", ".join(call.source for call in result.calls)
        raise Refused(ReasonCode.SOURCE_UNAVAILABLE, f"The rules need {sources}, and a test asks no source.")
    return msgspec.structs.replace(result, warnings=[*case.warnings, *result.warnings])


class Judge:
    """Compares results with what cases expect.

    Values must be equal, with one exception, which is counted in `rounded`: an amount that carries fractions of a cent
    matches an expectation in whole cents that is the nearest to it. `exact` turns that off.
    """

    def __init__(self, structure: Structure, *, exact: bool = False) -> None:
        self._outputs = {output.name: output for output in structure.outputs}
        self._exact = exact
        self.rounded: dict[str, int] = {}

    def differences(self, expected: dict[str, Any], result: Evaluation | Refused) -> Iterator[str]:
        if isinstance(result, Refused):
            actual = {"outcome": "rejected", "reason_code": result.code}
            if any(key not in actual or wanted != actual[key] for key, wanted in expected.items()):
                yield f"refused as {result.code}: {result.message}"
            return
        about = {
            "outcome": result.outcome,
            "missing": sorted(result.missing),
            "warnings": sorted({warning["code"] for warning in result.warnings} - {"FACTS_ASSUMED"}),
            "reasons": sorted({reason["rule_id"] for reason in result.reasons}),
            "reason_code": None,
        }
        for name, wanted in expected.items():
            if name in self._outputs or name in result.outputs:
                got = result.outputs.get(name)
                if self._same(wanted, got, self._outputs.get(name), name):
                    continue
            elif name in about:
                got = about[name]
                if (sorted(wanted, key=str) if isinstance(wanted, list) else wanted) == got:
                    continue
            else:
                close = nearest(name, [*self._outputs, *ABOUT_THE_DECISION])
                yield f"{name} is not an output of this pack." + (f" Did you mean {close}?" if close else "")
                continue
            why = f" (missing: {', '.join(result.missing)})" if got is None and result.missing else ""
            yield f"{name}: expected {_shown(wanted)}, got {_shown(got)}{why}"

    def _same(self, wanted: Any, got: Any, output: Condition | None, name: str) -> bool:
        if isinstance(wanted, dict) and isinstance(got, dict):
            fields = {field.name: field for field in output.fields} if output else {}
            return all(self._same(wanted.get(key), got.get(key), fields.get(key), name) for key in {*wanted, *got})
        if isinstance(wanted, list) and isinstance(got, list):
            item = output.item if output else None
            return len(wanted) == len(got) and all(
                self._same(a, b, item, name) for a, b in zip(wanted, got, strict=True)
            )
        if type(wanted) is type(got) and wanted == got:
            return True
        if output and output.type in ("STRING", "ENUM"):
            return False
        if (first := _number(wanted)) is None or (second := _number(got)) is None:
            return (moment := _moment(wanted)) is not None and moment == _moment(got)
        if first == second:
            return True
        if self._exact or output is None or output.type != "AMOUNT":
            return False
        cents: int = 10 ** max(scale_of(output) or 0, 2)
        is_nearest = (first * cents).denominator == 1 and abs(first - second) * cents <= Fraction(1, 2)
        if is_nearest:
            self.rounded[name] = self.rounded.get(name, 0) + 1
        return is_nearest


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

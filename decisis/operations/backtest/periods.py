"""One of the legacy system's periods against the candidate's, on every day of it.

The legacy row may also hold attributes that the rules compute on the way. A trace has each attribute after all that it
reads, so the first there to differ is where the two systems part.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from rules.values import nearest, plain, reader
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation, Step
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped, loose
from schemas.strict_json import read_json
from schemas.structure import Condition, FactType, Structure
from stages.common.rollout.against_legacy import WhatIf
from stages.common.rollout.compare import Failure
from stages.common.rollout.formulas import steps_of
from stages.common.rollout.outputs import number, same

OUTCOME = "outcome"
_ENDS = ("from", "to")
_OUTCOMES = {"eligible": "eligible", "ineligible": "ineligible", "noteligible": "ineligible"}
_KINDS: tuple[FactType, ...] = ("DATE", "BOOLEAN", "AMOUNT")
_READERS = {kind: reader(Condition("", kind, scale=NUMBER_DIGITS // 3)) for kind in _KINDS}
_CENTS = Context(prec=10 * NUMBER_DIGITS, rounding=ROUND_HALF_UP)
_OPEN = str(date.max)


class Column(NamedTuple):
    name: str
    """The outcome's, an output's, or an attribute's."""
    rules: frozenset[str] = frozenset()
    """For an attribute, the rules that may compute it."""
    object: str | None = None
    """The path in the facts of the object whose attribute it is, if the heading gives one."""


class Period(NamedTuple):
    first: str
    last: str
    cells: dict[Column, Any]
    """Those that are not blank."""

    @property
    def outcome(self) -> str | None:
        found: str | None = self.cells.get(Column(OUTCOME))
        return found


class Parted(NamedTuple):
    """A column on which the two differ."""

    column: Column
    place: str
    """The rule that computes it, if one does."""
    before: Any
    after: Any
    turn: int
    is_entrys: bool = False


class Parting(NamedTuple):
    first: str
    last: str
    """The days over which the two differ in this way."""
    outcome: str
    outputs: dict[str, Any]
    parts: list[Parted]
    """In the order in which the rules computed them."""
    expected: bool


def undecided(period: Period, result: Evaluation | Failure) -> Parting:
    """A refusal or a missing fact is never expected."""
    if isinstance(result, Failure):
        place, cause = f"candidate:{result.code}", f"{result.outcome} ({result.message})"
    else:
        place, cause = f"candidate:{result.outcome}", f"{result.outcome} ({', '.join(result.missing)})"
    parts = [Parted(Column(OUTCOME), place, period.outcome, cause, 0)]
    return Parting(period.first, period.last, result.outcome, {}, parts, expected=False)


class PeriodComparer:
    def __init__(self, structure: Structure, expected: Collection[str]) -> None:
        self._structure, self._expected = structure, frozenset(expected)
        self._outputs = {output.name: output for output in structure.outputs}
        self._columns = {loose(name): Column(name) for name in ("eligible", OUTCOME, *self._outputs)}
        self._columns |= {} if "eligible" in self._outputs else {"eligible": Column(OUTCOME)}
        self._rules: dict[str, dict[str, set[str]]] = {}
        """By each way of writing a result, such as `Class.attribute`: its name, and the rules that have it."""
        for key, rule in structure.rules.items():
            for name in rule.formulas:
                parts = [*rule.id.removesuffix(f".{name}").split("."), name]
                for start in range(len(parts)):
                    self._rules.setdefault(loose(".".join(parts[start:])), {}).setdefault(name, set()).add(key)

    def column(self, heading: str) -> Column:
        """Raises `Refused` for a name that the rules do not have, since it would never be compared."""
        if known := self._columns.get(loose(heading)):
            return known
        path, _, written = heading.rpartition("].")
        found = self._rules.get(loose(written), {})
        if len(found) != 1 and written not in found:
            names = [*self._outputs, *(name for rule in self._structure.rules.values() for name in rule.formulas)]
            message = (
                f"{clipped(heading)} is neither an output nor a calculated attribute. The nearest is "
                f"{nearest(written, names, 0)}. Correct it or, for a column of your own, give --metadata."
            )
            raise Refused(ReasonCode.UNKNOWN_FIELD, message)
        name = written if written in found else min(found)
        return self._columns.setdefault(
            loose(heading), Column(name, frozenset(found[name]), f"{path}]" if path else None)
        )

    def read(self, rows: Iterable[Any]) -> list[Period]:
        """In order of date. Raises `Refused`."""
        periods = sorted(map(self._period, rows), key=lambda period: period.first)
        if any(one.last >= other.first for one, other in pairwise(periods)):
            raise Refused(ReasonCode.INVALID_REQUEST, "Two periods overlap. Export only the current determination.")
        return periods

    def _period(self, row: Any) -> Period:
        if not isinstance(row, Mapping) or not isinstance(nested := row.get("outputs", {}), Mapping):
            raise Refused(ReasonCode.INVALID_REQUEST, "A period is an object with from, to, outcome and outputs.")
        first, last = (plain(_READERS["DATE"](row.get(end), end, [])) for end in _ENDS)
        last = _OPEN if last in (None, str(date.min)) else last
        if first is None or last < first:
            raise Refused(ReasonCode.INVALID_REQUEST, "A period needs a from, which is not after its to.")
        given = {name: cell for name, cell in {**row, **nested}.items() if name not in (*_ENDS, "outputs")}
        cells = {self.column(name): cell for name, cell in given.items() if cell is not None and str(cell).strip()}
        if not cells:
            raise Refused(ReasonCode.INVALID_REQUEST, f"The period from {first} has no outcome and no figure.")
        if (said := cells.get(Column(OUTCOME))) is not None:
            named = _OUTCOMES.get(loose(str(said)))
            cells[Column(OUTCOME)] = named or ("eligible" if _READERS["BOOLEAN"](said, OUTCOME, []) else "ineligible")
        return Period(first, last, cells)

    def parting(self, period: Period, result: Evaluation, what_if: WhatIf, uncompared: set[str]) -> Parting | None:
        """The first days that differ in a way that is not expected or, with none, the first that differ at all.

        Attributes that the rules did not need for this case join `uncompared`. Raises `Refused`.
        """
        side = _Candidate(result, self._outputs, period.cells)
        uncompared.update(column.name for column in period.cells if column.rules and column not in side.steps)
        days = sorted({period.first, *(day for day in side.changes() if period.first < day <= period.last)})
        found = None
        for day, following in zip(days, [*days[1:], None], strict=True):
            if parts := side.differing(period.cells, day):
                last = _day_before(following) if following else period.last
                parting = Parting(day, last, *side.on(day), parts, self._is_expected(parts, period, day, what_if))
                if not parting.expected:
                    return parting
                found = found or parting
        return found

    def _is_expected(self, parts: list[Parted], period: Period, day: str, what_if: WhatIf) -> bool:
        """What is named is given the legacy system's value, and whatever then still differs must be named too."""
        cells, fixed = dict(period.cells), {}
        while parts:
            first = parts[0]
            if self._expected.isdisjoint((first.place, first.column.name)):
                return False
            del cells[first.column]
            parts = parts[1:]
            if first.is_entrys and parts and first.column.name != OUTCOME:
                fixed[f"{first.place}.{first.place.rpartition('.')[2]}"] = first.before
                if again := what_if(fixed):
                    parts = _Candidate(again, self._outputs, cells).differing(cells, day)
        return True


class _Candidate:
    """One evaluation, as values on any day."""

    def __init__(self, result: Evaluation, outputs: Mapping[str, Condition], columns: Iterable[Column]) -> None:
        self._result = result
        self.steps: dict[Column, tuple[int, Step]] = {}
        steps = list(enumerate(steps_of(result.steps)))
        self._last_turn = len(steps)
        own = [(turn, step) for turn, step in steps if "$object" not in step.results and not step.subject]
        deciding = result.reasons[0]["rule_id"] if result.reasons else ""
        for column in columns:
            if column.rules:
                found = _computing(column, steps)
            elif column.name == OUTCOME:
                found = [each for each in own if each[1].rule == deciding]
            else:
                found = [each for each in own if (outputs[column.name].id or column.name) in each[1].results]
            if found:
                self.steps[column] = found[-1]

    def changes(self) -> Iterator[str]:
        for period in self._result.periods:
            yield period["from"] or ""
            if period["to"] and period["to"] != _OPEN:
                yield str(date.fromordinal(date.fromisoformat(period["to"]).toordinal() + 1))
        for column, (_, step) in self.steps.items():
            yield from _changes(step.results.get(column.name)) if column.rules else ()

    def on(self, day: str) -> tuple[str, dict[str, Any]]:
        for period in self._result.periods:
            if (period["from"] or "") <= day <= (period["to"] or _OPEN):
                return period["outcome"], period["outputs"]
        return "not in force", {}

    def differing(self, cells: Mapping[Column, Any], day: str) -> list[Parted]:
        outcome, outputs = self.on(day)
        if outcome == "not in force":
            code = ReasonCode.NO_RULES_IN_FORCE
            return [Parted(Column(OUTCOME), f"candidate:{code}", cells.get(Column(OUTCOME)), outcome, 0)]
        parts = []
        for column, cell in cells.items():
            turn, step = self.steps.get(column, (self._last_turn, None))
            if column.rules and step is None:
                continue
            if column.rules and step:
                value = _on(step.results.get(column.name), day)
            else:
                value = outcome if column.name == OUTCOME else outputs.get(column.name)
            before, after = comparable(cell, value)
            if not _agree(before, after):
                place = step.rule if step else column.name if column.name == OUTCOME else f"outputs.{column.name}"
                parts.append(Parted(column, place, before, after, turn, bool(step and "$object" not in step.results)))
        return sorted(parts, key=lambda part: part.turn)


def _computing(column: Column, steps: Sequence[tuple[int, Step]]) -> list[tuple[int, Step]]:
    """The entry object's, unless the heading names another or only one other has the attribute."""
    found = [each for each in steps if each[1].rule in column.rules and each[1].status == "applied"]
    chosen = [each for each in found if each[1].results.get("$object") == column.object]
    if chosen or column.object:
        return chosen
    if len(found) > 1:
        message = f"{len(found)} objects have {column.name}. Head the column with one's path, or leave it out."
        raise Refused(ReasonCode.AMBIGUOUS_VALUE, message)
    return found


def comparable(cell: Any, value: Any) -> tuple[Any, Any]:
    """A cell read as the kind of thing that the value is. One cell can stand for a list of one."""
    if isinstance(cell, str) and cell.startswith(("[", "{")) and isinstance(value, list | dict):
        try:
            return read_json(cell.encode()), value
        except Refused:
            return cell, value
    while isinstance(value, list) and len(value) == 1 and not isinstance(cell, list):
        value = value[0]
    is_date = isinstance(value, str) and len(value) == len(_OPEN) and value[4] == value[7] == "-"
    kind: FactType = "BOOLEAN" if isinstance(value, bool) else "DATE" if is_date else "AMOUNT"
    if kind == "AMOUNT" and value is not None and number(value) is None:
        return cell, value
    try:
        read = _READERS[kind](cell, "", [])
    except Refused:
        return cell, value
    return plain(read.normalize(_CENTS) if isinstance(read, Decimal) else read), value


def _agree(before: Any, after: Any) -> bool:
    """The legacy system is held to the cent."""
    exact = number(after)
    return same(before, after) or (exact is not None and number(before) == _CENTS.quantize(exact, Decimal("0.01")))


def _is_timeline(value: Any) -> bool:
    return bool(value) and all(isinstance(each, dict) and each.keys() == {"from", "value"} for each in value)


def _on(value: Any, day: str) -> Any:
    if not isinstance(value, list):
        return value
    if _is_timeline(value):
        return _on(next((each["value"] for each in reversed(value) if (each["from"] or "") <= day), None), day)
    return [_on(item, day) for item in value]


def _changes(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        is_timeline = _is_timeline(value)
        for item in value:
            yield from [item["from"] or "", *_changes(item["value"])] if is_timeline else _changes(item)


def _day_before(day: str) -> str:
    return str(date.fromordinal(date.fromisoformat(day).toordinal() - 1))

"""Valid, invalid and boundary values for a condition, worked out from its declaration alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from string import digits
from types import MappingProxyType
from typing import Any, NamedTuple

from rules.values import plain
from rules.values.dates import as_of_moment
from rules.values.scalars import matcher, scale_of, to_date, to_datetime
from schemas.limits import NUMBER_DIGITS
from schemas.structure import Condition

_EXACT = Context(prec=MAX_PREC)
_LONGEST_BUILT = 1000
"""The longest text or list that is built to try a limit on length."""


class Probe(NamedTuple):
    kind: str
    """`valid`, `boundary` (at a limit, or one step past it) or `invalid`."""
    label: str
    value: Any
    is_accepted: bool


Ids = Mapping[str, Sequence[str]]
"""The ids in each list that has them."""


def ids_in(conditions: Iterable[Condition], facts: Mapping[str, Any]) -> Ids:
    return {each.name: [item[each.key] for item in facts.get(each.name) or ()] for each in conditions if each.key}


def typical(condition: Condition, as_of: str) -> Any:
    """Some valid value. None where none can be made up: for text with a pattern and no example, and for a reference."""
    if condition.refers_to:
        return "none" if condition.optional else None
    if condition.type == "RECORD":
        values = {field.name: typical(field, as_of) for field in condition.fields}
        return {name: value for name, value in values.items() if value is not None}
    if condition.item is not None:
        if condition.item.refers_to and not int(condition.minimum or 0):
            return []
        item = typical(condition.item, as_of)
        return None if item is None else _of_length(condition, item, _usual_length(condition))
    if condition.multiple:
        return list(condition.values[: _usual_length(condition)])
    if condition.example is not None:
        return condition.example
    if condition.type == "STRING":
        return None if condition.pattern else "a" * _usual_length(condition)
    if condition.type in ("BOOLEAN", "ENUM"):
        return condition.values[0] if condition.values else False
    low, high, _ = _range(condition)
    value: Any = Decimal(1)
    if condition.type in ("DATE", "DATETIME"):
        day = as_of_moment(as_of).isoformat()[:10]
        value = to_date(day) if condition.type == "DATE" else to_datetime(f"{day}T00:00:00Z")
    return _sent(low if low is not None and value < low else high if high is not None and value > high else value)


def probes(condition: Condition, sample: Any, as_of: str, ids: Ids = MappingProxyType({})) -> Iterator[Probe]:
    """`sample` is a value known to be valid, or None."""
    sample = typical(condition, as_of) if sample is None else sample
    if condition.absent is not None:
        yield Probe("valid", "not known", None, True)
    if condition.type == "RECORD":
        yield from _record(condition, sample if isinstance(sample, dict) else typical(condition, as_of), as_of, ids)
    elif condition.item is not None:
        yield from _list(condition, condition.item, sample, as_of, ids)
    else:
        if sample is not None:
            yield Probe("valid", "a usual value", sample, True)
        if condition.optional:
            yield Probe("valid", "none", "none", True)
        yield Probe("invalid", "an object", {"value": 1}, False)
        if not condition.refers_to:
            yield from _SIMPLE[condition.type](condition)
        elif known := ids.get(condition.refers_to):
            yield Probe("invalid", "an id that is not in the list", _new_ids(known, 1)[0], False)
            if not condition.acyclic:
                yield Probe("valid", "an id", known[-1], True)


def _usual_length(condition: Condition) -> int:
    return min(max(int(condition.minimum or 0), 1), int(condition.maximum or _LONGEST_BUILT), _LONGEST_BUILT)


def _sent(value: Any) -> Any:
    return plain(value) if isinstance(value, date) else value


def _range(condition: Condition) -> tuple[Any, Any, Any]:
    """The least and the greatest value allowed, or None, and the step between two neighbours."""
    low, high = condition.minimum, condition.maximum
    if condition.type == "DATE":
        return low and to_date(low), high and to_date(high), timedelta(days=1)
    if condition.type == "DATETIME":
        return low and to_datetime(low), high and to_datetime(high), timedelta(seconds=1)
    scale = scale_of(condition)
    if scale is None:
        return low and Decimal(low), high and Decimal(high), Decimal("0.0001")
    step = Decimal(1).scaleb(-scale)
    least = low and Decimal(low).quantize(step, ROUND_CEILING, _EXACT)
    return least, high and Decimal(high).quantize(step, ROUND_FLOOR, _EXACT), step


def _edges(condition: Condition) -> Iterator[Probe]:
    low, high, step = _range(condition)
    for edge, outward, name, side in ((low, -step, "minimum", "below"), (high, step, "maximum", "above")):
        if edge is not None:
            yield Probe("boundary", f"the {name}", _sent(edge), True)
            with suppress(OverflowError):  # there is no day after 9999-12-31
                past = _EXACT.add(edge, outward) if isinstance(edge, Decimal) else edge + outward
                yield Probe("boundary", f"just {side} the {name}", _sent(past), False)


def _numbers(condition: Condition) -> Iterator[Probe]:
    yield from _edges(condition)
    low, high, step = _range(condition)
    if (low is None or low < 0) and (high is None or high > 0):
        yield Probe("boundary", "zero", 0, True)
    if scale_of(condition) is not None:
        yield Probe("invalid", "too many decimal places", _EXACT.add(low or Decimal(0), step / 10), False)
    for label, value in (("a word", "many"), ("true", True), ("not finite", "NaN")):
        yield Probe("invalid", label, value, False)
    yield Probe("invalid", "too many digits", "9" * (NUMBER_DIGITS + 1), False)


def _dates(condition: Condition) -> Iterator[Probe]:
    yield from _edges(condition)
    clock = "T12:00:00Z" if condition.type == "DATETIME" else ""
    yield Probe("invalid", "a day that does not exist", f"2023-02-29{clock}", False)
    yield Probe("invalid", "day and month in either order", f"03/04/2026{clock}", False)


def _booleans(condition: Condition) -> Iterator[Probe]:
    yield from (Probe("valid", str(value).lower(), value, True) for value in (True, False))
    yield Probe("invalid", "a word", "maybe", False)


def _lengths(condition: Condition, of_length: Callable[[int], Any], shortest: int, longest: int) -> Iterator[Probe]:
    for limit, outward, name in ((condition.minimum, -1, "shortest"), (condition.maximum, 1, "longest")):
        if limit is None:
            continue
        for length, label in ((int(limit), f"the {name}"), (int(limit) + outward, f"just past the {name}")):
            if shortest <= length <= longest:
                yield Probe("boundary", label, of_length(length), length == int(limit))


def _strings(condition: Condition) -> Iterator[Probe]:
    if (matches := matcher(condition)) is None:
        yield from _lengths(condition, lambda length: "a" * length, 1, _LONGEST_BUILT)
    elif stray := next((text for text in ("!", "a", "0", "? ?" * 40) if not matches(text.encode())), None):
        yield Probe("invalid", "not of the pattern", stray, False)


def _enums(condition: Condition) -> Iterator[Probe]:
    values = condition.values
    alone = not condition.multiple or int(condition.minimum or 0) <= 1

    def sent(value: str) -> Any:
        return [value] if condition.multiple else value

    if alone:
        yield from (Probe("valid", value, sent(value), True) for value in values)
        if recased := next(
            (value.swapcase() for value in values if value.isascii() and value.swapcase() not in values), ""
        ):
            yield Probe("boundary", "in another case", sent(recased), condition.ignore_case)
    if condition.multiple:
        yield from _lengths(condition, lambda length: list(values[:length]), 0, len(values))
    yield Probe("invalid", "not in the list", sent(max(values, key=len, default="") + "_other"), False)


def _record(condition: Condition, sample: dict[str, Any], as_of: str, ids: Ids, key: str = "") -> Iterator[Probe]:
    yield Probe("invalid", "not a record", True, False)
    if "$ref" in sample:  # it stands for a record whose fields are tried where it is defined
        return
    for field in condition.fields:
        others = {name: value for name, value in sample.items() if name != field.name}
        yield Probe("invalid" if field.name == key else "valid", f"{field.name}: missing", others, field.name != key)
        if field.name == key:  # any other id would leave the references to this one leading nowhere
            found = [Probe("invalid", "the word none", "none", False)]
        else:
            found = [*probes(field, sample.get(field.name), as_of, ids)]
        if key and (field.item or field).acyclic:
            found.append(Probe("invalid", "its own id", [sample[key]] if field.item else sample[key], False))
        for probe in found:
            yield probe._replace(label=f"{field.name}: {probe.label}", value={**sample, field.name: probe.value})


def _list(condition: Condition, item: Condition, sample: Any, as_of: str, ids: Ids) -> Iterator[Probe]:
    yield Probe("invalid", "not a list", True, False)
    if not int(condition.minimum or 0):
        yield Probe("boundary", "empty", [], True)
    items = sample if isinstance(sample, list) and sample else typical(condition, as_of)
    if not items and item.refers_to and int(condition.maximum or 1) and int(condition.minimum or 0) <= 1:
        found = probes(item, None, as_of, ids)
        yield from (probe._replace(label=f"an item: {probe.label}", value=[probe.value]) for probe in found)
    if not items:
        return
    if condition.key:
        ids = {**ids, **ids_in([condition], {condition.name: items})}
        yield Probe("invalid", "a repeated id", [*items, items[0]], False)
        # Copies of a made-up person refer to nobody, so a list of any length holds together.
        person = typical(item, as_of) | {condition.key: items[0][condition.key]}
        yield from _lengths(condition, lambda length: _of_length(condition, person, length), 0, _LONGEST_BUILT)
        found = _record(item, items[0], as_of, ids, condition.key)
    else:
        yield from _lengths(condition, lambda length: [items[0]] * length, 0, _LONGEST_BUILT)
        found = probes(item, items[0], as_of, ids)
    yield from (probe._replace(label=f"an item: {probe.label}", value=[probe.value, *items[1:]]) for probe in found)


def _of_length(condition: Condition, item: Any, length: int) -> list[Any]:
    """Copies of an item, each with an id of its own if the list has ids."""
    if not (key := condition.key):
        return [item] * length
    given = [item[key]] if key in item else []
    return [item | {key: id_} for id_ in [*given, *_new_ids(given, length)][:length]]


def _new_ids(taken: Sequence[str], count: int) -> list[str]:
    """Like the first id, with other digits at its end, so that they are likely to fit its pattern."""
    stem = (taken[0] if taken else "p1").rstrip(digits)
    width = len(taken[0]) - len(stem) if taken else 1
    made = (f"{stem}{number:0{width}}" for number in range(1, count + len(taken) + 1))
    return [id_ for id_ in made if id_ not in taken][:count]


_SIMPLE: dict[str, Callable[[Condition], Iterator[Probe]]] = {
    "AMOUNT": _numbers,
    "DECIMAL": _numbers,
    "INTEGER": _numbers,
    "DATE": _dates,
    "DATETIME": _dates,
    "BOOLEAN": _booleans,
    "STRING": _strings,
    "ENUM": _enums,
}

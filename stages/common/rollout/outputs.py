"""The places at which two results' outputs differ, down to one field of one person."""

import re
from collections.abc import Iterator, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

from schemas.limits import NUMBER_DIGITS
from schemas.structure import Condition

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?").fullmatch
_CENT = Decimal("0.01")
_CENTS = Context(prec=10 * NUMBER_DIGITS, rounding=ROUND_HALF_UP)


class Changed(NamedTuple):
    path: str
    """Such as `monthly_benefit` or `people[p2].category`."""
    output: str
    before: Any
    after: Any
    subject: str = ""
    """The id of the person in the path."""
    field: str = ""
    """The last name in the path, if it is a field's."""


def changed(
    declared: Mapping[str, Condition], old: Mapping[str, Any], new: Mapping[str, Any], *, legacy: bool
) -> list[Changed]:
    """The legacy system is held only to the outputs and fields that it gives, and to the cent."""
    if old == new:
        return []
    wholes = (Changed(name, name, old.get(name), new.get(name)) for name in (old if legacy else {**new, **old}))
    return [part for whole in wholes for part in _parts(whole, declared.get(whole.output), legacy)]


def number(value: Any) -> Decimal | None:
    return Decimal(value) if type(value) is int or (type(value) is str and _NUMBER(value)) else None


def same(old: Any, new: Any) -> bool:
    """By value: "494", "494.00" and 494 are one number."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(same(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    return (type(old) is type(new) and old == new) or ((value := number(old)) is not None and value == number(new))


def _parts(at: Changed, declared: Condition | None, legacy: bool) -> Iterator[Changed]:
    old, new = at.before, at.after
    if isinstance(old, dict) and isinstance(new, dict):
        fields = {field.name: field for field in declared.fields} if declared else {}
        for name in old if legacy else new | old:
            inner = at._replace(path=f"{at.path}.{name}", before=old.get(name), after=new.get(name), field=name)
            yield from _parts(inner, fields.get(name), legacy)
    elif declared and (items := _paired(old, new, declared)) is not None:
        for label, before, after in items:
            subject = label if declared.key else at.subject
            yield from _parts(Changed(f"{at.path}[{label}]", at.output, before, after, subject), declared.item, legacy)
    elif not _agree(declared.type if declared else None, old, new, legacy):
        yield at


def _paired(old: Any, new: Any, declared: Condition) -> list[tuple[str, Any, Any]] | None:
    """The records of two lists: by id, in any order, or else by place. None if they cannot be paired."""
    if not (isinstance(old, list) and isinstance(new, list) and all(isinstance(each, dict) for each in old + new)):
        return None
    if key := declared.key:
        was, now = ({str(each[key]): each for each in side if key in each} for side in (old, new))
        if (len(was), len(now)) == (len(old), len(new)):
            return [(label, was.get(label), now.get(label)) for label in now | was]
    return [(str(at), *pair) for at, pair in enumerate(zip(old, new, strict=True))] if len(old) == len(new) else None


def _agree(kind: str | None, old: Any, new: Any, legacy: bool) -> bool:
    if kind in ("STRING", "ENUM"):
        return bool(old == new)
    if legacy and kind == "AMOUNT" and (exact := number(new)) is not None:
        return number(old) in (exact, _CENTS.quantize(exact, _CENT))
    return same(old, new)

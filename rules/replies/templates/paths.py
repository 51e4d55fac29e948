"""Dotted names of facts and outputs, such as `members.income.kind`. A list stands for its items."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from schemas.structure import Condition, Structure

_PERSON = re.compile(r"([^\[\]]+)\[([^\[\]]+)\](.*)", re.DOTALL)


class Field(NamedTuple):
    """Where a line finds a name: `parts`, from the item of the `depth`th list round it. Depth 0 is the outputs."""

    depth: int
    parts: tuple[str, ...]
    path: str
    condition: Condition


def sayable(structure: Structure) -> dict[str, Condition]:
    """The outputs that a reply may state. One that repeats a sensitive fact is not, unless the pack lets it out."""
    hidden = {fact.name for fact in structure.conditions if fact.sensitive}
    return {
        out.name: out for out in structure.outputs if not out.sensitive and (out.restricted or out.name not in hidden)
    }


def fields_of(condition: Condition) -> tuple[Condition, ...]:
    return (condition.item or condition).fields


def walk(conditions: Iterable[Condition], prefix: str = "") -> Iterator[tuple[str, Condition]]:
    for condition in conditions:
        yield prefix + condition.name, condition
        yield from walk(fields_of(condition), f"{prefix}{condition.name}.")


def along(conditions: Iterable[Condition], path: str) -> list[Condition]:
    """What each part of a path names; empty if there is no such path."""
    found = []
    for part in path.split("."):
        if (condition := next((each for each in conditions if each.name == part), None)) is None:
            return []
        found.append(condition)
        conditions = fields_of(condition)
    return found


def person_of(name: str, facts: Mapping[str, Condition]) -> tuple[str, str]:
    """`members.age` and `p2` for `members[p2].age`. The id is empty for a fact that is nobody's."""
    match = _PERSON.fullmatch(name)
    return (match[1] + match[3], match[2]) if match and match[1] in facts and facts[match[1]].key else (name, "")


def lists_along(outputs: Mapping[str, Condition], each: str) -> list[Field]:
    """The lists on the way to `each`, which is the last. Empty unless it is a list of records that may be said."""
    chain, parts = along(outputs.values(), each), each.split(".")
    if not (chain and chain[-1].item and chain[-1].item.fields) or any(link.sensitive for link in chain):
        return []
    lists: list[Field] = []
    start = 0
    for stop, link in enumerate(chain, 1):
        if link.item:
            lists.append(Field(len(lists), tuple(parts[start:stop]), ".".join(parts[:stop]), link))
            start = stop
    return lists


def in_scope(outputs: Mapping[str, Condition], lists: list[Field]) -> dict[str, Field]:
    """The names that a line may use: the outputs and, hiding any of their names, the fields of each list's item."""
    names = {field.path: field for field in _through_records(outputs.values(), 0, (), "")}
    for depth, outer in enumerate(lists, 1):
        fields = _through_records(fields_of(outer.condition), depth, (), f"{outer.path}.")
        names |= {".".join(field.parts): field for field in fields}
    return names


def _through_records(conditions: Iterable[Condition], depth: int, parts: tuple[str, ...], at: str) -> Iterator[Field]:
    for condition in conditions:
        if not (condition.sensitive or (condition.item and condition.item.sensitive)):
            yield Field(depth, (*parts, condition.name), at + condition.name, condition)
            yield from _through_records(condition.fields, depth, (*parts, condition.name), f"{at}{condition.name}.")


def value_at(record: Any, parts: Iterable[str]) -> Any:
    for part in parts:
        record = record.get(part) if isinstance(record, dict) else None
    return record


def values_along(value: Any, parts: list[str]) -> Iterator[Any]:
    """Every value at a path, through any lists on the way or at its end."""
    if isinstance(value, list):
        for item in value:
            yield from values_along(item, parts)
    elif not parts:
        yield value
    elif isinstance(value, dict) and parts[0] in value:
        yield from values_along(value[parts[0]], parts[1:])

"""Lists whose items have ids, and the references to them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from rules.values.canonical import NONE
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.limits import ID_LENGTH
from schemas.names import clipped
from schemas.structure import Condition

_MOST_LISTED = 10


def _is_id(text: Any) -> bool:
    return (
        type(text) is str
        and 0 < len(text) <= ID_LENGTH
        and text.isprintable()
        and "[" not in text
        and "]" not in text
        and text.lower() != NONE
    )


def item_labels(items: Sequence[Any], key: str) -> list[Any]:
    """What a message calls each item as it was sent: its id if that can be read, and otherwise its place."""
    return [item[key] if type(item) is dict and _is_id(item.get(key)) else at for at, item in enumerate(items)]


def check_ids(items: Sequence[Mapping[str, Any]], key: str, path: str) -> None:
    seen = set()
    for at, item in enumerate(items):
        id_ = item.get(key)
        if id_ is None:
            raise _invalid(f"{path}[{at}].{key} is missing. Give each item an id of its own.")
        if not _is_id(id_):
            form = f"at most {ID_LENGTH} printable characters, with no square brackets, and not the word none"
            raise _invalid(f'{path}[{at}].{key}: "{clipped(id_)}" cannot be an id. Use {form}.')
        if id_ in seen:
            raise _invalid(f'{path}[{at}].{key}: an earlier item has the id "{id_}" too. Give each an id of its own.')
        seen.add(id_)


class References:
    """Checks that each reference among some conditions finds its item, where those conditions hold the list too."""

    def __init__(self, conditions: Iterable[Condition], *, across: bool = False) -> None:
        """With `across`, only those from one condition to another, since a list's reader checks its own."""
        conditions = tuple(conditions)
        self._lists = {condition.name: condition for condition in conditions if condition.key}
        self._routes = [
            route
            for condition in conditions
            for route in _routes(condition)
            if route[-1].refers_to in self._lists and across == (route[-1].refers_to != condition.name)
        ]

    def check(self, facts: Mapping[str, Any]) -> None:
        """`facts` are typed. A reference into a list that is not known cannot be checked yet."""
        for route in self._routes:
            if _is_plainly_sound(route, facts):
                continue
            found = _follow(route, facts.get(route[0].name), route[0].name, "")
            reference = route[-1]
            target = self._lists[reference.refers_to]
            items = facts.get(target.name, None if target.absent is None else ())
            if not found or items is None:
                continue
            ids = [item[target.key] for item in items]
            known = set(ids)
            for path, _, id_ in found:
                if id_ not in known and not (id_ == NONE and reference.optional):
                    shown = "the value" if any(part.sensitive for part in route) else f'"{clipped(id_)}"'
                    listed = ", ".join(ids[:_MOST_LISTED]) + ", ..." * (len(ids) > _MOST_LISTED)
                    choices = f"{listed}, or none" if reference.optional else listed
                    raise _invalid(f"{path}: {shown} is not an id in {target.name}. Use one of: {choices}.")
            if reference.acyclic:
                _check_acyclic(found)


_Found = list[tuple[str, str, str]]
"""Each reference's path, the id of the item that holds it, and the id that it names."""


def _is_plainly_sound(route: tuple[Condition, ...], facts: Mapping[str, Any]) -> bool:
    """The usual case, told without naming any path: each item's list names only items that name nobody."""
    if len(route) != 4 or route[0].name != route[3].refers_to or route[2].item is None:
        return False
    key, field, items = route[0].key, route[2].name, facts.get(route[0].name) or ()
    ends = {item[key] for item in items if not item.get(field)}
    return all(ends.issuperset(item.get(field) or ()) for item in items)


def _routes(condition: Condition) -> Iterator[tuple[Condition, ...]]:
    """From the condition down to each reference in it."""
    if condition.refers_to:
        yield (condition,)
    for inner in (condition.item,) if condition.item else condition.fields:
        yield from ((condition, *route) for route in _routes(inner))


def _follow(route: tuple[Condition, ...], value: Any, path: str, holder: str) -> _Found:
    if not value:
        return []
    outer, rest = route[0], route[1:]
    if not rest:
        return [(path, holder, value)]
    if outer.item is None:
        return _follow(rest, value.get(rest[0].name), f"{path}.{rest[0].name}", holder)
    found = []
    if not outer.key:
        for at, item in enumerate(value):
            found += _follow(rest, item, f"{path}[{at}]", holder)
        return found
    for item in value:
        if item.get(rest[1].name):
            found += _follow(rest, item, f"{path}[{item[outer.key]}]", item[outer.key])
    return found


def _check_acyclic(found: _Found) -> None:
    edges: dict[str, list[str]] = {}
    for _, holder, id_ in found:
        edges.setdefault(holder, []).append(id_)
    if not any(id_ in edges for _, _, id_ in found):
        return
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = next(path for path, holder, id_ in found if [holder, id_] == cycle[:2])
        way = " -> ".join(cycle[:_MOST_LISTED])
        raise _invalid(f"{path}: this leads from {cycle[0]} back to {cycle[0]} ({way}). Correct one of them.") from None


def _invalid(message: str) -> Refused:
    return Refused(ReasonCode.INVALID_FACT, message)

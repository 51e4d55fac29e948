"""How a corrected request differs from the one that it replaces."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from schemas.edits import Edit, FieldChange
from schemas.jsonio import dumps_numbers
from schemas.limits import REQUEST_DEPTH

Path = tuple[str, ...]

_MOST_CHANGES = 100
_LONGEST_VALUE = 1000
_WITHHELD = '"[withheld]"'
_ABSENT: Any = object()


def pointer(path: Path) -> str:
    """As RFC 6901 writes it."""
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)


def is_same(one: Any, other: Any) -> bool:
    """As JSON values: 1 is 1.0, but neither true nor "1"."""
    return next(_differing(one, other, (), REQUEST_DEPTH), None) is None


def places_of(text: str, value: Any, path: Path = ()) -> Iterator[str]:
    """A pointer to each value that is this text."""
    if value == text:
        yield pointer(path)
    for key, inner in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
        yield from places_of(text, inner, (*path, str(key)))


def changes(old: dict[str, Any] | None, new: dict[str, Any]) -> list[FieldChange]:
    """`old` is `None` if it could not be read. Too many changes are told as those of what holds them."""
    for depth in range(REQUEST_DEPTH, -1, -1):
        found = list(islice(_differing(_ABSENT if old is None else old, new, (), depth), _MOST_CHANGES + 1))
        if len(found) <= _MOST_CHANGES:
            break
    return [FieldChange(pointer(path), _text(was), _text(now)) for path, was, now in found]


def without_values(edit: Edit) -> Edit:
    """For a request that has passed to another person or tenant, whose record must not hold the first one's data."""
    bare = [FieldChange(each.path, each.was and _WITHHELD, each.now and _WITHHELD) for each in edit.changes]
    return replace(edit, changes=bare)


def _differing(old: Any, new: Any, path: Path, depth: int) -> Iterator[tuple[Path, Any, Any]]:
    if type(old) is dict and type(new) is dict:
        pairs = [(key, old.get(key, _ABSENT), new.get(key, _ABSENT)) for key in old | new]
    elif type(old) is list and type(new) is list and len(old) == len(new):
        pairs = [(str(index), *pair) for index, pair in enumerate(zip(old, new, strict=True))]
    else:
        if old != new or (type(old) is bool) != (type(new) is bool):
            yield path, old, new
        return
    inner = (found for key, was, now in pairs for found in _differing(was, now, (*path, key), depth))
    if len(path) < depth:
        yield from inner
    elif next(inner, None):
        yield path, old, new


def _text(value: Any) -> str | None:
    if value is _ABSENT:
        return None
    text = dumps_numbers(value).decode()
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"

"""One change for many requests: a JSON Merge Patch (RFC 7396) or a JSON Patch (RFC 6902), with exact numbers.

    {"facts": {"region": "nyc", "pets": null}}

    [{"op": "test", "path": "/facts/members/*/relationship", "value": "kid"},
     {"op": "replace", "path": "/facts/members/*/relationship", "value": "child"}]

It departs from RFC 6902 twice. Neighbouring operations on `*` are tried together on each item of that list, and must
fit at least one. And a `move` never overwrites a field, which would lose what the applicant sent.

No message here repeats a value, since any of them may be sensitive.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import groupby
from typing import Any, NamedTuple

from decisis.operations.dlq.changes import Path, is_same, pointer
from schemas.errors import Refused, UsageError
from schemas.identity import hash_of
from schemas.jsonio import dumps_numbers
from schemas.limits import REQUEST_BYTES, REQUEST_DEPTH
from schemas.names import clipped
from schemas.strict_json import read_canonical, read_json

_MOST_OPERATIONS = 100
_NEEDS = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path"}
_POINTER = re.compile(rf"(?:/(?:[^/~]|~[01])*+){{1,{REQUEST_DEPTH}}}")
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_EACH = "*"


class Unfit(UsageError):
    """The correction cannot be made to this letter."""


class _Operation(NamedTuple):
    op: str
    path: Path
    source: Path
    """Where a `move` or a `copy` takes from. For any other, the same as `path`."""
    value: Any

    @property
    def over(self) -> Path | None:
        """The list on whose items it works."""
        return self.path[: self.path.index(_EACH)] if _EACH in self.path else None

    def on_item(self, index: int) -> "_Operation":
        at = self.path.index(_EACH)
        path, source = ((*each[:at], str(index), *each[at + 1 :]) for each in (self.path, self.source))
        return self._replace(path=path, source=source)


class Patch:
    """Raises `UsageError` if the text is neither kind of patch."""

    def __init__(self, text: bytes) -> None:
        if len(text) > REQUEST_BYTES:
            raise UsageError(f"The patch is past the limit of {REQUEST_BYTES // 1024} KiB. Make it shorter.")
        try:
            tree = read_json(text)
        except Refused as error:
            raise UsageError(f"The patch cannot be read. {error.message}") from None
        if type(tree) not in (dict, list) or not tree:
            forms = 'an object, such as {"facts": {"region": "nyc"}}, or a list of JSON Patch operations'
            raise UsageError(f"The patch changes nothing. Write {forms}.")
        if type(tree) is list and len(tree) > _MOST_OPERATIONS:
            raise UsageError(f"The patch is past the limit of {_MOST_OPERATIONS} operations. Make it shorter.")
        self.text = dumps_numbers(tree)
        self.hash = hash_of(read_canonical(text)[1])
        self._merging = tree if type(tree) is dict else None
        self._operations = [_operation(each, n) for n, each in enumerate(tree, 1)] if type(tree) is list else []

    def applied(self, request: dict[str, Any]) -> dict[str, Any]:
        """A patched copy. Raises `Unfit`."""
        patched = deepcopy(request)
        if self._merging is not None:
            _merge(patched, self._merging)
        _Applying(patched).all(self._operations)
        if is_same(patched, request):
            raise Unfit("The patch changes nothing in it.")
        return patched


def _operation(given: Any, number: int) -> _Operation:
    which = f"Operation {number} of the patch"
    if type(given) is not dict or type(op := given.get("op")) is not str or op not in _NEEDS:
        raise UsageError(f'{which} needs an "op", which is one of {", ".join(_NEEDS)}.')
    if _NEEDS[op] not in given:
        raise UsageError(f'{which} needs a "{_NEEDS[op]}".')
    path, source = (_path(given, name, which) for name in ("path", "from" if _NEEDS[op] == "from" else "path"))
    shared = max((at + 1 for each in (path, source) for at, part in enumerate(each) if part == _EACH), default=0)
    if path[:shared] != source[:shared]:
        raise UsageError(f'{which} must stay within one item: "from" and "path" must be the same up to the last *.')
    if path[-1] == _EACH and op not in ("test", "replace"):
        raise UsageError(f"{which} ends in *, which only test and replace may. Name a field or a place.")
    if op == "move" and path[: len(source)] == source:
        raise UsageError(f"{which} moves a field into itself. Give it another path.")
    return _Operation(op, path, source, given.get("value"))


def _path(given: dict[str, Any], name: str, which: str) -> Path:
    if type(text := given.get(name)) is not str or not _POINTER.fullmatch(text):
        raise UsageError(f'{which} needs a "{name}" that names a field as a JSON Pointer, such as "/facts/region".')
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:])


def _merge(target: Any, patch: Any) -> Any:
    if type(patch) is not dict:
        return patch
    merged = target if type(target) is dict else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(merged.get(key), value)
    return merged


class _Applying:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._added_bytes = 0

    def all(self, operations: Sequence[_Operation]) -> None:
        for over, alike in groupby(operations, lambda each: each.over):
            if over is None:
                for operation in alike:
                    self._one(operation)
            else:
                self._on_items(over, list(alike))

    def _on_items(self, over: Path, operations: list[_Operation]) -> None:
        if type(items := self._get(over)) is not list:
            raise Unfit(f"{_shown(over)} is not a list.")
        fitting = 0
        for index, before in enumerate(deepcopy(items)):
            try:
                self.all([each.on_item(index) for each in operations])
                fitting += 1
            except _Unmatched:
                items[index] = before
        if not fitting:
            raise _Unmatched(f"The patch fits no item of {_shown(over)}.")

    def _one(self, operation: _Operation) -> None:
        op, path, source, value = operation
        found = None if op == "add" else self._get(source)
        if op == "test":
            if not is_same(found, value):
                raise _Unmatched(f"{_shown(path)} has another value.")
        elif op == "remove":
            self._remove(path)
        elif op == "replace":
            holder, key = self._place(path)
            holder[key] = self._copy(value)
        elif op == "move":
            self._remove(source)
            with suppress(_Unmatched):
                if type(self._place(path)[0]) is dict:
                    raise Unfit(f"It has both {_shown(source)} and {_shown(path)}. Remove one first.")
            self._add(path, found)
        else:
            self._add(path, self._copy(found if op == "copy" else value))

    def _place(self, path: Path) -> tuple[Any, Any]:
        holder, key = self._get(path[:-1]), path[-1]
        if type(holder) is dict and key in holder:
            return holder, key
        if type(holder) is list and _INDEX.fullmatch(key) and int(key) < len(holder):
            return holder, int(key)
        raise _Unmatched(f"It has no {_shown(path)}.")

    def _get(self, path: Path) -> Any:
        if not path:
            return self._request
        holder, key = self._place(path)
        return holder[key]

    def _remove(self, path: Path) -> None:
        holder, key = self._place(path)
        del holder[key]

    def _add(self, path: Path, value: Any) -> None:
        holder, key = self._get(path[:-1]), path[-1]
        if type(holder) is dict:
            holder[key] = value
        elif type(holder) is list and (key == "-" or (_INDEX.fullmatch(key) and int(key) <= len(holder))):
            holder.insert(len(holder) if key == "-" else int(key), value)
        else:
            raise _Unmatched(f"It has no place for {_shown(path)}.")

    def _copy(self, value: Any) -> Any:
        """Copies of copies double in size and depth, so both are bounded."""
        text = dumps_numbers(value)
        self._added_bytes += len(text)
        if self._added_bytes > REQUEST_BYTES:
            raise Unfit(f"The patch would add more than {REQUEST_BYTES // 1024} KiB to it.")
        try:
            return read_json(text)
        except Refused as error:
            raise Unfit(error.message) from None


class _Unmatched(Unfit):
    """The patch is about something that is not there. Under `*`, that only passes over the item."""


def _shown(path: Path) -> str:
    return clipped(pointer(path), 120)

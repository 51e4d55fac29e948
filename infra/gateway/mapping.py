"""From the JSON of a response to the fields that rules read. No number passes through a float."""

import json
from decimal import Decimal, InvalidOperation
from typing import Any

from infra.gateway.config import Source
from schemas.limits import NUMBER_DIGITS, REQUEST_DEPTH

_ABSENT = object()


class Rubbish(Exception):
    """The response is not what the source is said to give. The message holds nothing of the response."""


def fields_of(body: bytes, source: Source) -> dict[str, Any]:
    try:
        document = json.loads(
            body.decode("utf-8-sig"), parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_object
        )
    except (ValueError, RecursionError, InvalidOperation):
        raise Rubbish("the response is not JSON") from None
    if not source.fields:
        if not isinstance(document, dict):
            raise Rubbish("the response is not a JSON object")
        return {_plain(name, 1): _plain(value, 1) for name, value in document.items()}
    fields = {}
    for name, path in source.fields.items():
        value = _at(document, path)
        if value is not _ABSENT and value is not None:
            fields[name] = _plain(value, 1)
        elif name not in source.optional:
            raise Rubbish(f"the response has no value at {path!r}")
    return fields


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise Rubbish("the response gives a key twice")
    return result


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return _ABSENT
    return value


def _plain(value: Any, depth: int) -> Any:
    if depth > REQUEST_DEPTH:
        raise Rubbish(f"the response is nested over {REQUEST_DEPTH} levels deep")
    if isinstance(value, dict):
        return {_plain(key, depth): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Rubbish("the response holds half of a surrogate pair") from None
    elif isinstance(value, int | Decimal):
        number = Decimal(value)
        if not number.is_finite() or max(abs(number.adjusted()) + 1, len(number.as_tuple().digits)) > NUMBER_DIGITS:
            raise Rubbish(f"the response holds a number that is not finite or has over {NUMBER_DIGITS} digits")
        if isinstance(value, Decimal):
            return format(value, "f")
    return value

"""From the JSON of a response to the fields that rules read. No number passes through a float."""

from decimal import Decimal
from typing import Any

from infra.gateway.config import Source
from schemas.errors import Refused
from schemas.strict_json import read_json


class InvalidResponse(Exception):
    """The response is not what the source is said to give. The message holds no value of the response."""


def fields_of(body: bytes, source: Source, secrets: list[str]) -> dict[str, Any]:
    try:
        document = read_json(body)
    except Refused as error:
        raise InvalidResponse(f"the response cannot be read: {error}") from None
    if not source.fields:
        if not isinstance(document, dict):
            raise InvalidResponse("the response is not a JSON object")
        return {name: _plain(value, secrets) for name, value in document.items()}
    fields = {}
    for name, path in source.fields.items():
        if (value := _at(document, path)) is not None:
            fields[name] = _plain(value, secrets)
        elif name not in source.optional:
            raise InvalidResponse(f"the response has no value at {path!r}")
    return fields


def strike(secrets: list[str], text: str) -> str:
    """Some servers echo the request, credentials and all."""
    for secret in secrets:
        text = text.replace(secret, "[credential]")
    return text


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _plain(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, secrets) for item in value]
    if isinstance(value, str):
        return strike(secrets, value)
    return format(value, "f") if isinstance(value, Decimal) else value

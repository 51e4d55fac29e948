"""Kafka Connect's JSON envelope, `{"schema": ..., "payload": ...}`, as its `JsonConverter` writes it."""

from base64 import b64decode
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.jsonio import dumps_numbers
from schemas.strict_json import read_json
from stages.parse.framing import values
from stages.parse.framing.values import Members, converted, malformed, member, unusable

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_DEBEZIUM_UNITS = {"": values.MILLI, "Micro": values.MICRO, "Nano": values.NANO}
LOGICAL: dict[str, Callable[[Any], Any]] = {
    "org.apache.kafka.connect.data.Date": values.day,
    "org.apache.kafka.connect.data.Time": partial(values.time_of_day, per_second=values.MILLI),
    "org.apache.kafka.connect.data.Timestamp": partial(values.timestamp, per_second=values.MILLI),
    "io.debezium.data.Json": lambda text: read_json(str.encode(text)),
    "io.debezium.time.Date": values.day,
    **{f"io.debezium.time.{u}Time": partial(values.time_of_day, per_second=n) for u, n in _DEBEZIUM_UNITS.items()},
    **{
        f"io.debezium.time.{u}Timestamp": partial(values.timestamp, per_second=n, zone="")
        for u, n in _DEBEZIUM_UNITS.items()
    },
}
"""By the name of a schema, which Connect's Avro converter keeps as `connect.name`."""


class _Schema(msgspec.Struct):
    type: str
    name: str | None = None
    parameters: dict[str, str | int] | None = None
    field: str = ""
    fields: "list[_Schema]" = []
    items: "_Schema | None" = None
    values: "_Schema | None" = None


_decode_schema = msgspec.json.Decoder(_Schema | None).decode


def read(members: Members, faults: list[str]) -> bytes:
    try:
        schema = _decode_schema(members["schema"])
    except (ValueError, RecursionError):
        raise malformed("schema is not a schema of Kafka Connect. Send the request alone, or null there.") from None
    payload = bytes(members["payload"])
    if payload == b"null":
        raise Refused(ReasonCode.EMPTY_MESSAGE, "The envelope's payload is null. Put the request there.")
    if payload.startswith(b'"'):  # a column that holds the request as JSON
        return str(read_json(payload)).encode()
    return dumps_numbers(_plain(read_json(payload), schema, "", faults)) if schema else payload


def _plain(value: Any, schema: _Schema | None, path: str, faults: list[str]) -> Any:
    """A struct cannot leave a field out, so null stands for that. No default is filled in."""
    if value is None or schema is None:
        return value
    if schema.name == _DECIMAL:
        return converted(partial(_decimal, schema), value, "Decimal", path, faults)
    if schema.name in LOGICAL:
        return converted(LOGICAL[schema.name], value, schema.name.rpartition(".")[2], path, faults)
    if schema.type == "bytes":
        return unusable(path, "the value is bytes, which no request holds. Send text, or a Decimal.", faults)
    if schema.type == "struct" and type(value) is dict:
        fields = {each.field: each for each in schema.fields}
        given = ((name, item) for name, item in value.items() if item is not None)
        return {name: _plain(item, fields.get(name), member(path, name), faults) for name, item in given}
    if schema.type == "map" and type(value) is dict:
        return {name: _plain(item, schema.values, member(path, name), faults) for name, item in value.items()}
    if schema.type == "array" and type(value) is list:
        return [_plain(item, schema.items, f"{path}[{index}]", faults) for index, item in enumerate(value)]
    if schema.type in ("struct", "map", "array") or type(value) in (dict, list):
        return unusable(path, "the value does not have the shape that its schema gives. Check the producer.", faults)
    return value


def _decimal(schema: _Schema, value: Any) -> Decimal | int:
    """`decimal.format` is `NUMERIC` or `BASE64`."""
    if type(value) is int or type(value) is Decimal:
        return value
    return values.decimal(b64decode(value, validate=True), int((schema.parameters or {}).get("scale", "")))

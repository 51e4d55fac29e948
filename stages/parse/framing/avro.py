"""Avro's binary form, with fastavro's schemas and decoder.

Its own reader would round a decimal to the schema's precision, and has no bound on depth or on a list of nulls.
"""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from io import BytesIO
from typing import Any

from fastavro import parse_schema
from fastavro.io.binary_decoder import BinaryDecoder

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.framing import WriterSchema
from schemas.jsonio import dumps_numbers
from schemas.limits import REQUEST_BYTES, REQUEST_DEPTH
from stages.parse.framing import connect, values
from stages.parse.framing.values import converted, malformed, member, unusable

_UNITS = {"millis": values.MILLI, "micros": values.MICRO, "nanos": values.NANO}
_LOGICAL: dict[str, Callable[[Any], Any]] = {
    "date": values.day,
    **{f"time-{unit}": partial(values.time_of_day, per_second=n) for unit, n in _UNITS.items()},
    **{f"timestamp-{unit}": partial(values.timestamp, per_second=n) for unit, n in _UNITS.items()},
    **{f"local-timestamp-{unit}": partial(values.timestamp, per_second=n, zone="") for unit, n in _UNITS.items()},
}
_ENDLESS_NUMBER = re.compile(rb"[\x80-\xff]{10}")


def read(body: bytes, schema: WriterSchema, schema_id: str, faults: list[str]) -> bytes:
    try:
        root, named = _parsed(schema)
    except Exception:  # fastavro raises many kinds
        message = f"The schema {schema_id} is not an Avro schema that can be read. Register a sound one."
        raise Refused(ReasonCode.UNKNOWN_SCHEMA, message) from None
    reader = _Reader(body, named, faults)
    try:
        request = reader.value(root, "", 0)
    except (EOFError, ValueError, OverflowError):
        cause = f"at {reader.path or 'its start'}"
    else:
        if not reader.fo.read(1):
            return request.encode() if type(request) is str else dumps_numbers(request)
        cause = "since bytes are left over"
    raise malformed(f"The record does not fit the Avro schema {schema_id}, {cause}. Check the producer.")


@lru_cache(maxsize=256)
def _parsed(schema: WriterSchema) -> tuple[Any, dict[str, Any]]:
    named: dict[str, Any] = {}
    for _, text in schema.references:
        parse_schema(json.loads(text), named, _ignore_default_error=True)
    return parse_schema(json.loads(schema.text), named, _ignore_default_error=True), named


class _Reader(BinaryDecoder):
    def __init__(self, body: bytes, named: dict[str, Any], faults: list[str]) -> None:
        super().__init__(BytesIO(body))
        self._body, self._named, self._faults = body, named, faults
        self._room = REQUEST_BYTES
        self.path = ""
        """Of the value that is being read."""

    def read_long(self) -> int:
        if _ENDLESS_NUMBER.match(self._body, self.fo.tell()):
            raise ValueError
        return int(super().read_long())

    def value(self, schema: Any, path: str, depth: int) -> Any:
        self.path = path
        self._room -= 2
        if self._room < 0 or depth > REQUEST_DEPTH:
            limits = f"{REQUEST_BYTES // 1024} KiB or {REQUEST_DEPTH} levels"
            raise Refused(ReasonCode.LIMIT_EXCEEDED, f"As JSON, the request is past the limit of {limits}. Send less.")
        while type(schema) is list:
            schema = self._choice(schema)
        if type(schema) is str:
            schema = self._named.get(schema) or {"type": schema}
        kind = schema["type"]
        if kind in ("record", "error"):  # it cannot leave a field out, so null stands for that
            fields = ((each["name"], each["type"]) for each in schema["fields"])
            found = ((name, self.value(inner, member(path, name), depth + 1)) for name, inner in fields)
            return {name: item for name, item in found if item is not None}
        if kind == "array":
            self.read_array_start()
            return [self.value(schema["items"], f"{path}[{n}]", depth + 1) for n, _ in enumerate(self.iter_array())]
        if kind == "map":
            return self._map(schema["values"], path, depth + 1)
        return self._logical(self._scalar(schema, path), schema, path)

    def _map(self, schema: Any, path: str, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        self.read_map_start()
        for _ in self.iter_map():
            if (name := self.read_utf8()) in entries:
                raise Refused(ReasonCode.DUPLICATE_KEY, f"{member(path, name)} is given twice. Keep one.")
            entries[name] = self.value(schema, member(path, name), depth)
        return entries

    def _choice(self, choices: list[Any]) -> Any:
        if not 0 <= (index := self.read_long()) < len(choices):
            raise ValueError
        return choices[index]

    def _scalar(self, schema: dict[str, Any], path: str) -> Any:
        match schema["type"]:
            case "null":
                return None
            case "string":
                return self.read_utf8()
            case "int" | "long":
                return self.read_long()
            case "boolean":
                if (byte := self.read_fixed(1)) not in b"\0\1":
                    raise ValueError
                return byte == b"\1"
            case "enum":
                return self._choice(schema["symbols"])
            case "bytes":
                return self.read_bytes()
            case "fixed":
                return self.read_fixed(schema["size"])
            case "float":
                self.read_float()
                return unusable(path, "a float cannot hold every cent. Give the field the type decimal.", self._faults)
            case "double":
                if math.isfinite(number := self.read_double()):
                    return Decimal(repr(number))  # the digits that a JSON producer would write
                return unusable(path, "the number is not finite. Send null if it is not known.", self._faults)
        raise ValueError

    def _logical(self, value: Any, schema: dict[str, Any], path: str) -> Any:
        logical = str(schema.get("logicalType"))
        if logical == "decimal":
            return converted(partial(values.decimal, scale=schema.get("scale", 0)), value, logical, path, self._faults)
        if logical in _LOGICAL:
            return converted(_LOGICAL[logical], value, logical, path, self._faults)
        if (name := str(schema.get("connect.name"))) in connect.LOGICAL:
            return converted(connect.LOGICAL[name], value, name.rpartition(".")[2], path, self._faults)
        if type(value) is bytes:
            return unusable(path, "the value is bytes, which no request holds. Send text, or a decimal.", self._faults)
        return value

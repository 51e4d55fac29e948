"""Taking a request out of its framing. What comes out is plain JSON, which is then read as any other request is.

A CloudEvent may hold a value that is framed for Schema Registry, and either may hold Kafka Connect's envelope.
"""

import re
from collections import Counter
from collections.abc import Collection
from uuid import UUID

import msgspec
from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.envelope import Origin
from schemas.errors import Refused
from schemas.framing import Framing
from schemas.intake_record import RETURNED_BYTES
from schemas.limits import REQUEST_BYTES
from schemas.names import clipped
from schemas.strict_json import leading_members, text_of
from stages.parse.framing import cloud_event, connect
from stages.parse.framing.values import Members, malformed
from stages.ports import Registry

_decode_members = msgspec.json.Decoder(Members).decode
_has_marker = re.compile(rb'"(?:specversion|payload)"').search
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_PREFIX_BYTES, _GUID_HEADER_BYTES = 5, 17


def may_be_framed(origin: Origin) -> bool:
    """Quick, since every request is asked."""
    if origin.framing is not None:
        return not origin.framing.layers
    value = origin.value
    return bool(value and (not value[0] or _has_marker(value)))


def unframed(origin: Origin, registry: Registry | None = None, returned: Collection[str] = ()) -> Origin:
    """With the request as its value. Raises `Refused`, or `Unavailable` if the registry is down.

    A structured event's attributes come back as those of a binary one do: as the headers named in `returned`.
    """
    sent, framing = origin.value, origin.framing or Framing()
    if not sent or len(sent) > REQUEST_BYTES:
        return origin
    value, schema_id, layers = sent, "", ["cloudevents"] if framing.headers else []
    faults: list[str] = []
    attributes: dict[str, str] = {}
    # JSON needs no schema to be read, and the header may have been copied from another record.
    schema_header = framing.schema_header if framing.schema_header and not _is_object(sent) else None
    if not schema_header and "specversion" in (members := _members(value)):
        value, attributes = cloud_event.read(members, faults)
        named = {f"ce_{name}": text.encode() for name, text in attributes.items() if f"ce_{name}" in returned}
        headers = {name: text if len(text) <= RETURNED_BYTES else None for name, text in named.items()}
        origin, layers = replace(origin, headers=headers | origin.headers), ["cloudevents"]
    if schema_header or _has_prefix(value):
        header, body = (schema_header, value) if schema_header else (value[:_PREFIX_BYTES], value[_PREFIX_BYTES:])
        number = _schema_id(header)
        layer, value = _registered(number, body, registry, faults)
        schema_id = str(number)
        layers.append(layer)
    if (members := _members(value)).keys() == {"schema", "payload"}:
        value = connect.read(members, faults)
        layers.append("connect")
    if not layers:
        return replace(origin, framing=None)
    for tenant in filter(None, (attributes.get("tenant"), framing.headers.get("ce_tenant"))):
        cloud_event.check_tenant(tenant, value, faults)
    if len(value) > REQUEST_BYTES:
        message = f"As JSON, the request is past the limit of {REQUEST_BYTES // 1024} KiB. Send less."
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
    kept, fault = None if value is sent else sent, faults[0] if faults else ""
    done = replace(framing, layers=tuple(layers), schema_id=schema_id, value_base64=kept, fault=fault)
    return replace(origin, value=value, framing=done)


def _members(value: bytes) -> Members:
    """Of what may be an event or an envelope, each as it was written. Empty for anything else."""
    if not _has_marker(value):
        return {}
    try:
        members = _decode_members(value.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return {}  # reading it as a request says what is wrong
    if "request_id" in members:
        return {}
    for name, count in Counter(name for name, _ in leading_members(value)[0]).items():
        if count > 1:
            raise Refused(ReasonCode.DUPLICATE_KEY, f"{clipped(name)} is given twice. Keep one.")
    return members


def _has_prefix(value: bytes) -> bool:
    """JSON in big-endian UTF-16 or UTF-32 also begins with a zero."""
    return len(value) >= _PREFIX_BYTES and not value[0] and not _OBJECT_START.match(text_of(value))


def _is_object(value: bytes) -> bool:
    try:
        _decode_members(text_of(value))
    except (ValueError, RecursionError):
        return False
    return True


def _schema_id(header: bytes) -> int | UUID:
    if (header[0], len(header)) == (1, _GUID_HEADER_BYTES):
        return UUID(bytes=header[1:])
    if (header[0], len(header)) == (0, _PREFIX_BYTES) and header[1] < 0x80:
        return int.from_bytes(header[1:])
    raise malformed("The record is not JSON, and has no sound id of a schema. Check the producer's serializer.")


def _registered(schema_id: int | UUID, body: bytes, registry: Registry | None, faults: list[str]) -> tuple[str, bytes]:
    if registry is None:
        raise malformed(
            f"The record is framed for Schema Registry, with the schema {schema_id}, but no registry is configured. "
            "Set DECISIS_SCHEMA_REGISTRY_URL, which applies to records on Kafka, and replay it. Or send plain JSON."
        )
    if (schema := registry.schema(schema_id)) is None:
        lack = f"Schema Registry has no schema {schema_id}, or lacks one that it refers to."
        raise Refused(ReasonCode.UNKNOWN_SCHEMA, f"{lack} Check that the producer uses the same registry.")
    if schema.kind == "AVRO":
        from stages.parse.framing import avro

        return "avro", avro.read(body, schema, str(schema_id), faults)
    if schema.kind == "JSON":
        from stages.parse.framing import json_schema

        json_schema.check(body, schema, str(schema_id), faults)
        return "json-schema", body
    message = f"The schema {schema_id} is of the type {clipped(schema.kind)}. Send Avro or JSON Schema."
    raise Refused(ReasonCode.UNKNOWN_SCHEMA, message)

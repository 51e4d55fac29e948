"""How an upstream system wrapped its request: as a CloudEvent, in Kafka Connect's envelope, or for Schema Registry."""

from typing import NamedTuple

from msgspec import Struct

STAND_IN = "(unreadable)"
"""In the place of a typed value that no request can hold. It is never an id, and a correction must replace it."""


class Framing(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="framing/1"):
    """Until the parse stage has taken the request out, it has only what the record's headers say."""

    headers: dict[str, str] = {}
    """The attributes of a binary CloudEvent, under the names of their headers."""
    schema_header: bytes | None = None
    """Schema Registry's header, if the schema's id came there and not before the value."""
    layers: tuple[str, ...] = ()
    """`cloudevents`, `connect`, `avro` or `json-schema`, the outermost first. Empty until the request is taken out."""
    schema_id: str = ""
    value_base64: bytes | None = None
    """The record's value as it was sent, unless that is the request itself."""
    fault: str = ""
    """Why the request is refused although it could be taken out, so that a replay ends alike with no registry."""


class WriterSchema(NamedTuple):
    """A schema as the registry holds it."""

    kind: str
    """`AVRO`, `JSON` or `PROTOBUF`."""
    text: str
    references: tuple[tuple[str, str], ...] = ()
    """The name and text of each schema that it refers to, after those that that one refers to."""

"""The headers of a request's record: those that go back on its result, and those that say how it is framed."""

from collections.abc import Mapping
from itertools import islice

from infra.kafka.client import Headers
from infra.settings import IntakeSettings
from schemas.framing import Framing
from schemas.intake_record import RETURNED_BYTES, IntakeRecord

_SCHEMA_HEADER = "__value_schema_id"
_MOST_ATTRIBUTES = 32


def returned_names() -> frozenset[str]:
    """In lower case. `traceparent` is not among them, since it always comes back."""
    return frozenset(map(str.strip, IntakeSettings.load().returned_headers.lower().split(","))) - {"", "traceparent"}


def chosen(headers: Mapping[str, bytes | None], names: frozenset[str]) -> dict[str, bytes | None]:
    """As `Origin.headers` has them. Of names that differ only in case, the last counts."""
    found = {name.lower(): (name, value) for name, value in headers.items() if value is not None}
    return {name: v if len(v) <= RETURNED_BYTES else None for key, (name, v) in found.items() if key in names}


def framing_in(headers: Mapping[str, bytes | None]) -> Framing | None:
    schema, event = headers.get(_SCHEMA_HEADER), {}
    if "ce_specversion" in headers:
        attributes = ((name, value) for name, value in headers.items() if name[:3] == "ce_" or name == "content-type")
        event = {
            name[:RETURNED_BYTES]: (value or b"")[:RETURNED_BYTES].decode(errors="backslashreplace")
            for name, value in islice(attributes, _MOST_ATTRIBUTES)
        }
    return Framing(event, schema and schema[:RETURNED_BYTES]) if event or schema else None


def returned(record: IntakeRecord | None, traced: Headers | None) -> Headers | None:
    """Those of a decision or a rejection."""
    if record is None or not (record.headers or record.headers_base64):
        return traced
    return [*record.headers.items(), *record.headers_base64.items()]

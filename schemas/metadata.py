"""A caller's own data, which no rule reads and which comes back on the request's result."""

from typing import Any

import msgspec

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.strict_json import text_of

MOST_ENTRIES = 32
MOST_CHARACTERS = 8192
"""Of all names and values together."""

OWN_DATA = (
    "Correct the name, or put data of your own under metadata (for a file: --metadata NAME, or the heading "
    "metadata.NAME)."
)
"""How every refusal of an unknown name ends."""


class _Carrier(msgspec.Struct):
    metadata: dict[str, str | None] = {}


_decode = msgspec.json.Decoder(_Carrier).decode


def read_metadata(value: Any) -> dict[str, str]:
    """An entry that is null is left out. Raises `Refused`."""
    if value in (None, "", []):
        return {}
    if type(value) is not dict:
        raise Refused(ReasonCode.INVALID_REQUEST, 'metadata must be a JSON object. Write it as {"name": "text"}.')
    entries = {name: text for name, text in value.items() if text is not None}
    for name, text in entries.items():
        if type(text) is not str:
            raise Refused(ReasonCode.INVALID_REQUEST, f"metadata: {name[:60]!r} must be text. Put it in quotes.")
    if len(entries) > MOST_ENTRIES or sum(map(len, (*entries, *entries.values()))) > MOST_CHARACTERS:
        message = (
            f"metadata is past the limit of {MOST_ENTRIES} entries and {MOST_CHARACTERS:,} characters in all. "
            "Send a key to your own record instead."
        )
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
    return entries


def metadata_in(value: bytes | None) -> dict[str, str]:
    """That of a refused request, if the request is JSON and its metadata is sound."""
    try:
        return read_metadata(_decode(text_of(value or b"")).metadata)
    except (msgspec.DecodeError, RecursionError, Refused):
        return {}

"""JSON in which no number passes through a float."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec

loads: Callable[[bytes | str | msgspec.Raw], Any] = msgspec.json.Decoder(float_hook=Decimal).decode
"""Reads a fraction as a `Decimal`."""

dumps: Callable[[Any], bytes] = msgspec.json.Encoder().encode
"""Writes a `Decimal` as a string, as all our output does."""

dumps_numbers: Callable[[Any], bytes] = msgspec.json.Encoder(decimal_format="number").encode
"""Writes a `Decimal` as a number, so that what `loads` read goes on as it was sent."""

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What a decoder raises for bytes that are not JSON of its type."""

EMPTY_OBJECT = msgspec.Raw(b"{}")
EMPTY_LIST = msgspec.Raw(b"[]")


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value).decode()

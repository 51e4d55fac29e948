"""The one JSON spelling of each typed value, which every reader accepts again."""

from datetime import date
from decimal import Decimal
from typing import Any

NONE = "none"
"""An optional value that is not there, as requests, rules and results all hold it."""


def plain(value: Any) -> Any:
    """A typed value as JSON. Decimals are text with no exponent and no negative zero; dates and times are ISO text."""
    kind = type(value)
    if kind is Decimal:
        text = str(value)
        if "E" in text or not value:
            text = format(value or abs(value), "f")
        # "2.500" is refused as ambiguous, so it is never written.
        return text[:-1] if text[-4:-3] == "." and text[-1] == "0" else text
    if kind is int or kind is bool or kind is str or value is None:
        return value
    if kind is dict:
        return {name: plain(item) for name, item in value.items()}
    if kind is tuple or kind is list:
        return [plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{kind.__name__} is not a fact's type")

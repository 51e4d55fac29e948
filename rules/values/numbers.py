"""Numbers as ledgers and spreadsheets write them. A spelling with two readings is refused."""

import re
from decimal import Decimal

from schemas.codes import ReasonCode
from schemas.limits import NUMBER_DIGITS
from schemas.problem import Problem
from schemas.unicode import normalize

SYMBOLS = {"USD": "$", "CAD": "$", "AUD": "$", "NZD": "$", "MXN": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}

_LONGEST_TEXT = 4 * NUMBER_DIGITS
_CURRENCY = re.compile(r"US\$|[$€£¥₹]|(?<![A-Z])[A-Z]{3}(?![A-Z])")
_PLAIN = re.compile(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:E[+-]?[0-9]{1,9})?")
_ONE_SEPARATOR = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([,. '])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?")
_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]+")
_LOOK_ALIKES = str.maketrans({"\u2212": "-", "\u2019": "'", "\u200b": None, "\ufeff": None})
_NOT_FINITE = frozenset({"NAN", "SNAN", "INF", "INFINITY"})


def too_long() -> Problem:
    return Problem(f"is past the limit of {NUMBER_DIGITS} digits a number. Round it.", ReasonCode.LIMIT_EXCEEDED)


def trimmed(number: Decimal) -> Decimal:
    """The same number with no exponent, negative zero or needless zeros. Raises `Problem` if it is too long."""
    if not number.is_finite():
        raise Problem("is not a finite number. Send a number, or null if it is not known.")
    if not number:
        return Decimal(0)
    if abs(number.adjusted()) > NUMBER_DIGITS:
        raise too_long()
    text = format(number, "f")
    if "." in text:
        text = text.rstrip("0").rstrip(".")
    if len(text.lstrip("-0").replace(".", "")) > NUMBER_DIGITS:
        raise too_long()
    return Decimal(text)


def read_number(text: str, scale: int | None, currency: str | None) -> Decimal:
    """Read `2,500.00`, `$2,500`, `2.500,00`, `(45.10)` and the like. Only an amount has a `currency`."""
    if len(text) > _LONGEST_TEXT:
        raise too_long() if text[:NUMBER_DIGITS].strip("0123456789.,-") == "" else _not_a_number()
    if any(c.isdigit() and not c.isdecimal() for c in text):  # NFKC would turn 10² into 102
        raise _not_a_number()
    text = normalize("NFKC", text).translate(_LOOK_ALIKES).strip().upper()
    if text.lstrip("+-") in _NOT_FINITE:
        return Decimal("NaN")
    if currency and (mark := _CURRENCY.search(text)):
        before, after = text[: mark.start()].strip(), text[mark.end() :].strip()
        if any(map(str.isdigit, before)) == any(map(str.isdigit, after)) or (before + after).strip(
            "0123456789.,'()+- "
        ):
            raise _not_a_number()
        if mark[0] not in (currency, SYMBOLS.get(currency)) and (mark[0], currency) != ("US$", "USD"):
            raise Problem(f"is not marked as {currency}. Send the amount in {currency}.")
        text = before + after
    negative = True
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    elif text.startswith("-"):
        text = text[1:]
    elif text.endswith("-"):
        text = text[:-1]
    else:
        text, negative = text.removeprefix("+"), False
    number = _unsigned(text.strip(), scale)
    return number.copy_negate() if negative else number


def _unsigned(text: str, scale: int | None) -> Decimal:
    if (match := _ONE_SEPARATOR.fullmatch(text)) and _has_two_readings(text, match[1], scale):
        raise Problem(
            "is ambiguous: its separator may mark thousands or a fraction. Send it as a JSON number, or as text "
            "with no thousands separator and other than three decimal places.",
            ReasonCode.AMBIGUOUS_VALUE,
        )
    if _PLAIN.fullmatch(text):
        return Decimal(text)
    if match := _GROUPED.fullmatch(text):
        return Decimal(f"{match[1].replace(match[2], '')}.{match[3] or ''}")
    if _DECIMAL_COMMA.fullmatch(text):
        return Decimal(text.replace(",", "."))
    raise _not_a_number()


def _has_two_readings(text: str, separator: str, scale: int | None) -> bool:
    """For one separator before three digits. A point is a decimal point only where three places are plainly meant."""
    if separator == ",":
        return scale is None or scale >= 3
    return text.endswith("0") if scale is None else scale < 3


def _not_a_number() -> Problem:
    return Problem("is not a number. Send digits with an optional decimal point, or null if it is not known.")

"""The `number`, `date` and `time` formats of Java's MessageFormat. Babel has the locale data that Java uses."""

import decimal
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rules.curam.components import locales_for
from rules.curam.numbers import MOST_DIGITS

if TYPE_CHECKING:
    from babel import Locale

_LENGTHS = ("short", "medium", "long", "full")
_LONGEST_STYLE = 200
_JAVA = decimal.Context(3 * MOST_DIGITS, decimal.ROUND_HALF_EVEN)


def formatted(value: Any, kind: str, style: str, locale: str, currency: str) -> str | None:
    """None if the format is not Java's, or does not suit the value, which then prints plainly."""
    style = style.strip()
    try:
        if len(style) > _LONGEST_STYLE:
            return None
        if kind == "number" and type(value) is Decimal:
            with decimal.localcontext(_JAVA):
                return _number(value, style, _locale(locale), currency)
        if kind in ("date", "time") and isinstance(value, date) and value != date.min:
            return _date(value, kind, style, _locale(locale))
    except (ValueError, LookupError, ArithmeticError, NotImplementedError):
        pass
    return None


@lru_cache(maxsize=256)
def _locale(tag: str) -> "Locale":
    from babel import Locale, localedata

    return Locale.parse(next(each for each in locales_for(tag) if localedata.exists(each)))


def _number(value: Decimal, style: str, locale: "Locale", currency: str) -> str | None:
    from babel import numbers

    named = style.lower()
    if named == "currency" or "¤" in style:
        pattern = None if named == "currency" else style
        return numbers.format_currency(value, currency, pattern, locale, currency_digits=pattern is None)
    if named == "percent":
        return numbers.format_percent(value, locale=locale)
    if named in ("", "integer"):
        return numbers.format_decimal(value.to_integral_value() if named else value, locale=locale)
    return numbers.format_decimal(value, style, locale) if {"0", "#"} & {*style} else None


def _date(value: date, kind: str, style: str, locale: "Locale") -> str:
    from babel import dates

    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if style and style.lower() not in _LENGTHS:
        return dates.format_datetime(moment, style, locale=locale)
    write = dates.format_date if kind == "date" else dates.format_time
    return write(moment, style.lower() or "medium", locale=locale)

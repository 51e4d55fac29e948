"""The `number`, `date` and `time` formats of Java's MessageFormat: the patterns of DecimalFormat and SimpleDateFormat.

locales.json has each language's names and signs. They are part of stored decisions, so they come with Decisis.
"""

import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_EVEN, Context, Decimal
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from rules.curam.components import locales_for
from rules.curam.numbers import MOST_DIGITS

_LENGTHS = ("short", "medium", "long", "full")
_LONGEST_STYLE = 200
_JAVA = Context(3 * MOST_DIGITS, ROUND_HALF_EVEN)
_AFFIX = r"((?:'[^']*'|[^#0,.;'])*)"
_NUMBER = re.compile(rf"{_AFFIX}([#0,]*)(?:\.(0*)(#*))?{_AFFIX}")
_SIGN = re.compile(r"'([^']*)'|¤¤?")
_FIELD = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*")


class _Locale(Struct):
    decimal: str
    group: str
    percent: str
    currency: str
    symbols: dict[str, str]
    date: list[str]
    time: list[str]
    """Patterns, from the shortest."""
    months: tuple[list[str], list[str]]
    days: tuple[list[str], list[str]]
    """Abbreviated, and in full."""
    halves: tuple[str, str]


class _Locales(Struct):
    locales: dict[str, _Locale]


@cache
def _locales() -> dict[str, _Locale]:
    return json.decode(Path(__file__).with_name("locales.json").read_bytes(), type=_Locales).locales


def formatted(value: Any, kind: str, style: str, locale: str, currency: str) -> str | None:
    """None if the format is not one that we know, or does not suit the value, which then prints plainly."""
    style, words = style.strip(), next(filter(None, map(_locales().get, locales_for(locale))))
    if len(style) > _LONGEST_STYLE:
        return None
    if kind == "number" and type(value) is Decimal:
        named = {"": "#,##0.###", "integer": "#,##0", "percent": words.percent, "currency": words.currency}
        return _number(value, named.get(style.lower(), style), words, currency)
    if kind in ("date", "time") and isinstance(value, date) and value != date.min:
        patterns = words.date if kind == "date" else words.time
        if (length := style.lower() or "medium") in _LENGTHS:
            style = patterns[min(_LENGTHS.index(length), len(patterns) - 1)]
        return _moment(value if isinstance(value, datetime) else datetime.combine(value, time()), style, words)
    return None


def _number(value: Decimal, pattern: str, words: _Locale, currency: str) -> str | None:
    """A second pattern, after a semicolon, gives only what stands around a negative number."""
    positive, _, negative = pattern.partition(";")
    if not (match := _NUMBER.fullmatch(positive)) or not any(match.group(2, 3, 4)):
        return None
    prefix, whole, least, more, suffix = match.groups("")
    size = value.copy_abs().scaleb(2 if "%" in _SIGN.sub("", prefix + suffix) else 0, _JAVA)
    rounded = size.quantize(Decimal(1).scaleb(-len(least + more)), context=_JAVA)
    digits, _, fraction = format(rounded, "f").partition(".")
    fraction = fraction.rstrip("0").ljust(len(least), "0")
    digits = digits.lstrip("0").zfill(whole.count("0") or int(not (least and fraction)))
    if width := len(whole.rpartition(",")[2]) if "," in whole else 0:
        digits = words.group.join(digits[max(end - width, 0) : end] for end in range(len(digits), 0, -width)[::-1])
    if value < 0:
        around = _NUMBER.fullmatch(negative) if negative else None
        prefix, suffix = around.group(1, 5) if around else (f"-{prefix}", suffix)

    def sign(found: re.Match[str]) -> str:
        return {"¤": words.symbols.get(currency, currency), "¤¤": currency}.get(found[0]) or found[1] or "'"

    return _SIGN.sub(sign, prefix) + digits + (words.decimal + fraction if fraction else "") + _SIGN.sub(sign, suffix)


def _moment(at: datetime, pattern: str, words: _Locale) -> str | None:
    numbers = {"y": at.year, "M": at.month, "d": at.day, "D": at.timetuple().tm_yday, "u": at.isoweekday()}
    numbers |= {"H": at.hour, "h": at.hour % 12 or 12, "K": at.hour % 12, "k": at.hour or 24}
    numbers |= {"m": at.minute, "s": at.second, "S": at.microsecond // 1000}

    def field(found: re.Match[str]) -> str:
        letter, width = found[2], len(found[0])
        if letter is None:
            return found[1].replace("''", "'") or "'"
        if letter == "E":
            return words.days[width > 3][at.weekday()]
        if letter == "M" and width > 2:
            return words.months[width > 3][at.month - 1]
        if letter in "aB":
            return words.halves[at.hour >= 12]
        return str(at.year % 100 if found[0] == "yy" else numbers[letter]).zfill(width)

    try:
        return _FIELD.sub(field, pattern)
    except KeyError:
        return None

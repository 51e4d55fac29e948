"""Amounts, dates and spans of time as people write them. `money` never rounds, so a cent over a limit shows."""

import re
from collections.abc import Mapping
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from rules.replies.templates.reading import Template

_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:T(\d\d:\d\d)(?::00)?(.*))?", re.ASCII)
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


@lru_cache(maxsize=8192)
def money(amount: str, currency: str) -> str:
    whole, _, fraction = amount.partition(".")
    sign, digits = ("-", whole[1:]) if whole[:1] == "-" else ("", whole)
    if not digits.isdecimal():
        return amount
    if len(digits) > 3:
        digits = f"{int(digits):,}"
    if fraction := fraction.rstrip("0"):
        digits = f"{digits}.{fraction:0<2}"
    symbol = _SYMBOLS.get(currency)
    return f"{sign}{symbol}{digits}" if symbol else f"{sign}{digits} {currency}"


def to_the_cent(amount: str, currency: str, phrases: Mapping[str, Template]) -> str:
    """For a result. Nobody is paid a fraction of a cent, so $114.8145 is "about $114.81"."""
    if "." not in amount[:-3] or len(amount.partition(".")[2].rstrip("0")) <= 2 or currency not in _SYMBOLS:
        return money(amount, currency)
    cents = Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP, Context(prec=MAX_PREC))
    return phrases["about"].fill({"amount": money(f"{cents or abs(cents):f}", currency)})


def day(iso: str, phrases: Mapping[str, Template]) -> str:
    """A date or a time in words; any other text as it is."""
    match = _DAY.fullmatch(iso)
    months = phrases["months"].head.split()
    if not match or not 1 <= int(match[2]) <= len(months):
        return iso
    text = phrases["date"].fill({"year": match[1], "month": months[int(match[2]) - 1], "day": str(int(match[3]))})
    return f"{text}, {match[4]}{re.sub('(?=[-+])|Z', ' UTC', match[5])}" if match[4] else text


def span(amount: str, unit: str, phrases: Mapping[str, Template]) -> str:
    """Days, or seconds as days, hours, minutes and seconds. Up to two days are given in hours."""
    counts = [(amount, unit[:-1])]
    whole, _, fraction = amount.partition(".")
    if unit == "seconds" and whole.isdecimal() and int(whole):
        days, rest = divmod(int(whole), 86400) if int(whole) > 2 * 86400 else (0, int(whole))
        seconds = f"{rest % 60}.{fraction}".rstrip("0").rstrip(".")
        parts = (str(days), str(rest // 3600), str(rest // 60 % 60), seconds)
        counts = [pair for pair in zip(parts, ("day", "hour", "minute", "second"), strict=True) if pair[0] != "0"]
    return listing([phrases[name if n == "1" else f"{name}s"].fill({"count": n}) for n, name in counts], phrases)


def listing(items: list[str], phrases: Mapping[str, Template]) -> str:
    if len(items) < 2:
        return "".join(items)
    return phrases["and"].fill({"first": ", ".join(items[:-1]), "last": items[-1]})

"""Amounts, dates and spans of time, in the forms that a language's phrases give."""

import re
from collections.abc import Callable, Mapping
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache, partial, reduce

from rules.replies.templates.reading import Template
from rules.replies.templates.reading import phrases as built_in_phrases

NUMBER_FORM = re.compile(r"1(\D?)2(\D?)3(\D?)4(\D?)5(\D?)6(\D?)7(\D)89")
"""The phrase `number` is 1234567.89 as the language writes it."""

_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:T(\d\d:\d\d)(?::00)?(.*))?", re.ASCII)
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_IN_THOUSANDTHS = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")


def money(amount: str, currency: str, phrases: Mapping[str, Template] | None = None) -> str:
    """It never rounds. Without `phrases`, it is in English."""
    phrases = phrases or built_in_phrases("en")
    return _money(amount, currency, phrases["number"], phrases["money" if currency in _SYMBOLS else "other_money"])


def _money(amount: str, currency: str, form: Template, layout: Template) -> str:
    whole, _, fraction = amount.partition(".")
    sign, digits = ("-", whole[1:]) if whole[:1] == "-" else ("", whole)
    if not digits.isdecimal():
        return amount
    mark, last, other, point = _marks(form)
    if len(digits) > last:
        rest = digits[:-last]
        groups = [rest[max(end - other, 0) : end] for end in range(len(rest) % other or other, len(rest) + 1, other)]
        digits = mark.join([*groups, digits[-last:]])
    if fraction := fraction.rstrip("0"):
        digits = f"{digits}{point}{fraction:0<2}"
    return sign + layout.fill({"number": digits, "currency": _SYMBOLS.get(currency, currency)})


@lru_cache(maxsize=256)
def _marks(form: Template) -> tuple[str, int, int, str]:
    """What parts groups of digits, the size of the last group and of the others, and the decimal mark."""
    whole, point = form.head[:-3], form.head[-3]
    mark = next((character for character in whole if not character.isdigit()), "")
    groups = whole.split(mark) if mark else [whole]
    return mark, len(groups[-1]), len(groups[-2] if len(groups) > 2 else groups[-1]), point


def number(text: str, phrases: Mapping[str, Template]) -> str:
    """A plain number takes the language's decimal mark. Its digits are not grouped, since it may be a year."""
    whole, point, fraction = text.partition(".")
    is_decimal = point and fraction.isdecimal() and whole.removeprefix("-").isdecimal()
    return f"{whole}{_marks(phrases['number'])[3]}{fraction}" if is_decimal else text


def to_the_cent(amount: str, currency: str, phrases: Mapping[str, Template]) -> str:
    """Nobody is paid a fraction of a cent, so $114.8145 is "about $114.81", and $0.004 is "less than $0.01"."""
    places = 3 if currency in _IN_THOUSANDTHS else 2
    if "." not in amount[:-3] or len(amount.partition(".")[2].rstrip("0")) <= places:
        return money(amount, currency, phrases)
    cent = Decimal(1).scaleb(-places)
    if 0 < Decimal(amount) < cent:
        return phrases["less_than"].fill({"amount": money(f"{cent}", currency, phrases)})
    cents = Decimal(amount).quantize(cent, ROUND_HALF_UP, Context(prec=MAX_PREC))
    return phrases["about"].fill({"amount": money(f"{cents or abs(cents):f}", currency, phrases)})


def cents_writer(currency: str, phrases: Mapping[str, Template]) -> Callable[[str], str]:
    """`to_the_cent` for one currency, with its layout worked out once for the usual amounts."""
    mark, last, other, point = _marks(phrases["number"])
    head, *tails = to_the_cent("7", currency, phrases).split("7")
    if (last, other, len(tails)) != (3, 3, 1):
        return partial(to_the_cent, currency=currency, phrases=phrases)
    (tail,) = tails

    @lru_cache(maxsize=1024)
    def write(amount: str) -> str:
        whole, _, cents = amount.partition(".")
        if not whole.isdecimal() or len(cents) not in (0, 2):
            return to_the_cent(amount, currency, phrases)
        if len(whole) > 3:
            whole = f"{int(whole):,}".replace(",", mark)
        return f"{head}{whole}{point}{cents}{tail}" if cents and cents != "00" else f"{head}{whole}{tail}"

    return write


def month(iso: str, phrases: Mapping[str, Template]) -> str:
    months = phrases["months"].head.split(" ")
    return phrases["month"].fill({"year": iso[:4], "month": months[int(iso[5:7]) - 1]}) if len(months) == 12 else iso


def day(iso: str, phrases: Mapping[str, Template]) -> str:
    """A date or a time in words; any other text as it is."""
    match = _DAY.fullmatch(iso)
    months = phrases["months"].head.split(" ")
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
    return listing(
        [phrases[name if n == "1" else f"{name}s"].fill({"count": number(n, phrases)}) for n, name in counts], phrases
    )


def listing(items: list[str], phrases: Mapping[str, Template]) -> str:
    if len(items) < 2:
        return "".join(items)
    first = reduce(lambda first, last: phrases["comma"].fill({"first": first, "last": last}), items[:-1])
    return phrases["and"].fill({"first": first, "last": items[-1]})

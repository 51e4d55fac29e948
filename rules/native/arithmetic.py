"""Exact arithmetic on numbers and dates. Nothing here rounds unless it is asked to: it fails instead."""

from calendar import monthrange
from datetime import date, datetime, timedelta
from decimal import (
    ROUND_05UP,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    ROUND_HALF_UP,
    Context,
    Decimal,
    DivisionByZero,
    Inexact,
    InvalidOperation,
    Overflow,
    Subnormal,
)

DIGITS = 200
EXACT = Context(
    prec=DIGITS, Emax=DIGITS, Emin=-DIGITS, traps=[Inexact, InvalidOperation, DivisionByZero, Overflow, Subnormal]
)
"""The context in which rules run."""

ROUNDINGS = {
    name: Context(prec=DIGITS, rounding=mode, traps=[InvalidOperation])
    for name, mode in (
        ("round_up", ROUND_CEILING),
        ("round_down", ROUND_FLOOR),
        ("round_half_up", ROUND_HALF_UP),
        ("round_half_even", ROUND_HALF_EVEN),
    )
}

_BEYOND = 10**DIGITS
_SECOND = timedelta(seconds=1)

Ratio = tuple[int, int]
"""A numerator, and a denominator above zero."""


class Incomputable(ArithmeticError):
    """Its text says why, and holds no value."""


def _bounded(number: int, beyond: int = _BEYOND) -> int:
    if not -beyond < number < beyond:
        raise Incomputable(f"a number grew past the limit of {DIGITS} digits")
    return number


def multiply_integers(left: int, right: int) -> int:
    return _bounded(left * right)


def as_ratio(number: int | Decimal) -> Ratio:
    return number.as_integer_ratio()


def _ratio(numerator: int, denominator: int) -> Ratio:
    return _bounded(numerator, _BEYOND**4), _bounded(denominator, _BEYOND**4)


def add_ratios(left: Ratio, right: Ratio) -> Ratio:
    return _ratio(left[0] * right[1] + right[0] * left[1], left[1] * right[1])


def subtract_ratios(left: Ratio, right: Ratio) -> Ratio:
    return add_ratios(left, (-right[0], right[1]))


def multiply_ratios(left: Ratio, right: Ratio) -> Ratio:
    return _ratio(left[0] * right[0], left[1] * right[1])


def divide_ratios(left: Ratio, right: Ratio) -> Ratio:
    if not right[0]:
        raise Incomputable("it divides by zero")
    return multiply_ratios(left, (right[1], right[0]) if right[0] > 0 else (-right[1], -right[0]))


def roundable(ratio: Ratio, places: int) -> Decimal:
    """A decimal that every mode rounds to `places` as it would the ratio: the digits, then 0, 1/4, 1/2 or 3/4."""
    whole, rest = divmod(ratio[0] * 10**places, ratio[1])
    quarters = 0 if not rest else 25 if 2 * rest < ratio[1] else 50 if 2 * rest == ratio[1] else 75
    return Decimal(whole * 100 + quarters).scaleb(-places - 2, EXACT)


roundable_quotient = Context(prec=DIGITS + 2, rounding=ROUND_05UP, traps=[InvalidOperation, DivisionByZero]).divide
"""`roundable`, quickly, for one division. An inexact quotient never ends in 0 or 5, so it never looks like a tie."""


def reciprocal(number: int | Decimal) -> Decimal | None:
    """1 / number, if that ends."""
    try:
        return Decimal(format(EXACT.divide(1, number), "f"))
    except ArithmeticError:
        return None


def least(items: tuple[object, ...]) -> object:
    return min(_some(items))  # type: ignore[type-var]


def greatest(items: tuple[object, ...]) -> object:
    return max(_some(items))  # type: ignore[type-var]


def _some(items: tuple[object, ...]) -> tuple[object, ...]:
    if not items:
        raise Incomputable("it takes the min or max of an empty list")
    return items


def add_days(day: date, days: int) -> date:
    return day + timedelta(days=days)


def add_seconds(moment: datetime, seconds: int) -> datetime:
    return moment + timedelta(seconds=seconds)


def add_months(day: date, months: int) -> date:
    """A day that the month lacks becomes its last: 31 May less a month is 30 April."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def start_of_month(day: date) -> date:
    return day.replace(day=1)


def end_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def make_date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise Incomputable("it makes a date that does not exist") from None


def age_on(born: date, day: date) -> int:
    if day < born:
        raise Incomputable("it takes the age of someone who is not yet born")
    return years_between(born, day)


def add_years(day: date, years: int) -> date:
    return add_months(day, 12 * years)


def days_between(start: date, end: date) -> int:
    return (end - start).days


def months_between(start: date, end: date) -> int:
    """Completed months, counted as `add_months` counts them."""
    if end < start:
        return -months_between(end, start)
    months = (end.year - start.year) * 12 + end.month - start.month
    return months - (add_months(start, months) > end)


def years_between(start: date, end: date) -> int:
    """Completed years. Someone born on 29 February is a year older on 28 February of a common year."""
    return months_between(start, end) // 12 if start <= end else -years_between(end, start)


def seconds_between(start: datetime, end: datetime) -> int:
    """Fractions of a second are dropped from both times."""
    return (end.replace(microsecond=0) - start.replace(microsecond=0)) // _SECOND


def cause(error: ArithmeticError) -> str:
    """Why a computation failed, with none of its values."""
    if isinstance(error, Incomputable):
        return str(error)
    if isinstance(error, OverflowError):
        return "a date fell outside the years 1 to 9999"
    return f"a number grew past the limit of {DIGITS} digits"

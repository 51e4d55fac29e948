"""Arithmetic as Java's BigDecimal does it: exact, or rounded once as the rule says, or an error."""

import decimal
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction

from rules.curam.failures import Failure, Halt

MOST_DIGITS = 4000
"""On either side of the point, and in all. It stops a rule that squares a number over and over."""

ROUNDINGS = {
    name: getattr(decimal, f"ROUND_{name.upper()}")
    for name in ("half_up", "half_even", "half_down", "up", "down", "ceiling", "floor")
}

_EXACT = Context(MOST_DIGITS, Emax=MOST_DIGITS, Emin=-MOST_DIGITS, traps=[decimal.Inexact, decimal.Subnormal])
_WIDE = Context(4 * MOST_DIGITS, traps=[decimal.InvalidOperation])
_LITERAL = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?)\s*(%?)")
_OPERATIONS = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply}


def literal(text: str) -> Decimal:
    """Raises `ValueError`."""
    if not (match := _LITERAL.fullmatch(text.strip())):
        raise ValueError("is not a decimal number, such as 1800, 0.3 or 138%")
    try:
        return _EXACT.scaleb(Decimal(match[1]), -2 if match[2] else 0)
    except ArithmeticError:
        raise ValueError(f"is past the limit of {MOST_DIGITS} digits") from None


def operation(symbol: str, places: int | None = None, rounding: str = "") -> Callable[[Decimal, Decimal], Decimal]:
    step = Decimal((0, (1,), -(places or 0)))

    def apply(left: Decimal, right: Decimal) -> Decimal:
        try:
            result = _divide(left, right, places) if symbol == "/" else _OPERATIONS[symbol](left, right)
            return result if places is None else _EXACT.plus(result.quantize(step, ROUNDINGS[rounding], _WIDE))
        except ArithmeticError:
            raise Halt(f"A number is past the limit of {MOST_DIGITS} digits.") from None

    return apply


def _divide(left: Decimal, right: Decimal, places: int | None) -> Decimal:
    """With `places`, a number that every mode rounds to those places just as it would the true quotient."""
    if not right:
        raise Failure("Division by zero.")
    quotient = Fraction(left) / Fraction(right)
    if places is None:
        if pow(10, quotient.denominator.bit_length(), quotient.denominator):
            raise Failure("The division has no exact decimal result. Give it decimalPlaces and rounding.")
        return _EXACT.divide(left, right)
    scaled = abs(quotient) * Fraction(10) ** (places + 1)
    digits, rest = divmod(scaled.numerator, scaled.denominator)
    sticky = digits * 10 + bool(rest)
    return _WIDE.scaleb(Decimal(sticky if quotient >= 0 else -sticky), -(places + 2))


def truncated(number: Decimal, bits: int) -> Decimal:
    """Java's narrowing: drop the fraction, and keep the low bits."""
    half = 1 << (bits - 1)
    return Decimal((int(number) + half) % (2 * half) - half)

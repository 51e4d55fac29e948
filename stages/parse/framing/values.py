"""The typed values of Avro and Kafka Connect, as a plain request would write them.

A reader notes a value that it cannot use in `faults`, and goes on, so that the rejection has the request's ids.
"""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.framing import STAND_IN
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped

Members = dict[str, msgspec.Raw]

MILLI, MICRO, NANO = 10**3, 10**6, 10**9
_EPOCH = date(1970, 1, 1)
_DAY_SECONDS = 86_400
_BEYOND = 10 ** (4 * NUMBER_DIGITS)


def malformed(message: str) -> Refused:
    return Refused(ReasonCode.MALFORMED_INPUT, message)


def unusable(path: str, cause: str, faults: list[str]) -> str:
    if not faults:
        faults.append(f"{path or 'The request'}: {cause}")
    return STAND_IN


def converted(convert: Callable[[Any], Any], value: Any, kind: str, path: str, faults: list[str]) -> Any:
    try:
        return convert(value)
    except (ValueError, TypeError, ArithmeticError):
        return unusable(path, f"the value is not a sound {kind}, as its schema says. Check the producer.", faults)


def member(path: str, name: str) -> str:
    return f"{path}.{clipped(name)}" if path else clipped(name)


def decimal(unscaled: bytes, scale: int) -> Decimal:
    """Exact, whatever the precision of the schema or of the thread's context."""
    number = int.from_bytes(unscaled, signed=True)
    if not unscaled or abs(number) >= _BEYOND:
        raise ValueError
    return Decimal(f"{number}E{-_whole(scale)}")


def day(days: int) -> str:
    return (_EPOCH + timedelta(days=_whole(days))).isoformat()


def time_of_day(count: int, per_second: int) -> str:
    seconds, part = divmod(_whole(count), per_second)
    if not 0 <= seconds < _DAY_SECONDS:
        raise ValueError
    clock = datetime.min + timedelta(seconds=seconds)  # noqa: DTZ901
    return f"{clock:%H:%M:%S}" + (f".{str(per_second + part)[1:].rstrip('0')}" if part else "")


def timestamp(count: int, per_second: int, zone: str = "Z") -> str:
    days, rest = divmod(_whole(count), _DAY_SECONDS * per_second)
    return f"{day(days)}T{time_of_day(rest, per_second)}{zone}"


def _whole(value: object) -> int:
    if type(value) is not int:
        raise TypeError
    return value

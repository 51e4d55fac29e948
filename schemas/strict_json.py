"""JSON from outside. It is read exactly, and whatever two parsers could read differently is refused.

No message here repeats a value, since any of them may be sensitive.
"""

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.limits import NUMBER_DIGITS, REQUEST_DEPTH

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_MEMBER = re.compile(r'\s*([{,])\s*("(?:[^"\\]++|\\.)*+")\s*:\s*')
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * (NUMBER_DIGITS + 1)


def text_of(value: bytes) -> str:
    """A request as text, whatever its encoding. What is not text becomes U+FFFD."""
    return value.decode(json.detect_encoding(value), errors="replace")


def read_json(value: bytes) -> Any:
    """Any JSON value, with fractions as Decimals. Raises `Refused`, naming the cause and the place."""
    try:
        text = value.decode(json.detect_encoding(value))
    except UnicodeDecodeError as error:
        raise _malformed(f"The text is not valid {error.encoding.upper()} at byte {error.start}. Send UTF-8.") from None
    _check_depth(text)
    try:
        tree = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise _malformed(f"The text is not valid JSON: {error.msg.removesuffix(' at')} at {place}.") from None
    return _checked(tree, "")


def read_canonical(value: bytes) -> tuple[Any, bytes]:
    """A JSON value and its canonical form: sorted keys, no white space, and one spelling of each number and string.

    It accepts what `read_json` does, several times faster. A number written with a point or an exponent comes as the
    `msgspec.Raw` of its canonical spelling.
    """
    is_plain = (
        value.count(b"{") + value.count(b"[") <= REQUEST_DEPTH
        and _LONG_NUMBER not in value.translate(_DIGITS_AS_ZERO)
        and b"\\u0022" not in value
    )
    if is_plain:
        try:
            tree = _decode(value)
        except (ValueError, Refused):
            pass  # `read_json` says why
        else:
            canonical = _encode_sorted(tree)
            if canonical.count(b'"') == value.count(b'"'):  # a repeated key is dropped, and its quotes with it
                return tree, canonical
    read_json(value)
    tree = _decode(value.decode(json.detect_encoding(value)))
    return tree, _encode_sorted(tree)


def leading_members(value: bytes) -> tuple[list[tuple[str, Any]], bool]:
    """The members of a damaged object up to the damage, with numbers as text; and whether its end was reached."""
    text = text_of(value)
    members: list[tuple[str, Any]] = []
    at = 0
    with suppress(ValueError, RecursionError):
        while (match := _MEMBER.match(text, at)) and (match[1] == ",") == bool(members):
            item, at = _DECODER.raw_decode(text, match.end())
            if at == len(text) and type(item) is _Number:  # it may have been cut short
                break
            members.append((_DECODER.decode(match[2]), str(item) if isinstance(item, str) else item))
    return members, text[at:].strip() == "}"


def _canonical_fraction(text: str) -> msgspec.Raw:
    if len(text) > NUMBER_DIGITS or "e" in text or "E" in text:
        text = format(Decimal(_number(text, "A number")), "f")
    if "." in text:
        text = text.rstrip("0").rstrip(".")
    return msgspec.Raw("0" if text == "-0" else text)


_decode = msgspec.json.Decoder(float_hook=_canonical_fraction).decode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class _Pairs(list[tuple[str, Any]]):
    """An object as it was written, with any repeated key."""


class _Number(str):
    """A number as it was written, to be read once its path is known."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, parse_float=_Number, parse_int=_Number, parse_constant=_Number)


def _check_depth(text: str) -> None:
    if text.count("[") + text.count("{") <= REQUEST_DEPTH:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        first = text[token.start()]
        depth += (first in "[{") - (first in "]}")
        if depth > REQUEST_DEPTH:
            raise Refused(ReasonCode.LIMIT_EXCEEDED, f"The JSON is nested past the limit of {REQUEST_DEPTH} levels.")


def _checked(node: Any, path: str) -> Any:
    kind = type(node)
    if kind is _Number:
        return _number(node, path or "The value")
    if kind is str and _SURROGATE.search(node):
        raise _malformed(f"{path or 'The text'} holds half of a surrogate pair, which is no character. Remove it.")
    if kind is list:
        return [_checked(item, f"{path}[{index}]") for index, item in enumerate(node)]
    if kind is not _Pairs:
        return node
    members = {}
    for key, item in node:
        name = _checked(key, f"A key of {path or 'the object'}")[:60]
        inner = f"{path}.{name}" if path else name
        if key in members:
            raise Refused(ReasonCode.DUPLICATE_KEY, f"{inner} is given twice. Keep one.")
        members[key] = _checked(item, inner)
    return members


def _number(text: str, path: str) -> int | Decimal:
    if text in ("NaN", "Infinity", "-Infinity"):
        raise _malformed(f"{path} is not a finite number, as JSON requires. Send a number, or null if it is not known.")
    digits, _, exponent = text.lower().lstrip("-").partition("e")
    if len(digits) + len(exponent) <= 4 * NUMBER_DIGITS and len(exponent.lstrip("+-0")) <= 3:
        number = Decimal(text)
        whole, _, fraction = format(number.copy_abs(), "f").partition(".")
        if len(whole.lstrip("0") + fraction.rstrip("0")) <= NUMBER_DIGITS:
            return number if exponent or "." in digits else int(text)
    raise Refused(ReasonCode.LIMIT_EXCEEDED, f"{path} is past the limit of {NUMBER_DIGITS} digits a number. Round it.")


def _malformed(message: str) -> Refused:
    return Refused(ReasonCode.MALFORMED_INPUT, message)

"""What a rule looks for. Every search runs on RE2, over the normalised copy, so it cannot backtrack."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import re2

from schemas.tenant import GuardrailRule, Identifier
from stages.guardrail.normal import normalise

Span = tuple[int, int]
Accept = Callable[[bytes, int, int], bool]

OPTIONS = re2.Options()
OPTIONS.log_errors = False
OPTIONS.max_mem = 64 << 20

_FIRST_UNSPACED = 0x2E80
"""From here on are scripts, such as Chinese, that put no spaces between words."""


class Finder:
    def __init__(self, pattern: bytes, accept: Accept | None = None) -> None:
        """With `accept`, matches may overlap each other, so the pattern must match only short stretches."""
        self.pattern = pattern
        self._accept = accept

    @cached_property
    def regex(self) -> Any:
        return re2.compile(self.pattern, OPTIONS)

    def spans(self, copy: bytes) -> Iterator[Span]:
        if self._accept is None:
            yield from (match.span() for match in self.regex.finditer(copy) if match.end() > match.start())
            return
        position = 0
        while position < len(copy) and (match := self.regex.search(copy, position)):
            if self._accept(copy, *match.span()):
                yield match.span()
            position = match.start() + 1


def _joins_words(character: str) -> bool:
    return character.isalnum() and ord(character) < _FIRST_UNSPACED


def stands_alone(copy: bytes, start: int, end: int) -> bool:
    """The match is not part of a longer word or number."""
    inside = copy[start:end].decode(errors="ignore")
    before = copy[max(start - 4, 0) : start].decode(errors="ignore")[-1:]
    after = copy[end : end + 4].decode(errors="ignore")[:1]
    return not (_joins_words(before) and _joins_words(inside[:1])) and not (
        _joins_words(after) and _joins_words(inside[-1:])
    )


def _whole_number(copy: bytes, start: int, end: int) -> bool:
    return not (copy[start - 1 : start].isdigit() and copy[start : start + 1].isdigit()) and not (
        copy[end : end + 1].isdigit()
    )


def _ssn(copy: bytes, start: int, end: int) -> bool:
    if not copy[start:end].isdigit():
        return _whole_number(copy, start, end)
    # Nine bare digits can also be an amount, a fraction or part of a reference such as a hash.
    before, after = copy[max(start - 2, 0) : start], copy[end : end + 2]
    in_amount = before.endswith(b"$") or (before.endswith(b".") and before[:1].isdigit())
    in_amount = in_amount or (after.startswith(b".") and after[1:].isdigit())
    labelled = copy[max(start - 3, 0) : start].lower() == b"ssn"
    return not in_amount and (stands_alone(copy, start, end) or (labelled and _whole_number(copy, start, end)))


def _card(copy: bytes, start: int, end: int) -> bool:
    digits = [byte - 48 for byte in reversed(copy[start:end]) if 48 <= byte <= 57]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    fraction = copy[start - 1 : start] == b"." and copy[max(start - 2, 0) : start - 1].isdigit()
    return luhn % 10 == 0 and not fraction and _whole_number(copy, start, end)


def _private_phone(copy: bytes, start: int, end: int) -> bool:
    """A toll-free number is a hotline, not a person's."""
    area = bytes(byte for byte in copy[start:end] if 48 <= byte <= 57)[-10:-7]
    toll_free = area in (b"800", b"833", b"844", b"855", b"866", b"877", b"888")
    return not toll_free and _whole_number(copy, start, end)


_GAP = rb"(?:\s?-\s?|\s{1,2})"
_IDENTIFIERS: dict[Identifier, list[Finder]] = {
    "ssn": [Finder(rb"\d{3}%b\d{2}%b\d{4}|\d{3}\.\d{2}\.\d{4}|\d{9}" % (_GAP, _GAP), _ssn)],
    "card": [
        Finder(rb"[2-6]\d{12,18}", _card),
        Finder(rb"[2-6]\d{3}(?:%b\d{4}){3}" % _GAP, _card),
        Finder(rb"[2-6]\d{3}(?:%b\d{4}){3}%b\d{3}" % (_GAP, _GAP), _card),
        Finder(rb"3\d{3}%b\d{6}%b\d{4,5}" % (_GAP, _GAP), _card),
    ],
    "email": [Finder(rb"[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}")],
    "phone": [
        Finder(rb"(?:\+?1[-. ]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[-. ])\d{3}[-. ]\d{4}|\+1 ?[2-9]\d{9}", _private_phone)
    ],
}


def phrases(words: Iterable[str], *, ignore_case: bool = True) -> list[Finder]:
    """Finds whole words and phrases, with any white space between their words."""
    spellings = {rb"\s+".join(map(re2.escape, parts)) for word in words if (parts := normalise(word).split())}
    # An alternation gives one match at each place, and `car wash` may fail to stand alone where `car` does. So no
    # spelling shares a finder with one that it begins with.
    layers: list[list[bytes]] = []
    chain: list[str] = []
    for spelling in sorted(spellings, key=_lower):
        chain = [*(shorter for shorter in chain if _lower(spelling).startswith(shorter)), _lower(spelling)]
        if len(chain) > len(layers):
            layers.append([])
        layers[len(chain) - 1].append(spelling)
    return [Finder((b"(?i)" if ignore_case else b"") + b"|".join(layer), stands_alone) for layer in layers]


def _lower(spelling: bytes) -> str:
    return spelling.decode().lower()


def finders_of(rule: GuardrailRule) -> list[Finder]:
    """Raises `ValueError` for a rule that cannot work."""
    if rule.identifier:
        return _IDENTIFIERS[rule.identifier]
    if rule.pattern is None:
        if not all(normalise(word).strip() for word in rule.words):
            raise ValueError(f"rule {rule.id} has a blank word")
        return phrases(rule.words, ignore_case=rule.ignore_case)
    if "\b" in rule.pattern:
        raise ValueError(f"rule {rule.id}: in double quotes `\\b` is a backspace; put the pattern in single quotes")
    folded = b"".join(c.encode() if c.isascii() else re2.escape(normalise(c)) for c in rule.pattern)
    finder = Finder((b"(?i)" if rule.ignore_case else b"") + folded)
    try:
        matches_nothing = finder.regex.search(b"")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(
            f"rule {rule.id}: bad pattern: {cause}. RE2 has no look-around or back-references; use `allow`"
        ) from None
    if matches_nothing:
        raise ValueError(f"rule {rule.id}: the pattern matches the empty text")
    return [finder]

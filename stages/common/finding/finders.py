"""A tenant's words and patterns. They run on RE2, over the normalised copy, so they cannot backtrack."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import re2

from schemas.tenant import GuardrailRule
from stages.common.finding.normal import normalise
from stages.common.finding.views import Span, forms_of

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


def phrases(words: Iterable[str], *, ignore_case: bool = True) -> list[Finder]:
    """Finds whole words and phrases, with any white space between their words."""
    forms = {form for word in words for form in forms_of(word)}
    spellings = {rb"\s+".join(map(re2.escape, parts)) for form in forms if (parts := normalise(form).split())}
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
    """For a rule's words or its pattern. Raises `ValueError` if it cannot work."""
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

"""The views of a text in which rules look: as it is written and, if that differs, as a reader sees it.

    written   123-<b>45</b>&#45;6789   **保** 证   <a href="mailto:ann@example.org">Ann</a>
    seen      123-45-6789              保证        Ann

Neither is enough alone. A match in either is taken back to its place in the text.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from stages.common.finding.normal import converter, normalise, offsets

Span = tuple[int, int]

UNSPACED = "\u3040-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
"""The characters of Chinese and Japanese, as the inside of a character class."""

_MARKUP = (
    r"<(?P<tag>/?[A-Za-z][A-Za-z0-9:-]*+)(?:[\s/][^<>]*+)?>|<!--[^<>]*+>|(?P<entity>&(?:amp;)?#?\w{1,32}+;)"
    r"|\[/?[bius]\]|\[|\](?:\([^\s()\[\]]*+\))?|\\(?=[!-/:-@\[-`])|\*[*_~`]*|_[*_~`]*|`[*_~`]*|~~[*_~`]*|\uff0a+"
)
_APART = frozenset(("td", "th", "tr", "li", "dt", "dd", "p", "div", "hr", "h1", "h2", "h3", "h4", "h5", "h6"))
_BLANK = " \t\r\xa0\xad\u2000-\u200f\u202f\u2060\u3000\ufeff"
_DIVIDERS = f"{_BLANK}./|+~\xb7\u2010-\u2015\u2022\u30fb\uff0d-\uff0f\uff5e-"
_INSIDE_WORD = (  # it takes its first character before it looks back, since that scans much faster
    rf"[\n{_DIVIDERS}](?:(?<=[{UNSPACED}][{_DIVIDERS}])[{_DIVIDERS}]*+(?=[{UNSPACED}])"
    rf"|(?:(?<=[{UNSPACED}][{_BLANK}])[{_BLANK}]*+\n?|(?<=[{UNSPACED}]\n))[{_BLANK}]*+(?=\w)"
    rf"|(?<=\w[{_BLANK}])[{_BLANK}]*+(?=[{UNSPACED}]))"
)
_CLUES = bytes(byte in b"<&[]\\*_`~\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xf0" for byte in range(256))
"""A copy with none of these bytes has no markup, Chinese or Japanese."""

_compiled = cache(re.compile)
"""When first needed: a class of Chinese characters takes milliseconds to compile."""


class _Rewrite:
    """A text with each match of a pattern replaced, and the way back."""

    def __init__(self, source: str, pattern: str, replace: Callable[[re.Match[str]], str] | str) -> None:
        self._source, self._pattern, self._replace = source, pattern, replace
        self.text = _compiled(pattern).sub(replace, source)

    @cached_property
    def _changes(self) -> list[tuple[int, int, int, int]]:
        """For each: where it starts and ends in the new text, then in the source."""
        changes, shift = [(0, 0, 0, 0)], 0
        for match in _compiled(self._pattern).finditer(self._source):
            start, end = match.span()
            length = len(self._replace if isinstance(self._replace, str) else self._replace(match))
            changes.append((start + shift, start + shift + length, start, end))
            shift += length - (end - start)
        return changes

    def back(self, start: int, end: int) -> Span:
        first, start, _ = self._character(start)
        last, _, end = self._character(end - 1)
        if (
            self._pattern is _MARKUP
            and sum(new == new_end for new, new_end, _, _ in self._changes[first + 1 : last + 1]) % 2
        ):
            # `**212**-555-0147` holds the end of an emphasis, so its start goes too.
            if (before := self._changes[first])[3] == start and before[0] == before[1] and first:
                return before[2], end
            for new, new_end, after, after_end in self._changes[last + 1 : last + 2]:
                end = after_end if after == end and new == new_end else end
        return start, end

    def _character(self, index: int) -> tuple[int, int, int]:
        """The last change that starts at or before it, and its own start and end in the source."""
        number = bisect_right(self._changes, index, key=lambda change: change[0]) - 1
        _, new_end, start, end = self._changes[number]
        return (number, start, end) if index < new_end else (number, end + index - new_end, end + index - new_end + 1)


class View:
    def __init__(self, text: str, rewrites: Sequence[_Rewrite] = ()) -> None:
        self._text, self._rewrites = text, rewrites
        self.copy = normalise(text)

    @cached_property
    def _offsets(self) -> list[int]:
        return offsets(self._text)

    def place(self, span: Span) -> Span:
        """Where a stretch of the copy stands in the text, with any accents on its last character."""
        start, end = self._offsets[span[0]], self._offsets[span[1] - 1] + 1
        while "\u0300" <= self._text[end : end + 1] <= "\u036f":
            end += 1
        for rewrite in reversed(self._rewrites):
            start, end = rewrite.back(start, end)
        return start, end


def _shown(markup: re.Match[str]) -> str:
    if markup["entity"]:
        return html.unescape(markup[0].replace("&amp;", "&") if markup[0] != "&amp;" else "&")
    tag = (markup["tag"] or "").lstrip("/").lower()
    return "\n" if tag == "br" else " | " if tag in _APART else ""


def views(text: str) -> list[View]:
    """The written view comes first."""
    written = View(text)
    if 1 not in written.copy.translate(_CLUES):
        return [written]
    unmarked = _Rewrite(text, _MARKUP, _shown)
    joined = _Rewrite(unmarked.text, _INSIDE_WORD, "")
    return [written] if joined.text == text else [written, View(joined.text, (unmarked, joined))]


def forms_of(word: str) -> set[str]:
    """A rule's word, as the seen view has it too, and in each Chinese script.

    The copy is simplified a character at a time. That leaves a few words apart, such as 了解 and 瞭解.
    """
    if word.isascii() or not re.search(f"[{UNSPACED}]", word):
        return {word}
    joined = _compiled(_INSIDE_WORD).sub("", word)
    simplified = converter("tw2s").convert(joined)
    return {
        word,
        joined,
        simplified,
        *(converter(script).convert(simplified) for script in ("s2t", "s2tw", "s2twp", "s2hk")),
    }

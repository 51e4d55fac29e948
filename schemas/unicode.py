"""Unicode normalisation of text from outside.

`unicodedata.normalize` orders a run of combining marks by insertion, so 60,000 of them take it many seconds. This
gives the same result for every text, and so leaves stored decisions as they were, but sorts long runs first.
"""

import re
import unicodedata
from typing import Literal

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_SHORT = 16
_MAYBE_MARKS = re.compile(rf"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){{{_SHORT},}}+")
"""The two half-width sound marks are the only letters that decompose into a combining mark alone."""
_MARKS = re.compile(rb"[^\0]{%d,}" % _SHORT)


def normalize(form: Form, text: str) -> str:
    if text.isascii():
        return text
    decomposing: Form = "NFKD" if "K" in form else "NFD"
    return unicodedata.normalize(form, _MAYBE_MARKS.sub(lambda run: _in_order(decomposing, run[0]), text))


def _in_order(form: Form, run: str) -> str:
    """An equivalent text, in which no long run of marks is left to sort."""
    text = "".join([unicodedata.normalize(form, run[at : at + _SHORT]) for at in range(0, len(run), _SHORT)])
    pieces, position = [], 0
    for marks in _MARKS.finditer(bytes(map(unicodedata.combining, text))):
        start, end = marks.span()
        pieces += [text[position:start], "".join(sorted(text[start:end], key=unicodedata.combining))]
        position = end
    return "".join(pieces) + text[position:]

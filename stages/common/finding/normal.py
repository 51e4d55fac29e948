"""The copy of a text on which rules match, so that no spelling of a character hides a match.

Accents and invisible characters go. Every digit, dash and space takes its ASCII form, and so do full-width letters.
Traditional Chinese characters take their simplified form.
"""

import re
import unicodedata
from functools import cache
from typing import Any

_INVISIBLE = frozenset("\u115f\u1160\u2800\u3164\uffa0")
_LOOK_ALIKES = dict(zip("\u2212\u2043\u02d7\u2018\u2019\u02bc\u201c\u201d\u2028\u2029", "---'''\"\"\n\n", strict=True))
_MOST_REMEMBERED = 50_000


def _fold(character: str) -> str:
    category = unicodedata.category(character)
    if character in "\t\n\r":
        return character
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    if character.isspace():
        return " "
    if category in ("Cc", "Cf", "Cs", "Mn", "Me") or character in _INVISIBLE:
        return ""
    if category == "Pd":
        return "-"
    if category == "Nd":
        return str(unicodedata.decimal(character))
    parts = unicodedata.normalize("NFKD", character)
    if parts != character and character not in "\xb5\xbc\xbd\xbe":  # Latin-1 folds to itself, one for one
        return unicodedata.normalize("NFC", "".join(map(_fold, parts)))
    return _simplified(character) if unicodedata.name(character, "").startswith("CJK UNIFIED") else character


def _simplified(character: str) -> str:
    """One character at a time, so that a word folds alike in a rule and in any sentence."""
    for script in ("hk2s", "tw2s", "tw2s"):  # Taiwan's 麼 gives 么, which Taiwan also writes for 幺
        character = converter(script).convert(character)
    return character


@cache
def converter(script: str) -> Any:
    from opencc import OpenCC

    return OpenCC(script)


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[code] = folded = _fold(chr(code))
        return folded


_FOLDS = _Folds()
_LATIN = bytes(ord(_FOLDS[code] or " ") for code in range(256))
_LATIN_DROPPED = bytes(code for code in range(256) if not _FOLDS[code])
_UNUSUAL = re.compile(r"[^\t\n\r -~][^\t\n\r -~]*")


def normalise(text: str) -> bytes:
    """The copy, in UTF-8."""
    try:
        latin = text.encode("latin-1").translate(_LATIN, _LATIN_DROPPED)
    except UnicodeEncodeError:
        return _UNUSUAL.sub(lambda run: run[0].translate(_FOLDS), text).encode()
    return latin if latin.isascii() else latin.decode("latin-1").encode()


def offsets(text: str) -> list[int]:
    """For each byte of the copy, the index in `text` of the character that it came from."""
    source: list[int] = []
    position = 0
    for run in _UNUSUAL.finditer(text):
        source += range(position, run.start())
        source += [
            index for index, character in enumerate(run[0], run.start()) for _ in _FOLDS[ord(character)].encode()
        ]
        position = run.end()
    return [*source, *range(position, len(text))]

"""Reads "intervew" as "interview": a word that nothing has is taken for the one subject that it nearly spells."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

_WORD = re.compile(r"\b[a-z]{4,24}\b", re.IGNORECASE)
_SOUNDS = (("ph", "f"), ("[st]ion", "shon"), ("c(?=[eiy])|z", "s"), ("c|q", "k"), (r"(.)\1+", r"\1"))
_VOWELS = re.compile("(?<=.)[aeiouyw]+")
LONG = 7
"""From this length, a subject is known by its consonants. Shorter words that share theirs are too many: rent, runt."""


def _keys(word: str) -> set[str]:
    """What two spellings of one word share."""
    for letters, sound in _SOUNDS:
        word = re.sub(letters, sound, word)
    return {word, "~" + _VOWELS.sub("", word)}


class Speller:
    def __init__(self, subjects: Iterable[str], is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known
        self._subjects: defaultdict[str, set[str]] = defaultdict(set)
        for word in {word for subject in subjects for word in _WORD.findall(subject)}:
            for key in _keys(word):
                if len(word) >= LONG or key[0] != "~":
                    self._subjects[key].add(word)

    def mended(self, question: str) -> str:
        return _WORD.sub(self._mended, question)

    def _mended(self, match: re.Match[str]) -> str:
        word = match[0].lower()
        alike = {each for key in _keys(word) for each in self._subjects.get(key, ()) if _is_near(word, each)}
        return alike.pop() if len(alike) == 1 and not match[0].isupper() and not self._is_known(word) else match[0]


def _is_near(word: str, subject: str) -> bool:
    return SequenceMatcher(None, word, subject).ratio() >= 0.8

"""Text as search terms: stems, pairs of Chinese characters, and one shared term for each group of synonyms."""

import re
from collections.abc import Collection, Iterable, Sequence
from threading import Lock

import Stemmer

from schemas.unicode import normalize
from stages.common.knowledge.vocabulary import STOPWORDS, SYNONYMS, UNSTEMMED, rephrased

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|(\d+(?:[.,]\d+)*|[^\W_{_UNSPACED}]+)")
_PAIR = re.compile(f"[{_UNSPACED}]{{2}}")
_IDLE_CHARACTERS = frozenset("".join(STOPWORDS["zh"]))
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")

Concept = tuple[tuple[str, ...], str | None]
"""The stems of a word or a phrase, and the term of its synonyms if it has any."""


def _plain(text: str) -> str:
    plain = normalize("NFC", _ACCENTS.sub("", normalize("NFKD", text))).casefold()
    return plain[: 2 * len(text) + 32]  # one ligature can stand for 18 letters


def straddles(term: str, known: Collection[str]) -> bool:
    """Whether it is only the pair that the end of one Chinese word makes with the start of the next."""
    return _PAIR.fullmatch(term) is not None and all(each in _IDLE_CHARACTERS or each in known for each in term)


class Analyser:
    def __init__(self, language: str, synonyms: Iterable[Sequence[str]] = ()) -> None:
        try:
            self._stemmer = Stemmer.Stemmer(language)
        except (KeyError, UnicodeError):
            self._stemmer = None
        self._language = language
        self._lock = Lock()  # a stemmer keeps state
        self._stopwords = STOPWORDS.get(language, frozenset())
        self._groups: dict[tuple[str, ...], str] = {}
        for number, group in enumerate([*SYNONYMS.get(language, ()), *synonyms]):
            phrases = [stems for phrase in group if (stems := tuple(self._stems(self._words(phrase))))]
            # A tenant's group that shares a phrase with an earlier one joins it.
            term = next((self._groups[phrase] for phrase in phrases if phrase in self._groups), f"={number}")
            self._groups |= dict.fromkeys(phrases, term)
        self._longest: dict[str, int] = {}
        for stems in sorted(self._groups, key=len):
            self._longest[stems[0]] = len(stems)

    def concepts(self, text: str) -> list[Concept]:
        words = self._words(text)
        stems = self._stems(words)
        found: list[Concept] = []
        end = 0
        for position, stem in enumerate(stems):
            if position < end:
                continue
            length, group = self._longest.get(stem, 0), None
            if not length:
                if words[position] not in self._stopwords:
                    found.append(((stem,), None))
                continue
            while length and (group := self._groups.get(tuple(stems[position : position + length]))) is None:
                length -= 1
            end = min(position + (length or 1), len(words))
            if own := tuple(stems[i] for i in range(position, end) if words[i] not in self._stopwords):
                found.append((own, group))
            elif length > 1:
                found.append(((), group))
        return found

    def question(self, text: str) -> list[Concept]:
        """Its concepts, once an applicant's turns of phrase are put as guidance puts them."""
        return self.concepts(rephrased(_plain(text), self._language))

    def terms(self, text: str) -> frozenset[str]:
        """Stems of the words that carry meaning, with one term for all the synonyms of a word."""
        return frozenset(term for stems, group in self.concepts(text) for term in ((group,) if group else stems))

    def program_names(self, programs: Collection[str]) -> dict[str, frozenset[str]]:
        """The terms that name each: for `snap-ny`, `snap` or a synonym. A state's code or a year is not needed."""
        names = {name: self.terms(re.sub(r"(?<![^\W_])(\w\w?|\d+)(?![^\W_])", " ", name)) for name in programs}
        return {program: terms for program, terms in names.items() if terms}

    def _words(self, text: str) -> list[str]:
        words: list[str] = []
        for run, word in _TOKEN.findall(_plain(text)):
            words += [word.replace(",", "")] if word else [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
        return words

    def _stems(self, words: list[str]) -> list[str]:
        if self._stemmer is None:
            return words
        with self._lock:
            stems: list[str] = self._stemmer.stemWords(words)
        return [word if word in UNSTEMMED else stem for word, stem in zip(words, stems, strict=True)]

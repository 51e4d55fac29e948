"""What a new reply leaves out, and what it still owes, after the user cut the last one off.

    the last reply:   delivered (in `history`)   |   cut off (`interrupted_segments`)
    required          left out                   |   said
    the rest          left out                   |   left out, in any wording, unless asked for

The cut-off text comes from the caller. With a decision in hand, the reply is made from that alone. With only a
question, a sentence of a passage is said again as it stands in the knowledge base. One that fits a template is about a
case that we have not seen, so it is only ever quoted, after a line that says so.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from rules.replies.templates import REQUIRED, Clause, Phrasebook, Template, phrases
from schemas.parsed import Parsed, Turn
from stages.common.split import sentences
from stages.kb_enrich import words
from stages.kb_enrich.quoting import joined
from stages.kb_enrich.wishes import wish

MOST_SENTENCES = 200
"""Of the last reply that are looked for in other wordings."""

MOST_NAMES = 3
"""Words that no template knows, and that are taken for people's ids, in one sentence."""

_SLOT = "\ue000"
_MARKS = re.compile(r"[\u201c\u201d]|\[…\]")
_CITED = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_SENTENCE_START = re.compile(r"""^|(?<=[.!?:;)"\u3002\uff01\uff1f]) ?(?=.)""")
_ID = re.compile(r"(?<![!-~])[!-/:-~]*+[0-9][!-~]*+")
_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")


def _flat(texts: Iterable[str]) -> str:
    """Without the marks that we put round a quotation or an excerpt, so that a reply can be cut off twice."""
    return " ".join(word for text in texts for word in _MARKS.sub("", text).split())


def _anchored(text: str) -> str:
    """With a mark wherever a sentence may start, so that `1 is eligible.` is not found in `11 is eligible.`"""
    return _SENTENCE_START.sub("\0", _flat([text]))


def _quotation(sentence: str) -> str:
    return f"\u201c{sentence}\u201d"


def earlier_questions(history: Sequence[Turn], question: str | None) -> list[str]:
    """The user's earlier messages, the latest last. Some clients put the present one in `history` too."""
    repeated = bool(history) and history[-1].role == "user" and history[-1].content == question
    return [turn.content for turn in history[: len(history) - repeated] if turn.role == "user"]


def last_reply(history: Sequence[Turn]) -> str:
    said: list[str] = []
    for turn in reversed(history):
        if turn.role != "user":
            said.append(turn.content)
        elif said:
            break
    return _flat(reversed(said))


def unsaid(text: str, history: Sequence[Turn], language: str) -> str:
    """The sentences of `text` that the last reply lacks."""
    said = last_reply(history)
    return joined(each.strip() for each in sentences(text, language) if _flat([each]) not in said)


class _Gist(NamedTuple):
    terms: frozenset[str]
    figures: frozenset[str]
    negated: bool

    @classmethod
    def of(cls, text: str, language: str) -> "_Gist":
        text = _CITED.sub("", text[:2000])
        figures = (re.sub(r"\.0+$|,", "", figure) for figure in _FIGURE.findall(text))
        return cls(words.terms(_FIGURE.sub("", text), language), frozenset(figures), words.negated(text))

    def is_said_by(self, other: "_Gist") -> bool:
        """Most of its words, and no other figures. Two shared figures say more than words do."""
        if not self.terms or (self.figures - other.figures and other.figures - self.figures):
            return False
        shared = len(self.terms & other.terms) / len(self.terms)
        if len(self.figures & other.figures) >= 2:
            return shared >= 0.2
        if self.negated != other.negated or (self.figures and not other.figures):
            return False
        return shared >= (0.4 if self.figures else 0.6) and len(self.terms & other.terms) >= 2


class Interruption:
    def __init__(self, parsed: Parsed, language: str) -> None:
        self._language = language
        self._question = parsed.question or ""
        self._before = earlier_questions(parsed.history, parsed.question)
        self._is_decision = not parsed.is_open_question
        self.cut = _flat(segment.content for segment in parsed.interrupted)
        # A client that leaves the whole reply in `history` has still told us that this part was not delivered.
        self._delivered = last_reply(parsed.history)
        for segment in parsed.interrupted[:MOST_SENTENCES]:
            self._delivered = self._delivered.replace(_flat([segment.content]), "")
        self._delivered = _flat([self._delivered])
        self._heard, self._whole = _anchored(self._delivered), _anchored(f"{self._delivered} {self.cut}")
        self._again = words.asks_again(self._question)
        self.resumes = wish(self._question) == "resume"
        self.withheld = 0

    def plan(self, clauses: list[Clause]) -> list[Clause]:
        """What remains to be said of a decision. If its verdict or amounts have changed, all that is required does."""
        same = all(_anchored(text) in self._whole for kind, text in clauses if kind in ("verdict", "result", "missing"))
        ours = " ".join(text for _, text in clauses)
        kept: list[Clause] = []
        for kind, text in clauses:
            if kind not in REQUIRED:
                asked = kind == "reason" and words.asks_why(self._question)
                text = self.fresh(text, ours, asked=asked)
            elif same and not self._again:
                text = self._undelivered(text)
            if text:
                kept.append((kind, text))
        return kept

    def fresh(self, text: str, ours: str = "", *, asked: bool = False) -> str:
        """The sentences of `text` that may be said. `ours` is the rest of the draft, whose sentences reword nothing."""
        if self._again:
            return text
        kept = []
        for sentence in self._sentences(text):
            repeats = _anchored(sentence) in self._whole or self._is_reworded(sentence, f"{ours} {text}")
            wanted = asked or self._is_asked_for(sentence) or (self.resumes and _anchored(sentence) not in self._heard)
            if wanted or not repeats:
                kept.append(sentence)
            else:
                self.withheld += 1
        return joined(kept)

    def owed(self, books: Iterable[Phrasebook], passages: Iterable[str] = ()) -> tuple[list[str], list[str]]:
        """Of our sentences that were cut off: all that should be said now, in order, and those that are required.

        Those that fit a template come in quotation marks, each in its own, since each may become a segment.
        """
        everything = self._again or self.resumes
        forms = [form for book in books for form in _forms(book)]
        # Whole sentences only: the end of one can say the opposite of all of it.
        verified = {_flat([one]): one for text in passages for one in self._sentences(text)}
        said: dict[str, bool] = {}
        for sentence in self._last_sentences:
            if _anchored(sentence) in self._heard and not self._again:
                continue
            fits = [form for form in forms if form.fits(sentence)]
            if form := next((form for form in fits if form.required), None):
                whole = self._sentences(self._undelivered(form.whole or sentence)) or [sentence]
                said.update(dict.fromkeys(map(_quotation, whole), True))
            elif (everything or self._is_asked_for(sentence)) and (fits or sentence in verified):
                said.setdefault(verified.get(sentence) or _quotation(sentence), False)
        if not set(said) <= set(verified.values()):
            said = {phrases(self._language)["carried"].head: any(said.values())} | said
        return list(said), [sentence for sentence, required in said.items() if required]

    def unrecognised(self, books: Iterable[Phrasebook]) -> list[str]:
        """The sentences of the last reply that come from no template, and so may come from a passage."""
        forms = [form for book in books for form in _forms(book)]
        return [sentence for sentence in self._last_sentences if not any(form.fits(sentence) for form in forms)]

    def _sentences(self, text: str) -> list[str]:
        return [sentence.strip() for sentence in sentences(text, self._language)]

    def _undelivered(self, text: str) -> str:
        return " ".join(sentence for sentence in self._sentences(text) if _anchored(sentence) not in self._heard)

    @cached_property
    def _last_sentences(self) -> list[str]:
        return self._sentences(_flat([self._delivered[-4000:], self.cut[:10_000]]))[:MOST_SENTENCES]

    @cached_property
    def _gists(self) -> list[tuple[tuple[str, ...], _Gist]]:
        """Of each sentence, and of each two in a row, since a rewording may split one."""
        runs = [*zip(self._last_sentences), *pairwise(self._last_sentences)]
        return [(run, _Gist.of(" ".join(run), self._language)) for run in runs]

    def _is_reworded(self, sentence: str, ours: str) -> bool:
        gist = _Gist.of(sentence, self._language)
        return any(gist.is_said_by(other) and not any(one in ours for one in run) for run, other in self._gists)

    @cached_property
    def _new_terms(self) -> frozenset[str]:
        """What the user asks about now and did not before. Unknown for an open question that has no history."""
        if not (self._before or self._is_decision):
            return frozenset()
        return words.terms(self._question, self._language) - words.terms(" ".join(self._before[-1:]), self._language)

    def _is_asked_for(self, sentence: str) -> bool:
        return 2 * len(self._new_terms & words.terms(sentence, self._language)) > len(self._new_terms)


class _Form(NamedTuple):
    """One sentence of a template."""

    literals: list[str]
    fillers: set[str]
    required: bool
    whole: str
    """The template's text, if it has no placeholder."""
    names_people: bool
    lists_facts: bool
    """Among the labels of people's facts, only a word with a capital or a digit can be told for an id."""

    def fits(self, sentence: str) -> bool:
        first, *middle = self.literals
        if not middle:
            return sentence == first or (len(sentence) >= 20 and first.endswith(sentence)) or first == sentence + "."
        last = middle.pop()
        if not (sentence.casefold().startswith(first.casefold()) and sentence.endswith(last)):
            return False
        rest = sentence[len(first) : len(sentence) - len(last)]
        for literal in middle:
            if literal not in rest:
                return False
            rest = rest.replace(literal, " ", 1)
        if not 0 < len(rest) <= 1000:
            return False
        if not self.names_people:
            return words.tokens(rest) <= self.fillers
        rest = _ID.sub("", rest)
        names = words.tokens(rest) - self.fillers
        capitalised = words.tokens(" ".join(word for word in rest.split() if not word.islower()))
        return len(names) <= MOST_NAMES and (names <= capitalised or not self.lists_facts)


@lru_cache(maxsize=64)
def _forms(book: Phrasebook) -> list[_Form]:
    fillers = words.tokens(book.fillers())

    def of(template: Template, required: bool) -> Iterator[_Form]:
        text = template.fill(dict.fromkeys(template.names, _SLOT) | {"title": book.title})
        people = book.has_people and not {"person", "facts"}.isdisjoint(template.names)
        for sentence in sentences(_flat([text]), book.language):
            if words.tokens(sentence):
                literals, whole = sentence.strip().split(_SLOT), "" if _SLOT in text else text
                yield _Form(literals, fillers, required, whole, people, "facts" in template.names)

    return [form for kind, template in book.templates() for form in of(template, kind in REQUIRED)]

"""A question that leans on those before it: "And my savings?", "What about Medicaid?", "And for five?"."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from schemas.knowledge import Hit, Passage
from stages.common.knowledge import asking
from stages.common.knowledge.concept import WEAK
from stages.common.knowledge.phrasing import SIZED
from stages.common.knowledge.succession import most_local
from stages.common.knowledge.terms import analyser, plain
from stages.common.vocabulary import vocabulary
from stages.kb_enrich import words

CLOSE = 0.9
"""Of the best hit's score, from which the last question chooses among passages."""
NEW_SUBJECT = 0.7
"""If the program that the talk was about answers with less than this share of another's score, the talk has moved."""
MOST_EARLIER = 3


class Result(NamedTuple):
    hits: Sequence[Hit]
    why_none: Passage | None = None
    nearest: Sequence[Passage] = ()


Search = Callable[[str, str | None], Result]
"""By words, within a program if one is given."""


class FollowUp:
    def __init__(self, earlier: Sequence[str], language: str, programs: Sequence[str], search: Search) -> None:
        self._earlier, self._search = earlier[::-1][:MOST_EARLIER], search
        self._analyser = analyser(language)
        self._names = self._analyser.program_names(programs)

    def find(self, text: str) -> Result:
        named = self._named(text)
        subject = named or self._subject
        if self._only_varies(text):
            again = self._again(text, subject)
            return again if again.hits or again.why_none or not named else self._search(text, None)
        about = f"{self._analyser.said(subject)}. " if subject and not named else ""
        own = self._search(about + text, None)
        if about and subject in self._names.values():
            free = self._search(text, None)
            if (
                free.hits
                and not own.why_none
                and (not own.hits or own.hits[0].score < NEW_SUBJECT * free.hits[0].score)
            ):
                return free
        if own.why_none:
            return own
        asked = self._analyser.terms(text)
        joined = [hit for hit in self._search(f"{about}{text} {self._last}", None).hits if self._has(hit, asked)]
        if all(concept.weight <= WEAK for concept in self._analyser.concepts(text)):  # "How long?"
            return Result(joined) if joined or words.points_back(text) else own
        close = {hit.passage.id for hit in own.hits if hit.score >= CLOSE * own.hits[0].score}
        close -= {hit.passage.id for hit in self._search(self._last, None).hits[:1]}
        ranked = [*(hit for hit in joined if hit.passage.id in close), *own.hits, *joined]
        return own._replace(hits=list({hit.passage.id: hit for hit in ranked}.values()))

    def _again(self, text: str, subject: frozenset[str]) -> Result:
        """The last question, asked of another program, state or household."""
        both = f"{text}? {self._analyser.said(subject)}? {self._last_restated(text)}"
        programs = [program for program, name in self._names.items() if name == subject]
        results = [self._search(both, program) for program in programs] or [self._search(both, None)]
        kept = most_local([hit for result in results for hit in result.hits[:1]])
        results = [result for result in results if not result.hits or result.hits[0] in kept]
        return max(results, key=lambda result: (result.hits[0].score if result.hits else 0, bool(result.why_none)))

    def _last_restated(self, text: str) -> str:
        """The last question, of the state that was last given since, as in "Texas" and then "And for five?"."""
        since = (text, *takewhile(self._only_varies, self._earlier))
        if not (states := next(filter(None, map(self._analyser.states, since)), None)):
            return self._last
        names = (plain(name) for each in vocabulary(self._analyser.language).places.values() for name in each)
        placeless = re.sub(rf"\b(?:{'|'.join(map(re.escape, names))})\b", "", plain(self._last))
        return f"{', '.join(states.values())}? {placeless}"

    def _has(self, hit: Hit, terms: frozenset[str]) -> bool:
        passage = hit.passage
        return not terms.isdisjoint(self._analyser.held(" | ".join((passage.title, passage.text, *passage.questions))))

    def _named(self, text: str) -> frozenset[str]:
        """The terms of the program that a message asks about, whether or not it is one of ours."""
        terms = self._analyser.terms(text)
        ours = (name for name in self._names.values() if name <= terms)
        return asking.read(text, self._analyser).subjects or max(ours, key=len, default=frozenset())

    def _only_varies(self, text: str) -> bool:
        """It gives a program, a state or a household's size, and asks nothing of its own."""
        rephrased = self._analyser.rephrased(text)
        given = self._named(text) | (self._analyser.terms("household hogar") if SIZED in rephrased else frozenset())
        given |= self._analyser.places & self._analyser.terms(text)
        concepts = self._analyser.concepts(rephrased)
        return bool(given) and all(c.weight <= WEAK or not given.isdisjoint(c.terms) for c in concepts)

    @cached_property
    def _last(self) -> str:
        return next((text for text in self._earlier if not self._only_varies(text)), self._earlier[0])

    @cached_property
    def _subject(self) -> frozenset[str]:
        """The program that was last named, or else that answered."""
        for text in self._earlier:
            if named := self._named(text):
                return named
        for text in self._earlier:
            hits, why_none, _ = self._search(text, None)
            if (passage := hits[0].passage if hits else why_none) and passage.program in self._names:
                return self._names[passage.program]
        return frozenset()

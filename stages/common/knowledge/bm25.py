"""BM25, scaled so that one threshold serves every question and every size of knowledge base.

Plain BM25 gives any question that shares a word with a passage a score, on no fixed scale. Here the score is divided
by the most that the question could have scored, in which a word that no passage holds counts as a rare one. So a
question about something else scores low, however well one of its words matches.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from schemas.knowledge import Passage
from stages.common.knowledge.terms import Analyser, Concept, straddles

K1 = 0.9
B = 0.75
HEADING_WEIGHT = 2
"""A word of the title, or of a listed question, counts as this many in the text."""
SYNONYM_WEIGHT = 0.8
SAME_HEADING_LIFT = 0.5
"""How far towards 1 a score rises when the title, or a listed question, has the question's words and no other."""
LONE_WORD_WEIGHT = 0.55
"""For a passage that shares one word with a question that also has an unknown one: "Where can I rent a kayak?"."""
PROGRAM_MATCH = 0.7
"""The least that a program's name matches each of its passages, which need not repeat it."""


class Index:
    def __init__(self, passages: Sequence[Passage], language: str, synonyms: Iterable[Sequence[str]] = ()) -> None:
        self._analyser = Analyser(language, synonyms)
        self._size = len(passages)
        counts = [self._count(passage) for passage in passages]
        average = sum(count.total() for count in counts) / max(len(counts), 1) or 1
        postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, count in enumerate(counts):
            damping = K1 * (1 - B + B * count.total() / average)
            for term, times in count.items():
                postings[term][number] = times / (times + damping)
        self._postings = dict(postings)
        self._programs: defaultdict[str, set[int]] = defaultdict(set)
        for number, passage in enumerate(passages):
            if passage.program:
                self._programs[passage.program].add(number)
        self._names = self._analyser.program_names(self._programs)
        self._name_terms = frozenset().union(*self._names.values())
        for program, name in self._names.items():
            for term in name:
                holders = self._postings.setdefault(term, {})
                holders |= {number: max(holders.get(number, 0.0), PROGRAM_MATCH) for number in self._programs[program]}
        self._headings: defaultdict[frozenset[object], set[int]] = defaultdict(set)
        for number, passage in enumerate(passages):
            for heading in (passage.title, *passage.questions):
                self._headings[_subject(self._analyser.question(heading))].add(number)

    def _count(self, passage: Passage) -> Counter[str]:
        count: Counter[str] = Counter()
        heading = self._analyser.question(" | ".join([passage.title, *passage.questions]))
        body = self._analyser.concepts(f"{passage.text} {passage.citation}")
        for concepts, weight in ((heading, HEADING_WEIGHT), (body, 1)):
            for stems, group in concepts:
                for term in (*stems, group) if group else stems:
                    count[term] += weight
        return count

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (self._size + 1) / (max(holders, 1) + 0.5))

    def scores(self, text: str) -> dict[int, float]:
        """From 0 to 1, by position, for each passage that shares a term with the question."""
        scores: defaultdict[int, float] = defaultdict(float)
        shared: Counter[int] = Counter()
        possible, strange = 0.0, False
        concepts = self._analyser.question(text)
        elsewhere = self.of_other_programs(text)
        indexed = (s for stems, group in concepts for s in stems if s in self._postings or group in self._postings)
        known = set("".join(indexed))
        for stems, group in dict.fromkeys(concepts):
            matches = self._matches(stems, group)
            if elsewhere:
                matches = {number: match for number, match in matches.items() if number not in elsewhere}
            if not matches and stems and stems[0][0].isdigit():
                continue  # the asker's own age or wage says nothing of the subject
            if not matches and stems and straddles(stems[0], known):
                continue
            rarity = self._rarity(len(matches))
            possible, strange = possible + rarity, strange or not matches
            if (group or stems[0]) not in self._name_terms:
                shared.update(matches.keys())
            for number, match in matches.items():
                scores[number] += rarity * match
        headed = self._headings.get(_subject(concepts), ())
        for number, score in scores.items():
            score *= (LONE_WORD_WEIGHT if strange and shared[number] <= 1 else 1) / possible
            scores[number] = score + SAME_HEADING_LIFT * (1 - score) if number in headed else score
        return dict(scores)

    def of_other_programs(self, text: str) -> set[int]:
        """If a question names programs, the passages of the others that do not speak of any of them.

        "A car does not count" is true of one program and false of the next, however well its words match.
        """
        asked = self._analyser.terms(text) if self._names else frozenset()
        named = [name for name in self._names.values() if name <= asked]
        if not named:
            return set()
        speaking = (set.intersection(*(set(self._postings[term]) for term in name)) for name in named)
        return set().union(*self._programs.values()).difference(*speaking)

    def _matches(self, stems: tuple[str, ...], group: str | None) -> dict[int, float]:
        """How well each passage holds a word or a phrase: as it was asked, or else as a synonym."""
        if group is None:
            return self._postings.get(stems[0], {})
        if group in self._name_terms:  # one name of a program is as good as another
            return self._postings[group]
        matches = {number: SYNONYM_WEIGHT * match for number, match in self._postings.get(group, {}).items()}
        own = [self._postings.get(stem, {}) for stem in stems]
        for number in own[0] if own else ():
            if match := min(postings.get(number, 0.0) for postings in own):
                matches[number] = max(match, matches.get(number, 0.0))
        return matches


def _subject(concepts: list[Concept]) -> frozenset[object]:
    return frozenset(group or stems for stems, group in concepts)

"""BM25, scaled so that one threshold serves every question and every size of knowledge base.

Plain BM25 gives any question that shares a word with a passage a score, on no fixed scale. Here the score is divided
by the most that the question could have scored, in which a word that no passage holds counts as a rare one. So a
question about something else scores low, however well one of its words matches. `evidence` then raises or cuts it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from schemas.knowledge import Passage
from stages.common.knowledge import asking, confidence
from stages.common.knowledge.concept import PART, WEAK, Concept
from stages.common.knowledge.evidence import DOUBT, RARE, Heading, Profile, Word, weighed
from stages.common.knowledge.scope import Scope
from stages.common.knowledge.spelling import Speller
from stages.common.knowledge.terms import Analyser, plain
from stages.common.vocabulary import vocabulary

K1 = 0.9
B = 0.75
HEADING_MATCH = 0.6
"""How well a passage has a word that only its title, questions or keywords have. Once in its text is about 0.5."""
PROGRAM_MATCH = 0.7
"""The least that a program's name matches each of its passages, which need not repeat it."""
SYNONYM = 0.85
TOLD = 0.5
"""The weight of a word in a sentence that asks nothing."""
TOLD_UNKNOWN = 0.2
"""The same, if no passage has it: people tell much that guidance does not speak of."""
OTHER_PLACE = 0.85
"""If the best passage is another state's, the share of its score from which a general one answers in its place."""
CANDIDATES = 20
"""How many of the best passages are weighed as answers. The others are in doubt."""
MOST_WORDS = 60


class Index:
    def __init__(
        self, passages: Sequence[Passage], language: str, synonyms: Iterable[Sequence[str]] = (), of_packs: int = 0
    ) -> None:
        """`of_packs` is how many of the passages, from the first, are packs' and not added documents'."""
        self._analyser = analyser = Analyser(language, synonyms)
        self._passages = passages
        self._is_chinese = language == "zh"
        """Its sentences are parted at commas, so what is told is still a part of the question."""
        self._listed = confidence.listed(passages[:of_packs] if language == "en" else ())
        counts = [Counter(analyser.held(f"{passage.text} | {passage.citation}")) for passage in passages]
        average = sum(count.total() for count in counts) / max(len(counts), 1) or 1
        postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, (passage, count) in enumerate(zip(passages, counts, strict=True)):
            damping = K1 * (1 - B + B * count.total() / average)
            for term, times in count.items():
                postings[term][number] = times / (times + damping)
            headings = " | ".join(map(analyser.rephrased, (passage.title, *passage.questions, *passage.keywords)))
            for term in {*analyser.held(headings), *analyser.held(passage.title)}:
                postings[term][number] = 1 - (1 - HEADING_MATCH) * (1 - postings[term].get(number, 0.0))
        self._scope = Scope(passages, analyser, {term: set(holders) for term, holders in postings.items()})
        for name, members in self._scope.members.items():
            for term in name:
                postings[term] |= dict.fromkeys(members, PROGRAM_MATCH)
        self._titled = {term for title in {passage.title for passage in passages} for term in analyser.held(title)}
        self._postings = dict(postings)
        self._name_terms = frozenset[str]().union(*self._scope.members)
        self._profile = cache(self._profile_of)
        subjects = (plain(each) for p in passages for each in (p.title, *p.questions))
        self._spelt = Speller(subjects, self._is_known).mended if language == "en" else str

    def _is_known(self, word: str) -> bool:
        return all(c.group or c.weight <= WEAK or c.stems[0] in self._postings for c in self._analyser.concepts(word))

    def may_answer(self, text: str) -> frozenset[int]:
        """The positions of the passages that are about the question's program and place."""
        question = asking.read(self._spelt(text), self._analyser)
        return self._scope.of_the_subject(question) - self._scope.of_other_places(question)

    def scores(self, text: str) -> dict[int, float]:
        """From 0 to 1, by position, for each passage that may answer and that shares a term with the question."""
        text = self._spelt(text)
        question = asking.read(text, self._analyser)
        words = self._words(question, self._scope.of_the_subject(question))
        possible = sum(word.weight for word in words)
        scores: defaultdict[int, float] = defaultdict(float)
        for word in words:
            for number, (nearness, match) in word.matches.items():
                scores[number] += word.weight * nearness * match / possible
        said = plain(text)
        expected = [answer for asks, answer in vocabulary(self._analyser.language).expects if re.search(asks, said)]
        forms = [form for form in vocabulary(self._analyser.language).forms if re.search(form, said)]
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        cut = scores[ranked[CANDIDATES]] if ranked[CANDIDATES:] else 0  # a program's name alone ties all its passages
        weighings = {
            number: weighed(scores[number], number, self._profile(number).met_by(said), words)
            for number in ranked[: 10 * CANDIDATES]
            if scores[number] >= cut and self._has_kind_of_answer(number, expected, forms)
        }
        scores |= {number: score for number, (score, _) in weighings.items()}
        sure = {number for number, (_, has_the_point) in weighings.items() if has_the_point}
        listed = {number: scores[number] for number in weighings if number in self._listed}
        if listed and sure <= self._listed:  # a guess never displaces a document that has the point
            sure = confidence.trusted(listed, sure, self._passages, words, question)
        scores |= {number: DOUBT * score for number, score in scores.items() if number not in sure}
        elsewhere, best = self._scope.of_other_places(question), max(scores, key=scores.__getitem__, default=-1)
        near = (self._passages[n] for n in elsewhere & scores.keys() if scores[n] >= OTHER_PLACE * scores[best])
        if titles := {passage.title for passage in near if passage.figures}:  # no general rule stands in for a figure
            return {n: scores[n] for n in scores if self._passages[n].state_text and self._passages[n].title in titles}
        least = OTHER_PLACE * scores[best] if best in elsewhere else 0
        return {number: score for number, score in scores.items() if score >= least and number not in elsewhere}

    def _has_kind_of_answer(self, number: int, expected: list[str], forms: list[str]) -> bool:
        """No passage says how long if it names no length of time, nor where if it lists no question of where."""
        passage = self._passages[number]
        listed = "\n".join((passage.title, *passage.questions))
        return passage.refers or (
            all(re.search(pattern, plain(passage.text)) for pattern in expected)
            and (number not in self._listed or all(re.search(form, plain(listed), re.MULTILINE) for form in forms))
        )

    def _words(self, question: asking.Asking, allowed: frozenset[int]) -> list[Word]:
        words: dict[object, Word] = {}
        for concept, is_asked in (*((c, True) for c in question.asked), *((c, False) for c in question.told)):
            if (key := concept.group or concept.stems) in words or len(words) == MOST_WORDS:
                continue
            matches = self._matches(concept)
            rarity = self._rarity(sum(nearness for nearness, _ in matches.values()))
            matches = {number: match for number, match in matches.items() if number in allowed}
            if matches or not concept.is_guess:
                weight, share = (
                    self._weight(concept),
                    1 if is_asked or (matches and self._is_chinese) else TOLD if matches else TOLD_UNKNOWN,
                )
                is_subject = rarity >= RARE and self._titled.issuperset(concept.stems)
                words[key] = Word(concept, weight * share * rarity, rarity, matches, weight > WEAK, is_subject)
        return [*words.values()]

    def _weight(self, concept: Concept) -> float:
        """A program's name chooses among programs, and says little of what is asked."""
        return (
            concept.weight if self._name_terms.isdisjoint([concept.group] if concept.group else concept.stems) else WEAK
        )

    def _rarity(self, holders: float) -> float:
        size = len(self._passages) + 1
        return math.log(1 + size / (max(holders, 1) + 0.5)) / math.log(1 + size / 1.5)

    def _matches(self, concept: Concept) -> dict[int, tuple[float, float]]:
        """As it was asked, or else as a synonym, or else in parts."""
        held = self._postings.get(concept.group or "", {})
        if concept.group in self._name_terms:  # one name of a program is as good as another
            return {number: (1, match) for number, match in held.items()}
        parts: defaultdict[int, list[float]] = defaultdict(list)
        for part in concept.parts:
            for number, match in self._postings.get(part, {}).items():
                parts[number].append(match)
        shares = ((number, len(found) / len(concept.parts), max(found)) for number, found in parts.items())
        matches = {number: (PART * share, match) for number, share, match in shares if share >= 0.5}
        matches |= {number: (SYNONYM, match) for number, match in held.items()}
        own = [self._postings.get(stem, {}) for stem in concept.stems]
        for number in (held if concept.group else own[0]) if own else ():
            if match := min(postings.get(number, 0.0) for postings in own):
                matches[number] = (1, max(match, SYNONYM * held.get(number, 0.0)))
        return matches

    def _profile_of(self, number: int) -> Profile:
        passage, analyser = self._passages[number], self._analyser

        def heading(text: str, is_keyword: bool) -> Heading:
            held = ((c, len(self._postings.get(c.group or c.stems[0], ()))) for c in analyser.heading(text))
            weights = [(c, self._weight(c) * self._rarity(holders)) for c, holders in held]
            is_idiom = is_keyword and " " in text and len(weights) == 1 and not weights[0][0].group
            return Heading(weights, is_keyword, plain(text) if is_idiom else "")

        headings = [heading(text, False) for text in (passage.title, *passage.questions)]
        terms = analyser.held(f"{passage.title} | {passage.text} | {passage.citation}")
        return Profile(
            headings + [heading(text, True) for text in passage.keywords], frozenset(terms), self._is_chinese
        )

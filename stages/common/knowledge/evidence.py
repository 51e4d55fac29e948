"""Whether a passage that shares words with a question also answers it.

"Will it hurt my credit score?" shares a rare word with a passage on tax credits. So a passage must either have nearly
all that the question turns on, or have a heading that the question puts in other words.
"""

import math
from typing import NamedTuple

from stages.common.knowledge.concept import PART, VERB, Concept

HEADING_LIFT = 0.6
SAME_HEADING_LIFT = 0.85
"""How far towards 1 a score rises as a heading grows like the question, and when it has its words and no other."""
PUT = 0.7
"""The share of a heading that a question must have, to be taken for another way of putting it."""
WHOLE = 0.9
"""The same for a keyword, since half of "tax credit" means nothing."""
SPELT = 0.85
"""How nearly a question has a heading's Chinese word if its own words have all the characters between them."""
WITHIN = 0.6
"""The share of a question that a heading must have, to be taken so however much else it says."""
ENOUGH_WITH_HEADING = 0.45
ENOUGH = 0.75
"""The shares of a question's telling words that a passage must have, with such a heading and without one."""
ENOUGH_WITH_RARE = 0.65
"""With such a heading, if the asking sentence has a rare word that the passage lacks: "Can I upgrade my ticket?"."""
RARE = 0.95
ENOUGH_UNTITLED = 0.4
"""The same for a passage with no title, which can be known only by its text."""
SPECIFIC = 0.55
"""Of an unknown word's rarity. If a question has such a word, a passage must share one that is this rare."""
DOUBT = 0.24
"""What is left of the score of a passage that falls short. No score then reaches the default threshold."""
NEAR = 0.35
NEARLY_AS = 0.85
"""The score, before that cut, of a passage whose topic is worth offering; and its least share of the best score."""


class Word(NamedTuple):
    """Of a question."""

    concept: Concept
    weight: float
    rarity: float
    """From 0 to 1, which is that of a word that no passage has."""
    matches: dict[int, tuple[float, float]]
    """For each passage that has it: how nearly it has this very word, and how much it is about it."""
    is_telling: bool
    is_subject: bool
    """It is rare, and a passage's title has it."""


class Heading(NamedTuple):
    """A passage's title, or one of its listed questions or keywords."""

    weights: list[tuple[Concept, float]]
    is_keyword: bool
    verbatim: str
    """What a question must say, for a keyword of which only one word is searched: "down" is not "up and down"."""


class Profile(NamedTuple):
    """Of a passage."""

    headings: list[Heading]
    """The title first."""
    terms: frozenset[str]
    """Of its title and its text."""
    is_chinese: bool

    def met_by(self, question: str) -> "Profile":
        return self._replace(headings=[heading for heading in self.headings if heading.verbatim in question])


def weighed(score: float, number: int, profile: Profile, words: list[Word]) -> tuple[float, bool]:
    """The score of the words alone, raised for the passage at this position, and whether it has the point."""
    possible = sum(word.weight for word in words)
    likeness, put = 0.0, set[int]()
    for heading in profile.headings:
        share, met = _compared(heading, words)
        covered = sum(words[place].weight * nearness for place, nearness in met.items()) / possible
        is_within = len(met) > 1 and covered >= WITHIN
        is_put = is_within or share >= (WHOLE if heading.is_keyword else PUT)
        put.update(met if is_put else ())
        likeness = max(likeness, share**2 * math.sqrt(covered) if is_put or not heading.is_keyword else 0)
    score += (SAME_HEADING_LIFT if math.isclose(likeness, 1) else HEADING_LIFT * likeness) * (1 - score)
    return score, _has_the_point(number, profile, words, put)


def nearest(scores: dict[int, float]) -> list[int]:
    """The positions of the near misses, best first."""
    least = max(DOUBT * NEAR, NEARLY_AS * max(scores.values(), default=0))
    return sorted((number for number in scores if scores[number] >= least), key=lambda number: -scores[number])


def _compared(heading: Heading, words: list[Word]) -> tuple[float, dict[int, float]]:
    """The share of the heading that the question has, and how nearly the heading has each of the question's words."""
    found, met = 0.0, dict[int, float]()
    characters = {part for word in words for part in word.concept.parts}
    for concept, weight in heading.weights:
        nearness, place = max((concept.nearness(word.concept), place) for place, word in enumerate(words))
        if nearness < SPELT and concept.parts[1:] and characters.issuperset(concept.parts):  # 停卡 in 卡能暂停吗
            found += weight * SPELT
            met |= {n: max(met.get(n, 0.0), PART) for n, word in enumerate(words) if concept.nearness(word.concept)}
        elif nearness:
            found, met[place] = found + weight * nearness, max(met.get(place, 0.0), nearness)
    return found and found / sum(weight for _, weight in heading.weights), met


def _has_the_point(number: int, profile: Profile, words: list[Word], put: set[int]) -> bool:
    """`put` are the places of the words that stand in a heading which the question puts in other words."""
    telling = {place: word for place, word in enumerate(words) if word.is_telling} or dict(enumerate(words))
    nearness = {place: word.matches.get(number, (0, 0))[0] for place, word in enumerate(words)}
    if len(telling) == 1 and _is_in_passing(next(iter(telling.values())).concept, profile):
        return False
    if len(telling) > 1 and all(nearness[place] > PART for place in telling):
        return True  # they may stand in several headings
    held = {
        place: word
        for place, word in telling.items()
        if nearness[place] and (place in put or word.concept.is_guess or profile.terms & {*word.concept.traces})
    }
    title = [concept for concept, _ in profile.headings[0].weights]
    titled = [word for word in words if any(concept.nearness(word.concept) == 1 for concept in title)]
    is_put = not put.isdisjoint(telling) or (profile.is_chinese and any(word.rarity >= SPECIFIC for word in titled))
    rare = [place for place, word in held.items() if word.rarity >= SPECIFIC and nearness[place] > PART]
    lacking = [word for place, word in telling.items() if not nearness[place]]
    if profile.is_chinese and title and len(rare) > 1 and len(lacking) <= 1 and not any(w.is_subject for w in lacking):
        return True  # two of an FAQ's rare words seldom meet by chance
    if is_put or titled:  # a verb that the passage lacks is most often another word for one that it has
        verbs = {place for place, word in telling.items() if word.concept.weight == VERB and place not in held}
        if any(telling[place].is_subject and not nearness[place] for place in verbs):  # unless another is about it
            return False
        telling = {place: word for place, word in telling.items() if place not in verbs}
    found = sum(word.weight * math.sqrt(nearness[place]) for place, word in held.items())
    wanted = sum(word.weight for word in telling.values())
    if not title:
        enough = ENOUGH_UNTITLED
    elif is_put:
        is_strange = any(word.weight >= RARE and not nearness[place] for place, word in telling.items())
        enough = ENOUGH_WITH_RARE if is_strange else ENOUGH_WITH_HEADING
    elif profile.is_chinese:  # an FAQ's title shares a character, at least, with a question that it answers
        exact = [
            word
            for place, word in enumerate(words)
            if nearness[place] > PART and (word.is_telling or word.concept.group)
        ]
        is_related = any(concept.nearness(word.concept) for concept in title for word in words)
        is_sure = any(word.concept.group or (word.is_telling and len(word.matches) == 1) for word in exact)
        enough = ENOUGH if is_related or len(exact) > 1 or is_sure else math.inf
    else:
        enough = ENOUGH
        for place, word in enumerate(words) if len(telling) == 1 else ():  # one word is little, so weak ones count
            if not word.is_telling and place not in telling:
                found, wanted = found + word.weight * bool(nearness[place]), wanted + word.weight
    is_specific = any(word.rarity >= SPECIFIC for word in held.values())
    return bool(held) and found >= enough * wanted and (is_specific or all(w.matches for w in words if w.is_telling))


def _is_in_passing(concept: Concept, profile: Profile) -> bool:
    """The passage lists what it answers, and only its text has this word."""
    listed = (each for heading in profile.headings for each, _ in heading.weights)
    return len(profile.headings) > 1 and not any(each.nearness(concept) for each in listed)

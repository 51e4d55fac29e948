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
ENOUGH_WITH_HEADING = 0.5
ENOUGH = 0.75
"""The shares of a question's telling words that a passage must have, with such a heading and without one."""
ENOUGH_WITH_UNKNOWN = 0.65
"""With such a heading, if the asking sentence has a word that no passage has: "Can I upgrade to business class?"."""
ENOUGH_UNTITLED = 0.4
"""The same for a passage with no title, which can be known only by its text."""
SPECIFIC = 0.55
"""Of an unknown word's rarity. If a question has such a word, a passage must share one that is this rare."""
DOUBT = 0.3
"""What is left of the score of a passage that falls short."""


class Word(NamedTuple):
    """Of a question."""

    concept: Concept
    weight: float
    rarity: float
    """From 0 to 1, which is that of a word that no passage has."""
    matches: dict[int, tuple[float, float]]
    """For each passage that has it: how nearly it has this very word, and how much it is about it."""
    is_telling: bool

    @property
    def is_particle(self) -> bool:
        """A weak Chinese word, other than one that asks when, where or how much. A question has many."""
        return not (self.concept.group or self.concept.stems[0].isascii())


class Heading(NamedTuple):
    """A passage's title, or one of its listed questions or keywords."""

    weights: list[tuple[Concept, float]]
    is_keyword: bool


class Profile(NamedTuple):
    """Of a passage."""

    headings: list[Heading]
    """The title first."""
    terms: frozenset[str]
    """Of its title and its text."""


def weighed(score: float, number: int, profile: Profile, words: list[Word]) -> float:
    """`score` is that of the words alone, for the passage at this position."""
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
    return score if _has_the_point(number, profile, words, put) else DOUBT * score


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
    nearness = {place: word.matches.get(number, (0, 0))[0] for place, word in telling.items()}
    if len(telling) > 1 and min(nearness.values()) > PART:
        return True  # they may stand in several headings
    is_put, title = not put.isdisjoint(telling), profile.headings[0].weights
    if is_put or any(concept.nearness(word.concept) == 1 for concept, _ in title for word in telling.values()):
        # A verb that the passage lacks is most often another word for one that it has.
        telling = {place: word for place, word in telling.items() if nearness[place] or word.concept.weight != VERB}
    held = {
        place: word
        for place, word in telling.items()
        if nearness[place] and (place in put or word.concept.is_guess or profile.terms & {*word.concept.traces})
    }
    found = sum(word.weight * math.sqrt(nearness[place]) for place, word in held.items())
    is_strange = any(word.weight == 1 and not word.matches for word in telling.values())
    enough = (ENOUGH_WITH_UNKNOWN if is_strange else ENOUGH_WITH_HEADING) if is_put else ENOUGH
    if title and not is_put and len(telling) == 1:  # one word of its text is little, so the weak ones count too
        telling |= {place: word for place, word in enumerate(words) if not (word.is_telling or word.is_particle)}
        found += sum(word.weight for place, word in telling.items() if place not in held and number in word.matches)
    if not held or found < (enough if title else ENOUGH_UNTITLED) * sum(word.weight for word in telling.values()):
        return False
    return all(word.matches for word in words if word.is_telling) or any(
        word.rarity >= SPECIFIC for word in held.values()
    )

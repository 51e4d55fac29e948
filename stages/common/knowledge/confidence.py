"""When the best of a pack's passages is quoted, and when the reply is "I don't know".

A pack lists many ways of asking for each passage, so a question that is like none of them is seldom answered by it.
The figures are those that best part right answers from wrong ones in `python -m benchmarks.answers`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from schemas.knowledge import Passage
from stages.common.knowledge.asking import Asking
from stages.common.knowledge.evidence import RARE, Word

SURE = 0.7
"""The score from which a passage that has the question's point is quoted."""
LIKELY = 0.5
LEAD = 0.1
COVERED = 0.45
"""If a question names its program, the rest may be its story, as in "I lost my wallet, so I have no ID". Then a passage
needs only this score, this lead over the next, and this share of the telling words, if no asked word is unknown."""


def listed(passages: Sequence[Passage]) -> frozenset[int]:
    """The positions of the passages of each program in which most passages list their questions."""
    balance = Counter[str | None]()
    for passage in passages:
        balance[passage.program] += 1 if passage.questions else -1
    return frozenset(number for number, passage in enumerate(passages) if balance[passage.program] > 0)


def trusted(
    scores: Mapping[int, float], on_point: set[int], passages: Sequence[Passage], words: list[Word], question: Asking
) -> set[int]:
    """The positions that may be hits. `scores` are not yet cut, and `on_point` have what the question turns on."""
    best, is_named = max(scores, key=scores.__getitem__), bool(question.subjects)
    asked = [word for word in words if word.is_telling and word.concept in question.asked]
    if not question.is_of_rules:  # it may be about anything, so a passage must have all that another passage has
        on_point = {n for n in on_point if passages[n].refers or all(n in w.matches for w in asked if w.matches)}
    if sure := {number for number in on_point if scores[number] >= max(SURE, scores[best] - LEAD)}:
        referring = {number for number in sure if passages[number].refers}
        return referring if referring and not is_named else on_point  # "I need a babysitter" is not about a deduction
    title = passages[best].title  # a passage's edition for another year is no rival
    rival = max((score for number, score in scores.items() if passages[number].title != title), default=0)
    telling = [word for word in words if word.is_telling] or words
    covered = sum(word.weight for word in telling if best in word.matches) / sum(word.weight for word in telling)
    is_clear = is_named and scores[best] >= max(LIKELY, rival + LEAD) and covered >= COVERED
    is_clear &= all(word.matches or word.weight < RARE for word in asked)
    return {number for number in scores if is_clear and passages[number].title == title}

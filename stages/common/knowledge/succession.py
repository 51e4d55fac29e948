"""Chooses among hits by date and place. When the one that answers has ended, the next best is about someone else."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from schemas.knowledge import Hit, Passage, Query

ALIKE = 0.9
"""Of an ended passage's score, from which a later passage under another title is taken to replace it."""

_YEARS = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-/\u2013]\d\d(?!\d))?(?!\d)|\W")


class Found(NamedTuple):
    hits: tuple[Hit, ...]
    why_none: Passage | None = None
    """The best match, if it has ended and nothing replaces it, or if it only `refers`. There are then no hits."""
    nearest: tuple[Passage, ...] = ()
    """The near misses, if there is neither."""


def current(ranked: Sequence[Hit], passages: Iterable[Passage], query: Query) -> Found:
    """`ranked` has the hits of any date, best first. `passages` are all that the query may see."""
    begun = [hit for hit in ranked if (hit.passage.effective or date.min) <= query.day_of(hit.passage)]
    in_force = tuple(hit for hit in begun if query.admits(hit.passage))
    if not begun or query.admits(begun[0].passage):
        return Found(in_force)
    old, score = begun[0].passage, begun[0].score
    title = _undated(old.title)
    editions = [p for p in passages if _may_replace(p, old) and _undated(p.title) == title]
    renewed = dict.fromkeys(filter(query.admits, editions))
    later = (
        hit
        for hit in in_force
        if hit.passage in renewed
        or (hit.score >= ALIKE * score and _may_replace(hit.passage, old) and _begins_after(hit.passage, old))
    )
    if successor := next(later, None) or next((Hit(passage, score) for passage in renewed), None):
        return Found((successor, *(hit for hit in in_force if hit is not successor)))
    ended = (p for p in editions if p.end and p.end < query.day_of(p))
    return Found((), max(ended, key=lambda passage: passage.end or date.min))


def most_local(hits: Sequence[Hit]) -> list[Hit]:
    """Without a national pack's figures where a state's own pack has them, under the same title."""
    local = {hit.passage.title for hit in hits if hit.passage.figures and not hit.passage.state_text}
    return [hit for hit in hits if not (hit.passage.state_text and hit.passage.title in local)]


def _undated(title: str) -> str:
    return _YEARS.sub("", title).casefold()


def _may_replace(new: Passage, old: Passage) -> bool:
    return old.program is None or new.is_of(old.program)


def _begins_after(new: Passage, old: Passage) -> bool:
    return new.effective is not None and old.end is not None and new.effective >= old.end

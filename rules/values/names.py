"""Matching the names that people type to those that a pack declares."""

import difflib
from collections.abc import Iterable

from schemas.names import clipped, loose

__all__ = ["clipped", "loose", "nearest"]


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name most like this one, if any is close enough."""
    candidates = {loose(each): each for each in known}
    matches = difflib.get_close_matches(loose(name[:80]), candidates, n=1, cutoff=cutoff)
    return candidates[matches[0]] if matches else None

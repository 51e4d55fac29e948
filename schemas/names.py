"""People's names for things: compared loosely, and shown safely."""

import difflib
from collections.abc import Iterable


def loose(name: str) -> str:
    """A name without its case, spaces and punctuation: `Household Size` and `household_size` give the same."""
    return "".join(filter(str.isalnum, name.casefold()))


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name most like this one, if any is close enough."""
    candidates = {loose(each): each for each in known}
    matches = difflib.get_close_matches(loose(name[:80]), candidates, n=1, cutoff=cutoff)
    return candidates[matches[0]] if matches else None


def clipped(text: str, length: int = 60) -> str:
    """Someone's text, short and printable enough for a message."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:length])
    return shown + "..." if len(text) > length else shown

"""Finds the names that may be slips for others, in time that grows in step with their number."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import combinations

from schemas.names import loose

_LABELS = re.compile(r"\d+|(?<![A-Z])[A-Z]{1,3}(?![A-Za-z])|(?<![A-Za-z])[a-z](?![A-Za-z])").findall
_ONE_SLIP = range(3, 200)
_TWO_SLIPS = range(9, 41)
"""The lengths of name in which that many are looked for."""
_NAMES_KEPT = 4096


class Spellings:
    """A slip is a letter that is added, dropped, changed or swapped, or a change of case or spacing.

    Names that differ in a number or a label, as `Size1` and `Size2` or `ZoneA` and `ZoneB` do, are other names.
    So are those that differ in two letters side by side, as `Minimum` and `Maximum` do.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._known = set(names)
        self._by_key: dict[Hashable, set[str]] = defaultdict(set)
        for name in self._known:
            for key in _keys(name):
                self._by_key[key].add(name)
        self.meant = lru_cache(_NAMES_KEPT)(self._meant)

    def _meant(self, name: str) -> list[str]:
        """The known names for which this one may stand."""
        if name in self._known:
            return [name]
        return sorted({known for key in _keys(name) for known in self._by_key.get(key, ())})


def _keys(name: str) -> Iterator[Hashable]:
    """Two names share a key if dropping as few letters from each makes them the same."""
    text, labels = loose(name), loose("".join(_LABELS(name)))
    yield text
    yield labels, text
    for at in range(len(text)) if len(text) in _ONE_SLIP else ():
        yield labels, text[:at] + text[at + 1 :]
    for first, second in combinations(range(len(text)), 2) if len(text) in _TWO_SLIPS else ():
        if second > first + 1:
            yield labels, text[:first] + text[first + 1 : second] + text[second + 1 :]

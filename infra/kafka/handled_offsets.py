"""Which records past a committed offset are already handled. It is committed with the offset, as its metadata."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

_FORM = re.compile(r"passed/1:(\d+(?:,\d+)*)", re.ASCII)
_LONGEST = 4000
"""A broker refuses a commit whose metadata is over `offset.metadata.max.bytes`, 4096 by default."""


@dataclass(frozen=True)
class HandledOffsets:
    """Every record before `end` is handled, but for the unfinished."""

    end: int = 0
    unfinished: frozenset[int] = frozenset()

    def covers(self, offset: int) -> bool:
        return offset < self.end and offset not in self.unfinished

    def after(self, taken: int, unfinished: list[int]) -> "HandledOffsets":
        """Once the records before `taken` have been taken, of which these are unfinished."""
        not_taken_again = [offset for offset in self.unfinished if offset >= taken]
        return HandledOffsets(max(self.end, taken), frozenset(unfinished + not_taken_again))

    def text(self) -> str:
        """The steps from each unfinished offset to the next, and then to the end.

        A text that is too long is cut, which moves the end back: work may then repeat, but none is skipped.
        """
        steps = ",".join(str(high - low) for low, high in pairwise([0, *sorted(self.unfinished), self.end]))
        return f"passed/1:{steps if len(steps) <= _LONGEST else steps[:_LONGEST].rpartition(',')[0]}"

    @classmethod
    def read(cls, text: str | None) -> "HandledOffsets":
        if (found := _FORM.match(text or "")) is None:
            return cls()
        *unfinished, end = accumulate(map(int, found[1].split(",")))
        return cls(end, frozenset(unfinished))

"""Text as lines, in bounded memory, with a way to put some back."""

import re
from collections.abc import Sequence
from typing import Self, TextIO

from schemas.limits import REQUEST_BYTES

LONGEST_PIECE = REQUEST_BYTES + 2

_NO_CONTENT = re.compile(r"(?:```\w*|\x1a)\s*")


def is_no_content(line: str) -> bool:
    """A fence around text that was copied from a chat or a wiki, or the Ctrl-Z that ends a DOS export."""
    return _NO_CONTENT.fullmatch(line) is not None


class Lines:
    """Each line, ending in a line feed. One longer than any request comes in pieces, and only the last has that end."""

    def __init__(self, text: TextIO, name: str, *, verbatim: bool = False) -> None:
        self.verbatim = verbatim
        """Nothing is taken out of a line."""
        self._readline = text.readline
        self._ahead: list[str] = []
        self._ended = 0
        self.name = name
        self.number = 0
        """The line of the piece last given, from 1."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        piece = self._ahead.pop() if self._ahead else self._read()
        self.number = self._ended + 1
        self._ended += piece.endswith("\n")
        return piece

    def _read(self) -> str:
        piece = self._readline(LONGEST_PIECE)
        if not piece:
            raise StopIteration
        if len(piece) == LONGEST_PIECE:
            return piece
        if self.verbatim:
            return piece if piece.endswith("\n") else piece + "\n"
        if is_no_content(piece):
            return "\n"
        # Files that were joined end to end keep their byte-order marks, and DOS exports end in Ctrl-Z.
        return piece.removeprefix("\ufeff") if piece.endswith("\n") else piece.lstrip("\ufeff").rstrip("\x1a") + "\n"

    def put_back(self, pieces: Sequence[str]) -> None:
        self._ahead.extend(reversed(pieces))
        self._ended -= sum(piece.endswith("\n") for piece in pieces)

    def skip_rest_of(self, piece: str) -> None:
        while not piece.endswith("\n"):
            piece = next(self, "\n")

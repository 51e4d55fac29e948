"""A byte stream as lines of text, whatever its line ends, in bounded memory."""

import io
import re
from collections.abc import Sequence
from typing import Any, BinaryIO, Self, TextIO

from schemas.errors import UsageError
from schemas.limits import REQUEST_BYTES

LONGEST_PIECE = REQUEST_BYTES + 2
START_BYTES = 16 * 1024 * 1024

_FENCE = re.compile(r"```\w*\s*")
"""Around text that was copied from a chat or a wiki."""
_SAVE_AS_CSV = "Save the sheet as CSV."
_BINARY = {
    b"PK\x03\x04": f"a zip archive or an Excel workbook. {_SAVE_AS_CSV}",
    b"\xd0\xcf\x11\xe0": f"an Excel workbook. {_SAVE_AS_CSV}",
    b"\x1f\x8b": "compressed. Pipe it through gunzip.",
    b"%PDF": "a PDF. Send JSON, JSON Lines or CSV.",
    b"\x89PNG": "an image. Send JSON, JSON Lines or CSV.",
    b"PAR1": "a Parquet file. Export it as JSON Lines or CSV.",
}


class Input(io.RawIOBase):
    """A stream whose `start` can be looked at before it is read. Of a pipe, that is what has arrived so far."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.name = name
        self._read = getattr(stream, "read1", stream.read)
        self.start: bytes = self._read(START_BYTES)
        for _ in range(500):  # up to the end of a character
            if len(self.start) >= 4 and self.start[-1:].isascii():
                break
            self.start += stream.read(2)
        self._unread = io.BytesIO(self.start)
        for magic, what in _BINARY.items():
            if self.start.startswith(magic):
                raise UsageError(f"{name} is {what}")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def lines(self, encoding: str) -> "Lines":
        """A byte that is no character becomes a lone surrogate, so that `as_bytes` gives it back."""
        errors = "replace" if encoding[4:6] in ("16", "32") else "surrogateescape"
        return Lines(io.TextIOWrapper(io.BufferedReader(self), encoding, errors), self.name)


class Lines:
    """Each line, ending in a line feed. One longer than any request comes in pieces, and only the last has that end."""

    def __init__(self, text: TextIO, name: str) -> None:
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
        if _FENCE.fullmatch(piece):
            return "\n"
        # Files that were joined end to end keep their byte-order marks, and DOS exports end in Ctrl-Z.
        return piece.removeprefix("\ufeff") if piece.endswith("\n") else piece.lstrip("\ufeff").rstrip("\x1a") + "\n"

    def put_back(self, pieces: Sequence[str]) -> None:
        self._ahead.extend(reversed(pieces))
        self._ended -= sum(piece.endswith("\n") for piece in pieces)

    def skip_rest_of(self, piece: str) -> None:
        while not piece.endswith("\n"):
            piece = next(self, "\n")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

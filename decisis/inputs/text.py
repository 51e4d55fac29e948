"""A byte stream as lines of text, whatever its encoding and line ends, in bounded memory."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any, BinaryIO, Self

from schemas.errors import UsageError
from schemas.limits import REQUEST_BYTES

LONGEST_PIECE = REQUEST_BYTES + 2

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


class _Rejoined(io.RawIOBase):
    """A stream with the bytes that were taken from its start. A read returns what has arrived so far."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start = start
        self._read = getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._start = self._start or self._read(len(buffer)), b""
        buffer[: len(data)] = data
        return len(data)


class Lines:
    """Each line, ending in a line feed. One longer than any request comes in pieces, and only the last has that end.

    A byte that is not UTF-8 becomes a lone surrogate, so that `as_bytes` gives it back.
    """

    def __init__(self, stream: BinaryIO, name: str) -> None:
        start = stream.read(4)
        for magic, what in _BINARY.items():
            if start.startswith(magic):
                raise UsageError(f"{name} is {what}")
        encoding = json.detect_encoding(start)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        text = io.TextIOWrapper(io.BufferedReader(_Rejoined(start, stream)), encoding, errors)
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

"""A file or a pipe as lines of text."""

import io
from typing import Any, BinaryIO

from schemas.errors import UsageError
from schemas.lines import Lines

START_BYTES = 16 * 1024 * 1024

_BINARY = {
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

    def lines(self, encoding: str) -> Lines:
        """A byte that is no character becomes a lone surrogate, so that `as_bytes` gives it back."""
        errors = "replace" if encoding[4:6] in ("16", "32") else "surrogateescape"
        return Lines(io.TextIOWrapper(io.BufferedReader(self), encoding, errors), self.name)


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

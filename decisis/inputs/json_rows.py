"""Splits JSON text into its requests, without judging them: one object, several, an array of them, or one a line."""

import re
from collections.abc import Iterator

import msgspec

from decisis.inputs.rows import bad_row
from decisis.inputs.text import as_bytes
from schemas.codes import ReasonCode
from schemas.limits import REQUEST_BYTES
from schemas.lines import Lines

_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+(?P<closed>")?|[\[\]{},]|[^\s\[\]{},"]+')
_REQUEST_KEY = re.compile(r'"(?:request_id|facts)"\s*:')
_OPENS_ARRAY = re.compile(r"\s*+\[\s*+(?:\{|\]?\s*+$)")
_validate = msgspec.json.Decoder(msgspec.Raw).decode


def split_json(lines: Lines, *, by_line: bool) -> Iterator[tuple[int, bytes]]:
    """Each value with its first line. A damaged one ends where the next begins, so it takes no other with it.

    Once a line has held a whole object, the text is taken for JSON Lines, as it is from the start with `by_line`.
    """
    scanner = _Scanner()
    for piece in lines:
        if scanner.is_at_rest:
            if piece.isspace():
                continue
            is_row = by_line and piece.strip() != "{" and not _OPENS_ARRAY.match(piece)
            if is_row or _is_object(piece):
                by_line = True
                yield lines.number, _bounded(piece.removesuffix("\n"))
                lines.skip_rest_of(piece)
                continue
        yield from scanner.feed(piece, lines.number)
    yield from scanner.finish(lines.number)


def _is_object(piece: str) -> bool:
    if not (piece.lstrip().startswith("{") and piece.endswith("\n")):
        return False
    try:
        _validate(as_bytes(piece))
    except (ValueError, RecursionError):
        return False
    return True


def _bounded(text: str) -> bytes:
    """One byte past the limit is enough for the parse stage to refuse it, and it still fits in a Kafka message."""
    return as_bytes(text)[: REQUEST_BYTES + 1]


class _Scanner:
    """Follows brackets and strings across lines, and across the pieces of a very long line."""

    def __init__(self) -> None:
        self._in_array = False
        self._line = 0
        """Where the value being read began; 0 between values."""
        self._parts: list[str] = []
        self._size = 0
        self._depth = 0
        self._last = ""
        self._carry = ""
        """Reopens a string that the last piece ended in."""
        self._is_mid_line = False

    @property
    def is_at_rest(self) -> bool:
        return not (self._in_array or self._line or self._is_mid_line)

    def feed(self, piece: str, line: int) -> Iterator[tuple[int, bytes]]:
        if self._line and not self._is_mid_line and self._begins_another(piece):
            yield self._take("")
        text, start = self._carry + piece, len(self._carry)
        self._carry, self._is_mid_line = "", not piece.endswith("\n")
        for token in _TOKEN.finditer(text):
            first = text[token.start()]
            if self._line and not self._depth and self._in_array and first in ",]{":
                yield self._take(text[start : token.start()])
            if not self._line:
                if first == "," or first == ("]" if self._in_array else "["):
                    self._in_array ^= first != ","
                    continue
                self._line, start = line, token.start()
            self._last = first
            if first in "[{":
                self._depth += 1
            elif first in "]}" and self._depth:
                self._depth -= 1
                if not self._depth:
                    yield self._take(text[start : token.end()])
            elif first == '"' and self._is_mid_line and not token["closed"]:
                self._carry = '"' + text[token.end() :]
                break
        if self._line and not (self._depth or self._is_mid_line):
            yield self._take(text[start:])
        elif self._line and self._size <= REQUEST_BYTES:
            self._parts.append(text[start:])
            self._size += len(text) - start

    def finish(self, line: int) -> Iterator[tuple[int, bytes]]:
        if self._line:
            yield self._take("")
        elif self._in_array:
            cause = "The array has no closing bracket, so the file may have been cut short. Export it again."
            yield line, bad_row(line, "", {}, ReasonCode.MALFORMED_INPUT, cause)

    def _begins_another(self, piece: str) -> bool:
        return piece.lstrip().startswith("{") and (self._last not in ":,[" or _REQUEST_KEY.search(piece) is not None)

    def _take(self, rest: str) -> tuple[int, bytes]:
        text = "".join(self._parts) + rest
        found = self._line, _bounded(text if self._size > REQUEST_BYTES else text.rstrip())
        self._line = self._size = self._depth = 0
        self._parts = []
        return found

"""Keeps users' text from moving the cursor, restyling the terminal or turning a line round, whoever prints it."""

import re
import sys
from collections.abc import Iterable
from typing import IO, Any

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069](?<!\r(?=\n))")
"""Control characters, but for tabs and line ends; and the bidirectional embeddings, overrides and isolates."""

_UNSAFE_BEYOND_STYLES = re.compile(f"{_UNSAFE.pattern}(?<![\x1b\r])")


def escaped(text: str, unsafe: re.Pattern[str] = _UNSAFE) -> str:
    """Those that JSON may hold raw get JSON's own escape, so a JSON text keeps its value."""
    return unsafe.sub(lambda found: (r"\x{:02x}" if found[0] < " " else r"\u{:04x}").format(ord(found[0])), text)


def guard_standard_streams() -> None:
    """Text is for people, and is always escaped. Bytes are a file's content, and are escaped only on a terminal."""
    sys.stdout, sys.stderr = (_Guarded(stream) if stream else stream for stream in (sys.stdout, sys.stderr))


class _Escaping:
    def __init__(self, stream: IO[Any], unsafe: re.Pattern[str] = _UNSAFE) -> None:
        self.unescaped = stream
        self._unsafe = unsafe

    def write(self, data: str | bytes) -> int:
        if isinstance(data, str):
            self.unescaped.write(escaped(data, self._unsafe))
        else:
            self.unescaped.write(escaped(str(data, "utf-8", "backslashreplace"), self._unsafe).encode())
        return len(data)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unescaped, name)


class _Guarded(_Escaping):
    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self.buffer = _Escaping(stream.buffer) if stream.isatty() else stream.buffer
        # Rich writes here instead, so that its own styles pass. `output.console`, and Typer, escape what they style.
        self.rich_proxied_file = _Escaping(stream, _UNSAFE_BEYOND_STYLES)

"""Reads TOML, as every settings file and every part of a pack is read."""

import re
from codecs import BOM_UTF8
from typing import Any

_KEY_PARTS = 32
_DEEP_KEY = rb"""(?m)(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){%d}""" % _KEY_PARTS
"""The time and memory that `tomllib` takes grow with the square of a key's parts."""
_SLIPS = {
    "^```": "take out the lines of ``` around it",
    "\r": "save it with LF or CRLF line ends",
    "\xa0": "that line has a no-break space, so type it again",
    "= *[\u2018\u201c]": "that line has curly quotes, so type straight ones",
    r'"[A-Za-z]:\\': "write a Windows path in single quotes",
}


class NotToml(ValueError):
    """Its text completes the sentence "The file is ..."."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def parse_toml(source: bytes) -> dict[str, Any]:
    """UTF-8, with or without the mark that Windows puts first."""
    import tomllib

    if deep := re.search(_DEEP_KEY, source := source.removeprefix(BOM_UTF8)):
        line = source.count(b"\n", 0, deep.end()) + 1
        raise NotToml(f"too deep: a key at line {line} has more than {_KEY_PARTS} parts; shorten it", line)
    try:
        return tomllib.loads(source.decode())
    except UnicodeDecodeError:
        raise NotToml("not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        last = source.rstrip().count(b"\n") + 1 if "end of document" in str(error) else 1
        line = int(place[1]) if place else last
        text = b"".join(source.split(b"\n")[line - 1 : line]).decode().removesuffix("\r")
        hint = next((f"; {fix}" for signs, fix in _SLIPS.items() if re.search(signs, text)), "")
        raise NotToml(f"not TOML: {error}{hint}", line) from None

"""Reads TOML, as every settings file and every part of a pack is read."""

import re
from typing import Any


class NotToml(ValueError):
    """Its text completes the sentence "The file is ..."."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def parse_toml(source: bytes) -> dict[str, Any]:
    """UTF-8, with or without the mark that Windows puts first."""
    import tomllib

    try:
        return tomllib.loads(source.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise NotToml("not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        last = source.rstrip().count(b"\n") + 1 if "end of document" in str(error) else 1
        raise NotToml(f"not TOML: {error}", int(place[1]) if place else last) from None

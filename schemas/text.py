"""The bytes of a file that a person saved, as text. JSON is not read here: it must be Unicode, so damage is refused."""

import re

_USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
_GARBLED = re.compile("[^\0-\x7f]{4}|\xc3[\xa0-\xbf]|\xe2\u20ac")
"""What another encoding, or UTF-8 with a damaged byte, looks like when it is read as Windows-1252."""


def encoding_of(data: bytes, *, declared: bool = False) -> str:
    """Unicode or Windows-1252; or, for a page that has `declared` its encoding, any.

    Plain ASCII does not wait for chardet's import. Bytes that chardet takes for no text are left to fail as UTF-8.
    """
    if data.isascii() and b"\0" not in data and not declared:
        return "ascii"
    import chardet

    among = None if declared else _USUAL
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, prefer_superset=True)
    return found["encoding"] or "utf-8"


def decode(data: bytes, *, declared: bool = False) -> str:
    """Raises `UnicodeDecodeError`, also for text that came out garbled."""
    text = data.decode(encoding := encoding_of(data, declared=declared))
    if encoding == "Windows-1252" and (garbled := _GARBLED.search(text)):
        raise UnicodeDecodeError(encoding, data, *garbled.span(), "this is another encoding, or damaged UTF-8")
    return text

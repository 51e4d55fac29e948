"""The bytes of a file that a person saved, as text. JSON is not read here: it must be Unicode, so damage is refused."""

from json import detect_encoding

_OF_PROSE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030", "big5hkscs")


def table_encoding(data: bytes) -> str:
    """Unicode if the bytes are valid as that, or else Windows-1252. Raises `UnicodeError` if they are neither.

    The sample that is scored is one character, since a table has too few words to be judged by how it looks.
    """
    from charset_normalizer import from_bytes

    among = [detect_encoding(data).removesuffix("-sig"), "cp1252"]
    for match in from_bytes(data, steps=1, chunk_size=1, threshold=9, cp_isolation=among, preemptive_behaviour=False):
        return match.encoding
    raise UnicodeError("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")


def decode_prose(data: bytes, *, declared: bool = False) -> str:
    """A page that has `declared` its encoding may be in any. Raises `UnicodeError`.

    chardet tells Chinese encodings from Windows-1252, but takes 0.1 s to load, which a pack's tables cannot afford.
    """
    import chardet

    among = None if declared else _OF_PROSE
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, prefer_superset=True)
    return data.decode(found["encoding"] or "utf-8")

"""The bytes of a file that a person saved, as text. JSON is not read here: it must be Unicode, so damage is refused."""

from json import detect_encoding


def encoding_of(data: bytes, legacy: str = "cp1252") -> str:
    """Unicode if the bytes are valid as that, or else `legacy`. Raises `UnicodeError` if they are neither.

    The sample that is scored is one character, since a score of how the text looks misjudges short tables.
    """
    from charset_normalizer import from_bytes

    among = [detect_encoding(data).removesuffix("-sig"), legacy]
    for match in from_bytes(data, steps=1, chunk_size=1, threshold=9, cp_isolation=among, preemptive_behaviour=False):
        return match.encoding
    raise UnicodeError("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")


def decode(data: bytes, legacy: str = "cp1252") -> str:
    """Raises `UnicodeError`."""
    return data.decode(encoding_of(data, legacy)).removeprefix("\ufeff")

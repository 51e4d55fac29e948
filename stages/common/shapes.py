"""Replies from one template differ only in their digits, so what does not depend on those is worked out once."""

REMEMBERED_CHARS = 4000
"""A longer text is not worth its place in a cache."""

_DIGITS = bytes.maketrans(b"123456789", b"000000000")


def shape_of(text: str) -> bytes:
    """In UTF-8, with every digit a zero."""
    return text.encode(errors="surrogatepass").translate(_DIGITS)

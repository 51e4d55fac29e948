"""People's names for things: compared loosely, and shown safely."""


def loose(name: str) -> str:
    """A name without its case, spaces and punctuation: `Household Size` and `household_size` give the same."""
    return "".join(filter(str.isalnum, name.casefold()))


def clipped(text: str, length: int = 60) -> str:
    """Someone's text, short and printable enough for a message."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:length])
    return shown + "..." if len(text) > length else shown

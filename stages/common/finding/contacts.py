"""The agency's own telephone numbers and e-mail addresses: those that its packs, passages and settings give."""

import re
from functools import lru_cache

from schemas.tenant import Identifier
from stages.common.finding.context import PERSONAL, Number
from stages.common.finding.identifiers import FINDERS
from stages.common.finding.views import views
from stages.common.shapes import REMEMBERED_CHARS, shape_of

CONTACTS: tuple[Identifier, ...] = ("email", "phone")

_BARE = re.compile(rb"(?<![\d.])(?:[2-9]\d\d[2-9]\d{6}|[2-9]\d\d-\d{4})(?![\d-])")
"""A table of offices may hold these, far from the words that make them telephone numbers in a reply."""
_CLUE = re.compile(rb"(?i)@|%00|[\[({](?:at|dot)| dot |\d(?:[^a-z\d]*+\d){6}")
"""The shape of every contact has one: a spelling of `@` or of a dot, or seven digits with no word between them."""


def key_of(contact: bytes) -> str:
    """The same for each spelling of a contact, as it stands in a normalised copy."""
    text = contact.decode().lower()
    return text if re.search("[a-z@]", text) else re.sub(r"\D", "", text)[-10:]


def may_hold_contacts(text: str) -> bool:
    """Much quicker than `contacts_in`, which finds none if this is false."""
    return len(text) > REMEMBERED_CHARS or _has_clue(shape_of(text))


@lru_cache(maxsize=4096)
def _has_clue(shape: bytes) -> bool:
    if b"&" in shape:  # the digits of an entity matter, and they are gone
        return True
    seen = views(shape.decode(errors="surrogatepass"))
    return any(_CLUE.search(shape_of(view.copy.decode())) for view in seen)


def contacts_in(text: str, *, every: bool = False) -> frozenset[str]:
    """Their keys. Short of `every`, one that the text calls a person's, as in `her phone is`, is left out."""
    return frozenset(
        key_of(view.copy[start:end])
        for view in views(text)
        for spans in (
            *(FINDERS[kind].spans(view.copy) for kind in CONTACTS),
            map(re.Match.span, _BARE.finditer(view.copy)),
        )
        for start, end in spans
        if every or not Number(view.copy, start, end).is_called(PERSONAL)
    )

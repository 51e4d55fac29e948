"""E-mail addresses, in any script, and as people write them to hide from robots: `ann [at] example [dot] org`."""

import re
from collections.abc import Iterator
from functools import cache

from stages.common.finding.context import FILE_TYPES
from stages.common.finding.finders import Finder
from stages.common.finding.views import UNSPACED, Span

_WORD_AT = r"[\[({]at[\])}]"
_WORD_DOT = r" ?[\[({]dot[\])}] ?| dot "
_NOT_NAMES = frozenset(("us", "me", "it", "them", "online", "apply", "available", "website", "site", "visit", "form"))
"""Before `@` or `at` with spaces round it, these lead up to a web site."""
_LEADS_UP = "箱件址信至到是为给系询找和或及"
"""Chinese has no spaces, so an address is taken to start after the last of these."""
_JOINED = re.compile(r"[._+-][\w.+-]*", re.ASCII)
_LONGEST_NAME = 4
"""In Chinese characters, of one that stands before the Latin part of an address."""


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """From the `@` to the end, and from the `@` backwards to the start."""
    at = rf"@ ?| @ | ?{_WORD_AT} ?|%40| at (?=[\w-]{{1,63}}(?:{_WORD_DOT}))"
    dot, letter = rf"(?:\.|。(?=(?:com|org|net|gov|edu|cn)(?![a-z]))|{_WORD_DOT})", rf"[^\W\d_{UNSPACED}]"
    label = rf"(?:[^\W{UNSPACED}]|-){{1,63}}+|[\w-]{{1,20}}+"
    end = rf"(?P<end>xn--[a-z0-9]++|{letter}{{2,63}}+|中国|公司|网络|香港|台湾)"
    domain = rf"(?:{label}){dot}(?:(?:[^\W{UNSPACED}]|-){{1,63}}+{dot}){{0,8}}{end}"
    character = rf"[^\W{UNSPACED}]|[.%+&#!$'\u0900-\u0dff-]"  # with the vowel signs of India's scripts
    name = rf'"[^"@\n]{{1,64}}"|(?:{character}| (?=tod )|(?<=tod) )*+(?P<unspaced>[{UNSPACED}]*+)'
    return re.compile(rf"(?=[@ \[({{%])(?P<at>{at}){domain}", re.IGNORECASE), re.compile(name)


class Emails(Finder):
    def __init__(self) -> None:
        super().__init__(f"(?i)@|%40|{_WORD_AT}|{_WORD_DOT}".encode())

    def spans(self, copy: bytes) -> Iterator[Span]:
        text = copy.decode()
        position = offset = 0
        for domain in _patterns()[0].finditer(text):
            name = _name(text[position : domain.start()])
            start = offset + len(text[position : domain.start() - len(name)].encode())
            offset += len(text[position : domain.end()].encode())
            position = domain.end()
            is_site = " " in domain["at"] and name.lower() in _NOT_NAMES
            if name and not is_site and not re.fullmatch(FILE_TYPES, domain["end"].lower()):
                yield start, offset


def _name(before: str) -> str:
    """The end of the text that belongs to the address."""
    match = _patterns()[1].match(before[::-1])
    assert match
    name, unspaced = match[0], match["unspaced"] or ""
    latin = name[: len(name) - len(unspaced)]
    own = re.split(f"[{_LEADS_UP}]", unspaced, maxsplit=1)[0]
    if latin and len(own) > _LONGEST_NAME:
        own = ""
    elif own == unspaced and (more := _JOINED.match(before[::-1], match.end())):
        own += more[0]
    return (latin + own or unspaced)[::-1].lstrip(".'-&#!$")

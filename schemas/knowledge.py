"""Passages of the knowledge base, and questions put to it."""

from datetime import date
from functools import lru_cache
from typing import Literal

from msgspec import Struct

Authority = Literal["statute", "regulation", "guidance", "other"]
"""From the highest rank to the lowest."""


@lru_cache(maxsize=256)
def language_of(locale: str) -> str:
    """`es` for `es-MX` or `ES_us`."""
    return locale.replace("_", "-").partition("-")[0].lower()


class Passage(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    id: str
    title: str
    text: str
    citation: str = ""
    language: str = "en"
    tenant: str | None = None
    """`None` is every tenant."""
    program: str | None = None
    rule_ids: tuple[str, ...] = ()
    """The rules that it explains."""
    effective: date | None = None
    end: date | None = None
    """The last day in force."""
    authority: Authority = "other"
    questions: tuple[str, ...] = ()
    """Other ways of asking what it answers. They are searched, and never shown."""
    keywords: tuple[str, ...] = ()
    """Words for what it covers, which its text may lack. They too are searched, and never shown."""
    refers: bool = False
    """It is no answer, but says where to ask about its subject."""
    figures: tuple[str, ...] = ()
    """The placeholders in its text that its program's rules fill in."""
    state_text: str = ""
    """What it says in place of `text`, with that state's figures, if the question names a state."""

    def in_force(self, on: date) -> bool:
        return (self.effective is None or self.effective <= on) and (self.end is None or on <= self.end)

    def is_of(self, program: str | None) -> bool:
        return program is None or self.program is None or self.program == program


class Document(Struct, frozen=True, tag_field="format", tag="passages/1"):
    """What `kb add` stores. It replaces the tenant's earlier document of this name; with no passages, removes it."""

    name: str
    tenant: str | None
    passages: tuple[Passage, ...]


class Query(Struct, frozen=True):
    text: str
    tenant: str
    language: str
    on: date
    program: str | None = None
    rule_ids: tuple[str, ...] = ()
    """For a decision, the deciding rules, the weightiest first. Passages that explain them come first."""
    ruleset_hash: str | None = None
    """For a decision, the pinned rule set, whose passages are searched in place of the live one's."""
    days: tuple[tuple[str, date], ...] = ()
    """The programs in whose time zone it is another day than `on`."""

    def day_of(self, passage: Passage) -> date:
        return next((day for program, day in self.days if program == passage.program), self.on)

    def admits(self, passage: Passage) -> bool:
        return passage.in_force(self.day_of(passage))


class Hit(Struct, frozen=True):
    passage: Passage
    score: float
    """From 0 to 1. A passage that explains a deciding rule has 1."""

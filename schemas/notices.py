"""A written notice before it has a format, and the agency's part of it. `docs/notices.md` describes both."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import MaxLen
from msgspec import Struct

Style = Literal["text", "key", "item", "row", "total"]

Wording = Annotated[str, MaxLen(2000)] | dict[str, Annotated[str, MaxLen(2000)]]
"""One text for every language, or one for each. A blank one is not set."""


@dataclass(frozen=True)
class Letterhead:
    agency: Wording = ""
    office: Wording = ""
    address: Wording = ""
    phone: Wording = ""
    """It must be toll-free, or take collect calls."""
    contact: Wording = ""
    """The person or unit to ask for."""
    hearing_address: Wording = ""
    hearing_phone: Wording = ""
    legal_help: Wording = ""
    """Where free legal help can be had, or `none`."""
    texts: dict[str, Wording] = field(default_factory=dict)
    """What one program's notices need of the agency, by the names that its pack gives."""
    fonts: tuple[str, ...] = ()
    """Folders of fonts, for characters that the built-in font lacks."""


class Entry(Struct, frozen=True):
    """A paragraph or an item of a list, which has one cell, or a table's row."""

    line: str
    """The template's line, such as `hearing.right`."""
    style: Style
    cells: list[str]


class Block(Struct, frozen=True):
    """A paragraph, a list or a table. A table's first row holds its headings."""

    kind: Literal["text", "key", "list", "table"]
    entries: list[Entry]


class Section(Struct, frozen=True):
    name: str
    heading: str
    blocks: list[Block]


class WrittenNotice(Struct, frozen=True):
    kind: str
    person: str
    """The id of the person whom it is about, if the program decides for each."""
    language: str
    date: str
    title: str
    frame: dict[str, list[str]]
    """The lines of `letterhead`, `addressee`, `reference` and `footer`."""
    sections: list[Section]


class NoticeRefused(Exception):
    """No lawful notice can be written. The message names what is lacking, and the fix."""

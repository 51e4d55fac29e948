"""A written notice before it has a format, which `docs/notices.md` describes."""

from typing import Literal

from msgspec import Struct

Style = Literal["text", "key", "item", "row", "total"]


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

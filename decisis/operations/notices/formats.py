"""Notices as plain text, HTML or a tagged PDF. The same notices always give the same bytes."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from infra.local import software
from rules.tools.html import render
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.notices import Block, NoticeRefused, WrittenNotice

if TYPE_CHECKING:
    from typst import Compiler

Format = Literal["txt", "html", "pdf"]
FORMATS: tuple[Format, ...] = ("txt", "html", "pdf")
MEDIA_TYPES: dict[Format, str] = {"pdf": "application/pdf", "html": "text/html", "txt": "text/plain"}

_WIDTH = 78


def formatted(notices: Sequence[WrittenNotice], form: Format, fonts: tuple[str, ...], say: software.Say) -> bytes:
    """Each notice starts a page. `say` is told if the PDF library must first be downloaded."""
    if form == "txt":
        return "\f\n".join("\n\n".join(_paragraphs(notice)) + "\n" for notice in notices).encode()
    if form == "html":
        return render(Path(__file__).with_name("letter.html"), language=notices[0].language, notices=notices).encode()
    software.add_typst(say)
    from typst import TypstError

    try:
        pdf = _compiler(fonts).compile(sys_inputs={"notices": dumps(notices).decode()}, pdf_standards=["ua-1"])
    except TypstError as error:
        raise NoticeRefused(
            f"It cannot be written as a PDF ({error.message.splitlines()[0]}). If a font lacks a character, name a "
            "folder with one that has it in letterhead.fonts. HTML and text need no font."
        ) from None
    assert isinstance(pdf, bytes)
    return pdf


@cache
def _compiler(fonts: tuple[str, ...]) -> "Compiler":
    """The machine's own fonts are not used, since another machine would then give other bytes."""
    from typst import Compiler, Fonts

    if absent := [folder for folder in fonts if not Path(folder).is_dir()]:
        raise UsageError(f"letterhead.fonts names {absent[0]}, which is not a folder. Correct the tenants file.")
    layout = Path(__file__).with_name("letter.typ")
    return Compiler(layout, root=layout.parent, font_paths=Fonts(include_system_fonts=False, font_paths=list(fonts)))


def _paragraphs(notice: WrittenNotice) -> Iterator[str]:
    yield from ("\n".join(lines) for name in ("letterhead", "addressee", "reference") if (lines := notice.frame[name]))
    yield _underlined(notice.title, "=")
    for section in notice.sections:
        if section.heading:
            yield _underlined(section.heading, "-")
        for block in section.blocks:
            if block.kind == "table":
                yield _table(block)
            elif block.kind == "list":
                yield "\n".join(_filled(entry.cells[0], "  * ", "    ") for entry in block.entries)
            else:
                yield from (_filled(entry.cells[0]) for entry in block.entries)
    yield from notice.frame["footer"]


def _filled(text: str, first: str = "", rest: str = "", width: int = _WIDTH) -> str:
    return textwrap.fill(
        text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _underlined(text: str, mark: str) -> str:
    return f"{_filled(text)}\n{mark * min(len(text), _WIDTH)}"


def _table(block: Block) -> str:
    """A long heading or label is folded. Each row's figures stand on its last line."""
    rows = [entry.cells for entry in block.entries]
    widths = [max(14, *(len(row[column]) for row in rows[1:])) for column in range(1, len(rows[0]))]
    widths.insert(0, max(_WIDTH - sum(widths) - 2 * len(widths), 20))
    lines = []
    for number, row in enumerate(rows):
        cells = [_filled(cell, width=width).split("\n") for cell, width in zip(row, widths, strict=True)]
        height = max(map(len, cells))
        for label, *figures in zip(*([""] * (height - len(cell)) + cell for cell in cells), strict=True):
            lines.append("  ".join([label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip())
        if number == 0:
            lines.append("  ".join("-" * width for width in widths))
    return "\n".join(lines)

"""A PDF as HTML. It holds only letters in places, so its headings, steps, tables and notes are told by their look."""

import io
import logging
import re
from collections import Counter
from dataclasses import dataclass, field
from html import escape

import pypdf

from decisis.inputs.documents.pages import item, with_items
from decisis.inputs.documents.pdf.drawing import Box, Drawing, Pages
from decisis.inputs.documents.pdf.lines import LABEL, Line, Piece, cell, lines_of
from decisis.inputs.documents.sections import Budget, TooMuchWork

MOST_PAGES = 2000

_STREAM_BYTES = 8 * 1024 * 1024
_MARGIN = 0.09
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:p[aá]g(?:e|ina)?\W*)?#(?: ?(?:of|de|/) ?#)?\W*")
_CONTENTS = re.compile(r"(?:\. ?){6}\d{1,4}$")
_STOPS = (*".:!?\u3002\uff1a\uff01\uff1f",)
_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def to_html(data: bytes) -> str:
    """Raises `ValueError`."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it mends
    try:
        with pypdf.apply_configuration(
            zlib_maximum_output_length=_STREAM_BYTES, lzw_maximum_output_length=_STREAM_BYTES
        ):
            pages, fault = _read(pypdf.PdfReader(io.BytesIO(data)), Budget(len(data)))
    except TooMuchWork:
        raise
    except pypdf.errors.FileNotDecryptedError:
        fault = "it is encrypted; save a copy with no password"
    except pypdf.errors.LimitReachedError:
        fault = "a part of it is too large to unpack; add it in parts, or as .docx"
    except Exception:  # pypdf lets through whatever a damaged object raises
        fault = "it is not a sound PDF; save it again, or add the document that it was made from"
    if fault:
        raise ValueError(fault)
    return with_items(_Flow(_without_running_text(pages)).html())


def _read(reader: pypdf.PdfReader, budget: Budget) -> tuple[list[tuple[Box, list[Line]]], str]:
    """Each page, and why the file cannot be used, if it cannot."""
    if len(reader.pages) > MOST_PAGES:
        return [], f"it has more than {MOST_PAGES:,} pages; add it in parts"
    drawn, pages, scans = Pages(budget), [], []
    for number, page in enumerate(reader.pages, 1):
        lines = lines_of(drawing := drawn.drawing(page), budget)
        text = "".join(letter.text for letter in drawing.letters + drawing.unseen)
        if len(re.findall("[\0-\x08\x0e-\x1f\ufffd]", text)) > 5 + len(text) / 10:
            return (
                [],
                f"the fonts of page {number} do not say which letters they draw; run OCR on it, or add it as .docx",
            )
        scans += [number] if len(text) < 40 and _is_picture(drawing) else []
        pages.append((drawing.page, lines))
    if scans and (len(pages) < 3 or set(scans) - {1, len(pages)}):  # a cover may be a picture
        return [], f"page {scans[-1]} is a scan or a picture, with no text; run OCR on the file, or take the page out"
    return pages, ""


def _is_picture(drawing: Drawing) -> bool:
    def area(box: Box) -> float:
        return (box.right - box.left) * (box.top - box.bottom)

    return sum(map(area, drawing.pictures)) > 0.5 * area(drawing.page)


def _without_running_text(pages: list[tuple[Box, list[Line]]]) -> list[list[Line]]:
    """That is a page's number, and a line that is in the same place in the margin of other pages."""

    def margin(page: Box, line: Line) -> tuple[str, int] | None:
        height = (line.pieces[0].y - page.bottom) / ((page.top - page.bottom) or 1)
        is_inside = line.rows or _MARGIN < height < 1 - _MARGIN
        return None if is_inside else (re.sub(r"(?<![$\d,.])\d+", "#", line.text), round(height * 100))

    def is_running(place: tuple[str, int] | None) -> bool:
        return place is not None and (times[place] > 1 or _PAGE_NUMBER.fullmatch(place[0]) is not None)

    times = Counter(place for page, lines in pages for place in {margin(page, line) for line in lines})
    return [[line for line in lines if not is_running(margin(page, line))] for page, lines in pages]


@dataclass
class _Block:
    tag: str
    last: Piece
    parts: list[str] = field(default_factory=list)
    """The HTML of its lines or, for a table, of its rows."""
    is_item: bool = False


class _Flow:
    """Joins lines into paragraphs and tables, also from one page or column to the next."""

    def __init__(self, pages: list[list[Line]]) -> None:
        self._pages = pages
        pieces = [piece for lines in pages for line in lines if not line.rows for piece in line.pieces]
        sizes: Counter[float] = Counter()
        for piece in pieces:
            sizes[piece.size] += len(piece.text) * (1 + 3 * piece.text.endswith(_STOPS))
        self._size = max(sizes, key=sizes.__getitem__, default=0)
        self._larger = sorted((size for size in sizes if size > 1.08 * self._size), reverse=True)[:5]
        self._words = Counter(word for piece in pieces for word in re.findall(r"\w+", piece.text.lower()))
        self._blocks: list[_Block] = []
        self._open: _Block | None = None
        """The last block that is not a footnote."""

    def html(self) -> str:
        for lines in self._pages:
            self._page(lines)
        return "".join(f"<{block.tag}>{''.join(block.parts)}</{block.tag}>" for block in self._blocks)

    def _page(self, lines: list[Line]) -> None:
        marks: set[str] = set()
        note: _Block | None = None
        at = 0
        while at < len(lines):
            line, end = lines[at], at + 1
            while len(line.pieces) > 1 and end < len(lines) and len(lines[end].pieces) > 1:
                end += 1
            first, html = line.pieces[0], " ".join(piece.html for piece in line.pieces)
            mark = re.match(r"(?:<[^>]*>)*(\d{1,3}(?!\d)|[*\u2020]+)(?:</\w+>)*[.)]? ?", html)
            if line.rows or end > at + 1:
                rows = line.rows or _aligned(lines[at:end])
                self._table(["".join(row) for row in rows], first, at == 0)
            elif mark and mark[1] in marks and (first.size < self._size or "<sup>" in mark[0]):
                self._blocks.append(note := _Block("p", first, [f"<sup>{mark[1]}</sup> ", html[mark.end() :]]))
            elif note and first.size == note.last.size and 0 < note.last.y - first.y < 1.5 * first.size:
                self._go_on(note, html, first)
            elif not _CONTENTS.search(line.text):
                self._text(line, html)
            written = [piece.html for each in lines[at:end] for piece in each.pieces] + [*map(str, line.rows)]
            marks.update(re.findall(r"<sup>([^<]*)</sup>", "".join(written)))
            at = end

    def _table(self, rows: list[str], first: Piece, opens_page: bool) -> None:
        def width(row: str) -> int:
            return sum(map(int, re.findall(r'<td colspan="(\d+)', row)))

        rows, last = [f"<tr>{row}</tr>" for row in rows], self._open
        is_new = rows[0] != last.parts[0] and "<b>" in rows[0] if last else True
        if opens_page and last and last.tag == "table" and width(last.parts[0]) == width(rows[0]) and not is_new:
            last.parts += rows[rows[0] == last.parts[0] :]
            return
        self._add(_Block("table", first, rows))

    def _text(self, line: Line, html: str) -> None:
        piece, last = line.pieces[0], self._open
        label, _, rest = line.text.partition(" ")
        is_item = bool(rest and LABEL.fullmatch(label))
        is_short = len(line.text) < 90 and not line.text.endswith((".", ",", ";", ":"))
        tag = "p"
        if piece.size in self._larger and not line.text.endswith("."):
            tag = f"h{self._larger.index(piece.size) + 1}"
        elif piece.bold and is_short and not is_item and "$" not in line.text:
            tag = "h6"
        if last and last.tag != "table" and abs(last.last.size - piece.size) < 0.6:
            is_below = 0 < last.last.y - piece.y < 1.45 * piece.size
            is_unfinished = last.tag == "p" and not last.last.text.endswith(_STOPS)
            is_cut = is_unfinished and len(last.last.text) > 30 and not last.is_item and is_below
            goes_on = is_unfinished and (piece.text[0].islower() or is_cut or (len(last.last.text) > 60 and tag == "p"))
            is_outdented = last.is_item and len(last.parts) > 1 and piece.left < last.last.left - 3
            is_same = is_below and tag == last.tag and not is_outdented
            if last.is_item and len(last.last.text) < 50 and abs(piece.left - last.last.left) < 3:
                is_same = False
            if (is_same or goes_on) and (
                not is_item or (is_cut and label[0].isdigit() and label[:2] not in ("1.", "1)"))
            ):
                self._go_on(last, html, piece)
                return
        if is_item and tag == "p" and html.startswith(escape(label)):
            html = item(label if label[-1] in ".)" else "-") + html.removeprefix(escape(label))
        self._add(_Block(tag, piece, [html], is_item))

    def _add(self, block: _Block) -> None:
        self._blocks.append(block)
        self._open = block

    def _go_on(self, block: _Block, html: str, piece: Piece) -> None:
        """A word that was broken at the line's end loses its hyphen unless it seems to be two words."""
        before = block.parts.pop()
        ending, opening = re.search(r'href="([^"]*)">(?:(?!<a ).)*</a>$', before), re.match(r'<a href="([^"]*)">', html)
        if ending and opening and ending[1] == opening[1]:
            before, html = before.removesuffix("</a>"), html[opening.end() :]
        broken, rest = re.search(r"(\w{1,40})[-\xad]$", before[-41:]), re.match(r"\w+", html)
        if broken and rest and (before[-1] == "\xad" or self._is_one_word(broken[1], rest[0])):
            before = before[:-1]
        elif not (broken or _CHINESE.match(before[-1:])):
            before += " "
        block.parts += [before, html]
        block.last = piece

    def _is_one_word(self, start: str, rest: str) -> bool:
        are_words = self._words[start.lower()] > 1 or self._words[rest.lower()] > 1
        return (start + rest).isalpha() and rest.islower() and ((start + rest).lower() in self._words or not are_words)


def _aligned(lines: list[Line]) -> list[list[str]]:
    """A table with no lines. Its columns are where the pieces of its fullest rows stand."""
    most = max(len(line.pieces) for line in lines)
    full = [line.pieces for line in lines if len(line.pieces) == most]
    spans = [(min(p.left for p in column), max(p.right for p in column)) for column in zip(*full, strict=True)]
    rows = []
    for line in lines:
        cells: list[list[Piece]] = [[] for _ in spans]
        for at, piece in enumerate(line.pieces):
            shared = [min(piece.right, right) - max(piece.left, left) for left, right in spans[:50]]
            cells[at if len(line.pieces) == most else shared.index(max(shared))].append(piece)
        rows.append([*map(cell, cells)])
    return rows

"""A table as rows that can each be read alone: `County: Albany; People: 2; Pass: $65`."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from decisis.inputs.documents.marks import text_of
from decisis.inputs.documents.sections import Budget, Paragraph, ended
from decisis.inputs.documents.styles import Element

ROW_CHARS = 600
"""A longer row is written as several, each of which starts with its first cell."""
EMPTY = "\u2014"

_CAUSE = "its tables, with their merged cells and headings written out in each row,"
_FIGURE = re.compile(r"[$\u20ac\xa3\xa5] ?\d.{0,20}|\d[\d,.]*%")
_PAGE_PARTS = "|".join(f"{depth}{tag}" for depth in ("", "*/") for tag in ("table", "h1", "h2", "h3"))


@dataclass(frozen=True, eq=False)
class _Cell:
    text: str
    heads: bool
    bold: bool
    columns: range
    last_row: int


def rows_of(table: Element) -> list[Element]:
    rows = (row for row in table.iter("tr") if next(row.iterancestors("table")) is table)
    return sorted(rows, key=lambda row: {"thead": 0, "tfoot": 2}.get(_group(row).tag, 1))


def cells_of(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


def is_layout(table: Element, rows: list[Element]) -> bool:
    """Whether it only places the parts of a page."""
    cells = [cell for row in rows for cell in cells_of(row)]
    if table.get("role") in ("presentation", "none"):
        return True
    if any(cell.tag == "th" for cell in cells) or table.find("thead") is not None:
        return False
    return all(len(cells_of(row)) < 2 for row in rows) or any(cell.xpath(_PAGE_PARTS) for cell in cells)


def written(rows: list[Element], caption: str, read: Callable[[Element], str], budget: Budget) -> Iterator[Paragraph]:
    grid = _grid(rows, read, budget)
    width = max(map(len, grid), default=0)
    headings: list[list[_Cell | None]] = []
    labels: list[str] = []
    group = first = ""
    for row in grid:
        cells = list(dict.fromkeys(cell for cell in row if cell))
        if not any(cell.text for cell in cells):
            continue
        is_figure = not cells[0].heads and _FIGURE.fullmatch(cells[0].text)
        if len(cells) == 1 and len(row) == width > 1 and all(row) and not is_figure:
            group = cells[0].text  # it names the rows that follow, or is a note
            yield Paragraph(group if row is grid[-1] else ended(group, ":" if cells[0].heads else "."), caption)
        elif all(c.heads or not c.text or (c.bold and not (labels or headings or first)) for c in cells):
            headings.append(row)
        else:
            if headings:
                labels, headings = _labels(headings, labels, width, budget), []
            lead = " ".join(ended(text) for text in (caption, group, first) if text)
            for text in _row(row, labels):
                budget.spend(len(text) + len(lead), _CAUSE)
                yield Paragraph(f"- {text}", lead, joined=True)
                # A first row that is not marked as headings may be them all the same.
                first = first or ("" if labels or row[0] is None or row[0].heads else text[:ROW_CHARS])
    for row in headings:  # no row follows them, so they are rows
        for text in _row(row, labels):
            budget.spend(len(text), _CAUSE)
            yield Paragraph(f"- {text}", caption, joined=True)


def _group(row: Element) -> Element:
    return next(row.iterancestors("thead", "tbody", "tfoot", "table"))


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*\+?(\d{1,9})", cell.get(name, ""))
    return int(digits[1]) if digits else 1


def _grid(rows: list[Element], read: Callable[[Element], str], budget: Budget) -> list[list[_Cell | None]]:
    """A merged cell stands in each place that it covers. A column in which no cell starts is left out."""
    placed: list[list[_Cell]] = []
    for group, members in groupby(rows, _group):
        above: list[_Cell] = []
        for row in members:
            above = [cell for cell in reversed(above) if cell.last_row >= len(placed)]
            budget.spend(4 * len(above), _CAUSE)
            line: list[_Cell] = []
            column = 0
            for element in cells_of(row):
                while above and above[-1].columns.start <= column:
                    line.append(above.pop())
                    column = max(column, line[-1].columns.stop)
                columns = range(column, column + max(_span(element, "colspan"), 1))
                last_row = len(placed) + (_span(element, "rowspan") or len(rows)) - 1
                heads = group.tag == "thead" or element.tag == "th"
                strong = next(element.iter("b", "strong"), None) if not placed else None
                bold = strong is not None and text_of(strong) == text_of(element)
                line.append(_Cell(read(element), heads, bold, columns, last_row))
                column = columns.stop
            above = [*line, *reversed(above)]
            placed.append(above)
    starts = sorted({cell.columns.start for line in placed for cell in line})
    grid: list[list[_Cell | None]] = []
    for line in placed:
        places: list[_Cell | None] = []
        for cell in line:
            start, stop = bisect_left(starts, cell.columns.start), bisect_left(starts, cell.columns.stop)
            budget.spend((stop - min(start, len(places))) * (4 + len(cell.text) // 8), _CAUSE)
            places += [None] * (start - len(places))
            places += [cell] * (stop - len(places))
        grid.append(places)
    return grid


def _labels(headings: list[list[_Cell | None]], earlier: list[str], width: int, budget: Budget) -> list[str]:
    """Of each column, from the top down. A later row of headings that leaves a column empty keeps its label."""
    budget.spend(4 * width * len(headings), _CAUSE)
    labels = []
    for column in range(width):
        cells = (row[column] for row in headings if column < len(row))
        own = ", ".join(dict.fromkeys(cell.text.rstrip(":") for cell in cells if cell and cell.text))
        budget.spend(len(own), _CAUSE)
        labels.append(own or (earlier[column] if earlier else ""))
    return labels


def _row(row: list[_Cell | None], labels: list[str]) -> Iterator[str]:
    if labels:
        places = dict.fromkeys(zip(labels, row, strict=False))
        texts = (f"{label}: {cell.text}" if label else cell.text for label, cell in places if cell and cell.text)
    elif len(row) == 2 and row[0] and row[1] and row[0].heads:
        texts = (text for text in [f"{ended(row[0].text, ':')} {row[1].text or EMPTY}"])
    else:
        texts = (cell.text if cell and cell.text else EMPTY for cell in row)
    line = opening = next(texts)
    for text in texts:
        if labels and len(line) + len(text) > ROW_CHARS and len(opening) < ROW_CHARS / 2 and line != opening:
            yield line
            line = opening
        line += f"; {text}" if labels else f" | {text}"
    yield line

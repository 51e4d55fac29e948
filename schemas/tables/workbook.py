"""An Excel workbook as a table. Each cell becomes the text of its value, whatever format shows it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import cache, partial
from itertools import chain, islice, repeat
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from schemas.archives import TooLarge, open_archive
from schemas.limits import WORKBOOK_CELLS
from schemas.names import clipped
from schemas.tables.cells import EXCEL_DIGITS, UNCALCULATED
from schemas.tables.table import ROWS_ABOVE_HEADER, IsHeader, Row, Table, Unreadable, header_among, no_header

_FORMULA = re.compile(rb"<(?:\w{1,9}:)?f[ >]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_PADDED = re.compile(r"0[0\\ -]*0")
"""A format for codes, such as `00000` for a ZIP code."""
_CHARACTERS_IN_A_CELL = 20


def read_workbook(data: bytes, is_header: IsHeader) -> Table:
    """All of it is read at once, so that a fault comes before any row is used. Raises `Unreadable`."""
    if not data.startswith(b"PK"):
        raise Unreadable("it is an old .xls workbook, or has a password; save it as .xlsx, with no password")
    try:
        with warnings.catch_warnings(action="ignore"):  # of parts that openpyxl could not write again
            rows = _chosen(_Workbook(data).sheets(), is_header)
    except Unreadable:
        raise
    except Exception:  # openpyxl lets through whatever a damaged part raises
        raise Unreadable("it is a zip archive, but no sound Excel workbook; save it as .xlsx or CSV") from None
    if not rows:
        return Table([], 1, "", iter(()))
    if (at := header_among((cells for _, cells in rows[:ROWS_ABOVE_HEADER]), is_header)) is None:
        raise no_header()
    line, header = rows[at]
    below = ((number, cells) for number, cells in rows[at + 1 :] if cells != header)
    filled = (Row(number, cells + [""] * (len(header) - len(cells)), ",".join(cells)) for number, cells in below)
    return Table(header, line, "", filled)


_Rows = Iterator[tuple[int, list[str]]]


def _chosen(sheets: dict[str, _Rows], is_header: IsHeader) -> list[tuple[int, list[str]]]:
    """The rows of the one sheet that has the header, or else of the one that is not blank."""
    tops = {name: top for name, rows in sheets.items() if (top := list(islice(rows, ROWS_ABOVE_HEADER)))}
    names = [name for name, top in tops.items() if any(is_header(cells) for _, cells in top)] or list(tops)
    if len(names) > 1:
        listed = ", ".join(f'"{clipped(name)}"' for name in names[:5])
        raise Unreadable(f"each of the sheets {listed} may be the table; hide or delete all but one")
    return [row for name in names for row in chain(tops[name], sheets[name])]


class _Workbook:
    def __init__(self, data: bytes) -> None:
        try:
            self._archive = open_archive(data)
        except TooLarge as error:
            raise Unreadable(f"{error}; divide it, or save it as CSV") from None
        load = partial(openpyxl.load_workbook, read_only=True, keep_links=False)
        self._values = load(io.BytesIO(data), data_only=True)
        self._formulas = cache(lambda: load(io.BytesIO(data)))
        self._left = WORKBOOK_CELLS

    def sheets(self) -> dict[str, _Rows]:
        return {sheet.title: self._rows(sheet) for sheet in self._values.worksheets if sheet.sheet_state == "visible"}

    def _spend(self, cells: int) -> None:
        self._left -= cells
        if self._left < 0:
            raise Unreadable(f"it spans more than {WORKBOOK_CELLS:,} cells; divide it, or save it as CSV")

    def _rows(self, sheet: Any) -> _Rows:
        """Those that are not blank. A cell that is merged with those below it stands in each of their rows."""
        source = self._archive.read(sheet._worksheet_path)  # openpyxl's fast reader gives no merged cells
        self._spend(len(source) // 1000)
        merges: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for letters, first, last in _MERGED.findall(source):
            merges[int(first)].append((column_index_from_string(letters.decode()) - 1, int(last)))
        written = _all_rows(self._formulas()[sheet.title]) if _FORMULA.search(source) else repeat(())
        del source
        above: list[tuple[int, int, str]] = []
        for number, (row, formulas) in enumerate(zip(_all_rows(sheet), written, strict=False), 1):
            self._spend(1 + len(row) + len(above))
            if not row:
                continue
            cells = ["" if cell.value is None else _text(cell) for cell in row]
            for at, (cell, formula) in enumerate(zip(row, formulas, strict=False)):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    cells[at] = UNCALCULATED
            above = [merge for merge in above if merge[1] >= number]
            if any(cells):
                for column, _, text in above:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
                above += [(at, last, cells[at]) for at, last in merges.get(number, ()) if any(cells[at : at + 1])]
                self._spend(len(cells) - len(row) + sum(map(len, cells)) // _CHARACTERS_IN_A_CELL)
                while not cells[-1]:
                    cells.pop()
                yield number, cells


def _all_rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some writers state a size that is too small, and rows would be lost
    yield from sheet.rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n").encode(errors="replace").decode().strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 10**EXCEL_DIGITS:  # its last digits are lost, and in this form it is refused as an id
        return f"{value:.{EXCEL_DIGITS - 1}E}"
    text = format(Decimal(f"{value + 0:.{EXCEL_DIGITS}g}"), "f")
    if text.isdigit() and _PADDED.fullmatch(shape := cell.number_format) and len(text) <= shape.count("0"):
        digits = iter(text.zfill(shape.count("0")))
        return "".join(next(digits) if sign == "0" else sign for sign in shape if sign != "\\")
    return text

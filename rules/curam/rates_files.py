"""Rates from the CSV files and workbooks in a pack's `rates/` folder."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

from rules.curam.project import MARK
from rules.curam.rates import COLUMNS, EVERY_CELL, Cell, Figure, Rates, read_number
from rules.program import Files, Finding
from rules.values import numbers
from rules.values.timeline import START_OF_TIME
from schemas.codes import ReasonCode
from schemas.dates import DateOrder
from schemas.names import clipped
from schemas.problem import Problem
from schemas.tables import Row, Table, Unreadable, is_table_file, read_table
from schemas.tables.cells import control_in, day_of, plain

_OPTIONAL = ("to", "citation")
_ORDER = "date_order in cer.toml"
_NO_NUMBER = "is not a decimal number, such as 1800, 0.3 or 138%"
_NUMERIC = re.compile(r"[0-9.,$% -]+").fullmatch


def read_rate_files(files: Files, order: DateOrder | None, rates: Rates) -> None:
    for path in sorted(files):
        if path.startswith("rates/") and is_table_file(path):
            _File(path, order, rates, clean_only=files.get(MARK, b"") < b"3").read(files[path])
        elif path.lower().endswith(".csv") and {*map(str.encode, COLUMNS[:3])} <= _first_words(files[path]):
            message = "Rates are read only from the folder rates, beside cer.toml. Move this file there."
            rates.new_error(EVERY_CELL, Finding(path, 1, "INVALID_RATE", message))


class _File:
    """A stored pack may have rows that its release refused and no rule read. With `clean_only`, they stay refused,
    since a figure more would change its hash."""

    def __init__(self, path: str, order: DateOrder | None, rates: Rates, *, clean_only: bool) -> None:
        self._path, self._order, self._rates, self._clean_only = path, order, rates, clean_only

    def read(self, data: bytes) -> None:
        try:
            table = read_table(data, _is_header, verbatim=True, padded=not self._clean_only)
        except Unreadable as error:
            self._rates.error(EVERY_CELL, self._path, 1, f"The file cannot be read: {error}.")
            return
        is_clean = (table.line, table.delimiter) == (1, ",") and all(table.header)
        if not _is_header(table.header) or (self._clean_only and not is_clean):
            message = f"The header must be {','.join(COLUMNS)}; to and citation may be left out."
            self._rates.error(EVERY_CELL, self._path, table.line, message)
            return
        for row in table.rows:
            if row.cells != table.header:
                self._add(table, row)

    def _add(self, table: Table, row: Row) -> None:
        path, line, rates = self._path, row.line, self._rates
        header = [name.lower() for name in table.header]
        cells = dict(zip(header, row.cells, strict=False))
        cell = _cell_of(header, row.cells)
        if control := control_in(row.cells):
            rates.new_error(EVERY_CELL if control_in(cell) else cell, Finding(path, line, "INVALID_RATE", control))
        try:
            if len(row.cells) != len(header):
                raise ValueError(f"it has {len(row.cells)} cells, and the header {len(header)}")
            if any(text for name, text in zip(header, row.cells, strict=True) if not name):
                raise ValueError("a cell is under no heading")
            if empty := [name for name in ("table", "row", "column", "value") if not cells[name]]:
                raise ValueError(f"its {empty[0]} is empty")
            first, last = self._day(cells["from"]) or START_OF_TIME, self._day(cells.get("to", ""))
            if last is not None and last < first:
                raise ValueError("it ends before it starts")
            value = self._number(cells["value"], table.delimiter)
        except ValueError as error:
            swallows_rows = any("\n" in text for text in row.cells)  # after a quote that is not closed
            rates.error(EVERY_CELL if swallows_rows else cell, path, line, f"The row cannot be used: {error}.")
            return
        rates.figures[cell].append(Figure(first, last, value, cells.get("citation", ""), path, line))
        if row.fault:
            rates.new_error(EVERY_CELL, Finding(path, line, "INVALID_RATE", row.fault))

    def _day(self, text: str) -> int | None:
        try:
            day = date.fromisoformat(text) if text and self._clean_only else day_of(text, self._order, _ORDER)
        except ValueError:
            raise ValueError(f'"{clipped(text)}" is not a date of the form yyyy-mm-dd') from None
        except Problem as problem:
            raise ValueError(f'"{clipped(text)}" {problem.cause.rstrip(".")}') from None
        return day.toordinal() if day else None

    def _number(self, text: str, delimiter: str) -> Decimal:
        """Where semicolons divide the cells, the point of `1.150` may mark thousands."""
        if self._clean_only:
            return read_number(text)
        if delimiter != ";":
            with suppress(ValueError):
                return read_number(text)
        currency = next((code for code, sign in numbers.SYMBOLS.items() if sign in text or code in text), None)
        try:
            digits = plain(text).removesuffix("%")
            number = numbers.read_number(digits, 2 if currency else None, currency)
            number = number if numbers.trimmed(number) else Decimal(0)  # which refuses one that is too long
        except Problem as problem:
            is_ambiguous = problem.code is ReasonCode.AMBIGUOUS_VALUE
            cause = "is ambiguous: write it with no thousands separator" if is_ambiguous else _NO_NUMBER
            raise ValueError(f'"{clipped(text)}" {cause}') from None
        return read_number(f"{number:f}{'%' * text.endswith('%')}")


def _is_header(cells: list[str]) -> bool:
    names = [name.lower() for name in cells if name]
    return len({*names}) == len(names) and {*names, *_OPTIONAL} == {*COLUMNS}


def _cell_of(header: list[str], row: list[str]) -> Cell:
    """In a row of the wrong length, the names can be trusted only if they lead it and a date follows in its place."""
    cells = dict(zip(header, row, strict=False))
    if len(row) != len(header) and not (header[3] == "from" and _NUMERIC(cells.get("from", "")) and "-" in row[3]):
        return EVERY_CELL
    return cells.get("table", ""), cells.get("row", ""), cells.get("column", "")


def _first_words(data: bytes) -> set[bytes]:
    return set(re.findall(b"[a-z]+", data.partition(b"\n")[0].replace(b"\0", b"").lower()))

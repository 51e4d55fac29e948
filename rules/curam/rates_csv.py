"""Rates from the CSV files in a pack's `rates/` folder."""

import csv
import io
import re
from datetime import date

from rules.curam.rates import COLUMNS, EVERY_CELL, Cell, Figure, Rates, read_number
from rules.program import Files, Finding
from rules.values.names import clipped
from rules.values.timeline import START_OF_TIME
from schemas.text import decode

_OPTIONAL = ("to", "citation")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]").search
_NUMERIC = re.compile(r"[0-9.,$% -]+").fullmatch


def read_csv_rates(files: Files, rates: Rates) -> None:
    for path in sorted(files):
        if path.startswith("rates/") and path.lower().endswith(".csv"):
            _read(path, files[path], rates)
        elif path.lower().endswith(".csv") and {*map(str.encode, COLUMNS[:3])} <= _first_words(files[path]):
            message = "Rates are read only from the folder rates, beside cer.toml. Move this file there."
            rates.new_error(EVERY_CELL, Finding(path, 1, "INVALID_RATE", message))


def _read(path: str, data: bytes, rates: Rates) -> None:
    try:
        text = decode(data)
    except UnicodeError:
        rates.error(EVERY_CELL, path, 1, "The file is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
        return
    rows = csv.reader(io.StringIO(text, newline=""))
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        if len({*header}) < len(header) or {*header, *_OPTIONAL} != {*COLUMNS}:
            message = f"The header must be {','.join(COLUMNS)}; to and citation may be left out."
            rates.error(EVERY_CELL, path, 1, message)
            return
        for row in rows:
            if any(text.strip() for text in row):
                _add(path, rows.line_num, header, [text.strip() for text in row], rates)
    except csv.Error as error:
        rates.error(EVERY_CELL, path, rows.line_num, f"The file is not valid CSV: {error}.")


def _add(path: str, line: int, header: list[str], row: list[str], rates: Rates) -> None:
    cells = dict(zip(header, row, strict=False))
    cell = _cell_of(header, row)
    if control := _CONTROL("".join(row)):
        message = f"The row has the control character U+{ord(control[0]):04X}. Remove it."
        rates.new_error(EVERY_CELL if _CONTROL("".join(cell)) else cell, Finding(path, line, "INVALID_RATE", message))
    try:
        if len(row) != len(header):
            raise ValueError(f"it has {len(row)} cells, and the header {len(header)}")
        if empty := [name for name in ("table", "row", "column", "value") if not cells[name]]:
            raise ValueError(f"its {empty[0]} is empty")
        first, last = _day(cells["from"]) or START_OF_TIME, _day(cells.get("to", ""))
        if last is not None and last < first:
            raise ValueError("it ends before it starts")
        figure = Figure(first, last, read_number(cells["value"]), cells.get("citation", ""), path, line)
    except ValueError as error:
        swallows_rows = any("\n" in text for text in row)  # after a quote that is not closed
        rates.error(EVERY_CELL if swallows_rows else cell, path, line, f"The row cannot be used: {error}.")
    else:
        rates.figures[cell].append(figure)


def _cell_of(header: list[str], row: list[str]) -> Cell:
    """In a row of the wrong length, the names can be trusted only if they lead it and a date follows in its place."""
    cells = dict(zip(header, row, strict=False))
    if len(row) != len(header) and not (header[3] == "from" and _NUMERIC(cells.get("from", "")) and "-" in row[3]):
        return EVERY_CELL
    return cells.get("table", ""), cells.get("row", ""), cells.get("column", "")


def _first_words(data: bytes) -> set[bytes]:
    return set(re.findall(b"[a-z]+", data.partition(b"\n")[0].replace(b"\0", b"").lower()))


def _day(text: str) -> int | None:
    try:
        return date.fromisoformat(text).toordinal() if text else None
    except ValueError:
        raise ValueError(f'"{clipped(text)}" is not a date of the form yyyy-mm-dd') from None

"""Rate tables: the CSV files in a pack's `rates/` folder, each cell a timeline of numbers."""

import csv
import io
from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from rules.cer import numbers
from rules.cer.model import Library
from rules.cer.values import LAST_DAY, START_OF_TIME, Timeline, Uncovered
from rules.program import Files
from rules.values.names import clipped

COLUMNS = ("table", "row", "column", "from", "to", "value", "citation")
_OPTIONAL = ("to", "citation")

Cell = tuple[str, str, str]


class Figure(NamedTuple):
    first: int
    last: int | None
    """None if it holds until the next figure."""
    value: Decimal
    citation: str
    file: str
    line: int


class Rates:
    def __init__(self, files: Files, library: Library) -> None:
        self.figures: dict[Cell, list[Figure]] = defaultdict(list)
        self.timelines: dict[Cell, Timeline] = {}
        self.faulty = False
        """A file has an error, so no figure can be trusted: a dropped row would let an older one run on."""
        self._library = library
        for path in sorted(files):
            if path.startswith("rates/") and path.lower().endswith(".csv"):
                self._read(path, files[path])
        for cell, figures in self.figures.items():
            figures.sort(key=lambda figure: figure.first)
            self.timelines[cell] = self._timeline(cell, figures)

    def _error(self, file: str, line: int, message: str) -> None:
        self._library.error(file, line, "INVALID_RATE", message)
        self.faulty = True

    def _read(self, path: str, data: bytes) -> None:
        try:
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeDecodeError:
            self._error(path, 1, "The file is not UTF-8 or UTF-16 text.")
            return
        rows = csv.reader(io.StringIO(text, newline=""))
        try:
            header = [name.strip().lower() for name in next(rows, [])]
            if len({*header}) < len(header) or {*header, *_OPTIONAL} != {*COLUMNS}:
                self._error(path, 1, f"The header must be {','.join(COLUMNS)}; to and citation may be left out.")
                return
            for row in rows:
                if any(text.strip() for text in row):
                    self._add(path, rows.line_num, header, [text.strip() for text in row])
        except csv.Error as error:
            self._error(path, rows.line_num, f"The file is not valid CSV: {error}.")

    def _add(self, path: str, line: int, header: list[str], row: list[str]) -> None:
        try:
            if len(row) != len(header):
                raise ValueError(f"it has {len(row)} cells, and the header {len(header)}")
            cells = dict(zip(header, row, strict=True))
            if empty := [name for name in ("table", "row", "column", "value") if not cells[name]]:
                raise ValueError(f"its {empty[0]} is empty")
            first, last = _day(cells["from"]) or START_OF_TIME, _day(cells.get("to", ""))
            if last is not None and last < first:
                raise ValueError("it ends before it starts")
            figure = Figure(first, last, _number(cells["value"]), cells.get("citation", ""), path, line)
        except ValueError as error:
            self._error(path, line, f"The row cannot be used: {error}.")
        else:
            self.figures[cells["table"], cells["row"], cells["column"]].append(figure)

    def _timeline(self, cell: Cell, figures: list[Figure]) -> Timeline:
        uncovered = Uncovered(
            f"The rate table {cell[0]} has no figure for row {cell[1]}, column {cell[2]} on that date."
        )
        changes: dict[int, Any] = {START_OF_TIME: uncovered}
        for before, figure in zip([None, *figures], figures, strict=False):
            if before is not None and figure.first <= (before.last or before.first):
                self._error(figure.file, figure.line, f"Its dates overlap those of {before.file}:{before.line}.")
            changes[figure.first] = figure.value
            if figure.last is not None and figure.last < LAST_DAY:
                changes[figure.last + 1] = uncovered
        return Timeline((day, changes[day]) for day in sorted(changes))


def _day(text: str) -> int | None:
    try:
        return date.fromisoformat(text).toordinal() if text else None
    except ValueError:
        raise ValueError(f'"{clipped(text)}" is not a date of the form yyyy-mm-dd') from None


def _number(text: str) -> Decimal:
    try:
        return numbers.literal(text)
    except ValueError as error:
        raise ValueError(f'"{clipped(text)}" {error}') from None

"""Rate tables: the CSV files in a pack's `rates/` folder, each cell a timeline of numbers."""

import csv
import io
import re
from collections import defaultdict
from datetime import date
from decimal import Decimal
from itertools import islice, product
from typing import Any, NamedTuple

from rules.curam import numbers
from rules.curam.model import Library, Node
from rules.curam.values import Timeline, Uncovered
from rules.program import Files, Finding
from rules.slips import Spellings
from rules.values.names import clipped
from rules.values.timeline import LAST_DAY, START_OF_TIME

COLUMNS = ("table", "row", "column", "from", "to", "value", "citation")
_OPTIONAL = ("to", "citation")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]").search
_MOST_GUESSES = 100
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")

Cell = tuple[str, str, str]


def cell_of(rate: Node) -> Cell:
    return rate.options["table"], rate.options["row"], rate.options["column"]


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
        self.misspelt: dict[Cell, Finding] = {}
        """Each cell that rules read, of which a figure seems to stand under a misspelt name."""
        self._library = library
        for path in sorted(files):
            if path.startswith("rates/") and path.lower().endswith(".csv"):
                self._read(path, files[path])
            elif path.lower().endswith(".csv") and {*map(str.encode, COLUMNS[:3])} <= _first_words(files[path]):
                message = "Rates are read only from the folder rates, beside cer.toml. Move this file there."
                library.new_errors.append(Finding(path, 1, "INVALID_RATE", message))
        for cell, figures in self.figures.items():
            figures.sort(key=lambda figure: figure.first)
            self.timelines[cell] = self._timeline(cell, figures)
        if self.figures:
            self._find_misspelt({cell_of(node) for _, node in library.expressions("rate")})

    def _find_misspelt(self, read: set[Cell]) -> None:
        """Real tables have many unread cells. One that starts a figure on the same day as its like is its sibling."""
        tables, rows, columns = (Spellings(cell[at] for cell in read) for at in range(3))
        starts = {cell: {figure.first for figure in figures} for cell, figures in self.figures.items()}
        for cell in sorted(self.figures.keys() - read):
            guesses = product(tables.meant(cell[0]), rows.meant(cell[1]), columns.meant(cell[2]))
            for meant in islice(guesses, _MOST_GUESSES):
                if meant in read and starts[cell].isdisjoint(starts.get(meant, ())):
                    message = (
                        f"No rule reads {_named(cell)}, but one reads {_named(meant)}, which lacks this figure. "
                        "Correct the name, or remove the row."
                    )
                    found = [Finding(each.file, each.line, "MISSPELT_RATE", message) for each in self.figures[cell]]
                    self._library.new_errors += found
                    self.misspelt[meant] = found[0]

    def _error(self, file: str, line: int, message: str) -> None:
        self._library.error(file, line, "INVALID_RATE", message)
        self.faulty = True

    def _read(self, path: str, data: bytes) -> None:
        try:
            text = _text(data)
        except UnicodeDecodeError:
            self._error(path, 1, "The file is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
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
        if control := _CONTROL("".join(row)):
            message = f"The row has the control character U+{ord(control[0]):04X}. Remove it."
            self._library.new_errors.append(Finding(path, line, "INVALID_RATE", message))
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


def _text(data: bytes) -> str:
    """chardet names no encoding for a file with control characters, which a stored pack may have."""
    import chardet

    return data.decode(
        chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )


def _first_words(data: bytes) -> set[bytes]:
    return set(re.findall(b"[a-z]+", data.partition(b"\n")[0].replace(b"\0", b"").lower()))


def _named(cell: Cell) -> str:
    return "/".join(map(clipped, cell))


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

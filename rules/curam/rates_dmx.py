"""Rates as Cúram keeps them. Each RATEHEADER is a version of a table, with rows, columns and cells of its own.

A version holds until the next of its type, so a cell that a newer version lacks has no value from then on.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from rules.curam.dmx import RATE_TABLES, TABLES, Data, Row
from rules.curam.rates import EVERY_CELL, Bracket, Cell, Figure, Rates, read_number
from rules.curam.values import Timeline, Uncovered
from rules.values.timeline import START_OF_TIME

_ACTIVE = "RS1"
_CITATION = "RATEHEADER {}"


@dataclass
class _Version:
    header: Row
    cells: dict[str, list[tuple[str, Row]]] = field(default_factory=lambda: defaultdict(list))
    """By row, each cell with its column."""


def read_dmx_rates(data: Data, rates: Rates) -> None:
    _Reader(data, rates).read()


class _Reader:
    def __init__(self, data: Data, rates: Rates) -> None:
        self._data, self._rates = data, rates
        self._headers, self._rows, self._columns = map(self._by_id, RATE_TABLES[:3])
        self._versions: dict[str, dict[int, _Version]] = defaultdict(dict)
        self._of_header: dict[str, _Version] = {}

    def read(self) -> None:
        for headers in self._headers.values():
            self._add_version(headers)
        for cell in self._data.rows("RATECELL"):
            self._place(cell)
        for table in RATE_TABLES:
            for fault in self._data.faults[table]:
                self._rates.error(EVERY_CELL, fault.file, fault.line, fault.message, fault.code)
        for table, versions in self._versions.items():
            for row in dict.fromkeys(row for version in versions.values() for row in version.cells):
                self._read_row(table, row, sorted(versions.items()))

    def _by_id(self, table: str) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = defaultdict(list)
        for row in self._data.rows(table):
            found[row[TABLES[table]]].append(row)
        return dict(found)

    def _error(self, cells: Cell, row: Row, problem: str) -> None:
        self._rates.error(cells, row.file, row.line, f"The row cannot be used: {problem}.")

    def _agreed(self, rows: list[Row], *columns: str) -> bool:
        """Whether rows that have one id say the same."""
        rival = next((row for row in rows if any(row[each] != rows[0][each] for each in columns)), None)
        for row in rows if rival else ():
            for header in [row] if row["rateTableType"] else self._headers.get(row["rateHeaderID"], ()):
                problem = f"{rows[0].file}:{rows[0].line} has the same id"
                self._error((header["rateTableType"], "", ""), rival or row, problem)
        return rival is None

    def _add_version(self, headers: list[Row]) -> None:
        header, table = headers[0], headers[0]["rateTableType"]
        if not self._agreed(headers, "rateTableType", "effectiveDate", "rateStatus"):
            return
        try:
            if not header["rateStatus"]:
                raise ValueError(f"it has no rateStatus. Write {_ACTIVE} if it is in force")
            if header["rateStatus"].upper() != _ACTIVE:
                return
            if header["rateStatus"] != _ACTIVE:
                raise ValueError(f"its rateStatus is not in capitals. Write {_ACTIVE} if it is in force")
            if (day := header.day("effectiveDate")) is None or not table:
                raise ValueError("it needs a rateTableType and an effectiveDate")
        except ValueError as error:
            self._error((table, "", ""), header, str(error))
            return
        self._of_header[header["rateHeaderID"]] = self._versions[table].setdefault(day.toordinal(), _Version(header))

    def _place(self, cell: Row) -> None:
        rows, columns = self._rows.get(cell["rateRowID"], []), self._columns.get(cell["rateColumnID"], [])
        if not (
            self._agreed(rows, "rateHeaderID", "rateRowType")
            and self._agreed(columns, "rateHeaderID", "rateColumnType")
        ):
            return
        owners = {each["rateHeaderID"] for each in rows[:1] + columns[:1]}
        row, column = rows[0]["rateRowType"] if rows else "", columns[0]["rateColumnType"] if columns else ""
        if not owners & self._headers.keys():  # its header may be the newest version of any table that has this cell
            if row and column:
                self._error(("", row, column), rows[0], "no RATEHEADER has its rateHeaderID")
            return
        for owner in owners & self._of_header.keys():
            if row and column and len(owners) == 1:
                self._of_header[owner].cells[row].append((column, cell))
            else:
                table = self._of_header[owner].header["rateTableType"]
                self._error((table, row, column), cell, "it needs a RATEROW and a RATECOLUMN of one RATEHEADER")

    def _read_row(self, table: str, row: str, versions: list[tuple[int, _Version]]) -> None:
        no_brackets = Uncovered(f"The rate table {table} has no brackets for row {row} on that date.")
        brackets: list[tuple[int, Any]] = [(START_OF_TIME, no_brackets)]
        seen: set[str] = set()
        for day, version in versions:
            cells, header = version.cells.get(row, []), version.header
            found = self._brackets(table, row, cells)
            brackets.append((day, found or no_brackets))
            figures = self._figures(table, row, cells if len(found) < 2 else [])
            seen.update(column for column, (value, _) in figures.items() if value is not None)
            for column in seen:
                value, source = figures.get(column, (None, header))
                figure = Figure(day, None, value, _CITATION.format(header["rateHeaderID"]), source.file, source.line)
                self._rates.figures[table, row, column].append(figure)
        if any(found is not no_brackets for _, found in brackets):
            self._rates.brackets[table, row] = Timeline(brackets)

    def _figures(self, table: str, row: str, cells: list[tuple[str, Row]]) -> dict[str, tuple[Decimal | None, Row]]:
        figures: dict[str, tuple[Decimal | None, Row]] = {}
        for column, cell in cells:
            value = None if _is_blank(cell) else self._number((table, row, column), cell, "rateCellValue")
            first, source = figures.setdefault(column, (value, cell))
            if first != value:
                problem = f"{source.file}:{source.line} gives {table}/{row}/{column} another value in the same version"
                self._error((table, row, column), cell, problem)
        return figures

    def _brackets(self, table: str, row: str, cells: list[tuple[str, Row]]) -> tuple[Bracket, ...]:
        """A blank cell with a least or a most gives the bounds of the cells that have its index."""
        by_index: dict[str, list[tuple[str, Row]]] = defaultdict(list)
        bounds: dict[str, list[Decimal | None]] = {}
        for column, cell in cells:
            by_index[cell["rateCellIndex"]].append((column, cell))
            if _is_blank(cell):
                ends = [self._number((table, row, column), cell, end) for end in ("rateCellMin", "rateCellMax")]
                if any(ends) and bounds.setdefault(cell["rateCellIndex"], ends) != ends:
                    self._error((table, row, column), cell, "another bracket of this version has its rateCellIndex")
        found = []
        for index, (least, most) in bounds.items():
            figures = self._figures(table, row, by_index[index])
            is_open = most is not None and not most and least is not None and least > 0  # null is stored as 0
            columns = sorted((column, value) for column, (value, _) in figures.items() if value is not None)
            found.append(Bracket(least, None if is_open else most, tuple(columns)))
        return tuple(sorted(found, key=lambda each: (each.least is not None, each.least or 0)))

    def _number(self, cells: Cell, row: Row, column: str) -> Decimal | None:
        try:
            return read_number(row[column]) if row[column] else None
        except ValueError as error:
            self._error(cells, row, str(error))
            return None


def _is_blank(cell: Row) -> bool:
    return cell["blankCellInd"].lower() in ("1", "true")

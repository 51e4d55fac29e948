"""A legacy system's determinations as a table: a row for each period of each case.

request_id,from,to,outcome,monthly_benefit,monthlyIncome
case-1,2026-01-01,2026-03-31,eligible,120,1500
case-1,2026-04-01,,ineligible,,2900
"""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from decisis.inputs import open_input
from decisis.inputs.table import open_table
from schemas.dates import DateOrder
from schemas.errors import UsageError
from schemas.jsonio import dumps, loads
from schemas.names import clipped, loose
from schemas.problem import Problem
from schemas.tables.cells import plain

_HEADINGS = {
    "request_id": ("requestid", "id", "caseid", "casereference"),
    "from": ("from", "fromdate", "start", "startdate", "periodfrom", "periodstart"),
    "to": ("to", "todate", "end", "enddate", "periodto", "periodend"),
}


class LegacyPeriods:
    """The rows may come in any order, so they wait in a temporary database and not in memory. Raises `UsageError`."""

    def __init__(self, path: Path, own_columns: Sequence[str] = (), date_order: DateOrder | None = None) -> None:
        self._rows = sqlite3.connect("")
        self._rows.execute("CREATE TABLE periods (request_id TEXT, cells BLOB, is_taken INTEGER DEFAULT 0)")
        with open_input(path) as file:
            table = open_table(file, lambda cells: all({*map(loose, cells)} & {*each} for each in _HEADINGS.values()))
            header = _named(table.header, file.name)
            passed_over = {"", *map(loose, own_columns)}
            self.columns = [name for name in header if name in _HEADINGS or loose(name) not in passed_over]
            for row in table.rows:
                if fault := table.misfit(row):
                    raise UsageError(f"{file.name}, line {row.line}: {fault}")
                cells = {name: cell for name, cell in zip(header, row.cells, strict=False) if name in self.columns}
                request_id = cells.pop("request_id")
                for name, cell in cells.items():
                    try:
                        cells[name] = plain(cell, date_order)
                    except Problem as problem:
                        raise UsageError(f"{file.name}, line {row.line}: {clipped(name)} {problem.cause}") from None
                self._rows.execute("INSERT INTO periods VALUES (?, ?, 0)", (request_id, dumps(cells)))
        self.columns.remove("request_id")
        self._rows.execute("CREATE INDEX by_request ON periods (request_id)")

    def take(self, request_id: str) -> list[dict[str, str]]:
        self._rows.execute("UPDATE periods SET is_taken = 1 WHERE request_id = ?", (request_id,))
        found = self._rows.execute("SELECT cells FROM periods WHERE request_id = ?", (request_id,))
        return [loads(cells) for (cells,) in found]

    def untaken(self) -> Iterator[str]:
        """The id in each row that no request has asked for."""
        return (request_id for (request_id,) in self._rows.execute("SELECT request_id FROM periods WHERE NOT is_taken"))

    def close(self) -> None:
        self._rows.close()


def _named(header: list[str], file: str) -> list[str]:
    names = list(header)
    spelt = [loose(name) for name in header]
    if twice := next((name for name, each in zip(header, spelt, strict=True) if each and spelt.count(each) > 1), None):
        raise UsageError(f"{file} has the column {twice} twice. Keep one.")
    for name, headings in _HEADINGS.items():
        if (heading := next((each for each in headings if each in spelt), None)) is None:
            raise UsageError(f"{file} has no column {name}. A table of periods needs {', '.join(_HEADINGS)}.")
        names[spelt.index(heading)] = name
    return names

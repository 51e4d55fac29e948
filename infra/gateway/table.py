"""A dated reference table: a CSV file or a workbook whose rows are each in force from one day to another."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from functools import partial
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from infra.gateway.config import TableSource
from infra.gateway.transport import Deadline, Prepared, Reply, Unsendable, too_large
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.names import clipped, loose
from schemas.problem import Problem
from schemas.tables import Unreadable, read_table
from schemas.tables.cells import day_of, plain

_DAYS = ("effective", "end")


class _Row(NamedTuple):
    effective: date
    end: date
    line: int
    body: bytes


class Table:
    must_be_watched = False

    def __init__(self, source: TableSource) -> None:
        self._source = source
        self.secrets: list[str] = []
        try:
            self._rows = _read(source)
        except (OSError, Unreadable) as error:
            raise UsageError(f"the table {source.file} cannot be read: {error}") from None

    def prepare(self, params: Mapping[str, Any]) -> Prepared:
        source = self._source
        for name in (source.date_param, *source.keys):
            if params.get(name) is None:
                raise Unsendable.lacking(name)
        try:
            day = datetime.fromisoformat(params[source.date_param]).date()
        except (TypeError, ValueError):
            raise Unsendable("invalid", f"the parameter {source.date_param!r} is not a date") from None
        key = {name: params[name] if isinstance(params[name], str) else _json(params[name]) for name in source.keys}
        return Prepared(f"{source.file.name} on {day}\n{_json(key)}", partial(self._find, tuple(key.values()), day))

    def close(self) -> None:
        """It holds nothing open."""

    def _find(self, key: tuple[str, ...], day: date, deadline: Deadline) -> Reply:
        limit = self._source.max_response_bytes
        for row in self._rows.get(key, ()):
            if row.effective <= day <= row.end:
                return Reply("ok", row.body) if len(row.body) <= limit else too_large(limit)
        return Reply("not_found", detail=f"no row is in force on {day}")


def _json(value: Any) -> str:
    return dumps(value).decode()


def _read(source: TableSource) -> dict[tuple[str, ...], list[_Row]]:
    rows: defaultdict[tuple[str, ...], list[_Row]] = defaultdict(list)
    needed = {loose(name): name for name in (*_DAYS, *source.keys)}
    table = read_table(source.file.read_bytes(), lambda cells: needed.keys() <= {*map(loose, cells)})
    header = [needed.get(loose(name), name) for name in table.header]
    counts = Counter(filter(None, header))
    for column in (*needed.values(), *counts):
        if counts[column] != 1:
            raise UsageError(f"{source.file}:{table.line}: the column {column!r} must appear once")
    # A pack may name the column `Income Limit` as it is written, or as `income_limit`.
    fields = {re.sub(r"\W+", "_", name).strip("_").lower(): at for at, name in enumerate(header)}
    fields |= {name: at for names in (table.header, header) for at, name in enumerate(names)}
    for row in table.rows:
        where = f"{source.file}:{row.line}"
        if fault := table.misfit(row):
            raise UsageError(f"{where}: {fault.rstrip('.')}")
        cells = [_cell(source, *pair, where) for pair in zip_longest(header, row.cells, fillvalue="")]
        record = {name: cells[at] for name, at in fields.items() if cells[at]}
        if "effective" not in record:
            raise UsageError(f"{where}: `effective` is empty, and must be a date such as 2026-01-31")
        effective, end = (date.fromisoformat(record.get(name, str(date.max))) for name in _DAYS)
        if end < effective:
            raise UsageError(f"{where}: the row ends before it takes effect")
        rows[tuple(record.get(name, "") for name in source.keys)].append(_Row(effective, end, row.line, dumps(record)))
    for dated in rows.values():
        for earlier, later in pairwise(sorted(dated)):
            if later.effective <= earlier.end:
                raise UsageError(f"{source.file}:{later.line}: the row overlaps that of line {earlier.line}")
    return dict(rows)


def _cell(source: TableSource, column: str, cell: str, where: str) -> str:
    try:
        if column in _DAYS:
            return str(day_of(cell, source.date_order, "the source's date_order") or "")
        return plain(cell, source.date_order)
    except Problem as problem:
        raise UsageError(f"{where}: `{clipped(column)}` {problem.cause.rstrip('.')}") from None

"""A dated reference table: a CSV file whose rows are each in force from one day to another."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from infra.gateway.config import TableSource
from infra.gateway.transport import Deadline, Prepared, Reply, Unsendable, too_large
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.text import decode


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
        except (OSError, UnicodeError, csv.Error) as error:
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
    with io.StringIO(decode(source.file.read_bytes()), newline="") as file:
        reader = csv.reader(file, strict=True)
        header = [name.strip() for name in next(reader, [])]
        for column in ("effective", "end", *source.keys, *header):
            if header.count(column) != 1:
                raise UsageError(f"{source.file}:1: the column {column!r} must appear once")
        for cells in filter(None, reader):
            where = f"{source.file}:{reader.line_num}"
            if len(cells) != len(header):
                raise UsageError(f"{where}: the row has {len(cells)} cells and the header {len(header)}")
            record = dict(zip(header, map(str.strip, cells), strict=True))
            try:
                effective = date.fromisoformat(record["effective"])
                end = date.fromisoformat(record["end"]) if record["end"] else date.max
            except ValueError:
                raise UsageError(f"{where}: `effective` and `end` must be dates such as 2026-01-31") from None
            if end < effective:
                raise UsageError(f"{where}: the row ends before it takes effect")
            body = dumps({column: cell for column, cell in record.items() if cell})
            rows[tuple(record[name] for name in source.keys)].append(_Row(effective, end, reader.line_num, body))
    for dated in rows.values():
        for earlier, later in pairwise(sorted(dated)):
            if later.effective <= earlier.end:
                raise UsageError(f"{source.file}:{later.line}: the row overlaps that of line {earlier.line}")
    return dict(rows)

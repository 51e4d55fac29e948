"""Dated tables: the figures of a policy, kept as data beside its formulas."""

from bisect import bisect_right
from datetime import date
from typing import Any, cast

from msgspec import Struct

from rules.native.arithmetic import Incomputable
from rules.native.conditions import TYPES, literal, read_currency
from rules.native.dates import Span, check_succession
from rules.native.tags import Place, Tag
from rules.native.types import Type, type_of
from rules.values import Reader, reader
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.limits import NUMBER_DIGITS
from schemas.structure import Condition, FactType, TableInfo

_CELL_TYPES = tuple(kind for kind in TYPES if kind not in ("RECORD", "LIST"))

Key = tuple[Any, ...]


class Period(Struct, frozen=True, eq=False):
    """The rows in force over some days. A row is its one value or, in a table of several columns, a record."""

    table: str
    span: Span
    rows: dict[Key, Any]
    provisional: dict[Key, str]
    """The warning that goes with a row."""
    bands: dict[Key, list[Any]] | None
    """If the last key is matched as a lower bound: its values in order, for each value of the keys before it."""

    def find(self, key: Key, provisional: list[str]) -> Any:
        if key not in self.rows:
            bounds = self.bands.get(key[:-1], []) if self.bands else []
            if not (at := bisect_right(bounds, key[-1])):
                raise Incomputable(f"the table {self.table} has no row for the keys that it was given")
            key = (*key[:-1], bounds[at - 1])
        if self.provisional and key in self.provisional:
            provisional.append(self.provisional[key])
        return self.rows[key]


class Table(Struct, frozen=True, eq=False):
    name: str
    place: Place
    keys: tuple[tuple[str, Type], ...]
    type: Type
    periods: list[Period]
    info: TableInfo

    def period(self, day: date) -> Period | None:
        return next((period for period in self.periods if period.span.holds(day)), None)

    def find(self, day: date, key: Key, provisional: list[str]) -> Any:
        period = self.period(day)
        if period is None:
            covered = Span(self.periods[0].span.first, self.periods[-1].span.last, self.place)
            message = f"as_of: the table {self.name} has no figures for {day}. It has them {covered}."
            raise Refused(ReasonCode.NO_RULES_IN_FORCE, message)
        return period.find(key, provisional)


def read_table(tag: Tag) -> Table:
    name, citation = tag.identifier(), tag.text("citation")
    tag.text("description")
    key_tags = tag.all("key")
    keys, columns = [_column(each) for each in key_tags], [_column(each) for each in tag.all("column")]
    banded = [each.choice("match", ("exact", "from"), "exact") == "from" for each in key_tags]
    if any(banded[:-1]) or (any(banded) and keys[-1].type in ("ENUM", "STRING", "BOOLEAN")):
        tag.fault('Only the last key may have match="from", and it must be a number or a date.')
    if not columns:
        tag.fault(f"The table {name} needs a <column>.", "MISSING_FIELD")
    if len({each.name for each in keys + columns}) < len(keys + columns):
        tag.fault(f"Two columns of {name} have the same name.", "DUPLICATE_ID")

    rows = _Rows(name, keys, columns, any(banded))
    dated = tag.all("period")
    periods = [rows.period(each, Span(*each.span(), each.place)) for each in dated]
    if not dated:
        periods = [rows.period(tag, Span(*tag.span(), tag.place))]
    periods.sort(key=lambda period: period.span)
    check_succession((period.span for period in periods), f"The table {name}", tag.findings)

    types = [(column.name, rows.type_of(column)) for column in keys + columns]
    values = tuple(types[len(keys) :])
    heads = [f"{key.name} (from)" if band else key.name for key, band in zip(keys, banded, strict=True)]
    heading = ("from", "to", *heads, *(column.name for column in columns), "note")
    return Table(
        name,
        tag.place,
        tuple(types[: len(keys)]),
        values[0][1] if len(values) == 1 else Type("RECORD", fields=values, origin=name),
        periods,
        TableInfo(name, heading, tuple(rows.texts), citation),
    )


def _column(tag: Tag) -> Condition:
    name, kind = tag.identifier(), cast(FactType, tag.choice("type", _CELL_TYPES) or "STRING")
    tag.text("description")
    if kind == "AMOUNT":
        return Condition(name, kind, currency=read_currency(tag), scale=tag.integer("scale", 0, NUMBER_DIGITS))
    return Condition(name, kind)


class _Rows:
    """Reads rows of cells divided by `|`. The values of an ENUM column are those that its cells hold."""

    def __init__(self, table: str, keys: list[Condition], columns: list[Condition], banded: bool) -> None:
        self.table = table
        self.width = len(keys)
        self.columns = keys + columns
        self.banded = banded
        self.readers: list[Reader | None] = [None if c.type == "ENUM" else reader(c) for c in self.columns]
        self.seen: dict[str, dict[str, None]] = {column.name: {} for column in self.columns}
        self.texts: list[tuple[str, ...]] = []

    def type_of(self, column: Condition) -> Type:
        return Type("ENUM", values=tuple(self.seen[column.name])) if column.type == "ENUM" else type_of(column)

    def period(self, tag: Tag, span: Span) -> Period:
        period = Period(self.table, span, {}, {}, {} if self.banded else None)
        note = tag.text("provisional")
        rows = tag.all("row")
        if not rows:
            tag.fault(f"The table {self.table} needs a <row> {span}.", "MISSING_FIELD")
        for row in rows:
            self._add(row, period, row.text("provisional") or note)
        if period.bands is not None and not tag.findings.errors:
            for key in sorted(period.rows):
                period.bands.setdefault(key[:-1], []).append(key[-1])
        return period

    def _add(self, row: Tag, period: Period, note: str) -> None:
        cells = [cell.strip() for cell in row.text().split("|")]
        row.values[""] = "|".join(cells)
        if len(cells) != len(self.columns) or not all(cells):
            heading = " | ".join(column.name for column in self.columns)
            row.fault(f"A row of {self.table} needs exactly these cells, none empty: {heading}.", "TABLE_ROW")
            return
        values = []
        for column, read, cell in zip(self.columns, self.readers, cells, strict=True):
            values.append(literal(row, read, column, cell, column.name) if read else cell)
            self.seen[column.name][cell] = None
        key, rest = tuple(values[: self.width]), values[self.width :]
        if key in period.rows and None not in key:
            row.fault(f"An earlier row of {self.table} has the same keys.", "TABLE_ROW")
        names = (column.name for column in self.columns[self.width :])
        period.rows[key] = rest[0] if len(rest) == 1 else dict(zip(names, rest, strict=True))
        if note:
            period.provisional[key] = f"The table {self.table} gave a provisional figure. {note}"
        first, last = period.span.texts()
        self.texts.append((first or "", last or "", *cells, note and f"Provisional. {note}"))

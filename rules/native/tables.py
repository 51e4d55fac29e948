"""Dated tables and constants: the figures of a policy, kept as data beside its formulas."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import product
from typing import Any, cast, get_args

from msgspec.structs import replace

from rules.identity import TABLES
from rules.native.arithmetic import Incomputable
from rules.native.conditions import TYPES, read_currency
from rules.native.dates import Span, changes, check_succession
from rules.native.run import Run
from rules.native.table_rows import Between, Column, Row, RowReader
from rules.native.tags import Tag
from rules.native.types import Type, type_of
from rules.program import Files
from rules.values import NONE
from schemas.codes import ReasonCode
from schemas.dates import DateOrder
from schemas.errors import Refused
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped
from schemas.structure import Condition, FactType, TableInfo

_CELL_TYPES = tuple(kind for kind in TYPES if kind not in ("RECORD", "LIST"))

Key = tuple[Any, ...]


class Table:
    """A constant is a table with one cell for each of its dates."""

    def __init__(self, tag: Tag) -> None:
        self.name = tag.identifier()
        self.place = tag.place
        self.is_constant = tag.name == "constant"
        self.citations: list[str] = []
        key_tags = [] if self.is_constant else tag.all("key")
        self._keys = [_column(each, is_key=True) for each in key_tags]
        self._columns = [_column(each) for each in ([tag] if self.is_constant else tag.all("column"))]
        self.takes_first = not self.is_constant and tag.choice("match", ("exact", "first"), "exact") == "first"
        banded = [
            not self.takes_first and each.choice("match", ("exact", "from"), "exact") == "from" for each in key_tags
        ]
        self.banded = any(banded)
        if any(banded[:-1]) or (self.banded and self._keys[-1].type.kind in ("ENUM", "STRING", "BOOLEAN")):
            tag.fault('Only the last key may have match="from", and it must be a number or a date.')
            self.banded = False
        if not self._columns:
            tag.fault(f"The table {self.name} needs a <column>.", "MISSING_FIELD")
        if len({each.condition.name for each in self._keys + self._columns}) < len(self._keys + self._columns):
            tag.fault(f"Two columns of {self.name} have the same name.", "DUPLICATE_ID")
        self._reader = RowReader(self.name, self._keys, self._columns, tag.findings, self.takes_first)
        self.fallbacks = [None if self.takes_first else self._fallback(each, at) for at, each in enumerate(key_tags)]
        self._layers: list[list[Row]] = []
        """The rows of each pack that gives some. A later pack's come first, and win."""
        self._periods: dict[int, Period | None] = {}

    def _fallback(self, tag: Tag, at: int) -> Any:
        text = tag.text("fallback")
        try:
            return self._reader.single(at, text).value if text else None
        except Refused as error:
            tag.fault(error.message)
            return None

    def add(self, tags: list[Tag], files: Files, folder: str) -> None:
        """Read the rows that one pack gives: in its table, or in each of its versions of a constant."""
        rows = [row for tag in tags for row in self._read(tag, files, folder)]
        self._layers.insert(0, rows)
        self.citations += filter(None, (tag.text("citation") for tag in tags))
        if self.takes_first:
            return
        by_key: dict[Key, list[Span]] = {}
        for row in rows:
            by_key.setdefault(row.key, []).append(row.span)
        findings, has_periods = tags[0].findings, "period" in tags[0].tags
        for key, spans in by_key.items():
            distinct: dict[tuple[date, date], Span] = {}
            for span in spans:
                if distinct.setdefault(span[:2], span) is not span:
                    findings.error(span.place, "TABLE_ROW", f"An earlier row of {self.name} has the same keys.")
            may_pause = has_periods or len(self._layers) > 1 or self._falls_back(key)
            what = f"The {tags[0].name} {self.name}" + (f", for {clipped(', '.join(map(str, key)))}," if key else "")
            check_succession(distinct.values(), what, findings, gaps=may_pause)

    def _falls_back(self, key: Key) -> bool:
        return any(fallback not in (None, part) for part, fallback in zip(key, self.fallbacks, strict=True))

    def _read(self, tag: Tag, files: Files, folder: str) -> Iterator[Row]:
        tag.text("description")
        if self.is_constant:
            if (type_ := _column(tag).type) != self._columns[0].type:
                tag.fault(f"{self.name} is {type_} here, but {self._columns[0].type} at {self.place}.", "TYPE_ERROR")
            row = self._reader.row([tag.text(required=True)], Span(*tag.span(), tag.place), tag.text("provisional"))
            yield from filter(None, [row])
            return
        if path := tag.text("file"):
            yield from self._read_file(tag, path, files, folder)
            return
        periods = tag.all("period")
        spans = [Span(*each.span(), each.place) for each in periods or [tag]]
        check_succession(spans, f"The table {self.name}", tag.findings, gaps=bool(self._layers))
        for holder, span in zip(periods or [tag], spans, strict=True):
            note, row_tags = holder.text("provisional"), holder.all("row")
            if not row_tags:
                holder.fault(f"The table {self.name} needs a <row> {span}.", "MISSING_FIELD")
            for each in row_tags:
                cells = [cell.strip() for cell in each.text().split("|")]
                each.values[""] = "|".join(cells)
                days = Span(*each.span(span.first, span.last), each.place)
                yield from filter(None, [self._reader.row(cells, days, each.text("provisional") or note)])

    def _read_file(self, tag: Tag, path: str, files: Files, folder: str) -> list[Row]:
        if folder + path not in files or not path.startswith(TABLES):
            known = [each.removeprefix(folder) for each in files if each.startswith(folder + TABLES)]
            hint = tag.findings.hint(path, known) or f" Put it in the pack's folder {TABLES}, as a .csv or .xlsx file."
            tag.fault(f"The pack has no table file {clipped(path)}.{hint}", "UNKNOWN_REFERENCE")
            return []
        faults = len(tag.findings.errors)
        order: Any = tag.choice("dateOrder", get_args(DateOrder)) if tag.text("dateOrder") else None
        rows = list(self._reader.file(folder + path, files[folder + path], Span(*tag.span(), tag.place), order))
        if not rows and len(tag.findings.errors) == faults:
            tag.fault(f"{clipped(path)} has no rows.", "MISSING_FIELD")
        meanings = [repr((*row.span.texts(), *row.texts, row.provisional, row.note)) for row in rows]
        tag.values["file"] = "".join(meanings if self.takes_first else sorted(meanings))
        return rows

    @cached_property
    def rows(self) -> list[Row]:
        return [row for layer in self._layers for row in layer]

    @cached_property
    def changes(self) -> list[date]:
        return changes(row.span for row in self.rows)

    @cached_property
    def span(self) -> Span:
        first = min((row.span.first for row in self.rows), default=date.min)
        return Span(first, max((row.span.last for row in self.rows), default=date.max), self.place)

    @cached_property
    def keys(self) -> list[tuple[str, Type]]:
        """A key that takes any value lists none."""
        keys = []
        for at, key in enumerate(self._keys):
            is_open = self.takes_first or self.fallbacks[at] is not None
            keys.append((key.condition.name, _with_values(key.type, [] if is_open else [r.key[at] for r in self.rows])))
        return keys

    @cached_property
    def key_texts(self) -> list[dict[str, Row]]:
        """For each key, its cells as they are written, each with a row that has it."""
        return [{row.texts[at]: row for row in self.rows} for at in range(len(self._keys))]

    @cached_property
    def type(self) -> Type:
        values = [value for row in self.rows for value in (row.value, *(row.ends or ()))]
        if len(self._columns) == 1:
            return _with_values(self._columns[0].type, values)
        names = [column.condition.name for column in self._columns]
        fields = (_with_values(c.type, [v[name] for v in values]) for name, c in zip(names, self._columns, strict=True))
        return Type("RECORD", fields=tuple(zip(names, fields, strict=True)), origin=self.name)

    @property
    def info(self) -> TableInfo:
        heads = [column.condition.name for column in self._keys + self._columns]
        if self.banded:
            heads[len(self._keys) - 1] += " (from)"
        texts = []
        for depth, layer in enumerate(self._layers, 1):
            for row in layer if self.takes_first else sorted(layer, key=lambda row: row.span[:2]):
                notes = (
                    "Overrides." * (depth < len(self._layers)),
                    row.provisional and f"Provisional. {row.provisional}",
                )
                first, last = row.span.texts()
                texts.append((first or "", last or "", *row.texts, " ".join(filter(None, (*notes, row.note)))))
        return TableInfo(
            self.name, ("from", "to", *heads, "note"), tuple(texts), "; ".join(dict.fromkeys(self.citations))
        )

    def period(self, day: date) -> "Period | None":
        at = bisect_right(self.changes, day)
        if at not in self._periods:
            rows = [row for row in self.rows if row.span.holds(day)]
            self._periods[at] = Period(self, rows) if rows else None
        return self._periods[at]

    def find(self, key: Key, run: Run) -> Any:
        period = self.period(run.day)
        if period is None:
            what = "constant" if self.is_constant else "table"
            message = f"as_of: the {what} {self.name} has no figures for {run.day}. It has them {self.span}."
            raise Refused(ReasonCode.NO_RULES_IN_FORCE, message)
        row = period.row(key)
        if not row.provisional:
            return row.value
        run.figures.append(row)
        return row.ends[run.ends[row]] if row.ends and row in run.ends else row.value


class Period:
    """The rows that are in force together over some days."""

    def __init__(self, table: Table, rows: list[Row]) -> None:
        self._table = table
        self._in_order = rows
        self.rows = {row.key: row for row in reversed(rows)}
        self.bands: dict[Key, list[Any]] = {}
        """If the last key is a lower bound: its values in order, for each value of the keys before it."""
        for key in sorted(self.rows) if table.banded else ():
            self.bands.setdefault(key[:-1], []).append(key[-1])
        self.is_firm = not any(row.provisional for row in rows)

    def row(self, key: Key) -> Row:
        table = self._table
        if table.takes_first:
            found = next((row for row in self._in_order if all(map(Between.holds, row.key, key))), None)
        elif (found := self._under(key)) is None:
            ways = (
                (part,) if other is None else (part, other) for part, other in zip(key, table.fallbacks, strict=True)
            )
            found = next(filter(None, map(self._under, product(*ways))), None)
        if found is None:
            raise Incomputable(f"the table {table.name} has no row for the keys that it was given")
        return found

    def _under(self, key: Key) -> Row | None:
        if key in self.rows or not self.bands:
            return self.rows.get(key)
        bounds = self.bands.get(key[:-1], [])
        at = bisect_right(bounds, key[-1])
        return self.rows[(*key[:-1], bounds[at - 1])] if at else None


def _column(tag: Tag, *, is_key: bool = False) -> Column:
    name, kind = tag.identifier(), cast(FactType, tag.choice("type", _CELL_TYPES) or "STRING")
    tag.text("description")
    condition = Condition(name, kind)
    if kind == "AMOUNT":
        condition = Condition(name, kind, currency=read_currency(tag), scale=tag.integer("scale", 0, NUMBER_DIGITS))
    type_ = type_of(condition)
    if not is_key:
        optional = tag.flag("optional")
        type_ = replace(type_, optional=optional, unlimited=type_.is_number and not optional and tag.flag("unlimited"))
    return Column(condition, type_)


def _with_values(type_: Type, cells: list[Any]) -> Type:
    if type_.kind != "ENUM":
        return type_
    return replace(type_, values=tuple(dict.fromkeys(cell for cell in cells if not (type_.optional and cell == NONE))))

"""A table as requests: a row each, with a column per fact beside those of the request's own fields."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any

from decisis.inputs.rows import BadRow, bad_row, derived_id
from decisis.inputs.text import LONGEST_PIECE, Lines, as_bytes
from rules.values.names import clipped, loose
from schemas.codes import ReasonCode
from schemas.errors import Refused, UsageError
from schemas.jsonio import dumps_numbers
from schemas.limits import REQUEST_BYTES, REQUEST_DEPTH
from schemas.parsed import CLAIM_PREFIX, LONGEST_NAME, REQUEST_FIELDS
from schemas.strict_json import read_json

Place = tuple[str, ...]
"""Where a column's cells go in the request, such as `("facts", "assets")`. Empty for a column that is left out."""

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_LINES_IN_A_ROW = 1000
_FIELDS = {loose(field): field for field in REQUEST_FIELDS}
_OBJECTS = frozenset({"facts", "claims", "legacy_result", "humanize_config", "review"})
_JSON_CELLS = _OBJECTS | {"history", "interrupted_segments"}
_NAMES = ("request_id", "tenant", "program")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])")
_CAMEL_CASE = re.compile(r"[a-z][A-Za-z0-9]*")
_VALUE = re.compile(r"[\s$.,:/+-]*+\d[\d\s$.,:/+TZ-]*+")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_SWITCH = {"true": True, "false": False}
_TOO_LONG = f"The row is past the limit of {REQUEST_BYTES // 1024} KiB. Shorten it."


def read_table(lines: Lines, program: str | None) -> Iterator[bytes | BadRow]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_PIECE))
    found = _find_header(lines)
    if found is None:
        return
    table = _Table(*found, program)
    if not program and not any(place and place[0] in (*_NAMES, "question") for place in table.places):
        raise UsageError(f"{lines.name} is not JSON, and has no request_id or program column. Add one, or --program.")
    for piece in lines:
        line = lines.number
        text, cells = _legible(piece), []
        try:
            cells = _record(text, lines, table)
            if any(cells) and cells != table.header:  # joined files repeat their header
                yield table.request(cells)
        except Refused as refused:
            names = table.names(cells or _split(text, table.delimiter))
            yield bad_row(line, text.rstrip("\n"), names, refused.code, refused.message)


def _legible(piece: str) -> str:
    """A line that is not UTF-8 is taken for Windows-1252, which is how Excel saves CSV."""
    if not piece.isascii():
        try:
            piece.encode()
        except UnicodeEncodeError:
            return as_bytes(piece).decode("cp1252", errors="replace")
    return piece


def _cleaned(cells: list[str]) -> list[str]:
    """Excel keeps the leading zeros of a code only if it is written `="007"`."""
    stripped = map(str.strip, cells)
    return [match[1] if cell[:1] == "=" and (match := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in stripped]


def _split(line: str, delimiter: str) -> list[str]:
    return _cleaned(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))


def _from_first_text(lines: Lines) -> Iterator[str]:
    return islice(dropwhile(str.isspace, lines), _LINES_ABOVE_HEADER)


def _find_header(lines: Lines) -> tuple[list[str], str] | None:
    """The first line with an id column or, failing that, the widest that holds no number. None if all are blank."""
    seen: list[str] = []
    best: tuple[list[str], str] | None = None
    widest = below = 0
    for piece in _from_first_text(lines):
        seen.append(piece)
        text = _legible(piece)
        if "\0" in text or not text.endswith("\n"):
            break
        cells, delimiter = max(((_split(text, d), d) for d in _DELIMITERS), key=lambda split: len(split[0]))
        names = [cell for cell in cells if cell]
        if any(loose(name) == "requestid" for name in names) or (len(names) > 2 and "id" in map(loose, names)):
            return cells, delimiter
        if len(names) > widest and not any(map(_VALUE.fullmatch, names)):
            best, widest, below = (cells, delimiter), len(names), len(seen)
    if best is None and seen:
        raise UsageError(f"{lines.name} is not JSON, nor a table with a header. Name each column in its first row.")
    lines.put_back(seen[below:])
    return best


def _record(first: str, lines: Lines, table: "_Table") -> list[str]:
    """The cells of the row that begins with this line. A quote that is never closed costs that line alone."""
    if not first.endswith("\n"):
        lines.skip_rest_of(first)
        raise Refused(ReasonCode.LIMIT_EXCEEDED, _TOO_LONG)
    if '"' not in first:
        return [cell.strip() for cell in first.split(table.delimiter)]
    more: list[str] = []

    def feed() -> Iterator[str]:
        yield first
        size = len(first)
        for piece in islice(lines, _LINES_IN_A_ROW):
            more.append(piece)
            if (size := size + len(piece)) > REQUEST_BYTES:
                return
            yield _legible(piece)

    with suppress(csv.Error):
        cells = next(csv.reader(feed(), delimiter=table.delimiter, skipinitialspace=True, strict=True))
        if not more or len(cells) == len(table.places):
            return _cleaned(cells)
    lines.put_back(more)
    cause = 'A quoted cell is not closed, or has text after its closing quote. Write a quote inside a cell as "".'
    raise Refused(ReasonCode.MALFORMED_INPUT, cause)


def _place(header: str, index: int) -> Place:
    """Headers are put in one spelling, so that their case and spacing change neither a result nor its hash."""
    if not header:
        return ("facts", f"column_{index + 1}") if index else ()  # a data frame's index has no name
    if loose(header) in _FIELDS:
        return (_FIELDS[loose(header)],)
    first, *inner = (part.strip() for part in header.split(".", REQUEST_DEPTH))
    if loose(first) == "expected":  # a test case's answers
        return ()
    if _FIELDS.get(loose(first)) in _OBJECTS and all(inner):
        return (_FIELDS[loose(first)], *inner)
    is_exact = _CAMEL_CASE.fullmatch(header)  # only a program writes that, as Cúram does its attributes
    name = header if is_exact else _WORD_BREAK.sub("_", header).strip("_").lower() or header
    return (name,) if name.startswith(CLAIM_PREFIX) else ("facts", name)


class _Table:
    def __init__(self, header: list[str], delimiter: str, program: str | None) -> None:
        self.header, self.delimiter, self._program = header, delimiter, program
        self.places = [_place(name, index) for index, name in enumerate(header)]
        if ("request_id",) not in self.places:
            self.places = [("request_id",) if place == ("facts", "id") else place for place in self.places]
        self._has_ids = ("request_id",) in self.places
        columns: dict[Place, int] = {}
        self._repeated = next(
            (
                f'Columns {columns[place]} and {number} are both "{clipped(".".join(place))}". Remove or rename one.'
                for number, place in enumerate(self.places, 1)
                if place and columns.setdefault(place, number) != number
            ),
            None,
        )

    def names(self, cells: list[str]) -> dict[str, Any]:
        """Who a faulty row is about. If its cells may have shifted, only the first is sure to be in its column."""
        sure = cells if len(cells) == len(self.places) else cells[:1]
        names: dict[str, Any] = {"program": self._program}
        for field in _NAMES:
            index = self.places.index((field,)) if self.places.count((field,)) == 1 else len(sure)
            if index < len(sure) and 0 < len(sure[index]) <= LONGEST_NAME:
                names[field] = sure[index]
            elif field == "tenant" and (field,) in self.places and (index >= len(sure) or sure[index]):
                names[field] = False  # unknown, which null is not: that stands for the default tenant
        return names

    def request(self, cells: list[str]) -> bytes:
        if self._repeated:
            raise Refused(ReasonCode.DUPLICATE_KEY, self._repeated)
        if len(cells) != len(self.places):
            fix = "Quote a cell that holds the delimiter." if len(cells) > len(self.places) else "Add the empty ones."
            cause = f"The header has {len(self.places)} cells, but this row has {len(cells)}. {fix}"
            raise Refused(ReasonCode.MALFORMED_INPUT, cause)
        request: dict[str, Any] = {}
        for place, cell in zip(self.places, cells, strict=True):
            if place and cell:
                _put(request, place, _value(place, cell))
        if self._program:
            request.setdefault("program", self._program)
        if not self._has_ids:
            request = {"request_id": derived_id(request), **request}
        value = dumps_numbers(request)
        if len(value) > REQUEST_BYTES:
            raise Refused(ReasonCode.LIMIT_EXCEEDED, _TOO_LONG)
        return value


def _value(place: Place, cell: str) -> Any:
    """A fact stays text, since only its condition knows what the text means."""
    if place[0] == "humanize_config" and len(place) == 2 and cell.isalnum():
        return int(cell) if cell.isascii() and cell.isdigit() and len(cell) < 9 else _SWITCH.get(cell.lower(), cell)
    if len(place) > 1 or place[0] not in _JSON_CELLS:
        return cell
    try:
        return read_json(cell.encode())
    except Refused as refused:
        raise Refused(refused.code, f"The column {place[0]} must hold JSON. {refused.message}") from None


def _put(node: Any, place: Place, value: Any) -> None:
    for key in place[:-1]:
        node = node.setdefault(key, {}) if isinstance(node, dict) else None
    if isinstance(node, dict) and place[-1] not in node:
        node[place[-1]] = value
    elif isinstance(node, dict) and isinstance(node[place[-1]], dict) and isinstance(value, dict):
        for key, item in value.items():
            _put(node, (place[-1], key), item)
    else:
        raise Refused(ReasonCode.DUPLICATE_KEY, f"{clipped('.'.join(place))} is given by two columns. Keep one.")

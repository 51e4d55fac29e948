"""A table as requests: a row each, with a column per fact beside those of the request's own fields."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from decisis.inputs.columns import NAMES, TOO_LONG, Columns
from decisis.inputs.rows import Filling, bad_row
from decisis.inputs.text import LONGEST_PIECE, Lines, as_bytes
from rules.values.names import loose
from schemas.codes import ReasonCode
from schemas.errors import Refused, UsageError
from schemas.limits import REQUEST_BYTES

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_LINES_IN_A_ROW = 1000
_VALUE = re.compile(r"[\s$.,:/+-]*+\d[\d\s$.,:/+TZ-]*+")
_NO_CHARACTER = re.compile("[\udc80-\udcff]")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def read_table(lines: Lines, filling: Filling) -> Iterator[bytes]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_PIECE))
    found = _find_header(lines)
    if found is None:
        return
    header, delimiter = found
    columns = Columns(header, filling)
    if not filling.program and not any(place and place[0] in (*NAMES, "question") for place in columns.places):
        raise UsageError(f"{lines.name} is not JSON, and has no request_id or program column. Add one, or --program.")
    for piece in lines:
        line = lines.number
        text, cells = as_bytes(piece).decode(errors="replace"), []
        try:
            cells = _record(piece, lines, delimiter, len(header))
            if any(cells) and cells != header:  # joined files repeat their header
                yield columns.request(cells)
        except Refused as refused:
            names = columns.names(cells or _split(text, delimiter))
            yield bad_row(line, text.rstrip("\n"), names, refused.code, refused.message)


def read_rows(lines: Lines) -> Iterator[list[str]]:
    """The header of any table, and then its rows. Raises `UsageError` for one that cannot be read."""
    if (found := _find_header(lines)) is None:
        return
    header, delimiter = found
    yield header
    for piece in lines:
        try:
            cells = _record(piece, lines, delimiter, len(header))
        except Refused as refused:
            raise UsageError(f"{lines.name}, line {lines.number}: {refused.message}") from None
        if any(cells) and cells != header:
            yield cells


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
    for text in _from_first_text(lines):
        seen.append(text)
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


def _record(first: str, lines: Lines, delimiter: str, width: int) -> list[str]:
    """The cells of the row that begins with this line. A quote that is never closed costs that line alone."""
    if not first.endswith("\n"):
        lines.skip_rest_of(first)
        raise Refused(ReasonCode.LIMIT_EXCEEDED, TOO_LONG)
    if _NO_CHARACTER.search(first):
        raise Refused(
            ReasonCode.MALFORMED_INPUT, "The row is not in the encoding of the file's start. Save it as UTF-8."
        )
    if '"' not in first:
        return [cell.strip() for cell in first.split(delimiter)]
    more: list[str] = []

    def feed() -> Iterator[str]:
        yield first
        size = len(first)
        for piece in islice(lines, _LINES_IN_A_ROW):
            more.append(piece)
            if (size := size + len(piece)) > REQUEST_BYTES:
                return
            yield piece

    with suppress(csv.Error):
        cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True))
        if not more or len(cells) == width:
            return _cleaned(cells)
    lines.put_back(more)
    cause = 'A quoted cell is not closed, or has text after its closing quote. Write a quote inside a cell as "".'
    raise Refused(ReasonCode.MALFORMED_INPUT, cause)

"""Files of requests as people really send them: JSON, JSON Lines, CSV and Excel workbooks."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from json import detect_encoding
from pathlib import Path

from decisis.inputs.json_rows import split_json
from decisis.inputs.rows import Filling, RowIds, filled
from decisis.inputs.text import Input
from schemas.dates import DateOrder
from schemas.errors import UsageError
from schemas.tables import WORKBOOKS

JSON_LINES = (".jsonl", ".ndjson")
_LINES_TO_SNIFF = 50
_BYTES_TO_SNIFF = 1024 * 1024


def read_values(
    source: str | Path, program: str | None = None, metadata: Sequence[str] = (), date_order: DateOrder | None = None
) -> Iterator[bytes]:
    """Each request in a file, or in standard input for `-`, as the bytes of a JSON object.

    `metadata` names the columns, or the fields, that are the caller's own data. A faulty row comes too, for the parse
    stage to refuse. Raises `UsageError` if the file as a whole cannot be read.
    """
    for name in metadata:
        from decisis.inputs.columns import field_headed

        if field := field_headed(name):
            raise UsageError(f"--metadata {name!r} is the request's {field}. If it is your own, give it another name.")
    suffix = Path(source).suffix.lower()
    with open_input(source) as file, closing(RowIds()) as ids:
        filling = Filling(program, metadata, ids, date_order)
        if _is_json(file.start, suffix):
            lines = file.lines(detect_encoding(file.start))
            yield from (filled(value, filling) for _, value in split_json(lines, by_line=suffix in JSON_LINES))
        else:
            from decisis.inputs.table import read_requests  # a JSON request does not wait for these imports

            yield from read_requests(file, filling)


def read_json_values(source: str | Path) -> Iterator[tuple[int, bytes]]:
    """Each value of a JSON or JSON Lines file, untouched, with its line. Raises `UsageError`."""
    with open_input(source) as file:
        if file.start.startswith(WORKBOOKS):
            raise UsageError(f"{file.name} is a workbook or an archive. Give JSON or JSON Lines.")
        yield from split_json(
            file.lines(detect_encoding(file.start)), by_line=Path(source).suffix.lower() in JSON_LINES
        )


@contextmanager
def open_input(source: str | Path) -> Iterator[Input]:
    name = "standard input" if str(source) == "-" else str(source)
    try:
        with nullcontext(sys.stdin.buffer) if str(source) == "-" else open(source, "rb") as stream:
            yield Input(stream, name)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror or error}.") from None


def _is_json(data: bytes, suffix: str) -> bool:
    """The content counts for more than the name."""
    if data.startswith(WORKBOOKS):
        return False
    if suffix in (".json", *JSON_LINES):
        return True
    text = data[:_BYTES_TO_SNIFF].decode(detect_encoding(data), "replace")
    for line in text.splitlines()[:_LINES_TO_SNIFF]:
        start = "".join(line[:80].split())
        if start.startswith(('{"', "[{")) or start in ("{", "[", "[]"):
            return True
        if start.startswith(("{", "[")) and suffix not in (".csv", ".tsv"):
            return True
        if "request_id" in line:
            break
    return False

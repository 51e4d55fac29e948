"""What every kind of file gives: a request with its gaps filled in, or a row that could not become one."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec import Raw

from schemas.codes import ReasonCode
from schemas.dates import DateOrder
from schemas.errors import Refused
from schemas.identity import hash_of
from schemas.jsonio import dumps, loads
from schemas.metadata import read_metadata
from schemas.names import loose
from schemas.parsed import CLAIM_PREFIX, UNREADABLE_ROW
from schemas.strict_json import read_canonical
from stages.common.unknown_fields import meant_field

if TYPE_CHECKING:
    import sqlite3

_ABSENT = (Raw(b"null"), Raw(b'""'))
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_DATA = re.compile(rb'true|false|"?[-$]?\d[\d\s,./:+TZ-]*"?')
_KEPT_OF_A_BAD_ROW = 32 * 1024
"""Characters. Escaped, at six bytes each, they still fit in a request."""


def bad_row(line: int, text: str, names: dict[str, Any], code: ReasonCode, cause: str) -> bytes:
    """A message that the parse stage refuses with this code and cause, which only the file's reader can know.

    `names` holds whichever of `request_id`, `tenant`, `program` and `metadata` can be trusted.
    """
    fault = {"code": code, "message": f"Line {line}: {cause}", "text": text[:_KEPT_OF_A_BAD_ROW]}
    return dumps({**names, UNREADABLE_ROW: fault})


class RowIds:
    """Ids for the rows of one file that have none. A file sent again gets the same ids, so nothing is decided twice."""

    @cached_property
    def _seen(self) -> "sqlite3.Connection":
        """A temporary database, which keeps a long file's rows from filling the memory."""
        import sqlite3

        seen = sqlite3.connect("")
        seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
        return seen

    def next(self, row: dict[str, Any]) -> str:
        """From the row's content and, after the first, its place among identical rows. Raises `Refused`."""
        stem = "row-" + hash_of(read_canonical(dumps(row))[1]).removeprefix("sha256:")[:24]
        (times,) = self._seen.execute("SELECT times + 1 FROM seen WHERE id = ?", (stem,)).fetchone() or (1,)
        self._seen.execute("REPLACE INTO seen VALUES (?, ?)", (stem, times))
        return stem if times == 1 else f"{stem}-{times}"

    def close(self) -> None:
        if "_seen" in self.__dict__:
            self._seen.close()


class Filling(NamedTuple):
    """What the rows of one file are completed with."""

    program: str | None
    metadata: Sequence[str]
    """The names of the columns, or of the fields, that are the caller's own data."""
    ids: RowIds
    date_order: DateOrder | None


def filled(value: bytes, filling: Filling) -> bytes:
    """A JSON row with its program, id and metadata. One that needs none, or that is faulty, passes on byte for byte."""
    try:
        row = _members(value)
    except (ValueError, RecursionError):
        return value
    program, named = filling.program, set(map(loose, filling.metadata))
    own = [key for key in row if loose(key) in named] if named else []
    has_id, has_program = (row.get(field, _ABSENT[0]) not in _ABSENT for field in ("request_id", "program"))
    needs_id = not has_id and (program or "id" in row)
    if not (needs_id or own) and (has_program or not program):
        return value
    request: dict[str, Any] = dict(row)
    if "expected" in row:  # a test case
        request = {key: row[key] for key in row if _is_request_field(key) or _holds_data(key, row[key])}
    if program and not has_program:
        request["program"] = program
    try:
        read_canonical(value)  # writing it again would hide a repeated key
        if needs_id:
            request.pop("request_id", None)
            request = {"request_id": request.pop("id", None) or filling.ids.next(request), **request}
        if own:
            given = read_metadata(loads(row.get("metadata", b"null")))
            if not given.keys().isdisjoint(own):
                return value
            request = {key: request[key] for key in request if key not in own}
            request["metadata"] = given | {key: _as_text(row[key]) for key in own}
    except Refused:
        return value
    return dumps(request)


@lru_cache(maxsize=256)
def _is_request_field(key: str) -> bool:
    """Whether a test case's field is more than a note. One such as `asOf` is, and stays in to be refused."""
    return key == "id" or key.startswith(CLAIM_PREFIX) or meant_field(key) is not None


def _holds_data(key: str, value: Raw) -> bool:
    """A figure, a date or a yes or no is likelier a fact out of its place than a note."""
    return key != "expected" and _DATA.fullmatch(bytes(value)) is not None


def _as_text(value: Raw) -> Raw | str:
    written = bytes(value)
    return value if written.startswith((b'"', b"null")) else written.decode()

"""What every kind of file gives: a request with its gaps filled in, or a row that could not become one."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.identity import hash_of
from schemas.jsonio import dumps
from schemas.parsed import CLAIM_PREFIX, REQUEST_FIELDS, UNREADABLE_ROW
from schemas.strict_json import read_canonical

_ABSENT = (Raw(b"null"), Raw(b'""'))
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_KEPT_OF_A_BAD_ROW = 32 * 1024
"""Characters. Escaped, at six bytes each, they still fit in a request."""


class BadRow(NamedTuple):
    """A row whose fault only the file's reader can know."""

    line: int
    raw: bytes
    """A message that holds the row, and that the parse stage refuses with this same code and message."""
    request_id: str
    code: ReasonCode
    message: str


def bad_row(line: int, text: str, names: dict[str, Any], code: ReasonCode, cause: str) -> BadRow:
    """`names` holds whichever of `request_id`, `tenant` and `program` can be trusted."""
    message = f"Line {line}: {cause}"
    raw = dumps({**names, UNREADABLE_ROW: {"code": code, "message": message, "text": text[:_KEPT_OF_A_BAD_ROW]}})
    return BadRow(line, raw, names.get("request_id", ""), code, message)


def derived_id(request: dict[str, Any]) -> str:
    """The same row gets the same id, so sending a file twice decides nothing twice. Raises `Refused`."""
    return "row-" + hash_of(read_canonical(dumps(request))[1]).removeprefix("sha256:")[:24]


def filled(value: bytes, program: str | None) -> bytes:
    """A JSON row with its program and id. One that needs neither, or that is faulty, passes on byte for byte."""
    try:
        row = _members(value)
    except (ValueError, RecursionError):
        return value
    has_id, has_program = (row.get(field, _ABSENT[0]) not in _ABSENT for field in ("request_id", "program"))
    if (has_id or not (program or "id" in row)) and (has_program or not program):
        return value
    request: dict[str, Any] = row
    if "expected" in row:  # a test case: what is not a request field is a note for its readers
        request = {key: row[key] for key in row if key in REQUEST_FIELDS or key == "id" or key.startswith(CLAIM_PREFIX)}
    if program and not has_program:
        request["program"] = program
    try:
        read_canonical(value)  # writing it again would hide a repeated key
        if not has_id:
            request.pop("request_id", None)
            request = {"request_id": request.pop("id", None) or derived_id(request), **request}
    except Refused:
        return value
    return dumps(request)

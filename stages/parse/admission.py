"""What a new request must pass besides being readable. A stored one is never asked: it passed the checks of its day."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.envelope import Origin
from schemas.errors import Refused
from schemas.jsonio import loads
from schemas.metadata import read_metadata
from schemas.names import clipped
from schemas.parsed import UNREADABLE_ROW, Identity, Parsed
from schemas.strict_json import leading_members
from stages.common.fields import name, read_request
from stages.common.unknown_fields import check_fields
from stages.parse.damage import check_undamaged, is_plainly_undamaged

_IDS = ("request_id", "tenant", "subject_id", "supersedes", "session_id")
_ROW_FAULTS = (
    ReasonCode.LIMIT_EXCEEDED,
    ReasonCode.DUPLICATE_KEY,
    ReasonCode.INVALID_REQUEST,
    ReasonCode.UNKNOWN_FIELD,
)


def admit(request: dict[str, Any], request_hash: str, origin: Origin) -> tuple[Identity, Parsed]:
    """Raises `Refused`."""
    if type(row := request.get(UNREADABLE_ROW)) is dict:
        code = next((code for code in _ROW_FAULTS if code == row.get("code")), ReasonCode.MALFORMED_INPUT)
        raise Refused(code, clipped(str(row.get("message") or "The row could not be read."), 400))
    check_fields(request)
    for field in _IDS:
        if field in request and not is_plainly_undamaged(request[field]):
            sound_name(request, field, origin)
    identity, parsed = read_request(request, request_hash, origin.channel)
    if parsed.is_open_question and (claims := loads(parsed.claims)):
        message = f"claims.{clipped(next(iter(claims)))}: a question with no facts has nothing to compare a claim with."
        raise Refused(ReasonCode.UNKNOWN_FACT, f"{message} Send the program and its facts too, or leave the claim out.")
    if parsed.review is not None:
        check_undamaged(parsed.review.reviewer, "review.reviewer")
        check_reasoned(parsed.review.verdict, parsed.review.note)
    if "resume" in request and type(request["resume"]) is not bool and request["resume"] not in (None, ""):
        raise Refused(ReasonCode.INVALID_REQUEST, "resume must be true or false, with no quotes.")
    if "metadata" in request:
        parsed = replace(parsed, metadata=read_metadata(request["metadata"]))
    return identity, parsed


def sound_name(request: Mapping[str, Any], field: str, origin: Origin) -> str:
    """An id that is not damaged. A review may repeat any, since it must find a stored case. Raises `Refused`."""
    text = written = name(value := request.get(field), field)
    if type(value) is Raw:  # a JSON number such as 2.02603E+11 is whole, and has lost its digits all the same
        spelling = str(dict(leading_members(origin.value or b"")[0]).get(field))
        written = spelling if "e" in spelling.lower() else text
    if not (origin.channel == "operators" and request.get("review")):
        check_undamaged(written, field)
    return text


def check_reasoned(verdict: str, note: str) -> None:
    if verdict == "deny" and not any(map(str.isalnum, note)):
        message = "review.note is missing. A denial needs a reason, which its decision carries. Give one (--note)."
        raise Refused(ReasonCode.INCOMPLETE_REVIEW, message)

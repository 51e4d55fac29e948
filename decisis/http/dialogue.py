"""The dialogue route's contract. A turn is an open question, and its reply is that question's decision."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from decisis.http.bodies import invalid, read_object
from decisis.http.request_guard import acting_for
from decisis.operations.access import Actor
from schemas.codes import ReasonCode
from schemas.decision import ReplyTrace
from schemas.errors import Refused
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import dumps
from schemas.parsed import LOCALE_PATTERN
from schemas.parts import Citation, Notice, Segment
from schemas.request import HistoryTurn, HumanizeConfig, InterruptedSegment, Name
from schemas.results import Result
from stages.common.unknown_fields import check_fields

_EXAMPLE: dict[str, Any] = {"session_id": "s-1", "user_message": "What is the SNAP income limit?", "history": []}


class DialogueRequest(BaseModel):
    """One turn of a conversation. A field that is not listed is refused."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_extra={"examples": [_EXAMPLE]})

    session_id: Name
    user_message: Annotated[str, Field(min_length=1, max_length=2000)]
    history: list[HistoryTurn]
    """Delivered messages only, oldest first."""
    user_id: Name | None = None
    """Recorded as the `subject_id`."""
    interrupted_segments: SkipValidation[list[InterruptedSegment] | None] = None
    """The segments that the user cut off. Malformed ones give a warning, and the reply goes on."""
    humanize_config: HumanizeConfig | None = None
    locale: Annotated[str, Field(pattern=LOCALE_PATTERN)] | None = None
    """The language of the reply. The default is that of the user's words, or else the tenant's."""
    resume: bool | None = None
    """Reply, though the last reply in `history` is a `human`'s."""
    program: Name | None = None
    """Search only this program's passages."""
    metadata: dict[str, str | None] | None = None
    """Your own data, which comes back in `trace`."""


class DialogueTrace(ReplyTrace):
    request_id: str
    """X-Request-Id, or the id that the server gave the turn."""
    generation_id: str
    """The turn's `trace_id` in the audit trail."""
    citations: list[Citation]
    warnings: list[Notice]
    metadata: dict[str, str]


class DialogueResponse(BaseModel):
    segments: list[Segment]
    trace: DialogueTrace


def question_of(body: bytes, actor: Actor, request_id: str) -> bytes:
    """The request that a turn stands for. Raises `Refused`."""
    given = read_object(body)
    check_fields(given, {*DialogueRequest.model_fields, "tenant"})
    tenant = acting_for(actor, given.get("tenant"), "tenant").tenant or DEFAULT_TENANT
    interrupted = given.pop("interrupted_segments", None)
    try:
        turn = DialogueRequest.model_validate_json(dumps(given), strict=True)
    except ValidationError as error:
        raise invalid(error) from None
    for field in ("session_id", "user_message"):
        if getattr(turn, field).isspace():
            raise Refused(ReasonCode.INVALID_REQUEST, f"{field} is blank. Give it some text.")
    request = turn.model_dump(exclude_none=True, exclude={"user_message", "user_id"}) | {
        "request_id": request_id,
        "tenant": tenant,
        "subject_id": turn.user_id,
        "question": turn.user_message,
        "interrupted_segments": interrupted,
    }
    return dumps({field: value for field, value in request.items() if value is not None})


def reply_of(decision: Result) -> dict[str, Any]:
    added = {field: decision[field] for field in ("request_id", "citations", "warnings", "metadata")}
    trace = decision["trace"] | added | {"generation_id": decision["trace_id"]}
    return {"segments": decision["segments"], "trace": trace}

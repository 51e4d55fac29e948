"""The OpenAPI document. The routes read their own bodies, to keep numbers exact, so FastAPI cannot infer it."""

from typing import Any, Literal, get_origin

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from decisis.http.dialogue import DialogueRequest, DialogueResponse
from decisis.http.problems import HttpCode
from decisis.operations.approvals.deciding import Shown
from decisis.operations.paging import Page
from schemas.codes import ReasonCode
from schemas.decision import Decision, Rejection
from schemas.parsed import Assurance
from schemas.proposal import Proposal, Refusal
from schemas.request import Request
from schemas.tool_call import OfferedTools, Permit, ToolCall, ToolReport

Json = dict[str, Any]


class Error(BaseModel):
    """The message names the cause and the fix."""

    reason_code: ReasonCode | HttpCode
    message: str


class Pending(BaseModel):
    """Kafka has the request, and it will be decided. Poll `location`."""

    status: Literal["pending"]
    trace_id: str
    location: str


class Me(BaseModel):
    name: str
    identity: Assurance
    tenant: str | None
    roles: list[str]
    csrf_token: str | None


class Health(BaseModel):
    status: Literal["ok"]


_MODELS: tuple[type[BaseModel], ...] = (
    Request,
    Decision,
    Rejection,
    Pending,
    DialogueRequest,
    DialogueResponse,
    Error,
    Health,
)
_MODELS += (OfferedTools, ToolCall, Permit, ToolReport, Me)
_REFERENCE = "#/components/schemas/{name}"
_STRUCTS = msgspec.json.schema_components([Page[Proposal], Shown, Refusal], ref_template=_REFERENCE)[1]


def _content(model: type[Any]) -> Json:
    if get_origin(model):
        return {"application/json": {"schema": msgspec.json.schema_components([model], ref_template=_REFERENCE)[0][0]}}
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(name=model.__name__)}}}


def _responses(*rows: tuple[int, type[Any], str]) -> Json:
    return {str(status): {"description": text, "content": _content(model)} for status, model, text in sorted(rows)}


def _parameter(name: str, place: str, text: str) -> Json:
    return {"name": name, "in": place, "required": place == "path", "description": text, "schema": {"type": "string"}}


_TENANT = _parameter("X-Tenant-Id", "header", "Must be the key's tenant. With no keys, it chooses the tenant.")
_TRACEPARENT = _parameter("traceparent", "header", "W3C trace context, carried to the audit record and the topics.")
_GUARD = (
    (400, Error, "The request cannot be read, or is not valid."),
    (401, Error, "The API key or token is missing or not known."),
    (403, Error, "The caller lacks the role, names another tenant, or is another site's page."),
    (429, Error, "Too many requests. See Retry-After."),
    (503, Error, "A store is down. Send the same request again."),
)
_BODY = (
    (408, Error, "The body came too slowly."),
    (413, Error, "The body is over 256 KiB."),
    (415, Error, "The body is compressed."),
)
_CONFLICT = (409, Rejection, "This id was already decided with other content, or that decision was already amended.")
_ERASED = (410, Rejection, "The result of this request was erased.")
_FAULT = (500, Error, "A fault in Decisis.")
_RESULTS = (
    (200, Decision, "The decision; for a repeated request, the stored one. If it needs review, see Link."),
    (202, Pending, "Accepted, and not yet decided. Poll the address in Location."),
    (422, Rejection, "Refused by a stage. Correct it, and send it under the same id."),
    (502, Rejection, "An outside source failed. Send it again later, under the same id."),
    _CONFLICT,
    _ERASED,
    _FAULT,
)

DECIDE: Json = {
    "parameters": [
        _TENANT,
        _TRACEPARENT,
        _parameter("Prefer", "header", "`wait=SECONDS` shortens the deadline; `respond-async` is `wait=0`."),
    ],
    "requestBody": {"required": True, "content": _content(Request)},
    "responses": _responses(*_RESULTS, *_GUARD, *_BODY),
}
DECIDE["requestBody"]["content"]["application/json"]["example"] = {
    "request_id": "app-1001",
    "program": "snap-ny",
    "as_of": "2026-03-10",
    "facts": {"household_size": 3, "earned_income": "2400.00", "region": "nyc"},
}
POLL: Json = {
    "parameters": [
        _parameter("trace_id", "path", "As in a decision or a 202."),
        _parameter("ticket", "query", "As in Location. Without it, only a stored decision is found."),
        _TENANT,
    ],
    "responses": _responses(*_RESULTS, *_GUARD, (404, Error, "This tenant has no such decision or ticket.")),
}
RESPOND: Json = {
    "parameters": [
        _TENANT,
        _TRACEPARENT,
        _parameter("X-Request-Id", "header", "Unique within the tenant. A repeat gets the stored reply."),
    ],
    "requestBody": {"required": True, "content": _content(DialogueRequest)},
    "responses": _responses(
        (200, DialogueResponse, "The reply; past the deadline, a fixed one."),
        _CONFLICT,
        _ERASED,
        _FAULT,
        *_GUARD,
        *_BODY,
    ),
}
TOOLS: Json = {"parameters": [_TENANT], "responses": _responses((200, OfferedTools, "The tools."), _FAULT, *_GUARD)}
BEGIN: Json = {
    "parameters": [_TENANT, _TRACEPARENT],
    "requestBody": {"required": True, "content": _content(ToolCall)},
    "responses": _responses((200, Permit, "Act only if `status` is `allowed`."), _FAULT, *_GUARD, *_BODY),
}
FINISH: Json = {
    "parameters": [_parameter("trace_id", "path", "That of the decision which allowed the action."), _TENANT],
    "requestBody": {"required": True, "content": _content(ToolReport)},
    "responses": _responses(
        (200, Health, "Recorded."), (404, Error, "This tenant started no such action."), _FAULT, *_GUARD, *_BODY
    ),
}
ME: Json = {"parameters": [_TENANT], "responses": _responses((200, Me, "The caller."), _FAULT, *_GUARD)}
PROPOSALS: Json = {
    "parameters": [_parameter("limit", "query", "From 1 to 200."), _parameter("after", "query", "A page's `next`.")],
    "responses": _responses((200, Page[Proposal], "A page."), _FAULT, *_GUARD),
}
_PROPOSAL = {"parameters": [_parameter("proposal_id", "path", "As in the 202 that proposed it.")]}
_NO_PROPOSAL = (404, Error, "There is no such proposal for your roles.")
_DECIDED = _responses(
    (200, Proposal, "It has ended."), (409, Error, "It no longer waits."), _NO_PROPOSAL, _FAULT, *_GUARD
)
PROPOSAL: Json = _PROPOSAL | {
    "responses": _responses((200, Shown, "Bytes are in Base64."), _NO_PROPOSAL, _FAULT, *_GUARD)
}
APPROVE: Json = _PROPOSAL | {"responses": _DECIDED}
REJECT: Json = _PROPOSAL | {"requestBody": {"content": _content(Refusal)}, "responses": _DECIDED | _responses(*_BODY)}
PROBE: Json = {"security": [], "responses": _responses((200, Health, "Yes."), (503, Error, "No."))}


def document(app: FastAPI, *, has_keys: bool) -> Json:
    found = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    schemas = models_json_schema([(m, "validation") for m in _MODELS], ref_template="#/components/schemas/{model}")
    found["components"] = {
        "schemas": schemas[1]["$defs"] | _STRUCTS,
        "securitySchemes": {
            "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            "bearer": {"type": "http", "scheme": "bearer"},
        },
    }
    if has_keys:
        found["security"] = [{"apiKey": []}, {"bearer": []}]
    return found

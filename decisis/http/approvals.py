"""The routes through which a second person reads and decides proposals."""

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from decisis.http import openapi
from decisis.http.problems import respond
from decisis.http.request_guard import Caller
from decisis.operations.approvals import deciding
from decisis.operations.paging import Paging
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.jsonio import UNREADABLE
from schemas.proposal import Proposal, Refusal

router = APIRouter(prefix="/v1/approvals", tags=["Approvals"])


def awaiting(proposal: Proposal) -> Response:
    """The answer of any route whose step needs a second person."""
    return respond(proposal, 202, {"Location": f"{router.prefix}/{proposal.id}"})


@router.get("", operation_id="listApprovals", openapi_extra=openapi.PROPOSALS)
def list_proposals(request: Request, actor: Caller) -> Response:
    """The proposals of the last seven days that you may decide. Those that wait come first."""
    limit = request.query_params.get("limit", "50")
    paging = Paging(int(limit) if limit.isdecimal() and len(limit) < 9 else 0, request.query_params.get("after"))
    return respond(deciding.list_proposals(actor, _settings(request), paging))


@router.get("/{proposal_id}", operation_id="getApproval", openapi_extra=openapi.PROPOSAL)
def show(request: Request, actor: Caller) -> Response:
    """A proposal and, while it waits, exactly what it would do."""
    return respond(deciding.show(actor, _settings(request), request.path_params["proposal_id"]))


@router.post("/{proposal_id}/approve", operation_id="approve", openapi_extra=openapi.APPROVE)
def approve(request: Request, actor: Caller) -> Response:
    """Approve someone else's proposal, which carries it out."""
    return respond(deciding.approve(actor, _settings(request), request.path_params["proposal_id"]))


@router.post("/{proposal_id}/reject", operation_id="reject", openapi_extra=openapi.REJECT)
async def reject(request: Request, actor: Caller) -> Response:
    """Reject a proposal, or withdraw your own."""
    try:
        note = msgspec.json.decode(await request.app.state.guard.body(request) or b"{}", type=Refusal).note
    except UNREADABLE:
        raise UsageError('Send no body, or {"note": "why"}.') from None
    proposal_id = request.path_params["proposal_id"]
    return respond(await run_in_threadpool(deciding.reject, actor, _settings(request), proposal_id, note))


def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.console.settings
    return settings

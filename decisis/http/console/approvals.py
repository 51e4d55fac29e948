"""The proposals that wait for a second person."""

from fastapi import APIRouter, Response

from decisis.http.console.frame import Visit, redirect
from decisis.operations.approvals import deciding
from decisis.operations.paging import Paging

router = APIRouter(prefix="/approvals")


@router.get("")
def proposals(visit: Visit) -> Response:
    page = deciding.list_proposals(visit.actor, visit.settings, Paging(after=visit.given("after")))
    return visit.page("approvals/list.html", page=page)


@router.get("/{proposal_id}")
def proposal(visit: Visit, proposal_id: str) -> Response:
    return visit.page("approvals/proposal.html", shown=deciding.show(visit.actor, visit.settings, proposal_id))


@router.post("/{proposal_id}/approve")
def approve(visit: Visit, proposal_id: str) -> Response:
    return redirect("approvals", deciding.approve(visit.actor, visit.settings, proposal_id).id)


@router.post("/{proposal_id}/reject")
def reject(visit: Visit, proposal_id: str) -> Response:
    return redirect(
        "approvals", deciding.reject(visit.actor, visit.settings, proposal_id, visit.form.get("note", "")).id
    )

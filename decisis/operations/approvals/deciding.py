"""Reading proposals, and approving, rejecting or withdrawing one."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec import structs

from decisis.operations import reading
from decisis.operations.access import Actor, Approval, Forbidden, Permission, may, may_anywhere
from decisis.operations.approvals import proposals
from decisis.operations.approvals.carrying_out import carry_out
from decisis.operations.paging import Page, Paging
from decisis.runtime.wiring import ServicePorts
from infra.clickhouse.store import Store
from infra.redis.proposals import ProposalStore
from infra.settings import Settings
from rules.tools.changes import Change, in_files
from schemas.errors import NotFound, Refused, Unavailable, UsageError
from schemas.proposal import Correcting, Erasing, Proposal, Publishing, Status, Terms
from schemas.tenant import Step

PERMISSION_FOR: dict[Step, Permission] = {
    "publish": Permission.CHANGE_RULES,
    "promote": Permission.CHANGE_RULES,
    "correct": Permission.HANDLE_DEAD_LETTERS,
    "discard": Permission.HANDLE_DEAD_LETTERS,
    "erase": Permission.ERASE,
}
"""A second person is someone who could have proposed it."""

_NOTE_LENGTH = 1000


class AlreadyDecided(UsageError):
    """The proposal no longer waits."""


@dataclass(frozen=True)
class Shown:
    proposal: Proposal
    terms: Terms | None
    """They are kept only while it waits."""
    is_own: bool
    changes: list[Change]
    """For a pack, how its files differ from the version that was published last."""


def list_proposals(actor: Actor, settings: Settings, paging: Paging) -> Page[Proposal]:
    """Those that the actor may decide, or made. The ones that wait come first, and then the newest."""
    _check_role(actor)
    found = (each for each in ProposalStore(settings).latest() if _concerns(actor, each))
    return paging.among(
        found, lambda p: (p.status != "waiting", -p.proposed_at.timestamp(), p.id), tuple[bool, float, str]
    )


def show(actor: Actor, settings: Settings, proposal_id: str) -> Shown:
    proposal, terms = _find(actor, settings, proposal_id)
    if isinstance(terms, Correcting):
        letters = [each for each in Store.writer(settings).by_receipts([terms.receipt]) if each.kind == "dead_letter"]
        reading.record(settings, actor, "approval", letters[-1:])
    elif isinstance(terms, Erasing):
        reading.record(settings, actor, "approval", [reading.Seen(terms.tenant, terms.subject_id)])
    changes = _changes(settings, terms) if isinstance(terms, Publishing) else []
    return Shown(proposal, terms, _is_own(actor, proposal), changes)


def approve(actor: Actor, settings: Settings, proposal_id: str) -> Proposal:
    """Carries it out, in the proposer's name. The approval is used up even if that fails, which raises its error."""
    proposal, terms = _find(actor, settings, proposal_id)
    if _is_own(actor, proposal):
        raise Forbidden("Nobody approves their own proposal. Ask someone else who has the same role.")
    if proposal.identity == "verified" and actor.identity != "verified":
        raise Forbidden("This was proposed by someone whom the provider signed in. Sign in that way to approve it.")
    store = ProposalStore(settings)
    approved = _decide(actor, store, proposal, "approved", "")
    assert terms is not None
    approval = Approval(proposal.id, actor.name, terms)
    proposer = Actor(proposal.proposer, proposal.identity, actor.tenant, actor.grants, proposal.account, approval)
    ended = structs.replace(approved, status="failed", note="It stopped on a fault in Decisis.")
    try:
        proposals.record("approve", actor, settings, proposal)
        ended = structs.replace(approved, status="done", note=carry_out(terms, proposer, settings, proposal.tenant))
    except (UsageError, Refused, Unavailable) as error:
        ended = structs.replace(ended, note=str(error)[:_NOTE_LENGTH])
        raise
    finally:
        store.change(approved, ended)
    return ended


def reject(actor: Actor, settings: Settings, proposal_id: str, note: str) -> Proposal:
    """For its proposer, this withdraws it."""
    proposal, _ = _find(actor, settings, proposal_id)
    if len(note) > _NOTE_LENGTH:
        raise UsageError(f"The note is longer than {_NOTE_LENGTH:,} characters. Shorten it.")
    is_own = _is_own(actor, proposal)
    ended = _decide(actor, ProposalStore(settings), proposal, "withdrawn" if is_own else "rejected", note.strip())
    proposals.record("withdraw" if is_own else "reject", actor, settings, proposal)
    return ended


def _changes(settings: Settings, proposed: Publishing) -> list[Change]:
    with closing(ServicePorts(settings)) as ports:
        published = list(ports.catalog.state().published.get(proposed.program, {}).values())
        return in_files(ports.catalog.pinned(published[-1]["hash"]).files if published else {}, proposed.files)


def _decide(actor: Actor, store: ProposalStore, proposal: Proposal, status: Status, note: str) -> Proposal:
    decided = structs.replace(proposal, status=status, decided_by=actor.name, decided_at=datetime.now(UTC), note=note)
    if proposal.status != "waiting" or not store.change(proposal, decided):
        raise AlreadyDecided(f"{proposal.decided_by or 'Someone else'} has already decided this proposal.")
    return decided


def _find(actor: Actor, settings: Settings, proposal_id: str) -> tuple[Proposal, Terms | None]:
    _check_role(actor)
    found = ProposalStore(settings).find(proposal_id) if proposal_id.isascii() else None
    if found is None or not _concerns(actor, found[0]):
        raise NotFound(f"There is no such proposal for your roles. One lasts {proposals.LIFETIME.days} days.")
    return found


def _check_role(actor: Actor) -> None:
    if not any(may_anywhere(actor, permission) for permission in PERMISSION_FOR.values()):
        raise Forbidden("You may not see proposals. That takes the role operator, author or admin.")


def _concerns(actor: Actor, proposal: Proposal) -> bool:
    return may(actor, PERMISSION_FOR[proposal.step], proposal.tenant)


def _is_own(actor: Actor, proposal: Proposal) -> bool:
    """By name too, since a provider may give one person another `sub` for each client."""
    return actor.account == proposal.account or actor.name.casefold() == proposal.proposer.casefold()

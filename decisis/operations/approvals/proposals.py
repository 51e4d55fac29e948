"""Stopping an operation until a second person has approved it."""

import uuid
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, may_anywhere
from decisis.runtime.tenants import load_tenants
from infra.redis.proposals import ProposalStore
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.proposal import Discarding, Patching, Proposal, Terms
from schemas.tenant import Step

LIFETIME = timedelta(days=7)
_MOST_WAITING = 100
"""Of one person, since each may hold a whole pack."""
_MOST_LETTERS = 10_000


class ApprovalNeeded(Exception):
    """Nothing was done yet. It is no `UsageError`, since the caller did nothing wrong."""

    def __init__(self, proposal: Proposal) -> None:
        super().__init__(f"This waits for a second person's approval, as the proposal {proposal.id}.")
        self.proposal = proposal


def applies(step: Step, actor: Actor, tenants: Iterable[str | None]) -> bool:
    """Whether to call `require`. `None` stands for all tenants, and then one that wants it is enough."""
    if actor.approval is not None:
        return True
    if may_anywhere(actor, Permission.HOST):  # they could as well write to the servers
        return False
    known = load_tenants()
    everyone = (known.defaults, *known.named.values())
    return any(step in each.second_person for name in tenants for each in (everyone if name is None else [known(name)]))


def require(
    step: Step,
    actor: Actor,
    settings: Settings,
    tenant: str | None,
    terms: Terms,
    summary: str,
    about: Collection[str] = (),
) -> None:
    """Returns only if these very terms were approved. `about` has receipts and `person`s, so an erasure can find it."""
    if actor.approval is not None:
        if not _is_within(terms, actor.approval.terms):
            raise UsageError("Things have changed since this was proposed, so nothing was done. Propose it again.")
        return
    store = ProposalStore(settings)
    waiting = [each for each in store.latest() if each.status == "waiting" and each.account == actor.account]
    for earlier in waiting:
        if earlier.summary == summary and store.find(earlier.id) == (earlier, terms):
            raise ApprovalNeeded(earlier)
    if len(waiting) >= _MOST_WAITING:
        raise UsageError(f"{_MOST_WAITING} of your proposals are waiting. Withdraw some, or have them decided.")
    now = datetime.now(UTC)
    who = actor.name, actor.account, actor.identity
    proposal = Proposal(uuid.uuid4().hex, step, tenant, summary, *who, now, now + LIFETIME)
    record("propose", actor, settings, proposal)
    store.add(proposal, terms, about)
    raise ApprovalNeeded(proposal)


def check_count(letters: int) -> None:
    if letters > _MOST_LETTERS:
        raise UsageError(f"A second person can approve at most {_MOST_LETTERS:,} letters at once. Choose fewer.")


def record(name: str, actor: Actor, settings: Settings, proposal: Proposal) -> None:
    """With no reason or note: those may name an applicant, and this record is never erased."""
    details = {"proposal_id": proposal.id, "step": proposal.step, "proposer": proposal.proposer}
    done = actions.action(name, actor, reason=proposal.summary, tenant=proposal.tenant or "*", details=details)
    actions.record(settings, [done])


def person(tenant: str, subject_id: str) -> str:
    return dumps([tenant, subject_id]).decode()


def _is_within(terms: Terms, approved: Terms) -> bool:
    """A long discard or patch is carried out in parts."""
    if isinstance(terms, Discarding) and isinstance(approved, Discarding):
        return set(terms.receipts) <= set(approved.receipts)
    if isinstance(terms, Patching) and isinstance(approved, Patching):
        return terms.letters.keys() <= approved.letters.keys() and replace(terms, letters=approved.letters) == approved
    return terms == approved

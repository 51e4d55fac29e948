"""A step that waits for a second person: exactly what was proposed, and what came of it."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from schemas.parsed import Assurance
from schemas.rollout import Legacy
from schemas.tenant import Step

Status = Literal["waiting", "approved", "done", "failed", "rejected", "withdrawn"]
"""It is `approved` while it is being carried out. Only one that is `waiting` can be approved."""


class _Terms(Struct, frozen=True, tag_field="step"):
    reason: str


class Publishing(_Terms, frozen=True, tag="publish"):
    program: str
    version: str
    hash: str
    files: dict[str, bytes]


class Promoting(_Terms, frozen=True, tag="promote"):
    tenant: str
    program: str
    version: str
    rollout_id: str
    revision: int
    """Any other step on that rollout raises it."""
    phase: Literal["canary", "full"]
    share: int
    forced: bool


class HandingToLegacy(_Terms, frozen=True, tag="legacy"):
    """A shadow rollout that, unlike any other, changes who answers."""

    tenant: str
    program: str
    version: str
    legacy: Legacy
    expected: list[str]
    threshold: Decimal
    min_sample: int
    wait_ms: int


class Correcting(_Terms, frozen=True, tag="correct"):
    receipt: str
    last_attempt: int
    payload: bytes
    may_change_tenant: bool


class Patching(_Terms, frozen=True, tag="patch"):
    letters: dict[str, str]
    """The `standing` of each, by its receipt. One that has changed since is left alone."""
    patch: bytes
    may_change_tenant: bool
    may_change_subject: bool


class Discarding(_Terms, frozen=True, tag="discard"):
    receipts: list[str]
    """Those that the filters chose then. A letter that fails later is not among them."""


class Erasing(_Terms, frozen=True, tag="erase"):
    tenant: str
    subject_id: str
    receipts: list[str]


Terms = Publishing | Promoting | HandingToLegacy | Correcting | Patching | Discarding | Erasing


class Proposal(Struct, frozen=True):
    id: str
    step: Step
    tenant: str | None
    """`None` if it concerns several or all."""
    summary: str
    """It names no applicant, for the audit trail keeps it for ever."""
    proposer: str
    account: str
    identity: Assurance
    proposed_at: datetime
    expires_at: datetime
    status: Status = "waiting"
    decided_by: str | None = None
    decided_at: datetime | None = None
    note: str = ""
    """Why it was rejected, or what came of it."""


class Refusal(Struct, frozen=True, forbid_unknown_fields=True):
    """What someone says who rejects or withdraws a proposal."""

    note: str = ""

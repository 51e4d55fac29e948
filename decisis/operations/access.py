"""Who is asking, and the one place that says whether they may."""

import getpass
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from schemas.errors import UsageError
from schemas.parsed import Assurance

if TYPE_CHECKING:
    from schemas.proposal import Terms


class Permission(Enum):
    """Each value completes "You may not ..."."""

    DECIDE = "ask for decisions"
    READ_RECORDS = "read people's records"
    REVIEW = "resolve reviews"
    ISSUE_NOTICES = "issue notices"
    AUDIT = "audit the trail"
    READ_STATUS = "see the pipeline's status"
    READ_DEAD_LETTERS = "read dead letters"
    HANDLE_DEAD_LETTERS = "correct, replay or discard dead letters"
    REASSESS = "reassess a caseload"
    READ_RULES = "read rules and rollouts"
    BACKTEST = "back-test rules"
    CHANGE_RULES = "publish or roll out rules"
    ROLL_BACK = "roll rules back"
    ERASE = "erase or hold records"
    HOST = "use the server's files, keys or SQL"


class Role(StrEnum):
    AUDITOR = auto()
    REVIEWER = auto()
    OPERATOR = auto()
    AUTHOR = auto()
    ADMIN = auto()
    UPSTREAM = auto()
    """An API key, or the caller of a server that asks for none. No claim or file gives it."""
    HOST = auto()
    """Whoever holds the servers' own logins, as a command does. No claim or file gives it."""


STAFF_ROLES = (Role.AUDITOR, Role.REVIEWER, Role.OPERATOR, Role.AUTHOR, Role.ADMIN)

_P = Permission
PERMISSIONS: dict[Role, frozenset[Permission]] = {
    Role.AUDITOR: frozenset({_P.READ_RULES, _P.READ_RECORDS, _P.AUDIT, _P.READ_DEAD_LETTERS}),
    Role.REVIEWER: frozenset({_P.READ_RULES, _P.READ_RECORDS, _P.DECIDE, _P.REVIEW, _P.ISSUE_NOTICES}),
    Role.OPERATOR: frozenset(
        {_P.READ_RULES, _P.READ_STATUS, _P.READ_DEAD_LETTERS, _P.HANDLE_DEAD_LETTERS, _P.REASSESS, _P.ROLL_BACK}
    ),
    Role.AUTHOR: frozenset({_P.READ_RULES, _P.BACKTEST, _P.CHANGE_RULES, _P.ROLL_BACK}),
    Role.ADMIN: frozenset(Permission) - {_P.HOST},
    Role.UPSTREAM: frozenset({_P.DECIDE}),
    Role.HOST: frozenset(Permission),
}


class Grant(NamedTuple):
    role: Role
    tenant: str | None = None
    """`None` stands for all tenants."""


class Approval(NamedTuple):
    proposal_id: str
    approver: str
    terms: "Terms"


@dataclass(frozen=True)
class Actor:
    name: str
    identity: Assurance = "asserted"
    tenant: str | None = None
    """The one tenant that they are bound to, as by an API key. It narrows their grants."""
    grants: frozenset[Grant] = frozenset({Grant(Role.HOST)})
    """Code that makes an actor in its own process holds the servers' logins. A server always says what a caller has."""
    account: str = ""
    """The provider's lasting id of a person who has logged in. Their name may change."""
    approval: Approval | None = None
    """Set only while an approved proposal of theirs is carried out."""

    @property
    def approved_by(self) -> str:
        return self.approval.approver if self.approval else ""


class Forbidden(UsageError):
    """The actor may not do this. It is the same whether or not the tenant exists."""


class WrongTenant(Forbidden):
    """They may do it, but only for other tenants."""


def local_actor(name: str | None = None) -> Actor:
    """Whoever runs this process, by their login name unless they give another."""
    try:
        return Actor(name or getpass.getuser())
    except (KeyError, OSError):
        return Actor("unknown")


def authorize(actor: Actor, permission: Permission, tenant: str | None = None) -> None:
    """Raises `Forbidden` unless the actor may do this for `tenant`. `None` stands for all tenants."""
    allowed = permitted_tenants(actor, permission)
    if allowed is not None and tenant not in allowed:
        whom = "all tenants at once" if tenant is None else "that tenant"
        raise WrongTenant(f"You may not {permission.value} for {whom}, only for {', '.join(sorted(allowed))}.")


def permitted_tenants(actor: Actor, permission: Permission) -> frozenset[str] | None:
    """The tenants to which a list must keep, or `None` for all. Raises `Forbidden` if there is not even one."""
    tenants = _granted(actor, permission)
    if not tenants:
        roles = " or ".join(role for role in STAFF_ROLES if permission in PERMISSIONS[role])
        needed = f"the role {roles}" if roles else "the servers' own logins"
        raise Forbidden(f"You may not {permission.value}. That takes {needed}.")
    return None if None in tenants else frozenset(filter(None, tenants))


def may(actor: Actor, permission: Permission, tenant: str | None = None) -> bool:
    """Whether `authorize` would pass. It is for leaving out what would be refused, and protects nothing."""
    return not _granted(actor, permission).isdisjoint((None, tenant))


def may_anywhere(actor: Actor, permission: Permission) -> bool:
    """Whether they may do this for at least one tenant."""
    return bool(_granted(actor, permission))


def bind(actor: Actor, tenant: str, field: str) -> Actor:
    """The actor, narrowed to the tenant that this field of their request names."""
    if actor.tenant not in (None, tenant):
        raise WrongTenant(f"{field} names another tenant than the one that this request is bound to. Leave it out.")
    return replace(actor, tenant=tenant)


def _granted(actor: Actor, permission: Permission) -> set[str | None]:
    tenants = {grant.tenant for grant in actor.grants if permission in PERMISSIONS[grant.role]}
    if actor.tenant is None:
        return tenants
    return set() if tenants.isdisjoint((None, actor.tenant)) else {actor.tenant}

"""The link that opens a local stack's console."""

from collections.abc import Sequence

from decisis.operations.access import STAFF_ROLES, Actor, Permission, Role, authorize
from decisis.operations.identity.logins import one_time_token
from decisis.operations.identity.roles import ALL_TENANTS, grants_of
from decisis.operations.stack import console_url
from infra.settings import IdentitySettings, Settings
from schemas.errors import UsageError


def console_link(actor: Actor, settings: Settings, roles: Sequence[str] = (Role.ADMIN,)) -> str:
    """Each role is `ROLE` or `ROLE:TENANT`. With a provider, it is only the console's address."""
    authorize(actor, Permission.HOST)
    if (identity := IdentitySettings.load()).oidc_issuer and identity.public_url:
        return f"{identity.public_url.rstrip('/')}/console/"
    written = [role if ":" in role else f"{role}:{ALL_TENANTS}" for role in roles]
    if unknown := [role for role, text in zip(roles, written, strict=True) if not grants_of([text])]:
        raise UsageError(f"--role: {unknown[0]!r} is not ROLE or ROLE:TENANT. The roles are {', '.join(STAFF_ROLES)}.")
    if (server := console_url(actor, settings.home)) is None:
        raise UsageError("No local stack is serving a console. Run `decisis up`.")
    return f"{server}/console/link?token={one_time_token(actor, settings, grants_of(written))}"

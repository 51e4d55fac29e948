"""A person's roles: those that a claim lists, and those that the roles file gives. There are no others."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import structlog

from decisis.operations.access import STAFF_ROLES, Grant, Role
from infra.settings import IdentitySettings
from schemas.errors import UsageError
from schemas.toml import NotToml, parse_toml

ALL_TENANTS = "*"

_Text = Annotated[str, msgspec.Meta(pattern=r"^\S(.*\S)?\Z")]
_SOME = msgspec.Meta(min_length=1)
_CHOSEN_BY_USERS = ("name", "nickname", "preferred_username", "given_name", "family_name")


class _Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    when: Annotated[dict[str, _Text], _SOME]
    roles: Annotated[list[str], _SOME]
    tenants: Annotated[list[_Text], _SOME]

    def __post_init__(self) -> None:
        if unknown := [role for role in self.roles if role not in STAFF_ROLES]:
            raise ValueError(f"{unknown[0]!r} is not one of the roles {', '.join(STAFF_ROLES)}")
        if self.when.keys() <= {*_CHOSEN_BY_USERS}:
            raise ValueError(f"people can often change their own {next(iter(self.when))}. Use sub, email or a group")

    def fits(self, claims: dict[str, Any]) -> bool:
        return all(
            _folded(verified_email(claims)) == _folded(value) if name == "email" else value in _values(claims, name)
            for name, value in self.when.items()
        )


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: Literal[1]
    grants: list[_Entry] = []


class Roles:
    """A roles file that is wrong stops the start."""

    def __init__(self, settings: IdentitySettings) -> None:
        self._claim, self._path = settings.oidc_roles_claim, settings.roles_file
        self._fault = ""
        if self._path is not None:
            _read(self._path)

    def of(self, claims: dict[str, Any]) -> frozenset[Grant]:
        filed = (entry for entry in self._entries() if entry.fits(claims))
        given = [f"{role}:{tenant}" for entry in filed for role in entry.roles for tenant in entry.tenants]
        return grants_of([*_values(claims, self._claim), *given])

    def _entries(self) -> list[_Entry]:
        """While the file is wrong it gives nothing, for the edit may have been meant to take any role away."""
        try:
            entries, self._fault = _read(self._path) if self._path else [], ""
        except UsageError as error:
            if str(error) != self._fault:
                structlog.get_logger().error("the roles file gives no roles", cause=str(error))
            entries, self._fault = [], str(error)
        return entries


def grants_of(texts: Iterable[str]) -> frozenset[Grant]:
    """From `reviewer:albany` and `auditor:*`. Other text gives nothing: a bare `admin` may be another system's."""
    pairs = (text.partition(":")[::2] for text in texts)
    return frozenset(
        Grant(Role(role), None if tenant == ALL_TENANTS else tenant)
        for role, tenant in pairs
        if role in STAFF_ROLES and tenant
    )


def texts_of(grants: Iterable[Grant]) -> list[str]:
    return sorted(f"{grant.role}:{grant.tenant or ALL_TENANTS}" for grant in grants)


def verified_email(claims: dict[str, Any]) -> str:
    """Empty unless the provider has checked it, since many let people type any address."""
    email = claims.get("email")
    return email if isinstance(email, str) and claims.get("email_verified") in (True, "true") else ""


def _folded(email: str) -> bytes:
    """Only ASCII's case: Unicode's would make an address with the Kelvin sign equal to one with a k."""
    return email.encode(errors="replace").lower()


def _values(claims: dict[str, Any], name: str) -> list[str]:
    """The text or the list of that claim. `realm_access.roles` looks inside another, unless it is itself a claim."""
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]


def _read(path: Path) -> list[_Entry]:
    try:
        return _parsed(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the roles file {path}: {error.strerror}.") from None
    except (NotToml, msgspec.ValidationError) as error:
        form = "`version = 1` and [[grants]] with `when`, `roles` and `tenants`"
        raise UsageError(f"{path}: {error}. It needs {form}.") from None


@lru_cache(maxsize=1)
def _parsed(content: bytes) -> list[_Entry]:
    return msgspec.convert(parse_toml(content), _File).grants

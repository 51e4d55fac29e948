"""People with roles, for tests of operations and of pages."""

from decisis.operations.access import Actor, Grant, Role


def staff(*roles: str, tenant: str | None = None, name: str = "kim") -> Actor:
    """Someone who has logged in, with these roles for one tenant or for all."""
    return Actor(name, "verified", None, frozenset(Grant(Role(role), tenant) for role in roles), f"id-of-{name}")

"""Kafka's access rules for this installation, for whoever grants them."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from decisis.operations.access import Actor, Permission, authorize
from decisis.runtime.access_rules import ROLES, rules_of
from schemas.errors import UsageError

Grant = dict[str, str]
"""A rule, with its `principal`."""


def grants(actor: Actor, namespace: str, roles: Sequence[str], principal: str | None) -> list[Grant]:
    """`{role}` in the principal stands for each role's name. Without it, one principal gets the rules of them all."""
    authorize(actor, Permission.HOST)
    principal = f"User:{namespace}-{{role}}" if principal is None else principal
    if not all(principal.partition(":")) or not principal.isprintable():
        raise UsageError("A principal is a type and a name, such as User:decisis or 'User:CN=decisis-{role}'.")
    if not roles and "{role}" not in principal:
        raise UsageError("Name the roles that this principal is to have, or put {role} in it.")
    pairs = ((principal.replace("{role}", role), rule) for role in roles or ROLES for rule in rules_of(role, namespace))
    return [{"principal": whose, **rule._asdict()} for whose, rule in dict.fromkeys(pairs)]


def commands(given: Iterable[Grant]) -> Iterator[str]:
    """Lines for a shell. Each passes the script's own arguments on to Kafka's tool."""
    resources: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for grant in given:
        named = ["--cluster"] if grant["resource"] == "cluster" else [f"--{grant['resource']}", grant["name"]]
        resources[grant["principal"], grant["operation"], grant["pattern"]] += named
    for (principal, operation, pattern), named in resources.items():
        flags = ["--allow-principal", principal, "--operation", operation, "--resource-pattern-type", pattern]
        yield f'kafka-acls.sh "$@" --add {shlex.join([*flags, *named])}'

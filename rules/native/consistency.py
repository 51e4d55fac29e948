"""Checks a pack's declarations against each other, before any expression is read: names, references and versions."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from rules.native import operations
from rules.native.conditions import parts
from rules.native.dates import check_succession
from rules.native.declarations import RuleDecl
from rules.native.pack import Pack
from rules.native.tree import AS_OF, AS_OF_TIME, ELIGIBLE
from rules.values import NONE

MAX_CYCLES = 20
"""How many cycles are reported. Each costs a pass over the whole graph."""


_NOBODY = (NONE, "[]", "{}")

Versions = Mapping[str, list[RuleDecl]]


def check(pack: Pack, by_id: Versions) -> None:
    _check_names(pack)
    _check_references(pack)
    _check_versions(pack, by_id)


def _check_names(pack: Pack) -> None:
    for name in (AS_OF, AS_OF_TIME, ELIGIBLE):
        if name in pack.conditions:
            pack.findings.error(pack.conditions[name].place, "DUPLICATE_ID", f"The name {name} is reserved.")
    taken = set(operations.RESERVED)
    places = [(name, versions[0].place) for name, versions in pack.functions.items()]
    places += [(name, table.place) for name, table in pack.tables.items()]
    for name, place in (*places, *((name, pack.place) for name in pack.programs)):
        if name in taken:
            pack.findings.error(place, "DUPLICATE_ID", f"A function is already named {name}.")
        elif name in pack.conditions and name in pack.tables and pack.tables[name].is_constant:
            pack.findings.error(place, "DUPLICATE_ID", f"{name} is the name of a condition.")
        taken.add(name)


def _check_references(pack: Pack) -> None:
    conditions = pack.conditions
    for name, decl in conditions.items():
        for part in (part for part in parts(decl.condition) if (part.absent or NONE).lower() not in _NOBODY):
            if any(inner.refers_to or inner.key for inner in parts(part)):
                message = f"{part.name} holds ids, so its absence can only mean nobody: {', '.join(_NOBODY)}."
                pack.findings.error(decl.place, "INVALID_VALUE", message)
        for part in (part for part in parts(decl.condition) if part.refers_to):
            target = conditions.get(part.refers_to)
            if target is None or not target.condition.key:
                hint = pack.findings.hint(
                    part.refers_to, [key for key, each in conditions.items() if each.condition.key]
                )
                message = f"{part.name} refers to {part.refers_to}, which is no list with a key.{hint}"
                pack.findings.error(decl.place, "UNKNOWN_REFERENCE", message)
            elif part.refers_to != name and (decl.source or target.source or part.acyclic):
                message = f"{part.name} is acyclic, or it or its list has a source, so it must be inside that list."
                pack.findings.error(decl.place, "INVALID_VALUE", message)


def _check_versions(pack: Pack, by_id: Versions) -> None:
    keys: dict[str, RuleDecl] = {}
    for decl in pack.rules:
        if (first := keys.setdefault(decl.key, decl)) is not decl:
            message = f"Version {decl.version} of {decl.id} is already at {first.place}. Change the id or version."
            pack.findings.error(decl.place, "DUPLICATE_ID", message)
    for rule_id, versions in by_id.items():
        check_succession((decl.span for decl in versions), f"The rule {rule_id}", pack.findings)
        if len({decl.each and decl.each.people for decl in versions}) > 1:
            message = f"Each version of {rule_id} must run for the same list of people, or none may."
            pack.findings.error(versions[-1].place, "TYPE_ERROR", message)


def order(pack: Pack, by_id: Versions) -> list[str]:
    """Rule ids, each after those that it depends on. A cycle is reported and cut."""
    needs = {
        rule_id: {ref.name: ref.place for decl in versions for ref in decl.depends if ref.name in by_id}
        for rule_id, versions in by_id.items()
    }
    for _ in range(MAX_CYCLES):
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            message = f"These rules depend on each other: {' -> '.join(cycle[:20])}."
            pack.findings.error(needs[cycle[0]][cycle[1]], "DEPENDENCY_CYCLE", message)
            needs[cycle[0]] = {}
    return list(needs)

"""Checks the forms that make lists and records or reach into them, people among them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rules.native import comparisons, operations, tree
from rules.native.arithmetic import Incomputable
from rules.native.operations import Mistyped
from rules.native.scope import FAULT, Scope
from rules.native.syntax import Syntax
from rules.native.tags import Place
from rules.native.tree import Node, Read
from rules.native.types import FAULTY, PERSON, Type
from schemas.names import clipped

if TYPE_CHECKING:
    from rules.native.checker import Checker

MAX_RECORD_PARTS = 500


def loop(checker: "Checker", syntax: Syntax, scope: Scope) -> Node:
    source = checker.value(syntax.args[1], scope)
    item, slot, unpaid = source.type.item, checker.slot(), checker.unpaid
    outer = scope.names
    variable = FAULT
    if item:
        variable = Read(item, source.secret or item.sensitive, slot, syntax.text, whose=comparisons.whose(source))
    scope.names = outer | {syntax.text: variable}
    value, *tests = (checker.value(arg, scope) for arg in (syntax.args[0], *syntax.args[2:]))
    scope.names = outer
    steps, checker.unpaid = checker.unpaid - unpaid, unpaid
    if source is not FAULT and item is None:
        raise Mistyped(f"`for` goes through a LIST, not {source.type}.")
    if FAULT in (source, value, *tests):
        return FAULT
    operations.need_definite((source, *tests), syntax.args[1:])
    where = None
    if tests:
        if tests[0].type.kind != "BOOLEAN":
            raise Mistyped(f"`if` takes BOOLEAN, not {tests[0].type}.")
        label = f"if {clipped(syntax.args[2].spelt())}"
        where = checker.probe(tests[0], scope, syntax.line, (f"{label}: left out", f"{label}: kept"))
    secret = any(node.secret for node in (source, value, *tests))
    flat = syntax.kind == "flat"
    type_ = value.type if flat else operations.list_of(value.type)
    return tree.Each(type_, secret, slot, source, value, where, steps, flat=flat)


def record(checker: "Checker", syntax: Syntax, scope: Scope) -> Node:
    fields = {entry.text: checker.value(entry.args[0], scope) for entry in syntax.args}
    if len(fields) < len(syntax.args) or not fields:
        raise Mistyped("A record needs at least one field, and each only once.", "DUPLICATE_ID")
    if FAULT in fields.values():
        return FAULT
    types = ((name, replace(node.type, sensitive=node.secret, absent=None)) for name, node in fields.items())
    type_ = Type("RECORD", fields=tuple(types))
    if len(type_.parts) > MAX_RECORD_PARTS:
        raise Mistyped(f"With the records inside it, this has over {MAX_RECORD_PARTS} fields.", "LIMIT_EXCEEDED")
    return tree.Record(type_, False, tuple(fields.items()))


def field(checker: "Checker", syntax: Syntax, scope: Scope) -> Node:
    holder = checker.value(syntax.args[0], scope)
    return _unless_none(checker, holder, lambda holder: _field_of(checker, holder, syntax, scope))


def _field_of(checker: "Checker", holder: Node, syntax: Syntax, scope: Scope) -> Node:
    name, people = syntax.text, holder.type.people
    if people and people not in checker.people:
        return FAULT
    type_ = checker.people[people] if people else holder.type
    fields = dict(type_.fields)
    if people:
        scope.reads.inputs[people] = None
        if name == checker.pack.conditions[people].condition.key:
            return holder
    if name in fields:
        secret = holder.secret or fields[name].sensitive or (bool(people) and type_.sensitive)
        return tree.Field(fields[name], secret, holder, name, type_.origin)
    given = {rule: results for rule, (each, results) in scope.personal.items() if people and each == people}
    rules = [rule for rule, results in given.items() if name in results]
    if len(rules) == 1:
        return _person_result(checker, holder, rules[0], name, syntax, scope)
    if people and (None in scope.depends.values() or (rules and scope.is_alone)):
        return FAULT  # which rule is meant is known only where the function is called
    spelt = clipped(syntax.args[0].spelt())
    if rules:
        message = f"{name} is given by {' and '.join(rules)}. Write {rules[0]}.{name}[{spelt}]."
        raise Mistyped(message, "AMBIGUOUS_NAME")
    givers = [rule.id for rule in checker.pack.rules if rule.each and rule.id in checker.results.get(name, ())]
    if people and givers:
        fix = f"Inside it, write just {name}." if givers[0] == scope.owner else f'Add <dependsOn rule="{givers[0]}"/>.'
        caller = f" to {scope.ground.reason['rule_id']}" if scope.function and scope.ground.key else ""
        raise Mistyped(f"{name} is a result of {givers[0]}. {fix[:-1]}{caller}.", "UNDECLARED_DEPENDENCY")
    hint = checker.findings.hint(name, [*fields, *(each for results in given.values() for each in results)])
    raise Mistyped(f"`{spelt}` has no field {name}.{hint}", "UNKNOWN_REFERENCE")


def _person_result(checker: "Checker", person: Node, rule: str, name: str, syntax: Syntax, scope: Scope) -> Node:
    people, results = scope.personal[rule]
    if person.type.people != people:
        raise Mistyped(f"{rule} runs for each of {people}, but this is {person.type}.")
    read = checker.given_by(rule, results, name, scope)
    if not isinstance(read, Read):
        return FAULT
    if not read.type.optional:
        scope.reads.relies_on.setdefault(rule, Place(scope.file, syntax.line))
    return tree.PersonResult(read.type, read.secret or person.secret, person, read.slot + PERSON, name)


def index(checker: "Checker", syntax: Syntax, scope: Scope) -> Node:
    """`members[id]`, or `RULE-ID.result[person]`."""
    holder, key = syntax.args[0], checker.value(syntax.args[1], scope)
    if holder.kind == "field" and holder.args[0].kind == "name" and holder.args[0].text in scope.personal:
        rule = holder.args[0].text
        return _unless_none(checker, key, lambda key: _person_result(checker, key, rule, holder.text, syntax, scope))
    people = checker.value(holder, scope)
    if FAULT in (people, key):
        return FAULT
    if not (isinstance(people, tree.Fact) and people.is_people and key.type.is_text):
        raise Mistyped("[...] looks up an id, in a condition that is a list with a key. For a list's start, use first.")
    if key.type.people == people.name:
        return key
    assert people.type.item
    find = partial(_id_in, people.name)
    return _unless_none(checker, key, lambda key: operations.apply(people.type.item or FAULTY, find, key, people))


def _id_in(name: str, id_: str, people: Any) -> str:
    if id_ not in people:
        raise Incomputable(f"it looks up an id that is not in {name}")
    return id_


def _unless_none(checker: "Checker", holder: Node, reach: Callable[[Node], Node]) -> Node:
    """What is reached through a value that may be `none` is `none` when that is."""
    if holder is FAULT or not holder.type.optional:
        return holder if holder is FAULT else reach(holder)
    slot = checker.slot()
    body = reach(Read(replace(holder.type, optional=False), holder.secret, slot, ""))
    if body is FAULT:
        return FAULT
    return tree.UnlessNone(replace(body.type, optional=True, absent=None), body.secret, slot, holder, body)

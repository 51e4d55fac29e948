"""Checks calls: of built-in functions, of tables, of other programs, and of the pack's functions, which it expands."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from rules.native import comparisons, operations, tree
from rules.native.arithmetic import ROUNDINGS
from rules.native.dates import Span
from rules.native.declarations import FunctionDecl, Param
from rules.native.operations import Mistyped
from rules.native.scope import FAULT, Scope
from rules.native.syntax import Syntax
from rules.native.tables import Table
from rules.native.tags import Place
from rules.native.tree import AS_OF, Const, Ground, Node, Read
from rules.native.types import FAULTY, Type, common
from schemas.names import clipped, loose

if TYPE_CHECKING:
    from rules.native.checker import Checker


def call(checker: "Checker", syntax: Syntax, args: list[Node], scope: Scope) -> Node:
    name, pack = syntax.text, checker.pack
    known = (pack.functions, pack.tables, checker.programs, operations.BUILT_IN)
    if not any(name in names for names in known):
        hint = checker.findings.hint(name, [each for names in known for each in names])
        if name in ("round", "ceil", "ceiling", "floor"):
            hint = f" Say which way to round: {', '.join(ROUNDINGS)}."
        raise Mistyped(f"No function or table is named {clipped(name)}.{hint}", "UNDEFINED_FUNCTION")
    if FAULT in args:
        return FAULT
    if name in pack.functions and name not in operations.RESERVED:
        return _versions(checker, syntax, args, scope)
    operations.need_definite(args, syntax.args, unlimited=name == "min")
    if name in pack.tables and name not in operations.RESERVED:
        return lookup(checker, pack.tables[name], args, scope)
    if name in checker.programs:
        operations.need(name, args, 1)
        program = checker.programs[name]
        scope.ends(program.span)
        checker.timed |= program.is_timed
        return program.call(args[0], checker.people, checker.findings)
    return operations.call(name, args, pack.timezone, checker.facts[AS_OF])


def lookup(checker: "Checker", table: Table, args: list[Node], scope: Scope) -> Node:
    operations.need(table.name, args, len(table.keys))
    for at, (arg, (name, type_)) in enumerate(zip(args, table.keys, strict=True)):
        if common(arg.type, type_) is None:
            raise Mistyped(f"The key {name} of {table.name} must be {type_}, but is {arg.type}.")
        comparisons.check_values(checker, type_, arg.type, isinstance(arg, Const))
        if isinstance(arg, tree.Fact):
            comparisons.check_values(checker, arg.type, type_, True)
        if arg.type.values and (table.takes_first or table.fallbacks[at] is not None):
            _check_spelling(table, at, arg.type.values)
    scope.ends(table.span)
    checker.unpaid += len(table.rows) if table.takes_first else 0
    return tree.Lookup(table.type, any(arg.secret for arg in args), table, tuple(args))


def _check_spelling(table: Table, at: int, values: tuple[str, ...]) -> None:
    """A row for `tx` would be passed over in silence, where another row takes whatever is left."""
    spellings = {loose(value): value for value in values}
    for text, row in table.key_texts[at].items():
        if text not in values and (right := spellings.get(loose(text))):
            raise Mistyped(f'The row at {row.span.place} has "{clipped(text)}", but this value is spelt "{right}".')


def check_alone(checker: "Checker", function: FunctionDecl, scope: Scope) -> None:
    """Check a function on its own, so that its faults show even if nothing calls it."""
    scope = scope.inside(function, scope.ground)
    for param in function.params:
        type_ = _param_type(checker, param, function.place)
        scope.names[param.name] = FAULT if type_.kind == "FAULTY" else Read(type_, False, checker.slot(), param.name)
    timed = checker.timed
    checker.calling.append(function.body)
    checker.expression(function.body, scope)
    checker.calling.pop()
    checker.timed = timed


def _versions(checker: "Checker", syntax: Syntax, args: list[Node], scope: Scope) -> Node:
    name, caller = syntax.text, scope.function
    versions = caller.replaces if caller and caller.name == name and caller.replaces else checker.pack.functions[name]
    scope.ends(Span(versions[0].span.first, max(each.span.last for each in versions), versions[0].place))
    versions = [each for each in versions if each.span.meets(scope.span)] or versions[-1:]
    nodes = [_expand(checker, version, syntax, args, scope) for version in versions]
    span = versions[0].span
    if FAULT in nodes or (span.first <= scope.span.first and scope.span.last <= span.last):
        return FAULT if FAULT in nodes else nodes[0]
    type_, nodes = operations.unite(nodes, f"The versions of {name}")
    dated = tuple((version.span, node) for version, node in zip(versions, nodes, strict=True))
    return tree.Dated(type_, any(node.secret for node in nodes), name, dated)


def _expand(checker: "Checker", function: FunctionDecl, syntax: Syntax, args: list[Node], scope: Scope) -> Node:
    if any(body is function.body for body in checker.calling):
        raise Mistyped(f"{function.name} calls itself, directly or through another function.", "RECURSION")
    operations.need(function.name, args, len(function.params))
    inner = scope.inside(function, _ground(function, scope.ground))
    bindings = []
    for param, arg, written in zip(function.params, args, syntax.args, strict=True):
        wanted = _param_type(checker, param, function.place)
        if wanted.kind == "FAULTY":
            return FAULT
        whose = comparisons.whose(arg)
        arg = operations.convert(arg, wanted, f"The argument {param.name} of {function.name}")
        type_ = (
            wanted if isinstance(arg, Const) and not wanted.is_number else replace(arg.type, optional=wanted.optional)
        )
        type_ = replace(type_, any_text=True) if param.kind == "STRING" and type_.values else type_
        bindings.append((checker.slot(), arg))
        inner.names[param.name] = Read(type_, arg.secret, bindings[-1][0], *comparisons.names(arg, written), whose)
    checker.calling.append(function.body)
    body = checker.expression(function.body, inner)
    checker.calling.pop()
    return tree.Let(body.type, body.secret, tuple(bindings), body) if bindings and body is not FAULT else body


def _ground(function: FunctionDecl, caller: Ground) -> Ground:
    """A function with a citation of its own is cited for what it decides."""
    if not (function.citation and caller.key):
        return caller
    reason = {name: text for name, text in caller.reason.items() if name != "overrides"}
    reason |= {"citation": function.citation, "function": function.name}
    if replaced := next((each.citation for each in function.replaces if each.span.meets(function.span)), ""):
        reason["overrides"] = replaced
    group = f"{caller.key} {function.name} {function.citation}"
    return Ground(caller.key, reason, group, first_reading=caller.first_reading or caller)


def _param_type(checker: "Checker", param: Param, place: Place) -> Type:
    if param.kind not in ("RECORD", "LIST"):
        return Type(param.kind, param.currency, optional=param.optional)
    name, *path = param.of.split(".")
    table = checker.pack.tables.get(name)
    type_ = checker.facts[name].type if name in checker.facts else table.type if table else FAULTY
    for step in path:
        type_ = type_.item or type_
        type_ = dict(checker.people.get(type_.people, type_).fields).get(step, FAULTY)
    type_ = type_.item if type_.item and param.kind == "RECORD" else type_
    if type_.kind == param.kind or (type_.people and param.kind == "RECORD"):
        return replace(type_, optional=param.optional)
    checker.findings.error(place, "UNKNOWN_REFERENCE", f"{param.name}: no condition {param.of} holds a {param.kind}.")
    return FAULTY

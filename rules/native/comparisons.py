"""Checks comparisons, and gives each the ground by which a reason can name it: what was measured, and whose it is."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rules.native import operations, tree
from rules.native.operations import Mistyped
from rules.native.scope import TRUE, Scope
from rules.native.syntax import COMPARISONS, Syntax
from rules.native.tree import Const, Node, Read
from rules.native.types import BOOLEAN, PERSON, PROGRAM, Type, common
from schemas.names import clipped

if TYPE_CHECKING:
    from rules.native.checker import Checker

_TESTS = dict(
    zip(COMPARISONS, (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne), strict=True)
)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def is_in(item: Any, items: Any) -> bool:
    return item in items


def flag(checker: "Checker", node: Node, syntax: Syntax, scope: Scope) -> Node:
    """A boolean fact is a reason in itself."""
    inner = node.body if isinstance(node, tree.UnlessNone) else node
    if not isinstance(inner, tree.Field | tree.Fact) or node.type.kind != "BOOLEAN" or node.type.optional:
        return node
    return _comparison(scope, syntax, "==", operator.eq, BOOLEAN, node, TRUE, _is_cell(checker, inner))


def _is_cell(checker: "Checker", node: Node) -> bool:
    return isinstance(node, tree.Field) and node.origin in checker.pack.tables


def compare(checker: "Checker", syntax: Syntax, left: Node, right: Node, scope: Scope) -> Node:
    mark, measured = syntax.kind, syntax.args[0]
    if mark not in ("==", "!="):
        operations.need_definite((left, right), syntax.args, unlimited=True)
    if isinstance(left, Const) and not isinstance(right, Const):
        mark, measured, left, right = _MIRRORED[mark], syntax.args[1], right, left
    type_ = common(left.type, right.type)
    with_none = right.type.kind == "NONE"
    if with_none and not left.type.optional:
        raise Mistyped(f"`{clipped(measured.spelt())}` is never none, since it is not optional.")
    if type_ is None or (type_.kind in ("RECORD", "LIST") and not with_none):
        raise Mistyped(f"{left.type} cannot be compared with {right.type}.")
    if mark not in ("==", "!=") and (type_.is_text or type_.kind == "BOOLEAN"):
        raise Mistyped(f"{left.type} has no order. Use ==, != or `in`.")
    if type_.kind in ("RECORD", "LIST"):
        left, type_ = operations.apply(Type("STRING", optional=True), operations.some_or_none, left), Type("STRING")
    check_values(checker, left.type, right.type, isinstance(right, Const))
    right = operations.widen(right, type_) if isinstance(right, Const) else right
    return _comparison(scope, measured, mark, _TESTS[mark], type_, left, right, with_none and _is_cell(checker, left))


def member(checker: "Checker", syntax: Syntax, item: Node, items: Node, scope: Scope) -> Node:
    operations.need_definite([items], syntax.args[1:])
    inner = items.type.item
    type_ = common(item.type, inner) if inner else None
    if inner is None or type_ is None or type_.kind in ("RECORD", "LIST"):
        raise Mistyped(f"`in` cannot look for {item.type} in {items.type}.")
    items = replace(items, secret=True) if inner.sensitive else items
    if isinstance(item, Const):
        check_values(checker, inner, item.type, True)
        return _comparison(scope, syntax.args[1], "includes", operator.contains, items.type, items, item)
    check_values(checker, item.type, inner, isinstance(items, Const))
    if item.type.people and isinstance(item, Read) and isinstance(items, tree.Field | tree.PersonResult):
        return _comparison(scope, syntax.args[1], "includes", operator.contains, items.type, items, item)
    listed = replace(items.type, item=replace(inner, optional=True)) if item.type.optional else items.type
    return _comparison(scope, syntax.args[0], "in", is_in, listed, item, items)


def check_values(checker: "Checker", known: Type, other: Type, written: bool) -> None:
    """Quoted values must all be possible; two ENUMs must share a value."""
    if known.values and other.values and not (known.any_text or other.any_text):
        allowed = set(known.values)
        strays = [value for value in other.values if value not in allowed]
        if strays and (written or len(strays) == len(other.values)):
            hint = checker.findings.hint(strays[0], known.values)
            raise Mistyped(f'"{clipped(strays[0])}" is not one of: {clipped(", ".join(known.values), 200)}.{hint}')


def names(node: Node, syntax: Syntax) -> tuple[str, str]:
    """What a reason calls a value, and what the first release called it."""
    if isinstance(node, Read):
        return node.name, node.first_name or node.name
    if isinstance(node, tree.Fact):
        return node.name, node.name
    if isinstance(node, tree.Field) and node.origin and not _is_anothers(node.record):
        name = f"{node.origin.replace(PERSON, '').replace(PROGRAM, '')}.{node.name}"  # whatever the item is called
        return name, name
    spelt = clipped(syntax.spelt(), 120)
    if syntax.kind == "for":
        return spelt, clipped(syntax.spelt()[1:-1], 120)
    if syntax.kind == "otherwise":
        return (names(node.value, syntax.args[0])[0] if isinstance(node, tree.IfNone) else spelt), spelt
    if isinstance(node, tree.PersonResult) and isinstance(node.person, Read):
        return node.name, spelt
    if syntax.kind == "call" and syntax.text not in operations.GENERAL:
        return syntax.text, spelt
    path: list[str] = []
    while syntax.kind == "field":  # `p.spouse_id.age` is the `spouse_id.age` of p
        path.insert(0, syntax.text)
        syntax = syntax.args[0]
    return ".".join(path) if path and syntax.kind == "name" else spelt, spelt


def _is_anothers(record: Node) -> bool:
    return bool(record.type.people) and not isinstance(record, Read | tree.Fact)


def whose(node: Node) -> str:
    """The slot of the one person whose value this is, if there is one."""
    if isinstance(node, Read):
        return node.slot if node.type.people and not node.type.optional else node.whose
    if isinstance(node, tree.Field | tree.PersonResult):
        return whose(node.record if isinstance(node, tree.Field) else node.person)
    if isinstance(node, tree.IfNone | tree.UnlessNone):
        return whose(node.value)
    if isinstance(node, tree.Let | tree.Apply | tree.Each):
        parts = node.args if isinstance(node, tree.Apply) else ()
        parts += (node.source,) if isinstance(node, tree.Each) else ()
        parts += tuple(bound for _, bound in node.bindings) if isinstance(node, tree.Let) else ()
        inner = {slot for slot, _ in node.bindings} if isinstance(node, tree.Let) else set()
        people = {whose(part) for part in parts} - {""} - inner
        return people.pop() if len(people) == 1 else ""
    return ""


def _comparison(
    scope: Scope,
    measured: Syntax,
    mark: str,
    test: Callable[[Any, Any], bool],
    type_: Type,
    left: Node,
    right: Node,
    policy: bool = False,
) -> Node:
    secret = left.secret or right.secret
    name, first_name = names(left, measured)
    cited = scope.ground.first_reading or scope.ground
    first = replace(cited, group=cited.key, name=first_name, operator=mark, type=type_, secret=secret)
    ground = replace(first, reason=scope.ground.reason, group=scope.ground.group, name=name, first_reading=first)
    ground = replace(ground, restricted=scope.restricted, policy=policy)
    return tree.Compare(BOOLEAN, secret, ground, test, left, right, scope.subject, whose(left))

"""Turns syntax into checked nodes: resolves names, checks types, and expands the pack's functions where they are used.

A fault is reported once. Its node is `FAULT`, and so, silently, is every node built on it.
"""

import operator
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from rules.native import operations, tree
from rules.native.arithmetic import EXACT, ROUNDINGS
from rules.native.operations import Mistyped
from rules.native.reader import FunctionDecl, Pack, Param
from rules.native.syntax import COMPARISONS, MAX_DEPTH, Syntax
from rules.native.tables import Table
from rules.native.tags import Code, Place
from rules.native.tree import AS_OF, AS_OF_TIME, Const, Ground, Node, Read
from rules.native.types import BOOLEAN, DATE, DATETIME, DECIMAL, FAULTY, INTEGER, Type, common, type_of
from rules.program import Branch, Coverage
from rules.values.names import clipped
from schemas.limits import NUMBER_DIGITS

MAX_NODES = 200_000
FAULT = Node(FAULTY, False)
TRUE = Const(BOOLEAN, False, True)

_TESTS = dict(
    zip(COMPARISONS, (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne), strict=True)
)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

Results = dict[str, Read | None]
"""What a rule gives, by name. `None` marks a result that only some of its versions give."""


class Scope:
    """What one rule or function can see, and what it turned out to read."""

    def __init__(self, file: str, owner: str, ground: Ground, depends: dict[str, Results | None]) -> None:
        self.file = file
        self.owner = owner
        self.ground = ground
        self.depends = depends
        """`None` for a rule whose own faults hide its results."""
        self.names: dict[str, Node] = {}
        self.inputs: dict[str, None] = {}
        self.relies_on: dict[str, Place] = {}
        """The rules whose results are read with no `otherwise`."""


class Checker:
    def __init__(self, pack: Pack, coverage: Coverage | None) -> None:
        self.pack = pack
        self.findings = pack.findings
        self.coverage = coverage
        self.facts: dict[str, Node] = {AS_OF: Read(DATE, False, AS_OF, AS_OF)}
        self.facts[AS_OF_TIME] = Read(DATETIME, False, AS_OF_TIME, AS_OF_TIME)
        for name, decl in pack.conditions.items():
            self.facts[name] = (
                Read(type_of(decl.condition), decl.condition.sensitive, name, name) if decl.sound else FAULT
            )
        self.results: dict[str, list[str]] = {}
        """The rules that give each result name, for a helpful message."""
        self.timed = False
        self._nodes = 0
        self._depth = 0
        self._slots = 0
        self._calling: list[str] = []

    def slot(self) -> str:
        self._slots += 1
        return f"#{self._slots}"

    def expression(self, code: Code | None, scope: Scope, wanted: Type | None = None) -> Node:
        """A block whose last statement is its value."""
        if code is None or not code.statements:
            return FAULT
        outer, scope.names = scope.names, dict(scope.names)
        bindings = []
        for name, syntax, line in code.statements:
            node = self.value(syntax, scope)
            if name in scope.names or name in self.facts:
                self.findings.error(Place(scope.file, line), "DUPLICATE_ID", f"The name {name} is already in use.")
            if name:
                bindings.append((self.slot(), node))
                scope.names[name] = FAULT if node is FAULT else Read(node.type, node.secret, bindings[-1][0], name)
        scope.names = outer
        place = Place(scope.file, line)
        if name:
            message = "This must end with a value: add `return ...` or, to compare, write `==`."
            self.findings.error(place, "SYNTAX_ERROR", message)
            return FAULT
        if node is not FAULT and wanted and node.type.kind != wanted.kind:
            self.findings.error(place, "TYPE_ERROR", f"This must be {wanted}, but is {node.type}.")
            return FAULT
        return tree.Let(node.type, node.secret, tuple(bindings), node) if bindings and node is not FAULT else node

    def function(self, function: FunctionDecl) -> None:
        """Check a function on its own, so that its faults show even if nothing calls it."""
        scope = Scope(function.place.file, function.name, Ground("", {}), {})
        for param in function.params:
            type_ = self._param_type(param, function.place)
            scope.names[param.name] = FAULT if type_.kind == "FAULTY" else Read(type_, False, self.slot(), param.name)
        self._calling.append(function.name)
        timed = self.timed
        self.expression(function.body, scope)
        self.timed = timed
        self._calling.pop()

    def probe(self, test: Node, scope: Scope, line: int, labels: tuple[str, str]) -> Node:
        """`labels` are for false and for true."""
        if self.coverage is None or test is FAULT or isinstance(test, Const):
            return test
        no, yes = (Branch(scope.file, line, scope.owner, label) for label in labels)
        self.coverage.branches.update((no, yes))
        return tree.Probe(test.type, test.secret, test, (no, yes), self.coverage.taken)

    def value(self, syntax: Syntax, scope: Scope, *, unrounded: bool = False) -> Node:
        self._nodes += 1
        self._depth += 1
        try:
            if self._nodes > MAX_NODES:
                if self._nodes > MAX_NODES + 1:
                    return FAULT
                raise Mistyped(f"With its functions expanded, the pack has over {MAX_NODES:,} terms.", "LIMIT_EXCEEDED")
            if self._depth > MAX_DEPTH:
                raise Mistyped(f"With its functions expanded, this is over {MAX_DEPTH} levels deep.", "LIMIT_EXCEEDED")
            node = self._build(syntax, scope)
            if node.type.ratio and not unrounded:
                message = f"The division in `{clipped(syntax.spelt())}` may never end. State its rounding: "
                raise Mistyped(f"{message}put it inside {', '.join(ROUNDINGS)}.", "ROUNDING_REQUIRED")
            return node
        except Mistyped as fault:
            self.findings.error(Place(scope.file, syntax.line), fault.code, fault.message)
            return FAULT
        finally:
            self._depth -= 1

    def _build(self, syntax: Syntax, scope: Scope) -> Node:
        kind = syntax.kind
        if kind in ("number", "date", "text", "true", "false"):
            return _constant(kind, syntax.text)
        if kind in ("name", "field"):
            return self._flag(self._reference(syntax, scope), syntax, scope)
        if kind == "otherwise":
            return self._otherwise(syntax, scope)
        if kind == "for":
            return self._loop(syntax, scope)
        unrounded = kind in ("+", "-", "*", "/", "negate") or (kind == "call" and syntax.text in ROUNDINGS)
        args = [self.value(arg, scope, unrounded=unrounded) for arg in syntax.args]
        if kind == "call":
            return self._call(syntax, args, scope)
        if FAULT in args:
            return FAULT
        if kind in COMPARISONS:
            return self._compare(syntax, args[0], args[1], scope)
        if kind == "in":
            return self._member(syntax, args[0], args[1], scope)
        if kind == "list":
            return operations.make_list(args)
        if kind == "negate":
            return operations.negate(args[0])
        if kind in ("and", "or", "not", "if"):
            return self._logic(syntax, args, scope)
        return operations.calculate(kind, *args)

    def _logic(self, syntax: Syntax, args: list[Node], scope: Scope) -> Node:
        kind, secret = syntax.kind, any(arg.secret for arg in args)
        for test in args[:1] if kind == "if" else args:
            if test.type.kind != "BOOLEAN":
                raise Mistyped(f"`{kind}` takes BOOLEAN, not {test.type}.")
        if kind == "not":
            return tree.Not(BOOLEAN, secret, args[0])
        if kind != "if":
            return tree.Junction(BOOLEAN, secret, kind == "or", tuple(args))
        type_, (then, otherwise) = operations.unite(args[1:], "`then` and `else`")
        label = f"if {clipped(syntax.args[0].spelt())}"
        test = self.probe(args[0], scope, syntax.line, (f"{label}: else", f"{label}: then"))
        return tree.If(type_, secret, test, then, otherwise)

    def _reference(self, syntax: Syntax, scope: Scope) -> Node:
        if (result := self._result(syntax, scope)) is not None:
            if result[1] is not FAULT:
                scope.relies_on.setdefault(result[0], Place(scope.file, syntax.line))
            return result[1]
        name = syntax.text
        if syntax.kind == "field":
            record = self.value(syntax.args[0], scope)
            fields = dict(record.type.fields)
            if name in fields:
                return tree.Field(fields[name], record.secret or fields[name].sensitive, record, name)
            if record is FAULT:
                return FAULT
            hint = self.findings.hint(name, list(fields))
            raise Mistyped(f"`{clipped(syntax.args[0].spelt())}` has no field {name}.{hint}", "UNKNOWN_REFERENCE")
        if name in scope.names:
            return scope.names[name]
        if name in self.facts:
            self.timed |= name == AS_OF_TIME
            scope.inputs[name] = None
            return self.facts[name]
        if None in scope.depends.values():
            return FAULT
        if givers := [rule for rule in self.results.get(name, ()) if rule != scope.owner]:
            message = f'{name} is a result of {givers[0]}. A rule that reads it needs <dependsOn rule="{givers[0]}"/>.'
            raise Mistyped(message, "UNDECLARED_DEPENDENCY")
        known = [*scope.names, *(each for results in scope.depends.values() for each in results or ()), *self.facts]
        hint = " Call it with ()." if name in self.pack.tables or name in self.pack.functions else ""
        raise Mistyped(
            f"{clipped(name)} is not known here.{hint or self.findings.hint(name, known)}", "UNKNOWN_REFERENCE"
        )

    def _result(self, syntax: Syntax, scope: Scope) -> tuple[str, Node] | None:
        """The rule and its result, if this is `RULE-ID.result` or the bare name of a dependency's result."""
        name = syntax.text
        if syntax.kind == "name":
            if name in scope.names or name in self.facts:
                return None
            rules = [rule for rule, results in scope.depends.items() if name in (results or ())]
            if len(rules) > 1:
                raise Mistyped(f"{name} is given by {' and '.join(rules)}. Write {rules[0]}.{name}.", "AMBIGUOUS_NAME")
            if not rules:
                return None
            rule = rules[0]
        elif syntax.kind == "field" and syntax.args[0].kind == "name":
            rule = syntax.args[0].text
            if rule in scope.names or rule in self.facts:
                return None
            if rule not in scope.depends:
                if rule in self.results.get(name, ()):
                    raise Mistyped(f'Reading {rule}.{name} needs <dependsOn rule="{rule}"/>.', "UNDECLARED_DEPENDENCY")
                if "-" in rule:
                    message = f"No rule {rule} gives {name}. To subtract, put spaces around `-`."
                    raise Mistyped(message, "UNKNOWN_REFERENCE")
                return None
        else:
            return None
        results = scope.depends[rule]
        if results is None:
            return rule, FAULT
        read = results.get(name)
        if read is None:
            hint = " Not all its versions do." if name in results else self.findings.hint(name, list(results))
            raise Mistyped(f"{rule} does not give {name}.{hint}", "UNKNOWN_REFERENCE")
        scope.inputs[read.slot] = None
        return rule, FAULT if read.type is FAULTY else read

    def _otherwise(self, syntax: Syntax, scope: Scope) -> Node:
        result, fallback = self._result(syntax.args[0], scope), self.value(syntax.args[1], scope)
        if result is None:
            if self.value(syntax.args[0], scope) is FAULT:
                return FAULT
            raise Mistyped("`otherwise` follows the result of a rule that may not run. A missing fact has no default.")
        if FAULT in (result[1], fallback):
            return FAULT
        type_, (read, fallback) = operations.unite((result[1], fallback), "The two sides of `otherwise`")
        return tree.Otherwise(type_, read.secret or fallback.secret, result[0], read, fallback)

    def _flag(self, node: Node, syntax: Syntax, scope: Scope) -> Node:
        """A boolean fact is a reason in itself."""
        is_fact = isinstance(node, tree.Field) or (isinstance(node, Read) and node.slot in self.facts)
        if not is_fact or node.type.kind != "BOOLEAN":
            return node
        return _comparison(scope, _name(node, syntax), "==", operator.eq, BOOLEAN, node, TRUE)

    def _compare(self, syntax: Syntax, left: Node, right: Node, scope: Scope) -> Node:
        mark, measured = syntax.kind, syntax.args[0]
        if isinstance(left, Const) and not isinstance(right, Const):
            mark, measured, left, right = _MIRRORED[mark], syntax.args[1], right, left
        type_ = common(left.type, right.type)
        if type_ is None or type_.kind in ("RECORD", "LIST"):
            raise Mistyped(f"{left.type} cannot be compared with {right.type}.")
        if mark not in ("==", "!=") and (type_.is_text or type_.kind == "BOOLEAN"):
            raise Mistyped(f"{left.type} has no order. Use ==, != or `in`.")
        self._overlap(left.type, right.type, isinstance(right, Const))
        right = operations.widen(right, type_) if isinstance(right, Const) else right
        return _comparison(scope, _name(left, measured), mark, _TESTS[mark], type_, left, right)

    def _member(self, syntax: Syntax, item: Node, items: Node, scope: Scope) -> Node:
        inner = items.type.item
        type_ = common(item.type, inner) if inner else None
        if inner is None or type_ is None or type_.kind in ("RECORD", "LIST"):
            raise Mistyped(f"`in` cannot look for {item.type} in {items.type}.")
        items = replace(items, secret=True) if inner.sensitive else items
        if isinstance(item, Const):
            self._overlap(inner, item.type, True)
            name = _name(items, syntax.args[1])
            return _comparison(scope, name, "includes", operator.contains, items.type, items, item)
        self._overlap(item.type, inner, isinstance(items, Const))
        return _comparison(scope, _name(item, syntax.args[0]), "in", _is_in, items.type, item, items)

    def _overlap(self, known: Type, other: Type, written: bool) -> None:
        """Quoted values must all be possible; two ENUMs must share a value."""
        if known.values and other.values:
            allowed = set(known.values)
            strays = [value for value in other.values if value not in allowed]
            if strays and (written or len(strays) == len(other.values)):
                hint = self.findings.hint(strays[0], known.values)
                raise Mistyped(f'"{clipped(strays[0])}" is not one of: {clipped(", ".join(known.values), 200)}.{hint}')

    def _loop(self, syntax: Syntax, scope: Scope) -> Node:
        source = self.value(syntax.args[1], scope)
        item, slot = source.type.item, self.slot()
        outer = scope.names
        variable = Read(item, source.secret or item.sensitive, slot, syntax.text) if item else FAULT
        scope.names = outer | {syntax.text: variable}
        value, *tests = (self.value(arg, scope) for arg in (syntax.args[0], *syntax.args[2:]))
        scope.names = outer
        if source is not FAULT and item is None:
            raise Mistyped(f"`for` goes through a LIST, not {source.type}.")
        if FAULT in (source, value, *tests):
            return FAULT
        where = None
        if tests:
            if tests[0].type.kind != "BOOLEAN":
                raise Mistyped(f"`if` takes BOOLEAN, not {tests[0].type}.")
            label = f"if {clipped(syntax.args[2].spelt())}"
            where = self.probe(tests[0], scope, syntax.line, (f"{label}: left out", f"{label}: kept"))
        secret = any(node.secret for node in (source, value, *tests))
        return tree.Each(operations.list_of(value.type), secret, slot, source, value, where)

    def _call(self, syntax: Syntax, args: list[Node], scope: Scope) -> Node:
        name, pack = syntax.text, self.pack
        if name not in operations.BUILT_IN and name not in pack.tables and name not in pack.functions:
            hint = self.findings.hint(name, [*pack.functions, *pack.tables, *operations.BUILT_IN])
            if name in ("round", "ceil", "ceiling", "floor"):
                hint = f" Say which way to round: {', '.join(ROUNDINGS)}."
            raise Mistyped(f"No function or table is named {clipped(name)}.{hint}", "UNDEFINED_FUNCTION")
        if FAULT in args:
            return FAULT
        if name in operations.BUILT_IN:
            return operations.call(name, args, pack.timezone)
        if name in pack.tables:
            return self._lookup(pack.tables[name], args)
        return self._expand(pack.functions[name], syntax, args, scope)

    def _lookup(self, table: Table, args: list[Node]) -> Node:
        operations.need(table.name, args, len(table.keys))
        for arg, (name, type_) in zip(args, table.keys, strict=True):
            if common(arg.type, type_) is None:
                raise Mistyped(f"The key {name} of {table.name} must be {type_}, but is {arg.type}.")
            self._overlap(type_, arg.type, isinstance(arg, Const))
            if isinstance(arg, Read) and arg.slot in self.facts:
                self._overlap(arg.type, type_, True)
        return tree.Lookup(table.type, any(arg.secret for arg in args), table, tuple(args))

    def _expand(self, function: FunctionDecl, syntax: Syntax, args: list[Node], scope: Scope) -> Node:
        if function.name in self._calling:
            raise Mistyped(f"{function.name} calls itself, directly or through another function.", "RECURSION")
        operations.need(function.name, args, len(function.params))
        inner = Scope(function.place.file, function.name, scope.ground, {})
        inner.inputs = scope.inputs
        bindings = []
        for param, arg, written in zip(function.params, args, syntax.args, strict=True):
            wanted = self._param_type(param, function.place)
            if wanted.kind == "FAULTY":
                return FAULT
            arg = operations.convert(arg, wanted, f"The argument {param.name} of {function.name}")
            type_ = wanted if isinstance(arg, Const) and wanted.is_text else arg.type
            bindings.append((self.slot(), arg))
            inner.names[param.name] = Read(type_, arg.secret, bindings[-1][0], _name(arg, written))
        self._calling.append(function.name)
        body = self.expression(function.body, inner)
        self._calling.pop()
        return tree.Let(body.type, body.secret, tuple(bindings), body) if bindings and body is not FAULT else body

    def _param_type(self, param: Param, place: Place) -> Type:
        if param.kind not in ("RECORD", "LIST"):
            return Type(param.kind, param.currency)
        type_ = self.facts.get(param.of, FAULT).type
        type_ = type_.item if type_.item and param.kind == "RECORD" else type_
        if type_.kind == param.kind:
            return type_
        self.findings.error(place, "UNKNOWN_REFERENCE", f"{param.name}: no condition {param.of} holds a {param.kind}.")
        return FAULTY


def _is_in(item: Any, items: tuple[Any, ...]) -> bool:
    return item in items


def _name(node: Node, syntax: Syntax) -> str:
    if isinstance(node, tree.Field):  # `incomes.amount`, whatever the rule calls the item
        return f"{node.record.type.origin}.{node.name}"
    return node.name if isinstance(node, Read) else clipped(syntax.spelt(), 120)


def _comparison(
    scope: Scope, name: str, mark: str, test: Callable[[Any, Any], bool], type_: Type, left: Node, right: Node
) -> Node:
    secret = left.secret or right.secret
    ground = Ground(scope.ground.key, scope.ground.reason, name, mark, type_, secret)
    return tree.Compare(BOOLEAN, secret, ground, test, left, right)


def _constant(kind: str, text: str) -> Node:
    if kind == "text":
        return Const(Type("ENUM", values=(text[1:-1],)), False, text[1:-1])
    if kind == "date":
        try:
            return Const(DATE, False, date.fromisoformat(text))
        except ValueError:
            raise Mistyped(f"{text} is not a date that exists.", "INVALID_DATE") from None
    if kind != "number":
        return Const(BOOLEAN, False, kind == "true")
    if sum(map(str.isdigit, text)) > NUMBER_DIGITS:
        raise Mistyped(f"A number is past the limit of {NUMBER_DIGITS} digits.", "LIMIT_EXCEEDED")
    if text.isdigit():
        return Const(INTEGER, False, int(text))
    return Const(DECIMAL, False, Decimal(text[:-1]).scaleb(-2, EXACT) if text.endswith("%") else Decimal(text))

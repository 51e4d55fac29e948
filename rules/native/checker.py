"""Turns syntax into checked nodes: resolves names and checks types. A fault is reported once.

`comparisons`, `compounds` and `calls` each check one family of forms, and come back here for its parts.
"""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rules.native import calls, comparisons, compounds, operations, tree
from rules.native.arithmetic import EXACT, ROUNDINGS
from rules.native.operations import Mistyped
from rules.native.pack import Pack
from rules.native.scope import FAULT, Results, Scope
from rules.native.syntax import COMPARISONS, LOOPS, MAX_DEPTH, Syntax
from rules.native.tags import Code, Place
from rules.native.tree import AS_OF, AS_OF_TIME, Const, Node, Read
from rules.native.types import BOOLEAN, DATE, DATETIME, DECIMAL, FAULTY, INTEGER, ONLY_NONE, Type, person_of, type_of
from rules.program import Branch, Coverage
from rules.values import NONE
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped

if TYPE_CHECKING:
    from rules.native.programs import CalledProgram

MAX_NODES = 200_000


class Checker:
    def __init__(self, pack: Pack, programs: "Mapping[str, CalledProgram]", coverage: Coverage | None) -> None:
        self.pack = pack
        self.programs = programs
        self.findings = pack.findings
        self.coverage = coverage
        self.facts: dict[str, Node] = {AS_OF: Read(DATE, False, AS_OF, AS_OF)}
        self.facts[AS_OF_TIME] = Read(DATETIME, False, AS_OF_TIME, AS_OF_TIME)
        self.people: dict[str, Type] = {}
        """The record of each list with ids."""
        for name, decl in pack.conditions.items():
            fact = decl.condition
            self.facts[name] = tree.Fact(type_of(fact), fact.sensitive, name, bool(fact.key)) if decl.sound else FAULT
            if fact.key and decl.sound:
                self.people[name] = person_of(fact)
        self.results: dict[str, list[str]] = {}
        """The rules that give each result name, for a helpful message."""
        self.timed = False
        self.calling: list[object] = []
        """The functions that are being expanded."""
        self.unpaid = 0
        """How many terms there have been, apart from those for which a loop pays."""
        self._nodes = 0
        self._depth = 0
        self._slots = 0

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
                read = Read(node.type, node.secret, bindings[-1][0], name, whose=comparisons.whose(node))
                scope.names[name] = FAULT if node is FAULT else read
        scope.names = outer
        place = Place(scope.file, line)
        if name:
            message = "This must end with a value: add `return ...` or, to compare, write `==`."
            self.findings.error(place, "SYNTAX_ERROR", message)
            return FAULT
        if node is not FAULT and wanted and (node.type.kind != wanted.kind or node.type.optional):
            self.findings.error(place, "TYPE_ERROR", f"This must be {wanted}, but is {node.type}.")
            return FAULT
        return tree.Let(node.type, node.secret, tuple(bindings), node) if bindings and node is not FAULT else node

    def probe(self, test: Node, scope: Scope, line: int, labels: tuple[str, str]) -> Node:
        """`labels` are for false and for true."""
        if self.coverage is None or test is FAULT or isinstance(test, Const):
            return test
        no, yes = (Branch(scope.file, line, scope.owner, label) for label in labels)
        self.coverage.branches.update((no, yes))
        return tree.Probe(test.type, test.secret, test, (no, yes), self.coverage.taken)

    def value(self, syntax: Syntax, scope: Scope, *, unrounded: bool = False) -> Node:
        self._nodes += 1
        self.unpaid += 1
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
        if kind in ("name", "field", "index"):
            return comparisons.flag(self, self._reference(syntax, scope), syntax, scope)
        if kind == "otherwise":
            return self._otherwise(syntax, scope)
        if kind in LOOPS:
            return compounds.loop(self, syntax, scope)
        if kind == "record":
            return compounds.record(self, syntax, scope)
        unrounded = kind in ("+", "-", "*", "/", "negate") or (kind == "call" and syntax.text in ROUNDINGS)
        args = [self.value(arg, scope, unrounded=unrounded) for arg in syntax.args]
        if kind == "call":
            return calls.call(self, syntax, args, scope)
        if FAULT in args:
            return FAULT
        if kind in COMPARISONS:
            return comparisons.compare(self, syntax, args[0], args[1], scope)
        if kind == "in":
            return comparisons.member(self, syntax, args[0], args[1], scope)
        if kind == "list":
            return operations.make_list(args)
        operations.need_definite(args[:1] if kind == "if" else args, syntax.args)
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
                scope.reads.relies_on.setdefault(result[0], Place(scope.file, syntax.line))
            return result[1]
        if syntax.kind != "name":
            return (compounds.field if syntax.kind == "field" else compounds.index)(self, syntax, scope)
        name, pack = syntax.text, self.pack
        if name in scope.names:
            return scope.names[name]
        if name in self.facts:
            self.timed |= name == AS_OF_TIME
            scope.reads.inputs[name] = None
            return self.facts[name]
        if name in pack.tables and pack.tables[name].is_constant:
            return calls.lookup(self, pack.tables[name], [], scope)
        if name == NONE:
            return Const(ONLY_NONE, False, NONE)
        if None in scope.depends.values() and (name in self.results or not scope.is_alone):
            return FAULT
        if any(name in results for _, results in scope.personal.values()):
            raise Mistyped(f"{name} is each person's own. Say whose, as in m.{name}.", "UNKNOWN_REFERENCE")
        if givers := [rule for rule in self.results.get(name, ()) if rule != scope.owner]:
            message = f'{name} is a result of {givers[0]}. A rule that reads it needs <dependsOn rule="{givers[0]}"/>.'
            raise Mistyped(message, "UNDECLARED_DEPENDENCY")
        known = [*scope.names, *(each for results in scope.depends.values() for each in results or ()), *self.facts]
        known += (each for each, table in pack.tables.items() if table.is_constant)
        hint = " Call it with ()." if name in pack.tables or name in pack.functions else ""
        raise Mistyped(
            f"{clipped(name)} is not known here.{hint or self.findings.hint(name, known)}", "UNKNOWN_REFERENCE"
        )

    def _result(self, syntax: Syntax, scope: Scope) -> tuple[str, Node] | None:
        """The rule and its result, if this is `RULE-ID.result` or the bare name of a dependency's result."""
        name = syntax.text
        if syntax.kind == "name":
            if name in scope.names or name in self.facts:
                return None
            if scope.function and name in self.pack.tables and self.pack.tables[name].is_constant:
                return None
            rules = [rule for rule, results in scope.depends.items() if name in (results or ())]
            if len(rules) > 1 and scope.is_alone:
                return rules[0], FAULT
            if len(rules) > 1:
                raise Mistyped(f"{name} is given by {' and '.join(rules)}. Write {rules[0]}.{name}.", "AMBIGUOUS_NAME")
            if not rules:
                return None
            rule = rules[0]
        elif syntax.kind == "field" and syntax.args[0].kind == "name":
            rule = syntax.args[0].text
            if rule in scope.names or rule in self.facts:
                return None
            if rule in scope.personal:
                raise Mistyped(f"{rule} runs for each person. Say whose result this is, as in {rule}.{name}[m].")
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
        return rule, FAULT if results is None else self.given_by(rule, results, name, scope)

    def given_by(self, rule: str, results: Results, name: str, scope: Scope) -> Node:
        read = results.get(name)
        if read is None:
            hint = " Not all its versions do." if name in results else self.findings.hint(name, list(results))
            raise Mistyped(f"{rule} does not give {name}.{hint}", "UNKNOWN_REFERENCE")
        scope.reads.inputs[read.slot] = None
        return FAULT if read.type is FAULTY else read

    def _otherwise(self, syntax: Syntax, scope: Scope) -> Node:
        result, fallback = self._result(syntax.args[0], scope), self.value(syntax.args[1], scope)
        relied_on = dict(scope.reads.relies_on)
        value = result[1] if result else self.value(syntax.args[0], scope)
        if FAULT in (value, fallback):
            return FAULT
        if isinstance(value, tree.PersonResult):  # the rule may not have run at all
            rule = value.column.rpartition(".")[0]
            if rule not in relied_on:
                scope.reads.relies_on.pop(rule, None)
            value = replace(value, type=replace(value.type, optional=True))
        if result is None and not value.type.optional:
            message = "`otherwise` follows an optional value, or the result of a rule that may not run."
            raise Mistyped(f"{message} A missing fact has no default.")
        optional = value.type.optional
        if optional and NONE in value.type.values and not (isinstance(fallback, Const) and fallback.value == NONE):
            message = f'`{clipped(syntax.args[0].spelt())}` may be the text "none", which would be taken for no value.'
            raise Mistyped(f"{message} Give that value another name.")
        type_, (value, fallback) = operations.unite((value, fallback), "The two sides of `otherwise`")
        secret = value.secret or fallback.secret
        if result is not None:
            unless = Const(ONLY_NONE, False, NONE) if optional else fallback
            value = tree.Otherwise(type_, secret, result[0], value, unless)
        return (
            tree.IfNone(replace(type_, optional=fallback.type.optional), secret, value, fallback) if optional else value
        )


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

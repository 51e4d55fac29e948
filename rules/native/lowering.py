"""Checked nodes as Python expressions and statements, for the days of one set of figures.

What does not depend on a fact is worked out here, once. A slot has a variable `v1`; a boolean's grounds are in
`v1why`, and a result's plain JSON is in `v1plain`.
"""

import ast
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

from rules.native import emit, tree
from rules.native.closures import MAX_GROUNDS
from rules.native.emit import KNOWN, Block, Expr, add_to, assign, choice, item, keep, literal, load, negation, when
from rules.native.tree import AS_OF, AS_OF_TIME, Node
from rules.native.types import Type, writer

_OPERATORS: dict[Any, ast.operator | ast.cmpop] = {
    operator.add: ast.Add(),
    operator.sub: ast.Sub(),
    operator.mul: ast.Mult(),
    operator.lt: ast.Lt(),
    operator.le: ast.LtE(),
    operator.gt: ast.Gt(),
    operator.ge: ast.GtE(),
    operator.eq: ast.Eq(),
    operator.ne: ast.NotEq(),
}
_KEEPS_FIRST: dict[Any, ast.cmpop] = {min: ast.LtE(), max: ast.GtE()}


class Unsupported(Exception):
    """Only the general walk can run this."""


class Lowering:
    def __init__(self, module: emit.Module, day: date, facts: Mapping[str, Expr]) -> None:
        self._module = module
        self._day = day
        self._slots: dict[str, Expr] = {AS_OF: load("day"), AS_OF_TIME: load("time"), **facts}
        self._written: dict[str, str] = {}
        """The variables that have their plain JSON beside them, and the kind as which each was written."""
        self._most: dict[str, int] = {}
        """How many grounds a boolean's variable can have."""
        self.ran: dict[str, Expr] = {}
        """Whether each rule so far has run."""

    def value(self, node: Node) -> Expr:
        """An expression for a value whose grounds are not wanted."""
        match node:
            case tree.Const():
                return self._module.constant(node.value)
            case tree.Read() if node.slot in self._slots:
                return self._slots[node.slot]
            case tree.Apply():
                return self._apply(node.function, *map(self.value, node.args))
            case tree.Field():
                return self._apply(operator.getitem, self.value(node.record), literal(node.name))
            case tree.Lookup():
                return self._lookup(node)
            case tree.Compare():
                return self._apply(node.test, self.value(node.left), self.value(node.right))
            case tree.Not():
                return negation(self.value(node.operand))
            case tree.Junction(thorough=True):
                return self._module.call(all, emit.tuple_of(*map(self.value, node.operands)))
            case tree.Junction():
                return (emit.either if node.stop else emit.both)(*map(self.value, node.operands))
            case tree.If():
                return choice(self.value(node.test), self.value(node.then), self.value(node.otherwise))
            case tree.Otherwise() if node.rule in self.ran:
                return choice(self.ran[node.rule], self.value(node.result), self.value(node.fallback))
            case tree.Otherwise():
                return self.value(node.fallback)
            case tree.Let():
                kept = [keep(*each) for slot, bound in node.bindings if (each := self._name(slot, bound))]
                return item(emit.tuple_of(*kept, self.value(node.body)), literal(-1)) if kept else self.value(node.body)
            case tree.Skippable():
                return self.value(node.value)
        raise Unsupported

    def _name(self, slot: str, node: Node) -> tuple[str, Expr] | None:
        """Give a slot its value. Returns the assignment that this takes, if it takes one."""
        value = self._slots[slot] = self.value(node)
        if isinstance(value, ast.Name | ast.Constant):
            return None
        variable = self._module.fresh()
        self._slots[slot] = load(variable)
        return variable, value

    def _apply(self, function: Callable[..., Any], *args: Expr) -> Expr:
        known = [arg.value for arg in args if isinstance(arg, KNOWN)]
        if len(known) == len(args):
            with suppress(LookupError, ArithmeticError, ValueError):  # a fault counts only if a case reaches it
                return self._module.constant(function(*known))
        if function is operator.getitem:
            return item(*args)
        if function in _OPERATORS:
            return emit.binary(args[0], _OPERATORS[function], args[1])
        if function in _KEEPS_FIRST and len(args) == 2:
            return choice(*self._extreme(function, *args))
        return self._module.call(function, *args)

    def _extreme(self, function: Callable[..., Any], left: Expr, right: Expr) -> tuple[Expr, Expr, Expr]:
        """The test of a `min` or a `max`, and its value if that holds and if it does not."""
        (left, first), (right, second) = self._held(left), self._held(right)
        return emit.binary(left, _KEEPS_FIRST[function], right), first, second

    def _held(self, value: Expr) -> tuple[Expr, Expr]:
        """An expression that computes the value, and one that reads it again."""
        if isinstance(value, ast.Name | ast.Constant):
            return value, value
        variable = self._module.fresh()
        return keep(variable, value), load(variable)

    def _lookup(self, node: tree.Lookup, shape: Callable[[Any], Any] = lambda row: row) -> Expr:
        """`shape` is applied to each row now, which spares doing so for each case."""
        constant, keys = self._module.constant, [self.value(key) for key in node.keys]
        period = node.table.period(self._day)
        if period is None:
            return item(constant({}), literal(0))
        if period.provisional or (period.bands and len(keys) > 1):
            return self._module.call(shape, self._module.call(period.find, emit.tuple_of(*keys), load("notes")))
        if period.bands:
            bounds = period.bands[()]
            bands = {at: shape(period.rows[bound,]) for at, bound in enumerate(bounds, 1)}
            return self._apply(operator.getitem, constant(bands), self._apply(bisect_right, constant(bounds), *keys))
        rows = {key[0] if len(key) == 1 else key: shape(row) for key, row in period.rows.items()}
        key = keys[0] if len(keys) == 1 else emit.tuple_of(*keys) if keys else constant(())
        return self._apply(operator.getitem, constant(rows), key)

    def bind(self, slot: str, node: Node, block: Block) -> Expr:
        """Add statements that set a slot, and its grounds if it is a boolean."""
        if node.type.kind == "BOOLEAN":
            variable = self._module.fresh()
            self._most[variable] = self.truth(node, variable, block)
            self._slots[slot] = load(variable)
        elif assignment := self._name(slot, node):
            block.append(assign(*assignment))
        return self._slots[slot]

    def result(self, slot: str, node: Node, block: Block, grounds: list[Expr], most: int) -> tuple[str, Expr]:
        """Set a rule's result, and give its variable and its plain JSON.

        A boolean with no grounds of its own takes the first of `grounds` that has any, which has at most `most`.
        """
        variable = self._module.fresh()
        if node.type.kind == "BOOLEAN":
            self._most[variable] = max(self.truth(node, variable, block), most, 1)
            block.append(assign(f"{variable}why", emit.either(load(f"{variable}why"), *grounds)))
        elif writer(node.type):
            self._write(node, node.type, variable, block)
            self._written[variable] = node.type.kind
        else:
            block.append(assign(variable, self.value(node)))
        self._slots[slot] = load(variable)
        return variable, load(f"{variable}plain" if variable in self._written else variable)

    def _write(self, node: Node, type_: Type, variable: str, block: Block) -> None:
        """Writing a number is slow, so each way through a node reuses the text of a figure or an earlier result."""
        write = writer(type_)
        assert write
        then: Block = []
        otherwise: Block = []
        match node:
            case tree.If():
                test = self.value(node.test)
                self._write(node.then, type_, variable, then)
                self._write(node.otherwise, type_, variable, otherwise)
                block.append(when(test, then, otherwise))
            case tree.Let():
                block += [assign(*each) for slot, bound in node.bindings if (each := self._name(slot, bound))]
                self._write(node.body, type_, variable, block)
            case tree.Apply(args=(left, right)) if node.function in _KEEPS_FIRST:
                test, *ways = self._extreme(node.function, self.value(left), self.value(right))
                block.append(when(test, *(self._copy(way, type_, variable) for way in ways)))
            case tree.Lookup():
                block.append(emit.unpack((variable, f"{variable}plain"), self._lookup(node, partial(_beside, write))))
            case _:
                block += self._copy(self.value(node), type_, variable)

    def _copy(self, value: Expr, type_: Type, variable: str) -> Block:
        write = writer(type_)
        assert write
        if type_.is_number and isinstance(value, KNOWN):
            plain: Expr = literal(write(value.value))
        elif isinstance(value, ast.Name) and self._written.get(value.id) == type_.kind:
            plain = load(f"{value.id}plain")
        else:
            plain = self._module.call(write, load(variable))
        return [assign(variable, value), assign(f"{variable}plain", plain)]

    def truth(self, node: Node, variable: str, block: Block) -> int:
        """Add statements that set a boolean and its grounds. Gives the most grounds that it can have."""
        why, most = f"{variable}why", 0
        match node:
            case tree.Read() if isinstance(source := self.value(node), ast.Name) and source.id in self._most:
                block += [assign(variable, source), assign(why, load(f"{source.id}why"))]
                most = self._most[source.id]
            case tree.Compare():
                (left, measured), (right, limit) = self._held(self.value(node.left)), self._held(self.value(node.right))
                ground = emit.tuple_of(self._module.constant(node.ground), measured, limit, load(variable))
                block += [assign(variable, self._apply(node.test, left, right)), assign(why, emit.tuple_of(ground))]
                most = 1
            case tree.Not():
                most = self.truth(node.operand, variable, block)
                block.append(assign(variable, negation(load(variable))))
            case tree.Junction():
                most = (self._every if node.thorough else self._junction)(node, variable, block)
            case tree.If():
                most = self._branch(node, variable, block)
            case tree.Otherwise() if node.rule in self.ran:
                ways: tuple[Block, Block] = [], []
                most = max(self.truth(node.result, variable, ways[0]), self.truth(node.fallback, variable, ways[1]))
                block.append(when(self.ran[node.rule], *ways))
            case tree.Otherwise():
                most = self.truth(node.fallback, variable, block)
            case tree.Let():
                for slot, bound in node.bindings:
                    self.bind(slot, bound, block)
                most = self.truth(node.body, variable, block)
            case tree.Skippable():
                most = self.truth(node.value, variable, block)
            case _:
                block += [assign(variable, self.value(node)), assign(why, emit.tuple_of())]
        if most > MAX_GROUNDS:
            raise Unsupported
        return most

    def _junction(self, node: tree.Junction, variable: str, block: Block) -> int:
        why, earlier = f"{variable}why", self._module.fresh()
        unsettled = negation(load(variable)) if node.stop else load(variable)
        most = self.truth(node.operands[0], variable, block)
        for operand in node.operands[1:]:
            further = [assign(earlier, load(why))]
            most += self.truth(operand, variable, further)
            further.append(when(unsettled, [assign(why, emit.binary(load(earlier), ast.Add(), load(why)))]))
            block.append(when(unsettled, further))
        return most

    def _every(self, node: tree.Junction, variable: str, block: Block) -> int:
        why, part = f"{variable}why", self._module.fresh()
        most = self.truth(node.operands[0], variable, block)
        for operand in node.operands[1:]:
            most += self.truth(operand, part, block)
            first_false = when(load(variable), [assign(variable, load(part)), assign(why, load(f"{part}why"))])
            agrees = emit.binary(load(part), ast.Is(), load(variable))
            block.append(when(agrees, [add_to(why, load(f"{part}why"))], [first_false]))
        return most

    def _branch(self, node: tree.If, variable: str, block: Block) -> int:
        test = self._module.fresh()
        then: Block = []
        otherwise: Block = []
        most = self.truth(node.test, test, block)
        most += max(self.truth(node.then, variable, then), self.truth(node.otherwise, variable, otherwise))
        because = add_to(f"{variable}why", load(f"{test}why"))
        block.append(when(load(test), [*then, because], otherwise if node.exception else [*otherwise, because]))
        return most


def _beside(write: Callable[[Any], Any], value: Any) -> tuple[Any, Any]:
    return value, write(value)

"""Compiles a plan to one Python function, for the usual case in which no fact that it reads is missing.

The function is built as a syntax tree from checked nodes. Names in it are numbered, and every value from the pack is a
constant or an entry of its namespace, so no text of a rule is ever read as code. It handles no trouble: on a missing
fact or a failed computation it raises, and the general walk, which has the same meaning, takes the case.
"""

import ast
import operator
from collections.abc import Callable
from datetime import date
from typing import Any

from msgspec import Raw

from rules.dialect import explain, tree
from rules.dialect.closures import MAX_GROUNDS
from rules.dialect.graph import Plan
from rules.dialect.linker import Linked, Rule
from rules.dialect.tables import Table
from rules.dialect.tree import AS_OF, AS_OF_TIME, ELIGIBLE, Node
from rules.dialect.types import Type, writer
from rules.dialect.walk import provisional_notices
from rules.values import restorer
from schemas import jsonio
from schemas.evaluation import Evaluation

Fast = Callable[[dict[str, Any], date, date], Evaluation]
"""From the plain facts, the day and the time."""

_AT: dict[str, Any] = {"lineno": 1, "col_offset": 0}
_LOAD, _STORE = ast.Load(), ast.Store()
_ARITHMETIC = {operator.add: ast.Add(), operator.sub: ast.Sub(), operator.mul: ast.Mult()}
_TESTS: dict[Any, ast.cmpop] = {
    operator.lt: ast.Lt(),
    operator.le: ast.LtE(),
    operator.gt: ast.Gt(),
    operator.ge: ast.GtE(),
    operator.eq: ast.Eq(),
    operator.ne: ast.NotEq(),
}


class _Unsupported(Exception):
    pass


def compile_plan(linked: Linked, plan: Plan, day: date) -> Fast | None:
    """For the days on which the same tables are in force as on `day`. `None` if the plan needs the general walk."""
    try:
        return _Builder(linked, day).build(plan)
    except (_Unsupported, RecursionError):
        return None


def _load(name: str) -> ast.expr:
    return ast.Name(name, _LOAD, **_AT)


def _literal(value: Any) -> ast.expr:
    return ast.Constant(value, **_AT)


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, _STORE, **_AT)], value, **_AT)


def _keep(name: str, value: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(name, _STORE, **_AT), value, **_AT)


def _tuple(*items: ast.expr) -> ast.expr:
    return ast.Tuple(list(items), _LOAD, **_AT)


def _list(*items: ast.expr) -> ast.expr:
    return ast.List(list(items), _LOAD, **_AT)


def _dict(items: dict[str, ast.expr]) -> ast.expr:
    return ast.Dict([_literal(key) for key in items], list(items.values()), **_AT)


def _item(holder: ast.expr, key: ast.expr) -> ast.expr:
    return ast.Subscript(holder, key, _LOAD, **_AT)


def _choice(test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    return ast.IfExp(test, then, otherwise, **_AT)


def _if(test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt] | None = None) -> ast.stmt:
    return ast.If(test, body or [ast.Pass(**_AT)], otherwise or [], **_AT)


def _not(test: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test, **_AT)


def _plus(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BinOp(left, ast.Add(), right, **_AT)


def _append(name: str, value: ast.expr) -> ast.stmt:
    return ast.Expr(ast.Call(ast.Attribute(_load(name), "append", _LOAD, **_AT), [value], [], **_AT), **_AT)


class _Builder:
    """Each slot has a variable; a boolean's grounds are in a second, and its plain JSON in a third."""

    def __init__(self, linked: Linked, day: date) -> None:
        self._linked = linked
        self._day = day
        self._namespace: dict[str, Any] = {"__builtins__": {}}
        self._globals: dict[int, str] = {}
        self._variables = {AS_OF: "day", AS_OF_TIME: "time"}
        self._count = 0
        self._prologue: list[ast.stmt] = []
        self._ran: dict[str, ast.expr] = {}
        self._most: dict[str, int] = {}
        """How many grounds a slot can have."""
        self._written: dict[str, Type] = {}

    def build(self, plan: Plan) -> Fast:
        body: list[ast.stmt] = [_assign(name, _list()) for name in ("steps", "events", "notes")]
        body += [_assign(name, _tuple()) for name in ("passed", "failed")]
        reached: dict[str, ast.expr] = {plan[0].event.name: _literal(True)}
        for stop in plan:
            if stop.review or any(name in self._linked.sources for name in stop.conditions):
                raise _Unsupported
            reach = reached[stop.event.name]
            block = [_append("events", _literal(stop.event.name))]
            for rule in stop.rules:
                block += self._rule(rule, reach)
                ran = self._ran[rule.decl.id]
                for target in rule.decl.triggers:
                    before = reached.get(target)
                    if before is None or isinstance(ran, ast.Constant):
                        reached[target] = ran
                    elif not isinstance(before, ast.Constant):
                        reached[target] = ast.BoolOp(ast.Or(), [before, ran], **_AT)
            body += block if isinstance(reach, ast.Constant) else [_if(reach, block)]
        body += self._outputs()
        ending = self._call(_conclude, *map(_load, ("passed", "failed", "outputs", "notes", "events", "steps")))
        arguments = ast.arguments(
            [], [ast.arg(name, **_AT) for name in ("facts", "day", "time")], None, [], [], None, []
        )
        statements = [*self._prologue, *body, ast.Return(ending, **_AT)]
        function = ast.FunctionDef(name="decide", args=arguments, body=statements, decorator_list=[], **_AT)
        exec(compile(ast.Module([function], []), "<rules>", "exec"), self._namespace)  # noqa: S102
        decide: Fast = self._namespace["decide"]
        return decide

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _variable(self, slot: str) -> str:
        if slot not in self._variables:
            name = self._variables[slot] = self._fresh()
            if slot in self._linked.pack.conditions:
                restore = restorer(self._linked.pack.conditions[slot].condition)
                value = _item(_load("facts"), _literal(slot))
                is_plain = self._linked.pack.conditions[slot].condition.type in ("BOOLEAN", "INTEGER", "STRING")
                self._prologue.append(_assign(name, value if is_plain else self._call(restore, value)))
        return self._variables[slot]

    def _constant(self, value: Any) -> ast.expr:
        if value is None or type(value) in (bool, int, str):
            return _literal(value)
        name = self._globals.setdefault(id(value), f"g{len(self._globals)}")
        self._namespace[name] = value
        return _load(name)

    def _call(self, function: Callable[..., Any], *args: ast.expr) -> ast.expr:
        return ast.Call(self._constant(function), list(args), [], **_AT)

    def _plain(self, type_: Type, value: ast.expr) -> ast.expr:
        write = writer(type_)
        return self._call(write, value) if write else value

    def _rule(self, rule: Rule, reach: ast.expr) -> list[ast.stmt]:
        opening: list[ast.stmt] = []
        block: list[ast.stmt] = []
        ran, because, most = reach, [], 0
        if rule.when:
            flag = self._fresh()
            self._prologue.append(_assign(flag, _literal(False)))
            most = self._truth(rule.when, flag, opening)
            ran, because = _load(flag), [_load(f"{flag}why")]
        self._ran[rule.decl.id] = ran
        for slot, test in rule.exceptions:
            self._bind(slot, test, block)
        results = {}
        for name, node in rule.results.items():
            slot = rule.slot(name)
            variable = self._bind(slot, node, block)
            results[name] = _keep(f"{variable}plain", self._plain(node.type, _load(variable)))
            self._written[slot] = node.type
            if node.type.kind == "BOOLEAN":
                why = [_load(f"{variable}why"), *because, self._constant(((rule.ground, None, None, True),))]
                block.append(_assign(f"{variable}why", ast.BoolOp(ast.Or(), why, **_AT)))
                self._most[slot] = max(self._most[slot], most, 1)
            if name == ELIGIBLE:
                add = [[_assign(side, _plus(_load(side), _load(f"{variable}why")))] for side in ("passed", "failed")]
                block.append(_if(_load(variable), *add))
        block.append(_assign("step", _list(_literal(rule.decl.key), _dict(results))))
        if rule.exceptions:
            tests = [_load(self._variable(slot)) for slot, _ in rule.exceptions]
            block.append(_if(self._call(any, _tuple(*tests)), [_append("step", _literal("excepted"))]))
        block.append(_append("steps", _load("step")))
        return [*opening, _if(ran, block)] if rule.when else block

    def _outputs(self) -> list[ast.stmt]:
        values: dict[str, ast.expr] = {}
        absent: list[ast.stmt] = []
        for output in self._linked.outputs:
            name, slot = output.decl.name, output.slot
            if output.decl.outcome:
                values[name] = _not(_load("failed"))
            elif slot in self._written and not output.withheld:
                values[name] = _load(f"{self._variable(slot)}plain")
                if not isinstance(ran := self._ran[slot.rpartition(".")[0]], ast.Constant):
                    values[name] = _choice(ran, values[name], _literal(None))
                    drop = ast.Delete([ast.Subscript(_load("outputs"), _literal(name), ast.Del(), **_AT)], **_AT)
                    absent.append(_if(_not(ran), [drop]))
        return [_assign("outputs", _dict(values)), *absent]

    def _bind(self, slot: str, node: Node, block: list[ast.stmt]) -> str:
        variable = self._variable(slot)
        if node.type.kind == "BOOLEAN":
            self._most[slot] = self._truth(node, variable, block)
        else:
            block.append(_assign(variable, self._value(node)))
        return variable

    def _value(self, node: Node) -> ast.expr:
        """An expression for a value whose grounds are not wanted."""
        match node:
            case tree.Const():
                return self._constant(node.value)
            case tree.Read():
                return _load(self._variable(node.slot))
            case tree.Apply():
                return self._apply(node.function, [self._value(arg) for arg in node.args])
            case tree.Field():
                return _item(self._value(node.record), _literal(node.name))
            case tree.Lookup():
                return self._lookup(node.table, _tuple(*map(self._value, node.keys)))
            case tree.Compare():
                return self._test(node.test, self._value(node.left), self._value(node.right))
            case tree.Not():
                return _not(self._value(node.operand))
            case tree.Junction():
                return ast.BoolOp(ast.Or() if node.stop else ast.And(), list(map(self._value, node.operands)), **_AT)
            case tree.If():
                return _choice(self._value(node.test), self._value(node.then), self._value(node.otherwise))
            case tree.Otherwise():
                ran = self._ran.get(node.rule, _literal(False))
                return _choice(ran, self._value(node.result), self._value(node.fallback))
            case tree.Let():
                bindings = [_keep(self._variable(slot), self._value(bound)) for slot, bound in node.bindings]
                return _item(_tuple(*bindings, self._value(node.body)), _literal(-1))
            case tree.Skippable():
                return self._value(node.value)
        raise _Unsupported

    def _apply(self, function: Callable[..., Any], args: list[ast.expr]) -> ast.expr:
        if function in _ARITHMETIC:
            return ast.BinOp(args[0], _ARITHMETIC[function], args[1], **_AT)
        if function in (min, max) and len(args) == 2:
            first, second = self._fresh(), self._fresh()
            keeps_first = operator.le if function is min else operator.ge
            test = self._test(keeps_first, _keep(first, args[0]), _keep(second, args[1]))
            return _choice(test, _load(first), _load(second))
        return self._call(function, *args)

    def _test(self, test: Callable[[Any, Any], bool], left: ast.expr, right: ast.expr) -> ast.expr:
        return ast.Compare(left, [_TESTS[test]], [right], **_AT) if test in _TESTS else self._call(test, left, right)

    def _lookup(self, table: Table, key: ast.expr) -> ast.expr:
        period = table.period(self._day)
        if period is None:
            return _item(self._constant({}), key)
        if period.provisional or period.bands:
            return self._call(period.find, key, _load("notes"))
        return _item(self._constant(period.rows), key)

    def _truth(self, node: Node, variable: str, block: list[ast.stmt]) -> int:
        """Add statements that set a boolean and its grounds. Gives the most grounds that it can have."""
        why, most = f"{variable}why", 0
        match node:
            case tree.Read() if node.slot in self._most:
                source = self._variable(node.slot)
                block += [_assign(variable, _load(source)), _assign(why, _load(f"{source}why"))]
                most = self._most[node.slot]
            case tree.Compare():
                left, right = self._fresh(), self._fresh()
                sides = _keep(left, self._value(node.left)), _keep(right, self._value(node.right))
                ground = _tuple(self._constant(node.ground), _load(left), _load(right), _load(variable))
                block += [_assign(variable, self._test(node.test, *sides)), _assign(why, _tuple(ground))]
                most = 1
            case tree.Not():
                most = self._truth(node.operand, variable, block)
                block.append(_assign(variable, _not(_load(variable))))
            case tree.Junction():
                most = self._junction(node, variable, block)
            case tree.If():
                most = self._branch(node, variable, block)
            case tree.Otherwise():
                ways: tuple[list[ast.stmt], list[ast.stmt]] = [], []
                most = max(self._truth(node.result, variable, ways[0]), self._truth(node.fallback, variable, ways[1]))
                block.append(_if(self._ran.get(node.rule, _literal(False)), *ways))
            case tree.Let():
                for slot, bound in node.bindings:
                    self._bind(slot, bound, block)
                most = self._truth(node.body, variable, block)
            case tree.Skippable():
                most = self._truth(node.value, variable, block)
            case _:
                block += [_assign(variable, self._value(node)), _assign(why, _tuple())]
        if most > MAX_GROUNDS:
            raise _Unsupported
        return most

    def _junction(self, node: tree.Junction, variable: str, block: list[ast.stmt]) -> int:
        why, earlier = f"{variable}why", self._fresh()
        unsettled = _not(_load(variable)) if node.stop else _load(variable)
        most = self._truth(node.operands[0], variable, block)
        for operand in node.operands[1:]:
            further = [_assign(earlier, _load(why))]
            most += self._truth(operand, variable, further)
            further.append(_if(unsettled, [_assign(why, _plus(_load(earlier), _load(why)))]))
            block.append(_if(unsettled, further))
        return most

    def _branch(self, node: tree.If, variable: str, block: list[ast.stmt]) -> int:
        why, test = f"{variable}why", self._fresh()
        then: list[ast.stmt] = []
        otherwise: list[ast.stmt] = []
        most = self._truth(node.test, test, block)
        most += max(self._truth(node.then, variable, then), self._truth(node.otherwise, variable, otherwise))
        because = _assign(why, _plus(_load(why), _load(f"{test}why")))
        block.append(_if(_load(test), [*then, because], otherwise if node.exception else [*otherwise, because]))
        return most


def _conclude(
    passed: tree.Why, failed: tree.Why, outputs: dict[str, Any], notes: list[str], events: list[str], steps: list[Any]
) -> Evaluation:
    if not (passed or failed):
        raise LookupError("no rule decided")
    reasons = explain.reasons((failed or passed)[:MAX_GROUNDS], steps)
    warnings = provisional_notices(notes) if notes else []
    outcome: Any = "ineligible" if failed else "eligible"
    return Evaluation(outcome, outputs, [], warnings, reasons, [], events, Raw(jsonio.dumps(steps)))

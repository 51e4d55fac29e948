"""Compiles a plan to one Python function, for the usual case in which no fact that it reads is missing.

It handles no trouble: on a missing fact or a failed computation it raises, and the general walk, which has the same
meaning, takes the case. The steps' JSON is mostly fixed by the plan, so it is written as a template.
"""

import ast
from collections import Counter
from collections.abc import Callable
from datetime import date
from decimal import localcontext
from typing import Any

from msgspec import Raw

from rules.native import emit, explain, tree
from rules.native.arithmetic import EXACT
from rules.native.closures import MAX_GROUNDS
from rules.native.emit import Block, Expr, add_to, assign, choice, literal, load, negation, when
from rules.native.graph import Plan
from rules.native.linker import Linked, Rule
from rules.native.lowering import Lowering, Unsupported
from rules.native.tree import ELIGIBLE
from rules.native.types import Type
from rules.values import restorer
from schemas import jsonio
from schemas.evaluation import Evaluation

Fast = Callable[[dict[str, Any], date, date], Evaluation]
"""From the plain facts, the day and the time."""

_Template = list[str | Expr]


def compile_plan(linked: Linked, plan: Plan, day: date) -> Fast | None:
    """For the days on which the same tables are in force as on `day`. `None` if the plan needs the general walk."""
    if any(stop.review or not linked.sources.keys().isdisjoint(stop.conditions) for stop in plan):
        return None
    try:
        with localcontext(EXACT):
            return _Builder(linked, plan, day).build()
    except (Unsupported, RecursionError):
        return None


class _Builder:
    def __init__(self, linked: Linked, plan: Plan, day: date) -> None:
        self._linked = linked
        self._plan = plan
        self._module = emit.Module()
        self._body: Block = [assign("notes", emit.list_of())]
        self._body += [assign(name, emit.tuple_of()) for name in ("passed", "failed")]
        self._lowering = Lowering(self._module, day, self._facts())
        self._plain: dict[str, Expr] = {}

    def _facts(self) -> dict[str, Expr]:
        """A fact that only one place reads is read there, so a case that does not need it may leave it out."""
        rules = (rule for stop in self._plan for rule in stop.rules)
        uses = Counter(tree.reads(tuple((rule.when, *rule.exceptions, *rule.results.values()) for rule in rules)))
        facts = {}
        for name, decl in self._linked.pack.conditions.items():
            facts[name] = emit.item(load("facts"), literal(name))
            if decl.condition.multiple or decl.condition.type not in ("BOOLEAN", "INTEGER", "STRING", "ENUM"):
                facts[name] = self._module.call(restorer(decl.condition), facts[name])
            if uses[name] > 1:
                self._body.append(assign(variable := self._module.fresh(), facts[name]))
                facts[name] = load(variable)
        return facts

    def build(self) -> Fast:
        body = self._body
        reached: dict[str, Expr] = {self._plan[0].event.name: literal(True)}
        steps: _Template = []
        for stop in self._plan:
            for rule in stop.rules:
                steps += self._rule(rule, reached[stop.event.name])
                ran = self._lowering.ran[rule.decl.id]
                for target in rule.decl.triggers:
                    before = reached.get(target)
                    if before is None or _is_certain(ran):
                        reached[target] = ran
                    elif not _is_certain(before):
                        body.append(assign(flag := self._module.fresh(), emit.either(before, ran)))
                        reached[target] = load(flag)
        body.append(assign("events", emit.list_of()))
        for stop in self._plan:
            note, reach = add_to("events", literal((stop.event.name,))), reached[stop.event.name]
            body.append(note if _is_certain(reach) else when(reach, [note]))
        self._outputs()
        state = map(load, ("passed", "failed", "outputs", "notes", "events"))
        ending = self._module.call(_conclude, *state, emit.text_of(*steps))
        decide: Fast = self._module.function(("facts", "day", "time"), body, ending)
        return decide

    def _rule(self, rule: Rule, reach: Expr) -> _Template:
        """Add a rule's statements. Gives its step, after a comma, or nothing where it did not run."""
        lowering, body = self._lowering, self._body
        ran, most = reach, 0
        grounds: list[Expr] = [self._module.constant(((rule.ground, None, None, True),))]
        if rule.when:
            flag = self._module.fresh()
            opening: Block = []
            most = lowering.truth(rule.when, flag, opening)
            body += opening if _is_certain(reach) else [when(reach, opening, [assign(flag, literal(False))])]
            ran = load(flag)
            grounds.insert(0, load(f"{flag}why"))
        lowering.ran[rule.decl.id] = ran

        block: Block = []
        excepted = [lowering.bind(slot, test, block) for slot, test in rule.exceptions]
        step: _Template = [f",[{_json(rule.decl.key)},{{"]
        for at, (name, node) in enumerate(rule.results.items()):
            variable, plain = lowering.result(rule.slot(name), node, block, grounds, most)
            self._plain[rule.slot(name)] = plain
            step += [f"{',' if at else ''}{_json(name)}:", *self._json(node.type, plain)]
            if name == ELIGIBLE:
                why = load(f"{variable}why")
                block.append(when(load(variable), [add_to("passed", why)], [add_to("failed", why)]))
        step.append(choice(emit.either(*excepted), literal('},"excepted"]'), literal("}]")) if excepted else "}]")
        if _is_certain(ran):
            body += block
            return step
        text = self._module.fresh()
        body.append(when(ran, [*block, assign(text, emit.text_of(*step))], [assign(text, literal(""))]))
        return [load(text)]

    def _json(self, type_: Type, plain: Expr) -> _Template:
        if type_.kind == "BOOLEAN":
            return [choice(plain, literal("true"), literal("false"))]
        if type_.kind == "INTEGER":
            return [plain]
        if type_.kind in ("AMOUNT", "DECIMAL", "DATE", "DATETIME"):  # their text needs no escapes
            return ['"', plain, '"']
        return [self._module.call(_json, plain)]

    def _outputs(self) -> None:
        values: dict[str, Expr] = {}
        absent: Block = []
        for output in self._linked.outputs:
            name, slot = output.decl.name, output.slot
            if output.decl.outcome:
                values[name] = negation(load("failed"))
            elif slot in self._plain and not output.withheld:
                values[name] = self._plain[slot]
                if not _is_certain(ran := self._lowering.ran[slot.rpartition(".")[0]]):
                    values[name] = choice(ran, values[name], literal(None))
                    absent.append(when(negation(ran), [emit.delete("outputs", name)]))
        self._body += [assign("outputs", emit.dict_of(values)), *absent]


def _is_certain(ran: Expr) -> bool:
    return isinstance(ran, ast.Constant)


def _json(value: Any) -> str:
    return jsonio.dumps(value).decode()


def _conclude(
    passed: tree.Why, failed: tree.Why, outputs: dict[str, Any], notes: list[str], events: list[str], steps: str
) -> Evaluation:
    if not (passed or failed):
        raise LookupError("no rule decided")
    private: explain.Private = {}
    reasons = explain.reasons((failed or passed)[:MAX_GROUNDS], private)
    written = Raw(f"[{steps[1:]}]".encode())
    if private:
        written = explain.written(jsonio.loads(written), private)
    warnings = explain.provisional_notices(notes) if notes else notes
    return Evaluation("ineligible" if failed else "eligible", outputs, [], warnings, reasons, [], events, written)  # type: ignore[arg-type]

"""Compiles a plan to one Python function, for the usual case in which no fact that it reads is missing.

On a missing fact or a failed computation it raises, and the interpreter, which has the same meaning, takes the case.
The steps' JSON is mostly fixed by the plan, so it is written as a template.
"""

import ast
from collections.abc import Callable, Iterable
from datetime import date
from decimal import localcontext
from json.encoder import encode_basestring

from rules.native import attempt, emit, tree
from rules.native.arithmetic import EXACT
from rules.native.attempt import Attempt
from rules.native.emit import Block, Expr, add_to, assign, choice, literal, load, method, negation, when
from rules.native.explain import as_json
from rules.native.graph import Plan, Stop
from rules.native.linker import Linked, Rule
from rules.native.lowering import Lowering
from rules.native.reading_facts import ASSUMED, FACTS, RUN, FactReads
from rules.native.tree import ELIGIBLE, MAX_GROUNDS, of_rule
from rules.native.types import Type
from rules.native.writing_results import ResultWrites
from schemas.evaluation import Evaluation
from schemas.outside import Need

Fast = Callable[[Attempt], Evaluation | Need]

_Template = list[str | Expr]
_QUOTED = ("AMOUNT", "DECIMAL", "DATE", "DATETIME")
"""The kinds whose text needs no escapes."""


def compile_plan(linked: Linked, plan: Plan, day: date) -> Fast | None:
    """For the days on which the same figures are in force as on `day`.

    `None` for a pack that measures coverage, and for one that nests deeper than Python's compiler allows.
    """
    if linked.measures_coverage:
        return None
    try:
        with localcontext(EXACT):
            return _Builder(linked, plan, day).build()
    except (SyntaxError, RecursionError):
        return None


def _explained(rules: Iterable[Rule], reviews: Iterable[Rule]) -> set[str]:
    """The slots whose grounds can become a reason. Only for those are grounds gathered."""
    givers: dict[str, list[tree.Node]] = {}
    pending = [review.when for review in reviews if review.when]
    for rule in rules:
        givers |= {slot: [test] for slot, test in rule.exceptions}
        givers |= {rule.slot(name): [node, *filter(None, [rule.when])] for name, node in rule.results.items()}
        givers |= {
            rule.column(name): [tree.Read(n.type, False, rule.slot(name), "")] for name, n in rule.results.items()
        }
        pending += (
            [tree.Read(rule.results[ELIGIBLE].type, False, rule.slot(ELIGIBLE), "")] if ELIGIBLE in rule.results else []
        )
    slots: set[str] = set()
    while pending:
        for part in tree.deciding(pending.pop()):
            if isinstance(part, tree.Let):
                givers |= {slot: [bound] for slot, bound in part.bindings}
            slot = (
                part.slot if isinstance(part, tree.Read) else part.column if isinstance(part, tree.PersonResult) else ""
            )
            if slot and slot not in slots:
                slots.add(slot)
                pending += givers.get(slot, ())
    return slots


class _Builder:
    def __init__(self, linked: Linked, plan: Plan, day: date) -> None:
        self._linked = linked
        self._plan = plan
        self._day = day
        self._module = emit.Module()
        rules, reviews = [rule for stop in plan for rule in stop.rules], [stop.review for stop in plan if stop.review]
        reads = FactReads(self._module, day, calls=bool(linked.pack.programs))
        self._lowering = Lowering(self._module, day, reads, _explained(rules, reviews))
        self._writes = ResultWrites(self._module, self._lowering)
        every = tree.nodes(tuple(rule.parts for rule in rules + reviews))
        self._columns_read = {node.column for node in every if isinstance(node, tree.PersonResult)}
        self._body: Block = [assign(name, emit.attribute(load(RUN), name)) for name in (FACTS, ASSUMED)]
        self._body += [assign(name, emit.tuple_of()) for name in ("passed", "failed")]
        self._body += [assign(name, emit.list_of()) for name in ("events", "stated")]
        self._steps: _Template = []
        self._plain: dict[str, Expr] = {}

    def build(self) -> Fast:
        body = self._body
        for fact, rule in self._linked.refusals:
            if rule.decl.span.holds(self._day):
                self._refusal(fact, rule)
        reached: dict[str, Expr] = {self._plan[0].event.name: literal(True)}
        for stop in self._plan:
            reach = reached[stop.event.name]
            self._under(reach, lambda block, stop=stop: self._arrive(stop, block))  # type: ignore[misc]
            for rule in stop.rules:
                ran = self._lowering.ran[rule.decl.id] = (self._for_each if rule.each else self._for_case)(rule, reach)
                for target in rule.decl.triggers:
                    before = reached.get(target)
                    if before is None or _is_certain(ran):
                        reached[target] = ran
                    elif not _is_certain(before):
                        reached[target] = self._lowering.reads.held(emit.either(before, ran), body)
            if stop.review:
                wanted = emit.both(reach, negation(emit.attribute(load(RUN), "approved")))
                self._under(wanted, lambda block, stop=stop: self._review(stop, block))  # type: ignore[misc]
        state = (*map(load, ("passed", "failed", "stated")), self._outputs(body, decided=True), load("events"))
        body.append(emit.give(method(load(RUN), "decided", *state, emit.text_of(*self._steps))))
        decide: Fast = self._module.function((RUN,), body)
        return decide

    def _under(self, test: Expr, write: Callable[[Block], object], block: Block | None = None) -> None:
        block = self._body if block is None else block
        if _is_certain(test):
            write(block)
            return
        with self._lowering.reads.branch() as inner:
            write(inner)
        block.append(when(test, inner))

    def _refusal(self, fact: str, rule: Rule) -> None:
        lowering, constant = self._lowering, self._module.constant

        def test(block: Block) -> None:
            assert rule.when
            person = lowering.slots[rule.each.slot if rule.each else ""]
            refuse = emit.do(self._module.call(attempt.refuse, literal(fact), constant(rule), person))
            block.append(when(lowering.value(rule.when, block), [refuse]))

        if rule.each:
            lowering.loop(rule.each.slot, rule.each.people, rule.each.steps, self._body, test)
        else:
            test(self._body)

    def _arrive(self, stop: Stop, block: Block) -> None:
        block.append(add_to("events", literal((stop.event.name,))))
        if not self._linked.sources.keys().isdisjoint(stop.conditions):
            block.append(assign("halt", method(load(RUN), "bind", self._module.constant(stop), load("failed"))))
            block.append(when(load("halt"), [self._halt(load("halt"), literal(None))]))

    def _review(self, stop: Stop, block: Block) -> None:
        assert stop.review
        test: Expr = literal(True)
        why = emit.tuple_of()
        if stop.review.when:
            self._lowering.truth(stop.review.when, flag := self._module.fresh(), block)
            test, why = load(flag), load(f"{flag}why")
        halt = self._module.call(attempt.review, self._module.constant(stop), why)
        self._under(test, lambda inner: inner.append(self._halt(halt, self._outputs(inner, decided=False))), block)

    def _halt(self, halt: Expr, outputs: Expr) -> ast.stmt:
        return emit.give(
            method(load(RUN), "halted", halt, load("stated"), outputs, load("events"), emit.text_of(*self._steps))
        )

    def _for_case(self, rule: Rule, reach: Expr) -> Expr:
        """Add the statements of a rule for the whole case. Gives whether it ran."""
        ran, because = reach, []
        if rule.when:
            ran = load(flag := self._module.fresh())
            self._body += [] if _is_certain(reach) else [assign(flag, literal(False))]
            self._under(reach, lambda block: because.extend(self._applies(rule, flag, block)))
        if _is_certain(ran):
            self._steps += self._results(rule, because, self._body)
            return ran
        self._body.append(assign(text := self._module.fresh(), literal("")))
        self._under(ran, lambda block: block.append(assign(text, emit.text_of(*self._results(rule, because, block)))))
        self._steps.append(load(text))
        return ran

    def _for_each(self, rule: Rule, reach: Expr) -> Expr:
        assert rule.each
        lowering, each, body = self._lowering, rule.each, self._body
        columns = {name: self._module.fresh() for name in rule.results if rule.column(name) in self._columns_read}
        explained = [name for name in columns if rule.column(name) in lowering.explained]
        body += [
            assign(name, emit.dict_of({})) for name in (*columns.values(), *(f"{columns[n]}why" for n in explained))
        ]
        body.append(assign(text := self._module.fresh(), literal("")))

        def results(because: list[Expr], block: Block) -> None:
            step, person = self._results(rule, because, block), lowering.slots[each.slot]
            block.append(add_to(text, emit.text_of(*step)))
            block += [
                emit.store(load(column), person, lowering.slots[rule.slot(name)]) for name, column in columns.items()
            ]
            whys = {name: lowering.whys.get(rule.slot(name), emit.tuple_of()) for name in explained}
            block += [emit.store(load(f"{columns[name]}why"), person, why) for name, why in whys.items()]

        def one(block: Block) -> None:
            if rule.when is None:
                results([], block)
                return
            because = self._applies(rule, flag := self._module.fresh(), block)
            self._under(load(flag), lambda inner: results(because, inner), block)

        self._under(reach, lambda block: lowering.loop(each.slot, each.people, each.steps, block, one))
        lowering.slots |= {rule.column(name): load(column) for name, column in columns.items()}
        lowering.whys |= {rule.column(name): load(f"{columns[name]}why") for name in explained}
        self._steps.append(load(text))
        return reach

    def _applies(self, rule: Rule, flag: str, block: Block) -> list[Expr]:
        """Set `flag` to the rule's `when`. Gives its grounds, if a result may need them."""
        assert rule.when
        if self._lowering.explained.isdisjoint(map(rule.slot, rule.results)):
            block.append(assign(flag, self._lowering.value(rule.when, block)))
            return []
        self._lowering.truth(rule.when, flag, block)
        return [load(f"{flag}why")]

    def _results(self, rule: Rule, because: list[Expr], block: Block) -> _Template:
        """Add the statements of a rule that applies. Gives its step, after a line break."""
        lowering, constant = self._lowering, self._module.constant
        person = lowering.slots[rule.each.slot if rule.each else ""]
        itself = (
            self._module.call(of_rule, constant(rule.ground), person) if rule.each else constant(of_rule(rule.ground))
        )
        excepted = [
            lowering.bind(slot, test, block, explained=slot in lowering.explained) for slot, test in rule.exceptions
        ]
        step: _Template = [f"\n[{as_json(rule.decl.key)},{{"]
        for at, (name, node) in enumerate(rule.results.items()):
            self._plain[rule.slot(name)] = plain = self._writes.add(rule.slot(name), node, block, [*because, itself])
            step += [f"{',' if at else ''}{as_json(name)}:", *self._json(node.type, plain)]
        self._report(rule, person, block)
        usual, unusual = ('},"applied",[],', '},"excepted",[],') if rule.each else ("}]", '},"excepted"]')
        step.append(choice(emit.either(*excepted), literal(unusual), literal(usual)) if excepted else usual)
        return [*step, self._module.call(encode_basestring, person), "]"] if rule.each else step

    def _report(self, rule: Rule, person: Expr, block: Block) -> None:
        said: dict[str, Expr] = {}
        why = emit.tuple_of()
        if ELIGIBLE in rule.results:
            passes, grounds = self._lowering.slots[rule.slot(ELIGIBLE)], self._lowering.whys[rule.slot(ELIGIBLE)]
            if rule.each:
                said[ELIGIBLE], why = passes, emit.start_of(grounds, MAX_GROUNDS)
            else:
                block.append(when(passes, [add_to("passed", grounds)], [add_to("failed", grounds)]))
        if rule.decl.shows:
            said["results"] = emit.dict_of({name: self._plain[rule.slot(name)] for name in rule.decl.shows})
        if said:
            cited: Expr = self._module.constant(rule.ground)
            for slot, ground in reversed(rule.cited):
                cited = choice(self._lowering.slots[slot], self._module.constant(ground), cited)
            stated = emit.tuple_of(cited, person, why, emit.dict_of(said))
            block.append(emit.do(method(load("stated"), "append", stated)))

    def _json(self, type_: Type, plain: Expr) -> _Template:
        if type_.kind in _QUOTED:
            return ['"', plain, '"']
        if type_.people:
            return [self._module.call(encode_basestring, plain)]
        if type_.optional or type_.unlimited or type_.kind not in ("BOOLEAN", "INTEGER"):
            return [self._module.call(as_json, plain)]
        return [choice(plain, literal("true"), literal("false")) if type_.kind == "BOOLEAN" else plain]

    def _outputs(self, block: Block, *, decided: bool) -> Expr:
        """Those of the rules that have run so far."""
        values: dict[str, Expr] = {}
        absent: Block = []
        for output in self._linked.outputs:
            name, slot = output.decl.name, output.slot
            if output.decl.outcome and decided:
                values[name] = negation(load("failed"))
            elif slot in self._plain and not output.withheld:
                values[name] = self._plain[slot]
                if not _is_certain(ran := self._lowering.ran[slot.rpartition(".")[0]]):
                    values[name] = choice(ran, values[name], literal(None))
                    absent.append(when(negation(ran), [emit.do(method(load("outputs"), "pop", literal(name)))]))
        block += [assign("outputs", emit.dict_of(values)), *absent]
        return load("outputs")


def _is_certain(ran: Expr) -> bool:
    return isinstance(ran, ast.Constant)

"""The interpreter: walks a plan for any case, and finds what is missing or says what went wrong."""

from collections.abc import Iterator
from typing import Any

from rules.native import attempt, closures, explain, logic
from rules.native.arithmetic import cause
from rules.native.attempt import Attempt
from rules.native.graph import Plan, Stop
from rules.native.linker import Linked, Rule
from rules.native.logic import Explained, Frame
from rules.native.run import STEPS_PER_NAME, Unknown, known_part, unknown_among
from rules.native.sourcing import Halt
from rules.native.spelling import restorer, writer
from rules.native.tree import ELIGIBLE, MAX_GROUNDS, Why, of_rule
from rules.native.types import Type
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.outside import Need
from schemas.parts import Outcome

Reach = bool | Unknown


class _Writer:
    def __init__(self, type_: Type) -> None:
        self._write = writer(type_)
        self._may_be_partial = type_.may_be_partial

    def __call__(self, value: Any, doubts: list[Unknown]) -> Any:
        """The plain JSON of what is known of a value, or `None`. What is not known goes to `doubts`."""
        if type(value) is Unknown:
            doubts.append(value)
            return None
        value = known_part(value, doubts) if self._may_be_partial else value
        return self._write(value) if self._write else value


class _Compiled:
    def __init__(self, rule: Rule) -> None:
        self.people = closures.value(rule.each.people) if rule.each else None
        self.when = closures.explained(rule.when) if rule.when else None
        self.exceptions = [(slot, closures.explained(test)) for slot, test in rule.exceptions]
        self.results = [
            (name, rule.slot(name), closures.result(node), _Writer(node.type), node.type.kind == "BOOLEAN")
            for name, node in rule.results.items()
        ]


class Walker:
    """What is compiled once for a pack."""

    def __init__(self, linked: Linked) -> None:
        self.linked = linked
        rules = (*linked.rules.values(), *linked.reviews.values(), *(rule for _, rule in linked.refusals))
        self.rules = {rule: _Compiled(rule) for rule in rules}
        self.outputs = [
            (o.decl.name, o.slot, o.decl.required, _Writer(o.type)) for o in linked.outputs if not o.withheld
        ]


class Walk:
    """One evaluation. An event or a rule whose turn is in doubt still runs, to learn which facts it would need."""

    def __init__(self, walker: Walker, run: Attempt, plan: Plan) -> None:
        self._walker = walker
        self._run = run
        self._plan = plan
        self._frame = run.frame if run.fetch else Frame(run)
        self._events: list[str] = []
        self._steps: list[explain.StepRow] = []
        self._gates: list[tuple[Rule, Reach, Any, Why]] = []
        self._stated: list[explain.Stated] = []
        self._doubts: list[Unknown] = []
        self._places: dict[str, dict[str, int]] = {}
        """Where each person stands in their list."""

    def run(self) -> Evaluation | Need:
        self._test_refusals()
        reached: dict[str, Reach] = {self._plan[0].event.name: True}
        for stop in self._plan:
            reach = reached.get(stop.event.name, False)
            if reach is not False and (halt := self._stop(stop, reach, reached)):
                outputs = self._outputs("needs_review")
                return self._run.halted(halt, self._stated, outputs, self._events, self._written_steps())
        outcome, why, missing = self._outcome()
        outputs = self._outputs(outcome)
        return self._run.evaluation(outcome, outputs, missing, why, self._stated, self._events, self._written_steps())

    def _written_steps(self) -> str:
        return "".join([f"\n{explain.as_json(step)}" for step in self._steps])

    def _test_refusals(self) -> None:
        for fact, rule in self._walker.linked.refusals:
            for person in self._subjects(rule) if rule.decl.span.holds(self._run.day) else ():
                if self._applies(rule, True)[0] is True:
                    attempt.refuse(fact, rule, person)

    def _subjects(self, rule: Rule) -> Iterator[str]:
        """Each person for whom the rule runs, put in its slot; or "" once, for a rule of the whole case."""
        read = self._walker.rules[rule].people
        if rule.each is None or read is None:
            yield ""
            return
        people, frame = read(self._frame), self._frame
        for name in rule.results:
            frame.values[rule.column(name)] = people if type(people) is Unknown else {}
            frame.whys[rule.column(name)] = {}
        if type(people) is not Unknown:
            self._run.spend(len(people) * rule.each.steps)
            for frame.values[rule.each.slot] in people:
                yield frame.values[rule.each.slot]

    def _stop(self, stop: Stop, reach: Reach, reached: dict[str, Reach]) -> Need | Halt | None:
        fetch = self._run.fetch
        if type(reach) is not Unknown:
            self._events.append(stop.event.name)
            if fetch and (halt := fetch.bind(stop, denied=bool(self._denials()))):
                return halt
        elif fetch:
            unasked = [name for name in stop.conditions if name in fetch.sourced and name not in fetch.settled]
            self._frame.doubts.update(dict.fromkeys(unasked, reach))
        for rule in stop.rules:
            ran: Reach = reach
            for person in self._subjects(rule):
                ran = self._rule(rule, reach, person)
            self._frame.ran[rule.decl.id] = ran
            for target in rule.decl.triggers if ran is not False else ():
                before = reached.get(target, False)
                reached[target] = before is True or ran is True or unknown_among((before, ran)) or False
        if stop.review and not self._run.approved:
            wanted, why = self._applies(stop.review, reach)
            if wanted is True:
                return attempt.review(stop, why)
            if type(wanted) is Unknown:
                self._doubts.append(wanted)
        return None

    def _compute(self, rule: Rule, run: Explained, reach: Reach) -> tuple[Any, Why]:
        if type(reach) is Unknown:
            return logic.attempt(run, self._frame, reach)
        try:
            return run(self._frame)
        except ArithmeticError as error:
            whom = f" for {self._frame.values[rule.each.slot]}" if rule.each else ""
            message = f"{rule.decl.id} cannot be computed{whom} on these facts: {cause(error)}."
            raise Refused(ReasonCode.RULE_ERROR, f"{message} Check the facts or the rule.") from None

    def _applies(self, rule: Rule, reach: Reach) -> tuple[Reach, Why]:
        when = self._walker.rules[rule].when
        if when is None:
            return reach, ()
        applies, why = self._compute(rule, when, reach)
        return applies is not False and (self._frame.doubt((reach, applies)) or True), why

    def _rule(self, rule: Rule, reach: Reach, person: str) -> Reach:
        ran, because = self._applies(rule, reach)
        if ran is False:
            return False
        compiled, frame = self._walker.rules[rule], self._frame
        values, whys = frame.values, frame.whys
        status = "applied"
        for slot, test in compiled.exceptions:
            values[slot], whys[slot] = self._compute(rule, test, ran)
            status = "excepted" if values[slot] is True else status
        results: dict[str, Any] = {}
        doubts: list[Unknown] = []
        for name, slot, run, write, is_boolean in compiled.results:
            value, why = self._compute(rule, run, ran)
            values[slot] = value = self._fixed(rule, name, person, value) if self._run.case.fixed else value
            if is_boolean:
                whys[slot] = why or because or of_rule(rule.ground, person)
            results[name] = write(value, doubts) if ran is True else None
        if ran is not True or doubts:
            status = "unknown"
        if ran is True and not frame.skipped.isdisjoint(rule.inputs):
            status = "skipped"
        self._steps.append(explain.step(rule.decl.key, results, status, person))
        self._report(rule, ran, person, results)
        return ran

    def _fixed(self, rule: Rule, name: str, person: str, computed: Any) -> Any:
        fixed = self._run.case.fixed.get(f"{rule.slot(name)}[{person}]" if person else rule.slot(name))
        type_ = rule.results[name].type
        restore = int if type_.kind == "INTEGER" and not (type_.optional or type_.unlimited) else restorer(type_)
        return computed if fixed is None else restore(fixed) if restore else fixed

    def _report(self, rule: Rule, ran: Reach, person: str, results: dict[str, Any]) -> None:
        """Pass on what the rule gave: to later rules, to the outcome and to the reasons."""
        frame = self._frame
        values, whys = frame.values, frame.whys
        for name in rule.results if person else ():
            value = values[rule.slot(name)]
            if type(ran) is Unknown:
                value = frame.doubt((ran, value)) if type(value) is Unknown else Unknown(ran.needs, value)
            values[rule.column(name)][person] = value
            whys[rule.column(name)][person] = whys.get(rule.slot(name), ())
        said: dict[str, Any] = {}
        why: Why = ()
        if ELIGIBLE in results:
            passes, why = values[rule.slot(ELIGIBLE)], whys[rule.slot(ELIGIBLE)]
            if not person:
                self._gates.append((rule, ran, passes, why))
                why = ()
            elif ran is True and type(passes) is bool:
                said[ELIGIBLE] = passes
            elif passes is not True and (doubt := unknown_among((ran, passes))):
                said["missing"], why = self._missing(doubt), ()
        if shown := {name: results[name] for name in rule.decl.shows if results[name] is not None}:
            said["results"] = shown
        if said:
            ground = next((ground for slot, ground in rule.cited if values[slot] is True), rule.ground)
            self._stated.append((ground, person, why, said))

    def _denials(self) -> Why:
        return tuple(each for _, ran, value, why in self._gates if ran is True and value is False for each in why)

    def _outcome(self) -> tuple[Outcome, Why, list[str]]:
        if denials := self._denials():
            if review := unknown_among(self._doubts):  # it may yet be for a person to decide
                return "undetermined", (), self._missing(review)
            return "ineligible", denials[:MAX_GROUNDS], []
        certain = any(ran is True for _, ran, _, _ in self._gates)
        open_gates = [gate for gate in self._gates if gate[2] is not True or not certain]
        doubts: list[Any] = [*self._doubts, *(part for gate in open_gates for part in gate[1:3])]
        if not self._gates and not doubts:
            attempt.undecided()
        for _, slot, required, write in self._walker.outputs:
            if required and slot in self._frame.values:
                write(self._frame.values[slot], doubts)
                doubts.append(self._frame.ran[slot.rpartition(".")[0]])
        if doubt := unknown_among(doubts):
            why = tuple(of_rule(rule.ground)[0] for rule, *_ in open_gates)
            return "undetermined", why, self._missing(doubt)
        passed = tuple(each for _, ran, _, why in self._gates if ran is True for each in why)
        return "eligible", passed[:MAX_GROUNDS], []

    def _outputs(self, outcome: Outcome) -> dict[str, Any]:
        """Those that are known. An undetermined case has no award, so it shows no required output."""
        frame, decided = self._frame, outcome != "undetermined"
        outputs: dict[str, Any] = {}
        for name, slot, required, write in self._walker.outputs:
            if not slot:
                if outcome in ("eligible", "ineligible"):
                    outputs[name] = outcome == "eligible"
            elif slot in frame.values and (decided or not required):
                value = write(frame.values[slot], [])
                if value is not None and frame.ran[slot.rpartition(".")[0]] is True:
                    outputs[name] = value
        return outputs

    def _missing(self, doubt: Unknown) -> list[str]:
        """In the order in which the events bind them and, among people, in the request's order."""
        needs = doubt.needs - self._frame.skipped or doubt.needs
        self._run.spend(len(needs) * STEPS_PER_NAME)
        bound = dict.fromkeys(name for stop in self._plan for name in stop.conditions)
        facts, people = {name: at for at, name in enumerate(bound)}, self._places
        for name in self._run.people.keys() - people.keys():
            people[name] = {id_: at for at, id_ in enumerate(self._run.people[name])}

        def place(need: str) -> tuple[int, int, str]:
            fact, _, rest = need.partition("[")
            person = people.get(fact, {}).get(rest.partition("]")[0], 0)
            return facts.get(fact.partition(".")[0], len(facts)), person, need

        return sorted(needs, key=place)

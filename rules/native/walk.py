"""Walks a plan for any case: facts may be missing, sources may be needed, and an event may stop for review."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from rules.native import closures, explain
from rules.native.arithmetic import cause
from rules.native.claims import Claims
from rules.native.closures import MAX_GROUNDS, Explained, Frame, Unknown, attempt, unknown_among
from rules.native.graph import Plan, Stop
from rules.native.linker import Linked, Rule
from rules.native.sourcing import Fetch, Halt, Sources
from rules.native.tree import ELIGIBLE, Why
from rules.native.types import writer
from rules.values import plain
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.outside import Answer, Need
from schemas.parts import Notice, Outcome

Reach = bool | Unknown


class _Compiled:
    def __init__(self, rule: Rule) -> None:
        self.when = closures.explained(rule.when) if rule.when else None
        self.exceptions = [(slot, closures.explained(test)) for slot, test in rule.exceptions]
        self.results = [
            (name, rule.slot(name), closures.explained(node), writer(node.type), node.type.kind == "BOOLEAN")
            for name, node in rule.results.items()
        ]


class Walker:
    """What is compiled once for a pack."""

    def __init__(self, linked: Linked, claims: Claims) -> None:
        self.linked = linked
        self.claims = claims
        self.sources = Sources(linked, claims.readers)
        self.rules = {rule: _Compiled(rule) for rule in (*linked.rules.values(), *linked.reviews.values())}
        self.unknowns = {name: Unknown([name]) for name in linked.pack.conditions}
        self.outputs: list[tuple[str, str, bool, Callable[[Any], Any] | None]] = [
            (output.decl.name, output.slot, output.decl.required, writer(output.type))
            for output in linked.outputs
            if not output.withheld
        ]


class Walk:
    """One evaluation. An event or a rule whose turn is in doubt still runs, to learn which facts it would need."""

    def __init__(self, walker: Walker, case: Case, values: dict[str, Any], answers: Sequence[Answer], approved: bool):
        self._walker = walker
        self._case = case
        self._approved = approved
        sourced = walker.linked.sources.keys()
        self._stated = {name: values[name] for name in sourced & values.keys()} if approved or case.assumed else {}
        self._frame = Frame(walker.unknowns | {n: v for n, v in values.items() if n not in sourced} | self._stated)
        self._warnings: list[Notice] = []
        self._fetch = Fetch(walker.sources, self._frame, answers, self._warnings, approved)
        self._fetch.settled.update(sourced if case.assumed else self._stated)
        self._events: list[str] = []
        self._steps: list[explain.StepRow] = []
        self._gates: list[tuple[Rule, Reach, Any, Why]] = []
        self._doubts: list[Unknown] = []

    def run(self, plan: Plan, clock: date) -> Evaluation | Need:
        reached: dict[str, Reach] = {plan[0].event.name: True}
        halt: Need | Halt | None = None
        for stop in plan:
            if (reach := reached.get(stop.event.name, False)) is not False and (
                halt := self._stop(stop, reach, reached)
            ):
                break
        if isinstance(halt, Need):
            return halt
        outcome, why, missing = (halt.outcome, halt.why, []) if halt else self._outcome(plan)
        frame, fetched = self._frame, self._fetch.fetched
        mismatches = self._walker.claims.mismatches(self._case.claims, fetched | self._stated, clock, self._warnings)
        private: explain.Private = {}
        reasons = explain.reasons(why, private)
        return Evaluation(
            outcome,
            halt.outputs if halt else self._outputs(outcome),
            missing,
            explain.provisional_notices(frame.provisional) + self._warnings,
            reasons,
            events=self._events,
            steps=explain.written(self._steps, private),
            fetched=plain(fetched),
            mismatches=mismatches,
            review_reason=halt.review_reason if halt else None,
        )

    def _stop(self, stop: Stop, reach: Reach, reached: dict[str, Reach]) -> Need | Halt | None:
        if type(reach) is Unknown:
            sourced = self._walker.linked.sources
            unasked = [name for name in stop.conditions if name in sourced and name not in self._fetch.settled]
            self._frame.values.update(dict.fromkeys(unasked, reach))
        else:
            self._events.append(stop.event.name)
            if halt := self._fetch.bind(stop, denied=bool(self._denials())):
                return halt
        for rule in stop.rules:
            ran = self._frame.ran[rule.decl.id] = self._rule(rule, reach)
            for target in rule.decl.triggers if ran is not False else ():
                before = reached.get(target, False)
                reached[target] = before is True or ran is True or unknown_among((before, ran)) or False
        if stop.review and not self._approved:
            wanted, why = self._applies(stop.review, reach)
            if wanted is True:
                why = ((stop.review.ground, None, None, True), *why)
                return Halt("needs_review", review_reason=stop.review.decl.description, why=why)
            if type(wanted) is Unknown:
                self._doubts.append(wanted)
        return None

    def _compute(self, rule: Rule, run: Explained, reach: Reach) -> tuple[Any, Why]:
        if type(reach) is Unknown:
            return attempt(run, self._frame, reach)
        try:
            return run(self._frame)
        except (ArithmeticError, ValueError) as error:
            message = f"{rule.decl.id} cannot be computed on these facts: {cause(error)}. Check the facts or the rule."
            raise Refused(ReasonCode.RULE_ERROR, message) from None

    def _applies(self, rule: Rule, reach: Reach) -> tuple[Reach, Why]:
        when = self._walker.rules[rule].when
        if when is None:
            return reach, ()
        applies, why = self._compute(rule, when, reach)
        return applies is not False and (unknown_among((reach, applies)) or True), why

    def _rule(self, rule: Rule, reach: Reach) -> Reach:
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
        for name, slot, run, write, is_boolean in compiled.results:
            value, why = self._compute(rule, run, ran)
            values[slot] = value
            if is_boolean:
                whys[slot] = why or because or ((rule.ground, None, None, True),)
            if type(value) is Unknown or ran is not True:
                results[name], status = None, "unknown"
            else:
                results[name] = write(value) if write else value
        if ran is not True:
            status = "unknown"
        elif not frame.skipped.isdisjoint(rule.inputs):
            status = "skipped"
        if ELIGIBLE in results:
            self._gates.append((rule, ran, values[rule.slot(ELIGIBLE)], whys[rule.slot(ELIGIBLE)]))
        self._steps.append([rule.decl.key, results] if status == "applied" else [rule.decl.key, results, status])
        return ran

    def _denials(self) -> Why:
        return tuple(each for _, ran, value, why in self._gates if ran is True and value is False for each in why)

    def _outcome(self, plan: Plan) -> tuple[Outcome, Why, list[str]]:
        if denials := self._denials():
            if review := unknown_among(self._doubts):  # it may yet be for a person to decide
                return "undetermined", (), self._missing(review, plan)
            return "ineligible", denials[:MAX_GROUNDS], []
        certain = any(ran is True for _, ran, _, _ in self._gates)
        open_gates = [gate for gate in self._gates if gate[2] is not True or not certain]
        doubts = [*self._doubts, *(part for gate in open_gates for part in gate[1:3])]
        if not self._gates and not doubts:
            message = "No rule that gives `eligible` applies to these facts, so nothing decides them. Mend the pack."
            raise Refused(ReasonCode.RULE_ERROR, message)
        for _, slot, required, _ in self._walker.outputs:
            if required and slot in self._frame.values:
                doubts += (self._frame.values[slot], self._frame.ran[slot.rpartition(".")[0]])
        if doubt := unknown_among(doubts):
            why = tuple((rule.ground, None, None, True) for rule, *_ in open_gates)
            return "undetermined", why, self._missing(doubt, plan)
        return (
            "eligible",
            tuple(each for _, ran, _, why in self._gates if ran is True for each in why)[:MAX_GROUNDS],
            [],
        )

    def _outputs(self, outcome: Outcome) -> dict[str, Any]:
        """Those that are known. An undetermined case has no award, so it shows no required output."""
        frame, decided = self._frame, outcome != "undetermined"
        outputs: dict[str, Any] = {}
        for name, slot, required, write in self._walker.outputs:
            if not slot:
                if decided:
                    outputs[name] = outcome == "eligible"
            elif slot in frame.values and (decided or not required):
                value = frame.values[slot]
                if type(value) is not Unknown and frame.ran[slot.rpartition(".")[0]] is True:
                    outputs[name] = write(value) if write else value
        return outputs

    def _missing(self, doubt: Unknown, plan: Plan) -> list[str]:
        """In the order in which the events bind them."""
        needs = doubt.needs - self._frame.skipped or doubt.needs
        places = {name: at for at, name in enumerate(dict.fromkeys(name for stop in plan for name in stop.conditions))}
        return sorted(needs, key=lambda need: (places.get(need.partition(".")[0], len(places)), need))

"""Who is asking, and whether the record is theirs. This is settled before the compiled function or the walk starts.

A denial must not tell another's record from none. So what is missing from the request is found before any source is
asked, and after that whatever does not pass is the same denial. A rule that passes then runs again in its place in the
plan, on the same answers, like any other.
"""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rules.native import closures, explain, logic
from rules.native.attempt import Attempt
from rules.native.graph import Graph, Plan, Stop
from rules.native.linker import Linked, Rule
from rules.native.run import Unknown
from rules.native.sourcing import Halt
from rules.native.tree import ELIGIBLE
from rules.values import NONE, FactsReader, reader
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.outside import Need

_INCOMPUTABLE = Unknown(())


class Subject:
    """The facts that are the request's `subject_id`."""

    def __init__(self, linked: Linked, facts: FactsReader) -> None:
        self._facts = facts
        conditions = (decl.condition for decl in linked.pack.conditions.values())
        self.conditions = {each.name: each for each in conditions if each.from_field}
        self._readers = [(reader(each), each.optional) for each in self.conditions.values()]

    def check(self, subject: str, facts: Mapping[str, Any]) -> None:
        for key in facts:
            if (name := self._facts.name_of(key)) in self.conditions:
                message = f"{name} is the request's subject_id, so it cannot be given among the facts. Leave it out."
                raise Refused(ReasonCode.INVALID_FACT, message)
        for read, is_optional in self._readers if subject else ():
            if read(subject, "subject_id", []) == NONE and is_optional:
                message = f"subject_id: the rules read {NONE} as no subject at all. Use another id."
                raise Refused(ReasonCode.INVALID_REQUEST, message)

    def bound(self, case: Case) -> Case:
        """The case as the rules read it."""
        known = {name: case.subject or NONE for name, each in self.conditions.items() if case.subject or each.optional}
        return replace(case, facts=case.facts | known)


class Access:
    """The access rules of one plan."""

    def __init__(self, linked: Linked, graph: Graph, plan: Plan) -> None:
        self._conditions = conditions = linked.pack.conditions
        self._stops = []
        for stop in plan:
            if rules := [rule for rule in stop.rules if rule.decl.access]:
                self._stops.append(Stop(stop.event, graph.inputs(rules), rules, None))
        inputs = dict.fromkeys(name for stop in self._stops for name in stop.conditions)
        self._asked = [name for name in inputs if not conditions[name].source]
        self._compiled = {rule: _Compiled(rule) for stop in self._stops for rule in stop.rules}

    def check(self, run: Attempt) -> Evaluation | Need | None:
        """`None` if every rule passes."""
        lacking = [name for name in self._asked if self._lacks(run, name)]
        if any(self._conditions[name].condition.from_field for name in lacking):
            return _denial("The request names no subject.")
        if lacking:
            return Evaluation("undetermined", missing=lacking)
        frame, fetch, steps = run.frame if run.fetch else logic.Frame(run), run.fetch, ""
        for stop in self._stops:
            if fetch and (halt := fetch.bind(stop, denied=False, for_access=True)):
                return _halted(run, stop, halt)
            if fetch and fetch.unanswered:  # a reviewer's approval does not stand in for the source
                return Evaluation("undetermined", missing=fetch.unanswered)
            if fetch and fetch.not_found:
                return _denial(f"The source {fetch.not_found[0]} has no such record.", steps)
            for rule in stop.rules:
                passes = self._compiled[rule].passes(frame)
                if passes is False:
                    steps += "\n" + explain.as_json(explain.step(rule.decl.key, {ELIGIBLE: False}, "applied", ""))
                    return _denial(f"{rule.decl.id} is false.", steps)
                if passes is not True:
                    return _denial(f"{rule.decl.id} cannot be computed on this record.", steps)
        return None

    def _lacks(self, run: Attempt, name: str) -> bool:
        is_declared = name not in run.facts and self._conditions[name].condition.absent is not None
        return run.facts.get(name) is None and not is_declared


class _Compiled:
    def __init__(self, rule: Rule) -> None:
        self._when = closures.explained(rule.when) if rule.when else None
        self._slots = [(slot, closures.explained(test)) for slot, test in rule.exceptions]
        self._slots += [(rule.slot(name), closures.result(node)) for name, node in rule.results.items()]
        self._verdict = rule.slot(ELIGIBLE)

    def passes(self, frame: logic.Frame) -> Any:
        """True, false or unknown. An error would tell that the record exists, so it too is unknown."""
        applies = logic.attempt(self._when, frame, _INCOMPUTABLE)[0] if self._when else True
        if applies is not True:
            return applies is False or applies
        for slot, compute in self._slots:
            frame.values[slot], frame.whys[slot] = logic.attempt(compute, frame, _INCOMPUTABLE)
        return frame.values[self._verdict]


def without_subject(plan: Plan, graph: Graph) -> Plan:
    """For a request that names none: without the access rules whose subject is optional, or the facts of those."""
    stops = []
    for stop in plan:
        rules = [rule for rule in stop.rules if not graph.is_waivable(rule)]
        conditions = graph.conditions(stop.event.name, [*rules, stop.review] if stop.review else rules)
        stops.append(Stop(stop.event, conditions, rules, stop.review))
    return stops


def _denial(cause: str, steps: str = "") -> Evaluation:
    return Evaluation("ineligible", steps=explain.written(steps, {}), access_denied=cause)


def _halted(run: Attempt, stop: Stop, halt: Halt | Need) -> Evaluation | Need:
    """For a source that failed, nothing is said of the facts that others gave."""
    if isinstance(halt, Need):
        return halt
    reasons = explain.reasons(halt.why, (), {})
    return Evaluation(
        "needs_review",
        warnings=run.warnings,
        reasons=reasons,
        events=[stop.event.name],
        review_reason=halt.review_reason,
    )

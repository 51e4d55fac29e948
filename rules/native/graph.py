"""The event graph: its faults, and the order in which events and rules run from each entry on each day."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from rules.native.consistency import MAX_CYCLES
from rules.native.dates import DAY, changes
from rules.native.declarations import EventDecl
from rules.native.linker import Linked, Rule
from rules.native.tags import Place

FIRST_EVENT = "ApplicationSubmitted"
FINAL_EVENT = "FinalEligibilityDecision"
MAX_HOPS = 3
MAX_WORK = 2_000_000
"""Entries times dates of change times the size of the rules: each such plan is checked."""


class Stop(Struct, frozen=True, eq=False):
    event: EventDecl
    conditions: list[str]
    """The facts that it binds, in order. Those that a source's parameters need come before that source's fact."""
    rules: list[Rule]
    review: Rule | None


Plan = list[Stop]
"""The events that can be reached, each after all its predecessors. Empty if no rule in force can decide."""


class Graph:
    def __init__(self, linked: Linked) -> None:
        self._linked = linked
        self._findings = linked.findings
        self._reported: set[tuple[Place, str]] = set()
        self.events = dict(linked.pack.events)
        self.rules: dict[str, list[Rule]] = {name: [] for name in self.events}
        self.edges: dict[str, dict[str, Place]] = {name: {} for name in self.events}
        for decl in linked.pack.rules:
            for name in (*decl.events, *decl.triggers):
                self._imply(name, decl.place)
            for name in decl.events:
                self.rules[name].append(linked.rules[decl])
                self.edges[name] = dict.fromkeys(decl.triggers, decl.place) | self.edges[name]
        for rules in self.rules.values():
            rules.sort(key=lambda rule: rule.decl.priority)
        self._declared = {name: linked.bound(event.conditions) for name, event in self.events.items()}
        self.order = self._sort()
        self.entries = [name for name, event in self.events.items() if event.entry] or self._default_entry()
        self.entries.sort(key=lambda name: not self.events[name].default)
        self.has_default = len(self.entries) < 2 or self.events[self.entries[0]].default
        """If so, it is the first of `entries`."""
        self.after: dict[str, set[str]] = {}
        """The events that can follow each."""
        for name in reversed(self.order):
            self.after[name] = set(self.edges[name]).union(*(self.after[each] for each in self.edges[name]))
        self.changes = changes(rule.decl.span for rule in (*linked.rules.values(), *linked.reviews.values()))
        self._finals = [name for name, event in self.events.items() if event.final or name == FINAL_EVENT]
        self._finals = self._finals or [n for n, event in self.events.items() if not (self.edges[n] or event.required)]
        self._required = {name: event for name, event in self.events.items() if event.required}
        """Those that no edge has yet been found to jump past."""
        self._check_shape()
        self._check_priorities()
        self._check_order()
        self._check_access()
        self._plans: dict[str, list[Plan]] = {}
        size = len(self.events) + sum(1 + len(rule.inputs) for rules in self.rules.values() for rule in rules)
        if len(self.entries) * len(self.changes) * size > MAX_WORK:
            self._error(
                linked.pack.place, "LIMIT_EXCEEDED", "The pack has too many entries, dates and rules. Split it."
            )
        else:
            self._plans = {entry: [self._plan(entry, day) for day in self.changes] for entry in self.entries}

    def plan(self, entry: str, day: date) -> Plan:
        return self._plans[entry][bisect_right(self.changes, day) - 1]

    def last_day(self) -> date:
        """The last day on which some entry has rules, and those rules have their tables and functions."""
        ends = [*(day - DAY for day in self.changes[1:]), date.max]
        plans = self._plans.values()
        last = max((end for at, end in enumerate(ends) if any(each[at] for each in plans)), default=date.max)
        return min(last, *(rule.last_day for rule in (*self._linked.rules.values(), *self._linked.reviews.values())))

    def conditions(self, event: str, rules: Iterable[Rule]) -> list[str]:
        names = [*self._declared[event], *(name for rule in rules for name in rule.inputs)]
        if event in self._linked.legacy:
            names += self._linked.legacy[event].inputs
        return self._with_parameters(names)

    def inputs(self, rules: Iterable[Rule]) -> list[str]:
        """The facts that these rules alone need."""
        return self._with_parameters([name for rule in rules for name in rule.inputs])

    def is_waivable(self, rule: Rule) -> bool:
        """Whether it is an access rule that does not apply to a request with no subject."""
        conditions = (self._linked.pack.conditions[name].condition for name in self.inputs([rule]))
        return rule.decl.access and {each.optional for each in conditions if each.from_field} == {True}

    def _with_parameters(self, names: list[str]) -> list[str]:
        bound: dict[str, None] = {}
        pending = [(name, False) for name in reversed(names)]
        seen = set()
        while pending:
            name, ready = pending.pop()
            if ready:
                bound[name] = None
            elif name in self._linked.pack.conditions and name not in seen:
                seen.add(name)
                inputs = self._linked.sources[name].inputs if name in self._linked.sources else []
                pending += [(name, True), *((each, False) for each in reversed(inputs))]
        return list(bound)

    def _error(self, place: Place, code: str, message: str) -> None:
        """Once for a place, though it shows on many dates."""
        if (place, code) not in self._reported:
            self._reported.add((place, code))
            self._findings.error(place, code, message)

    def _imply(self, name: str, place: Place) -> None:
        if name not in self.events:
            if declared := list(self._linked.pack.events):
                message = f"No <event> declares {name}.{self._findings.hint(name, declared)}"
                self._findings.warn(place, "UNDECLARED_EVENT", message)
            self.events[name], self.rules[name], self.edges[name] = EventDecl(name, place), [], {}

    def _sort(self) -> list[str]:
        """A cycle is reported and cut, so that other faults can still be found."""
        for _ in range(MAX_CYCLES):
            sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self.events, ()))
            for name, targets in self.edges.items():
                for target in targets:
                    sorter.add(target, name)
            try:
                return list(sorter.static_order())
            except CycleError as error:
                cycle = error.args[1]
                place = self.edges[cycle[-2]][cycle[-1]]
                self._error(place, "EVENT_CYCLE", f"These events trigger each other: {' -> '.join(cycle[:20])}.")
                earlier = set(cycle)
                self.edges[cycle[-2]] = {e: at for e, at in self.edges[cycle[-2]].items() if e not in earlier}
        places = {name: at for at, name in enumerate(self.events)}
        for name, targets in self.edges.items():
            self.edges[name] = {target: at for target, at in targets.items() if places[target] > places[name]}
        return list(places)

    def _default_entry(self) -> list[str]:
        return [FIRST_EVENT] if FIRST_EVENT in self.events else self.order[:1]

    def _check_shape(self) -> None:
        reached = set(self.entries).union(*(self.after[entry] for entry in self.entries))
        hops = dict.fromkeys(self.order, 0)
        for name in self.order:
            event = self.events[name]
            if name not in reached:
                message = f'No rule leads to {name}. Trigger it, or declare <event name="{name}" entry="true"/>.'
                self._findings.error(event.place, "UNREACHABLE_EVENT", message)
            for target, place in self.edges[name].items():
                hops[target] = max(hops[target], hops[name] + 1)
                if hops[name] == MAX_HOPS:
                    message = f"{target} is {MAX_HOPS + 1} hops from an entry. Long chains are hard to follow."
                    self._findings.warn(place, "LONG_CHAIN", message)
                for passed in sorted(self.after[name]) if target in self._finals else ():
                    if self.events[passed].required and target in self.after[passed]:
                        message = f"The edge from {name} to {target} jumps past the required event {passed}."
                        self._error(place, "REQUIRED_EVENT_BYPASSED", message)
                        self._required.pop(passed, None)
        for name in [name for name in self.entries if self.events[name].default][1:]:
            self._error(self.events[name].place, "DUPLICATE_ID", f"{self.entries[0]} is already the default event.")
        rules = self._linked.rules.values()
        if not any(rule.decides or (rule.decl.action and not rule.results) for rule in rules):
            self._error(self._linked.pack.place, "NO_DECISION", "No rule gives `eligible` for the case as a whole.")

    def _check_priorities(self) -> None:
        for event, rules in self.rules.items():
            latest: dict[int, Rule] = {}
            for rule in sorted(rules, key=lambda rule: rule.decl.span.first):
                decl = rule.decl
                other = latest.setdefault(decl.priority, rule).decl
                if other.id != decl.id and other.span.meets(decl.span):
                    message = f"{decl.id} and {other.id} both have priority {decl.priority} at {event}. Change one."
                    self._error(decl.place, "PRIORITY_TIE", message)
                if decl.span.last > other.span.last:
                    latest[decl.priority] = rule

    def _check_order(self) -> None:
        linked = self._linked
        for rule in (*linked.rules.values(), *linked.reviews.values()):
            is_review = rule.decl not in linked.rules
            for ref in rule.decl.depends:
                for other in linked.versions.get(ref.name, ()):
                    first = is_review or other.priority < rule.decl.priority
                    pairs = [(theirs, ours) for theirs in other.events for ours in rule.decl.events]
                    if other.span.meets(rule.decl.span) and (
                        not any(ours in self.after[theirs] or ours == theirs for theirs, ours in pairs)
                        or any(theirs in self.after[ours] or (ours == theirs and not first) for theirs, ours in pairs)
                    ):
                        message = f"{other.id} must run before {rule.decl.id}: at an earlier event, or at the same "
                        self._error(ref.place, "DEPENDENCY_ORDER", f"{message}one with a lower priority number.")

    def _check_access(self) -> None:
        linked = self._linked
        rules = (*linked.rules.values(), *linked.reviews.values())
        relied_on = {ref.name for rule in rules for ref in rule.decl.depends}
        for rule in (rule for rule in rules if rule.decl.access):
            decl = rule.decl
            if not rule.decides and not (decl.action and not decl.action.statements):
                self._error(decl.place, "NO_DECISION", f"{decl.id} is an access rule, so it must give `eligible`.")
            if self.is_waivable(rule) and (decl.triggers or decl.id in relied_on):
                message = f"{decl.id} does not run without a subject, so no event or rule can depend on it."
                self._error(decl.place, "UNCERTAIN_RESULT", message)

    def _check_access_is_certain(self, plan: Plan) -> None:
        """Access rules run before those that lead to their event, so that must be sure to be reached."""
        certain = {plan[0].event.name}
        for stop in plan:
            for rule in stop.rules:
                if stop.event.name in certain:
                    certain.update(() if rule.when else rule.decl.triggers)
                elif rule.decl.access:
                    message = f"{rule.decl.id} is an access rule, but {stop.event.name} may not be reached from "
                    self._error(rule.decl.place, "UNCERTAIN_RESULT", f"{message}{plan[0].event.name}. Apply it there.")

    def _plan(self, entry: str, day: date) -> Plan:
        in_force = {name: [rule for rule in self.rules[name] if rule.decl.span.holds(day)] for name in self.order}
        reached = {entry}
        plan = []
        for name in self.order:
            if name in reached:
                rules = in_force[name]
                reached.update(target for rule in rules for target in rule.decl.triggers if target in self.edges[name])
                review = self._linked.reviews.get(name)
                review = review if review and review.decl.span.holds(day) else None
                conditions = self.conditions(name, [*rules, review] if review else rules)
                plan.append(Stop(self.events[name], conditions, rules, review))
        if not any(rule.decides for stop in plan for rule in stop.rules):
            return []
        when = "" if day == date.min else f" on {day}"
        for name in self.after[entry] - reached:
            if any(rule.decides for rule in in_force[name]) and not self._has_own_way(name, in_force):
                message = f"{name} has rules in force{when}, but no rule in force leads to it."
                self._error(in_force[name][0].decl.place, "DATE_GAP", message)
        self._check_certainty(plan, when)
        self._check_access_is_certain(plan)
        return plan

    def _has_own_way(self, event: str, in_force: dict[str, list[Rule]]) -> bool:
        return event in self.entries or any(event in rule.decl.triggers for each in in_force.values() for rule in each)

    def _check_certainty(self, plan: Plan, when: str) -> None:
        """Whatever is read with no `otherwise`, and every required event, must be sure to have run.

        Each event and rule is a bit. `leads[x]` is all that must follow x; `implied[e]` is all that has run or will,
        given only that e is reached: what e leads to, and what every way into e has in common.
        """
        entry = plan[0].event.name
        bits: dict[str, int] = {}
        for stop in plan:
            for rule in stop.rules:
                if rule.decl.id in bits and len(rule.decl.events) > 1:
                    message = f"{rule.decl.id} would run twice from {entry}. Apply it to one of those events."
                    self._error(rule.decl.place, "DUPLICATE_ID", message)
                bits[rule.decl.id] = 1 << len(bits)
        event_bits = {stop.event.name: 1 << (len(bits) + 1 + at) for at, stop in enumerate(plan)}
        leads: dict[str | Rule, int] = {}
        for stop in reversed(plan):
            leads[stop.event.name] = event_bits[stop.event.name]
            for rule in stop.rules:
                leads[rule] = bits[rule.decl.id]
                for target in rule.decl.triggers:
                    leads[rule] |= leads.get(target, 0)
                leads[stop.event.name] |= 0 if rule.when and not rule.each else leads[rule]
        shared = {entry: 0}
        for stop in plan:
            name = stop.event.name
            implied = shared[name] | leads[name]
            for rule in (*stop.rules, stop.review) if stop.review else stop.rules:
                for target in rule.decl.triggers:
                    shared[target] = shared.get(target, -1) & (implied | leads[rule])
                for other, place in rule.relies_on.items():
                    if other not in bits and not self._in_force_elsewhere(other, rule):
                        self._error(place, "DATE_GAP", f"{other} is not in force{when}, but {rule.decl.id} reads it.")
                    elif not implied & bits.get(other, 0):
                        message = f"{other} may not have run{when} when the entry is {entry}. "
                        self._error(
                            place, "UNCERTAIN_RESULT", f"{message}Follow its result with `otherwise` and a value."
                        )
            for event in self._required.values() if name in self._finals else ():
                if not implied & event_bits.get(event.name, 0):
                    message = f"{name} can be reached from {entry}{when} without the required event {event.name}."
                    self._error(event.place, "REQUIRED_EVENT_BYPASSED", message)

    def _in_force_elsewhere(self, rule_id: str, reader: Rule) -> bool:
        """Whether its versions span all the reader's days, so that its absence is not a matter of dates."""
        spans = [decl.span for decl in self._linked.versions[rule_id]]
        first, last = min(span.first for span in spans), max(span.last for span in spans)
        return first <= reader.decl.span.first and reader.decl.span.last <= last

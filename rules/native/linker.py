"""Checks rules, sources and outputs against each other, and gives each its checked expressions."""

from collections.abc import Mapping
from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from rules.native import calls, consistency, operations, tree
from rules.native.checker import Checker
from rules.native.conditions import SourceDecl
from rules.native.dates import Span
from rules.native.declarations import OutputDecl, Ref, RefusalDecl, RuleDecl
from rules.native.pack import Pack
from rules.native.scope import FAULT, TRUE, Results, Scope
from rules.native.tags import Code, Place
from rules.native.tree import ELIGIBLE, Ground, Node, Read
from rules.native.types import BOOLEAN, FAULTY, PERSON, Type, common, disclosed
from rules.program import Coverage

if TYPE_CHECKING:
    from rules.native.programs import CalledProgram


class Each(Struct, frozen=True):
    """The loop of a rule that runs for each person."""

    slot: str
    people: tree.Fact
    steps: int


class Rule(Struct, frozen=True, eq=False):
    decl: RuleDecl
    ground: Ground
    when: Node | None
    exceptions: list[tuple[str, Node]]
    """The slot and the test of each. The results read those slots."""
    results: dict[str, Node]
    inputs: list[str]
    relies_on: dict[str, Place]
    each: Each | None
    last_day: date
    """That of the first of its tables and functions to run out."""
    cited: list[tuple[str, Ground]]
    """The slot and the ground of each exception to which, if it is the first to hold, the shown results are cited."""

    def slot(self, name: str) -> str:
        return f"{self.decl.id}.{name}"

    def column(self, name: str) -> str:
        """The slot of everyone's results, for a rule that runs for each person."""
        return self.slot(name) + PERSON

    @property
    def decides(self) -> bool:
        return ELIGIBLE in self.results and self.each is None

    @property
    def parts(self) -> tuple[object, ...]:
        return (self.when, *self.exceptions, *self.results.values())


class Source(Struct, frozen=True, eq=False):
    decl: SourceDecl
    params: dict[str, Node]
    inputs: list[str]


class Output(Struct, frozen=True):
    decl: OutputDecl
    slot: str
    type: Type
    withheld: bool
    """It is computed from a sensitive fact, so only the trace holds it."""


class Linked:
    def __init__(self, pack: Pack, programs: "Mapping[str, CalledProgram]", coverage: Coverage | None) -> None:
        self.pack = pack
        self.findings = pack.findings
        self._checker = checker = Checker(pack, programs, coverage)
        self.measures_coverage = coverage is not None
        self.facts, self.people = checker.facts, checker.people
        self.versions: dict[str, list[RuleDecl]] = {}
        for decl in pack.rules:
            self.versions.setdefault(decl.id, []).append(decl)
            for name, _, _ in decl.action.statements if decl.action else ():
                checker.results.setdefault(name or ELIGIBLE, []).append(decl.id)
        consistency.check(pack, self.versions)
        self.rules: dict[RuleDecl, Rule] = {}
        for rule_id in consistency.order(pack, self.versions):
            for decl in self.versions[rule_id]:
                self.rules[decl] = self._rule(decl)
        self.reviews = {name: self._rule(event.review) for name, event in pack.events.items() if event.review}
        self.refusals = [(decl.fact, self._refusal(decl)) for decl in pack.refusals]
        self.sources = {name: self._source(c.source, c.place) for name, c in pack.conditions.items() if c.source}
        self.legacy = {name: self._source(e.legacy, e.place) for name, e in pack.events.items() if e.legacy}
        self._check_sources()
        self._check_functions()
        self.outputs = [output for decl in pack.outputs.values() if (output := self._output(decl))]
        self.timed = checker.timed

    def bound(self, refs: list[Ref]) -> list[str]:
        """The names of the conditions that these stand for."""
        keys = self.pack.condition_keys
        for ref in refs:
            if ref.name not in keys:
                hint = self.findings.hint(ref.name, list(keys))
                self.findings.error(ref.place, "UNKNOWN_REFERENCE", f"No condition has the id {ref.name}.{hint}")
        return [keys[ref.name] for ref in refs if ref.name in keys]

    def _check_functions(self) -> None:
        scope = Scope(Span(date.min, date.max, self.pack.place), "")
        for rule_id, versions in self.versions.items() if self.pack.functions else ():
            self._depend(scope, rule_id, self._results(rule_id, None, versions[0].place, quiet=True))
        for functions in self.pack.functions.values():
            for function in functions:
                calls.check_alone(self._checker, function, scope)

    def _depend(self, scope: Scope, rule_id: str, results: Results | None) -> None:
        if results is not None and (each := self.versions[rule_id][0].each):
            scope.personal[rule_id] = each.people, results
        else:
            scope.depends[rule_id] = results

    def _results(self, rule_id: str, reader: RuleDecl | None, place: Place, *, quiet: bool = False) -> Results | None:
        """What a rule gives, over those of its versions that are in force when the reader is."""
        decls = [decl for decl in self.versions[rule_id] if reader is None or decl.span.meets(reader.span)]
        decls = decls or self.versions[rule_id]
        if any(decl not in self.rules or (decl.action and not decl.action.statements) for decl in decls):
            return None
        results: Results = {}
        for name in dict.fromkeys(name for decl in decls for name in self.rules[decl].results):
            nodes = [self.rules[decl].results[name] for decl in decls if name in self.rules[decl].results]
            type_ = nodes[0].type
            for node in nodes[1:]:
                both = common(type_, node.type)
                if both is None or (both.is_number and node.type.kind != type_.kind):
                    if FAULTY not in (type_, node.type) and not quiet:
                        message = f"{rule_id}.{name} is {type_} in one version and {node.type} in another."
                        self.findings.error(place, "TYPE_ERROR", message)
                    both = FAULTY
                type_ = both
            secret = any(node.secret for node in nodes)
            if type_ is not FAULTY and any(decl.each and decl.when for decl in decls):
                type_ = replace(type_, optional=True)
            read = Read(type_, secret, f"{rule_id}.{name}", name)
            results[name] = read if len(nodes) == len(decls) or reader is None else None
        return results

    def _scope(self, decl: RuleDecl) -> Scope:
        reason = {"rule_id": decl.id, "version": decl.version, "citation": decl.citation}
        reason |= {name: text for name, text in (("name", decl.name), ("overrides", decl.overrides)) if text}
        scope = Scope(decl.span, decl.id, _ground(decl.key, reason))
        for ref in decl.depends:
            if ref.name not in self.versions:
                hint = self.findings.hint(ref.name, list(self.versions))
                self.findings.error(ref.place, "UNKNOWN_REFERENCE", f"No rule has the id {ref.name}.{hint}")
            results = self._results(ref.name, decl, ref.place) if ref.name in self.versions else None
            self._depend(scope, ref.name, results)
        scope.restricted = decl.restricted
        scope.reads.inputs = dict.fromkeys(self.bound(decl.conditions))
        if decl.each:
            name, people = decl.each.name, decl.each.people
            scope.subject = self._checker.slot()
            scope.names[name] = FAULT
            scope.reads.inputs[people] = None
            if name in self.facts:
                self.findings.error(decl.place, "DUPLICATE_ID", f"{name} is the name of a condition.")
            elif people in self.people:
                scope.names[name] = Read(Type("STRING", people=people), False, scope.subject, name)
            elif self.facts.get(people) is not FAULT:
                hint = self.findings.hint(people, list(self.people))
                self.findings.error(decl.place, "UNKNOWN_REFERENCE", f"{people} is no list with a key.{hint}")
        return scope

    def _rule(self, decl: RuleDecl) -> Rule:
        checker, scope = self._checker, self._scope(decl)
        ground, unpaid = scope.ground, checker.unpaid
        when = self._test(decl.when, scope, ("does not apply", "applies")) if decl.when else None
        exceptions = []
        overrides = []
        for number, exception in enumerate(decl.exceptions, 1):
            scope.ground = _ground(decl.key, ground.reason | {"citation": exception.citation or decl.citation})
            test = self._test(exception.when, scope, (f"exception {number}: no", f"exception {number}: yes"))
            exceptions.append((checker.slot(), test))
            applies = Read(BOOLEAN, test.secret, exceptions[-1][0], "")
            overrides.append((applies, scope.ground, self._changes(exception.action, decl, exception.place)))
        skipped = self._changes(decl.when_skipped, decl, decl.place) if decl.when_skipped else {}

        results: dict[str, Node] = {}
        for name, code in self._assignments(decl.action).items():
            scope.ground = ground
            node = self._outcome_probe(checker.expression(code, scope), name, code, scope)
            if name in skipped:
                node = self._either(None, checker.expression(skipped[name], scope), node, name, skipped[name])
            for applies, scope.ground, changes in reversed(overrides):
                if name in changes:
                    change = checker.expression(changes[name], scope) if changes[name].statements else TRUE
                    node = self._either(applies, change, node, name, changes[name])
            results[name] = node = self._result(decl, name, node, Place(code.file, code.line), when)
            read = Read(node.type, node.secret, f"{decl.id}.{name}", name, whose=scope.subject)
            scope.names[name] = FAULT if node is FAULT else read
        for name in (name for name in (*decl.discloses, *decl.shows) if name not in results and results):
            message = f"{decl.id} has no result {name} to disclose or show.{self.findings.hint(name, [*results])}"
            self.findings.error(decl.place, "UNKNOWN_REFERENCE", message)
        for name in (name for name in decl.shows if name in results and not decl.restricted):
            if results[name].secret or results[name].type.holds_sensitive:
                message = f'{name} is computed from a sensitive fact. To show it, mark the rule restricted="true".'
                self.findings.error(decl.place, "SENSITIVE_OUTPUT", message)
        each = None
        if decl.each:
            people = self.facts.get(decl.each.people)
            people = people if isinstance(people, tree.Fact) else tree.Fact(FAULTY, False, "")
            each = Each(scope.subject, people, checker.unpaid - unpaid)
        reads = scope.reads
        told = [(test.slot, own) for test, own, _ in overrides if decl.shows and (decl.restricted or not test.secret)]
        return Rule(
            decl, ground, when, exceptions, results, [*reads.inputs], reads.relies_on, each, reads.last_day, told
        )

    def _result(self, decl: RuleDecl, name: str, node: Node, place: Place, when: Node | None) -> Node:
        """Check one result, and settle whether it is sensitive."""
        person = self.people.get(decl.each.people, FAULTY) if decl.each else FAULTY
        if name in self.facts or name in dict(person.fields) or (decl.each and name == decl.each.name):
            what = "condition" if name in self.facts else "person or of a person's field"
            self.findings.error(place, "DUPLICATE_ID", f"{name} is the name of a {what}.")
        if node is FAULT:
            return FAULT
        if name == ELIGIBLE and (node.type.kind != "BOOLEAN" or node.type.optional):
            message = f"`eligible`, and an action that is one expression, must be BOOLEAN, not {node.type}."
            self.findings.error(place, "TYPE_ERROR", message)
        if name not in decl.discloses:
            return replace(node, secret=True) if decl.each and when and when.secret else node
        if _is_copy(node) and (node.secret or node.type.holds_sensitive):
            self.findings.error(
                place, "SENSITIVE_OUTPUT", f"{name} is a sensitive fact itself, so it cannot be disclosed."
            )
        return replace(node, secret=False, type=disclosed(node.type))

    def _refusal(self, decl: RefusalDecl) -> Rule:
        """Its test is made only if its fact is given."""
        rule, place = self._rule(decl.rule), decl.rule.place
        person = Read(rule.each.people.type.item or FAULTY, False, rule.each.slot, "") if rule.each else None
        known = dict(self.people.get(person.type.people, FAULTY).fields) if person else self.pack.conditions
        if decl.fact not in known and known:
            hint = self.findings.hint(decl.fact, list(known))
            self.findings.error(place, "UNKNOWN_REFERENCE", f"fact is {decl.fact}, which is not declared.{hint}")
        if any(name in self.pack.conditions and self.pack.conditions[name].source for name in rule.inputs):
            self.findings.error(place, "INVALID_VALUE", "<refuse> tests the request, so it cannot read a sourced fact.")
        for table in {node.table for node in tree.nodes(rule.when) if isinstance(node, tree.Lookup)}:
            if any(row.provisional for row in table.rows):
                message = f"{table.name} is provisional, so no request may be refused on it. Test it in a rule."
                self.findings.error(place, "INVALID_VALUE", message)
        given = tree.Given(BOOLEAN, False, decl.fact, person)
        return replace(rule, when=tree.Junction(BOOLEAN, False, False, (given, rule.when or FAULT)))

    def _test(self, code: Code | None, scope: Scope, labels: tuple[str, str]) -> Node:
        test = self._checker.expression(code, scope, BOOLEAN)
        return self._checker.probe(test, scope, code.line, labels) if code else test

    def _outcome_probe(self, node: Node, name: str, code: Code, scope: Scope) -> Node:
        if node.type.kind != "BOOLEAN":
            return node
        return self._checker.probe(node, scope, code.line, (f"{name} is false", f"{name} is true"))

    def _assignments(self, code: Code | None) -> dict[str, Code]:
        """Each statement as an expression of its own. One with no name gives `eligible`."""
        named: dict[str, Code] = {}
        for statement in code.statements if code else ():
            assert code
            name = statement.name or ELIGIBLE
            if name in named:
                message = f"{name} already has a value. Give this one another name."
                self.findings.error(Place(code.file, statement.line), "DUPLICATE_ID", message)
            named.setdefault(name, Code(code.file, statement.line, [statement._replace(name="")], ""))
        return named

    def _changes(self, code: Code | None, decl: RuleDecl, place: Place) -> dict[str, Code]:
        """The results that an exception or a skip replaces. An exception with no action waives the rule's test."""
        changes = self._assignments(code) if code else {ELIGIBLE: Code(*place, [], "")}
        given = [name or ELIGIBLE for name, _, _ in decl.action.statements] if decl.action else []
        for name, change in changes.items():
            if name not in given and (given or not decl.action):
                message = f"Only a result of the rule's action can be replaced, and {name} is not one."
                self.findings.error(Place(change.file, change.line), "UNKNOWN_REFERENCE", message)
        return changes

    def _either(self, applies: Node | None, change: Node, usual: Node, name: str, code: Code) -> Node:
        if FAULT in (change, usual):
            return FAULT
        try:
            type_, (usual, change) = operations.unite((usual, change), f"The values of {name}")
        except operations.Mistyped as fault:
            self.findings.error(Place(code.file, code.line), fault.code, fault.message)
            return FAULT
        secret = usual.secret or change.secret
        if applies is None:
            return tree.Skippable(type_, secret, usual, change)
        return tree.If(type_, secret or applies.secret, applies, change, usual, exception=True)

    def _source(self, decl: SourceDecl, place: Place) -> Source:
        scope = Scope(Span(date.min, date.max, place), decl.name)
        params = {name: self._checker.expression(code, scope) for name, code in decl.params.items()}
        return Source(decl, params, list(scope.reads.inputs))

    def _check_sources(self) -> None:
        try:
            TopologicalSorter({name: source.inputs for name, source in self.sources.items()}).prepare()
        except CycleError as error:
            cycle = error.args[1]
            message = f"These conditions are each needed to fetch the next: {' -> '.join(cycle[:20])}."
            self.findings.error(self.pack.conditions[cycle[0]].place, "DEPENDENCY_CYCLE", message)

    def _output(self, decl: OutputDecl) -> Output | None:
        if decl.outcome:
            return Output(decl, "", BOOLEAN, withheld=False)
        givers = [rule for rule in dict.fromkeys(self._checker.results.get(decl.result, ())) if decl.rule in ("", rule)]
        if len(givers) > 1:
            message = f'{decl.result} is given by {", ".join(givers[:10])}. Say which, with rule="...".'
            self.findings.error(decl.place, "AMBIGUOUS_NAME", message)
        elif not givers and all(rule.action is None or rule.action.statements for rule in self.pack.rules):
            hint = self.findings.hint(decl.result, [name for name in self._checker.results if name != decl.result])
            message = f"No rule {decl.rule + ' ' if decl.rule else ''}gives {decl.result}.{hint}"
            self.findings.error(decl.place, "UNKNOWN_REFERENCE", message)
        read = (self._results(givers[0], None, decl.place) or {}).get(decl.result) if givers else None
        if read is None:
            return None
        if each := self.versions[givers[0]][0].each:
            gather = f"[{{id: {each.name}, {read.name}: {each.name}.{read.name}}} for {each}]"
            message = f"{decl.result} is each person's own. Gather them in a later rule, as in {gather}."
            self.findings.error(decl.place, "TYPE_ERROR", message)
        withheld = (read.secret or read.type.holds_sensitive) and not (decl.required or decl.restricted)
        if withheld:
            message = f"{decl.name} is computed from a sensitive fact, so decisions leave it out."
            message += ' To give it to the caller, mark it restricted="true".'
            self.findings.warn(decl.place, "SENSITIVE_OUTPUT", message)
        elif decl.required and not decl.restricted and self._shows_a_secret(givers[0], read):
            message = f"{decl.name} would show a sensitive fact, so it cannot be a required output."
            self.findings.error(decl.place, "SENSITIVE_OUTPUT", message)
        return Output(decl, read.slot, replace(read.type, sensitive=read.secret or decl.restricted), withheld)

    def _shows_a_secret(self, rule_id: str, read: Read) -> bool:
        is_copy = any(_is_copy(self.rules[decl].results.get(read.name)) for decl in self.versions[rule_id])
        is_computed = (read.type.is_number or read.type.kind in ("BOOLEAN", "ENUM")) and not is_copy
        return not read.type.may_be_partial and (read.type.holds_sensitive or (read.secret and not is_computed))


def _ground(key: str, reason: dict[str, str]) -> Ground:
    return Ground(key, reason, f"{key} {reason['citation']}", first_reading=Ground(key, reason, key))


def _is_copy(node: Node | None) -> bool:
    node = node.left if isinstance(node, tree.Compare) and node.right is TRUE else node
    return isinstance(node, tree.Fact) or (isinstance(node, tree.Field) and node.is_plain)

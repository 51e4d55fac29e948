"""Checks rules, sources and outputs against each other, and gives each its checked expressions."""

from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from rules.native import operations, tree
from rules.native.checker import FAULT, TRUE, Checker, Results, Scope
from rules.native.conditions import SourceDecl
from rules.native.dates import check_succession
from rules.native.reader import OutputDecl, Pack, Ref, RuleDecl
from rules.native.tags import Code, Place
from rules.native.tree import AS_OF, AS_OF_TIME, ELIGIBLE, Ground, Node, Read
from rules.native.types import BOOLEAN, FAULTY, Type, common
from rules.program import Coverage

MAX_CYCLES = 20
"""How many cycles are reported. Each costs a pass over the whole graph."""


class Rule(Struct, frozen=True, eq=False):
    decl: RuleDecl
    ground: Ground
    when: Node | None
    exceptions: list[tuple[str, Node]]
    """The slot and the test of each. The results read those slots."""
    results: dict[str, Node]
    inputs: list[str]
    relies_on: dict[str, Place]

    def slot(self, name: str) -> str:
        return f"{self.decl.id}.{name}"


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
    def __init__(self, pack: Pack, coverage: Coverage | None) -> None:
        self.pack = pack
        self.findings = pack.findings
        self._checker = checker = Checker(pack, coverage)
        self.versions: dict[str, list[RuleDecl]] = {}
        for decl in pack.rules:
            self.versions.setdefault(decl.id, []).append(decl)
            for name, _, _ in decl.action.statements if decl.action else ():
                checker.results.setdefault(name or ELIGIBLE, []).append(decl.id)
        self._check_names()
        self._check_versions()
        self.rules: dict[RuleDecl, Rule] = {}
        for rule_id in self._order():
            for decl in self.versions[rule_id]:
                self.rules[decl] = self._rule(decl)
        self.reviews = {name: self._rule(event.review) for name, event in pack.events.items() if event.review}
        self.sources = {name: self._source(c.source, c.place) for name, c in pack.conditions.items() if c.source}
        self.legacy = {name: self._source(e.legacy, e.place) for name, e in pack.events.items() if e.legacy}
        self._check_sources()
        for function in pack.functions.values():
            checker.function(function)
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

    def _check_names(self) -> None:
        pack = self.pack
        for name in (AS_OF, AS_OF_TIME, ELIGIBLE):
            if name in pack.conditions:
                self.findings.error(pack.conditions[name].place, "DUPLICATE_ID", f"The name {name} is reserved.")
        taken = [(name, each.place) for name, each in pack.functions.items() if name in operations.BUILT_IN]
        taken += [(n, each.place) for n, each in pack.tables.items() if n in operations.BUILT_IN or n in pack.functions]
        for name, place in taken:
            self.findings.error(place, "DUPLICATE_ID", f"A function is already named {name}.")

    def _check_versions(self) -> None:
        keys: dict[str, RuleDecl] = {}
        for decl in self.pack.rules:
            if (first := keys.setdefault(decl.key, decl)) is not decl:
                message = f"Version {decl.version} of {decl.id} is already at {first.place}. Change the id or version."
                self.findings.error(decl.place, "DUPLICATE_ID", message)
        for rule_id, versions in self.versions.items():
            check_succession((decl.span for decl in versions), f"The rule {rule_id}", self.findings)

    def _order(self) -> list[str]:
        """Rule ids, each after those that it depends on. A cycle is reported and cut."""
        needs = {
            rule_id: {ref.name: ref.place for decl in versions for ref in decl.depends if ref.name in self.versions}
            for rule_id, versions in self.versions.items()
        }
        for _ in range(MAX_CYCLES):
            try:
                return list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                cycle = error.args[1][::-1]
                message = f"These rules depend on each other: {' -> '.join(cycle[:20])}."
                self.findings.error(needs[cycle[0]][cycle[1]], "DEPENDENCY_CYCLE", message)
                needs[cycle[0]] = {}
        return list(needs)

    def _results(self, rule_id: str, reader: RuleDecl | None, place: Place) -> Results | None:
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
                    if FAULTY not in (type_, node.type):
                        message = f"{rule_id}.{name} is {type_} in one version and {node.type} in another."
                        self.findings.error(place, "TYPE_ERROR", message)
                    both = FAULTY
                type_ = both
            read = Read(type_, any(node.secret for node in nodes), f"{rule_id}.{name}", name)
            results[name] = read if len(nodes) == len(decls) or reader is None else None
        return results

    def _rule(self, decl: RuleDecl) -> Rule:
        checker = self._checker
        depends: dict[str, Results | None] = {}
        for ref in decl.depends:
            depends[ref.name] = self._results(ref.name, decl, ref.place) if ref.name in self.versions else None
            if ref.name not in self.versions:
                hint = self.findings.hint(ref.name, list(self.versions))
                self.findings.error(ref.place, "UNKNOWN_REFERENCE", f"No rule has the id {ref.name}.{hint}")
        reason = {"rule_id": decl.id, "version": decl.version, "citation": decl.citation}
        ground = Ground(decl.key, reason | {"name": decl.name} if decl.name else reason)
        scope = Scope(decl.place.file, decl.id, ground, depends)
        scope.inputs = dict.fromkeys(self.bound(decl.conditions))

        when = self._test(decl.when, scope, ("does not apply", "applies")) if decl.when else None
        exceptions = []
        overrides = []
        for number, exception in enumerate(decl.exceptions, 1):
            scope.ground = Ground(decl.key, ground.reason | {"citation": exception.citation or decl.citation})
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
            if name == ELIGIBLE and node is not FAULT and node.type.kind != "BOOLEAN":
                message = f"`eligible`, and an action that is one expression, must be BOOLEAN, not {node.type}."
                self.findings.error(Place(code.file, code.line), "TYPE_ERROR", message)
            if name in checker.facts:
                self.findings.error(Place(code.file, code.line), "DUPLICATE_ID", f"{name} is the name of a condition.")
            results[name] = node
            scope.names[name] = FAULT if node is FAULT else Read(node.type, node.secret, f"{decl.id}.{name}", name)
        return Rule(decl, ground, when, exceptions, results, list(scope.inputs), scope.relies_on)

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
        scope = Scope(place.file, decl.name, Ground("", {}), {})
        params = {name: self._checker.expression(code, scope) for name, code in decl.params.items()}
        return Source(decl, params, list(scope.inputs))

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
        withheld = (read.secret or read.type.holds_sensitive) and not decl.required
        if withheld:
            message = f"{decl.name} is computed from a sensitive fact, so decisions leave it out unless it is required."
            self.findings.warn(decl.place, "SENSITIVE_OUTPUT", message)
        elif decl.required and self._shows_a_secret(givers[0], read):
            message = f"{decl.name} would show a sensitive fact, so it cannot be a required output."
            self.findings.error(decl.place, "SENSITIVE_OUTPUT", message)
        return Output(decl, read.slot, replace(read.type, sensitive=False), withheld)

    def _shows_a_secret(self, rule_id: str, read: Read) -> bool:
        nodes = [self.rules[decl].results.get(read.name) for decl in self.versions[rule_id]]
        nodes = [node.left if isinstance(node, tree.Compare) and node.right is TRUE else node for node in nodes]
        is_copy = any(
            isinstance(node, tree.Field) or (isinstance(node, Read) and node.slot in self.pack.conditions)
            for node in nodes
        )
        is_computed = (read.type.is_number or read.type.kind in ("BOOLEAN", "ENUM")) and not is_copy
        return read.type.holds_sensitive or (read.secret and not is_computed)

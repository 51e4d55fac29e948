"""Resolves every name in every expression, and records what each attribute needs.

It follows declared types only as far as it must to tell whose attribute a `reference` reads. Where it cannot tell,
it finds no fault, and the name is looked up when the rule runs.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from rules.curam.bundles import Bundles
from rules.curam.compiler import argument_names
from rules.curam.inheritance import no_such_class
from rules.curam.model import (
    JAVA_METHOD,
    RATE_TABLE,
    RULE_SET,
    UNKNOWN,
    Attribute,
    Gap,
    Library,
    Node,
    RuleClass,
    Type,
    mending,
)
from rules.curam.plugins import Registry
from rules.curam.rates import Cell, Rates, cell_of
from rules.program import Finding
from rules.values import nearest

_DATE, _MESSAGE, _TIMELINE = "curam.util.type.Date", "curam.creole.value.Message", "curam.creole.value.Timeline"
_RESULTS = {
    **dict.fromkeys(("true", "false", "equals", "compare", "not", "all", "any"), Type("Boolean")),
    **dict.fromkeys(("Number", "arithmetic", "periodlength", "sum"), Type("Number")),
    **dict.fromkeys(("XmlMessage", "ResourceMessage", "concat", "defaultDescription"), Type(_MESSAGE)),
    "String": Type("String"),
    "Date": Type(_DATE),
    "FrequencyPattern": Type("curam.util.type.FrequencyPattern"),
    "rate": Type(_TIMELINE, arguments=(Type("Number"),)),
}
_HOLDERS = {
    **dict.fromkeys(("fixedlist", "readall"), "List"),
    **dict.fromkeys(("Timeline", "existencetimeline", "legislationChange"), _TIMELINE),
    "Interval": "curam.creole.value.Interval",
}


class Read(NamedTuple):
    """A reference to an attribute of an object of this class, or of any subclass."""

    cls: RuleClass
    name: str


class Use(NamedTuple):
    file: str
    line: int
    detail: str


def reach(starts: Iterable[Hashable], edges: dict[Hashable, Collection[Hashable]]) -> list[Hashable]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for vertex in found:
        fresh = [each for each in edges.get(vertex, ()) if each not in seen]
        seen.update(fresh)
        found += fresh
    return found


def _arguments(node: Node, types: list[Type]) -> list[tuple[str, Type]]:
    sources = (child.children[0] if child.tag == "intervalvalue" else child for child in node.children)
    return [(source.options.get("attribute", ""), each) for source, each in zip(sources, types, strict=True)]


def _is_table(cls: RuleClass) -> bool:
    """Whether a stand-in has objects of its own, which the facts give."""
    return cls.ruleset in ("CaseEntitiesRuleSet", "ParticipantEntitiesRuleSet")


class Linker:
    def __init__(self, library: Library, registry: Registry, rates: Rates, bundles: Bundles) -> None:
        self.needs: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        """From an attribute to its reads, gaps and the classes it reads all of; from a read to its definitions."""
        self.fills: dict[Attribute, list[Attribute]] = defaultdict(list)
        """The attributes of created objects to which an attribute gives values."""
        self.makes: dict[Attribute, list[RuleClass]] = defaultdict(list)
        """The classes of which an attribute creates objects, or may get them from Java."""
        self.cells: dict[Attribute, list[Cell]] = defaultdict(list)
        self.uses: dict[Gap, list[Use]] = defaultdict(list)
        self.signatures: dict[str, tuple[list[tuple[str, Type]], Type]] = {}
        """Of each Java method at its first use: the name, if any, and type of each argument, and the result's type."""
        self._library = library
        self._registry = registry
        self._rates = rates
        self._bundles = bundles
        self._said: set[Hashable] = set()
        self._items: dict[int, Type] = {}
        self._attribute: Attribute

    def link(self) -> None:
        library = self._library
        for cls in library.classes():
            if cls.extends is not None and isinstance(gap := library.resolve(cls.extends), Gap):
                self.uses[gap].append(Use(cls.file, cls.line, f"class {cls.extends.name}"))
        for attribute in (each for cls in library.classes() for each in cls.attributes.values()):
            self._attribute = attribute
            self._check_type(attribute.type)
            if attribute.derivation is not None:
                self._visit(attribute.derivation)
            self._need_mended(attribute.fault or attribute.owner.fault)
        for need in reach(library.attributes(), dict(self.needs)):
            if isinstance(need, RuleClass):
                need.read_all = True
        for problem in self._registry.problems:
            library.warn("(plug-ins)", 1, "PLUG_IN_FAILED", problem)

    def _error(self, line: int, code: str, message: str) -> None:
        attribute = self._attribute
        if attribute.owner.stand_in:  # it does not fit the folder's own copy of another platform class
            self._lack(Node("", line), Gap(RULE_SET, attribute.owner.ruleset), f"class {attribute.owner.name}")
            return
        attribute.fault = self._library.error(attribute.owner.file, line, code, f"{attribute.qualified}: {message}")

    def _warn_once(self, node: Node, code: str, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._library.warn(self._attribute.owner.file, node.line, code, message)

    def _need(self, vertex: Hashable) -> None:
        self.needs[self._attribute][vertex] = None
        if type(vertex) is Gap and vertex.kind == RULE_SET:
            self._need_mended(*self._library.lost_classes.get(vertex.name, ()))

    def _need_mended(self, *faults: Finding | None) -> None:
        for fault in filter(None, faults):
            self._need(mending(fault))

    def _lack(self, node: Node, gap: Gap, detail: str = "") -> Gap:
        self._need(gap)
        self.uses[gap].append(Use(self._attribute.owner.file, node.line, detail))
        return gap

    def _check_type(self, declared: Type) -> None:
        for argument in declared.arguments:
            self._check_type(argument)
        if declared.kind == "codetableentry" and (lost := self._library.lost_codes):
            self._need_mended(*lost.get(declared.name, ()), *lost.get("", ()))
        if declared.kind == "ruleclass":
            found = self._library.resolve(declared)
            if found is None:
                self._error(declared.line, "UNKNOWN_CLASS", no_such_class(self._library, declared))
            elif isinstance(found, Gap):
                self.uses[found].append(Use(self._attribute.owner.file, declared.line, f"class {declared.name}"))

    def _visit(self, node: Node) -> Type:
        """Links an expression, and gives its type as far as that is known."""
        tag, types = node.tag, []
        for child in node.children:
            types.append(self._visit(child))
            if len(types) == 1 and tag in ("dynamiclist", "filter", "sort"):
                self._items[node.options["level"]] = types[0].item
        if node.type is not None:
            self._check_type(node.type)
        if tag in ("XmlMessage", "ResourceMessage", "concat"):
            for shown in filter(None, map(self._library.class_in, types)):
                self._read(node, shown, "description")
        owner = self._attribute.owner
        match tag:
            case "reference":
                return self._read(node, self._class_of(types[0]) if types else owner, node.options["attribute"])
            case "this":
                return Type(owner.name, "ruleclass", owner.ruleset)
            case "current":
                return self._items[node.options["level"]]
            case "filter" | "sort" | "removeduplicates":
                return types[0]
            case "singleitem" | "min" | "max" | "joinlists" | "intervalvalue":
                return types[0].item
            case "dynamiclist" | "sublists" | "timelineoperation":
                return Type(_TIMELINE if tag == "timelineoperation" else "List", arguments=(types[-1],))
            case "Code":
                return Type(node.options["table"], "codetableentry")
            case "property":
                return self._property(node, types)
            case "create" | "readall":
                self._objects(node)
            case "call":
                name = node.options["name"]
                node.target = self._registry.call(name, len(types)) or self._lack(node, Gap(JAVA_METHOD, name))
                self.signatures.setdefault(name, (_arguments(node, types), node.type or UNKNOWN))
                if made := self._library.class_in(node.type or UNKNOWN):
                    self.makes[self._attribute] += self._library.descendants(made)
            case "rate":
                self._rate(node)
            case "ResourceMessage":
                self._message(node)
            case "arithmetic" if node.options["operation"] == "/" and "rounding" not in node.options:
                message = f"{self._attribute.qualified} divides with no rounding, which fails unless it is exact."
                self._library.warn(owner.file, node.line, "UNROUNDED_DIVISION", message)
        if tag in _HOLDERS:
            return Type(_HOLDERS[tag], arguments=(node.type or UNKNOWN,))
        return node.type or _RESULTS.get(tag, UNKNOWN)

    def _class_of(self, declared: Type | None) -> RuleClass | Gap | None:
        return self._library.resolve(declared) if declared and declared.kind == "ruleclass" else None

    def _read(self, node: Node, cls: RuleClass | Gap | None, name: str) -> Type:
        if isinstance(cls, Gap):
            self._need(cls)
        if not isinstance(cls, RuleClass):
            return UNKNOWN
        found = cls.find(name)
        if found is None and not self._all_below_have(cls, name):
            self._absent(node, cls, name)
        self._need_mended(cls.fault)
        if (read := Read(cls, name)) not in self.needs:
            self.needs[read] = dict.fromkeys([*([found] if found else []), *cls.overrides.get(name, ())])
        self._need(read)
        if found is not None and found.abstract and not (cls.abstract or cls.stand_in) and cls.gap:
            self._lack(node, cls.gap, f"a rule for {found.owner.name}.{name}")
        if found is None and cls.stand_in:
            types = {each.type for each in cls.overrides.get(name, ())}
            return types.pop() if len(types) == 1 else UNKNOWN
        return found.type if found else UNKNOWN

    def _all_below_have(self, cls: RuleClass, name: str) -> bool:
        """A stand-in leaves out what is abstract in the vendor's class, since each of the agency's classes has it."""
        below = [each for each in self._library.descendants(cls) if not each.stand_in] if cls.stand_in else []
        return bool(below) and not _is_table(cls) and all(each.find(name) for each in below)

    def _absent(self, node: Node, cls: RuleClass, name: str) -> None:
        if cls.gap is not None:
            self._lack(node, cls.gap, f"attribute {name}")
        elif cls.fault is not None:
            self._need_mended(cls.fault)
        elif name not in cls.overrides:
            self._no_such_attribute(node, cls, name)

    def _no_such_attribute(self, node: Node, cls: RuleClass, name: str) -> None:
        hint = f" Did you mean {close}?" if (close := nearest(name, cls.visible())) else ""
        self._error(node.line, "UNKNOWN_ATTRIBUTE", f"{cls.qualified} has no attribute {name}.{hint}")

    def _objects(self, node: Node) -> None:
        node.target = cls = self._class_of(node.type)
        if isinstance(cls, Gap):
            self._need(cls)
        if not isinstance(cls, RuleClass):
            return
        if node.tag == "readall":
            self._need_mended(cls.fault)
            self._need(cls)
            if node.children:
                self._read(node, cls, node.options["attribute"])
        elif cls.fault is not None:
            self._need_mended(cls.fault)
        else:
            self._create(node, cls)

    def _create(self, node: Node, cls: RuleClass) -> None:
        names, wanted = argument_names(node, cls), cls.arguments()
        count = len(names) - len(node.options["names"])
        self.makes[self._attribute].append(cls)
        guessed = {name for each in cls.lineage() if each.stand_in for name in each.initialization}
        if cls.gap and ((cls.abstract and cls.stand_in) or (guessed and not {*wanted} <= {*names})):
            node.target = self._lack(node, cls.gap, f"another way to create {cls.name}")
        elif cls.abstract:
            self._error(node.line, "INVALID_CREATE", f"{cls.qualified} is abstract, so it cannot be created.")
        elif not {*wanted} <= {*names} or (count > len(wanted) and cls.gap is None):
            message = (
                f"{cls.qualified} takes {len(wanted)} initial value(s) ({', '.join(wanted)}), but is given {count}."
            )
            self._error(node.line, "INVALID_CREATE", message)
        elif twice := [name for name in node.options["names"] if names.count(name) > 1]:
            self._error(node.line, "INVALID_CREATE", f"{cls.name}.{twice[0]} is given twice.")
        for name in names:
            if (filled := cls.find(name)) is not None:
                self.fills[self._attribute].append(filled)
            elif cls.gap is None and not name.startswith("#"):
                self._no_such_attribute(node, cls, name)

    def _property(self, node: Node, types: list[Type]) -> Type:
        name, receiver = node.options["name"], types[0]
        owner = "curam.creole.value.CodeTableItem" if receiver.kind == "codetableentry" else receiver.name
        method = self._registry.property(owner, name, len(node.children))
        node.target = method or self._lack(node, Gap(JAVA_METHOD, f"{owner}.{name}"))
        self.signatures.setdefault(f"{owner}.{name}", (_arguments(node, types), UNKNOWN))
        if method is None or method.package:
            return UNKNOWN
        if name in ("get", "valueOn"):
            return receiver.item
        if name in ("toString", "getCode"):
            return Type("String")
        return receiver if name in ("subList", "addDays", "addMonths", "addYears") else UNKNOWN

    def _rate(self, node: Node) -> None:
        table, row, column = cell = cell_of(node)
        self.cells[self._attribute].append(cell)
        self._need_mended(*self._rates.errors_of(cell), *self._rates.new_errors_of(cell))
        node.target = self._rates.timelines.get(cell)
        if node.target is None and not self._rates.errors_of(cell):
            node.target = self._lack(node, Gap(RATE_TABLE, table), f"row {row} column {column}")

    def _message(self, node: Node) -> None:
        bundle, key = node.options["resourceBundle"], node.options["key"]
        node.target = self._bundles.pattern(bundle, key, self._attribute.owner.file)
        self._need_mended(*self._bundles.faults)
        if node.target.text is None:
            problem = f"has no key {key}" if self._bundles.has(bundle) else "is not in the folder"
            self._warn_once(node, "MISSING_MESSAGE", f"The bundle {bundle} {problem}, so keys stand in for its text.")

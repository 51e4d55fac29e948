"""A CER program as the tools and the audit see it: its facts, its attributes as rules, and its rate tables."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import groupby

from msgspec.structs import replace

from rules.curam.compiler import parts_of_choose
from rules.curam.evidence import is_evidence
from rules.curam.folder import Folder
from rules.curam.linker import Read, reach
from rules.curam.model import LISTS, SCALARS, Attribute, Library, Node, RuleClass, Type
from rules.curam.plugins import Method
from rules.curam.rates import COLUMNS, Bracket, Rates
from rules.curam.values import plain
from rules.values.timeline import date_of
from schemas.structure import Condition, RuleInfo, TableInfo

_MOST_RECORD_DEPTH = 3
_OPEN = "9999-12-31"


def tainted(folder: Folder, sources: Collection[Attribute]) -> set[Attribute]:
    """The sensitive attributes, and all that may be computed from them."""
    flows: dict[Hashable, set[Hashable]] = defaultdict(set)
    for user, needs in folder.linker.needs.items() if sources else ():
        for need in needs:
            flows[need].add(user)
    plugged = (each for tag in ("call", "property") for each in folder.library.expressions(tag) if sources)
    # A plug-in can list any object and read any attribute.
    readers = [
        each for each, node in plugged if folder.is_marked and isinstance(node.target, Method) and node.target.package
    ]
    for creator, filled in folder.linker.fills.items():
        flows[creator].update(filled)
    return {each for each in reach([*sources, *readers], dict(flows)) if isinstance(each, Attribute)}


def rule_info(folder: Folder, attribute: Attribute, sensitive: bool) -> RuleInfo:
    assert attribute.derivation is not None
    reads = [need for need in folder.linker.needs.get(attribute, ()) if isinstance(need, Read)]
    inputs = [
        f"{found.qualified}.{read.name}" if found.derivation else read.name
        for read in reads
        if (found := read.cls.find(read.name))
    ]
    return RuleInfo(
        id=attribute.qualified,
        version=folder.manifest.version,
        name=attribute.label,
        description=attribute.documentation,
        citation=attribute.legislation,
        inputs=tuple(dict.fromkeys(inputs)),
        formulas={attribute.name: formula(attribute.derivation)},
        sensitive=(attribute.name,) if sensitive else (),
        file=attribute.owner.file,
        line=attribute.line,
    )


def tables(rates: Rates) -> Iterable[TableInfo]:
    for name, cells in groupby(sorted(rates.figures), lambda cell: cell[0]):
        rows = [
            (
                *cell[1:],
                *(plain(date_of(day or 0)) or "" for day in figure[:2]),
                plain(figure.value) or "",
                figure.citation,
            )
            for cell in cells
            for figure in rates.figures[cell]
        ]
        yield TableInfo(name, COLUMNS[1:], tuple(rows))
    for (name, row), versions in sorted(rates.brackets.items()):
        rows = [
            (*(plain(each) or "" for each in (start, bracket.least, bracket.most)), column, plain(figure) or "")
            for start, brackets in zip(map(date_of, versions.days), versions.values, strict=True)
            for bracket in (brackets if type(brackets) is tuple and brackets else [Bracket(None, None, (("", None),))])
            for column, figure in bracket.cells
        ]
        yield TableInfo(f"{name}/{row}", ("from", "least", "most", "column", "value"), tuple(rows))


class Conditions:
    """Describes facts. A timeline is described by its values, since a bare value is a timeline that never changes."""

    def __init__(self, library: Library, sensitive: Collection[Attribute]) -> None:
        self._library = library
        self._sensitive = sensitive
        holders: dict[Hashable, set[Hashable]] = defaultdict(set)
        for cls in library.classes() if sensitive else ():
            holders[cls].add(cls.parent)
            for attribute in cls.visible().values():
                if attribute.derivation is None and (held := self._library.class_in(attribute.type)):
                    holders[held].add(cls)
        direct = [cls for cls in library.classes() if sensitive and any(a in sensitive for a in cls.visible().values())]
        self._hiding = set(reach(direct, dict(holders)))

    def facts(
        self, entry: RuleClass, read_all: Iterable[RuleClass], none_if_absent: Collection[RuleClass]
    ) -> tuple[Condition, ...]:
        """A whole fact is sensitive if anything in it can be, as that is the unit in which views mask."""
        found = [
            replace(
                self._field(each, ()),
                sensitive=each in self._sensitive or self._library.class_in(each.type) in self._hiding,
            )
            for each in _asked_for(entry)
        ]
        for cls in read_all:
            if cls is not entry and not cls.abstract:
                name = self._library.fact_name(cls, entry)
                listed = self.of(name, Type("List", arguments=(Type(cls.name, "ruleclass", cls.ruleset),)))
                absent = "[]" if any(each in none_if_absent for each in cls.lineage()) else None
                description = f"The {cls.name} objects."
                found.append(replace(listed, description=description, sensitive=cls in self._hiding, absent=absent))
        return tuple(found)

    def of(self, name: str, declared: Type, within: tuple[RuleClass, ...] = ()) -> Condition:
        if declared.java == "Timeline":
            return self.of(name, declared.item, within)
        if declared.java in LISTS:
            return Condition(name, "LIST", item=self.of(name, declared.item, within))
        if declared.java == "FrequencyPattern":
            return Condition(name, "STRING", pattern="[0-9]{9}", example="100100100")
        if declared.kind != "ruleclass":
            return Condition(name, SCALARS.get(declared.java, "STRING"))
        cls = self._library.class_in(declared)
        if cls is None or cls in within or len(within) >= _MOST_RECORD_DEPTH:
            return Condition(name, "RECORD")
        return Condition(name, "RECORD", fields=tuple(self._field(each, (*within, cls)) for each in self._fields(cls)))

    def _fields(self, cls: RuleClass) -> list[Attribute]:
        """A record's children are left out where each names it as its parent, since the one follows from the other."""

        def follows(attribute: Attribute) -> bool:
            child = self._library.class_in(attribute.type) if attribute.relation == "child" else None
            return child is not None and child.is_read and any(a.relation == "parent" for a in child.visible().values())

        return [each for each in _asked_for(cls) if not follows(each)]

    def _field(self, attribute: Attribute, within: tuple[RuleClass, ...]) -> Condition:
        timeline = 'One value, or a timeline: [{"from": null, "value": ...}, ...].' * (
            attribute.type.java == "Timeline"
        )
        label = attribute.label and attribute.label.rstrip(".") + "."
        condition = self.of(attribute.name, attribute.type, within)
        item = attribute.type.item if attribute.type.java == "Timeline" else attribute.type
        if item.kind == "codetableentry" and (codes := self._library.codes.get(item.name)):
            condition = replace(condition, type="ENUM", values=tuple(sorted(codes)))
        if within and (dates := within[-1].dates()) and attribute is dates[1]:
            condition, label = replace(condition, example=_OPEN), f"{label} Null or {_OPEN} if it has not ended."
        return replace(condition, description=f"{label} {timeline}".strip(), sensitive=attribute in self._sensitive)


def _asked_for(cls: RuleClass) -> list[Attribute]:
    """The attributes that have no rule, less an `exists` that follows from the dates."""
    follows = cls.find("exists") if is_evidence(cls) and cls.dates() else None
    return [a for a in cls.visible().values() if a.derivation is None and not a.abstract and a is not follows]


def formula(node: Node) -> str:
    """An expression on one line, for people."""
    texts: dict[Node, str] = {}
    for each in reversed(list(node.walk())):
        texts[each] = _written(each, texts)
    return texts[node]


def _written(node: Node, texts: dict[Node, str]) -> str:
    options, parts = node.options, [texts[child] for child in node.children]
    listed, cls = ", ".join(parts), node.type.name if node.type else ""
    match node.tag:
        case "true" | "false" | "null" | "this":
            return node.tag
        case "String":
            return f'"{options["value"]}"'
        case "Number" | "Date" | "FrequencyPattern":
            return str(plain(options["value"]))
        case "reference":
            return ".".join([*parts, options["attribute"]])
        case "current":
            return _item(options["level"])
        case "arithmetic" | "compare" | "equals":
            sides = [
                f"({texts[c]})" if c.tag in ("arithmetic", "compare", "equals") else texts[c] for c in node.children
            ]
            text = f" {options.get('operation') or options.get('comparison', '==')} ".join(sides)
            return (
                f"round({text}, {options['decimalPlaces']}, {options['rounding']})" if "rounding" in options else text
            )
        case "choose":
            test, whens, otherwise = parts_of_choose(node)
            ways = [f"when {texts[condition]}: {texts[value]}" for condition, value in whens]
            ways = [*([texts[test]] if test else []), *ways, *([f"otherwise {texts[otherwise]}"] if otherwise else [])]
            return f"choose({'; '.join(ways)})"
        case "fixedlist":
            return f"[{listed}]"
        case "dynamiclist":
            return f"[{parts[1]} for {_item(options['level'])} in {parts[0]}]"
        case "filter":
            return f"[{_item(options['level'])} in {parts[0]} where {parts[1]}]"
        case "sort":
            keys = ", ".join(f"{key} {way}" for key, way in zip(parts[1:], options["directions"], strict=True))
            return f"[{_item(options['level'])} in {parts[0]} by {keys}]"
        case "create":
            names = [""] * (len(parts) - len(options["names"])) + [f"{name}: " for name in options["names"]]
            return f"create {cls}({', '.join(name + part for name, part in zip(names, parts, strict=True))})"
        case "readall":
            return f"readall({cls} where {options['attribute']} == {listed})" if parts else f"readall({cls})"
        case "property":
            return f"{parts[0]}.{options['name']}({', '.join(parts[1:])})"
        case "call":
            return f"{options['name']}({listed})"
        case "XmlMessage":
            first, *rest = options["texts"]
            return str('"' + first + "".join(f"{{{part}}}{text}" for part, text in zip(parts, rest, strict=True)) + '"')
        case "Timeline" | "Interval" | "existencetimeline":
            return f"{node.tag}({', '.join(f'{n}: {p}' for n, p in zip(options['parts'], parts, strict=True))})"
    return f"{node.tag}({', '.join([*parts, *map(str, options.values())])})"


def _item(level: int) -> str:
    return f"item{level + 1}" if level else "item"

"""Rule sets as they were read: classes, attributes, types and expression trees."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rules.program import Finding
from schemas.structure import FactType

JAVA_METHOD, RATE_TABLE, RULE_SET, LOAD_ERROR = "Java method", "rate table", "rule set", "load error"
LISTS = ("List", "ArrayList", "LinkedList", "Collection")
SCALARS: dict[str, FactType] = {
    **dict.fromkeys(("Number", "BigDecimal", "Double", "Float"), "DECIMAL"),
    **dict.fromkeys(("Long", "Integer", "Short", "Byte"), "INTEGER"),
    "Boolean": "BOOLEAN",
    "Date": "DATE",
    "DateTime": "DATETIME",
}


class Gap(NamedTuple):
    """Something that rules need and the folder lacks."""

    kind: str
    name: str


def mending(fault: Finding) -> Gap:
    """What stands for an error among the things that an attribute needs."""
    return Gap(LOAD_ERROR, f"{fault.file}:{fault.line}")


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    """A Java class, less any `java.lang.` or `java.util.`; a rule class; or a code table."""
    kind: str = "javaclass"
    ruleset: str = ""
    arguments: tuple["Type", ...] = ()
    line: int = field(default=0, repr=False, compare=False)

    @property
    def java(self) -> str:
        """The last part of a Java class's name, such as `Timeline`. Empty for other types."""
        return self.name.rpartition(".")[2] if self.kind == "javaclass" else ""

    @property
    def item(self) -> "Type":
        """What a list, a timeline or an interval holds."""
        return self.arguments[0] if self.arguments else UNKNOWN

    @property
    def innermost(self) -> "Type":
        """What is held, through any lists and timelines."""
        return self.item.innermost if self.arguments else self

    def __str__(self) -> str:
        inner = f"<{', '.join(map(str, self.arguments))}>" if self.arguments else ""
        return f"Code<{self.name}>" if self.kind == "codetableentry" else (self.java or self.name) + inner


UNKNOWN = Type("Object")


@dataclass(slots=True, eq=False)
class Node:
    """An expression. Wrapper elements are gone: `syntax.py` says in what order each tag keeps its children."""

    tag: str
    line: int
    options: dict[str, Any] = field(default_factory=dict)
    children: tuple["Node", ...] = ()
    type: Type | None = None
    """The type that the element declares."""
    target: Any = None
    """What linking resolved its name to: a class, a function, a timeline, a pattern, or a `Gap`."""
    run: Any = None
    """Its closure, once compiled."""

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))


@dataclass(slots=True, eq=False, repr=False)
class Attribute:
    owner: "RuleClass"
    name: str
    line: int
    type: Type = UNKNOWN
    derivation: Node | None = None
    """None if it is specified, abstract or an initialization argument."""
    abstract: bool = False
    height: int = 1
    """How deep the derivation nests."""
    label: str = ""
    documentation: str = ""
    legislation: str = ""
    displayed: bool = False
    """It is marked `Display` or `DisplaySubscreen`."""
    relation: str = ""
    """`parent` or `child`, if it holds evidence to which its object is so related."""
    fault: Finding | None = None

    @property
    def qualified(self) -> str:
        return f"{self.owner.qualified}.{self.name}"


@dataclass(slots=True, eq=False, repr=False)
class RuleClass:
    ruleset: str
    name: str
    file: str
    line: int
    extends: Type | None = None
    abstract: bool = False
    attributes: dict[str, Attribute] = field(default_factory=dict)
    """Its own, not those it inherits."""
    initialization: list[str] = field(default_factory=list)
    lifetime: tuple[str, str] | None = None
    """For evidence, the attributes that hold its first and last day. Either may be empty."""
    stand_in: bool = False
    read_all: bool = False
    """Some `readall` names it."""
    parent: "RuleClass | None" = None
    gap: Gap | None = None
    """Set if an ancestor is missing or is a stand-in, so that it may have attributes that we cannot see."""
    fault: Finding | None = None
    overrides: dict[str, list[Attribute]] = field(default_factory=dict)
    """The attributes of its descendants, by name."""

    @property
    def qualified(self) -> str:
        return f"{self.ruleset}.{self.name}"

    @property
    def is_read(self) -> bool:
        return any(each.read_all for each in self.lineage())

    def descends_from(self, *names: str) -> bool:
        return any(each.qualified in names for each in self.lineage())

    def lineage(self) -> Iterator["RuleClass"]:
        cls: RuleClass | None = self
        while cls is not None:
            yield cls
            cls = cls.parent

    def find(self, name: str) -> Attribute | None:
        cls: RuleClass | None = self
        while cls is not None:
            if name in cls.attributes:
                return cls.attributes[name]
            cls = cls.parent
        return None

    def visible(self) -> dict[str, Attribute]:
        """Its own attributes and those it inherits, ancestors' first."""
        return {name: each for cls in reversed(list(self.lineage())) for name, each in cls.attributes.items()}

    def dates(self) -> tuple[Attribute | None, ...] | None:
        """The attributes of `lifetime`. None if it names one that is not a supplied Date, and so cannot be used."""
        named = {name: self.find(name) for name in self.lifetime or () if name}
        if not all(each and each.derivation is None and each.type.java == "Date" for each in named.values()):
            return None
        return tuple(named.get(name) for name in self.lifetime or ("", ""))

    def arguments(self) -> list[str]:
        return [name for cls in reversed(list(self.lineage())) for name in cls.initialization]


@dataclass(slots=True, eq=False, repr=False)
class RuleSet:
    name: str
    file: str
    line: int
    classes: dict[str, RuleClass] = field(default_factory=dict)
    partial: bool = False
    """It is a stand-in, or lacks an include, so a class that it lacks is a gap and not an error."""
    stand_in: bool = False
    fault: Finding | None = None


@dataclass(eq=False, repr=False)
class Library:
    """Every rule set of a folder, and what was found wrong with them."""

    sets: dict[str, RuleSet] = field(default_factory=dict)
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    new_errors: list[Finding] = field(default_factory=list)
    """Those that release 0.1.0 let pass, and that a stored pack may therefore have."""
    codes: dict[str, set[str]] = field(default_factory=dict)
    """Of each code table that has a `.ctx` file."""
    descriptions: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    """Of a table's code, by locale in lower case."""
    lost_classes: dict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    """By rule set, the errors through which it may lack classes."""
    lost_codes: dict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    """By code table, the errors through which it may lack codes. Under the empty name are those that may be any's."""
    _concrete: dict[RuleClass, list[RuleClass]] = field(default_factory=dict)
    _descendants: dict[RuleClass, list[RuleClass]] = field(default_factory=dict)

    def error(self, file: str, line: int, code: str, message: str) -> Finding:
        self.errors.append(Finding(file, line, code, message))
        return self.errors[-1]

    def warn(self, file: str, line: int, code: str, message: str) -> None:
        self.warnings.append(Finding(file, line, code, message))

    def describe(self, table: str, code: str, locales: Iterable[str]) -> str:
        """In the first of the locales that has a description, or else the code itself."""
        texts = self.descriptions.get((table, code), {})
        return next((texts[each] for each in locales if each in texts), code)

    def classes(self) -> Iterator[RuleClass]:
        return (cls for ruleset in self.sets.values() for cls in ruleset.classes.values())

    def attributes(self) -> Iterator[Attribute]:
        """Those that the folder defines, so none of a stand-in."""
        return (each for cls in self.classes() if not cls.stand_in for each in cls.attributes.values())

    def expressions(self, tag: str) -> Iterator[tuple[Attribute, Node]]:
        derived = ((each, each.derivation) for each in self.attributes() if each.derivation)
        return ((each, node) for each, derivation in derived for node in derivation.walk() if node.tag == tag)

    def descendants(self, cls: RuleClass) -> list[RuleClass]:
        """Those that can have objects, the class itself among them."""
        if not self._descendants:
            for each in self.classes():
                for ancestor in () if each.abstract else each.lineage():
                    self._descendants.setdefault(ancestor, []).append(each)
        return self._descendants.get(cls, [])

    def class_in(self, declared: Type) -> RuleClass | None:
        """The class of an object, or of those in a list or a timeline."""
        found = self.resolve(declared.innermost) if declared.innermost.kind == "ruleclass" else None
        return found if isinstance(found, RuleClass) else None

    def concrete(self, cls: RuleClass) -> list[RuleClass]:
        """The class or, if it is abstract, its nearest descendants that are not."""
        if not cls.abstract:
            return [cls]
        if cls not in self._concrete:
            found = dict.fromkeys(each for each in self.classes() if not each.abstract and cls in each.lineage())
            self._concrete[cls] = [each for each in found if sum(older in found for older in each.lineage()) == 1]
        return self._concrete[cls]

    def resolve(self, ruleclass: Type) -> RuleClass | Gap | None:
        """None if its rule set is here, whole, and has no such class."""
        ruleset = self.sets.get(ruleclass.ruleset)
        if ruleset is not None and ruleclass.name in ruleset.classes:
            return ruleset.classes[ruleclass.name]
        return Gap(RULE_SET, ruleclass.ruleset) if ruleset is None or ruleset.partial else None

    def namesakes(self, name: str) -> list[RuleClass]:
        """Every class called `Class` or `RuleSet.Class`."""
        ruleset, _, short = name.rpartition(".")
        sets = [self.sets.get(ruleset)] if ruleset else list(self.sets.values())
        return [each.classes[short] for each in sets if each is not None and short in each.classes]

    def named(self, name: str) -> list[RuleClass]:
        """The classes that a person may mean by a name: the folder's own, if it has any."""
        found = self.namesakes(name)
        return [cls for cls in found if not cls.stand_in] or found

    def listed_as(self, name: str) -> list[RuleClass]:
        """As `named`, for a list of objects: a stand-in that rules look for wins over own classes that they do not."""
        read = [cls for cls in self.namesakes(name) if cls.is_read]
        return read if read and all(cls.stand_in for cls in read) else self.named(name)

    def fact_name(self, cls: RuleClass, entry: RuleClass) -> str:
        """The key under which the facts list the objects of a class."""
        return cls.name if self.listed_as(cls.name) == [cls] and not entry.find(cls.name) else cls.qualified


Run = Callable[[Any], Any]
"""A compiled expression: from a `Scope` to a value."""

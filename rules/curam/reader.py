"""Reads a folder's XML into rule sets: which component's definition counts, its includes, its classes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rules import xml
from rules.curam.components import component_rank
from rules.curam.model import Attribute, Library, RuleClass, RuleSet, Type
from rules.curam.syntax import Fault, Parser, Parts, inside, line_of, only, optional, read_type, required
from rules.identity import is_rule_file
from rules.program import Files, Finding
from rules.xml import Element

STAND_INS = Path(__file__).parent / "base"
FIRST_STAND_INS = STAND_INS / "first_release"
_NAME = re.compile(rb"""<RuleSet\s[^<>]{0,1000}?\bname\s*=\s*["']([^"']+)""")
_POPULATIONS = ("SuccessionSetPopulation", "ActiveInEditSuccessionSetPopulation")


def read_library(files: Files, components: Sequence[str], library: Library, stand_ins: Path) -> None:
    _Reader(files, components, library, stand_ins).read()


class _Reader:
    def __init__(self, files: Files, components: Sequence[str], library: Library, stand_ins: Path) -> None:
        self._stand_ins = stand_ins
        self._from_class_path: list[tuple[RuleSet, Path]] = []
        self._library = library
        self._components = components
        self._roots: dict[str, Element | Finding] = {}
        self._unreadable: dict[str, list[Finding]] = defaultdict(list)
        """The errors of files that do not parse, by the rule set that they begin to define."""
        for path in sorted(files):
            if is_rule_file(path) and (start := xml.peek(files[path]))[0] in ("RuleSet", "Class", ""):
                root = self._roots[path] = xml.parse(path, files[path])
                if isinstance(root, Finding) and start[0] != "Class":
                    name = start[1] or _likely_name(path, files[path])
                    self._unreadable[name].append(root)
                    library.lost_classes[name].append(root)
        folders = {f"{posixpath.dirname(path)}/" for path in files}
        self._absent = [name for name in components if all(component_rank(each, [name]) for each in folders)]
        self._folded = {path.casefold(): path for path in self._roots}

    def read(self) -> None:
        library = self._library
        roots = {path: root for path, root in self._roots.items() if not isinstance(root, Finding)}
        library.errors += [root for root in self._roots.values() if isinstance(root, Finding)]
        sets = {path: root for path, root in roots.items() if root.tag == "RuleSet"}
        wanted = {name for root in roots.values() for name in _mentions(root)}
        includes = {path: {self._target(path, each) for each in _includes(root)} for path, root in sets.items()}
        included = {target for targets in includes.values() for target in targets}
        reached = self._reach([path for path in sets if path not in included], includes)

        definitions = defaultdict(list)
        for path, root in sets.items():
            if name := optional(root, "name"):
                definitions[name].append(path)
            elif path not in reached:
                library.error(path, line_of(root), "INVALID_RULE_SET", "<RuleSet> needs name=.")
        for name, paths in definitions.items():
            # An included <RuleSet> is a part of another, and a rule set of its own only if rules name it.
            if outermost := [path for path in paths if path not in reached] or (paths if name in wanted else []):
                self._read_winner(name, outermost, sets)

        for path in sorted(roots.keys() - sets.keys() - included):
            library.warn(path, 1, "UNUSED_FILE", "No rule set includes this class, so it was not read.")
        for ruleset, file in self._from_class_path:
            self._add_stand_in(ruleset, file)
        self._read_stand_ins(wanted)

    @staticmethod
    def _reach(starts: list[str], includes: dict[str, set[str | None]]) -> set[str]:
        reached: set[str] = set()
        while starts:
            fresh = [path for path in includes.get(starts.pop(), ()) if path and path not in reached]
            reached.update(fresh)
            starts += fresh
        return reached

    def _read_winner(self, name: str, paths: list[str], sets: dict[str, Element]) -> None:
        ranks = {path: component_rank(path, self._components) for path in paths}
        best = min(ranks.values())
        winner, *tied = [path for path in paths if ranks[path] == best]
        ruleset = self._library.sets[name] = RuleSet(name, winner, line_of(sets[winner]))
        for path in tied:
            message = (
                f"The rule set {name} is defined in both {winner} and {path}. Remove one, or list their folders in "
                'cer.toml, the winner first: components = ["custom", "core"].'
            )
            ruleset.fault = self._library.error(path, line_of(sets[path]), "DUPLICATE_RULE_SET", message)
        for path in paths:
            if ranks[path] != best and ranks[path] == len(self._components) and self._absent:
                message = (
                    f"{winner} also defines {name}. The components in cer.toml leave out this file's folder, and name "
                    f"{self._absent[0]}, which is not here. Correct the list."
                )
                ruleset.fault = self._library.error(path, line_of(sets[path]), "DUPLICATE_RULE_SET", message)
            elif ranks[path] != best:
                message = f"This definition of {name} was not read, since {winner} comes first in the component order."
                self._library.warn(path, line_of(sets[path]), "RULE_SET_OVERRIDDEN", message)
        for fault in self._unreadable[name]:
            if component_rank(fault.file, self._components) <= best:
                ruleset.fault = fault
        self._fill(ruleset, winner, sets[winner])

    def _read_stand_ins(self, wanted: set[str]) -> None:
        """Those that the folder names, and those that they name in turn."""
        sets = self._library.sets
        unread = {file.stem: file for file in self._stand_ins.glob("*.xml")}
        while name := min(wanted & unread.keys(), default=None):
            if name not in sets:
                sets[name] = RuleSet(name, f"(stand-in) {name}.xml", 1, stand_in=True)
                sets[name].fault = next(iter(self._unreadable[name]), None)
            wanted |= self._add_stand_in(sets[name], unread.pop(name))

    def _add_stand_in(self, ruleset: RuleSet, file: Path) -> set[str]:
        """The folder's own classes win, even one that an error may have lost. Gives the rule sets that it names."""
        path = f"(stand-in) {file.name}"
        root = xml.parse(path, file.read_bytes())
        assert not isinstance(root, Finding)
        ruleset.partial = True
        lost = next(iter(self._library.lost_classes.get(ruleset.name, ())), None)
        for element in root.iterfind("Class"):
            if (name := required(element, "name")) not in ruleset.classes:
                self._read_class(ruleset, path, element)
                ruleset.classes[name].stand_in, ruleset.classes[name].fault = True, lost
        return _mentions(root)

    def _fill(self, ruleset: RuleSet, path: str, root: Element) -> None:
        """Depth first through the includes. A file reached by two routes is read once."""
        open_files = {path: iter(inside(root))}
        seen = {path}
        while open_files:
            file = next(reversed(open_files))
            if (element := next(open_files[file], None)) is None:
                del open_files[file]
                continue
            try:
                if element.tag == "Class":
                    self._read_class(ruleset, file, element)
                elif element.tag != "Include":
                    raise Fault(element, f"<{element.tag}> cannot stand in <RuleSet>.", "INVALID_RULE_SET")
                elif (target := self._include(ruleset, file, only(element))) in open_files:
                    raise Fault(element, f"Includes form a loop: {' > '.join([*open_files, target])}.", "INCLUDE_LOOP")
                elif target and target not in seen:
                    seen.add(target)
                    if isinstance(other := self._roots[target], Finding):
                        self._lose(ruleset, other)
                    else:
                        open_files[target] = iter([other] if other.tag == "Class" else inside(other))
            except Fault as fault:
                self._lose(ruleset, self._library.error(file, fault.line, fault.code, fault.message))

    def _lose(self, ruleset: RuleSet, error: Finding) -> None:
        """The classes that were read still run. The error stops only what needs a class that is not here."""
        ruleset.partial = True
        self._library.lost_classes[ruleset.name].append(error)

    def _include(self, ruleset: RuleSet, file: str, source: Element) -> str:
        if source.tag not in ("RelativePath", "Classpath"):
            raise Fault(source, "<Include> holds a <RelativePath> or a <Classpath>.", "INVALID_RULE_SET")
        value = required(source, "value")
        if target := self._target(file, source):
            return target
        if source.tag == "Classpath":
            ruleset.partial = True
            for stand_in in self._stand_ins.glob("classpath/*.xml"):
                if stand_in.name == posixpath.basename(value.replace("\\", "/")):
                    self._from_class_path.append((ruleset, stand_in))
                    return ""
            message = f"{value} is on Java's class path, not in this folder. Copy it in, under that path."
            self._library.warn(file, line_of(source), "MISSING_INCLUDE", message)
            return ""
        if _relative(file, value) is None:
            raise Fault(source, f"The include {value} is outside the folder. Copy the file in.", "OUTSIDE_PACK")
        raise Fault(source, f"The include {value} is not a <Class> or <RuleSet> file here.", "MISSING_INCLUDE")

    def _target(self, file: str, source: Element) -> str | None:
        """The files were written on Windows, so a path has either kind of slash and any case."""
        value = optional(source, "value")
        if source.tag == "Classpath":
            ending = "/" + value.replace("\\", "/").lstrip("/")
            found = [path for path in self._roots if f"/{path}".endswith(ending)]
            return min(found, key=lambda path: component_rank(path, self._components), default=None)
        if (path := _relative(file, value)) is None:
            return None
        return path if path in self._roots else self._folded.get(path.casefold())

    def _read_class(self, ruleset: RuleSet, file: str, element: Element) -> None:
        cls = RuleClass(ruleset.name, required(element, "name"), file, line_of(element))
        if first := ruleset.classes.get(cls.name):
            message = f"{cls.qualified} is already defined, at {first.file}:{first.line}."
            first.fault = self._library.error(file, cls.line, "DUPLICATE_CLASS", message)
            return
        ruleset.classes[cls.name] = cls
        cls.abstract = optional(element, "abstract").lower() in ("true", "1")
        if parent := optional(element, "extends"):
            cls.extends = Type(parent, "ruleclass", optional(element, "extendsRuleSet") or ruleset.name, line=cls.line)
        for note in element.iterfind("Annotations/*"):
            if note.tag in _POPULATIONS:
                cls.lifetime = (optional(note, "startDateAttribute"), optional(note, "endDateAttribute"))
        for child in inside(element):
            argument = child.tag == "Initialization"
            for each in inside(child) if argument else [child]:
                try:
                    self._read_attribute(cls, each, argument)
                except Fault as fault:
                    cls.fault = self._library.error(file, fault.line, fault.code, fault.message)

    def _read_attribute(self, cls: RuleClass, element: Element, argument: bool) -> None:
        """Raises a fault of the class. One inside the attribute stops only that attribute."""
        if element.tag != "Attribute":
            raise Fault(element, f"<{element.tag}> stands where an <Attribute> should.", "INVALID_RULE_SET")
        attribute = Attribute(cls, required(element, "name"), line_of(element))
        if first := cls.attributes.get(attribute.name):
            message = f"{first.qualified} is already defined, on line {first.line}."
            first.fault = self._library.error(cls.file, attribute.line, "DUPLICATE_ATTRIBUTE", message)
            return
        cls.attributes[attribute.name] = attribute
        if argument:
            cls.initialization.append(attribute.name)
        notes = {note.tag: note for note in element.iterfind("Annotations/*")}
        attribute.label, attribute.documentation, attribute.legislation = (
            optional(notes[tag], name) if tag in notes else ""
            for tag, name in (("Label", "name"), ("Documentation", "text"), ("Legislation", "link"))
        )
        attribute.displayed = "Display" in notes or "DisplaySubscreen" in notes
        if "relatedSuccessionSet" in notes:
            attribute.relation = optional(notes["relatedSuccessionSet"], "relationship").lower()
        try:
            parts = Parts(element, "type") if argument else Parts(element, "type", "derivation")
            attribute.type = read_type(only(parts.one("type")), cls.ruleset)
            if argument:
                return
            body = only(parts.one("derivation"))
            attribute.abstract = body.tag == "abstract"
            if body.tag not in ("specified", "abstract"):
                parser = Parser(cls.ruleset)
                attribute.derivation = parser.expression(body)
                attribute.height = parser.height
        except Fault as fault:
            message = f"{attribute.qualified}: {fault.message}"
            attribute.fault = self._library.error(cls.file, fault.line, fault.code, message)


def _likely_name(path: str, data: bytes) -> str:
    """Of the rule set in a file whose first tag cannot be read."""
    match = _NAME.search(data)
    return match[1].decode(errors="replace") if match else posixpath.splitext(posixpath.basename(path))[0]


def _includes(root: Element) -> Iterator[Element]:
    return (source for include in root.iterfind("Include") for source in inside(include))


def _mentions(root: Element) -> set[str]:
    """The rule sets that a file names."""
    names = {optional(each, "ruleset") for each in root.iter("ruleclass", "create", "readall")}
    return (names | {optional(each, "extendsRuleSet") for each in root.iter("Class")}) - {optional(root, "name")}


def _relative(file: str, value: str) -> str | None:
    """None if it leaves the folder."""
    value = value.replace("\\", "/")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), value))
    return None if ":" in value or path.startswith("/") or path.split("/")[0] == ".." else path

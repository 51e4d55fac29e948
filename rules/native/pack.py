"""A pack and those that it imports, as one set of declarations in which each override has taken its place."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from rules.identity import IMPORTS
from rules.native import declarations
from rules.native.conditions import ConditionDecl, read_condition
from rules.native.dates import check_succession
from rules.native.declarations import EventDecl, FunctionDecl, OutputDecl, RefusalDecl, RuleDecl
from rules.native.over_time import OverTimeDecl
from rules.native.rule_files import RuleFiles
from rules.native.tables import Table
from rules.native.tags import Findings, Place, Tag
from rules.program import Files
from schemas.names import clipped
from schemas.structure import ImportInfo

_SHORTEST_HASH = len("sha256:") + 12
_INHERITED = ("timezone", "clock")

_Named = TypeVar("_Named", EventDecl, OutputDecl)


class Pack:
    def __init__(
        self, files: Files, findings: Findings, trail: tuple[str, ...] = (), called: "dict[str, Pack] | None" = None
    ) -> None:
        """A called program is a `Pack` too. `trail` then ends with its name, and `called` holds those read so far."""
        self.findings = findings
        self.conditions: dict[str, ConditionDecl] = {}
        self.condition_keys: dict[str, str] = {}
        """The name of a condition, by its name and by its id."""
        self.tables: dict[str, Table] = {}
        self.functions: dict[str, list[FunctionDecl]] = {}
        self.events: dict[str, EventDecl] = {}
        self.outputs: dict[str, OutputDecl] = {}
        self.rules: list[RuleDecl] = []
        self.refusals: list[RefusalDecl] = []
        self.programs: dict[str, Pack] = {}
        """By the name with which rules call each."""
        self.over_time: OverTimeDecl | None = None
        self.imports: list[ImportInfo] = []
        self.unreadable: list[str] = []
        self.settings: dict[str, str] = {}
        self._files = files
        self._called = {} if called is None else called
        self._merged: dict[str, tuple[ImportInfo, set[str]]] = {}
        """Each merged pack, and the names of all that it imports."""
        self._owners: dict[tuple[str, str], tuple[str, Place]] = {}
        """By kind and name, the pack that last declared it, and where."""
        self._is_whole = True

        own = RuleFiles(files, _folder(trail), findings)
        self.name, self.version, self.place = own.name, own.version, own.place
        self.hash = self._merge(own, trail or (own.name,), _folder(trail))
        self.timezone = self.settings.get("timezone", "UTC")
        self.server_clock = self.settings.get("clock") == "server"
        self.is_library = self.settings.get("library") == "true"
        self.checkable = not own.is_empty and self._is_whole and self._is_within_limits()
        if self.over_time:
            self.over_time.take_from(self)

    def _merge(self, own: RuleFiles, trail: tuple[str, ...], folder: str) -> str:
        """Add one pack, after those that it imports. Gives its hash."""
        self.unreadable += own.unreadable
        imported: set[str] = set()
        for tag in own.tags["import"]:
            if name := self._import(tag, trail):
                imported |= {name, *self._merged[name][1]}
        layer = _Layer(own, imported, self._owners)
        for tag in layer.new("program", "name"):
            self._call(tag, trail)
        self.settings = {name: self.settings[name] for name in _INHERITED if name in self.settings} | own.settings
        pack = own.name if own.name != self.name else ""

        for tag in own.tags["condition"]:
            self._add_condition(read_condition(tag), layer.replaces(tag, tag.text("name")))
        for kind in ("table", "constant"):
            for name, tags, overrides in layer.groups(kind, "name"):
                self._add_table(name, tags, overrides, folder)
        for name, tags, overrides in layer.groups("function", "name"):
            self._add_function(name, tags, self.functions[name] if overrides else [])
        self._add_each(layer, "event", self.events, lambda tag: declarations.read_event(tag, own.version))
        self._add_each(layer, "output", self.outputs, declarations.read_output)
        before = list(self.rules)
        overriding = {name for name, _, overrides in layer.groups("rule", "id") if overrides}
        for tag in own.tags["rule"]:
            replaced = [rule for rule in before if rule.id == tag.text("id")] if tag.text("id") in overriding else []
            version = f"{own.version}+{own.name}" if replaced else own.version
            self._add_rule(declarations.read_rule(tag, version, pack, replaced), {rule.pack for rule in replaced})
        self.refusals += map(declarations.read_refusal, own.tags["refuse"])
        for tag in own.tags["overTime"]:
            self.over_time = self.over_time or OverTimeDecl(tag.place)
            self.over_time.note(tag)

        digest = own.close()
        self._merged[own.name] = ImportInfo(own.name, own.version, digest), imported
        return digest

    def _import(self, tag: Tag, trail: tuple[str, ...]) -> str | None:
        name = self._wanted(tag, trail)
        if name and name not in self._merged:
            files = RuleFiles(self._files, _folder((name,)), self.findings)
            if files.name != name:
                self._give_up(tag, f"The pack there is named {files.name or 'nothing'}, not {name}.")
                return None
            self._merge(files, (*trail, name), _folder((name,)))
            self.imports.append(self._merged[name][0])
        if name:
            _check_pin(tag, self._merged[name][0])
        return name

    def _call(self, tag: Tag, trail: tuple[str, ...]) -> None:
        alias, name = tag.identifier(), self._wanted(tag, trail)
        if name is None:
            return
        if name not in self._called:
            self._called[name] = Pack(self._files, self.findings, (*trail, name), self._called)
        pack = self.programs[alias] = self._called[name]
        self.unreadable += pack.unreadable
        self.imports.append(ImportInfo(name, pack.version, pack.hash, alias))
        _check_pin(tag, self.imports[-1])
        if pack.name != name or pack.is_library or not pack.checkable:
            self._give_up(tag, f"The pack there is no sound program named {name}.")
        elif pack.server_clock or any(decl.source for decl in pack.conditions.values()):
            self._give_up(tag, f"{name} reads a source or the server's clock, so it cannot be called. Import it.")
        elif any(rule.access for rule in pack.rules) or any(c.condition.from_field for c in pack.conditions.values()):
            self._give_up(tag, f"{name} checks who is asking, so it cannot be called. Import it.")

    def _wanted(self, tag: Tag, trail: tuple[str, ...]) -> str | None:
        """The name of the pack that an import or a call asks for, if that can be had."""
        name = tag.text("pack", required=True)
        for attribute in ("version", "folder", "hash"):
            tag.text(attribute, required=attribute == "version")
        if name in trail:
            way = " -> ".join((*trail[trail.index(name) :], name))
            self._give_up(tag, f"These packs import each other: {way}.", "IMPORT_CYCLE")
            return None
        if not any(path.startswith(_folder((name,))) for path in self._files):
            self._give_up(tag, f'No pack named {clipped(name)} was found. Say where it is, with folder="...".')
            return None
        return name

    def _give_up(self, tag: Tag, message: str, code: str = "UNKNOWN_IMPORT") -> None:
        """Without the import, every name that it holds would be reported as unknown."""
        tag.fault(message, code)
        self._is_whole = False

    def _add_condition(self, decl: ConditionDecl, overrides: bool | None) -> None:
        name = decl.condition.name
        for key in filter(None, {name, decl.condition.id}):
            if key in self.condition_keys and (self.condition_keys[key] != name or key != name) and not overrides:
                other = self.conditions[self.condition_keys[key]].place
                self.findings.error(decl.place, "DUPLICATE_ID", f"The condition {key} is already declared at {other}.")
        if name and overrides is not None:
            self.conditions[name] = decl
            for key in filter(None, (name, decl.condition.id)):
                self.condition_keys.setdefault(key, name)

    def _add_table(self, name: str, tags: list[Tag], overrides: bool, folder: str) -> None:
        if not overrides and name in self.tables:
            tags[0].fault(f"{name} is already declared at {self.tables[name].place}.", "DUPLICATE_ID")
        table = self.tables[name] if overrides else Table(tags[0])
        self.tables.setdefault(name, table)
        if not table.is_constant:
            for extra in tags[1:]:
                extra.fault(f"The table {name} is already declared at {tags[0].place}.", "DUPLICATE_ID")
                Table(extra).add([extra], self._files, folder)
        table.add(tags if table.is_constant else tags[:1], self._files, folder)

    def _add_function(self, name: str, tags: list[Tag], replaced: list[FunctionDecl]) -> None:
        versions = [replace(declarations.read_function(tag), replaces=replaced) for tag in tags]
        if len(versions) > 1 and len({version.span[:2] for version in versions}) == 1:
            message = f"The function {name} is already declared at {versions[0].place}."
            self.findings.error(versions[1].place, "DUPLICATE_ID", message)
            del versions[1:]
        check_succession((each.span for each in versions), f"The function {name}", self.findings, gaps=bool(replaced))
        for version in versions:
            replaced = [replace(old, span=span) for old in replaced for span in old.span.without(version.span)]
        self.functions[name] = sorted(replaced + versions, key=lambda version: version.span)

    def _add_each(self, layer: "_Layer", kind: str, named: dict[str, _Named], read: Callable[[Tag], _Named]) -> None:
        for tag in layer.tags[kind]:
            decl = read(tag)
            if layer.replaces(tag, decl.name) is not None:
                named[decl.name] = decl

    def _add_rule(self, rule: RuleDecl, replaced_packs: set[str]) -> None:
        if replaced_packs:
            self.rules = [part for old in self.rules for part in _left_of(old, rule, replaced_packs)]
        self.rules.append(rule)

    def _is_within_limits(self) -> bool:
        """The checks compare these parts with each other, so their number bounds the time that a check takes."""
        events = {*self.events, *(name for rule in self.rules for name in (*rule.events, *rule.triggers))}
        rules = [*self.rules, *(event.review for event in self.events.values() if event.review)]
        counts = {
            "rules": (len(self.rules) + len(self.refusals), 2000),
            "events": (len(events), 500),
            "conditions": (len(self.conditions), 2000),
            "outputs": (len(self.outputs), 2000),
            "links between rules and events": (sum(len([*r.depends, *r.events, *r.triggers]) for r in rules), 10_000),
            "exceptions to one rule": (max((len(rule.exceptions) for rule in rules), default=0), 20),
        }
        past = [f"{most:,} {what}" for what, (count, most) in counts.items() if count > most]
        if past:
            self.findings.error(self.place, "LIMIT_EXCEEDED", f"The pack is past the limit of {' and '.join(past)}.")
        return not past


class _Layer:
    """One pack's elements, held against what the packs before it have declared."""

    def __init__(self, own: RuleFiles, imported: set[str], owners: dict[tuple[str, str], tuple[str, Place]]) -> None:
        self.tags = own.tags
        self._name = own.name
        self._imported = imported
        self._owners = owners

    def replaces(self, tag: Tag, name: str) -> bool | None:
        """Whether the element rightly overrides an imported one. `None`, with a finding, if its name is taken."""
        kind, overrides = tag.name, tag.flag("overrides")
        owner, place = self._owners.get((kind, name), (None, None))
        if owner is not None and not (overrides and owner in self._imported):
            fix = ' To replace it, add overrides="true".' if owner in self._imported else ""
            tag.fault(f"The {kind} {name} is already declared at {place}.{fix}", "DUPLICATE_ID")
            return None
        if overrides and owner is None:
            hint = tag.findings.hint(name, [known for each, known in self._owners if each == kind])
            tag.fault(f"No imported pack has a {kind} {name} to override.{hint}", "UNKNOWN_REFERENCE")
        self._owners[kind, name] = self._name, tag.place
        return owner is not None

    def new(self, kind: str, attribute: str) -> Iterator[Tag]:
        return (tag for tag in self.tags[kind] if self.replaces(tag, tag.text(attribute)) is not None)

    def groups(self, kind: str, attribute: str) -> Iterator[tuple[str, list[Tag], bool]]:
        """The versions of each name, and whether they override."""
        groups: dict[str, list[Tag]] = {}
        for tag in self.tags[kind]:
            groups.setdefault(tag.text(attribute), []).append(tag)
        for name, tags in groups.items():
            overrides = bool(self.replaces(tags[0], name))
            for tag in tags:
                if tag.flag("overrides") != tags[0].flag("overrides"):
                    tag.fault(f'Each version of {name} needs overrides="true", or none does.')
                if overrides and not tag.text("citation"):
                    tag.fault(f"The override of {name} needs a citation of its own.", "MISSING_FIELD")
            yield name, tags, overrides


def _folder(trail: tuple[str, ...]) -> str:
    return f"{IMPORTS}{trail[-1]}/" if trail else ""


def _left_of(old: RuleDecl, new: RuleDecl, replaced_packs: set[str]) -> list[RuleDecl]:
    if old.id != new.id or old.pack not in replaced_packs:
        return [old]
    spans = old.span.without(new.span)
    return [replace(old, span=span, resumed=old.resumed or at > 0) for at, span in enumerate(spans)]


def _check_pin(tag: Tag, found: ImportInfo) -> None:
    """The imported pack's own hash is what counts towards the importer's, and not how it was found or pinned."""
    version, pinned = tag.text("version"), tag.values.pop("hash", "")
    tag.values.pop("folder", None)
    tag.values["hash"] = found.hash
    pin = f'hash="{found.hash[: _SHORTEST_HASH + 4]}"'
    if version and version != found.version:
        message = f"{found.name} is now version {found.version}, not {clipped(version)}. Review what changed in it, "
        tag.fault(f'{message}and then write version="{found.version}" {pin}.', "IMPORT_CHANGED")
    elif not pinned:
        message = f"A change to {found.name} would pass unseen. Pin it with {pin}."
        tag.findings.warn(tag.place, "IMPORT_NOT_PINNED", message)
    elif len(pinned) < _SHORTEST_HASH or not found.hash.startswith(pinned):
        message = f"{found.name} has changed since it was pinned. Review what changed in it, and then write {pin}."
        tag.fault(message, "IMPORT_CHANGED")

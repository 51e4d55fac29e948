"""Reads a pack's XML files into declarations, which are not yet checked against each other."""

import re
from typing import TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct

from rules import xml
from rules.identity import is_rule_file
from rules.native.conditions import TYPES, ConditionDecl, SourceDecl, read_condition, read_currency, read_params
from rules.native.dates import Span
from rules.native.tables import Table, read_table
from rules.native.tags import Code, Findings, Place, Tag
from rules.program import Files, Finding
from rules.values.names import clipped

DEFAULT_BUDGET_MS = 2000
_SECTIONS = ("condition", "event", "function", "output", "rule", "table")
_SETTINGS = ("name", "version", "title", "description", "timezone", "clock")

_T = TypeVar("_T")


class Ref(Struct, frozen=True):
    name: str
    place: Place


class Param(Struct, frozen=True):
    name: str
    kind: str
    currency: str
    of: str
    """For a RECORD or a LIST, the condition whose shape it has."""


class FunctionDecl(Struct, frozen=True):
    name: str
    place: Place
    params: list[Param]
    body: Code | None


class ExceptionDecl(Struct, frozen=True):
    place: Place
    description: str
    citation: str
    when: Code | None
    action: Code | None


class RuleDecl(Struct, frozen=True, eq=False):
    id: str
    version: str
    span: Span
    events: list[str]
    name: str = ""
    description: str = ""
    citation: str = ""
    priority: int = 0
    triggers: list[str] = []
    conditions: list[Ref] = []
    depends: list[Ref] = []
    when: Code | None = None
    exceptions: list[ExceptionDecl] = []
    action: Code | None = None
    when_skipped: Code | None = None

    @property
    def key(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def place(self) -> Place:
        return self.span.place


class EventDecl(Struct, frozen=True, eq=False):
    name: str
    place: Place
    description: str = ""
    entry: bool = False
    required: bool = False
    final: bool = False
    conditions: list[Ref] = []
    budget_ms: int | None = None
    on_failure: str = "dead-letter"
    legacy: SourceDecl | None = None
    on_legacy_failure: str = "dead-letter"
    review: RuleDecl | None = None
    """Checked as a rule that runs last in the event and has only a `when`. Its description is the reason."""


class OutputDecl(Struct, frozen=True):
    name: str
    place: Place
    description: str
    rule: str
    result: str
    required: bool
    outcome: bool


class Pack:
    """All the files of a pack, as one."""

    def __init__(self, files: Files, findings: Findings) -> None:
        self.findings = findings
        self.unreadable: list[str] = []
        roots = [root for path in sorted(files) if is_rule_file(path) and (root := self._root(path, files[path]))]
        self.place = roots[0].place if roots else Place(min(files, default="."), 1)
        self.settings = self._settings(roots)
        self.name, self.version = self.settings.get("name", ""), self.settings.get("version", "")
        self.timezone = self.settings.get("timezone", "UTC")
        self.server_clock = self.settings.get("clock") == "server"

        tags = {name: [tag for root in roots for tag in root.all(name)] for name in _SECTIONS}
        self.conditions: dict[str, ConditionDecl] = {}
        self.condition_keys: dict[str, str] = {}
        """The name of a condition, by its name and by its id."""
        for tag in tags["condition"]:
            self._add_condition(read_condition(tag))
        self.tables = self._unique([read_table(tag) for tag in tags["table"]], "table")
        self.functions = self._unique([_function(tag) for tag in tags["function"]], "function")
        self.events = self._unique([_event(tag, self.version) for tag in tags["event"]], "event")
        self.outputs = self._unique([_output(tag) for tag in tags["output"]], "output")
        self.rules = [_rule(tag, self.version) for tag in tags["rule"]]
        self.checkable = bool(roots) and self._is_within_limits()
        for root in roots:
            root.close()
        self.meaning = [f"{name}={value}" for name, value in sorted(self.settings.items())]
        self.meaning += [part for name in _SECTIONS for tag in tags[name] for part in tag.meaning()]

    def _root(self, path: str, data: bytes) -> Tag | None:
        root = xml.parse(path, data)
        if isinstance(root, Finding):
            self.findings.errors.add(root)
        elif root.tag == "ruleSet":
            return Tag(root, path, self.findings)
        else:
            message = f"The root element is <{clipped(root.tag)}>, but a rule file's is <ruleSet>."
            Tag(root, path, self.findings).fault(message, "UNKNOWN_ELEMENT")
        self.unreadable.append(path)
        return None

    def _is_within_limits(self) -> bool:
        """The checks compare these parts with each other, so their number bounds the time that a check takes."""
        events = {*self.events, *(name for rule in self.rules for name in (*rule.events, *rule.triggers))}
        rules = [*self.rules, *(event.review for event in self.events.values() if event.review)]
        counts = {
            "rules": (len(self.rules), 2000),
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

    def _settings(self, roots: list[Tag]) -> dict[str, str]:
        """Any file may give a setting, and those that do must agree."""
        settings: dict[str, str] = {}
        for root in roots:
            for name in _SETTINGS:
                value = root.text(name)
                if value and settings.setdefault(name, value) != value:
                    root.fault(f'{name} is "{clipped(value)}" here, but "{clipped(settings[name])}" in another file.')
                elif value and (problem := _setting_problem(name, value)):
                    root.fault(f'{name} is "{clipped(value)}", but must be {problem}.')
                    if name == "timezone":
                        del settings[name]
        if not (roots or self.unreadable):
            self.findings.error(self.place, "NO_RULES", "The pack has no .xml rule file.")
        for name in ("name", "version"):
            if roots and not self.unreadable and name not in settings:
                self.findings.error(self.place, "MISSING_FIELD", f"<ruleSet> needs {name}, in at least one file.")
        return settings

    def _add_condition(self, decl: ConditionDecl) -> None:
        name = decl.condition.name
        for key in filter(None, {name, decl.condition.id}):
            if key in self.condition_keys:
                other = self.conditions[self.condition_keys[key]].place
                self.findings.error(decl.place, "DUPLICATE_ID", f"The condition {key} is already declared at {other}.")
        if name:
            self.conditions.setdefault(name, decl)
            for key in filter(None, (name, decl.condition.id)):
                self.condition_keys.setdefault(key, name)

    def _unique(self, decls: list[_T], what: str) -> dict[str, _T]:
        named: dict[str, _T] = {}
        for decl in decls:
            assert isinstance(decl, Table | FunctionDecl | EventDecl | OutputDecl)
            first = named.setdefault(decl.name, decl)
            if first is not decl:
                message = f"The {what} {decl.name} is already declared at {first.place}."  # type: ignore[attr-defined]
                self.findings.error(decl.place, "DUPLICATE_ID", message)
        return named


def _setting_problem(name: str, value: str) -> str:
    if name == "clock" and value not in ("server", "request"):
        return "server or request"
    if name in ("name", "version") and not re.fullmatch(r"\w[\w.+ -]{0,127}", value):
        return "at most 128 letters, digits, spaces and the marks . _ + -"
    if name == "timezone":
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            return "the name of a time zone, such as America/New_York"
    return ""


def _refs(tag: Tag, element: str, attribute: str) -> list[Ref]:
    return [Ref(name, each.place) for each in tag.all(element) if (name := each.text(attribute, required=True))]


def _names(tag: Tag, name: str, required: bool = False) -> list[str]:
    return list(dict.fromkeys(tag.text(name, required=required).replace(",", " ").split()))


def _function(tag: Tag) -> FunctionDecl:
    params = []
    for each in tag.all("param"):
        name, kind = each.identifier(), each.choice("type", TYPES) or "FAULTY"
        currency = read_currency(each) if kind == "AMOUNT" else ""
        params.append(Param(name, kind, currency, each.text("of", required=True) if kind in ("RECORD", "LIST") else ""))
    if len({param.name for param in params}) < len(params):
        tag.fault("Two parameters have the same name.", "DUPLICATE_ID")
    tag.text("description")
    tag.text("citation")
    return FunctionDecl(tag.identifier(), tag.place, params, tag.code("body", required=True))


def _rule(tag: Tag, version: str) -> RuleDecl:
    exceptions = [
        ExceptionDecl(
            each.place,
            each.text("description"),
            each.text("citation"),
            each.code("when", required=True),
            each.code("action"),
        )
        for each in tag.all("exception")
    ]
    triggers = _names(tag, "eventTrigger")
    rule = RuleDecl(
        id=tag.text("id", required=True),
        version=tag.text("version") or version,
        span=Span(*tag.span(), tag.place),
        events=_names(tag, "appliesToEvent", required=True),
        name=tag.text("name"),
        description=tag.text("description"),
        citation=tag.text("citation"),
        priority=tag.integer("priority", -(10**9), 10**9) or 0,
        triggers=triggers,
        conditions=_refs(tag, "conditionRef", "id"),
        depends=_refs(tag, "dependsOn", "rule"),
        when=tag.code("when"),
        exceptions=exceptions,
        action=tag.code("action", required=not triggers),
        when_skipped=tag.code("whenSkipped"),
    )
    if rule.id and not re.fullmatch(r"[\w.:/()-]{1,128}", rule.id):
        tag.fault(f'"{clipped(rule.id)}" cannot be an id. Use at most 128 letters, digits and the marks - _ . : / ( ).')
    if rule.action and not rule.citation:
        tag.findings.warn(tag.place, "NO_CITATION", f"The rule {rule.id} cites no authority. Add a citation.")
    return rule


def _event(tag: Tag, version: str) -> EventDecl:
    name = tag.text("name", required=True)
    policy = tag.choice("onFailure", ("skip", "legacy", "review", "dead-letter"), "dead-letter")
    legacy, review = tag.one("legacy"), tag.one("review")
    if (policy == "legacy") != (legacy is not None):
        tag.fault('onFailure="legacy" and <legacy source="..."> go together.', "MISSING_FIELD")
    return EventDecl(
        name,
        tag.place,
        description=tag.text("description"),
        entry=tag.flag("entry"),
        required=tag.flag("required"),
        final=tag.flag("final"),
        conditions=_refs(tag, "conditionRef", "id"),
        budget_ms=tag.integer("budgetMs", 1, 60_000),
        on_failure=policy,
        legacy=SourceDecl(legacy.text("source", required=True), read_params(legacy)) if legacy else None,
        on_legacy_failure=legacy.choice("onFailure", ("review", "dead-letter"), "dead-letter") if legacy else "",
        review=_review(review, name, version) if review else None,
    )


def _review(tag: Tag, event: str, version: str) -> RuleDecl:
    return RuleDecl(
        id=tag.text("id") or f"{event}-REVIEW",
        version=version,
        span=Span(*tag.span(), tag.place),
        events=[event],
        description=tag.text(required=True),
        citation=tag.text("citation"),
        depends=_refs(tag, "dependsOn", "rule"),
        when=tag.code("when"),
    )


def _output(tag: Tag) -> OutputDecl:
    name, description = tag.identifier(), tag.text("description")
    if tag.flag("outcome"):
        return OutputDecl(name, tag.place, description, "", "", required=False, outcome=True)
    result = tag.text("result") or name
    return OutputDecl(name, tag.place, description, tag.text("rule"), result, tag.flag("required"), outcome=False)

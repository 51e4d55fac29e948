"""What a pack's XML declares, element by element, before the declarations are checked against each other."""

import re
from datetime import date

from msgspec import Struct

from rules.native.conditions import TYPES, SourceDecl, read_currency, read_params
from rules.native.dates import Span
from rules.native.tags import Code, Place, Tag
from schemas.names import clipped

DEFAULT_BUDGET_MS = 2000
_FOR = re.compile(r"([^\W\d]\w*) in ([^\W\d]\w*)")


class Ref(Struct, frozen=True):
    name: str
    place: Place


class Param(Struct, frozen=True):
    name: str
    kind: str
    currency: str
    of: str
    """For a RECORD or a LIST, the condition whose shape it has, or the path of a field in one."""
    optional: bool


class ForEach(Struct, frozen=True):
    name: str
    people: str

    def __str__(self) -> str:
        return f"{self.name} in {self.people}"


class FunctionDecl(Struct, frozen=True, eq=False):
    name: str
    span: Span
    params: list[Param]
    body: Code | None
    citation: str
    replaces: "list[FunctionDecl]" = []
    """The imported versions that it overrides. In its body, its own name means those."""

    @property
    def place(self) -> Place:
        return self.span.place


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
    each: ForEach | None = None
    discloses: list[str] = []
    shows: list[str] = []
    restricted: bool = False
    access: bool = False
    pack: str = ""
    """The imported pack that holds it."""
    overrides: str = ""
    """The citation of the imported rule that it replaces."""
    resumed: bool = False
    """It is the part of an imported version that follows the days of an override."""

    @property
    def key(self) -> str:
        return f"{self.id}@{self.version}/{self.span.first}" if self.resumed else f"{self.id}@{self.version}"

    @property
    def place(self) -> Place:
        return self.span.place


class EventDecl(Struct, frozen=True, eq=False):
    name: str
    place: Place
    description: str = ""
    entry: bool = False
    default: bool = False
    required: bool = False
    final: bool = False
    conditions: list[Ref] = []
    budget_ms: int | None = None
    on_failure: str = "dead-letter"
    legacy: SourceDecl | None = None
    on_legacy_failure: str = "dead-letter"
    review: RuleDecl | None = None
    """Checked as a rule that runs last in the event and has only a `when`. Its description is the reason."""
    review_shows_outputs: bool = False


class RefusalDecl(Struct, frozen=True):
    rule: RuleDecl
    """Checked as a rule that has only a `when`. Its description is the message."""
    fact: str


class OutputDecl(Struct, frozen=True):
    name: str
    place: Place
    description: str
    rule: str
    result: str
    required: bool
    outcome: bool
    restricted: bool = False


def _refs(tag: Tag, element: str, attribute: str) -> list[Ref]:
    return [Ref(name, each.place) for each in tag.all(element) if (name := each.text(attribute, required=True))]


def _names(tag: Tag, name: str, required: bool = False) -> list[str]:
    return list(dict.fromkeys(tag.text(name, required=required).replace(",", " ").split()))


def _for(tag: Tag) -> ForEach | None:
    text = tag.text("for")
    if found := _FOR.fullmatch(text):
        return ForEach(found[1], found[2])
    if text:
        tag.fault(f'for is "{clipped(text)}", but must be a name and a list, such as "m in members".')
    return None


def read_function(tag: Tag) -> FunctionDecl:
    params = []
    for each in tag.all("param"):
        name, kind = each.identifier(), each.choice("type", TYPES) or "FAULTY"
        currency = read_currency(each) if kind == "AMOUNT" else ""
        of = each.text("of", required=True) if kind in ("RECORD", "LIST") else ""
        params.append(Param(name, kind, currency, of, each.flag("optional")))
    if len({param.name for param in params}) < len(params):
        tag.fault("Two parameters have the same name.", "DUPLICATE_ID")
    tag.text("description")
    span = Span(*tag.span(), tag.place)
    return FunctionDecl(tag.identifier(), span, params, tag.code("body", required=True), tag.text("citation"))


def read_rule(tag: Tag, version: str, pack: str, replaced: list[RuleDecl]) -> RuleDecl:
    """An override keeps the days, the name and the place in the order of the rule that it replaces, unless it says."""
    base = replaced[-1] if replaced else RuleDecl("", "", Span(date.min, date.max, tag.place), [])
    first = min((each.span.first for each in replaced), default=date.min)
    last = max((each.span.last for each in replaced), default=date.max)
    priority = tag.integer("priority", -(10**9), 10**9)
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
    triggers = _names(tag, "eventTrigger") or base.triggers
    rule = RuleDecl(
        id=tag.text("id", required=True),
        version=tag.text("version") or version,
        span=Span(*tag.span(first, last), tag.place),
        events=_names(tag, "appliesToEvent", required=not replaced) or base.events,
        name=tag.text("name") or base.name,
        description=tag.text("description"),
        citation=tag.text("citation"),
        priority=base.priority if priority is None else priority,
        triggers=triggers,
        conditions=_refs(tag, "conditionRef", "id"),
        depends=_refs(tag, "dependsOn", "rule"),
        when=tag.code("when"),
        exceptions=exceptions,
        action=tag.code("action", required=not triggers),
        when_skipped=tag.code("whenSkipped"),
        each=_for(tag),
        discloses=_names(tag, "discloses"),
        shows=_names(tag, "shows"),
        restricted=tag.flag("restricted"),
        access=tag.flag("access") or base.access,
        pack=pack,
        overrides=base.citation,
    )
    if rule.each and triggers:
        tag.fault("A rule that runs for each person cannot trigger an event. Give the trigger a rule of its own.")
    if rule.access and (rule.each or rule.depends or rule.when_skipped):
        tag.fault("An access rule runs first and is never skipped, so it cannot have for, dependsOn or whenSkipped.")
    if rule.id and not re.fullmatch(r"[\w.:/()-]{1,128}", rule.id):
        tag.fault(f'"{clipped(rule.id)}" cannot be an id. Use at most 128 letters, digits and the marks - _ . : / ( ).')
    if rule.action and not rule.citation:
        tag.findings.warn(tag.place, "NO_CITATION", f"The rule {rule.id} cites no authority. Add a citation.")
    return rule


def read_event(tag: Tag, version: str) -> EventDecl:
    name = tag.text("name", required=True)
    policy = tag.choice("onFailure", ("skip", "legacy", "review", "dead-letter"), "dead-letter")
    legacy, review = tag.one("legacy"), tag.one("review")
    if (policy == "legacy") != (legacy is not None):
        tag.fault('onFailure="legacy" and <legacy source="..."> go together.', "MISSING_FIELD")
    if tag.flag("default") and not tag.flag("entry"):
        tag.fault('Only an entry event can be the default. Add entry="true".')
    return EventDecl(
        name,
        tag.place,
        description=tag.text("description"),
        entry=tag.flag("entry"),
        default=tag.flag("default"),
        required=tag.flag("required"),
        final=tag.flag("final"),
        conditions=_refs(tag, "conditionRef", "id"),
        budget_ms=tag.integer("budgetMs", 1, 60_000),
        on_failure=policy,
        legacy=SourceDecl(legacy.text("source", required=True), read_params(legacy)) if legacy else None,
        on_legacy_failure=legacy.choice("onFailure", ("review", "dead-letter"), "dead-letter") if legacy else "",
        review=_review(review, name, version) if review else None,
        review_shows_outputs=review is not None and review.flag("showOutputs"),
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


def read_refusal(tag: Tag) -> RefusalDecl:
    fact, span, message = tag.text("fact", required=True), Span(*tag.span(), tag.place), tag.text(required=True)
    when = tag.code("when", required=True)
    return RefusalDecl(
        RuleDecl(f"The test of {fact}", "", span, [], description=message, when=when, each=_for(tag)), fact
    )


def read_output(tag: Tag) -> OutputDecl:
    name, description = tag.identifier(), tag.text("description")
    if tag.flag("outcome"):
        return OutputDecl(name, tag.place, description, "", "", required=False, outcome=True)
    result = tag.text("result") or name
    rule, required = tag.text("rule"), tag.flag("required")
    return OutputDecl(name, tag.place, description, rule, result, required, False, tag.flag("restricted"))

"""The shape of a rule set, in either dialect. It is stored once per hash; a trace holds only values."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

FactType = Literal["ENUM", "AMOUNT", "INTEGER", "DECIMAL", "BOOLEAN", "DATE", "DATETIME", "STRING", "RECORD", "LIST"]

FIRST_IS_DEFAULT = ".first-event-is-default"
"""Among the files of a stored rule set, says that it was published before a pack had to mark its default event."""


class Condition(Struct, frozen=True, omit_defaults=True):
    """A fact that rules may read, or a field or item of one."""

    name: str
    type: FactType
    id: str = ""
    description: str = ""
    values: tuple[str, ...] = ()
    multiple: bool = False
    """An ENUM of which several values may be chosen."""
    ignore_case: bool = False
    currency: str = "USD"
    scale: int | None = None
    """The most decimal places allowed. An AMOUNT has 2 unless it says otherwise."""
    minimum: str | None = None
    """Inclusive: of the value for numbers and dates, of the length for a STRING or a LIST."""
    maximum: str | None = None
    pattern: str | None = None
    """An RE2 pattern that the whole of a STRING must match."""
    example: str | None = None
    fields: tuple["Condition", ...] = ()
    item: "Condition | None" = None
    sensitive: bool = False
    source: str | None = None
    """The gateway source that supplies it. What a caller says of it is then only a claim."""
    key: str = ""
    """Of a LIST of records, the field that is each item's id."""
    refers_to: str = ""
    """Of a STRING, the list in which it must be an id."""
    acyclic: bool = False
    """Following this reference from item to item never leads back to the first."""
    optional: bool = False
    """The text `none` says that there is no such value, which differs from not knowing it."""
    absent: str | None = None
    """The value for which the fact stands when a request leaves it out, as the pack writes it."""
    restricted: bool = False
    """Of an output or a part of one: the caller gets it, but it rests on a sensitive fact."""
    from_field: str = ""
    """The field of the request that supplies it. It is never among the request's facts."""


class RuleInfo(Struct, frozen=True, omit_defaults=True):
    """One version of one rule, or one attribute of a CER class."""

    id: str
    version: str
    name: str = ""
    description: str = ""
    citation: str = ""
    event: str = ""
    triggers: tuple[str, ...] = ()
    priority: int | None = None
    effective: str | None = None
    end: str | None = None
    inputs: tuple[str, ...] = ()
    """What it reads: names of facts, and `RULE-ID.result` for the results of other rules."""
    formulas: dict[str, str] = {}
    """The expression of each result, in order."""
    exceptions: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    """The results that are computed from a sensitive fact."""
    file: str = ""
    line: int = 0
    when: str = ""
    """The test that must hold for the rule to apply at all."""
    other_events: tuple[str, ...] = ()
    """Events besides `event` to which it applies, each on the way from another entry."""
    each: str = ""
    """For a rule that runs for each person, its `for`, such as `m in members`."""
    pack: str = ""
    """The imported pack that holds it, if it is not the rule set's own."""
    overrides: str = ""
    """The citation of the imported rule that it replaces."""
    revealing: bool = False
    """That it ran, was excepted or was a reason may itself tell of a sensitive fact."""
    access: bool = False
    """It says whether the subject may see the record at all, and so runs before every other."""


class EventInfo(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str = ""
    entry: bool = False
    required: bool = False
    conditions: tuple[str, ...] = ()
    next: tuple[str, ...] = ()
    budget_ms: int | None = None
    on_failure: str | None = None
    review: str | None = None


class TableInfo(Struct, frozen=True, omit_defaults=True):
    """A dated table, as text for people to read."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    citation: str = ""


class ImportInfo(Struct, frozen=True, omit_defaults=True):
    """Another pack, whose source is stored with this one under `.imports/<name>/`."""

    name: str
    version: str
    hash: str
    called_as: str = ""
    """The name by which rules call it, where it is a program of its own and not merged into this one."""


class OverTimeInfo(Struct, frozen=True, omit_defaults=True):
    """What a pack adds for a request with a period. Its rules and functions are listed with all the others."""

    pays: str
    """The output that is a month's amount."""
    conditions: tuple[Condition, ...] = ()
    outputs: tuple[Condition, ...] = ()
    events: tuple[EventInfo, ...] = ()


class Structure(Struct, frozen=True, omit_defaults=True):
    name: str
    version: str
    dialect: Literal["condition-event-rule", "cer"]
    title: str = ""
    description: str = ""
    """The policy in plain words."""
    timezone: str = "UTC"
    server_clock: bool = False
    conditions: tuple[Condition, ...] = ()
    outputs: tuple[Condition, ...] = ()
    events: tuple[EventInfo, ...] = ()
    rules: dict[str, RuleInfo] = {}
    """By the key that a `Step` gives."""
    tables: tuple[TableInfo, ...] = ()
    functions: dict[str, str] = {}
    """Each pack-defined function's signature and body."""
    imports: tuple[ImportInfo, ...] = ()
    """Direct and indirect. Each comes after those that it imports."""
    refusals: tuple[str, ...] = ()
    """Each `<refuse>`, as text for people to read."""
    last_day: str | None = None
    """The last day for which there are rules and figures, if they end."""
    needs_event: bool = False
    """It has several entry events and no default. Otherwise the first of `events` is the default."""
    over_time: OverTimeInfo | None = None

    def with_over_time(self) -> "Structure":
        """With the facts, outputs and events of a period among the others, once."""
        if (more := self.over_time) is None or (more.events and more.events[0] in self.events):
            return self
        conditions, outputs = self.conditions + more.conditions, self.outputs + more.outputs
        return replace(self, conditions=conditions, outputs=outputs, events=self.events + more.events)

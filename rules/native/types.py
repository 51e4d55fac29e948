"""The types of expressions."""

from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from rules.values import plain_reader
from schemas.structure import Condition, FactType

PROGRAM = "()"
"""Ends the `origin` of a called program's result."""
PERSON = "[]"
"""Stands for a person's id in an `origin`, as in `members[].income`."""


class Type(Struct, frozen=True):
    """At run time an INTEGER is an `int`, an AMOUNT or a DECIMAL a `Decimal`, and a person their id."""

    kind: str
    unit: str = ""
    """The currency of an AMOUNT; `days` or `seconds` for an INTEGER that counts them."""
    values: tuple[str, ...] = ()
    """Of an ENUM, where they are known. Quoted text is an ENUM of one value."""
    fields: tuple[tuple[str, "Type"], ...] = ()
    item: "Type | None" = None
    origin: str = ""
    """The fact or table of which this RECORD is part, for naming a missing field. Empty if a rule built it."""
    sensitive: bool = False
    ratio: bool = False
    """The exact, unrounded result of a division."""
    people: str = ""
    """Of a STRING, the list in which it is an id."""
    optional: bool = False
    """The value may be `NONE`."""
    unlimited: bool = False
    """The value may be `NO_LIMIT`."""
    plain: bool = False
    """Of a RECORD: it holds its fields as plain JSON, and each is typed when it is read."""
    absent: Any = None
    """Of a fact or a field, the plain value for which its absence stands."""
    choices: bool = False
    """Of a LIST: it is a fact's choices, and so no longer than the ENUM."""
    any_text: bool = False
    """Of an ENUM that was passed as a STRING: another caller may pass other values, so a test of them is no fault."""

    @property
    def is_number(self) -> bool:
        return self.kind in ("INTEGER", "DECIMAL", "AMOUNT")

    @property
    def is_text(self) -> bool:
        return self.kind in ("ENUM", "STRING")

    @property
    def parts(self) -> list["Type"]:
        """This type and all those inside it."""
        inner = [self.item] if self.item else [field for _, field in self.fields]
        return [self, *(part for each in inner for part in each.parts)]

    @property
    def holds_sensitive(self) -> bool:
        return any(part.sensitive for part in self.parts)

    @property
    def holds_list(self) -> bool:
        return self.item is not None or any(field.holds_list for _, field in self.fields)

    @property
    def may_be_partial(self) -> bool:
        """It holds a record that a rule or a program made, any field of which may be unknown."""
        return any(part.kind == "RECORD" and (not part.origin or PROGRAM in part.origin) for part in self.parts)

    def __str__(self) -> str:
        if self.item:
            return f"LIST of {self.item}"
        if self.kind == "RECORD":
            return f"RECORD of {self.origin.replace(PERSON, '') or ', '.join(name for name, _ in self.fields)}"
        name = f"one of {self.people}" if self.people else f"{self.kind} in {self.unit}" if self.unit else self.kind
        return f"optional {name}" if self.optional and self.kind != "NONE" else name


BOOLEAN = Type("BOOLEAN")
INTEGER = Type("INTEGER")
DECIMAL = Type("DECIMAL")
DATE = Type("DATE")
DATETIME = Type("DATETIME")
STRING = Type("STRING")
DAYS = Type("INTEGER", "days")
SECONDS = Type("INTEGER", "seconds")
ONLY_NONE = Type("NONE", optional=True)
NO_ITEM = Type("NOTHING")
"""Of the items of `[]`."""
FAULTY = Type("FAULTY")
"""Of an expression whose fault is already reported."""


def type_of(condition: Condition, origin: str = "") -> Type:
    """A list with ids is a list of people, whose fields `person_of` gives."""
    origin = origin or condition.name
    kind = condition.type
    if condition.multiple:
        type_ = Type("LIST", item=Type("ENUM", values=condition.values), choices=True)
    elif kind == "RECORD":
        fields = tuple((field.name, type_of(field, f"{origin}.{field.name}")) for field in condition.fields)
        type_ = Type(kind, fields=fields, origin=origin, plain=True)
    elif condition.item:
        item = Type("STRING", people=condition.name) if condition.key else type_of(condition.item, origin)
        type_ = Type(kind, item=item)
    else:
        unit = condition.currency if kind == "AMOUNT" else ""
        type_ = Type(kind, unit, condition.values, people=condition.refers_to, optional=condition.optional)
    absent = None if condition.absent is None else plain_reader(condition)(condition.absent, "", [])
    return replace(type_, sensitive=condition.sensitive, absent=absent)


def person_of(condition: Condition) -> Type:
    """The record of each item of a list with ids."""
    assert condition.item
    record = type_of(condition.item, condition.name + PERSON)
    return replace(record, sensitive=record.sensitive or condition.sensitive)


def condition_of(name: str, type_: Type, description: str = "", sensitive: bool = False) -> Condition:
    """The description of a result's values, which may have any number of decimal places."""
    item = type_.item
    return Condition(
        name,
        cast(FactType, "STRING" if type_.kind in ("NONE", "NOTHING") else type_.kind),
        description=description,
        values=type_.values,
        currency=type_.unit if type_.kind == "AMOUNT" else "USD",
        fields=tuple(condition_of(*field) for field in type_.fields),
        item=condition_of(name, item) if item else None,
        sensitive=sensitive,
        key="id" if item and not item.origin and dict(item.fields).get("id", STRING).people else "",
        optional=type_.optional,
        restricted=type_.holds_sensitive and not sensitive,
    )


def disclosed(type_: Type) -> Type:
    fields = tuple((name, disclosed(field)) for name, field in type_.fields)
    return replace(type_, sensitive=False, fields=fields, item=type_.item and disclosed(type_.item))


def common(first: Type, second: Type) -> Type | None:
    """The type that holds the values of both, if there is one. A plain number takes the unit of the other side."""
    if first.kind in ("NONE", "NOTHING") and second.kind != "NOTHING":
        both: Type | None = second
    else:
        both = first if second.kind in ("NONE", "NOTHING") else _common(first, second)
    optional, unlimited = first.optional or second.optional, first.unlimited or second.unlimited
    if both is None or (both.optional, both.unlimited) == (optional, unlimited):
        return both
    return replace(both, optional=optional, unlimited=unlimited)


def _common(first: Type, second: Type) -> Type | None:
    if first.is_number and second.is_number:
        if first.unit and second.unit and first.unit != second.unit:
            return None
        kinds = (first.kind, second.kind)
        kind = "AMOUNT" if "AMOUNT" in kinds else "DECIMAL" if "DECIMAL" in kinds else "INTEGER"
        return Type(kind, first.unit or second.unit)
    if first.is_text and second.is_text:
        if not (first.values and second.values):
            return Type("STRING", people=first.people) if first.people == second.people else STRING
        return Type(
            "ENUM",
            values=tuple(dict.fromkeys(first.values + second.values)),
            any_text=first.any_text or second.any_text,
        )
    if first.kind != second.kind:
        return None
    if first.item and second.item and first != second:
        item = _part(first.item, second.item)
        if item is None or item.kind == "LIST":
            return None
        mixed = first.item.is_number and second.item.is_number and first.item.kind != second.item.kind
        return None if mixed else Type("LIST", item=item)
    return first if first.kind != "RECORD" or first == second else _common_record(first, second)


def _part(first: Type, second: Type) -> Type | None:
    both = common(first, second)
    return both and replace(both, sensitive=first.sensitive or second.sensitive)


def _common_record(first: Type, second: Type) -> Type | None:
    """Records that rules build need the same fields. Programs' results keep each field on whose type they agree."""
    ours, theirs = dict(first.fields), dict(second.fields)
    fields = {name: _part(ours.get(name, field), field) for name, field in (ours | theirs).items()}
    agreed = tuple((name, field) for name, field in fields.items() if field)
    if PROGRAM in first.origin and PROGRAM in second.origin:
        return replace(first, fields=agreed)
    alike = first.origin == second.origin and len(agreed) == len(fields) == len(ours) == len(theirs)
    return replace(first, fields=agreed) if alike else None

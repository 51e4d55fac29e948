"""The types of expressions, and the one JSON spelling of each type's values."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from rules.values import plain
from schemas.structure import Condition, FactType


class Type(Struct, frozen=True):
    """An INTEGER is always an `int` at run time, and an AMOUNT or a DECIMAL always a `Decimal`."""

    kind: str
    unit: str = ""
    """The currency of an AMOUNT; `days` or `seconds` for an INTEGER that counts them."""
    values: tuple[str, ...] = ()
    """Of an ENUM, where they are known. Quoted text is an ENUM of one value."""
    fields: tuple[tuple[str, "Type"], ...] = ()
    item: "Type | None" = None
    origin: str = ""
    """The fact of which this RECORD is part, for naming a missing field."""
    sensitive: bool = False
    ratio: bool = False
    """The exact, unrounded result of a division."""

    @property
    def is_number(self) -> bool:
        return self.kind in ("INTEGER", "DECIMAL", "AMOUNT")

    @property
    def is_text(self) -> bool:
        return self.kind in ("ENUM", "STRING")

    @property
    def holds_sensitive(self) -> bool:
        inner = [self.item] if self.item else [field for _, field in self.fields]
        return self.sensitive or any(each.holds_sensitive for each in inner)

    def __str__(self) -> str:
        if self.item:
            return f"LIST of {self.item}"
        return f"{self.kind} in {self.unit}" if self.unit else self.kind


BOOLEAN = Type("BOOLEAN")
INTEGER = Type("INTEGER")
DECIMAL = Type("DECIMAL")
DATE = Type("DATE")
DATETIME = Type("DATETIME")
STRING = Type("STRING")
DAYS = Type("INTEGER", "days")
SECONDS = Type("INTEGER", "seconds")
FAULTY = Type("FAULTY")
"""Of an expression whose fault is already reported."""


def type_of(condition: Condition, origin: str = "") -> Type:
    origin = origin or condition.name
    kind, sensitive = condition.type, condition.sensitive
    if condition.multiple:
        return Type("LIST", item=Type("ENUM", values=condition.values), sensitive=sensitive)
    if kind == "RECORD":
        fields = tuple((field.name, type_of(field, f"{origin}.{field.name}")) for field in condition.fields)
        return Type(kind, fields=fields, origin=origin, sensitive=sensitive)
    if condition.item:
        return Type(kind, item=type_of(condition.item, origin), sensitive=sensitive)
    return Type(kind, condition.currency if kind == "AMOUNT" else "", condition.values, sensitive=sensitive)


def condition_of(name: str, type_: Type, description: str = "", sensitive: bool = False) -> Condition:
    """The description of a result's values, which may have any number of decimal places."""
    return Condition(
        name,
        cast(FactType, type_.kind),
        description=description,
        values=type_.values,
        currency=type_.unit if type_.kind == "AMOUNT" else "USD",
        fields=tuple(condition_of(*field) for field in type_.fields),
        item=condition_of(name, type_.item) if type_.item else None,
        sensitive=sensitive,
    )


def common(first: Type, second: Type) -> Type | None:
    """The type that holds the values of both, if there is one. A plain number takes the unit of the other side."""
    if first.is_number and second.is_number:
        if first.unit and second.unit and first.unit != second.unit:
            return None
        kinds = (first.kind, second.kind)
        kind = "AMOUNT" if "AMOUNT" in kinds else "DECIMAL" if "DECIMAL" in kinds else "INTEGER"
        return Type(kind, first.unit or second.unit)
    if first.is_text and second.is_text:
        if not (first.values and second.values):
            return STRING
        return Type("ENUM", values=tuple(dict.fromkeys(first.values + second.values)))
    if first.kind != second.kind:
        return None
    if first.item and second.item and first != second:
        item = common(first.item, second.item)
        if item is None or item.kind == "LIST" or not (item.is_text or first.item.kind == second.item.kind):
            return None
        return Type("LIST", item=replace(item, sensitive=first.item.sensitive or second.item.sensitive))
    return first if first.kind != "RECORD" or first == second else None


def decimal_text(value: Decimal | int) -> str:
    """With no exponent, no trailing zero and no negative zero."""
    text = str(value)
    if "E" in text:
        text = format(value, "f")
    if "." in text:
        text = text.rstrip("0").removesuffix(".")
    return "0" if text == "-0" else text


def amount_text(value: Decimal | int) -> str:
    """Exact, in the way that money is written: `494`, `3394.80`, `280.602`."""
    if not value:
        return "0"
    text = str(value)
    if "E" in text:
        text = format(value, "f")
    if "." not in text:
        return text
    if text[-3] == ".":
        return text.removesuffix(".00")
    text = text.rstrip("0")
    return text[:-1] if text[-1] == "." else text + "0" if text[-2] == "." else text


def writer(type_: Type) -> Callable[[Any], Any] | None:
    """What makes this type's values plain JSON, or `None` where they already are."""
    if type_.kind in ("BOOLEAN", "INTEGER", "ENUM", "STRING"):
        return None
    if type_.kind == "AMOUNT":
        return amount_text
    return decimal_text if type_.kind == "DECIMAL" else plain

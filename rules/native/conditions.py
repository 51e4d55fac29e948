"""Reads `<condition>`: a fact, its constraints, and the source that supplies it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from rules.native.tags import Code, Place, Tag
from rules.values import NONE, FactsReader, Reader, reader
from schemas.errors import Refused
from schemas.limits import NUMBER_DIGITS, REQUEST_DEPTH
from schemas.names import clipped
from schemas.structure import Condition, FactType

TYPES: tuple[str, ...] = get_args(FactType)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class SourceDecl(Struct, frozen=True):
    name: str
    params: dict[str, Code]
    field: str = ""
    not_found: Any = None
    """The typed value that stands for "no such record", if the pack states one."""


class ConditionDecl(Struct, frozen=True):
    place: Place
    condition: Condition
    source: SourceDecl | None
    sound: bool


def read_condition(tag: Tag) -> ConditionDecl:
    faults = len(tag.findings.errors)
    condition = replace(_shape(tag, tag.identifier(), 1), id=tag.text("id"))
    if tag.text("from"):
        condition = replace(condition, from_field=tag.choice("from", ("subject_id",)))
        if condition.type != "STRING" or condition.absent is not None or condition.sensitive or condition.refers_to:
            tag.fault("A fact with from is a STRING, and cannot be absent, sensitive or a reference.")
    read = None
    if len(tag.findings.errors) == faults:
        try:
            read = reader(condition)
        except ValueError as error:
            tag.fault(f"{str(error)[0].upper()}{str(error)[1:]}.")
    if read and condition.example and condition.type not in ("RECORD", "LIST"):
        literal(tag, read, condition, condition.example, "example")
    for part in [part for part in parts(condition) if read and part.absent]:
        try:
            FactsReader([part]).read({part.name: part.absent}, [], prefix="absent of ")
        except Refused as error:
            tag.fault(error.message)
            read = None
    source = None
    if origin := tag.one("source"):
        stated = origin.text("notFound")
        source = SourceDecl(
            origin.text("name", required=True),
            read_params(origin),
            origin.text("field") or condition.name,
            literal(origin, read, condition, stated, "notFound") if stated and read else None,
        )
        condition = replace(condition, source=source.name)
        if condition.from_field:
            tag.fault("A fact comes from the request's subject_id or from a source, not from both. Remove one.")
        if condition.absent is not None:
            tag.fault("A sourced fact cannot have absent. Say what stands for no record with <notFound>.")
    return ConditionDecl(tag.place, condition, source, read is not None)


def parts(condition: Condition) -> Iterator[Condition]:
    """The condition, and every field and item inside it."""
    yield condition
    for inner in (condition.item,) if condition.item else condition.fields:
        yield from parts(inner)


def read_params(tag: Tag) -> dict[str, Code]:
    params: dict[str, Code] = {}
    for param in tag.all("param"):
        name = param.text("name", required=True)
        if name in params:
            param.fault(f"The parameter {name} is given twice.", "DUPLICATE_ID")
        if code := param.code():
            params[name] = code
    return params


def read_currency(tag: Tag) -> str:
    currency = tag.text("currency") or "USD"
    if not re.fullmatch("[A-Z]{3}", currency):
        tag.fault(f'currency is "{clipped(currency)}", but must be three capital letters, such as USD.')
    return currency


def read_literal(read: Reader, condition: Condition, text: str, what: str) -> Any:
    """A value written in the pack, typed as a fact would be. Raises `Refused`."""
    if condition.type == "DECIMAL" and text.endswith("%") and _NUMBER.fullmatch(text[:-1]):
        text = format(Decimal(f"{text[:-1]}E-2"), "f")
    is_number = condition.type in ("AMOUNT", "DECIMAL", "INTEGER") and _NUMBER.fullmatch(text)
    return read(Decimal(text) if is_number else text, what, [])


def literal(tag: Tag, read: Reader, condition: Condition, text: str, what: str) -> Any:
    """`None`, with a finding, if the value does not fit."""
    try:
        return read_literal(read, condition, text, what)
    except Refused as error:
        tag.fault(error.message)
        return None


def _shape(tag: Tag, name: str, depth: int, *, is_item: bool = False) -> Condition:
    """Only what suits the type is read, so the rest is reported as unknown."""
    kind = tag.choice("type", TYPES) or "STRING"
    shape: dict[str, Any] = {"description": tag.text("description"), "sensitive": tag.flag("sensitive")}
    shape["example"] = tag.text("example") or None
    if depth > REQUEST_DEPTH:
        tag.fault(f"Records and lists are nested past the limit of {REQUEST_DEPTH} levels.", "LIMIT_EXCEEDED")
        return Condition(name, "STRING")
    if kind == "ENUM":
        shape |= {"values": _values(tag), "multiple": tag.flag("multiple")}
    if kind in ("ENUM", "STRING"):
        shape["ignore_case"] = tag.flag("ignoreCase")
    if kind not in ("BOOLEAN", "RECORD", "ENUM") or shape.get("multiple"):
        shape |= {"minimum": tag.text("minimum") or None, "maximum": tag.text("maximum") or None}
    if kind in ("AMOUNT", "DECIMAL"):
        shape["scale"] = tag.integer("scale", 0, NUMBER_DIGITS)
    if kind == "AMOUNT":
        shape["currency"] = read_currency(tag)
    if kind == "STRING":
        shape["pattern"] = tag.text("pattern", exact=True) or None
        if refers_to := tag.text("refersTo"):
            shape |= {"refers_to": refers_to, "acyclic": tag.flag("acyclic")}
    if not is_item:
        shape["absent"] = tag.text("absent") or None
        shape["optional"] = kind not in ("RECORD", "LIST") and not shape.get("multiple") and tag.flag("optional")
        if shape["optional"] and NONE in map(str.lower, shape.get("values", ())):
            tag.fault(f"{name} is optional, so `none` cannot also be one of its values. Remove one of the two.")
    if kind == "RECORD":
        shape["fields"] = _fields(tag, depth)
    if kind == "LIST":
        if item := tag.one("item"):
            shape["item"] = _shape(item, name, depth + 1, is_item=True)
            shape["key"] = _key(tag, shape["item"]) if depth == 1 else ""
        else:
            tag.fault(f"The list {name} needs an <item>.", "MISSING_FIELD")
    return Condition(name, cast(FactType, kind), **shape)


def _key(tag: Tag, item: Condition) -> str:
    key = tag.text("key")
    field = next((field for field in item.fields if field.name == key), None)
    if key and (field is None or field.type != "STRING"):
        tag.fault(f'key is "{clipped(key)}", but must name a STRING field of the list\'s records.')
    elif field and (field.optional or field.absent is not None or field.sensitive or field.refers_to):
        tag.fault(f"{key} is the id of each item, so it cannot be optional, absent, sensitive or a reference.")
    return key


def _values(tag: Tag) -> tuple[str, ...]:
    holder = tag.one("enumValues")
    values: dict[str, None] = {}
    for each in holder.all("value") if holder else ():
        value = each.text(required=True)
        if value in values:
            each.fault(f'The value "{clipped(value)}" is listed twice.', "DUPLICATE_ID")
        values[value] = None
    if not values:
        tag.fault("An ENUM needs <enumValues> with at least one <value>.", "MISSING_FIELD")
    return tuple(values)


def _fields(tag: Tag, depth: int) -> tuple[Condition, ...]:
    fields: dict[str, Condition] = {}
    for each in tag.all("field"):
        name = each.identifier()
        if name in fields:
            each.fault(f"The field {name} is declared twice.", "DUPLICATE_ID")
        fields[name] = _shape(each, name, depth + 1)
    if not fields:
        tag.fault("A RECORD needs at least one <field>.", "MISSING_FIELD")
    return tuple(fields.values())

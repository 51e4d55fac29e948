"""A condition as a tree of a form's controls, and the value for which their text stands.

A control's name is its place, and a list also sends which items it has:

    facts.members.item=0   facts.members.0.id=p1   facts.members.0.age=34   facts.members.0.income=none

A blank is a fact that is left out. It is never zero, and never an empty list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from decisis.http.console.wording import choice, language, words
from rules.values.canonical import NONE
from schemas.errors import Refused, UsageError
from schemas.jsonio import as_text, dumps_numbers
from schemas.strict_json import read_json
from schemas.structure import Condition

Kind = Literal["text", "select", "choices", "json", "record", "list"]
Typed = dict[str, list[str]]
"""What a form sent, by name."""

LEFT_OUT: Any = object()
NOT_KNOWN = "?"
"""Sends null, for a fact whose absence has a meaning of its own."""
MOST_ITEMS = 250
"""Of one list."""

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")


def _kind(condition: Condition) -> Kind:
    if condition.multiple or (condition.item and condition.item.refers_to):
        return "choices"
    if condition.type in ("LIST", "RECORD"):
        return "list" if condition.item else "record" if condition.fields else "json"
    return "select" if condition.values or condition.refers_to or condition.type == "BOOLEAN" else "text"


@dataclass
class Control:
    name: str
    condition: Condition
    kind: Kind
    label: str
    typed: list[str]
    parts: list["Control"]
    """A record's fields, or a list's items."""
    is_curam: bool
    options: dict[str, str] = field(default_factory=dict)
    error: str = ""
    is_missing: bool = False

    @property
    def text(self) -> str:
        return self.typed[0] if self.typed else ""

    def walk(self) -> Iterator["Control"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def value(self) -> Any:
        """As a request gives it, or `LEFT_OUT`. The rules' own readers judge it. Raises `Refused` for bad JSON."""
        if self.kind == "record":
            values = {part.condition.name: part.value() for part in self.parts}
            return {name: value for name, value in values.items() if value is not LEFT_OUT} or LEFT_OUT
        if self.kind == "list" and self.parts:
            blank: Any = {} if self.parts[0].kind == "record" else None
            return [blank if (value := part.value()) is LEFT_OUT else value for part in self.parts]
        text = self.text.strip()
        if not text:
            return LEFT_OUT
        if text == NOT_KNOWN and self.condition.absent is not None and len(self.typed) == 1:
            return None
        if self.kind in ("list", "choices"):
            return [each.removeprefix("=") for each in self.typed if each.startswith("=")]
        if self.kind == "json" or (self.is_curam and text[0] in "[{"):
            return read_json(text.encode())
        return self._single(text)

    def _single(self, text: str) -> Any:
        condition = self.condition
        if self.is_curam and condition.optional and text.lower() == NONE:
            return None
        if self.is_curam and condition.refers_to:
            return {"$ref": text}
        if condition.type == "BOOLEAN":
            return {"true": True, "false": False}.get(text, text)
        return int(text) if condition.type == "INTEGER" and _WHOLE.fullmatch(text) else text


def control(condition: Condition, name: str, typed: Typed, is_curam: bool) -> Control:
    """With what was typed in it."""
    label, kind = words(condition.name), _kind(condition)
    if (as_json := typed.get(f"{name}.json")) is not None or kind == "json":
        return Control(f"{name}.json", condition, "json", label, as_json or [], [], is_curam)
    parts = [control(each, f"{name}.{each.name}", typed, is_curam) for each in condition.fields]
    if kind == "list" and condition.item:
        places = dict.fromkeys(typed.get(f"{name}.item", ()))
        if len(places) > MOST_ITEMS:
            raise UsageError(f"{label} has more than {MOST_ITEMS} items, which is more than this form can hold.")
        parts = [control(condition.item, f"{name}.{place}", typed, is_curam) for place in places]
        for number, part in enumerate(parts, 1):
            part.label = id_of(part, condition.key) or f"{label} {number}"
    return Control(name, condition, kind, label, typed.get(name, []), parts, is_curam)


def id_of(item: Control, key: str) -> str:
    return next((part.text.strip() for part in item.parts if part.condition.name == key), "")


def typed_for(condition: Condition, name: str, value: Any, is_curam: bool) -> Typed:
    """What must be typed to give a stored value. Where the usual controls cannot give it exactly, that is its JSON."""
    typed = _as_typed(condition, name, value, is_curam)
    try:
        if _alike(control(condition, name, typed, is_curam).value(), value):
            return typed
    except (Refused, UsageError):
        pass
    return {f"{name}.json": [dumps_numbers(value).decode()]}


def _as_typed(condition: Condition, name: str, value: Any, is_curam: bool) -> Typed:
    kind = _kind(condition)
    if value is None:
        return {name: [NONE if condition.absent is None else NOT_KNOWN]}
    if kind in ("list", "choices") and isinstance(value, list):
        if kind == "choices" or not value or condition.item is None:
            return {name: [f"={as_text(each)}" for each in value] or [NONE]}
        typed = {f"{name}.item": [str(place) for place in range(len(value))], f"{name}.added": [str(len(value))]}
        for place, item in enumerate(value):
            typed |= typed_for(condition.item, f"{name}.{place}", item, is_curam)
        return typed
    if kind == "record" and isinstance(value, dict):
        given = (each for each in condition.fields if each.name in value)
        parts = (typed_for(each, f"{name}.{each.name}", value[each.name], is_curam) for each in given)
        return {key: texts for part in parts for key, texts in part.items()}
    if isinstance(value, dict) and "$ref" in value:
        value = value["$ref"]
    fits = not isinstance(value, dict | list) and "\n" not in as_text(value)  # a browser drops a line break
    return {name: [as_text(value)]} if fits else {}


def _alike(given: Any, stored: Any) -> bool:
    if isinstance(given, dict) and isinstance(stored, dict):
        return given.keys() == stored.keys() and all(_alike(given[name], stored[name]) for name in given)
    if isinstance(given, list) and isinstance(stored, list):
        return len(given) == len(stored) and all(map(_alike, given, stored))
    return stored == {} if given is LEFT_OUT else as_text(given) == as_text(stored)


def options_of(each: Control, ids: dict[str, list[str]]) -> dict[str, str]:
    """Labels by value, for a select or for boxes. What was chosen stays, even if it names someone who was removed."""
    condition = each.condition
    if target := (condition.item or condition).refers_to:
        options = {id_: id_ for id_ in ids.get(target, ())}
    elif condition.name == "locale":
        options = {value: language(value) for value in condition.values}
    elif condition.type == "BOOLEAN":
        options = {"true": "Yes", "false": "No"}
    else:
        options = {value: choice(value) for value in condition.values}
    if each.kind == "choices":
        options = {f"={value}": label for value, label in options.items()}
    if condition.optional or each.kind == "choices":
        options.setdefault(NONE, "None")
    if condition.absent is not None:
        options[NOT_KNOWN] = "Not known"
    return options | {text: text.removeprefix("=") for text in each.typed if text and text not in options}

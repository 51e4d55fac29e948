"""A program's requests as JSON Schema, and one that it decides. Both come from its declarations alone."""

import re
from datetime import date, datetime
from typing import Any

from msgspec.structs import replace

from rules.program import Program
from rules.tools.generate import typical
from rules.tools.tool import fact_schema
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.parsed import CLAIM_PREFIX
from schemas.request import Request
from schemas.structure import Condition, Structure

_SUBJECT = "case-1"
_EXACT_NUMBER = {"type": ["number", "string"], "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}


def request_schema(structure: Structure) -> dict[str, Any]:
    """For the plain spelling of each value. The pipeline also takes some others, and checks more."""
    schema = Request.model_json_schema()
    facts = {
        CLAIM_PREFIX * bool(condition.source) + condition.name: _as_sent(fact_schema(condition))
        for condition in structure.conditions
        if not condition.from_field
    }
    properties = schema["properties"]
    properties["program"] = {"const": structure.name}
    properties["facts"] = {
        "type": "object",
        "description": "Leave out a fact that is not known. The decision's `missing` names those that matter.",
        "properties": facts,
        "additionalProperties": False,
    }
    if entries := _entries(structure):
        properties["event"] = {"enum": entries}
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": structure.title or structure.name,
        "description": structure.description,
        "required": ["request_id", "program", *["event"] * structure.needs_event],
    }


def example_request(program: Program, today: date) -> dict[str, Any]:
    """It has a usual value of each fact that the rules ask for. None is from the cases, which may be real."""
    structure = program.structure
    as_of = min(today.isoformat(), structure.last_day or "9999")
    event = _entries(structure)[0] if structure.needs_event else None
    usual = {each.name: _needed(each, as_of) for each in structure.conditions if not (each.source or each.from_field)}
    facts: dict[str, Any] = {}
    missing = _missing(program, facts, as_of, event) or []
    while asked := [name for name in missing if usual.get(name) is not None]:
        more = facts | {asked[0]: usual.pop(asked[0])}
        if (left := _missing(program, more, as_of, event)) is not None:
            facts, missing = more, left
    return {
        "request_id": "example-1",
        "program": structure.name,
        "subject_id": _SUBJECT,
        **({"event": event} if event else {}),
        **({} if structure.server_clock else {"as_of": as_of}),
        "facts": facts,
    }


def _missing(program: Program, facts: dict[str, Any], as_of: str, event: str | None) -> list[str] | None:
    """None if they are refused, since made-up values may contradict each other."""
    try:
        case = program.validate(facts, now=datetime.fromisoformat(f"{as_of}T17:00Z"), event=event)
        result = program.evaluate(replace(case, subject=_SUBJECT))
    except Refused:
        return None
    return [re.split(r"[.\[]", path)[0] for path in result.missing] if isinstance(result, Evaluation) else []


def _entries(structure: Structure) -> list[str]:
    return [event.name for event in structure.events if event.entry]


def _needed(condition: Condition, as_of: str) -> Any:
    """A usual value, or None for a fact whose absence has a meaning."""
    if condition.absent is not None:
        return None
    if condition.type == "RECORD":
        values = {field.name: _needed(field, as_of) for field in condition.fields}
        return {name: value for name, value in values.items() if value is not None}
    value = typical(condition, as_of)
    if value and condition.item is not None and condition.item.type == "RECORD":
        given = _needed(condition.item, as_of)
        return [given | {n: item[n] for n in [condition.key] if n} for item in value]
    if condition.type == "INTEGER" and re.fullmatch(r"-?[0-9]+", str(value)):
        return int(value)
    if condition.type == "BOOLEAN" and isinstance(value, str):
        return value.lower() == "true"
    return value


def _as_sent(schema: dict[str, Any]) -> dict[str, Any]:
    """A caller may write a number as text, so that no float touches it, and null for what is not known."""
    if "anyOf" in schema:
        return schema | {"anyOf": [*map(_as_sent, schema["anyOf"])]}
    if "properties" in schema:
        schema = schema | {"properties": {name: _as_sent(each) for name, each in schema["properties"].items()}}
    if "items" in schema:
        schema = schema | {"items": _as_sent(schema["items"])}
    if schema["type"] == "number":
        schema = schema | _EXACT_NUMBER
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    nullable = {"type": [*dict.fromkeys([*kinds, "null"])]}
    return schema | nullable | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})

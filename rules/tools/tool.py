"""A pack as a function that a language-model agent can call. The agent asks; the rules decide."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from rules.program import Program
from rules.tools.doc import constraints, meanings
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.limits import ID_LENGTH
from schemas.parsed import CLAIM_PREFIX
from schemas.structure import Condition, Structure

Style = Literal["openai", "anthropic", "mcp"]

_TYPES = {
    "AMOUNT": "number",
    "DECIMAL": "number",
    "INTEGER": "integer",
    "BOOLEAN": "boolean",
    "RECORD": "object",
    "LIST": "array",
}
_FORMATS = {"DATE": "date", "DATETIME": "date-time"}
_LIMITS = {
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
    "string": ("minLength", "maxLength"),
}


def definition(program: Program, now: datetime, style: Style = "openai") -> dict[str, Any]:
    structure = program.structure
    properties = {}
    for condition in sorted(structure.conditions, key=lambda condition: condition.source is not None):
        schema = _schema(condition)
        if condition.source is None:
            properties[condition.name] = schema
        else:
            check = "What you believe, having checked. It is compared with the records and never decides."
            described = f"{schema['description'].rstrip('.')}. {check}" if "description" in schema else check
            properties[CLAIM_PREFIX + condition.name] = {**schema, "description": described}
    name = "decide_" + re.sub(r"[^A-Za-z0-9]+", "_", structure.name)[:57]
    parameters = {
        "type": "object",
        "properties": properties,
        "required": _keys(program, now),
        "additionalProperties": False,
    }
    head = {"name": name, "description": _description(structure)}
    if style == "openai":
        return {"type": "function", "function": {**head, "parameters": parameters}}
    return {**head, "input_schema" if style == "anthropic" else "inputSchema": parameters}


def _keys(program: Program, now: datetime) -> list[str]:
    """The identifiers without which no source can be asked. Nothing else is required: a model would invent it."""
    conditions = program.structure.conditions
    if any(condition.source for condition in conditions):
        with suppress(Refused):
            result = program.evaluate(program.validate({}, now=now))
            missing = result.missing if isinstance(result, Evaluation) else []
            return [c.name for c in conditions if c.name in missing and c.type == "STRING" and not c.source]
    return []


def _description(structure: Structure) -> str:
    parts = [f"Asks for a decision under this policy: {structure.title or structure.name}.", structure.description]
    if checklist := [CLAIM_PREFIX + condition.name for condition in structure.conditions if condition.source]:
        clock = " and the time from the server's clock" if structure.server_clock else ""
        parts.append(
            f"Before you call, check the policy and fill in this checklist: {', '.join(checklist)}. The decision takes "
            f"these facts from the records{clock}, whatever you or the user say, and a difference is recorded."
        )
    if structure.refusals:
        parts.append("\n- ".join(["A call is refused if its facts contradict each other:", *structure.refusals]))
    parts.append(
        "Leave out a fact that you were not given; never guess it. If the outcome is undetermined, ask for the facts "
        "in `missing` and call again. If it is ineligible, tell the user the reason and what the reply says the policy "
        "does allow. Never promise or change an outcome."
    )
    return "\n\n".join(filter(None, parts))


def _schema(condition: Condition) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES.get(condition.type, "string")}
    if condition.values:
        schema["enum"] = list(condition.values)
    if condition.optional and condition.values and not condition.multiple:
        schema["enum"] = [*dict.fromkeys((*condition.values, "none"))]
    if condition.multiple:
        schema = {"type": "array", "items": schema, "uniqueItems": True}
    elif condition.item is not None:
        schema["items"] = _schema(condition.item)
        if condition.key:
            _require_id(schema["items"], condition.key)
    elif condition.type == "RECORD":
        schema["properties"] = {field.name: _schema(field) for field in condition.fields}
        schema["additionalProperties"] = False
    if condition.type in _FORMATS:
        schema["format"] = _FORMATS[condition.type]
    else:
        for keyword, limit in zip(
            _LIMITS.get(schema["type"], ()), (condition.minimum, condition.maximum), strict=False
        ):
            if limit is not None:
                schema[keyword] = Decimal(limit) if keyword in ("minimum", "maximum") else int(limit)
    # A pattern is given in words: it is RE2, which JSON Schema's validators read differently.
    in_words = constraints(condition) if condition.type in ("AMOUNT", "STRING", *_FORMATS) else []
    in_words += meanings(condition)
    if condition.optional and "enum" not in schema and schema != {"type": "string"}:
        schema = {"anyOf": [schema, {"type": "string", "enum": ["none"]}]}
    if condition.absent is not None:
        schema = {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
        in_words.append("null if it is not known")
    if condition.example and not condition.sensitive:
        in_words.append(f"such as {condition.example}")
    if description := " ".join(filter(None, (condition.description, f"({', '.join(in_words)})" if in_words else ""))):
        schema["description"] = description
    return schema


def _require_id(record: dict[str, Any], key: str) -> None:
    """The one thing that a model may make up."""
    id_ = record["properties"][key]
    id_["maxLength"] = min(id_.get("maxLength", ID_LENGTH), ID_LENGTH)
    advice = "Any short name that no other item has, such as p1, with no square brackets. Never the word none."
    id_["description"] = f"{id_['description'].rstrip('.')}. {advice}" if "description" in id_ else advice
    record["required"] = [key]

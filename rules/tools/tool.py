"""A pack as a function that a language-model agent can call. The agent asks; the rules decide."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec.structs import replace

from rules.program import Program
from rules.tools.doc import constraints, meanings
from schemas.errors import Refused, UsageError
from schemas.evaluation import Evaluation
from schemas.identity import hash_of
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
_SOMEONE = "someone"
"""With no subject, an access rule would deny the call before it said what is missing."""
_FORMATS = {"DATE": "date", "DATETIME": "date-time"}
_LIMITS = {
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
    "string": ("minLength", "maxLength"),
}


def events_of(structure: Structure) -> list[str | None]:
    """The `event` of each tool that a pack gives. `None` stands for its default."""
    entries: list[str | None] = [event.name for event in structure.events if event.entry]
    return entries if structure.needs_event else [None, *entries[1:]]


def definition(program: Program, now: datetime, style: Style = "openai", event: str | None = None) -> dict[str, Any]:
    """For one action, with only its own policy, parameters and checklist."""
    structure = _of_one_action(program.structure, event)
    properties = {}
    for condition in sorted(structure.conditions, key=lambda condition: condition.source is not None):
        schema = fact_schema(condition)
        if condition.source is None:
            properties[condition.name] = schema
        else:
            check = "What you believe, having checked. It is compared with the records and never decides."
            described = f"{schema['description'].rstrip('.')}. {check}" if "description" in schema else check
            properties[CLAIM_PREFIX + condition.name] = {**schema, "description": described}
    parameters = {
        "type": "object",
        "properties": properties,
        "required": _keys(program, now, event, structure.conditions),
        "additionalProperties": False,
    }
    head = {"name": _name(structure.name, event), "description": _description(structure)}
    if style == "openai":
        return {"type": "function", "function": {**head, "parameters": parameters}}
    return {**head, "input_schema" if style == "anthropic" else "inputSchema": parameters}


def _name(program: str, event: str | None) -> str:
    """Providers take 64 ASCII characters. Where an event's name does not fit those, a hash tells it from the others."""
    name = "decide_" + re.sub(r"[^A-Za-z0-9]+", "_", program)[:57]
    if event is None:
        return name
    whole = f"{name}_{re.sub(r'[^A-Za-z0-9_-]+', '_', event)}"
    return whole if len(whole) <= 64 and whole.endswith(event) else f"{whole[:55]}_{hash_of(event.encode())[-8:]}"


def _of_one_action(structure: Structure, event: str | None) -> Structure:
    """Without the facts that come from the request itself, or what belongs only to other entry events."""
    conditions = [each for each in structure.conditions if not each.from_field]
    entries = [each for each in structure.events if each.entry]
    entry = next((each for each in entries if event in (None, each.name)), None)
    if event is not None and entry is None:
        known = ", ".join(each.name for each in entries) or "none"
        raise UsageError(f"{structure.name} has no entry event {event}. Its entry events are: {known}.")
    if entry is None or len(entries) < 2:
        return replace(structure, conditions=tuple(conditions))
    reached = {entry.name}
    for _ in structure.events:
        reached.update(target for each in structure.events if each.name in reached for target in each.next)
    own = {name for each in structure.events if each.name in reached for name in each.conditions}
    others = {name for each in structure.events for name in each.conditions} - own
    rules = [rule for rule in structure.rules.values() if not reached.isdisjoint((rule.event, *rule.other_events))]
    policy = [entry.description, structure.description]
    if len(rules) < len(structure.rules):  # the pack's description then covers more than this action
        worded = (rule.description or rule.name or "; ".join(rule.formulas.values()) for rule in rules)
        policy[1:] = dict.fromkeys(f"- {words}" for words in worded if words)
    return replace(
        structure,
        title=f"{structure.title or structure.name}, {entry.name}" if event else structure.title,
        description="\n".join(filter(None, policy)),
        conditions=tuple(each for each in conditions if each.name not in others),
        refusals=tuple(each for each in structure.refusals if each.partition(":")[0] not in others),
    )


def _keys(program: Program, now: datetime, event: str | None, conditions: tuple[Condition, ...]) -> list[str]:
    """The identifiers without which no source can be asked. Nothing else is required: a model would invent it."""
    if any(condition.source for condition in conditions):
        with suppress(Refused):
            case = replace(program.validate({}, now=now, event=event), subject=_SOMEONE)
            result = program.evaluate(case)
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


def fact_schema(condition: Condition) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES.get(condition.type, "string")}
    if condition.values:
        schema["enum"] = list(condition.values)
    if condition.optional and condition.values and not condition.multiple:
        schema["enum"] = [*dict.fromkeys((*condition.values, "none"))]
    if condition.multiple:
        schema = {"type": "array", "items": schema, "uniqueItems": True}
    elif condition.item is not None:
        schema["items"] = fact_schema(condition.item)
        if condition.key:
            _require_id(schema["items"], condition.key)
    elif condition.type == "RECORD":
        schema["properties"] = {field.name: fact_schema(field) for field in condition.fields}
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

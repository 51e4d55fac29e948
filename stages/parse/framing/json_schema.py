"""A value checked against its JSON Schema, with `jsonschema`. Confluent's deserializer would read it through floats."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2
from jsonschema import Draft7Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT7, specification_with

from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.framing import WriterSchema
from schemas.jsonio import dumps_numbers, loads
from schemas.names import clipped
from schemas.strict_json import read_canonical
from stages.parse.framing.values import member


def check(body: bytes, schema: WriterSchema, schema_id: str, faults: list[str]) -> None:
    try:
        request = loads(read_canonical(body)[1])  # in that form, 3.0 is a whole number
    except Refused:
        return  # reading it as a request says what is wrong
    try:
        error = best_match(_validator(schema).iter_errors(request))
    except Exception:  # such as a reference that leads nowhere; none is fetched
        message = f"The schema {schema_id} is not a JSON Schema that can be used. Register a sound one."
        raise Refused(ReasonCode.UNKNOWN_SCHEMA, message) from None
    if error is not None:
        path = ""
        for step in error.absolute_path:
            path = f"{path}[{step}]" if isinstance(step, int) else member(path, step)
        # Only these messages hold no value.
        is_safe = error.validator in ("required", "additionalProperties")
        cause = clipped(error.message, 200) if is_safe else f"it fails the keyword {error.validator}"
        faults.append(
            f"{path or 'The request'}: does not fit the JSON Schema {schema_id}: {cause}. Check the producer."
        )


@lru_cache(maxsize=256)
def _validator(schema: WriterSchema) -> Any:
    root = loads(schema.text)
    kind = validators.validator_for(root, Draft7Validator)
    dialect = specification_with(kind.META_SCHEMA["$schema"], DRAFT7)
    others = ((name, dialect.create_resource(_undeclared(loads(text)))) for name, text in schema.references)
    extended = validators.extend(kind, {"pattern": _pattern, "uniqueItems": _unique})
    return extended(_undeclared(root), registry=Registry().with_resources(others))


def _undeclared(schema: Any) -> Any:
    """Where it meets `$schema`, the library goes back to its own keywords, whose work can grow faster than the text."""
    return {name: part for name, part in schema.items() if name != "$schema"} if type(schema) is dict else schema


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if type(value) is str and (compiled := _compiled(pattern)) and not compiled.search(value):
        yield ValidationError("")


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    """`None` for one that RE2 lacks, such as a look-ahead. That is left to the producer to check."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


def _unique(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
    if wanted and type(value) is list and len(set(map(dumps_numbers, value))) < len(value):
        yield ValidationError("")

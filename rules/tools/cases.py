"""Test cases: facts, and what the rules should make of them."""

from datetime import datetime
from typing import Any

import msgspec

from rules.program import Program, Verdict
from rules.values.names import clipped, nearest
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.outside import Need
from schemas.strict_json import read_json


class Example(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One line of a case file. Any other field is a note for its readers."""

    id: str | int = ""
    as_of: str | None = None
    event: str | None = None
    subject_id: str = ""
    locale: str = "en"
    facts: dict[str, Any] = {}
    claims: dict[str, Any] = {}
    verdict: Verdict | None = None
    expected: dict[str, Any]
    tolerance: dict[str, Any] = {}
    """How far a number may be from what is expected, by its output's name or its field's path."""


def read_example(line: bytes) -> Example:
    """Raises `Refused`."""
    try:
        example = msgspec.convert(given := read_json(line), Example)
    except msgspec.ValidationError as error:
        raise Refused(ReasonCode.INVALID_REQUEST, f"This is not a test case: {error}.") from None
    for key in sorted(given.keys() - Example.__struct_fields__):
        if close := nearest(key, Example.__struct_fields__, cutoff=0.8):
            advice = f"Write {close} or, for a note, a name that is less like it."
            raise Refused(ReasonCode.UNKNOWN_FIELD, f"{clipped(key)} is not a field of a test case. {advice}")
    if not example.expected:
        raise Refused(ReasonCode.INVALID_REQUEST, "expected is empty, so this case cannot fail. Name a result in it.")
    return example


def decide(program: Program, example: Example, now: datetime) -> Evaluation:
    """The decision, with sourced facts and the clock taken from the case. Raises `Refused`."""
    case = program.validate(
        example.facts,
        now=now,
        as_of=example.as_of,
        event=example.event,
        claims=example.claims,
        assume=True,
        subject=example.subject_id,
    )
    result = program.evaluate(msgspec.structs.replace(case, locale=example.locale), verdict=example.verdict)
    if isinstance(result, Need):
        sources = ", ".join(call.source for call in result.calls)
        raise Refused(ReasonCode.SOURCE_UNAVAILABLE, f"The rules need {sources}, and a test asks no source.")
    return msgspec.structs.replace(result, warnings=[*case.warnings, *result.warnings])

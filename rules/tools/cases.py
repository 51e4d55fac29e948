"""Test cases: facts, and what the rules should make of them."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import msgspec

from rules.native.periods import validate_over_time
from rules.program import Program, Verdict
from rules.values.periods import read_changes, read_period
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.names import clipped, nearest
from schemas.outside import Need
from schemas.over_time import Inherited, SentChange, Term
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
    period: dict[str, Any] | None = None
    amends: str | int = ""
    """The `id` of an earlier case of the same file."""
    changes: list[dict[str, Any]] = []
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
    members = [("period", example.period or {}, Term.__struct_encode_fields__)]
    members += [("changes", change, SentChange.__struct_fields__) for change in example.changes]
    for path, key in ((path, key) for path, member, known in members for key in member if key not in known):
        raise Refused(ReasonCode.UNKNOWN_FIELD, f"{path}.{clipped(key)} is not a known field. Check its spelling.")
    if example.amends and example.facts:
        raise Refused(ReasonCode.INVALID_REQUEST, "A case that amends another has no facts. Put them in its changes.")
    if not example.expected:
        raise Refused(ReasonCode.INVALID_REQUEST, "expected is empty, so this case cannot fail. Name a result in it.")
    return example


def case_of(program: Program, example: Example, now: datetime, inherited: Inherited | None = None) -> Case:
    """With sourced facts and the clock taken from the example. Raises `Refused`."""
    validate: Callable[..., Case] = program.validate
    if example.period or example.changes or inherited:
        period, changes = read_period(example.period), read_changes(example.changes)
        validate = partial(validate_over_time, program, period=period, changes=changes, inherited=inherited)
    case = validate(
        example.facts,
        now=now,
        as_of=example.as_of,
        event=example.event,
        claims=example.claims,
        assume=True,
        subject=example.subject_id,
    )
    return msgspec.structs.replace(case, locale=example.locale)


def decide(program: Program, example: Example, now: datetime, inherited: Inherited | None = None) -> Evaluation:
    """Raises `Refused`."""
    case = case_of(program, example, now, inherited)
    result = program.evaluate(case, verdict=example.verdict)
    if isinstance(result, Need):
        sources = ", ".join(call.source for call in result.calls)
        raise Refused(ReasonCode.SOURCE_UNAVAILABLE, f"The rules need {sources}, and a test asks no source.")
    return msgspec.structs.replace(result, warnings=[*case.warnings, *result.warnings])

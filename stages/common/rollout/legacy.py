"""The legacy system's result, read as a rule set's outputs, and given as the answer while it is the baseline."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, cast
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from rules.program import Program
from rules.values import Reader, plain, read_as_of, reader
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import Case, Evaluation
from schemas.limits import NUMBER_DIGITS
from schemas.names import clipped, loose
from schemas.outside import Answer, Need, SourceCall
from schemas.parsed import Identity, Parsed
from schemas.parts import Notice, Outcome
from schemas.rollout import Legacy
from schemas.structure import Condition

_ASKER = "(legacy baseline)"
_OUTCOMES = {loose(name): name for name in ("eligible", "ineligible", "undetermined", "needs_review")}
_NOTICE = Notice(code=WarningCode.LEGACY_ANSWERED, message="The legacy system decided this, not the rule set.")


class LegacyResult(NamedTuple):
    outcome: str | None
    outputs: dict[str, Any]
    """Under the rule set's names, in its spelling."""
    ignored: list[str]
    """Outputs and fields that the rule set does not have."""


def read(program: Program, sent: Mapping[str, Any]) -> LegacyResult:
    """Outputs stand in `outputs`, or beside `outcome` as a table's columns do. Raises `Refused`."""
    given = {loose(key): (key, value) for key, value in sent.items()}
    said, nested = given.pop("outcome", ("", None))[1], given.pop("outputs", ("", None))[1]
    readers = _readers(program)
    outputs: dict[str, Any] = {}
    ignored = []
    for key, value in (*given.values(), *(nested.items() if isinstance(nested, dict) else ())):
        if (known := readers.get(loose(key))) is None:
            ignored.append(key)
        elif (typed := known[1](value, f"legacy_result.outputs.{known[0]}", [])) is not None:
            outputs[known[0]] = plain(_trimmed(typed))
            ignored += _ignored_fields(known[0], value, known[2])
    outcome = _OUTCOMES.get(loose(str(said))) if said not in (None, "") else None
    if outcome is None and said not in (None, ""):
        message = f'legacy_result.outcome: "{clipped(str(said))}" is not one of {", ".join(_OUTCOMES.values())}.'
        raise Refused(ReasonCode.INVALID_REQUEST, message)
    if outcome is None and isinstance(outputs.get("eligible"), bool):
        outcome = "eligible" if outputs["eligible"] else "ineligible"
    if outcome is None and not outputs:
        message = f"legacy_result has no outcome, and no output of {program.ref['name']}. Add its outcome."
        raise Refused(ReasonCode.INVALID_REQUEST, message)
    return LegacyResult(outcome, outputs, ignored)


def need(legacy: Legacy, identity: Identity, parsed: Parsed, case: Case) -> Need | None:
    """The call that gets the result, unless the request brought it."""
    if parsed.legacy_result is not None or legacy.source is None:
        return None
    names = ("request_id", "tenant", "program", "subject_id")
    params = {name: getattr(identity, name) for name in names} | {"as_of": case.as_of}
    return Need(case.event, [SourceCall(legacy.source, params, _ASKER)], legacy.budget_ms)


def sent(parsed: Parsed, answers: Sequence[Answer]) -> Mapping[str, Any]:
    """The result as it came, with the request or from the gateway. Raises `Refused`."""
    if parsed.legacy_result is not None:
        return parsed.legacy_result
    asked = next((each for each in answers if each.call.rule_id == _ASKER), None)
    if asked is None:
        message = "legacy_result is missing, and the legacy system still answers for this program. Send its result."
        raise Refused(ReasonCode.INVALID_REQUEST, message)
    if asked.status != "ok":
        message = f"The legacy system {asked.call.source} gave no result ({asked.status}). Replay when it is mended."
        raise Refused(ReasonCode.SOURCE_UNAVAILABLE, message)
    return asked.fields


def answer(program: Program, parsed: Parsed, answers: Sequence[Answer]) -> Evaluation:
    """Raises `Refused`: no rule set stands in for a legacy system that should have answered."""
    result = read(program, sent(parsed, answers))
    if result.outcome is None:
        raise Refused(ReasonCode.INVALID_REQUEST, "legacy_result.outcome is missing. Send what the system decided.")
    reason = "The legacy system asks for a review." if result.outcome == "needs_review" else None
    return Evaluation(cast(Outcome, result.outcome), result.outputs, warnings=[_NOTICE], review_reason=reason)


def bare_case(program: Program, parsed: Parsed, now: datetime) -> Case:
    """For facts that the legacy system has decided on, though the rule set would refuse them."""
    return Case(read_as_of(parsed.as_of, now, ZoneInfo(program.structure.timezone)).isoformat(), parsed.event or "", {})


@lru_cache(maxsize=64)
def _readers(program: Program) -> dict[str, tuple[str, Reader, frozenset[str]]]:
    """Each output's name, its reader, and the names of its records' fields."""
    outputs = (output for output in program.structure.outputs if not output.sensitive)
    return {
        loose(each.name): (
            each.name,
            reader(_any_scale(each)),
            frozenset(loose(f.name) for f in (each.item or each).fields),
        )
        for each in outputs
    }


def _ignored_fields(output: str, sent: Any, known: frozenset[str]) -> list[str]:
    records = (each for each in (sent if isinstance(sent, list) else [sent]) if isinstance(each, dict))
    return list(
        dict.fromkeys(f"{output}.{clipped(key)}" for each in records for key in each if loose(key) not in known)
    )


def _any_scale(output: Condition) -> Condition:
    if output.key and output.item:
        return replace(output, item=replace(output.item, fields=tuple(map(_any_scale, output.item.fields))))
    return replace(output, scale=NUMBER_DIGITS // 3) if output.type == "AMOUNT" else output


def _trimmed(value: Any) -> Any:
    """494.00 as 494, and 12.5000 as 12.50."""
    if not isinstance(value, Decimal):
        return value
    whole, _, fraction = format(value, "f").partition(".")
    fraction = fraction.rstrip("0")
    return Decimal(f"{whole}.{fraction:0<2}" if fraction else whole)

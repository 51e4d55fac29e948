"""The case of a request that has a period, changes, or a decision to amend."""

from collections.abc import Callable
from functools import partial

from rules.native.periods import inherited_from, validate_over_time
from rules.program import Program
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case
from schemas.over_time import Inherited
from schemas.parsed import Parsed
from schemas.trace import Trace


def inherit(parent: Trace, trace_id: str, request_id: str) -> Inherited:
    """What an amendment takes over from a stored decision, which has these ids. Raises `Refused`."""
    validated = parent.validated
    return inherited_from(validated.case, parent.evaluated.evaluation, validated.verdict, trace_id, request_id)


def validator(program: Program, parsed: Parsed) -> Callable[..., Case]:
    """In place of `program.validate`. For an amendment, `parsed.inherited` must be set. Raises `Refused`."""
    if parsed.amends is not None and parsed.inherited is None:
        message = f"amends: the decision {parsed.amends!r} cannot be read here. Use decisis decide or submit."
        raise Refused(ReasonCode.INVALID_REQUEST, message)
    return partial(
        validate_over_time, program, period=parsed.period, changes=parsed.changes, inherited=parsed.inherited
    )

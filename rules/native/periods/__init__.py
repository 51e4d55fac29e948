"""A case over time: a period decided month by month, across changes of facts, figures and rules."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rules.program import Program
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Case
from schemas.over_time import OverTime, SentChange


def validate(
    program: Program,
    facts: Mapping[str, Any],
    over_time: OverTime,
    changes: Sequence[SentChange],
    *,
    now: datetime,
    as_of: str | None = None,
    event: str | None = None,
    claims: Mapping[str, Any] | None = None,
    assume: bool = False,
) -> Case:
    raise Refused(ReasonCode.INVALID_REQUEST, f"{program.ref['name']} takes no period, amends or changes.")

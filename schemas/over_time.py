"""A case over time: its period, its changes, and what an amendment takes over. Dates are ISO, and amounts are text."""

from typing import Any, Literal

from msgspec import Raw, Struct, field

from schemas.jsonio import EMPTY_OBJECT

LONGEST_PERIOD_MONTHS = 72
MOST_CHANGES = 200
"""Of one case, over all of its amendments."""

Cause = Literal["change", "agency_error", "household_error", "violation"]


class Term(Struct, frozen=True):
    """A request's `period`. Both days are included."""

    first: str = field(name="from")
    last: str = field(name="to")
    issue_day: int = 1


class SentChange(Struct, frozen=True, omit_defaults=True):
    """One of a request's `changes`."""

    on: str
    reported: str
    cause: Cause = "change"
    acted: str | None = None
    facts: Raw = EMPTY_OBJECT
    """As sent, not yet typed."""


class Change(Struct, frozen=True):
    on: str
    reported: str
    acted: str
    """The day on which the agency acted on it and mailed its notice."""
    cause: Cause
    facts: dict[str, Any]
    """Typed, by name. Null is a fact that is no longer known."""


class Inherited(Struct, frozen=True, omit_defaults=True):
    """All that an amendment takes from the decision that it amends, so that it reproduces without that decision."""

    trace_id: str
    request_id: str
    as_of: str
    event: str
    facts: dict[str, Any]
    """Those of the case's first request."""
    period: Term | None = None
    changes: list[Change] = []
    payments: dict[str, str] = {}
    """By month, such as `2026-03`."""
    unsettled: dict[str, str] = {}
    """As in `Evaluation`."""


class OverTime(Struct, frozen=True, omit_defaults=True):
    period: Term | None = None
    facts: dict[str, Any] = {}
    """Of a first request, the facts that only the pack's `<overTime>` rules read."""
    changes: list[Change] = []
    """This request's own. The earlier ones are in `inherited`."""
    inherited: Inherited | None = None

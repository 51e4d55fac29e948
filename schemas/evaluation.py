"""What a rule set takes and gives, in either dialect.

Every value here is plain JSON: amounts and decimals are strings with no exponent, dates and times are ISO strings,
and integers and booleans are themselves. So a stored value can be fed back in, with the same result.
"""

from typing import Any, Literal

from msgspec import Raw, Struct

from schemas.jsonio import EMPTY_LIST
from schemas.over_time import OverTime
from schemas.parts import Adjustment, Assumption, Comparison, Notice, Outcome, Payment, Period, Reason

FIRST_READING = 1
"""How release 0.1.0 read a request. Only a stored decision of that release is read so, to reproduce it."""
SECOND_READING = 2
"""That of release 0.2.0: what is not understood is refused, and a provisional figure is tried at both ends."""
READING = 3
"""How a new request is read. No sourced fact is `missing`, and a claim about a list may give it in any order."""


class Conversion(Struct, frozen=True, array_like=True):
    """A value that was accepted in a legacy spelling, such as `"$2,500"`."""

    path: str
    received: str
    value: Any


class Case(Struct, frozen=True, omit_defaults=True):
    """Checked input. With a rule set, the recorded answers and any verdict, it fixes the decision."""

    as_of: str
    """A date in the pack's time zone or, for a pack that compares times, a time with its offset."""
    event: str
    facts: dict[str, Any]
    """By name. A missing fact is absent."""
    claims: dict[str, Any] = {}
    """What the caller said of sourced facts and of the clock. Compared with the truth, never used to decide."""
    assumed: bool = False
    """A what-if: sourced facts come from `facts`, and no source is asked."""
    conversions: list[Conversion] = []
    warnings: list[Notice] = []
    reading: int = FIRST_READING
    fixed: dict[str, Any] = {}
    """For a what-if: plain values that stand in for results, by `RULE-ID.result` or `RULE-ID.result[person]`."""
    locale: str = "en"
    """The request's, for a Cúram program, whose messages are among its results."""
    subject: str = ""
    """The request's `subject_id`, if the rules read it."""
    over_time: OverTime | None = None
    """With a period, changes or a decision to amend. An amendment's `facts` have all of the changes in them."""


class Step(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One rule that ran."""

    rule: str
    """A key of `Structure.rules`."""
    results: dict[str, Any]
    """By name; null where a missing fact left it unknown."""
    status: Literal["applied", "excepted", "unknown", "skipped"] = "applied"
    comparisons: list[Comparison] = []
    """Deciding comparisons that `reasons` leaves out because they read a sensitive fact."""
    subject: str = ""
    """For a rule that runs for each person, that person's id."""


class ClaimMismatch(Struct, frozen=True):
    name: str
    claimed: Any
    actual: Any
    source: str


class Evaluation(Struct, frozen=True, omit_defaults=True):
    outcome: Outcome
    outputs: dict[str, Any] = {}
    missing: list[str] = []
    warnings: list[Notice] = []
    reasons: list[Reason] = []
    periods: list[Period] = []
    events: list[str] = []
    """The events that ran, in order."""
    steps: Raw = EMPTY_LIST
    """A JSON list of `Step`. Only the audit reads it, so it travels undecoded."""
    fetched: dict[str, Any] = {}
    """The facts that sources supplied, typed."""
    mismatches: list[ClaimMismatch] = []
    review_reason: str | None = None
    assumed: list[Assumption] = []
    access_denied: str | None = None
    """Why an access rule did not pass. Only the audit may read this, or `steps`."""
    payments: list[Payment] = []
    adjustments: list[Adjustment] = []
    overpaid: str | None = None
    underpaid: str | None = None
    shown_day: str | None = None
    """In a period, the day whose outcome, outputs, reasons and steps these are."""
    unsettled: dict[str, str] = {}
    """By month, what was really issued where that was wrong, but too long ago to be claimed or restored."""

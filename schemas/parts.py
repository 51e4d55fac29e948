"""Parts of the public decision that the stages build. They are plain dicts, which pydantic and msgspec both read."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from schemas.codes import WarningCode

Outcome = Literal["eligible", "ineligible", "undetermined", "needs_review", "answered"]


class RulesetRef(TypedDict):
    """The rule set that decided."""

    name: str
    version: str
    hash: str


class Notice(TypedDict):
    """A warning: something worth knowing that did not stop the decision."""

    code: WarningCode
    message: str


class Comparison(TypedDict):
    """A test that decided: `value operator limit`. One that reads a sensitive fact is left out of decisions."""

    name: str
    """What was measured: a fact or a rule's result, such as `gross_income`."""
    value: str
    operator: Literal["<", "<=", ">", ">=", "==", "!=", "in", "includes"]
    limit: str
    holds: bool
    margin: NotRequired[str]
    """`value` less `limit`, exactly, in `unit`."""
    unit: NotRequired[str]
    """A currency code, `days` or `seconds`; absent for a plain number."""
    text: NotRequired[str]
    """The margin in words, such as `$41 over`."""
    subject: NotRequired[str]
    """The id of the person whose value this is, where that is not the reason's `subject`."""
    restricted: NotRequired[bool]
    """Its rule reads a sensitive fact, so restricted auditors do not see it."""


class Reason(TypedDict):
    """A rule that decided the outcome."""

    rule_id: str
    version: str
    citation: str
    name: NotRequired[str]
    function: NotRequired[str]
    """The pack's function that decided, where it has a citation of its own. `citation` is then the function's."""
    overrides: NotRequired[str]
    """The citation of the imported rule or function that this one replaces."""
    subject: NotRequired[str]
    """The id of the person whom the reason is about."""
    eligible: NotRequired[bool]
    """Whether that person passed this rule."""
    missing: NotRequired[list[str]]
    """The facts that would settle this rule for that person."""
    results: NotRequired[dict[str, Any]]
    """Those of the rule's results that the pack shows as part of the reason."""
    text: NotRequired[str]
    """The sentence that a Cúram display rule gives, in the request's language."""
    comparisons: NotRequired[list[Comparison]]


class PrimaryReason(Reason):
    """The one of a denial's reasons that mattered most. If no rule denied the case, it has only a `code`."""

    code: str
    """The pack's name for it, or else the rule's id; `reviewer` for a reviewer's denial; otherwise `unstated`."""


class Assumption(TypedDict):
    """A fact that the request left out, and the value that the pack declares for its absence."""

    fact: str
    """Named as in `missing`, such as `members[p2].medical_expenses`."""
    value: Any


Period = TypedDict("Period", {"from": str | None, "to": str | None, "outcome": Outcome, "outputs": dict[str, Any]})
"""Days, both included, over which the result is constant. A null end is open."""


class Payment(TypedDict):
    """What is due for one month of a period."""

    month: str
    """Such as `2026-03`."""
    amount: str


class Adjustment(TypedDict):
    """A month whose payment an amendment changes."""

    month: str
    was: str
    now: str


class Segment(TypedDict):
    """A piece of the reply, and the milliseconds to wait after showing it."""

    segment_id: str
    text: str
    delay_after: int


class Citation(TypedDict):
    """A knowledge-base passage that the reply used."""

    passage_id: str
    title: str
    citation: str

"""The public request, from which upstream teams get their JSON Schema.

The parse stage reads the same contract without pydantic, which takes JSON numbers through a float.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from schemas.identity import DEFAULT_TENANT
from schemas.metadata import MOST_ENTRIES
from schemas.over_time import MOST_CHANGES, Cause
from schemas.parsed import CLAIM_PREFIX, LOCALE_PATTERN, LONGEST_DELAY_MS, LONGEST_NAME

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Delay = Annotated[int, Field(ge=0, le=LONGEST_DELAY_MS)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class HistoryTurn(_Model):
    """A message that was delivered earlier in the conversation."""

    role: Literal["user", "assistant", "human"]
    """`human` is a caseworker."""
    content: str


class InterruptedSegment(_Model):
    """A segment of the last reply that the user cut off."""

    segment_id: str
    content: str | None = None
    text: str | None = None
    """In place of `content`, so that a segment may come back as it was sent."""
    delay_after: int | None = None


class HumanizeConfig(_Model):
    """Changes to how this reply is split and paced. What is left out keeps the tenant's setting."""

    enabled: bool | None = None
    """With `false`, every delay is 0."""
    min_delay_ms: Delay | None = None
    max_delay_ms: Delay | None = None
    length_bucket_strategy: Literal["simple", "semantic"] | None = None

    @model_validator(mode="after")
    def _delays_are_in_order(self) -> Self:
        if self.max_delay_ms is not None and (self.min_delay_ms or 0) > self.max_delay_ms:
            raise ValueError("min_delay_ms is above max_delay_ms")
        return self


class LegacyResult(_Model):
    """What the system being replaced decided, for comparison during a rollout. Any other field must be an output."""

    model_config = ConfigDict(extra="allow")

    outcome: str | None = None
    outputs: dict[str, Any] = {}


class Review(_Model):
    """A reviewer's answer to a decision of `needs_review`."""

    reviewer: Name
    verdict: Literal["approve", "deny"]
    """`approve` lets the rules go on past the point of review; `deny` makes the outcome ineligible."""
    note: str = ""
    """Why. A denial needs one, and its decision carries it as `denial_reason`."""
    facts: dict[str, Any] = {}
    """Corrected facts."""
    resolves: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    """The `trace_id` to resolve, if it is that of an earlier resolution of this request."""
    identity: Literal["asserted", "verified"] = "asserted"
    """Leave it out. `decisis serve` sets it for a reviewer who has signed in."""


class RequestPeriod(_Model):
    """The days to decide, both included. They may touch at most 72 months."""

    first: str = Field(alias="from")
    """The day of application."""
    last: str = Field(alias="to")
    issue_day: Annotated[int, Field(ge=1, le=31)] = 1
    """The day of the month on which benefits go out."""


class RequestChange(_Model):
    """Facts that differ from some day on. The pack says when that takes effect."""

    on: str
    """The day from which the facts are true."""
    facts: dict[str, Any]
    """Each replaces the fact of that name, whole."""
    reported: str | None = None
    """The day on which the agency learned of it. The default is `on`."""
    cause: Cause = "change"
    """`change` was reported as it should be. The others say whose fault it is that the case was wrong."""
    acted: str | None = None
    """The day on which the agency mailed its notice, if that was before this request's `as_of`."""


class Request(_Model):
    """One JSON object on `decisis.intake`. A field that is not listed is refused."""

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra={
            "additionalProperties": False,
            "patternProperties": {f"^{CLAIM_PREFIX}.": {"description": "A claim about the fact of this name."}},
            "anyOf": [{"required": ["program"]}, {"required": ["question"]}, {"required": ["review"]}],
        },
    )

    request_id: Name
    """Unique within the tenant. The same id with the same content is a duplicate; with other content, a conflict."""
    program: Name | None = None
    """The rule pack, such as `snap-ny`. Only an open question or a review may leave it out."""
    tenant: Name = DEFAULT_TENANT
    """Whose settings and records these are."""
    subject_id: Name | None = None
    """The case or person, by which auditors find all of their decisions."""
    event: Name | None = None
    """The entry event, such as `ApplicationSubmitted`. It may be left out if the pack has a default."""
    as_of: str | None = None
    """The ISO date, or date and time, whose rules apply. The default is the time at which the broker received it."""
    locale: Annotated[str, Field(pattern=LOCALE_PATTERN)] | None = None
    """The language of the reply. The default is that of the user's words, or else the tenant's."""
    facts: dict[str, Any] = {}
    """By each condition's name or id. Decimals may be strings or numbers. Null means not known, never zero."""
    claims: dict[str, Any] = {}
    """What the caller believes of facts that a source supplies. They are compared with the truth and never decide."""
    document: str | None = None
    """Free text, such as a scanned form, from which a model may propose facts for a person to review."""
    supersedes: Name | None = None
    """The `request_id` that this one follows up, say with the facts that were missing."""
    period: RequestPeriod | None = None
    """Decide every month of these days. An amendment inherits its period, and may only lengthen it."""
    amends: Name | None = None
    """The `request_id` or `trace_id` of the decision whose facts, period and changes this request takes over."""
    changes: Annotated[list[RequestChange], Field(max_length=MOST_CHANGES)] = []
    """What has changed. An amendment with none applies the live rules and figures to the case."""
    legacy_result: LegacyResult | None = None
    """The legacy system's decision on the same facts."""
    review: Review | None = None
    """Resolves the decision that has this `request_id`. Accepted only on the operators' topic."""
    metadata: Annotated[dict[str, str | None], Field(max_length=MOST_ENTRIES)] = {}
    """Your own data, up to 8,192 characters in all. No rule reads it, and it comes back on the result."""
    question: str | None = None
    """With no facts, an open question, whose outcome is `answered`."""
    session_id: Name | None = None
    """The conversation that this request belongs to."""
    history: list[HistoryTurn] = []
    """The conversation so far, oldest first."""
    interrupted_segments: list[InterruptedSegment] = []
    """The segments that the user cut off. Malformed ones give a warning, not a refusal."""
    humanize_config: HumanizeConfig | None = None
    """How to split and pace this reply."""
    resume: bool = False
    """Reply, though the last reply in `history` is a `human`'s."""
    schema_version: Literal[1, "1"] | None = None
    """The version of this contract. A request of a later version is refused, not misread."""

    @model_validator(mode="after")
    def _has_something_to_do(self) -> Self:
        for name in self.model_extra or ():
            if not name.startswith(CLAIM_PREFIX):
                raise ValueError(f"{name} is not a known field")
        is_question = self.question and not self.facts and not self.document
        if not (self.program or self.review or is_question):
            raise ValueError("program is missing")
        return self

"""What upstream systems and SREs read: decisions, rejections and dead letters. Later releases only add fields."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from schemas.codes import ReasonCode
from schemas.parts import (
    Adjustment,
    Assumption,
    Citation,
    Notice,
    Outcome,
    Payment,
    Period,
    PrimaryReason,
    Reason,
    RulesetRef,
    Segment,
)


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class ReplyTrace(_Message):
    """How the reply was made."""

    mode: Literal["agent", "fixed", "micro_flow"]
    """Worded by a model, by templates, or as a guided flow that asks for something."""
    intent: str
    handover: Literal["requested", "active"] | None = None
    """The user has asked for a person; or a person has the conversation, and so the reply has no segments."""
    kb_tool_called: bool
    kb_hit: bool
    fallback_reason_code: str | None
    interrupt_consumed: bool
    react_iterations: int
    timeout_profile: dict[str, Any]
    tools_used: list[str]
    tool_calls: list[dict[str, Any]]
    guardrail_triggered: bool
    guardrail_rule_id: str | None
    guardrail_action: Literal["log", "mask", "replace", "block"] | None = None
    segment_stats: dict[str, Any]


class KafkaRecord(_Message):
    """The record that brought the request. The result of a replay or of a review names the first record."""

    topic: str
    partition: int
    offset: int
    key: str | None = None
    """Its key, if that is printable text."""
    key_base64: str | None = None
    """Any other key."""
    headers: dict[str, str] = {}
    """Those of its chosen headers that are printable text."""
    headers_base64: dict[str, str] = {}
    """The other chosen headers."""
    too_long: list[str] = []
    """What was left out for being longer than 1,024 bytes: `key`, or `headers.` and a name."""


class Decision(_Message):
    """A message on `decisis.decisions`, keyed by `trace_id`. Read it with `isolation.level=read_committed`."""

    schema_version: int
    request_id: str
    trace_id: str
    request_hash: str
    tenant: str
    program: str | None
    subject_id: str | None
    supersedes: str | None
    metadata: dict[str, str] = {}
    """The request's, as it was sent."""
    record: KafkaRecord | None = None
    """Absent unless the request was written to Kafka by its sender."""
    as_of: str
    """The date whose rules were used or, for a pack that compares times, the time."""
    decided_at: datetime
    outcome: Outcome
    outputs: dict[str, Any]
    """Amounts and decimals are strings. One that a missing fact left unknown is absent."""
    periods: list[Period]
    """For a request with a `period`, or rules that work on timelines, the days over which the result is constant."""
    amends: str | None = None
    """The `request_id` of the decision that this one amends."""
    payments: list[Payment] = []
    """With a `period`, what is right for each of its months. A program that pays nothing has none."""
    adjustments: list[Adjustment] = []
    """For an amendment, each month whose payment differs from that of the amended decision."""
    overpaid: str | None = None
    """For an amendment, what was paid too much before it takes effect, as far back as the law reaches."""
    underpaid: str | None = None
    """Likewise, what was paid too little. Neither total is set off against the other."""
    missing: list[str]
    """When `undetermined`, the facts that would settle it."""
    assumed: list[Assumption] = []
    """Each absent fact that the rules read as the value which the pack declares for it."""
    review_reason: str | None
    denial_reason: str | None = None
    """When a reviewer denied the case, the reason that they gave, after the guardrail."""
    warnings: list[Notice]
    ruleset: RulesetRef | None
    """Null for an open question."""
    reasons: list[Reason]
    primary_reason: PrimaryReason | None = None
    """Null unless the outcome is `ineligible`."""
    citations: list[Citation]
    segments: list[Segment]
    """The reply. Joined with nothing between them, they give its text."""
    trace: ReplyTrace


class Rejection(_Message):
    """A message on `decisis.rejections`. It claims nothing: the request may be corrected and sent under the same id."""

    schema_version: int
    request_id: str | None
    trace_id: str
    request_hash: str | None
    tenant: str | None
    program: str | None
    metadata: dict[str, str] = {}
    """The request's, if it could be read."""
    record: KafkaRecord | None = None
    """Absent unless the request was written to Kafka by its sender."""
    rejected_at: datetime
    outcome: Literal["rejected"]
    stage: str
    reason_code: ReasonCode
    message: str
    """The field, the cause and the fix."""


class DeadLetter(Rejection):
    """A message on `decisis.dlq`: a rejection, with the record as it arrived."""

    receipt: str
    """`<topic id>:<partition>:<offset>` of the intake record, which is also the letter's id."""
    received_at: datetime
    attempt: int
    """0, or how many replays and re-drives led to this failure."""
    value_base64: str | None
    key_base64: str | None
    cut: bool
    """The value was longer than 2 MiB, and only that much is kept."""

"""What the parse stage adds to an envelope."""

from typing import Any, Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from schemas.jsonio import EMPTY_OBJECT
from schemas.over_time import Inherited, SentChange, Term
from schemas.parts import Notice

REQUEST_FIELDS = frozenset(
    {
        *("schema_version", "request_id", "program", "tenant", "subject_id", "event", "as_of", "locale"),
        *("facts", "claims", "document", "supersedes", "legacy_result", "review", "metadata"),
        *("period", "amends", "changes"),
        *("question", "session_id", "history", "interrupted_segments", "humanize_config", "resume"),
    }
)
CLAIM_PREFIX = "expected_"
UNREADABLE_ROW = "unreadable_row"
"""The field in which a file's reader sends a row that it could not read, so that the dead letter has the true cause."""

LONGEST_NAME = 256
"""Characters in an id or a name."""
LONGEST_DELAY_MS = 60_000
LOCALE_PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,4}$"


class Identity(Struct, frozen=True, omit_defaults=True):
    """Which request this is. A refused one has as much of it as could be read; the rest is empty."""

    trace_id: str
    request_hash: str = ""
    request_id: str = ""
    tenant: str = ""
    program: str = ""
    subject_id: str = ""
    own_trace_id: str = ""
    """Once an amendment's `trace_id` derives from its parent's, this is the one that derives from its `request_id`."""

    def as_sent(self) -> "Identity":
        """As its sender can name it. So is a refusal named, since it claims nothing."""
        return replace(self, trace_id=self.own_trace_id, own_trace_id="") if self.own_trace_id else self


class Turn(Struct, frozen=True):
    role: Literal["user", "assistant", "human"]
    content: str


class Interrupted(Struct, frozen=True):
    """A segment that the user cut off."""

    segment_id: str
    content: str


class Humanize(Struct, frozen=True, omit_defaults=True):
    """A request's changes to how its reply is split and paced. `None` keeps the tenant's setting."""

    enabled: bool | None = None
    min_delay_ms: int | None = None
    max_delay_ms: int | None = None
    length_bucket_strategy: Literal["simple", "semantic"] | None = None


Assurance = Literal["asserted", "verified"]
"""Of a name: `verified` if Decisis checked a credential; `asserted` if it only took their word, as a command does."""


class Resolution(Struct, frozen=True, omit_defaults=True):
    """A reviewer's answer to a decision of `needs_review`."""

    reviewer: str
    verdict: Literal["approve", "deny"]
    """`approve` lets the rules go on past the point of review; `deny` makes the outcome ineligible."""
    resolves: str
    """The `trace_id` of the decision that asked for review."""
    note: str = ""
    facts: Raw = EMPTY_OBJECT
    """Corrected facts, as sent."""
    identity: Assurance = "asserted"


class Parsed(Struct, frozen=True, omit_defaults=True):
    facts: Raw = EMPTY_OBJECT
    """As sent, not yet typed. Read with `jsonio.loads`. This and `claims` may be null once they are typed."""
    claims: Raw = EMPTY_OBJECT
    """`claims` and the request's `expected_<name>` fields, by name."""
    event: str | None = None
    as_of: str | None = None
    """An ISO date, or an ISO date and time."""
    locale: str = "en"
    """That of the reply."""
    has_locale: bool = False
    """The request stated it."""
    question: str | None = None
    is_open_question: bool = False
    """There is a question and nothing to decide, so the outcome is `answered`."""
    document: str | None = None
    """Free text, such as a scanned form, from which a model may propose facts for review."""
    session_id: str | None = None
    history: list[Turn] = []
    interrupted: list[Interrupted] = []
    humanize: Humanize | None = None
    resume: bool = False
    """The person who had the conversation gives it back."""
    legacy_result: dict[str, Any] | None = None
    """`outcome` and `outputs`, with fractions as strings."""
    review: Resolution | None = None
    supersedes: str | None = None
    period: Term | None = None
    amends: str | None = None
    """A `request_id` or a `trace_id`."""
    changes: list[SentChange] = []
    inherited: Inherited | None = None
    """No part of the request. Whoever has read the decision that `amends` names sets it, before typing the facts."""
    warnings: list[Notice] = []
    metadata: dict[str, str] = {}
    subject_id: str = ""
    """As in `Identity`, for the rules that read it."""

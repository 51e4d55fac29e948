"""A rollout as the pipeline sees it: what a request is pinned to, how its two sides compared, and the counts."""

from hashlib import sha256
from typing import Any, Literal

from msgspec import Struct

Side = Literal["baseline", "candidate"]

REJECTED = "rejected"
"""The outcome of a side that refused the request, or crashed."""
UNKNOWN = "unknown"
"""The outcome of a side that could not be asked. The request is then neither a match nor a mismatch."""

WHOLE = 10_000
"""A canary's share is in hundredths of a percent."""


class Legacy(Struct, frozen=True, omit_defaults=True):
    """The baseline is the legacy system. A request's own `legacy_result` comes first."""

    source: str | None = None
    """The gateway source to ask when the request has none."""
    budget_ms: int = 3000


class Trial(Struct, frozen=True, omit_defaults=True):
    """A rollout while it has two sides. The trace keeps it, so later steps change nothing for a request under way."""

    rollout_id: str
    phase: Literal["shadow", "canary"]
    baseline: str
    """The hash of the live rule set. With `legacy`, it only types the legacy system's outputs and words the reply."""
    candidate: str
    share: int = 0
    legacy: Legacy | None = None
    expected: tuple[str, ...] = ()
    """What is meant to change."""
    wait_ms: int = 0
    """How long the rule set that does not answer may spend on outside calls that the other did not make."""

    def chooses(self, tenant: str, program: str, subject: str) -> bool:
        """Whether the candidate answers. A subject keeps its side, and stays in as the share grows."""
        if self.phase != "canary":
            return False
        digest = sha256("\n".join(("decisis-canary/1", self.rollout_id, tenant, program, subject)).encode()).digest()
        return int.from_bytes(digest[:8]) % WHOLE < self.share


class Sides(Struct, frozen=True):
    trial: Trial
    answered_by: Side

    @property
    def legacy_answers(self) -> bool:
        return self.trial.legacy is not None and self.answered_by == "baseline"


class SideBySide(Struct, frozen=True):
    """A row of the view `decision_comparisons`."""

    rollout_id: str
    phase: str
    answered_by: Side
    baseline_kind: Literal["ruleset", "legacy"]
    baseline_hash: str
    candidate_hash: str
    baseline_outcome: str
    candidate_outcome: str
    baseline_outputs: dict[str, Any]
    candidate_outputs: dict[str, Any]
    matches: bool
    expected: bool
    first_difference: str
    extra_calls: int = 0
    """How many of the trace's last answers were fetched only for the side that did not answer."""
    differing: tuple[str, ...] = ()
    """The outputs that differ, such as `people[p2].category`."""

    @property
    def compared(self) -> bool:
        return UNKNOWN not in (self.baseline_outcome, self.candidate_outcome)


class Counts(Struct, omit_defaults=True):
    """Decisions of one tenant and program and, if `canary` names one, of one rollout's canary phase."""

    tenant: str
    program: str
    canary: str = ""
    decisions: int = 0
    compared: int = 0
    mismatched: int = 0
    """Expected differences left out."""
    fallbacks: int = 0
    guarded: int = 0
    latencies: dict[int, int] = {}
    """How many took at most `LATENCY_BASE ** key` milliseconds, and more than the step below."""


LATENCY_BASE = 1.1


class Summary(Struct, frozen=True, tag_field="format", tag="summary/1"):
    """A message on `decisis.summaries`: one batch that the registrar committed."""

    counts: list[Counts]

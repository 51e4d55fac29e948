"""What the condition-validate and rule-evaluate stages add to an envelope."""

from typing import Literal

from msgspec import Struct

from schemas.evaluation import Case, Evaluation
from schemas.intake_record import IntakeRecord
from schemas.model import Extraction
from schemas.outside import Answer
from schemas.parts import Notice, RulesetRef
from schemas.rollout import SideBySide, Sides


class Lineage(Struct, frozen=True):
    """An amendment's place in its case."""

    first_request_id: str
    """That of the decision with which its line of amendments began."""
    number: int
    """From 1."""
    subject_id: str


class Validated(Struct, frozen=True, omit_defaults=True):
    """`ruleset` and `case` are absent for an open question."""

    ruleset: RulesetRef | None = None
    case: Case | None = None
    sensitive: list[str] = []
    """The names of the rule set's sensitive facts, for views that mask them."""
    inherited: list[Answer] = []
    """For a reviewer's resolution, the answers recorded with the decision that it resolves."""
    verdict: Literal["approve", "deny"] | None = None
    """What the rules are told of a resolution. Approving a document only confirms facts, so they are told nothing."""
    sides: Sides | None = None
    """In a rollout's shadow or canary phase. `ruleset` and `case` are those of the side that answers."""
    metadata: dict[str, str] = {}
    """For a reviewer's resolution, that of the decision which it resolves; for an amendment, which it amends."""
    lineage: Lineage | None = None
    warnings: list[Notice] = []
    """About the decision that the request supersedes."""
    record: IntakeRecord | None = None
    """For a reviewer's resolution, that of the application, whose sender waits for the result."""


class Evaluated(Struct, frozen=True, omit_defaults=True):
    evaluation: Evaluation
    answers: list[Answer] = []
    """The outside calls made for this request, in order."""
    extraction: Extraction | None = None
    """For a request with a `document`: the facts proposed from it, with their quotes. No rule has run yet."""
    comparison: SideBySide | None = None

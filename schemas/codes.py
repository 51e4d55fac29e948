"""Why a request was refused, and what a decision warns of. Every stage shares these; `docs/codes.md` explains each."""

from enum import StrEnum, auto


class Code(StrEnum):
    """An enum whose values are its names."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name


class ReasonCode(Code):
    EMPTY_MESSAGE = auto()
    """The record has no value."""
    MALFORMED_INPUT = auto()
    """The bytes are not text, or the text is not a JSON object or a row of the table."""
    UNKNOWN_SCHEMA = auto()
    """Schema Registry lacks the schema that the record names, or that schema cannot be used."""
    DUPLICATE_KEY = auto()
    """A key, a column or a fact is given twice."""
    LIMIT_EXCEEDED = auto()
    """The request or its result is past a limit on size, depth or digits."""
    INVALID_REQUEST = auto()
    """A request field is missing or has the wrong form."""
    UNKNOWN_FIELD = auto()
    """The request has a field that Decisis does not know."""
    UNKNOWN_TENANT = auto()
    """The tenant is not one that may send requests, or differs from a known one only in its spelling."""
    REQUEST_ID_CONFLICT = auto()
    """This `request_id` was already decided, with other content."""
    ALREADY_AMENDED = auto()
    """Another request amended that decision first. Replay the letter, and it amends the case's latest decision."""
    DECISION_NOT_FOUND = auto()
    """No stored decision of this case has the id in `amends`."""
    UNKNOWN_PROGRAM = auto()
    """No live rule set has this name."""
    UNKNOWN_EVENT = auto()
    """The program has no entry event of this name."""
    NO_RULES_IN_FORCE = auto()
    """The rules, or a figure that they need, do not cover `as_of`."""
    UNKNOWN_FACT = auto()
    """The program has no fact of this name."""
    INVALID_FACT = auto()
    """A fact has the wrong type, or is impossible, out of range or not among the allowed values."""
    AMBIGUOUS_VALUE = auto()
    """A value can be read in more than one way, such as `03/04/2026`."""
    RULE_ERROR = auto()
    """A rule could not be computed on these facts, such as a division by zero."""
    SOURCE_UNAVAILABLE = auto()
    """An outside source failed or ran out of time, and the event's policy is to dead-letter."""
    REVIEW_NOT_ALLOWED = auto()
    """A `review` arrived on an intake topic; only the operators' topic may carry one."""
    NOTHING_TO_REVIEW = auto()
    """A `review` names a request that is not waiting for one."""
    INCOMPLETE_REVIEW = auto()
    """A denial has no reason, or an approval leaves a fact missing. The case still waits."""
    ERASED = auto()
    """The result of this request was erased. Only a caller who waits for it is told so."""
    NOT_GUARDED = auto()
    """A reply reached `segment` without having passed the guardrail."""
    UNREADABLE_ENVELOPE = auto()
    """A message on an inner topic is not an envelope."""
    INTERNAL_ERROR = auto()
    """A fault in Decisis. Replay the letter once it is mended."""


class WarningCode(Code):
    UNKNOWN_FIELD = auto()
    """Only on decisions of release 0.1.0, which ignored a field that it did not know."""
    UNKNOWN_FACT = auto()
    """Only on cases of release 0.1.0, which ignored a fact that the program does not have."""
    PROVISIONAL_FIGURE = auto()
    """The result depends on a figure not yet published: the case needs review, or a reviewer accepted the stand-in."""
    FIGURES_PROJECTED = auto()
    """Later months of a period are past the pack's last figures, and were worked out with those."""
    CLAIM_MISMATCH = auto()
    """What the caller said differs from the source of truth, which was used."""
    CHECK_SKIPPED = auto()
    """A source failed or ran out of time, and the pack lets its check be skipped."""
    LEGACY_FALLBACK = auto()
    """A source failed or ran out of time, and the legacy system answered in its place."""
    LEGACY_ANSWERED = auto()
    """A rollout's baseline is the legacy system, and this is its result; `ruleset` only worded the reply."""
    SOURCE_NOT_FOUND = auto()
    """A source answered that it has no such record."""
    SOURCE_FAILED = auto()
    """A source failed or ran out of time, and the case went to review."""
    FACTS_ASSUMED = auto()
    """Sourced facts or the clock were taken from the input, for a what-if."""
    EVIDENCE_NOT_FOUND = auto()
    """Cúram evidence did not count, because the rules look for its kind only under another `caseID`."""
    EXPLANATION_INCOMPLETE = auto()
    """A Cúram display rule had no value, so the explanation lacks its line. The decision stands."""
    SUPERSEDES_UNMATCHED = auto()
    """`supersedes` names no request of this tenant, or one of another subject, so it replaced nothing."""
    INTERRUPTION_IGNORED = auto()
    """An entry of `interrupted_segments` was blank or malformed; the reply went on without it."""
    LANGUAGE_UNAVAILABLE = auto()
    """The reply, or part of it, is not in the language that was asked for. The message names the one used."""

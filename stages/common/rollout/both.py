"""Runs both sides of a rollout for one request: first the one that answers, then the other on the same answers."""

import time
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from rules.program import Program
from schemas.codes import ReasonCode
from schemas.decided import Evaluated, Validated
from schemas.envelope import Envelope, Refusal
from schemas.errors import Refused, Unavailable, UsageError
from schemas.evaluation import Case, Evaluation
from schemas.outside import Answer, Need
from schemas.rollout import UNKNOWN, SideBySide, Sides, Trial
from stages.common.rollout import legacy
from stages.common.rollout.compare import Comparer, Failure, Result, what_if
from stages.common.rollout.pin import case_of, for_side
from stages.ports import Later, Ports

Fetch = Callable[[Need], list[Answer]]

_RETRY_SECONDS = 30
_NOT_ASKED = Failure(None)


class _MustWait(BaseException):
    """An outside call is due, so the work starts again where it may block. No side's fault, so not an `Exception`."""


def settle(fetch: Fetch, evaluate: Callable[[], Evaluation | Need], answers: list[Answer]) -> Evaluation:
    """Evaluate until no call is wanted, adding to `answers` those that are made."""
    while isinstance(result := evaluate(), Need):
        made = [answer.call for answer in answers]
        if all(call in made for call in result.calls):
            raise Refused(ReasonCode.INTERNAL_ERROR, f"{result.event} asked again for answers that it has.")
        answers += fetch(result)
    return result


class BothSides:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._retry_at: dict[str, float] = {}

    def evaluate(self, envelope: Envelope) -> Envelope | Later:
        try:
            return _Run(self, envelope, _must_wait).finish()
        except _MustWait:
            fetch = self._ports.gateway.fetch
            return lambda: _Run(self, envelope, fetch).finish()

    def answering(self, ruleset_hash: str) -> Program:
        return self._ports.catalog.pinned(ruleset_hash)

    def onlooker(self, ruleset_hash: str) -> Program | None:
        """A rule set that is only compared holds nobody up: if it cannot be had, it is left alone for a while."""
        if time.monotonic() >= self._retry_at.get(ruleset_hash, 0):
            try:
                return self._ports.catalog.pinned(ruleset_hash)
            except (Unavailable, UsageError):
                self._retry_at[ruleset_hash] = time.monotonic() + _RETRY_SECONDS
        return None


def _must_wait(need: Need) -> list[Answer]:
    raise _MustWait


@lru_cache(maxsize=64)
def _comparer(baseline: Program | None, candidate: Program, expected: tuple[str, ...]) -> Comparer:
    return Comparer(baseline.structure if baseline else None, candidate.structure, expected)


class _Run:
    def __init__(self, programs: BothSides, envelope: Envelope, fetch: Fetch) -> None:
        assert envelope.identity and envelope.parsed and envelope.validated and envelope.validated.sides
        self._programs, self._envelope, self._fetch = programs, envelope, fetch
        self._identity, self._parsed, self._now = envelope.identity, envelope.parsed, envelope.origin.received_at
        self._validated: Validated = envelope.validated
        self._trial: Trial = envelope.validated.sides.trial
        self._answers: list[Answer] = []

    def finish(self) -> Envelope:
        try:
            evaluated = self._evaluate()
        except Refused as refused:
            refusal = Refusal("rule-evaluate", refused.code, refused.message, self._answers)
            return replace(self._envelope, refusal=refusal)
        return replace(self._envelope, validated=self._validated, evaluated=evaluated)

    def _evaluate(self) -> Evaluated:
        trial, programs = self._trial, self._programs
        assert self._validated.sides and self._validated.case
        failed: Failure | None = None
        if self._validated.sides.answered_by == "candidate":
            candidate, case = programs.answering(trial.candidate), self._validated.case
            result = _guarded(lambda: self._rules(candidate, case, self._fetch))
            if isinstance(result, Evaluation):
                used = len(self._answers)
                other = self._legacy(candidate, case) if trial.legacy else self._look_on(trial.baseline)
                return self._compared(result, other, result, used)
            # Nobody loses a decision to a canary: the other pinned side takes over.
            failed, sides = result, Sides(trial, "baseline")
            self._validated = for_side(programs.answering(trial.baseline), sides, self._parsed, self._now)

        assert self._validated.case
        live, case = programs.answering(trial.baseline), self._validated.case
        baseline: Result
        if trial.legacy:
            self._ask_legacy(case)
            answer = legacy.answer(live, self._parsed, self._answers)
            baseline = self._legacy(programs.onlooker(trial.candidate) or live, case)
        else:
            baseline = answer = self._rules(live, case, self._fetch)
        used = len(self._answers)
        return self._compared(answer, baseline, failed or self._look_on(trial.candidate), used)

    def _rules(self, program: Program, case: Case, fetch: Fetch) -> Evaluation:
        return settle(fetch, lambda: program.evaluate(case, self._answers), self._answers)

    def _ask_legacy(self, case: Case) -> None:
        assert self._trial.legacy
        need = legacy.need(self._trial.legacy, self._identity, self._parsed, case)
        if need and all(answer.call not in need.calls for answer in self._answers):
            self._answers += self._fetch(need)

    def _legacy(self, program: Program, case: Case) -> Result:
        self._ask_legacy(case)
        try:
            sent = legacy.sent(self._parsed, self._answers)
        except Refused:
            return _NOT_ASKED
        try:
            return legacy.read(program, sent)
        except Refused as refused:
            return Failure(refused.code, refused.message)

    def _look_on(self, ruleset_hash: str) -> Evaluation | Failure:
        """The result of the rule set that does not answer. It has only `wait_ms` for calls of its own."""
        program = self._programs.onlooker(ruleset_hash)
        if program is None or self._parsed.document is not None:
            return _NOT_ASKED
        deadline = time.monotonic() + self._trial.wait_ms / 1000

        def evaluate() -> Evaluation | Failure:
            case = case_of(program, self._parsed, self._now)
            while isinstance(result := program.evaluate(case, self._answers), Need):
                if (left_ms := int((deadline - time.monotonic()) * 1000)) <= 0:
                    return _NOT_ASKED
                fetched = self._fetch(replace(result, budget_ms=min(left_ms, result.budget_ms), aside=True))
                self._answers += fetched
                statuses = {each.status for each in fetched}
                if "circuit_open" in statuses or ("timeout" in statuses and left_ms < result.budget_ms):
                    return _NOT_ASKED  # had this side been answering, the answer might have come
            return result

        return _guarded(evaluate)

    def _compared(self, answer: Evaluation, baseline: Result, candidate: Evaluation | Failure, used: int) -> Evaluated:
        trial, sides = self._trial, self._validated.sides
        assert sides is not None
        matches, expected, place = False, False, ""
        differing: tuple[str, ...] = ()
        if UNKNOWN not in (baseline.outcome, candidate.outcome):
            try:
                old = None if trial.legacy else self._programs.answering(trial.baseline)
                new = self._programs.answering(trial.candidate)
                comparer = _comparer(old, new, trial.expected)
                again = what_if(new, lambda: case_of(new, self._parsed, self._now), self._answers)
                if difference := comparer.difference(baseline, candidate, again):
                    differing = tuple(each.path for each in comparer.changed_outputs(baseline, candidate))
                matches = difference is None
                expected, place = (difference.expected, difference.place) if difference else (False, "")
            except Exception:  # a fault in comparing costs no decision, and shows as a mismatch
                place = f"candidate:{ReasonCode.INTERNAL_ERROR}"
        comparison = SideBySide(
            rollout_id=trial.rollout_id,
            phase=trial.phase,
            answered_by=sides.answered_by,
            baseline_kind="legacy" if trial.legacy else "ruleset",
            baseline_hash="" if trial.legacy else trial.baseline,
            candidate_hash=trial.candidate,
            baseline_outcome=baseline.outcome or "",
            candidate_outcome=candidate.outcome,
            baseline_outputs=baseline.outputs,
            candidate_outputs=candidate.outputs,
            matches=matches,
            expected=expected,
            first_difference=place,
            extra_calls=len(self._answers) - used,
            differing=differing,
        )
        return Evaluated(answer, self._answers, comparison=comparison)


def _guarded(evaluate: Callable[[], Evaluation | Failure]) -> Evaluation | Failure:
    try:
        return evaluate()
    except Refused as refused:
        return Failure(refused.code, refused.message)
    except Exception:
        return Failure(ReasonCode.INTERNAL_ERROR)

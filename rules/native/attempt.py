"""One evaluation's dealings with what is outside its rules: sources, reviews, claims and the `Evaluation` itself.

The interpreter and the compiled function both go through here, so that they can differ only in how they compute.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NoReturn

from rules.native import explain
from rules.native.claims import Claims
from rules.native.graph import Stop
from rules.native.linker import Rule
from rules.native.logic import Frame
from rules.native.run import STEPS_PER_GROUND, MissingFact, Run
from rules.native.sourcing import Fetch, Halt, Sources
from rules.native.table_rows import Row
from rules.native.tree import MAX_GROUNDS, Why, of_rule
from rules.values import plain
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING, SECOND_READING, Case, Evaluation
from schemas.outside import Answer, Need
from schemas.parts import Notice, Outcome


class Attempt(Run):
    __slots__ = ("case", "claims", "fetch", "frame")

    def __init__(
        self,
        case: Case,
        day: date,
        clock: date,
        steps: int,
        ends: Mapping[Row, int],
        approved: bool,
        claims: Claims,
        sources: Sources | None,
        answers: Sequence[Answer],
        keys: Sequence[tuple[str, str]],
    ) -> None:
        self.case, self.facts, self.day, self.clock = case, case.facts, day, clock
        self.steps, self.ends, self.approved, self.claims = steps, ends, approved, claims
        self.people, self.figures, self.assumed, self.warnings = {}, [], {}, []
        self.fetch, self.held = None, ""
        if sources:
            self.frame = Frame(self)
            self.fetch = Fetch(sources, self.frame, case, answers, approved)
        for name, key in keys:
            self.index(name, key)

    def bind(self, stop: Stop, denied: Why) -> Need | Halt | None:
        """For the compiled function, which cannot go on if a source left a fact unknown."""
        assert self.fetch
        halt = self.fetch.bind(stop, bool(denied))
        if halt is None and any(name in self.fetch.sourced and name not in self.facts for name in stop.conditions):
            raise MissingFact
        return halt

    def decided(
        self, passed: Why, failed: Why, stated: Sequence[explain.Stated], outputs: Any, events: list[str], steps: str
    ) -> Evaluation:
        """The end of a run in which no fact was missing."""
        if not (passed or failed):
            undecided()
        outcome: Outcome = "ineligible" if failed else "eligible"
        return self.evaluation(outcome, outputs, [], (failed or passed)[:MAX_GROUNDS], stated, events, steps)

    def halted(
        self, halt: Halt | Need, stated: Sequence[explain.Stated], known: Any, events: list[str], steps: str
    ) -> Evaluation | Need:
        """`known` are the outputs so far."""
        if isinstance(halt, Need):
            return halt
        outputs = known if halt.shows_outputs else halt.outputs
        stated = stated if halt.outcome == "needs_review" else ()
        return self.evaluation(halt.outcome, outputs, [], halt.why, stated, events, steps, halt.review_reason)

    def evaluation(
        self,
        outcome: Outcome,
        outputs: dict[str, Any],
        missing: list[str],
        why: Why,
        stated: Sequence[explain.Stated],
        events: list[str],
        steps: str,
        review_reason: str | None = None,
    ) -> Evaluation:
        warnings, fetch = self.warnings, self.fetch
        mismatches, is_earlier = [], self.case.reading <= SECOND_READING
        if self.case.claims:
            truths = fetch.fetched | fetch.stated if fetch else {}
            mismatches = self.claims.mismatches(self.case.claims, truths, self.clock, warnings, in_order=is_earlier)
        if missing and not (is_earlier or self.approved):
            missing = self.claims.askable(missing, assumed=self.case.assumed)
        if self.case.reading == FIRST_READING:
            why, warnings = explain.as_first_read(why), self.figure_warnings() + warnings
        if stated:
            self.spend(STEPS_PER_GROUND * sum([1 + len(each[2]) for each in stated]))
        private: explain.Private = {}
        reasons = explain.reasons(why, stated, private)
        assumed = self.assumed
        return Evaluation(
            outcome,
            outputs,
            missing,
            warnings,
            reasons,
            [],
            events,
            explain.written(steps, private),
            plain(fetch.fetched) if fetch else {},
            mismatches,
            review_reason,
            [{"fact": fact, "value": assumed[fact]} for fact in sorted(assumed)] if assumed else [],
        )

    def figure_warnings(self) -> list[Notice]:
        messages = dict.fromkeys(row.warning for row in self.figures)
        return [{"code": WarningCode.PROVISIONAL_FIGURE, "message": message} for message in messages]


def review(stop: Stop, why: Why) -> Halt:
    assert stop.review
    reason, shows_outputs = stop.review.decl.description, stop.event.review_shows_outputs
    return Halt("needs_review", {}, reason, of_rule(stop.review.ground) + why[:MAX_GROUNDS], shows_outputs)


def refuse(fact: str, rule: Rule, person: str) -> NoReturn:
    path = f"{rule.each.people.name}[{person}].{fact}" if rule.each else fact
    raise Refused(ReasonCode.INVALID_FACT, f"{path}: {rule.decl.description}")


def undecided() -> NoReturn:
    message = "No rule that gives `eligible` applies to these facts, so nothing decides them. Mend the pack."
    raise Refused(ReasonCode.RULE_ERROR, message)

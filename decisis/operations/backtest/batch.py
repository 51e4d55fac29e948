"""One batch of past requests under the candidate. It calls no source and writes nothing, so any process can do it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Context, Decimal
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import msgspec

from decisis.operations.audit.explain import readable
from decisis.operations.backtest.periods import OUTCOME, Column, Parting, Period, PeriodComparer, comparable, undecided
from infra.clickhouse.store import decode_trace
from rules import loader
from rules.program import Program
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.limits import NUMBER_DIGITS
from schemas.outside import Need
from schemas.parsed import Identity, Parsed
from schemas.structure import Structure
from stages.common.resolution import request_of
from stages.common.rollout import legacy
from stages.common.rollout.against_legacy import WhatIf
from stages.common.rollout.compare import Comparer, Failure, Result, what_if
from stages.common.rollout.formulas import Difference
from stages.common.rollout.legacy import LegacyResult
from stages.common.rollout.outputs import Changed, number, same
from stages.common.rollout.pin import case_of
from stages.parse import parse
from stages.rule_evaluate import rerun

EXACT = Context(prec=10 * NUMBER_DIGITS)
_MOST_FIELDS = 3
_NO_RULE = "no rule decided it: an open question or a document"


@dataclass(frozen=True)
class Plan:
    """What each process needs to know."""

    candidate: dict[str, bytes]
    now: datetime
    benefit: str | None
    expected: tuple[str, ...] = ()
    structures: dict[str, Structure] = field(default_factory=dict)
    """Of the rule sets that made stored decisions, by hash."""
    against: dict[str, bytes] | None = None
    """A pack that is the baseline for a file's requests, in place of their `legacy_result`."""
    assume: bool = False


class Stored(NamedTuple):
    who: Identity
    body: str
    resolved: str | None
    """For a reviewer's resolution, the body of the decision that it resolves."""


class Determined(NamedTuple):
    """A request, and its rows of a table of the legacy system's periods."""

    request: bytes
    rows: list[dict[str, str]]


Item = Stored | Determined | bytes


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    request_id: str
    tenant: str
    subject_id: str
    effect: Literal["gains", "loses", "other"]
    outcome_before: str
    outcome_after: str
    benefit_change: Decimal | None
    first_difference: str
    through: tuple[str, ...]
    expected: bool
    detail: str
    outputs: dict[str, tuple[Any, Any]]
    """Before and after, of those that differ, by a path such as `people[p2].category`."""
    period: tuple[str, str] | None = None
    """Against the legacy system's periods, the first and last of the days that differ in this way."""


class Skip(msgspec.Struct):
    reason: str
    example: str
    count: int = 0


class Batch(msgspec.Struct):
    compared: int = 0
    before: Decimal = Decimal(0)
    changes: list[Change] = []
    skipped: dict[str, Skip] = {}
    ignored: Counter[str] = msgspec.field(default_factory=Counter)
    not_computed: Counter[str] = msgspec.field(default_factory=Counter)


class _Skipped(Exception):
    """Its arguments are the kind of cause, and this request's own."""


class BatchBacktester:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._candidate = loader.load(plan.candidate)
        self._against = loader.load(plan.against) if plan.against else None
        self._comparers: dict[str, Comparer] = {}

    @cached_property
    def _periods(self) -> PeriodComparer:
        return PeriodComparer(self._candidate.structure, self._plan.expected)

    def run(self, items: Iterable[Item]) -> Batch:
        batch = Batch()
        for item in items:
            try:
                if isinstance(item, Stored):
                    self._stored(item, batch)
                elif isinstance(item, Determined):
                    self._request(item.request, item.rows, batch)
                else:
                    self._request(item, None, batch)
            except _Skipped as skipped:
                reason, example = skipped.args
                batch.skipped.setdefault(reason, Skip(reason, example)).count += 1
        return batch

    def _stored(self, item: Stored, batch: Batch) -> None:
        try:
            trace, resolved = decode_trace(item.body), decode_trace(item.resolved) if item.resolved else None
            _, parsed = request_of(trace)
        except (msgspec.DecodeError, Refused):
            raise _Skipped("the record cannot be read: run `decisis audit verify`", item.who.request_id) from None
        ref, sides = trace.validated.ruleset, trace.validated.sides
        if ref is None or parsed.document is not None:
            raise _Skipped(_NO_RULE, item.who.request_id)
        rerunning = partial(rerun, self._candidate, trace, parsed, resolved)
        result = _attempt(lambda: rerunning()[1], item.who)
        again = what_if(self._candidate, lambda: rerunning()[0], trace.evaluated.answers)
        stored = trace.evaluated.evaluation
        if sides and sides.legacy_answers:
            self._compare(item.who, LegacyResult(stored.outcome, stored.outputs, []), result, again, "", None, batch)
        elif (structure := self._plan.structures.get(ref["hash"])) is None:
            raise _Skipped("its rule set was published after the back-test began", item.who.request_id)
        else:
            self._compare(item.who, stored, result, again, ref["hash"], structure, batch)

    def _request(self, value: bytes, rows: Any, batch: Batch) -> None:
        envelope = parse(Envelope(Origin("0:0:0", self._plan.now, value)))
        who, parsed, name = envelope.identity, envelope.parsed, self._candidate.ref["name"]
        assert who is not None
        if (refusal := envelope.refusal) is not None:
            example = f"{who.request_id}: {refusal.message}".removeprefix(": ")
            raise _Skipped(f"the row cannot be read ({refusal.reason_code})", example)
        assert parsed is not None
        if parsed.is_open_question or parsed.document is not None:
            raise _Skipped(_NO_RULE, who.request_id)
        if who.program not in (name, (self._against or self._candidate).ref["name"]):
            raise _Skipped(f"its program is not {name}", who.request_id)
        rows = (parsed.legacy_result or {}).get("periods") if rows is None and self._against is None else rows
        if rows is not None:
            self._by_period(who, parsed, rows, batch)
            return
        baseline: Result
        if self._against is not None:
            baseline = self._decide(self._against, parsed, who)
        elif parsed.legacy_result is None:
            raise _Skipped("it has no legacy_result: add one, or give --against", who.request_id)
        else:
            try:
                baseline = legacy.read(self._candidate, parsed.legacy_result)
            except Refused as refused:
                raise _Skipped("its legacy_result cannot be read", f"{who.request_id}: {refused}") from None
            batch.ignored.update(baseline.ignored)
        result = self._decide(self._candidate, parsed, who)
        if isinstance(baseline, Failure) and isinstance(result, Failure) and baseline.code == result.code:
            raise _Skipped(f"both packs refuse it ({result.code})", f"{who.request_id}: {result.message}")
        again = what_if(self._candidate, lambda: case_of(self._candidate, parsed, self._plan.now, self._plan.assume))
        self._compare(who, baseline, result, again, "", self._against.structure if self._against else None, batch)

    def _by_period(self, who: Identity, parsed: Parsed, rows: Any, batch: Batch) -> None:
        """Each of the legacy system's periods counts as one comparison."""
        if not (isinstance(rows, list) and rows):
            raise _Skipped("the legacy system has no period for it", who.request_id)
        result = self._decide(self._candidate, parsed, who)
        again = what_if(self._candidate, lambda: case_of(self._candidate, parsed, self._plan.now, self._plan.assume))
        uncompared: set[str] = set()
        try:
            periods = self._periods.read(rows)
            if isinstance(result, Failure) or result.outcome not in ("eligible", "ineligible"):
                partings: list[Parting | None] = [undecided(period, result) for period in periods]
            elif not result.periods:
                raise _Skipped("the candidate gives no periods for it", who.request_id)
            else:
                partings = [self._periods.parting(period, result, again, uncompared) for period in periods]
        except Refused as refused:
            raise _Skipped("its legacy periods cannot be used", f"{who.request_id}: {refused.message}") from None
        batch.not_computed.update(uncompared)
        for period, parting in zip(periods, partings, strict=True):
            self._count_period(who, period, parting, batch)

    def _count_period(self, who: Identity, period: Period, parting: Parting | None, batch: Batch) -> None:
        benefit = self._plan.benefit or ""
        said = comparable(period.cells.get(Column(benefit)), 0)[0]
        before = self._paid(period.outcome or "eligible", LegacyResult(None, {benefit: said}, []))
        batch.compared += 1
        batch.before = EXACT.add(batch.before, before or 0)
        if parting is None:
            return
        after = self._paid(parting.outcome, LegacyResult(None, parting.outputs, []))
        step = None if before is None or after is None else EXACT.subtract(after, before)
        outcome_before, first = period.outcome or parting.outcome, parting.parts[0]
        rule = self._candidate.structure.rules.get(first.place)
        values = " differs" if rule and rule.sensitive else f": {from_to(first.before, first.after)}"
        outputs = (part for part in parting.parts if not part.column.rules and part.column.name != OUTCOME)
        batch.changes.append(
            Change(
                who.request_id,
                who.tenant,
                who.subject_id,
                _effect(outcome_before, parting.outcome, step),
                outcome_before,
                parting.outcome,
                step,
                first.place,
                (),
                parting.expected,
                f"{parting.first} to {parting.last}, {first.column.name}{values}",
                {part.column.name: (part.before, part.after) for part in outputs},
                (parting.first, parting.last),
            )
        )

    def _decide(self, program: Program, parsed: Parsed, who: Identity) -> Evaluation | Failure:
        return _attempt(lambda: program.evaluate(case_of(program, parsed, self._plan.now, self._plan.assume)), who)

    def _compare(
        self,
        who: Identity,
        old: Result,
        new: Evaluation | Failure,
        again: WhatIf,
        key: str,
        structure: Structure | None,
        batch: Batch,
    ) -> None:
        if (comparer := self._comparers.get(key)) is None:
            comparer = self._comparers[key] = Comparer(structure, self._candidate.structure, self._plan.expected)
        outcome_before = old.outcome or new.outcome
        before, after = self._paid(outcome_before, old), self._paid(new.outcome, new)
        parts = {part.path: part for part in comparer.changed_outputs(old, new)}
        if old.outcome is None and self._plan.benefit in parts:
            before = number(parts[self._plan.benefit].before)  # a legacy result with no outcome paid what it says
        batch.compared += 1
        if before is not None and after is not None:
            batch.before = EXACT.add(batch.before, before)
        if (difference := comparer.difference(old, new, again)) is None:
            return
        step = None if before is None or after is None else EXACT.subtract(after, before)
        refusals = (side.message for side in (new, old) if isinstance(side, Failure))
        batch.changes.append(
            Change(
                who.request_id,
                who.tenant,
                who.subject_id,
                _effect(outcome_before, new.outcome, step),
                outcome_before,
                new.outcome,
                step,
                difference.place,
                difference.through,
                difference.expected,
                next(refusals, None) or self._detail(difference, list(parts.values())),
                {path: (part.before, part.after) for path, part in parts.items()},
            )
        )

    def _detail(self, difference: Difference, parts: list[Changed]) -> str:
        """A person's field is named as the output shows it. A sensitive result's values are left out."""
        result, subject = difference.result, difference.subject
        fields = [
            part
            for part in parts
            if not result or (part.path != result == part.output) or (subject, result) == (part.subject, part.field)
        ]
        if fields:
            return "; ".join(f"{part.path}: {from_to(part.before, part.after)}" for part in fields[:_MOST_FIELDS])
        if not result:
            return ""
        secret = any(result in rule.sensitive for rule in self._candidate.structure.rules.values())
        values = " differs" if secret else f": {from_to(difference.before, difference.after)}"
        if any(part.path == result and not same(part.after, difference.after) for part in parts):
            values += ", apart from what is meant to change"
        return result + f"[{subject}]" * bool(subject) + values

    def _paid(self, outcome: str, result: Result) -> Decimal | None:
        """Nothing unless eligible. None where the amount is not known."""
        if self._plan.benefit is None:
            return None
        return number(result.outputs.get(self._plan.benefit)) if outcome == "eligible" else Decimal(0)


def _attempt(evaluate: Callable[[], Evaluation | Need], who: Identity) -> Evaluation | Failure:
    try:
        result = evaluate()
    except Refused as refused:
        return Failure(refused.code, refused.message)
    except Exception as error:
        return Failure(ReasonCode.INTERNAL_ERROR, f"A fault in Decisis: {type(error).__name__}.")
    if isinstance(result, Need):
        sources = ", ".join(sorted({call.source for call in result.calls}))
        raise _Skipped(f"it needs an answer of {sources}, and none is recorded", who.request_id)
    return result


def from_to(before: Any, after: Any) -> str:
    """Of two lists of one length, such as timelines, only the items that differ."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return "; ".join(from_to(old, new) for old, new in zip(before, after, strict=True) if old != new)
    return " to ".join("nothing" if value is None else readable(value) for value in (before, after))


def _effect(before: str, after: str, step: Decimal | None) -> Literal["gains", "loses", "other"]:
    """A change of outcome counts before a change of amount."""
    direction = (after == "eligible") - (before == "eligible") or step or 0
    return "gains" if direction > 0 else "loses" if direction < 0 else "other"

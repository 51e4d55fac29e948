"""What would change a decision: the case is decided again at other values of one fact."""

from collections.abc import Hashable, Iterator
from decimal import Decimal
from functools import cache
from itertools import pairwise
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.local import Decided
from decisis.operations.what_if.search import Probe, Search
from decisis.operations.what_if.varied import Varied
from rules.native.periods import case_on
from schemas.errors import Refused, UsageError
from schemas.evaluation import Evaluation, Step
from schemas.parts import Comparison

CLIFF = 2
"""A benefit that moves by more than this for the smallest step of an amount or a date. Rounding explains less."""

_STEPS = msgspec.json.Decoder(list[Step])


class Point(msgspec.Struct, frozen=True):
    """What was decided at one value of the fact."""

    value: Any
    outcome: str
    """Or `refused`, where the rules do not take the value or would have to ask a source something new."""
    benefit: str | None = None
    left_out: list[str] = []
    """The people who fail a rule of their own."""
    missing: list[str] = []


class Change(msgspec.Struct, frozen=True):
    """Two neighbouring values whose results differ."""

    before: Point
    after: Point
    kinds: list[Literal["outcome", "people", "cliff"]]


class WhatIf(msgspec.Struct, frozen=True):
    fact: str
    type: str
    currency: str
    """Of the fact, if it is an amount."""
    benefit: str | None
    """The output that each point's `benefit` gives: the pack's first amount, or else its only decimal."""
    benefit_currency: str | None
    now: Point
    nearest: Point | None
    """The closest value with another outcome. For a fact that has no value yet, the first that settles the case."""
    changes: list[Change]
    chart: list[Point]
    tried: int
    searched: tuple[Any, Any]
    """The least and the greatest value tried."""
    complete: bool
    """False if the search stopped at its limit of work, so that a change may be missing."""


def what_if(actor: Actor, decided: Decided, fact: str) -> WhatIf:
    """Every point was decided by the same rules, day and outside answers. Raises `UsageError` for a wrong `fact`."""
    authorize(actor, Permission.READ_RECORDS, decided.tenant)
    program, trace = decided.program, decided.trace
    if program is None or trace is None or (case := trace.validated.case) is None:
        raise UsageError("a what-if needs a request that rules decide, not a question or a rejection")
    if trace.evaluated.extraction is not None or trace.validated.verdict == "deny":
        raise UsageError("a what-if needs a request that rules decide, and this one was left to a reviewer")
    if trace.evaluated.evaluation.access_denied:
        raise UsageError("the request was denied access, so there is nothing to vary")
    answers = [*trace.validated.inherited, *trace.evaluated.answers]
    verdict, evaluation = trace.validated.verdict, trace.evaluated.evaluation
    if case.over_time is not None and program.structure.dialect != "cer":
        case = case_on(program, case, None, answers, verdict)
        if isinstance(month := program.evaluate(case, answers, verdict), Evaluation):
            if (evaluation.outcome, month.outcome) == ("ineligible", "eligible"):
                raise UsageError(
                    "this month's facts already pass, but the case was closed. Try them as a new application"
                )
            evaluation = month
    varied = Varied(fact, program.structure, case, evaluation)
    amounts, decimals = (
        [out for out in program.structure.outputs if out.type == kind] for kind in ("AMOUNT", "DECIMAL")
    )
    benefit = amounts[0] if amounts else decimals[0] if len(decimals) == 1 else None

    def point(value: Any, result: Evaluation) -> Point:
        amount = result.outputs.get(benefit.name) if benefit else None
        left_out = dict.fromkeys(each["subject"] for each in result.reasons if each.get("eligible") is False)
        return Point(
            value, result.outcome, None if amount in (None, "none") else str(amount), [*left_out], result.missing
        )

    @cache
    def decide(place: int) -> tuple[Point, Hashable]:
        value = varied.value(place)
        try:
            result = program.evaluate(replace(case, facts=varied.facts(value)), answers, verdict)
        except Refused:
            result = None
        if not isinstance(result, Evaluation):
            return Point(value, "refused"), None
        return point(value, result), frozenset(_route(result))

    def probe(place: int) -> Probe:
        found, route = decide(place)
        return Probe(found.outcome, tuple(found.left_out), _size(found), route)

    now = point(varied.given, evaluation)
    search = Search(probe, varied.low, varied.high, varied.start, varied.unit)
    search.run(CLIFF if varied.is_fine else None)
    points = {place: decide(place)[0] for place in sorted(search.tried)}
    changes = {
        place: Change(points[place], points[after], kinds)
        for place, after in pairwise(points)
        if after == place + 1 and varied.is_ordered and (kinds := _kinds(points[place], points[after], varied.is_fine))
    }
    others = [place for place, each in points.items() if each.outcome not in (now.outcome, "refused")]
    nearest = min(others, key=lambda place: abs(place - varied.start), default=None)
    chart = [decide(place)[0] for place in search.charted([*changes])]
    return WhatIf(
        varied.name,
        varied.condition.type,
        varied.condition.currency,
        benefit.name if benefit else None,
        benefit.currency if benefit and benefit.type == "AMOUNT" else None,
        now,
        None if nearest is None else points[nearest],
        [*changes.values()],
        chart,
        len(points),
        (varied.value(min(points)), varied.value(max(points))),
        search.complete,
    )


def _size(point: Point) -> Decimal:
    return Decimal(point.benefit or 0)


def _kinds(before: Point, after: Point, is_fine: bool) -> list[Any]:
    if "refused" in (before.outcome, after.outcome):
        return []
    is_known = None not in (before.benefit, after.benefit)
    differs = {
        "outcome": before.outcome != after.outcome,
        "people": before.left_out != after.left_out,
        "cliff": is_fine and is_known and abs(_size(after) - _size(before)) > CLIFF,
    }
    return [kind for kind, holds in differs.items() if holds]


def _route(result: Evaluation) -> Iterator[Hashable]:
    """The way that the rules went. Where it differs between two values, a change may hide between them."""
    for reason in result.reasons:
        owner = reason["rule_id"], reason.get("function"), reason.get("subject")
        yield owner, *map(_side, reason.get("comparisons", ()))
    for step in _STEPS.decode(result.steps):
        choices = [value for value in step.results.values() if type(value) is bool or str(value)[:1].isalpha()]
        yield step.rule, step.subject, step.status, *choices, *map(_side, step.comparisons)


def _side(test: Comparison) -> Hashable:
    return test["name"], test["operator"], test["holds"], test.get("margin", "").startswith("-")

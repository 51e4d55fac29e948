"""A checked pack as a `Program`."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import getcontext, setcontext
from functools import cached_property, lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from rules.identity import ruleset_hash
from rules.native.arithmetic import EXACT, cause
from rules.native.claims import Claims
from rules.native.dates import DAY, Span, changes
from rules.native.describe import describe
from rules.native.fast import Fast, compile_plan
from rules.native.graph import Graph, Plan
from rules.native.linker import Linked
from rules.native.tree import AS_OF, AS_OF_TIME
from rules.native.walk import Walk, Walker
from rules.program import Files, Verdict
from rules.values import FactsReader, nearest, plain_reader, read_as_of, restorer
from rules.values.names import clipped
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING, READING, Case, Conversion, Evaluation
from schemas.outside import Answer, Need
from schemas.parts import Notice, RulesetRef

_DAYS_KEPT = 2048
_NO_CLOCK = datetime.min.replace(tzinfo=UTC)
"""Stands for `now` where `as_of` is stated, and so the clock is not read."""


class Engine:
    def __init__(self, files: Files, linked: Linked, graph: Graph) -> None:
        pack = linked.pack
        self.files = files
        self.structure = describe(linked, graph)
        digest = ruleset_hash((part.encode() for part in pack.meaning), files)
        self.ref = RulesetRef(name=pack.name, version=pack.version, hash=digest)
        self._linked = linked
        self._graph = graph
        self._zone = ZoneInfo(pack.timezone)
        self._timed = linked.timed
        self._server_clock = pack.server_clock
        self._outside = bool(linked.sources) or pack.server_clock
        self._facts = FactsReader(self.structure.conditions, plain_reader)
        self._claims = Claims(pack, self._facts)
        self._restorers = {condition.name: restorer(condition) for condition in self.structure.conditions}
        figures = changes(period.span for table in pack.tables.values() for period in table.periods)
        self._changes = sorted({*graph.changes, *figures})
        self._eras: dict[tuple[str, int], tuple[Plan, Fast | None]] = {}
        """Compiled when first needed. Two threads may both do so, to the same effect."""
        self._stated_start = lru_cache(_DAYS_KEPT)(partial(self._start, _NO_CLOCK))
        self._in_force = lru_cache(_DAYS_KEPT)(self._compiled)

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self._linked, self._claims)

    def validate(
        self,
        facts: Mapping[str, Any],
        *,
        now: datetime,
        as_of: str | None = None,
        event: str | None = None,
        claims: Mapping[str, Any] | None = None,
        assume: bool = False,
        reading: int = READING,
    ) -> Case:
        warnings: list[Notice] = []
        conversions: list[Conversion] = []
        claimed: dict[str, Any] = {}
        assumed = assume and self._outside
        if self._outside or claims:
            facts, claimed = self._claims.separate(
                facts, claims or {}, assume, warnings if reading == FIRST_READING else None
            )
            if assumed:
                message = "This is a what-if: the clock and any sourced facts were taken from the input."
                warnings.append({"code": WarningCode.FACTS_ASSUMED, "message": message})
            elif self._server_clock:
                self._claims.add(claimed, AS_OF, as_of)
                as_of = None
        entry, moment = self._stated_start(event, as_of) if as_of else self._start(now, event, None)
        written = self._facts.read(facts, conversions, warnings if reading == FIRST_READING else None)
        return Case(moment, entry, written, claimed, assumed, conversions, warnings, reading)

    def _start(self, now: datetime, event: str | None, as_of: str | None) -> tuple[str, str]:
        """A case's `event` and `as_of`."""
        entry = self._graph.entries[0] if event is None else self._entry(event)
        day = moment = read_as_of(as_of, now, self._zone, timed=self._timed)
        if isinstance(moment, datetime):
            day, moment = moment.date(), moment.replace(microsecond=0)
        if not self._graph.plan(entry, day):
            raise self._not_in_force(entry, day)
        return entry, moment.isoformat()

    def evaluate(self, case: Case, answers: Sequence[Answer] = (), verdict: Verdict | None = None) -> Evaluation | Need:
        if verdict == "deny":
            return Evaluation("ineligible", {o.decl.name: False for o in self._linked.outputs if o.decl.outcome})
        plan, fast, day, clock = self._in_force(case.event, case.as_of)
        outer = getcontext()
        setcontext(EXACT)
        try:
            if fast and not case.claims:
                try:
                    return fast(case.facts, day, clock)
                except (LookupError, ArithmeticError, ValueError):
                    pass  # the walk finds what is missing, or says what went wrong
            values = {name: read(case.facts[name]) for name, read in self._restorers.items() if name in case.facts}
            values |= {AS_OF: day, AS_OF_TIME: clock}
            return Walk(self._walker, case, values, answers, verdict == "approve").run(plan, clock)
        except ArithmeticError as error:
            raise Refused(ReasonCode.RULE_ERROR, f"A margin cannot be computed: {cause(error)}.") from None
        finally:
            setcontext(outer)

    def _compiled(self, event: str, as_of: str) -> tuple[Plan, Fast | None, date, date]:
        day = date.fromisoformat(as_of[:10])
        era = (event, bisect_right(self._changes, day))
        if era not in self._eras:
            plan = self._graph.plan(self._entry(event), day)
            if not plan:
                raise self._not_in_force(event, day)
            self._eras[era] = plan, compile_plan(self._linked, plan, day)
        return *self._eras[era], day, datetime.fromisoformat(as_of) if self._timed else day

    def _entry(self, event: str) -> str:
        entries = self._graph.entries
        if event not in entries:
            close = nearest(event, entries)
            message = f'event: {self.ref["name"]} has no entry event "{clipped(event)}". '
            fix = f"Did you mean {close}?" if close else f"Use one of: {', '.join(entries)}."
            raise Refused(ReasonCode.UNKNOWN_EVENT, message + fix)
        return event

    def _not_in_force(self, entry: str, day: date) -> Refused:
        starts = self._graph.changes
        spans: list[Span] = []
        for first, last in zip(starts, [*(start - DAY for start in starts[1:]), date.max], strict=True):
            if self._graph.plan(entry, first):
                joined = spans and spans[-1].last + DAY == first
                spans.append(Span(spans.pop().first if joined else first, last, self._linked.pack.place))
        known = f" Its rules apply {' and '.join(map(str, spans[:5]))}." if spans else ""
        message = f"as_of: {self.ref['name']} has no rules in force on {day} for {entry}.{known}"
        return Refused(ReasonCode.NO_RULES_IN_FORCE, message)

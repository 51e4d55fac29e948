"""A stored decision joined with the structure of its rules: what `audit show` and `audit report` lay out."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from infra.clickhouse.store import Store, decode_trace
from schemas.errors import UsageError
from schemas.evaluation import Step
from schemas.jsonio import as_text
from schemas.parts import Comparison
from schemas.results import Result, decision_of
from schemas.structure import RuleInfo, Structure
from schemas.trace import Record, Trace


@dataclass(frozen=True)
class Fact:
    name: str
    value: Any
    """`None` if it is missing."""
    origin: str
    """`request`, `reviewer`, `missing`, or the name of a source."""


@dataclass(frozen=True)
class Calculation:
    """One rule that ran."""

    rule: RuleInfo
    status: str
    deciding: bool
    inputs: dict[str, Any]
    """Of a rule that ran for several objects, a result is the list of them all."""
    results: dict[str, Any]
    comparisons: list[Comparison]


@dataclass(frozen=True)
class Explanation:
    record: Record
    trace: Trace
    structure: Structure | None
    """Absent for an open question, or if the rule set is gone."""
    decision: Result
    facts: list[Fact]
    calculations: list[Calculation]

    def by_event(self) -> dict[str, list[Calculation]]:
        """Every event that ran, in order, with its rules. Those of no event stand under ""."""
        grouped: dict[str, list[Calculation]] = {name: [] for name in self.trace.evaluated.evaluation.events}
        for calculation in self.calculations:
            rule = calculation.rule
            event = next((name for name in rule.other_events if name in grouped), rule.event)
            grouped.setdefault(rule.event if rule.event in grouped else event, []).append(calculation)
        return grouped


def explain(store: Store, records: list[Record]) -> list[Explanation]:
    @lru_cache
    def structure_of(ruleset_hash: str) -> Structure | None:
        stored = store.ruleset(ruleset_hash)
        return msgspec.json.decode(stored.structure, type=Structure) if stored else None

    explained = []
    for record in records:
        try:
            trace = decode_trace(record.body)
            structure = structure_of(ref["hash"]) if (ref := trace.validated.ruleset) else None
            facts = _facts(trace, structure)
            calculations = _calculations(trace, structure, facts)
        except msgspec.DecodeError as error:
            raise UsageError(
                f"The decision {record.trace_id} cannot be read: {error}. Run `decisis audit verify`."
            ) from None
        explained.append(Explanation(record, trace, structure, decision_of(record, trace), facts, calculations))
    return explained


def shown(value: Any) -> str:
    """A stored value, for people."""
    return "unknown" if value is None else as_text(value)


def readable(value: Any, between: str = "; ") -> str:
    """As `shown`, with records, lists, timelines and rule objects in words. `between` parts the longer items."""
    match value:
        case {"$class": _, "$object": str(name)}:
            return name
        case {"from": start, "value": then} if len(value) == 2:
            return f"{'at first' if start is None else f'from {start}'}: {_inner(then)}"
        case dict() if value:
            return ", ".join(f"{name} = {_inner(item)}" for name, item in value.items())
        case list() if any(isinstance(item, dict | list) for item in value):
            return between.join(map(readable, value))
    return shown(value)


def _inner(value: Any) -> str:
    nested = isinstance(value, dict) or (isinstance(value, list) and readable(value) != shown(value))
    return f"({readable(value)})" if nested else "null" if value is None else shown(value)


def comparison_text(test: Comparison) -> str:
    margin = f" ({test['text']})" if "text" in test else ""
    return f"{test['name']}: {test['value']} {test['operator']} {test['limit']} is {shown(test['holds'])}{margin}"


def _facts(trace: Trace, structure: Structure | None) -> list[Fact]:
    given = trace.validated.case.facts if trace.validated.case else {}
    fetched = trace.evaluated.evaluation.fetched
    conditions = {condition.name: condition for condition in structure.conditions} if structure else {}
    corrected = msgspec.json.decode(trace.review.facts, type=dict[str, msgspec.Raw]) if trace.review else {}
    facts = []
    for name in conditions | given | fetched:
        condition = conditions.get(name)
        if name in fetched:
            facts.append(Fact(name, fetched[name], (condition and condition.source) or "source"))
        elif name in given:
            by_reviewer = name in corrected or (condition is not None and condition.id in corrected)
            facts.append(Fact(name, given[name], "reviewer" if by_reviewer else "request"))
        else:
            facts.append(Fact(name, None, "missing"))
    return facts


def _calculations(trace: Trace, structure: Structure | None, facts: list[Fact]) -> list[Calculation]:
    evaluation = trace.evaluated.evaluation
    steps = msgspec.json.decode(evaluation.steps, type=list[Step])
    rules = [(structure and structure.rules.get(step.rule)) or RuleInfo(step.rule, "") for step in steps]
    reasons = {reason["rule_id"]: reason for reason in evaluation.reasons}
    computed = defaultdict(list)
    for step, rule in zip(steps, rules, strict=True):
        for name, value in step.results.items():
            computed[f"{rule.id}.{name}"].append(value)
    known = {fact.name: fact.value for fact in facts}
    known |= {name: values[0] if len(values) == 1 else values for name, values in computed.items()}
    return [
        Calculation(
            rule,
            step.status,
            rule.id in reasons,
            {name: known[name] for name in rule.inputs if name in known},
            step.results,
            [*(reasons[rule.id].get("comparisons", ()) if rule.id in reasons else ()), *step.comparisons],
        )
        for step, rule in zip(steps, rules, strict=True)
    ]

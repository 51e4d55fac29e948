"""What differs between two stored decisions: what they were given, the rules, each step, and the result."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from decisis.operations.access import Actor
from decisis.operations.audit.selection import trail
from decisis.operations.lists.decisions import Found, found, stored
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.structure import Condition, Structure
from schemas.trace import Trace
from stages.common.rollout.formulas import steps_of
from stages.common.rollout.outputs import changed


@dataclass(frozen=True)
class Differing:
    """A side that lacks the value has null."""

    path: str
    first: Any
    second: Any


@dataclass(frozen=True)
class Difference:
    first: Found
    second: Found
    facts: list[Differing]
    """Those of sources too. People are paired by id, as in `members[p2].age`."""
    results: list[Differing]
    """Of each rule, as `RULE-ID.result` or `RULE-ID.result[person]`, in the order in which they ran."""
    outputs: list[Differing]
    payments: list[Differing]
    """By month."""
    deciding_rules: list[Differing]
    """By id, the version of a rule that is a reason on one side only, or in another version."""


def difference(actor: Actor, settings: Settings, first_trace_id: str, second_trace_id: str) -> Difference:
    """Values are compared as the rules read them, so `"2400"` and `2400.00` do not differ."""
    records, traces = zip(
        *(stored(actor, settings, each, "difference") for each in (first_trace_id, second_trace_id)), strict=True
    )
    facts, outputs = _declared(trail(settings), traces)
    results = [trace.evaluated.evaluation for trace in traces]
    return Difference(
        found(records[0]),
        found(records[1]),
        _differing(facts, map(_facts, traces)),
        _differing({}, map(_results, traces)),
        _differing(outputs, (result.outputs for result in results)),
        _differing({}, ({each["month"]: each["amount"] for each in result.payments} for result in results)),
        _differing({}, ({each["rule_id"]: f"v{each['version']}" for each in result.reasons} for result in results)),
    )


def _differing(declared: Mapping[str, Condition], sides: Iterable[Mapping[str, Any]]) -> list[Differing]:
    return [Differing(each.path, each.before, each.after) for each in changed(declared, *sides, legacy=False)]


def _declared(store: Store, traces: Iterable[Trace]) -> tuple[dict[str, Condition], dict[str, Condition]]:
    """The facts and the outputs of both rule sets, which say which lists have ids."""
    hashes = {trace.validated.ruleset["hash"] for trace in traces if trace.validated.ruleset}
    kept = filter(None, map(store.ruleset, sorted(hashes)))
    structures = [msgspec.json.decode(each.structure, type=Structure) for each in kept]
    return (
        {fact.name: fact for each in structures for fact in each.conditions},
        {output.name: output for each in structures for output in each.outputs},
    )


def _facts(trace: Trace) -> dict[str, Any]:
    return (trace.validated.case.facts if trace.validated.case else {}) | trace.evaluated.evaluation.fetched


def _results(trace: Trace) -> dict[str, Any]:
    """A Cúram attribute runs once for each object, so a repeat is numbered."""
    results, turns = {}, Counter[str]()
    for step in steps_of(trace.evaluated.evaluation.steps):
        for name, value in step.results.items():
            path = f"{step.rule.partition('@')[0]}.{name}" + f"[{step.subject}]" * bool(step.subject)
            turns[path] += 1
            results[path if turns[path] == 1 else f"{path}#{turns[path]}"] = value
    return results

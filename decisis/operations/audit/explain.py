"""A stored decision joined with the structure of its rules: what `audit show` and `audit report` lay out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from decisis.operations import reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.edits import Corrected, Corrections, changed_facts
from decisis.operations.audit.selection import Selection, trail
from decisis.operations.lists.decisions import stored
from infra.clickhouse.store import Store, decode_trace
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.evaluation import Step
from schemas.jsonio import as_text
from schemas.parts import Comparison, Reason
from schemas.results import Result, decision_of
from schemas.structure import Condition, RuleInfo, Structure
from schemas.trace import Record, Trace


@dataclass(frozen=True)
class Fact:
    name: str
    value: Any
    """`None` if it is missing."""
    origin: str
    """`request`, `reviewer`, `assumed`, `missing`, the name of a source or, in `fact_rows`, `operator`."""


@dataclass(frozen=True)
class Calculation:
    """One rule that ran."""

    rule: RuleInfo
    status: str
    deciding: bool
    inputs: dict[str, Any]
    """As in the view `rule_steps`: a person's step has their own record and results, and any other has everyone's."""
    results: dict[str, Any]
    comparisons: list[Comparison]
    person: str
    """The id of the person for whom it ran, if it runs for each."""


@dataclass(frozen=True)
class Explanation:
    record: Record
    trace: Trace
    structure: Structure | None
    """Absent for an open question, or if the rule set is gone."""
    decision: Result
    facts: list[Fact]
    calculations: list[Calculation]
    corrected: Sequence[Corrected] = ()

    def reads(self, calculation: Calculation) -> dict[str, Any]:
        """Its inputs, with only the ids in place of a list of people, whom the facts show once."""
        keys = _keys(self.structure.conditions if self.structure else ())
        return {
            name: _ids(value, keys[name]) if name in keys and value else value
            for name, value in calculation.inputs.items()
        }

    def fact_rows(self) -> list[Fact]:
        """The facts, with a row for each person of a list."""
        conditions = self.structure.conditions if self.structure else ()
        keys, ids, is_changed = _keys(conditions), {c.name: c.id for c in conditions}, changed_facts(self.corrected)
        rows = []
        for fact in self.facts:
            for place, (name, value) in enumerate(_rows(fact.name, fact.value, keys)):
                names = (fact.name, ids.get(fact.name) or fact.name)
                origin = "operator" if is_changed(names, None if name == fact.name else place) else "request"
                rows.append(Fact(name, value, origin if fact.origin == "request" else fact.origin))
        return rows

    def output_rows(self) -> list[tuple[str, Any]]:
        """The outputs, with a row for each person, and rows of their own for the results of a called program."""
        outputs = self.trace.evaluated.evaluation.outputs
        return [row for name, value in outputs.items() for row in _output_rows(name, value)]

    def reasons(self) -> list[tuple[str, Reason]]:
        """Each with the called program that gave it, or "" for the decision's own."""
        evaluation = self.trace.evaluated.evaluation
        called = [item for value in evaluation.outputs.values() if _is_calls(value) for item in value]
        given = [(item["program"], reason) for item in called for reason in item["reasons"]]
        own = {as_text(reason): reason for reason in evaluation.reasons}  # a period may give one for each month
        return [*(("", reason) for reason in own.values()), *given]

    def by_event(self) -> dict[str, list[Calculation]]:
        """Every event that ran, in order, with its rules. Those of no event stand under ""."""
        grouped: dict[str, list[Calculation]] = {name: [] for name in self.trace.evaluated.evaluation.events}
        for calculation in self.calculations:
            rule = calculation.rule
            event = next((name for name in rule.other_events if name in grouped), rule.event)
            grouped.setdefault(rule.event if rule.event in grouped else event, []).append(calculation)
        return grouped


def show(actor: Actor, settings: Settings, selection: Selection) -> Iterable[Explanation]:
    """The decisions of one request or one person, the oldest first."""
    authorize(actor, Permission.READ_RECORDS, selection.tenant)
    store = trail(settings)
    reading.record(settings, actor, "audit show", records := selection.history(store))
    return explain(store, records)


def one(actor: Actor, settings: Settings, trace_id: str) -> Explanation:
    """Raises `NotFound`, also for another tenant's."""
    record, _ = stored(actor, settings, trace_id, "worksheet")
    return explain(trail(settings), [record])[0]


def explain(store: Store, records: list[Record]) -> list[Explanation]:
    @lru_cache
    def structure_of(ruleset_hash: str) -> Structure | None:
        row = store.ruleset(ruleset_hash)
        return msgspec.json.decode(row.structure, type=Structure) if row else None

    explained, corrections = [], Corrections(store)
    for record in records:
        try:
            trace = decode_trace(record.body)
            structure = structure_of(ref["hash"]) if (ref := trace.validated.ruleset) else None
            explained.append(explanation(record, trace, structure, corrections.behind(record, trace)))
        except msgspec.DecodeError as error:
            raise UsageError(
                f"The decision {record.trace_id} cannot be read: {error}. Run `decisis audit verify`."
            ) from None
    return explained


def explanation(
    record: Record, trace: Trace, structure: Structure | None, corrected: Sequence[Corrected] = ()
) -> Explanation:
    case = trace.validated.case
    if structure and case and case.over_time:
        structure = structure.with_over_time()
    facts = _facts(trace, structure)
    calculations = _calculations(trace, structure, facts)
    return Explanation(record, trace, structure, decision_of(record, trace), facts, calculations, corrected)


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
    name = f"{test['name']} of {test['subject']}" if "subject" in test else test["name"]
    return f"{name}: {test['value']} {test['operator']} {test['limit']} is {shown(test['holds'])}{margin}"


def reason_lines(reason: Reason) -> list[str]:
    """What a reason says, besides its rule and citation."""
    lines = (
        [f"{reason['subject']} {'passes' if reason['eligible'] else 'does not pass'}"] if "eligible" in reason else []
    )
    lines += [f"needs {', '.join(reason['missing'])}"] if "missing" in reason else []
    lines += [f"decided in the function {reason['function']}"] if "function" in reason else []
    lines += [f"overrides {reason['overrides']}"] if "overrides" in reason else []
    lines += [f"{name} = {readable(value)}" for name, value in reason.get("results", {}).items()]
    return [*lines, *map(comparison_text, reason.get("comparisons", ()))]


def _keys(conditions: Iterable[Condition]) -> dict[str, str]:
    return {condition.name: condition.key for condition in conditions if condition.key}


def _ids(people: Any, key: str) -> str:
    return " ".join(person[key] for person in (people if type(people) is list else [people]))


def _all_have(value: Any, *fields: str) -> bool:
    return (
        type(value) is list and bool(value) and all(type(item) is dict and item.keys() >= {*fields} for item in value)
    )


def _is_calls(value: Any) -> bool:
    return _all_have(value, "program", "outputs", "reasons")


def _rows(name: str, value: Any, keys: Mapping[str, str]) -> list[tuple[str, Any]]:
    if name not in keys or not _all_have(value, key := keys[name]):
        return [(name, value)]
    return [(f"{name}[{item[key]}]", {field: item[field] for field in item if field != key}) for item in value]


def _output_rows(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not _is_calls(value):
        yield from _rows(name, value, {name: "id"})
        return
    for call in value:
        path = call["program"]
        yield path, {field: call[field] for field in call if field not in ("program", "outputs", "reasons")}
        for inner, each in call["outputs"].items():
            yield from _output_rows(f"{path}.{inner}", each)


def _facts(trace: Trace, structure: Structure | None) -> list[Fact]:
    given = trace.validated.case.facts if trace.validated.case else {}
    fetched = trace.evaluated.evaluation.fetched
    conditions = {condition.name: condition for condition in structure.conditions} if structure else {}
    corrected = msgspec.json.decode(trace.review.facts, type=dict[str, msgspec.Raw]) if trace.review else {}
    assumed = {each["fact"]: each["value"] for each in trace.evaluated.evaluation.assumed}
    facts = []
    for name in conditions | given | fetched:
        condition = conditions.get(name)
        if name in fetched:
            facts.append(Fact(name, fetched[name], (condition and condition.source) or "source"))
        elif name in given:
            by_reviewer = name in corrected or (condition is not None and condition.id in corrected)
            facts.append(Fact(name, given[name], "reviewer" if by_reviewer else "request"))
        elif condition and condition.from_field and trace.validated.case and trace.validated.case.subject:
            facts.append(Fact(name, trace.validated.case.subject, condition.from_field))
        elif name in assumed:
            facts.append(Fact(name, assumed[name], "assumed"))
        else:
            facts.append(Fact(name, None, "missing"))
    return facts


def _calculations(trace: Trace, structure: Structure | None, facts: list[Fact]) -> list[Calculation]:
    evaluation = trace.evaluated.evaluation
    steps = msgspec.json.decode(evaluation.steps, type=list[Step])
    rules = [(structure and structure.rules.get(step.rule)) or RuleInfo(step.rule, "") for step in steps]
    reasons = defaultdict(list)
    for reason in evaluation.reasons:
        for person in {"", reason.get("subject", "")}:
            reasons[reason["rule_id"], person].append(reason)
    whole, own = _values(steps, rules, facts, _keys(structure.conditions if structure else ()))
    calculations = []
    for step, rule in zip(steps, rules, strict=True):
        given, person = reasons.get((rule.id, step.subject), []), step.subject
        inputs = {name: own.get((name, person), whole[name]) for name in rule.inputs if name in whole}
        stated = [_about(test, reason, person) for reason in given for test in reason.get("comparisons", ())]
        calculations.append(
            Calculation(rule, step.status, bool(given), inputs, step.results, stated + step.comparisons, person)
        )
    return calculations


def _about(test: Comparison, reason: Reason, person: str) -> Comparison:
    """Under the step of the whole case, a comparison must say whose it is."""
    whose = test.get("subject", reason.get("subject", ""))
    return test if whose in ("", person) else test | {"subject": whose}


def _values(
    steps: list[Step], rules: list[RuleInfo], facts: list[Fact], keys: Mapping[str, str]
) -> tuple[dict[str, Any], dict[tuple[str, str], Any]]:
    """Each fact and result by its name, and each person's own by its name and their id."""
    whole = {fact.name: fact.value for fact in facts}
    own = {(name, item[key]): item for name, key in keys.items() for item in whole.get(name) or ()}
    computed = defaultdict(list)
    for step, rule in zip(steps, rules, strict=True):
        for result, value in step.results.items():
            name = f"{rule.id}.{result}"
            if step.subject:
                own[name, step.subject] = whole.setdefault(name, {})[step.subject] = value
            else:
                computed[name].append(value)
    return whole | {name: values[0] if len(values) == 1 else values for name, values in computed.items()}, own

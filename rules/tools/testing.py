"""Runs a pack's cases and generated ones, and measures how much of the pack the written cases reach."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from fnmatch import fnmatch
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from rules import loader
from rules.identity import IMPORTS
from rules.native.periods import inherited_from
from rules.program import Branch, Coverage, Files, PackError, Program
from rules.tools.cases import Example, case_of, decide, read_example
from rules.tools.generate import Probe, ids_in, probes, typical
from rules.tools.judge import Judge
from rules.values import FactsReader
from schemas.codes import ReasonCode
from schemas.errors import Refused, UsageError
from schemas.evaluation import Evaluation
from schemas.jsonio import loads
from schemas.over_time import Inherited
from schemas.structure import Condition

_BAD_FACT = (ReasonCode.INVALID_FACT, ReasonCode.AMBIGUOUS_VALUE, ReasonCode.LIMIT_EXCEEDED)
_GENERATED = "(generated)"


class CaseLine(NamedTuple):
    file: str
    line: int
    text: bytes


class Fault(msgspec.Struct, frozen=True):
    file: str
    line: int
    case: str
    message: str


class Reach(msgspec.Struct, frozen=True):
    """How many rules, or branches, the written cases reached."""

    covered: int
    total: int
    missed: list[Branch]


class Results(msgspec.Struct):
    program: str
    cases: int
    passed: int
    failures: list[Fault]
    """Of written and generated cases."""
    warnings: list[Fault]
    """Facts that the pack accepts but cannot decide on."""
    rounded: dict[str, int]
    """For each amount, how many expectations it met only to the nearest cent."""
    tolerated: dict[str, int]
    """For each number, how many it met only within a stated tolerance."""
    generated: dict[str, int]
    """How many cases of each kind."""
    rules: Reach
    branches: Reach

    @property
    def ok(self) -> bool:
        return not self.failures


def own_cases(files: Files) -> Iterator[CaseLine]:
    for path in sorted(files):
        if fnmatch(path, "cases*.jsonl"):
            encoding = json.detect_encoding(files[path])
            data = files[path] if encoding == "utf-8" else files[path].decode(encoding, "replace").encode()
            yield from (CaseLine(path, n, text) for n, text in enumerate(data.splitlines(), 1) if text.strip())


def runnable(files: Files, coverage: Coverage | None = None) -> Program:
    """Raises `UsageError` for a pack that has errors, or that is not a program."""
    report = loader.check(files, coverage)
    if report.errors:
        raise PackError(report.errors)
    if report.library:
        raise UsageError("This pack is a library, which decides nothing. Name a pack that imports it.")
    if report.program is None:
        raise UsageError(
            "These rule sets are not a program yet. Add cer.toml, which names the entry class and outputs."
        )
    return report.program


def run_tests(
    files: Files,
    now: datetime,
    cases: Iterable[CaseLine] | None = None,
    *,
    exact: bool = False,
    tolerance: Mapping[str, Any] = {},
    on_case: Callable[[], None] = lambda: None,
) -> Results:
    """Test a pack on `cases`, or on its own. `now` stands in for an `as_of` that is left out. Raises `UsageError`."""
    coverage = Coverage()
    program = runnable(files, coverage)
    run = _Run(program, now, Judge(program.structure.with_over_time(), exact=exact, tolerance=tolerance))
    if faults := [*run.judge.tolerance_faults(tolerance)]:
        raise UsageError(" ".join(faults))
    for line in own_cases(files) if cases is None else cases:
        run.written(line)
        on_case()
    # Generated cases expect no particular result, so what they reach does not count as tested.
    # An imported pack has cases of its own.
    branches = {branch for branch in coverage.branches if not branch.file.startswith(IMPORTS)}
    missed = sorted(branches - coverage.taken)
    rules = {key: rule for key, rule in program.structure.rules.items() if not rule.pack}
    idle = sorted(
        Branch(r.file, r.line, r.id, f"version {r.version}") for key, r in rules.items() if key not in run.ran
    )
    run.generate()
    return Results(
        program=program.ref["name"],
        cases=run.cases,
        passed=run.passed,
        failures=run.failures,
        warnings=run.warnings,
        rounded=dict(run.judge.rounded),
        tolerated=dict(run.judge.tolerated),
        generated=run.generated,
        rules=Reach(len(rules) - len(idle), len(rules), idle),
        branches=Reach(len(branches) - len(missed), len(branches), missed),
    )


class _Run:
    def __init__(self, program: Program, now: datetime, judge: Judge) -> None:
        self._program, self._now, self.judge = program, now, judge
        self.cases = self.passed = 0
        self.failures: list[Fault] = []
        self.warnings: list[Fault] = []
        self.generated = {"valid": 0, "boundary": 0, "invalid": 0}
        self.ran: set[str] = set()
        self._base: Example | None = None
        """The fullest case that was decided. Each generated case changes one of its facts."""
        self._amendable: dict[tuple[str, str], tuple[Example, Inherited | None, Evaluation]] = {}
        """The cases with a period or changes, by file and id."""

    def _decide(self, example: Example, file: str = "") -> Evaluation | Refused:
        try:
            inherited = self._inherited(file, str(example.amends)) if example.amends != "" else None
            result = decide(self._program, example, self._now, inherited)
        except Refused as refused:
            return refused
        if example.period or example.changes or inherited:
            self._amendable[file, str(example.id)] = example, inherited, result
        return result

    def _inherited(self, file: str, name: str) -> Inherited:
        if (file, name) not in self._amendable:
            message = f"amends: no earlier case of this file has the id {name!r} and a period, and was decided."
            raise Refused(ReasonCode.INVALID_REQUEST, message)
        example, inherited, result = self._amendable[file, name]
        return inherited_from(case_of(self._program, example, self._now, inherited), result, example.verdict, "", name)

    def written(self, line: CaseLine) -> None:
        self.cases += 1
        try:
            example = read_example(line.text)
        except Refused as refused:
            self.failures.append(Fault(line.file, line.line, "", refused.message))
            return
        result = self._decide(example, line.file)
        faults = [Fault(*line[:2], str(example.id), text) for text in self.judge.differences(example, result)]
        self.failures += faults
        self.passed += not faults
        if isinstance(result, Refused):
            return
        self.ran.update(step[0] for step in loads(result.steps) if step[2:3] not in (["unknown"], ["skipped"]))
        if (line.file, str(example.id)) in self._amendable:
            return
        if self._base is None or _fullness(example.facts) > _fullness(self._base.facts):
            self._base = example

    def generate(self) -> None:
        base = self._base or self._made_up_base()
        try:
            case = self._program.validate(base.facts, now=self._now, as_of=base.as_of, event=base.event, assume=True)
        except Refused as refused:
            self.warnings.append(Fault(_GENERATED, 0, "", f"No case could be generated. {refused.message}"))
            return
        base = replace(base, as_of=case.as_of, facts=case.facts, claims={})
        ids = ids_in(self._program.structure.conditions, case.facts)
        for condition in (each for each in self._program.structure.conditions if not each.from_field):
            missing = Probe("valid", "missing", None, True)
            for probe in (missing, *probes(condition, case.facts.get(condition.name), case.as_of, ids)):
                self.generated[probe.kind] += 1
                facts = {**base.facts, condition.name: probe.value}
                if probe is missing:  # in CER, a null date or object is a value
                    del facts[condition.name]
                self._try(condition, probe, replace(base, facts=facts))

    def _try(self, condition: Condition, probe: Probe, example: Example) -> None:
        result = self._decide(example)
        fault = Fault(_GENERATED, 0, f"{condition.name}: {probe.label}", "")
        is_bad_fact = isinstance(result, Refused) and result.code in _BAD_FACT
        if not probe.is_accepted and not is_bad_fact:
            self.failures.append(replace(fault, message="should be refused as a bad fact, but was accepted"))
        elif probe.is_accepted and isinstance(result, Refused):
            if is_bad_fact and not result.message.startswith(condition.name):
                return  # another fact refers to what was taken away, which is the case's fault and not the pack's
            if is_bad_fact and self._is_contradiction(condition, probe):
                return
            message = f"the condition allows this, but it was refused as {result.code}: {result.message}"
            self.warnings.append(replace(fault, message=message))

    def _is_contradiction(self, condition: Condition, probe: Probe) -> bool:
        """Whether a refused value is sound by itself, so that it was a `<refuse>` that turned it away."""
        if not self._program.structure.refusals:
            return False
        try:
            FactsReader([condition]).read({condition.name: probe.value}, [])
        except Refused:
            return False
        return True

    def _made_up_base(self) -> Example:
        """With no case to start from: usual values, on the first likely day on which the rules decide."""
        structure = self._program.structure
        days = sorted({rule.effective for rule in structure.rules.values() if rule.effective}, reverse=True)
        conditions = [each for each in structure.conditions if not each.from_field]
        event = structure.events[0].name if structure.needs_event else None
        examples = []
        for day in (*days, self._now.date().isoformat(), *filter(None, [structure.last_day])):
            facts: dict[str, Any] = {condition.name: typical(condition, day) for condition in conditions}
            examples.append(Example(as_of=day, event=event, facts=facts, expected={}))
        return next((each for each in examples if not isinstance(self._decide(each), Refused)), examples[0])


def _fullness(facts: Any) -> int:
    """How many different facts and fields are given. More people with the same fields add nothing."""
    if isinstance(facts, list):
        return max(map(_fullness, facts), default=0) + (len(facts) > 1)
    return sum(1 + _fullness(value) for value in facts.values()) if isinstance(facts, dict) else 0

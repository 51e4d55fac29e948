"""A folder and its manifest as a `Program`: facts in, and a decision with its periods and steps out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from rules.curam.display import Display
from rules.curam.evidence import is_evidence
from rules.curam.facts import Supplied
from rules.curam.failures import EvaluationError, Failure, Faulty, Halt, failure
from rules.curam.folder import Folder
from rules.curam.meaning import meaning
from rules.curam.migration import few
from rules.curam.model import Attribute, RuleClass
from rules.curam.operands import gather
from rules.curam.plan import Era, Plan
from rules.curam.reasons import deciding
from rules.curam.session import Session
from rules.curam.structure import Conditions, rule_info, tables, tainted
from rules.curam.values import RuleObject, Timeline, Uncovered, change_days, expect, plain
from rules.identity import ruleset_hash
from rules.program import Files, Verdict
from rules.values import nearest, read_as_of
from rules.values.timeline import LAST_DAY, date_of
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING, READING, Case, Evaluation
from schemas.jsonio import dumps
from schemas.names import clipped
from schemas.outside import Answer
from schemas.parts import Notice, Period, Reason, RulesetRef
from schemas.structure import Structure

_MOST_CLAIMS = 20


class CerProgram:
    def __init__(self, folder: Folder, plan: Plan) -> None:
        self._folder = folder
        self._manifest = folder.manifest
        self._plan = plan

    @cached_property
    def _as_first_released(self) -> "CerProgram":
        """For the stored decisions of a pack that release 0.1.0 stored, whose facts knew of no other stand-ins."""
        if self._folder.is_marked:
            return self
        folder = Folder(self.files, first_release=True)
        plan = Plan(folder)
        return self if folder.library.errors else CerProgram(folder, plan)

    @property
    def files(self) -> Files:
        return self._folder.files

    @cached_property
    def ref(self) -> RulesetRef:
        digest = ruleset_hash(meaning(self._folder), self.files)
        return RulesetRef(name=self._manifest.name, version=self._manifest.version, hash=digest)

    @cached_property
    def _tainted(self) -> set[Attribute]:
        return tainted(self._folder, self._plan.sensitive)

    @cached_property
    def structure(self) -> Structure:
        folder, manifest, plan = self._folder, self._manifest, self._plan
        read = (
            cls for each in (*plan.reached.listed, *plan.explaining.listed) for cls in folder.library.concrete(each)
        )
        listed = sorted({*read, *plan.required}, key=lambda cls: cls.qualified)
        conditions = Conditions(folder.library, plan.sensitive)
        derived = (each for each in folder.library.attributes() if each.derivation is not None)
        return Structure(
            name=manifest.name,
            version=manifest.version,
            dialect="cer",
            title=manifest.title,
            description=manifest.description,
            timezone=manifest.timezone,
            conditions=conditions.facts(plan.entry, listed, plan.none_if_absent),
            outputs=tuple(
                replace(conditions.of(name, declared), id=manifest.outputs[name])
                for name, declared in sorted(plan.outputs.items())
            ),
            rules={each.qualified: rule_info(folder, each, each in self._tainted) for each in derived},
            tables=tuple(tables(folder.rates)),
            last_day=None if plan.last_day == LAST_DAY else plain(date_of(plan.last_day)),
        )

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
        subject: str = "",
    ) -> Case:
        if event:
            message = f"event: {self._manifest.name} is a CER program, which has no events. Leave it out."
            raise Refused(ReasonCode.UNKNOWN_EVENT, message)
        day = read_as_of(as_of, now, self._manifest.timezone)
        program = self._as_first_released if reading == FIRST_READING else self
        supplied = program._supplied(facts, reading, overriding=assume)
        for key in list(claims or ())[:_MOST_CLAIMS]:
            if reading > FIRST_READING:
                raise Refused(ReasonCode.UNKNOWN_FACT, self._no_claim(key))
            message = f"The claim about {clipped(key)} was ignored: a CER program has no sources to check it against."
            supplied.warnings.append(Notice(code=WarningCode.UNKNOWN_FACT, message=message))
        return Case(
            day.isoformat(),
            "",
            supplied.plain,
            assumed=assume,
            conversions=supplied.conversions,
            warnings=supplied.warnings,
            reading=reading,
        )

    def _supplied(self, facts: Mapping[str, Any], reading: int, *, overriding: bool) -> Supplied:
        folder, plan = self._folder, self._plan
        overridable = None if overriding else plan.overridable
        return Supplied(
            folder.library, plan.entry, facts, overridable, plan.sensitive, reading, linked=folder.is_marked
        )

    def _no_claim(self, key: str) -> str:
        close = nearest(key, [condition.name for condition in self.structure.conditions], 0)
        hint = f" The nearest known fact is {close}." if close else ""
        return (
            f"claims.{clipped(key)}: a CER program has no sources to check a claim against.{hint} Give a fact under "
            "facts, and data of your own under metadata."
        )

    def evaluate(self, case: Case, answers: Sequence[Answer] = (), verdict: Verdict | None = None) -> Evaluation:
        if verdict == "deny":
            return Evaluation("ineligible")
        return (self._as_first_released if case.reading == FIRST_READING else self)._evaluate(case)

    def _evaluate(self, case: Case) -> Evaluation:
        facts = case.facts | {result.rpartition(".")[2]: value for result, value in case.fixed.items()}
        supplied = self._supplied(facts, case.reading, overriding=True)
        absence = self._folder.absence(supplied, case.reading)
        session = self._folder.session(absence, date.fromisoformat(case.as_of), case.reading, case.locale)
        entries = {era.entry: self._entry_of(era.entry, supplied.entry) for era in self._plan.eras}
        try:
            era = self._era_on(session.as_of.toordinal())
            evaluation = session.drive(lambda: self._decide(session, entries))
        except EvaluationError as error:
            raise _refusal(error, case.as_of) from None
        if case.reading == FIRST_READING:
            return evaluation
        evaluation = replace(evaluation, assumed=list(absence.assumed.values()))
        if evaluation.outcome == "undetermined":
            return evaluation
        warnings = list(_of_unfound(session))
        display = Display(session, entries[era.entry], self._manifest.version, self._tainted)
        if era.display:
            warnings += _shown(session, display, era.display)
        return replace(evaluation, reasons=evaluation.reasons + display.reasons, warnings=warnings)

    def _entry_of(self, cls: RuleClass, supplied: RuleObject) -> RuleObject:
        """The entry class of another period gets the same facts."""
        if cls is self._plan.entry:
            return supplied
        return RuleObject(cls, "", {name: value for name, value in supplied.values.items() if cls.find(name)})

    def _era_on(self, day: int) -> Era:
        for era in self._plan.eras:
            if era.first <= day <= era.last:
                return era
        raise failure(f"No period of {self._manifest.name} covers that date.", uncovered=True)

    def _decide(self, session: Session, entries: Mapping[RuleClass, RuleObject]) -> Evaluation:
        names = sorted(self._manifest.outputs)
        paths = [self._manifest.outcome, *(self._manifest.outputs[name] for name in names)]

        def results(entry: RuleObject) -> tuple[Any, ...]:
            return tuple(gather(lambda path: _follow(session, entry, path.split(".")), paths))

        try:
            values = dict(zip(entries, gather(results, entries.values()), strict=True))
        except Failure as error:
            if not error.missing:
                raise
            return Evaluation("undetermined", missing=list(error.missing), steps=_steps(session))

        def period(day: int) -> Period:
            session.spend(len(paths))
            eligible, *outputs = plain(values[self._era_on(day).entry], max(day, 1))
            outcome: Any = "eligible" if expect(eligible, bool, "The outcome") else "ineligible"
            return {
                "from": plain(date_of(day)),
                "to": None,
                "outcome": outcome,
                "outputs": dict(zip(names, outputs, strict=True)),
            }

        today = session.as_of.toordinal()
        now = period(today)
        edges = (day for era in self._plan.eras for day in (era.first, era.last + 1))
        days = {0, *edges, *(day for each in values.values() for day in change_days(session.paid(each)))}
        periods = _periods(sorted(days - {1, LAST_DAY + 1}), period)  # no date comes before 0001-01-01
        steps = _steps(session)
        reasons = list(self._reasons(session, entries[self._era_on(today).entry], today))
        return Evaluation(now["outcome"], now["outputs"], reasons=reasons, periods=periods, steps=steps)

    def _reasons(self, session: Session, entry: RuleObject, day: int) -> Iterator[Reason]:
        *way, name = self._manifest.outcome.split(".")
        owner = _follow(session, entry, way)
        owner = owner.at(day) if type(owner) is Timeline else owner
        if type(owner) is not RuleObject:
            return
        for attribute, comparisons in deciding(session, owner, name, day, self._tainted).items():
            reason = Reason(rule_id=attribute.qualified, version=self._manifest.version, citation=attribute.legislation)
            if attribute.label:
                reason["name"] = attribute.label
            if comparisons:
                reason["comparisons"] = comparisons
            yield reason


def _periods(days: list[int], period: Callable[[int], Period]) -> list[Period]:
    periods: list[Period] = []
    running: Period | None = None
    for day in days:
        try:
            this = period(day)
        except Failure:  # a rate has no figure, or the outcome is null: these days have no result
            this = None
        if running and this and dumps(running | {"from": None}) == dumps(this | {"from": None}):
            continue
        if running:
            running["to"] = plain(date.fromordinal(day - 1))
        if running := this:
            periods.append(running)
    return periods


def _refusal(error: EvaluationError, as_of: str) -> Refused:
    if isinstance(error, Failure) and error.uncovered:
        return Refused(ReasonCode.NO_RULES_IN_FORCE, f"as_of {as_of}: {error.message}")
    code = ReasonCode.RULE_ERROR if isinstance(error, Failure | Faulty) else ReasonCode.LIMIT_EXCEEDED
    chain = f" The chain of attributes: {' > '.join(error.trail())}." if error.link else ""
    return Refused(code, error.message + chain)


def _of_unfound(session: Session) -> Iterator[Notice]:
    if paths := [obj.path for obj in session.unfound() if is_evidence(obj.cls)]:
        message = f"{few(paths)} did not count: the rules look for such evidence only under another caseID."
        yield Notice(code=WarningCode.EVIDENCE_NOT_FOUND, message=message)


def _shown(session: Session, display: Display, classes: Sequence[RuleClass]) -> Iterator[Notice]:
    """Runs the display rules, and tells of the lines that they could not give."""
    try:
        session.drive(lambda: display.show(classes))
    except Halt as halt:
        yield Notice(code=WarningCode.EXPLANATION_INCOMPLETE, message=f"The display rules stopped: {halt.message}")
    if display.failed:
        cause = next(iter(display.failed.values())).message
        message = f"The explanation lacks {few(list(display.failed))}. {cause}"
        yield Notice(code=WarningCode.EXPLANATION_INCOMPLETE, message=message)


def _follow(session: Session, value: Any, names: Sequence[str]) -> Any:
    """A path of attributes, taken through each item of a list and each value of a timeline."""
    session.spend(1)
    if not names or type(value) is Uncovered:
        return value
    if type(value) is tuple:
        return tuple(gather(lambda item: _follow(session, item, names), value))
    if type(value) is Timeline:
        return Timeline(zip(value.days, _follow(session, tuple(value.values), names), strict=True))
    obj = expect(value, RuleObject, f"The object whose {names[0]} is read")
    return _follow(session, session.get(obj, names[0]), names[1:])


def _steps(session: Session) -> Raw:
    """Each is a `Step` with no subject, written as every release has written it."""
    steps: list[tuple[Any, ...]] = []
    for obj, attribute, value in session.computed:
        if not attribute.owner.stand_in:
            failed = type(value) is Failure
            results = {attribute.name: None if failed else plain(session.paid(value))}
            if obj.path:
                results["$object"] = obj.path
            if packages := session.plug_ins.get((obj, attribute)):
                results["$plug_ins"] = sorted(packages)
            steps.append((attribute.qualified, results, "unknown" if failed else "applied", []))
    return Raw(dumps(steps))

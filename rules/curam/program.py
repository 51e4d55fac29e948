"""A folder and its manifest as a `Program`: facts in, and a decision with its periods and steps out."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any

from msgspec import Raw, json
from msgspec.structs import replace

from rules.curam.facts import Supplied
from rules.curam.failures import EvaluationError, Failure
from rules.curam.folder import Folder
from rules.curam.linker import Read
from rules.curam.manifest import fault
from rules.curam.migration import few
from rules.curam.model import LISTS, UNKNOWN, Attribute, Gap, RuleClass, Type
from rules.curam.operands import gather
from rules.curam.reasons import deciding
from rules.curam.session import Session
from rules.curam.structure import Conditions, reach, rule_info, tables, tainted
from rules.curam.values import RuleObject, Timeline, Uncovered, change_days, expect, plain
from rules.identity import ruleset_hash
from rules.program import Files, Verdict
from rules.values import nearest, read_as_of
from rules.values.names import clipped
from rules.values.timeline import date_of
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused, UsageError
from schemas.evaluation import FIRST_READING, READING, Case, Evaluation
from schemas.jsonio import dumps
from schemas.outside import Answer
from schemas.parts import Notice, Period, Reason, RulesetRef
from schemas.structure import Structure

_MOST_CLAIMS = 20


class CerProgram:
    """Making one adds the faults of the manifest to the library's errors; with any, it must not be used."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._manifest = manifest = folder.manifest
        self._reads: list[Read] = []
        self._required = tuple(cls for name in manifest.required or () if (cls := self._class(name)))
        self._none_if_absent = {cls for name in manifest.none_if_absent if (cls := self._class(name))}
        for cls in self._none_if_absent.intersection(self._required):
            self._error("none_if_absent", f"{cls.qualified} is in both required and none_if_absent. Keep one.")
        self._overridable = self._attributes(manifest.overridable)
        self._sensitive = self._attributes(manifest.sensitive)
        if (entry := self._class(manifest.entry)) is None:
            return
        self._entry = entry
        if entry.abstract:
            self._error(manifest.entry, f"The entry class {entry.qualified} is abstract. Name one of its subclasses.")
        outcome = self._type_of(manifest.outcome)
        if outcome is not UNKNOWN and outcome.java != "Boolean":
            self._error("outcome", f"The outcome must be a Boolean or a timeline of Booleans, but is {outcome}.")
        self._outputs = {name: self._type_of(path) for name, path in manifest.outputs.items()}
        starts = [each for cls, name in self._reads for each in (cls.find(name), *cls.overrides.get(name, ()))]
        needs = reach(starts, dict(folder.linker.needs))
        self._read_all = [cls for each in needs if isinstance(each, RuleClass) for cls in folder.library.concrete(each)]
        self._warn_of(needs)

    def _warn_of(self, needs: Sequence[Hashable]) -> None:
        library = self._folder.library
        if gaps := sorted(f"the {each.kind} {each.name}" for each in needs if type(each) is Gap):
            message = f"The outcome or an output may need {few(gaps)}. A request that does is refused."
            library.warnings.append(fault(self.files, "outcome", message, "PROGRAM_INCOMPLETE"))

    def _error(self, word: str, message: str) -> None:
        self._folder.library.errors.append(fault(self.files, word, message))

    def _class(self, name: str, attribute: str = "") -> RuleClass | None:
        try:
            return self._folder.find_class(name, attribute)
        except UsageError as error:
            self._error(f"{name}.{attribute}" if attribute else name, str(error))
            return None

    def _attributes(self, names: Iterable[str]) -> set[Attribute]:
        """Each `Class.attribute`, with its overrides."""
        found: set[Attribute] = set()
        for name in names:
            owner, _, attribute = name.rpartition(".")
            if not (owner and attribute):
                self._error(name, f"{name} does not name an attribute. Write Class.attribute.")
            elif cls := self._class(owner, attribute):
                found.update(filter(None, [cls.find(attribute), *cls.overrides.get(attribute, ())]))
        return found

    def _type_of(self, path: str) -> Type:
        """The type, on one day, of a path from the entry object. Each list on the way makes it a list."""
        declared, lists = Type(self._entry.name, "ruleclass", self._entry.ruleset), 0
        for name in path.split("."):
            while declared.java in (*LISTS, "Timeline"):
                declared, lists = declared.item, lists + (declared.java in LISTS)
            cls = self._folder.library.resolve(declared) if declared.kind == "ruleclass" else None
            if not isinstance(cls, RuleClass):
                if cls is None:
                    self._error(path, f"{path} reads {name} from a {declared}, which is not a rule class.")
                return UNKNOWN
            self._reads.append(Read(cls, name))
            found = cls.find(name) or next(iter(cls.overrides.get(name, ())), None)
            if found is None:
                self._error(path, f"{cls.qualified} has no attribute {name}, which {path} reads.")
                return UNKNOWN
            declared = found.type
        while declared.java == "Timeline":
            declared = declared.item
        for _ in range(lists):
            declared = Type("List", arguments=(declared,))
        return declared

    @property
    def files(self) -> Files:
        return self._folder.files

    @cached_property
    def ref(self) -> RulesetRef:
        digest = ruleset_hash(_meaning(self._folder), self.files)
        return RulesetRef(name=self._manifest.name, version=self._manifest.version, hash=digest)

    @cached_property
    def _tainted(self) -> set[Attribute]:
        return tainted(self._folder, self._sensitive)

    @cached_property
    def structure(self) -> Structure:
        folder, manifest = self._folder, self._manifest
        listed = sorted({*self._read_all, *self._required}, key=lambda cls: cls.qualified)
        conditions = Conditions(folder.library, self._sensitive)
        derived = (each for each in folder.library.attributes() if each.derivation is not None)
        return Structure(
            name=manifest.name,
            version=manifest.version,
            dialect="cer",
            title=manifest.title,
            description=manifest.description,
            timezone=manifest.timezone,
            conditions=conditions.facts(self._entry, listed, self._none_if_absent),
            outputs=tuple(conditions.of(name, declared) for name, declared in sorted(self._outputs.items())),
            rules={each.qualified: rule_info(folder, each, each in self._tainted) for each in derived},
            tables=tuple(tables(folder.rates)),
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
    ) -> Case:
        if event:
            message = f"event: {self._manifest.name} is a CER program, which has no events. Leave it out."
            raise Refused(ReasonCode.UNKNOWN_EVENT, message)
        day = read_as_of(as_of, now, self._manifest.timezone)
        overridable = None if assume else self._overridable
        supplied = Supplied(self._folder.library, self._entry, facts, overridable, self._sensitive, reading)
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
        facts = case.facts | {result.rpartition(".")[2]: value for result, value in case.fixed.items()}
        supplied = Supplied(self._folder.library, self._entry, facts, None, self._sensitive, case.reading)
        absence = self._folder.absence(supplied, case.reading)
        session = self._folder.session(absence, date.fromisoformat(case.as_of), case.reading)
        try:
            evaluation = session.drive(lambda: self._decide(session, supplied.entry))
        except EvaluationError as error:
            if isinstance(error, Failure) and error.uncovered:
                raise Refused(ReasonCode.NO_RULES_IN_FORCE, f"as_of {case.as_of}: {error.message}") from None
            code = ReasonCode.RULE_ERROR if isinstance(error, Failure) else ReasonCode.LIMIT_EXCEEDED
            chain = f" The chain of attributes: {' > '.join(error.trail())}." if error.link else ""
            raise Refused(code, error.message + chain) from None
        return replace(evaluation, assumed=list(absence.assumed.values()) if case.reading > FIRST_READING else [])

    def _decide(self, session: Session, entry: RuleObject) -> Evaluation:
        names = sorted(self._manifest.outputs)
        paths = [self._manifest.outcome, *(self._manifest.outputs[name] for name in names)]
        try:
            values = tuple(gather(lambda path: _follow(session, entry, path.split(".")), paths))
        except Failure as error:
            if not error.missing:
                raise
            return Evaluation("undetermined", missing=list(error.missing), steps=_steps(session))

        def period(day: int) -> Period:
            session.spend(len(values))
            eligible, *outputs = plain(values, max(day, 1))
            outcome: Any = "eligible" if expect(eligible, bool, "The outcome") else "ineligible"
            return {
                "from": plain(date_of(day)),
                "to": None,
                "outcome": outcome,
                "outputs": dict(zip(names, outputs, strict=True)),
            }

        today = session.as_of.toordinal()
        now = period(today)
        periods: list[Period] = []
        running: Period | None = None
        for day in sorted({0, *change_days(session.paid(values))} - {1}):  # no date comes before 0001-01-01
            try:
                this = period(day)
            except Failure:  # a rate has no figure, or the outcome is null: these days have no result
                this = None
            if (
                running
                and this
                and dumps([running["outcome"], running["outputs"]]) == dumps([this["outcome"], this["outputs"]])
            ):
                continue
            if running:
                running["to"] = plain(date.fromordinal(day - 1))
            if running := this:
                periods.append(running)
        steps = _steps(session)
        reasons = list(self._reasons(session, entry, today))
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


def _meaning(folder: Folder) -> Iterator[bytes]:
    """All that can change a decision or its wording, and nothing of layout, comments or editors' metadata."""

    def written(declared: Type | None) -> Any:
        return declared and [declared.kind, declared.name, declared.ruleset, [*map(written, declared.arguments)]]

    yield json.encode(["cer/1", folder.manifest], order="deterministic")
    for cls in sorted((cls for cls in folder.library.classes() if not cls.stand_in), key=lambda cls: cls.qualified):
        yield dumps([cls.qualified, written(cls.extends), cls.abstract, cls.initialization, cls.lifetime])
        for name, each in sorted(cls.attributes.items()):
            nodes = [
                [node.tag, node.options, len(node.children), written(node.type), getattr(node.target, "text", None)]
                for node in (each.derivation.walk() if each.derivation else ())
            ]
            yield dumps(
                [name, written(each.type), each.abstract, each.label, each.documentation, each.legislation, nodes]
            )
    yield dumps(list(tables(folder.rates)))
    if codes := folder.library.codes:
        yield dumps([[table, sorted(codes[table])] for table in sorted(codes)])

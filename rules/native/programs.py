"""One program as another calls it: with a record for its facts, and a record for its result."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rules.native import tree
from rules.native.dates import Span
from rules.native.operations import Mistyped
from rules.native.run import STEPS_PER_CALL, Run, Unknown
from rules.native.spelling import OWNER, owned, restorer
from rules.native.tags import Findings
from rules.native.types import BOOLEAN, PERSON, PROGRAM, STRING, Type, common, type_of
from rules.values import NONE
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.evaluation import Evaluation
from schemas.structure import Condition

if TYPE_CHECKING:
    from rules.native.engine import Engine

NOT_IN_FORCE = "not_in_force"
_OUTCOMES = Type("ENUM", values=("eligible", "ineligible", "undetermined", "needs_review", NOT_IN_FORCE))

_People = Mapping[str, Type]
_Needs = dict[str, set[str]]
"""By the called program's name for a fact, the caller's facts for want of which it is unknown."""


class CalledProgram:
    def __init__(self, alias: str, engine: "Engine") -> None:
        self._alias = alias
        self._engine = engine
        structure, linked = engine.structure, engine.linked
        self._facts = Condition("", "RECORD", fields=structure.conditions)
        terms = tree.nodes(tuple(rule.parts for rule in linked.rules.values()))
        self._steps = STEPS_PER_CALL + sum(1 for _ in terms)
        self.is_timed = linked.timed
        last = date.fromisoformat(structure.last_day) if structure.last_day else date.max
        self.span = Span(date.min, last, linked.pack.place)
        self._outputs = tuple((o.decl.name, _as_written(o.type, alias)) for o in linked.outputs if not o.withheld)
        has_secrets = any(rule.sensitive for rule in structure.rules.values())
        fields = {
            "program": Type("ENUM", values=(structure.name,)),
            "outcome": _OUTCOMES,
            "eligible": BOOLEAN,
            "outputs": Type("RECORD", fields=self._outputs, origin=f"{alias}{PROGRAM}.outputs", plain=True),
            "missing": Type("LIST", item=STRING),
            "review_reason": Type("STRING", optional=True, sensitive=has_secrets),
        }
        self._type = Type("RECORD", fields=tuple(fields.items()), origin=alias + PROGRAM, plain=True)

    def call(self, facts: tree.Node, people: _People, findings: Findings) -> tree.Node:
        tells = self._check(facts.type, self._facts, "", people, findings, facts.secret)
        return tree.Call(self._type, tells, partial(self._decide, facts.type, people), facts)

    def _check(
        self, given: Type, wanted: Condition, path: str, people: _People, findings: Findings, secret: bool
    ) -> bool:
        """Whether a sensitive value goes to a fact that the program does not know to be so. Raises `Mistyped`."""
        what = f"The fact {path} of {self._alias}" if path else f"The argument of {self._alias}"
        given = people[given.people] if given.people and wanted.type == "RECORD" else given
        secret = secret or given.sensitive
        if given.kind == "NOTHING":
            return False
        if wanted.type == "RECORD" and given.kind == "RECORD":
            fields, known = dict(given.fields), {field.name: field for field in wanted.fields}
            for name in (name for name in fields if name not in known):
                hint = findings.hint(name, list(known))
                raise Mistyped(f"{self._alias} has no fact {path}{'.' * bool(path)}{name}.{hint}", "UNKNOWN_REFERENCE")
            if lacking := [name for name, field in known.items() if name not in fields and field.absent is None]:
                raise Mistyped(f"{what} needs the fields {', '.join(lacking)}.", "MISSING_FIELD")
            inner = [(type_, known[name], f"{path}.{name}".lstrip(".")) for name, type_ in fields.items()]
        elif given.item and (wanted.item or wanted.multiple):
            inner = [(given.item, wanted.item or replace(wanted, multiple=False, absent=None), path)]
        else:
            type_ = type_of(wanted)
            both = common(given, type_)
            if both is None or both.optional != wanted.optional or (type_.is_number and both.kind != type_.kind):
                raise Mistyped(f"{what} must be {type_}, but is {given}.")
            return secret and not wanted.sensitive
        told = [self._check(*each, people, findings, secret) for each in inner]
        return any(told) and not wanted.sensitive

    def _decide(self, type_: Type, people: _People, record: Any, run: Run) -> dict[str, Any]:
        run.spend(self._steps)
        needs: _Needs = {}
        facts = _Sending(run, people, needs).value(record, type_, self._facts, "")
        try:
            result = self._engine.decide_for(run, facts)
        except Refused as refusal:
            if refusal.code is ReasonCode.NO_RULES_IN_FORCE:
                return self._result(NOT_IN_FORCE, Evaluation("ineligible"), [])
            raise Refused(refusal.code, f"{self._engine.ref['name']}: {refusal.message}") from None
        if result.outcome == "needs_review":
            run.held = self._engine.ref["name"]
        run.warnings += [warning for warning in result.warnings if warning not in run.warnings]
        run.assumed |= {f"{self._alias}.{each['fact']}": each["value"] for each in result.assumed}
        reasons = [
            reason | {"missing": self._renamed(reason["missing"], needs)} if "missing" in reason else reason
            for reason in result.reasons
        ]
        return self._result(result.outcome, replace(result, reasons=reasons), self._renamed(result.missing, needs))

    def _renamed(self, missing: list[str], needs: _Needs) -> list[str]:
        return list(dict.fromkeys(ours for name in missing for ours in sorted(needs.get(name, [name]))))

    def _result(self, outcome: str, result: Evaluation, missing: list[str]) -> dict[str, Any]:
        doubt = Unknown(missing) if outcome == "undetermined" else None
        return {
            "program": self._engine.ref["name"],
            "outcome": outcome,
            "eligible": doubt or outcome == "eligible",
            "outputs": _filled(result.outputs, dict(self._type.fields)["outputs"], doubt) if doubt else result.outputs,
            "missing": missing,
            "review_reason": result.review_reason or NONE,
            "reasons": result.reasons,
        }


class _Sending:
    """Makes a value of the caller's into facts as a request would send them, with null for what is unknown."""

    def __init__(self, run: Run, people: _People, needs: _Needs) -> None:
        self._run = run
        self._people = people
        self._needs = needs

    def value(self, value: Any, type_: Type, wanted: Condition, path: str) -> Any:
        if type(value) is Unknown:
            self._needs.setdefault(path, set()).update(value.needs)
            return None
        if type_.item:
            self._run.spend(len(value))
            item, key = wanted.item or wanted, wanted.key
            places = [f"{path}[{each if type_.item.people else each.get(key)}]" if key else path for each in value]
            return [self.value(each, type_.item, item, place) for each, place in zip(value, places, strict=True)]
        if wanted.type != "RECORD":
            return value
        if type_.people:
            value, type_ = owned(self._run.people[type_.people][value], value), self._people[type_.people]
        known = {field.name: field for field in wanted.fields}
        return {
            name: self.value(self._field(value, type_, name, field), field, known[name], f"{path}.{name}".lstrip("."))
            for name, field in type_.fields
        }

    def _field(self, record: Any, type_: Type, name: str, field: Type) -> Any:
        if not type_.plain:
            return record[name]
        plain = self._run.field(record, name, field, type_.origin)
        if type(plain) is Unknown:
            return plain
        if PERSON in type_.origin and any(part.kind == "RECORD" for part in field.parts):
            return owned(plain, record[OWNER])
        return restore(plain) if (restore := restorer(field)) else plain


def _filled(value: Any, type_: Type, doubt: Unknown) -> Any:
    """An undetermined program's output, with `doubt` for each part that it left out."""
    if type(value) is dict:
        return value | {name: _filled(value.get(name, doubt), field, doubt) for name, field in type_.fields}
    return [_filled(item, type_.item, doubt) for item in value] if type_.item and type(value) is list else value


def _as_written(type_: Type, alias: str) -> Type:
    """The type of an output once it is plain JSON, where a person is only text."""
    fields = tuple((name, _as_written(field, alias)) for name, field in type_.fields)
    record = {"origin": f"{alias}{PROGRAM}.outputs", "plain": True} if fields else {}
    return replace(
        type_, fields=fields, item=type_.item and _as_written(type_.item, alias), people="", absent=None, **record
    )

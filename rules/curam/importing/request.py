"""A request with every fact that a program reads, and no other. Its values are examples, and its ids join up.

Nothing in the rule files says that a benefit has three cases: its own, the household's integrated case, which holds
most evidence, and the person's data case.
"""

from datetime import date
from typing import Any

from rules.curam.evidence import is_evidence
from rules.curam.folder import Folder
from rules.curam.model import LISTS, SCALARS, Attribute, RuleClass, Type
from rules.curam.plan import Plan
from rules.values.timeline import date_of

_PERSON_CASE, _HOUSEHOLD_CASE, _BENEFIT_CASE, _PERSON, _ROLE = 1, 2, 3, 10, 20
_HEADERS = (
    {"caseID": _BENEFIT_CASE, "integratedCaseID": _HOUSEHOLD_CASE, "caseTypeCode": "CT2"},
    {"caseID": _HOUSEHOLD_CASE, "caseTypeCode": "CT5"},
    {"caseID": _PERSON_CASE, "caseTypeCode": "CT2001"},
)
_BY_NAME: dict[str, Any] = {
    **dict.fromkeys(("concernRoleID", "participantRoleID", "recipConcernRoleID"), _PERSON),
    **dict.fromkeys(("caseID", "integratedCaseID"), _HOUSEHOLD_CASE),
    "caseParticipantRoleID": _ROLE,
}
_BY_TABLE = {"CaseParticipantRoleType": "PRI", "ConcernRoleType": "RL1", "RecordStatus": "RST1"}
_ENDS = ("dateOfDeath", "endDate", "toDate")
_UNDATED = date(2026, 1, 1)
_MOST_DEPTH = 4


def request_skeleton(folder: Folder, plan: Plan) -> dict[str, Any]:
    day = _day(folder, plan)
    facts = _Skeleton(folder, plan, day).facts()
    return {"request_id": "example-1", "program": folder.manifest.name, "as_of": str(day), "facts": facts}


def _day(folder: Folder, plan: Plan) -> date:
    """The day on which the newest of its periods and rates began."""
    starts = [figure.first for cell in plan.reached.cells for figure in folder.rates.figures.get(cell, ())]
    newest = date_of(max([*starts, plan.eras[-1].first])) or _UNDATED
    return min(newest, date_of(plan.last_day) or newest)


class _Skeleton:
    def __init__(self, folder: Folder, plan: Plan, day: date) -> None:
        self._library, self._plan, self._day = folder.library, plan, day
        reached = (plan.reached, plan.explaining)
        read = (cls for each in reached for listed in each.listed for cls in folder.library.concrete(listed))
        self._listed = [
            cls for cls in dict.fromkeys([*read, *plan.required]) if cls is not plan.entry and not cls.abstract
        ]
        self._roles = {
            attribute.owner.find(node.children[0].options["attribute"])
            for attribute, node in folder.library.expressions("create")
            if node.type and node.type.name == "CaseParticipantRoleCalculator"
            if node.children and node.children[0].tag == "reference"
        }
        self._referred: dict[RuleClass, str] = {}

    def facts(self) -> dict[str, Any]:
        entry = self._plan.entry
        facts = self._object(entry, ())
        lists = {cls: self._objects(cls) for cls in sorted(self._listed, key=lambda cls: (not cls.stand_in, cls.name))}
        for cls, name in self._referred.items():
            lists[cls][0] = {"$id": name} | lists[cls][0]
        return facts | {self._library.fact_name(cls, entry): objects for cls, objects in lists.items()}

    def _objects(self, cls: RuleClass) -> list[dict[str, Any]]:
        one = self._object(cls, ())
        if cls.qualified != "CaseEntitiesRuleSet.CaseHeader":
            return [one]
        return [
            one | {k: v for k, v in header.items() if cls.find(k) and self._allows(cls, k, v)} for header in _HEADERS
        ]

    def _allows(self, cls: RuleClass, name: str, value: Any) -> bool:
        attribute = cls.find(name)
        return attribute is not None and value in self._library.codes.get(attribute.type.name, [value])

    def _object(self, cls: RuleClass, within: tuple[RuleClass, ...]) -> dict[str, Any]:
        read = {*self._plan.reached.inputs.get(cls, ()), *self._plan.explaining.inputs.get(cls, ())}
        if is_evidence(cls):
            ends = cls.dates()
            read = read - {"exists"} | {each.name for each in ends if each} if ends else read | {"exists"}
        attributes = (each for name, each in cls.visible().items() if name in read and not self._follows(each))
        return {each.name: self._fact(cls, each, (*within, cls)) for each in attributes} | self._parents(cls)

    def _follows(self, attribute: Attribute) -> bool:
        """Children name their parent, and its list of them follows from that."""
        return attribute.relation == "child" and self._library.class_in(attribute.type) in self._listed

    def _parents(self, cls: RuleClass) -> dict[str, Any]:
        parents = [
            self._reference(parent)
            for parent in self._listed
            if any(
                each.relation == "child" and self._library.class_in(each.type) is cls
                for each in parent.visible().values()
            )
        ]
        return {"$parent": parents[0] if len(parents) == 1 else parents} if parents and cls in self._listed else {}

    def _reference(self, cls: RuleClass) -> dict[str, str]:
        return {"$ref": self._referred.setdefault(cls, f"{cls.name}-{len(self._referred) + 1}")}

    def _fact(self, cls: RuleClass, attribute: Attribute, within: tuple[RuleClass, ...]) -> Any:
        name = attribute.name
        if name == "caseID" and (cls.name.startswith("ProductDelivery") or cls is self._plan.entry):
            return _BENEFIT_CASE
        if name == "caseID" and cls.name.startswith("PDC"):
            return _PERSON_CASE
        if attribute.type.java in SCALARS and (name in _BY_NAME or attribute in self._roles):
            return _BY_NAME.get(name, _ROLE)
        if attribute.type.java == "Date" and (name in _ENDS or name == (cls.lifetime or ("", ""))[1]):
            return None
        if attribute.type.java == "Date" and "birth" in name.lower():
            return "1980-01-01"
        return True if name == "exists" else self._value(attribute.type, within)

    def _value(self, declared: Type, within: tuple[RuleClass, ...]) -> Any:
        if declared.java == "Timeline":
            return [{"from": None, "value": self._value(declared.item, within)}]
        if declared.java in LISTS:
            return [] if (item := self._value(declared.item, within)) is None else [item]
        if declared.kind == "codetableentry":
            usual = _BY_TABLE.get(declared.name, "CODE")
            return usual if usual in (codes := self._library.codes.get(declared.name) or [usual]) else min(codes)
        if declared.kind == "ruleclass":
            return self._held(declared, within)
        examples = {"BOOLEAN": False, "DATE": str(self._day), "DATETIME": f"{self._day}T00:00:00Z"}
        if kind := SCALARS.get(declared.java):
            return examples.get(kind, 0)
        return "100100100" if declared.java == "FrequencyPattern" else "text"

    def _held(self, declared: Type, within: tuple[RuleClass, ...]) -> Any:
        wanted = self._library.class_in(declared)
        cls = next(iter(self._library.concrete(wanted)), None) if wanted else None
        if cls in self._listed and cls is not None:
            return self._reference(cls)
        if cls is None or cls in within or len(within) > _MOST_DEPTH:
            return None
        return ({} if cls is wanted else {"$class": cls.qualified}) | self._object(cls, within)

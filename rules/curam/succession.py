"""Evidence as Cúram stores it: several versions of one record, and records that belong to others."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from datetime import date
from typing import Any

from rules.curam.evidence import is_evidence
from rules.curam.failures import invalid
from rules.curam.model import LISTS, Attribute, Library, RuleClass
from rules.curam.values import RuleObject, key
from schemas.codes import ReasonCode

EFFECTIVE = "effectiveFrom"
_ID = "successionID"


def merged(cls: RuleClass, items: list[Any], path: str, day: Callable[[Any, str], date | None]) -> dict[int, Any]:
    """The objects of a list by their place in it, with the versions of each record as one, at the place of its first.

    [{"successionID": 5, "cost": 90}, {"successionID": 5, "effectiveFrom": "2026-03-01", "cost": 120}]
    is one record, whose `cost` is a timeline.
    """
    if not is_evidence(cls) or cls.find(EFFECTIVE):
        return dict(enumerate(items))
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        has_id = isinstance(item, Mapping) and item.get(_ID) is not None
        groups[str(item[_ID]) if has_id else at].append(at)
    found = {}
    for places in groups.values():
        if not any(isinstance(items[at], Mapping) and EFFECTIVE in items[at] for at in places):
            found.update({at: items[at] for at in places})
            continue
        if items[places[0]].get(_ID) is None:
            raise invalid(f"{path}[{places[0]}]", f"{EFFECTIVE} marks a version of a record. Give its {_ID} too.")
        days = {day(items[at].get(EFFECTIVE), f"{path}[{at}].{EFFECTIVE}") or date.min: at for at in places}
        if len(days) < len(places):
            problem = f"two versions of this record have the same {EFFECTIVE}. Keep one."
            raise invalid(f"{path}[{places[-1]}]", problem, ReasonCode.DUPLICATE_KEY)
        versions = [(start, items[at], f"{path}[{at}]") for start, at in sorted(days.items())]
        found[places[0]] = _record(cls, versions)
    return dict(sorted(found.items()))


def _record(cls: RuleClass, versions: list[tuple[date, Mapping[str, Any], str]]) -> dict[str, Any]:
    """It starts as its first version says, and ends as its last does."""
    start, end = cls.lifetime or ("", "")
    record: dict[str, Any] = {}
    for name in dict.fromkeys(name for _, sent, _ in versions for name in sent if name != EFFECTIVE):
        given = [(sent[name], path) for _, sent, path in versions if name in sent]
        if (attribute := cls.find(name)) is not None and attribute.type.java == "Timeline":
            if lacking := [path for _, sent, path in versions if name not in sent]:
                raise invalid(f"{lacking[0]}.{name}", "another version of this record gives it. Give it in each.")
            record[name] = [{"from": None if d == date.min else str(d), "value": s[name]} for d, s, _ in versions]
        elif name == end:
            record |= {name: versions[-1][1][name]} if name in versions[-1][1] else {}
        elif name != start and (other := next((path for value, path in given if value != given[0][0]), None)):
            raise invalid(f"{other}.{name}", "it is no timeline, so it must be the same in each version of a record.")
        else:
            record[name] = given[0][0]
    return record


def refuse_repeats(objects: Sequence[RuleObject]) -> None:
    """Two objects for one record would be counted twice."""
    seen: dict[Hashable, RuleObject] = {}
    for obj in objects:
        if (number := obj.values.get(_ID)) and is_evidence(obj.cls):
            first = seen.setdefault((obj.cls, key(obj.values.get("caseID")), key(number)), obj)
            if first is not obj:
                problem = f"{first.path} has the same {_ID}. If this is a later version, give its {EFFECTIVE}."
                raise invalid(obj.path, problem, ReasonCode.DUPLICATE_KEY)


def link(library: Library, objects: Sequence[RuleObject], given: Collection[RuleClass]) -> None:
    """Fills each `relatedSuccessionSet` attribute from the other side, where the facts leave no doubt of it."""
    related: dict[RuleClass, list[tuple[Attribute, RuleClass]]] = {}
    by_class: dict[RuleClass, list[RuleObject]] = defaultdict(list)
    for obj in objects:
        by_class[obj.cls].append(obj)
        if obj.cls not in related:
            marked = (each for each in obj.cls.visible().values() if each.relation and each.derivation is None)
            related[obj.cls] = [(each, held) for each in marked if (held := library.class_in(each.type))]
    others: dict[tuple[RuleObject, str], dict[RuleObject, None]] = defaultdict(dict)
    for obj in objects:
        said = [(each.relation, other) for each, _ in related[obj.cls] for other in _held(obj.values.get(each.name))]
        for relation, other in (*said, *(("parent", each) for each in obj.parents or ())):
            others[obj, relation][other] = None
            others[other, _OPPOSITE.get(relation, "")][obj] = None

    def is_told(cls: RuleClass, relation: str, of: RuleClass) -> bool:
        """Whether every object of `cls` says which objects of `of` it has."""
        return any(each in given for each in cls.lineage()) and all(
            (relation == "parent" and obj.parents is not None)
            or any(a.relation == relation and held in of.lineage() and a.name in obj.values for a, held in related[c])
            for c in by_class
            if cls in c.lineage()
            for obj in by_class[c]
        )

    told = {
        (cls, attribute): is_told(held, _OPPOSITE.get(attribute.relation, ""), cls)
        for cls, attributes in related.items()
        for attribute, held in attributes
    }
    for obj in objects:
        if obj.parents is None and others[obj, "parent"]:
            obj.parents = tuple(others[obj, "parent"])
        for attribute, held in related[obj.cls]:
            found = tuple(each for each in others[obj, attribute.relation] if held in each.cls.lineage())
            is_known = told[obj.cls, attribute] or (attribute.relation == "parent" and obj.parents is not None)
            _fill(obj, attribute, found, is_known)


_OPPOSITE = {"parent": "child", "child": "parent"}


def _held(value: Any) -> tuple[RuleObject, ...]:
    return tuple(each for each in (value if type(value) is tuple else [value]) if type(each) is RuleObject)


def _fill(obj: RuleObject, attribute: Attribute, found: tuple[RuleObject, ...], is_known: bool) -> None:
    name, is_list = attribute.name, attribute.type.java in LISTS
    if name in obj.values:
        if unsaid := set(found).difference(_held(obj.values[name])):
            other = min(each.path for each in unsaid)
            raise invalid(obj.path_of(name), f"{other} is linked to this record, but is not here. Make them agree.")
    elif len(found) > 1 and not is_list:
        raise invalid(obj.path_of(name), f"both {found[0].path} and {found[1].path} are linked here. Keep one.")
    elif is_list and is_known:
        obj.values[name] = found
    elif attribute.type.kind == "ruleclass" and (found or is_known):
        obj.values[name] = found[0] if found else None

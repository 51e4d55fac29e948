"""A request's facts as rule objects.

{"caseID": 7,                                             an attribute of the entry object
 "members": [{"$id": "ana", "$class": "Adult"}],          objects; one with a name, of a subclass
 "Income": [{"earner": {"$ref": "ana"},                   more objects, by class, for readall
             "amount": [{"from": null, "value": 0}, {"from": "2026-03-01", "value": 900}]}]}
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from rules.cer.failures import Failure, failure
from rules.cer.model import LISTS, Attribute, Library, RuleClass, Type
from rules.cer.session import unsupplied
from rules.cer.syntax import frequency_pattern
from rules.cer.timelines import existence
from rules.cer.values import START_OF_TIME, Code, Interval, Message, RuleObject, Timeline
from rules.values import Reader, nearest, plain, reader
from rules.values.names import clipped, loose
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import Conversion
from schemas.parts import Notice
from schemas.strict_json import read_json
from schemas.structure import Condition, FactType

SCALARS: dict[str, FactType] = {
    **dict.fromkeys(("Number", "BigDecimal", "Double", "Float"), "DECIMAL"),
    **dict.fromkeys(("Long", "Integer", "Short", "Byte"), "INTEGER"),
    "Boolean": "BOOLEAN",
    "Date": "DATE",
    "DateTime": "DATETIME",
}

_NULL = {"$null": True}
_OUTSIDE_LIFETIME: dict[str, Any] = {"DECIMAL": Decimal(0), "INTEGER": Decimal(0), "BOOLEAN": False}
_MOST_WARNINGS = 20

Pair = tuple[Any, Any]
"""A value, and the JSON that reads back as that value."""


@cache
def _reader(kind: FactType, sensitive: bool) -> Reader:
    return reader(Condition("", kind, sensitive=sensitive))


def _invalid(path: str, problem: str, code: ReasonCode = ReasonCode.INVALID_FACT) -> Refused:
    return Refused(code, f"{path or 'facts'}: {problem}")


def _is_unknown(declared: Type, sent: Any) -> bool:
    """A null date or object means that there is none. A null amount or answer means that nobody knows."""
    kind = SCALARS.get(declared.java)
    blank = sent is None or (isinstance(sent, str) and not sent.strip())
    return blank and (kind in _OUTSIDE_LIFETIME or declared.java in (*LISTS, "Timeline"))


def _from_cell(sent: Any) -> Any:
    """A table has no nesting, so a list, a timeline or an object comes as JSON text. Other text stays text."""
    if isinstance(sent, str) and sent.lstrip().startswith(("[", "{")):
        with suppress(Refused):
            return read_json(sent.encode(errors="replace"))
    return sent


def _is_interval(sent: Any) -> bool:
    return isinstance(sent, dict) and sent.keys() == {"from", "value"}


class Supplied:
    """Reads the facts when it is made. Raises `Refused`."""

    def __init__(
        self,
        library: Library,
        entry: RuleClass,
        facts: Mapping[str, Any],
        overridable: Collection[Attribute] | None = None,
        sensitive: Collection[Attribute] = (),
    ) -> None:
        """With no `overridable`, any calculated attribute may be given a value."""
        self.objects: list[RuleObject] = []
        """Every object, in the order in which the facts define them."""
        self.listed: set[RuleClass] = set()
        """The classes that have a key of their own."""
        self.conversions: list[Conversion] = []
        self.warnings: list[Notice] = []
        self._library = library
        self._overridable = overridable
        self._sensitive = sensitive
        self._hidden = False
        self._named: dict[str, RuleObject] = {}
        self._spellings: dict[tuple[RuleClass, bool], dict[str, set[str]]] = {}
        self._defined: set[str] = set()
        self._references: list[tuple[str, str, RuleClass]] = []
        self.entry, self.plain = self._object(entry, facts, "")
        for name, path, wanted in self._references:
            if name not in self._defined:
                raise _invalid(path, "no object has the $id that this $ref gives. Add it, or correct the $ref.")
            if wanted not in self._named[name].cls.lineage():
                raise _invalid(path, f"this $ref is to a {self._named[name].cls.name}, but a {wanted.name} is wanted.")

    def _object(self, declared: RuleClass, sent: Any, path: str) -> Pair:
        if not isinstance(sent, Mapping):
            raise _invalid(path, f'a {declared.name} is wanted. Send an object, or {{"$ref": ID}} for one with an $id.')
        name = sent.get("$ref", sent.get("$id"))
        if name is not None and type(name) not in (str, int):
            raise _invalid(path, "an $id or a $ref must be text.")
        obj = RuleObject(declared, path, {})
        if name is not None:
            obj = self._named.setdefault(name := str(name), obj)
        if "$ref" in sent:
            if len(sent) > 1 or name is None or not path:
                raise _invalid(path, "a $ref stands alone. Put the attributes on the object that has the $id.")
            self._references.append((name, path, declared))
            return obj, {"$ref": name}
        kept: dict[str, Any] = {}
        if name is not None:
            if name in self._defined:
                raise _invalid(
                    path, f"this $id is already that of {obj.path or 'the entry'}.", ReasonCode.DUPLICATE_KEY
                )
            self._defined.add(name)
            kept["$id"] = name
        obj.cls, obj.path = self._class(declared, sent.get("$class"), path), path
        if obj.cls is not declared:
            kept["$class"] = obj.cls.qualified
        self.objects.append(obj)
        keys: dict[str, str] = {}
        for key, value in sent.items():
            if key not in ("$id", "$class"):
                if keys.setdefault(exact := self._exact(obj, key), key) != key:
                    raise _invalid(obj.path_of(exact), "it is given twice. Keep one.", ReasonCode.DUPLICATE_KEY)
                self._field(obj, exact, value, kept)
        if _is_evidence(obj.cls):
            self._bound(obj)
        return obj, kept

    def _exact(self, obj: RuleObject, key: str) -> str:
        """A table's header loses its case and spacing, so a key may stand for the one name that it resembles."""
        if obj.cls.find(key) or (not obj.path and self._library.named(key)):
            return key
        if (index := (obj.cls, bool(obj.path))) not in self._spellings:
            spellings = self._spellings[index] = {}
            for name in self._known(obj):
                spellings.setdefault(loose(name), set()).add(name)
        names = self._spellings[index].get(loose(key), set())
        return min(names) if len(names) == 1 else key

    def _known(self, obj: RuleObject) -> list[str]:
        return [*obj.cls.visible(), *(() if obj.path else (cls.name for cls in self._library.classes()))]

    def _class(self, declared: RuleClass, name: Any, path: str) -> RuleClass:
        found = [declared]
        if name is not None:
            found = [cls for cls in self._library.named(str(name)) if declared in cls.lineage()]
        if len(found) != 1:
            raise _invalid(path, f"$class must name one class that is or extends {declared.qualified}.")
        if (fault := found[0].fault) is not None:
            raise _invalid(path, f"{found[0].qualified} has an error, at {fault.file}:{fault.line}: {fault.message}")
        if found[0].abstract:
            raise _invalid(path, f"{found[0].qualified} is abstract. Name one of its subclasses in $class.")
        return found[0]

    def _field(self, obj: RuleObject, key: str, sent: Any, kept: dict[str, Any]) -> None:
        path = obj.path_of(clipped(key, 200))
        if (attribute := obj.cls.find(key)) is not None:
            if _is_unknown(attribute.type, sent):
                return
            if attribute.derivation and self._overridable is not None and attribute not in self._overridable:
                raise _invalid(path, "the rules calculate this. Leave it out, or list it as overridable in cer.toml.")
            if not obj.path and (attribute.type.kind == "ruleclass" or attribute.type.java in (*LISTS, "Timeline")):
                sent = _from_cell(sent)
            outer, self._hidden = self._hidden, self._hidden or attribute in self._sensitive
            if attribute.type.java == "Timeline" and sent != _NULL:
                obj.values[key], kept[key] = self._timeline(attribute.type.item, sent, path, _is_evidence(obj.cls))
            else:
                obj.values[key], kept[key] = self._value(attribute.type, sent, path)
            self._hidden = outer
        elif not obj.path and (classes := self._library.named(key)):
            if len(classes) > 1:
                names = " or ".join(cls.qualified for cls in (list(filter(_is_read, classes)) or classes)[:10])
                raise _invalid(path, f"several rule sets have this class. Write {names}.")
            if classes[0] in self.listed:
                raise _invalid(path, f"{classes[0].qualified} is listed twice. Keep one.", ReasonCode.DUPLICATE_KEY)
            if sent is not None:
                self.listed.add(classes[0])
                self._check_namesakes(classes[0], path)
                items = enumerate(self._items(_from_cell(sent), path))
                kept[key] = [self._object(classes[0], item, f"{path}[{at}]")[1] for at, item in items]
        elif len(self.warnings) < _MOST_WARNINGS:
            known = self._known(obj)
            message = f"{path} is not a known fact and was ignored. The nearest known name is {nearest(key, known, 0)}."
            self.warnings.append(Notice(code=WarningCode.UNKNOWN_FACT, message=message))

    def _check_namesakes(self, cls: RuleClass, path: str) -> None:
        """Generated evidence comes as two classes of one name, and `readall` finds the objects of only one."""
        if not _is_read(cls) and (read := next(filter(_is_read, self._library.named(cls.name)), None)):
            message = f"{path}: no rule looks for the objects of this class. Did you mean {read.qualified}?"
            self.warnings.append(Notice(code=WarningCode.UNKNOWN_FACT, message=message))

    @staticmethod
    def _items(sent: Any, path: str) -> list[Any]:
        if not isinstance(sent, list | tuple):
            raise _invalid(path, "a list is wanted. Send a JSON array, which is [] if there are none.")
        return list(sent)

    def _value(self, declared: Type, sent: Any, path: str) -> Pair:
        if _is_unknown(declared, sent):
            raise _invalid(path, "the item is empty. Fill it in or remove it.")
        if sent is None or sent == _NULL:
            return None, sent
        if declared.kind == "ruleclass":
            cls = self._library.resolve(declared)
            if not isinstance(cls, RuleClass):
                raise _invalid(
                    path, f"its class, {declared.ruleset}.{declared.name}, is not in the pack. Leave it out."
                )
            return self._object(cls, sent, path)
        if declared.java in LISTS:
            items = enumerate(self._items(sent, path))
            pairs = [self._value(declared.item, item, f"{path}[{at}]") for at, item in items]
            return tuple([value for value, _ in pairs]), [kept for _, kept in pairs]
        if declared.java == "Timeline":
            return self._timeline(declared.item, sent, path)
        if declared.java == "Interval":
            if not _is_interval(sent):
                raise _invalid(path, 'an interval is wanted. Send {"from": DATE, "value": VALUE}.')
            start = self._scalar("DATE", sent["from"], f"{path}.from")
            value, kept = self._value(declared.item, sent["value"], f"{path}.value")
            return Interval(start, value), {"from": plain(start), "value": kept}
        if kind := SCALARS.get(declared.java):
            typed = self._scalar(kind, sent, path)
            return Decimal(typed) if kind == "INTEGER" else typed, plain(typed)
        if declared.kind == "codetableentry":
            code = self._scalar("STRING", sent, path)
            return None if code is None else Code(declared.name, code), code
        if declared.java in ("String", "Message", "FrequencyPattern"):
            return self._text(declared.java, sent, path)
        return self._untyped(sent, path)

    def _scalar(self, kind: FactType, sent: Any, path: str) -> Any:
        return _reader(kind, self._hidden)(sent, path, self.conversions)

    def _text(self, java: str, sent: Any, path: str) -> Pair:
        text = sent if isinstance(sent, str) else self._scalar("STRING", sent, path)
        if java != "FrequencyPattern":
            return Message(text) if java == "Message" else text, text
        try:
            return frequency_pattern(text), text
        except ValueError as error:
            raise _invalid(path, f"the value {error}.") from None

    def _untyped(self, sent: Any, path: str) -> Pair:
        """For `Object` and opaque classes. A fraction is tagged, as it would otherwise read back as a String."""
        if isinstance(sent, bool | str):
            return sent, sent
        if isinstance(sent, dict) and sent.keys() == {"$number"} and not _is_unknown(Type("Number"), sent["$number"]):
            sent = sent["$number"]
        elif isinstance(sent, dict | list | tuple):
            raise _invalid(path, "the rules do not say what this holds, so it can only be text, a number or a Boolean.")
        number = self._scalar("DECIMAL", sent, path)
        return number, {"$number": plain(number)}

    def _timeline(self, item: Type, sent: Any, path: str, evidence: bool = False) -> Pair:
        """A bare value holds on every date. Only evidence may start late, and `_bound` checks that it can."""
        if not (isinstance(sent, list) and (any(map(_is_interval, sent)) or item.java not in LISTS)):
            value, kept = self._value(item, sent, path)
            return Timeline([(START_OF_TIME, value)]), kept
        interval = Type("Interval", arguments=(item,))
        pairs = [self._value(interval, each or {}, f"{path}[{at}]") for at, each in enumerate(sent)]
        if any(each is None for each, _ in pairs):
            raise _invalid(path, "an interval is null. Fill it in or remove it.")
        intervals = [(each.start, each.value) for each, _ in pairs]
        if not any(start is None for start, _ in intervals):
            if not (evidence and intervals):
                raise _invalid(path, 'a timeline needs a first value, with "from": null.')
            intervals.append((None, _NOT_YET))
        try:
            return Timeline.of(intervals), [kept for _, kept in pairs]
        except Failure:
            raise _invalid(path, "two intervals have the same start. Keep one.", ReasonCode.DUPLICATE_KEY) from None

    def _bound(self, obj: RuleObject) -> None:
        """Outside its lifetime, each timeline of a piece of evidence has its type's blank value."""
        values = obj.values
        values.update({name: None for name, value in values.items() if value == date.min})
        alive = _lifetime(obj)
        for name, timeline in list(values.items()):
            attribute = obj.cls.find(name)
            if attribute is None or type(timeline) is not Timeline:
                continue
            if isinstance(alive, Failure):
                if attribute.derivation is None or timeline.values[0] is _NOT_YET:
                    values[name] = alive
                continue
            item = attribute.type.item
            blank = "" if item.java == "String" else _OUTSIDE_LIFETIME.get(SCALARS.get(item.java, ""))
            days = sorted({*alive.days, *timeline.days})
            within = [timeline.at(day) if alive.at(day) else blank for day in days]
            if any(value is _NOT_YET for value in within):
                raise _invalid(obj.path_of(name), "the timeline starts after the evidence does. Add its first value.")
            values[name] = Timeline(zip(days, [None if each == date.min else each for each in within], strict=True))
        if (exists := obj.cls.find("exists")) is not None and exists.derivation is None and obj.cls.lifetime:
            values.setdefault("exists", alive)


_NOT_YET = object()


def _is_read(cls: RuleClass) -> bool:
    return any(each.read_all for each in cls.lineage())


def _is_evidence(cls: RuleClass) -> bool:
    return cls.lifetime is not None or any(
        c.qualified == "PropagatorRuleSet.ActiveSuccessionSet" for c in cls.lineage()
    )


def _lifetime(obj: RuleObject) -> Timeline | Failure:
    """From `exists` if it was supplied, and otherwise from the dates that the class's annotation names."""
    if type(exists := obj.values.get("exists")) is Timeline:
        return Timeline((day, value is True) for day, value in zip(exists.days, exists.values, strict=True))
    if (ends := obj.cls.dates()) is None:
        if (attribute := obj.cls.find("exists")) is not None and attribute.derivation is None:
            return unsupplied(obj, attribute)
        return failure(f"Nothing says when a {obj.cls.qualified} starts and ends. See `rules check`.")
    if absent := [each for each in ends if each and each.name not in obj.values]:
        return unsupplied(obj, absent[0]).but(missing=tuple(obj.path_of(each.name) for each in absent))
    try:
        phases = existence(*(obj.values[each.name] if each else None for each in ends))
    except Failure:
        raise _invalid(obj.path, "the evidence ends before it starts. Correct its dates.") from None
    return Timeline((day, phase == 0) for day, phase in zip(phases.days, phases.values, strict=True))

"""A request's facts as rule objects.

{"caseID": 7,                                             an attribute of the entry object
 "members": [{"$id": "ana", "$class": "Adult"}],          objects; one with a name, of a subclass
 "Income": [{"earner": {"$ref": "ana"},                   more objects, by class, for readall
             "amount": [{"from": null, "value": 0}, {"from": "2026-03-01", "value": 900}]}]}
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from rules.curam import succession
from rules.curam.evidence import NOT_YET, OUTSIDE_LIFETIME, bound, is_evidence
from rules.curam.failures import Failure, invalid
from rules.curam.model import LISTS, SCALARS, Attribute, Library, RuleClass, Type
from rules.curam.syntax import frequency_pattern
from rules.curam.values import Code, Interval, Message, RuleObject, Timeline
from rules.values import Reader, nearest, plain, reader
from rules.values.timeline import START_OF_TIME
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING, READING, Conversion
from schemas.names import clipped, loose
from schemas.parts import Notice
from schemas.strict_json import read_json
from schemas.structure import Condition, FactType

_NULL = {"$null": True}
_MOST_WARNINGS = 20

Pair = tuple[Any, Any]
"""A value, and the JSON that reads back as that value."""


@cache
def _reader(kind: FactType, sensitive: bool) -> Reader:
    return reader(Condition("", kind, sensitive=sensitive))


def _is_unknown(declared: Type, sent: Any) -> bool:
    """A null date or object means that there is none. A null amount or answer means that nobody knows."""
    kind = SCALARS.get(declared.java)
    blank = sent is None or (isinstance(sent, str) and not sent.strip())
    return blank and (kind in OUTSIDE_LIFETIME or declared.java in (*LISTS, "Timeline"))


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
        reading: int = READING,
        *,
        linked: bool = False,
    ) -> None:
        """With no `overridable`, any calculated attribute may be given a value. `linked` relates the evidence."""
        self.objects: list[RuleObject] = []
        """Every object, in the order in which the facts define them."""
        self.listed: set[RuleClass] = set()
        """The classes that have a key of their own."""
        self.conversions: list[Conversion] = []
        self.warnings: list[Notice] = []
        """Only under the first reading, which passed over what it did not know."""
        self._reading = reading
        self._lenient = reading == FIRST_READING
        self._namesakes: list[tuple[str, RuleClass]] = []
        self._library = library
        self._overridable = overridable
        self._sensitive = sensitive
        self._hidden = False
        self._named: dict[str, RuleObject] = {}
        self._spellings: dict[tuple[RuleClass, bool], dict[str, set[str]]] = {}
        self._defined: set[str] = set()
        self._references: list[tuple[str, str, RuleClass | None]] = []
        self.entry, self.plain = self._object(entry, facts, "")
        for path, read in self._namesakes:
            if read not in self.listed:
                raise Refused(ReasonCode.UNKNOWN_FACT, _unread(path, read))
        self.given = self.listed | self._held()
        """The classes whose objects the facts tell: those listed, and those of attributes that are lists of them."""
        for name, path, wanted in self._references:
            if name not in self._defined:
                raise invalid(path, "no object has the $id that this $ref gives. Add it, or correct the $ref.")
            if wanted and wanted not in self._named[name].cls.lineage():
                raise invalid(path, f"this $ref is to a {self._named[name].cls.name}, but a {wanted.name} is wanted.")
        if not self._lenient:
            succession.refuse_repeats(self.objects)
            if linked:
                succession.link(library, self.objects, self.given)

    def _held(self) -> set[RuleClass]:
        """An attribute tells a class's objects only if every object that has the attribute gives it."""
        by_class: dict[RuleClass, list[RuleObject]] = {}
        for obj in self.objects:
            by_class.setdefault(obj.cls, []).append(obj)
        whole: dict[Attribute, bool] = {}
        for cls, objects in by_class.items():
            for name, each in cls.visible().items():
                if each.type.java in LISTS and each.type.item.kind == "ruleclass":
                    whole[each] = whole.get(each, True) and all(type(obj.values.get(name)) is tuple for obj in objects)
        held = (self._library.resolve(each.type.item) for each, is_whole in whole.items() if is_whole)
        return {cls for cls in held if isinstance(cls, RuleClass)}

    def _object(self, declared: RuleClass, sent: Any, path: str) -> Pair:
        if not isinstance(sent, Mapping):
            raise invalid(path, f'a {declared.name} is wanted. Send an object, or {{"$ref": ID}} for one with an $id.')
        name = sent.get("$ref", sent.get("$id"))
        if name is not None and type(name) not in (str, int):
            raise invalid(path, "an $id or a $ref must be text.")
        obj = RuleObject(declared, path, {})
        if name is not None:
            obj = self._named.setdefault(name := str(name), obj)
        if "$ref" in sent:
            if len(sent) > 1 or name is None or not path:
                raise invalid(path, "a $ref stands alone. Put the attributes on the object that has the $id.")
            self._references.append((name, path, declared))
            return obj, {"$ref": name}
        kept: dict[str, Any] = {}
        if name is not None:
            if name in self._defined:
                raise invalid(path, f"this $id is already that of {obj.path or 'the entry'}.", ReasonCode.DUPLICATE_KEY)
            self._defined.add(name)
            kept["$id"] = name
        obj.cls, obj.path = self._class(declared, sent.get("$class"), path), path
        if obj.cls is not declared:
            kept["$class"] = obj.cls.qualified
        self.objects.append(obj)
        keys: dict[str, str] = {}
        for key, value in sent.items():
            if key == "$parent" and not self._lenient:
                obj.parents, kept[key] = self._parents(obj, value)
            elif key not in ("$id", "$class"):
                if keys.setdefault(exact := self._exact(obj, key), key) != key:
                    raise invalid(obj.path_of(exact), "it is given twice. Keep one.", ReasonCode.DUPLICATE_KEY)
                self._field(obj, exact, value, kept)
        if is_evidence(obj.cls):
            bound(obj, self._reading)
        return obj, kept

    def _parents(self, obj: RuleObject, sent: Any) -> Pair:
        """A `$ref`, a list of them, or null for none."""
        path, names = obj.path_of("$parent"), []
        for each in [] if sent is None else sent if isinstance(sent, list) else [sent]:
            if not (isinstance(each, Mapping) and each.keys() == {"$ref"} and type(each["$ref"]) in (str, int)):
                raise invalid(path, 'a record is wanted. Send {"$ref": ID}, a list of those, or null for none.')
            names.append(str(each["$ref"]))
        self._references += [(name, path, None) for name in names]
        parents = tuple(self._named.setdefault(name, RuleObject(obj.cls, path, {})) for name in dict.fromkeys(names))
        return parents, [{"$ref": name} for name in names]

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
            raise invalid(path, f"$class must name one class that is or extends {declared.qualified}.")
        if (fault := found[0].fault) is not None:
            raise invalid(path, f"{found[0].qualified} has an error, at {fault.file}:{fault.line}: {fault.message}")
        if found[0].abstract:
            raise invalid(path, f"{found[0].qualified} is abstract. Name one of its subclasses in $class.")
        return found[0]

    def _field(self, obj: RuleObject, key: str, sent: Any, kept: dict[str, Any]) -> None:
        path = obj.path_of(clipped(key, 200))
        if (attribute := obj.cls.find(key)) is not None:
            if _is_unknown(attribute.type, sent):
                return
            if attribute.derivation and self._overridable is not None and attribute not in self._overridable:
                raise invalid(path, "the rules calculate this. Leave it out, or list it as overridable in cer.toml.")
            if not obj.path and (attribute.type.kind == "ruleclass" or attribute.type.java in (*LISTS, "Timeline")):
                sent = _from_cell(sent)
            outer, self._hidden = self._hidden, self._hidden or attribute in self._sensitive
            if attribute.type.java == "Timeline" and sent != _NULL:
                obj.values[key], kept[key] = self._timeline(attribute.type.item, sent, path, is_evidence(obj.cls))
            else:
                obj.values[key], kept[key] = self._value(attribute.type, sent, path)
            self._hidden = outer
        elif not obj.path and (classes := self._library.listed_as(key)):
            if len(classes) > 1:
                names = " or ".join(
                    cls.qualified for cls in ([each for each in classes if each.is_read] or classes)[:10]
                )
                raise invalid(path, f"several rule sets have this class. Write {names}.")
            if classes[0] in self.listed:
                raise invalid(path, f"{classes[0].qualified} is listed twice. Keep one.", ReasonCode.DUPLICATE_KEY)
            if sent is not None:
                self.listed.add(classes[0])
                self._check_namesakes(classes[0], path)
                items = self._records(classes[0], self._items(_from_cell(sent), path), path)
                kept[key] = [self._object(classes[0], item, f"{path}[{at}]")[1] for at, item in items]
        elif not self._lenient:
            close = nearest(key, self._known(obj), 0)
            hint = f" The nearest known name is {close}." if close else ""
            message = (
                f"{path} is not a known fact.{hint} Correct the name, or put data of your own under metadata (for a "
                "file: --metadata NAME, or the heading metadata.NAME)."
            )
            raise Refused(ReasonCode.UNKNOWN_FACT, message)
        elif len(self.warnings) < _MOST_WARNINGS:
            known = self._known(obj)
            message = f"{path} is not a known fact and was ignored. The nearest known name is {nearest(key, known, 0)}."
            self.warnings.append(Notice(code=WarningCode.UNKNOWN_FACT, message=message))

    def _records(self, cls: RuleClass, items: list[Any], path: str) -> Iterable[tuple[int, Any]]:
        if self._lenient:
            return enumerate(items)
        return succession.merged(cls, items, path, lambda sent, at: self._scalar("DATE", sent, at)).items()

    def _check_namesakes(self, cls: RuleClass, path: str) -> None:
        """Generated evidence comes as two classes of one name, and `readall` finds the objects of only one."""
        if not cls.is_read and (read := next((c for c in self._library.named(cls.name) if c.is_read), None)):
            if self._lenient:
                self.warnings.append(Notice(code=WarningCode.UNKNOWN_FACT, message=_unread(path, read)))
            else:
                self._namesakes.append((path, read))

    @staticmethod
    def _items(sent: Any, path: str) -> list[Any]:
        if not isinstance(sent, list | tuple):
            raise invalid(path, "a list is wanted. Send a JSON array, which is [] if there are none.")
        return list(sent)

    def _value(self, declared: Type, sent: Any, path: str) -> Pair:
        if _is_unknown(declared, sent):
            raise invalid(path, "the item is empty. Fill it in or remove it.")
        if sent is None or sent == _NULL:
            return None, sent
        if declared.kind == "ruleclass":
            cls = self._library.resolve(declared)
            if not isinstance(cls, RuleClass):
                raise invalid(path, f"its class, {declared.ruleset}.{declared.name}, is not in the pack. Leave it out.")
            return self._object(cls, sent, path)
        if declared.java in LISTS:
            items = enumerate(self._items(sent, path))
            pairs = [self._value(declared.item, item, f"{path}[{at}]") for at, item in items]
            return tuple([value for value, _ in pairs]), [kept for _, kept in pairs]
        if declared.java == "Timeline":
            return self._timeline(declared.item, sent, path)
        if declared.java == "Interval":
            if not _is_interval(sent):
                raise invalid(path, 'an interval is wanted. Send {"from": DATE, "value": VALUE}.')
            start = self._scalar("DATE", sent["from"], f"{path}.from")
            value, kept = self._value(declared.item, sent["value"], f"{path}.value")
            return Interval(start, value), {"from": plain(start), "value": kept}
        if kind := SCALARS.get(declared.java):
            typed = self._scalar(kind, sent, path)
            return Decimal(typed) if kind == "INTEGER" else typed, plain(typed)
        if declared.kind == "codetableentry":
            code = self._code(declared.name, sent, path)
            return None if code is None else Code(declared.name, code), code
        if declared.java in ("String", "Message", "FrequencyPattern"):
            return self._text(declared.java, sent, path)
        return self._untyped(sent, path)

    def _scalar(self, kind: FactType, sent: Any, path: str) -> Any:
        return _reader(kind, self._hidden)(sent, path, self.conversions)

    def _code(self, table: str, sent: Any, path: str) -> Any:
        code, known = self._scalar("STRING", sent, path), self._library.codes.get(table)
        if code is None or known is None or code in known:
            return code
        if self._hidden:
            raise invalid(path, f"the value is not in the code table {table}. Send one of its codes.")
        hint = f"The nearest code is {nearest(code, sorted(known), 0)}."
        raise invalid(path, f'"{clipped(code)}" is not in the code table {table}. {hint}')

    def _text(self, java: str, sent: Any, path: str) -> Pair:
        text = sent if isinstance(sent, str) else self._scalar("STRING", sent, path)
        if java != "FrequencyPattern":
            return Message(text) if java == "Message" else text, text
        try:
            return frequency_pattern(text), text
        except ValueError as error:
            raise invalid(path, f"the value {error}.") from None

    def _untyped(self, sent: Any, path: str) -> Pair:
        """For `Object` and opaque classes. A fraction is tagged, as it would otherwise read back as a String."""
        if isinstance(sent, bool | str):
            return sent, sent
        if isinstance(sent, dict) and sent.keys() == {"$number"} and not _is_unknown(Type("Number"), sent["$number"]):
            sent = sent["$number"]
        elif isinstance(sent, dict | list | tuple):
            raise invalid(path, "the rules do not say what this holds, so it can only be text, a number or a Boolean.")
        number = self._scalar("DECIMAL", sent, path)
        return number, {"$number": plain(number)}

    def _timeline(self, item: Type, sent: Any, path: str, evidence: bool = False) -> Pair:
        """A bare value holds on every date. Only evidence may start late, and `bound` checks that it can."""
        if not (isinstance(sent, list) and (any(map(_is_interval, sent)) or item.java not in LISTS)):
            value, kept = self._value(item, sent, path)
            return Timeline([(START_OF_TIME, value)]), kept
        interval = Type("Interval", arguments=(item,))
        pairs = [self._value(interval, each or {}, f"{path}[{at}]") for at, each in enumerate(sent)]
        if any(each is None for each, _ in pairs):
            raise invalid(path, "an interval is null. Fill it in or remove it.")
        intervals = [(each.start, each.value) for each, _ in pairs]
        if not any(start is None for start, _ in intervals):
            if not (evidence and intervals):
                raise invalid(path, 'a timeline needs a first value, with "from": null.')
            intervals.append((None, NOT_YET))
        try:
            return Timeline.of(intervals), [kept for _, kept in pairs]
        except Failure:
            raise invalid(path, "two intervals have the same start. Keep one.", ReasonCode.DUPLICATE_KEY) from None


def _unread(path: str, read: RuleClass) -> str:
    return f"{path}: no rule looks for the objects of this class. Did you mean {read.qualified}?"

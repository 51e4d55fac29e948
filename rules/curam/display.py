"""Display rules: the agency's own explanation of a decision, as reasons."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from rules.curam.failures import Failure
from rules.curam.linker import Read
from rules.curam.model import Attribute, Library, RuleClass
from rules.curam.session import Session
from rules.curam.values import Message, RuleObject, Timeline, plain
from schemas.parts import Reason

MOST_LINES = 200

_CASE = "productDeliveryCase"
_BREAK = re.compile(r"</?(?:br|p|li|div|tr|td)\b[^<>]{0,500}>")
_MARKUP = re.compile(r"</?[A-Za-z][^<>]{0,500}>")


def displayed(library: Library, classes: Collection[RuleClass]) -> list[Read]:
    """What these classes show, and what is shown of the objects that they show."""
    reads, pending = [], list(dict.fromkeys(classes))
    for cls in pending:
        for attribute in (each for each in cls.visible().values() if each.displayed):
            reads.append(Read(cls, attribute.name))
            held = library.class_in(attribute.type)
            pending += [each for each in (library.descendants(held) if held else ()) if each not in pending]
    return reads


class Display:
    """For one decision. A line that has no value is left out, and never stops the decision."""

    def __init__(self, session: Session, entry: RuleObject, version: str, hidden: Collection[Attribute]) -> None:
        self.reasons: list[Reason] = []
        self.failed: dict[str, Failure] = {}
        self._session, self._entry, self._version, self._hidden = session, entry, version, hidden
        self._shown: set[RuleObject] = set()

    def show(self, classes: Collection[RuleClass]) -> None:
        """Display rules create the entry class again, and get the object that decided."""
        session, entry = self._session, self._entry
        self.reasons, self._shown = [], set()
        case = {_CASE: entry.values[_CASE]} if _CASE in entry.values else {}
        session.adopt(entry, case)
        for cls in classes:
            self._show(entry if cls in entry.cls.lineage() else session.create(cls, dict(case)))

    def _show(self, obj: RuleObject) -> None:
        self._shown.add(obj)
        for name, attribute in obj.cls.visible().items():
            if not attribute.displayed or attribute in self._hidden or len(self.reasons) >= MOST_LINES:
                continue
            try:
                items = list(self._today(value := self._session.get(obj, name)))
                if values := [item for item in items if type(item) is not RuleObject]:
                    self._add(attribute, plain(value, self._session.as_of.toordinal()), values)
            except Failure as error:
                self.failed[attribute.qualified] = error
                continue
            for item in items:
                if type(item) is RuleObject and item not in self._shown:
                    self._show(item)

    def _today(self, value: Any) -> Iterator[Any]:
        self._session.spend(1)
        if type(value) is Timeline:
            yield from self._today(value.on(self._session.as_of))
        elif type(value) is tuple:
            for item in value:
                yield from self._today(item)
        elif value is not None and not (type(value) is Message and not value.text.strip()):
            yield value

    def _add(self, attribute: Attribute, value: Any, items: list[Any]) -> None:
        reason = Reason(rule_id=attribute.qualified, version=self._version, citation=attribute.legislation)
        if attribute.label:
            reason["name"] = attribute.label
        reason["results"] = {attribute.name: value}
        if text := " ".join(
            _MARKUP.sub("", _BREAK.sub(" ", item.text)) for item in items if type(item) is Message
        ).split():
            reason["text"] = " ".join(text)
        self.reasons.append(reason)

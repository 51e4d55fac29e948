"""Reads `<overTime>`: the part of a pack that is about a period and its changes, and which a single day never runs."""

from typing import TYPE_CHECKING

from rules.native.conditions import ConditionDecl
from rules.native.declarations import EventDecl, FunctionDecl, OutputDecl, RuleDecl
from rules.native.tags import Place, Tag

if TYPE_CHECKING:
    from rules.native.pack import Pack

ELEMENTS = ("condition", "event", "function", "output", "rule", "table", "constant")


class OverTimeDecl:
    """Its elements are merged and overridden with all the others, and then set aside here. Tables stay shared."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.pays = ""
        """The output that is a month's amount."""
        self.per_change: set[str] = set()
        """The facts that describe one change, and do not last."""
        self.conditions: dict[str, ConditionDecl] = {}
        self.events: dict[str, EventDecl] = {}
        self.functions: dict[str, list[FunctionDecl]] = {}
        self.outputs: dict[str, OutputDecl] = {}
        self.rules: list[RuleDecl] = []
        self._names: set[tuple[str, str]] = set()

    def note(self, section: Tag) -> None:
        self.pays = section.text("pays") or self.pays
        for kind, tags in section.tags.items():
            self._names.update((kind, tag.text("id" if kind == "rule" else "name")) for tag in tags)
        for tag in section.tags.get("condition", ()):
            if tag.flag("perChange"):
                self.per_change.add(tag.text("name"))

    def take_from(self, pack: "Pack") -> None:
        names = self._names
        self.conditions = {n: pack.conditions.pop(n) for n in [*pack.conditions] if ("condition", n) in names}
        self.events = {n: pack.events.pop(n) for n in [*pack.events] if ("event", n) in names}
        self.functions = {n: pack.functions.pop(n) for n in [*pack.functions] if ("function", n) in names}
        self.outputs = {n: pack.outputs.pop(n) for n in [*pack.outputs] if ("output", n) in names}
        self.rules = [rule for rule in pack.rules if ("rule", rule.id) in names]
        pack.rules = [rule for rule in pack.rules if ("rule", rule.id) not in names]
        pack.condition_keys = {key: name for key, name in pack.condition_keys.items() if name in pack.conditions}

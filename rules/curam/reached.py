"""What a program can reach from its outcome and outputs. Only errors and gaps among that matter to it.

An override counts only if an object of its class can exist: the entry, one that a reached rule creates, or one that
the facts can give to a reached rule. So one product is not stopped by another that shares its base class.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from rules.curam.folder import Folder
from rules.curam.linker import Read
from rules.curam.model import LOAD_ERROR, RULE_SET, Attribute, Gap, RuleClass, mending
from rules.curam.rates import Cell
from rules.program import Finding


class Reached:
    def __init__(
        self, folder: Folder, entries: Iterable[RuleClass], reads: Iterable[Hashable], created: Iterable[RuleClass] = ()
    ) -> None:
        self.gaps: set[Gap] = set()
        self.listed: dict[RuleClass, None] = {}
        """The classes that `readall` names."""
        self.inputs: dict[RuleClass, dict[str, Attribute]] = defaultdict(dict)
        """For each class that the facts can give, the specified attributes that are read."""
        self.cells: set[Cell] = set()
        self._library, self._linker = folder.library, folder.linker
        self._seen: set[Hashable] = set()
        self._names: dict[RuleClass, list[str]] = defaultdict(list)
        self._objects: dict[RuleClass, dict[tuple[RuleClass, bool], None]] = defaultdict(dict)
        """Under each class, the descendants that have objects, and whether the facts give them."""
        self._pending: list[Hashable] = [*reads, *((cls, False) for cls in created)]
        for cls in entries:
            self._pending += [mending(cls.fault)] if cls.fault else []
            self._exists(cls, supplied=True)
        while self._pending:
            if (need := self._pending.pop()) not in self._seen:
                self._seen.add(need)
                self._follow(need)

    @property
    def missing(self) -> list[Gap]:
        return sorted(gap for gap in self.gaps if gap.kind != LOAD_ERROR)

    def meets(self, error: Finding) -> bool:
        return mending(error) in self.gaps

    def _follow(self, need: Hashable) -> None:
        if isinstance(need, Gap):
            self.gaps.add(need)
            self._pending += map(
                mending, self._library.lost_classes.get(need.name, ()) if need.kind == RULE_SET else ()
            )
        elif isinstance(need, Read):
            self._names[need.cls].append(need.name)
            for cls, supplied in list(self._objects[need.cls]):
                self._read(cls, need.name, supplied)
        elif isinstance(need, RuleClass):
            self.listed[need] = None
            self._pending += [(cls, True) for cls in self._library.descendants(need)]
        elif isinstance(need, Attribute):
            self._pending += self._linker.needs.get(need, ())
            self._pending += [(cls, False) for cls in self._linker.makes.get(need, ())]
            self.cells.update(self._linker.cells.get(need, ()))
        elif isinstance(need, tuple):
            self._exists(need[0], supplied=need[1])

    def _exists(self, cls: RuleClass, *, supplied: bool) -> None:
        for ancestor in cls.lineage():
            self._objects[ancestor][cls, supplied] = None
            for name in self._names[ancestor]:
                self._read(cls, name, supplied)

    def _read(self, cls: RuleClass, name: str, supplied: bool) -> None:
        if (attribute := cls.find(name)) is None:
            return
        self._pending.append(attribute)
        if attribute.abstract and cls.gap and not cls.stand_in:
            self._pending.append(cls.gap)
        if supplied and attribute.derivation is None and not attribute.abstract:
            self.inputs[cls][name] = attribute
            if held := self._library.class_in(attribute.type):
                self._pending += [(each, True) for each in self._library.descendants(held)]

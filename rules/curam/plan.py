"""A manifest resolved against its folder: the classes that it names, the types of its outputs, and what they reach."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rules.curam.display import displayed
from rules.curam.folder import Folder
from rules.curam.linker import Read
from rules.curam.manifest import ProductPeriod, fault
from rules.curam.model import LISTS, UNKNOWN, Attribute, Gap, RuleClass, Type
from rules.curam.reached import Reached
from rules.program import INCOMPLETE
from rules.values.timeline import LAST_DAY, START_OF_TIME
from schemas.errors import UsageError


class Era(NamedTuple):
    """Days, both included, that one entry class decides."""

    first: int
    last: int
    entry: RuleClass
    display: tuple[RuleClass, ...]


class Plan:
    """Making one adds the faults of the manifest to the library's errors; with any, it must not be used."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        manifest = folder.manifest
        self._reads: list[Hashable] = []
        self.required = tuple(cls for name in manifest.required or () if (cls := self._listed(name)))
        self.none_if_absent = {cls for name in manifest.none_if_absent if (cls := self._listed(name))}
        for cls in self.none_if_absent.intersection(self.required):
            self._error("none_if_absent", f"{cls.qualified} is in both required and none_if_absent. Keep one.")
        self.overridable = self._attributes(manifest.overridable)
        self.sensitive = self._attributes(manifest.sensitive)
        self.outputs: dict[str, Type] = {}
        self.eras = [era for period in manifest.periods or [ProductPeriod()] if (era := self._era(period))]
        entries = [self._entry(manifest.entry), *(era.entry for era in self.eras)]
        self.reached = Reached(folder, filter(None, entries), self._reads)
        shown = [cls for era in self.eras for cls in era.display]
        self.explaining = Reached(folder, filter(None, entries), displayed(folder.library, shown), created=shown)
        """What the display rules reach."""
        if entries[0]:
            self.entry = entries[0]

    def warn_of_gaps(self) -> None:
        files, library = self._folder.files, self._folder.library
        for gap in self.reached.missing:
            message = f"The outcome or an output may need the {gap.kind} {gap.name}. A request that does is refused."
            library.warnings.append(fault(files, "outcome", message, INCOMPLETE))
        for gap in sorted(self.explaining.gaps - self.reached.gaps):
            message = f"The display rules may need the {gap.kind} {gap.name}. A line that does is left out."
            library.warnings.append(fault(files, "display", message, "DISPLAY_INCOMPLETE"))

    @property
    def last_day(self) -> int:
        """The last day of the product, or of the first rate that it reads to end."""
        return min([self.eras[-1].last, *map(self._folder.rates.last_day, self.reached.cells)])

    def _era(self, period: ProductPeriod) -> Era | None:
        manifest = self._folder.manifest
        names = manifest.display if period.display is None else period.display
        display = tuple(cls for name in names if (cls := self._display(name)))
        if (entry := self._entry(period.entry or manifest.entry)) is None:
            return None
        first = period.first.toordinal() if period.first else START_OF_TIME
        return Era(first, period.last.toordinal() if period.last else LAST_DAY, entry, display)

    def _entry(self, name: str) -> RuleClass | None:
        if (entry := self._class(name)) is None:
            return None
        if entry.abstract:
            self._error(name, f"The entry class {entry.qualified} is abstract. Name one of its subclasses.")
        manifest = self._folder.manifest
        outcome = self._type_of(entry, manifest.outcome)
        if outcome is not UNKNOWN and outcome.java != "Boolean":
            self._error("outcome", f"The outcome must be a Boolean or a timeline of Booleans, but is {outcome}.")
        self.outputs = {name: self._type_of(entry, path) for name, path in manifest.outputs.items()}
        return entry

    def _display(self, name: str) -> RuleClass | None:
        if (cls := self._class(name)) and not any(each.displayed for each in cls.visible().values()):
            self._error(name, f"{cls.qualified} marks no attribute with Display, so it shows nothing. Remove it.")
        return cls

    def _listed(self, name: str) -> RuleClass | None:
        found = self._folder.library.listed_as(name)
        return found[0] if len(found) == 1 else self._class(name)

    def _error(self, word: str, message: str) -> None:
        self._folder.library.errors.append(fault(self._folder.files, word, message))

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

    def _type_of(self, entry: RuleClass, path: str) -> Type:
        """The type, on one day, of a path from the entry object. Each list on the way makes it a list."""
        declared, lists = Type(entry.name, "ruleclass", entry.ruleset), 0
        for name in path.split("."):
            while declared.java in (*LISTS, "Timeline"):
                declared, lists = declared.item, lists + (declared.java in LISTS)
            cls = self._folder.library.resolve(declared) if declared.kind == "ruleclass" else None
            if not isinstance(cls, RuleClass):
                if cls is None:
                    self._error(path, f"{path} reads {name} from a {declared}, which is not a rule class.")
                self._reads += [cls] if isinstance(cls, Gap) else []
                return UNKNOWN
            self._reads.append(Read(cls, name))
            found = cls.find(name) or next(iter(cls.overrides.get(name, ())), None)
            if found is None and cls.gap and cls.stand_in:
                self._reads.append(cls.gap)
                return UNKNOWN
            if found is None:
                self._error(path, f"{cls.qualified} has no attribute {name}, which {path} reads.")
                return UNKNOWN
            declared = found.type
        while declared.java == "Timeline":
            declared = declared.item
        for _ in range(lists):
            declared = Type("List", arguments=(declared,))
        return declared

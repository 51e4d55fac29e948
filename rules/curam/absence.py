"""What `readall` finds of a class that a request leaves out: nothing is known of it, unless the manifest says."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from rules.curam.facts import Supplied
from rules.curam.failures import failure
from rules.curam.model import Library, RuleClass
from schemas.parts import Assumption


@dataclass
class Absence:
    """For one evaluation."""

    library: Library
    supplied: Supplied
    required: Collection[RuleClass] = ()
    none_if_absent: Collection[RuleClass] | None = ()
    """None stands for every class."""
    assumed: dict[str, Assumption] = field(default_factory=dict)
    """By the class's key, each absence that the evaluation has relied on."""

    def check(self, cls: RuleClass) -> None:
        """Raises `Failure` if the facts do not tell which objects the class has."""
        listed, empty = self.supplied.listed, self.none_if_absent
        missing = [c for c in self.required if c not in listed and (cls in c.lineage() or c in cls.lineage())]
        if not missing:
            absent = list(self._left_out(cls))
            missing = [each for each in absent if empty is not None and not _is_among(each, empty)]
            for name in () if missing else map(self._key, absent):
                self.assumed[name] = Assumption(fact=name, value=[])
        if names := tuple(map(self._key, missing)):
            raise failure(f"The facts do not list the objects of {names[0]}. Give [] if there are none.", missing=names)

    def _left_out(self, cls: RuleClass) -> Iterator[RuleClass]:
        entry, given = self.supplied.entry.cls, self.supplied.given
        return (each for each in self.library.concrete(cls) if each is not entry and not _is_among(each, given))

    def _key(self, cls: RuleClass) -> str:
        return self.library.fact_name(cls, self.supplied.entry.cls)


def _is_among(cls: RuleClass, classes: Collection[RuleClass]) -> bool:
    """A class's list holds the objects of its subclasses too."""
    return any(each in classes for each in cls.lineage())

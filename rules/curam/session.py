"""One evaluation: its rule objects, and each attribute computed once, when first asked for.

Chains of attributes can be far deeper than Python's stack. When one gets deep, `_TooDeep` unwinds Python's stack
but leaves ours, and `drive` works that off from the innermost attribute outward. Rules have no side effects, so an
attribute that starts again finds what it had asked for in the cache.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from rules.curam.failures import Failure, Faulty, Halt, Link, failure
from rules.curam.model import JAVA_METHOD, RATE_TABLE, Attribute, Gap, Library, RuleClass, Run
from rules.curam.values import Code, RuleObject, key, size
from schemas.evaluation import FIRST_READING

if TYPE_CHECKING:
    from rules.curam.folder import Folder

ENGLISH = "en"
MOST_STEPS = 5_000_000
MOST_CHAIN = 20_000

_MOST_HEIGHT = 120
_ATTRIBUTE_STEPS = 10
_ABSENT = object()
_BUSY = object()

T = TypeVar("T")


class _TooDeep(BaseException):
    """Not an `Exception`, so that it passes through a plug-in's handlers."""


@dataclass(slots=True)
class Cursor:
    """The day for which a `timelineoperation` is evaluating, and the earliest later change seen so far."""

    day: int
    next: int
    timelines: dict[int, Any] = field(default_factory=dict)
    """Inputs that are the same on every day, by the identity of their expression."""


@dataclass(slots=True)
class Scope:
    """What an expression can see. Each attribute starts with a fresh one."""

    session: "Session"
    this: RuleObject
    items: dict[int, Any]
    """The current item of each enclosing list, by level."""
    cursor: Cursor | None = None


def lacking(gap: Gap) -> Failure:
    if gap.kind == JAVA_METHOD:
        return Failure(f"It needs the Java method {gap.name}, which no installed plug-in provides.")
    if gap.kind == RATE_TABLE:
        return Failure(f"It needs the rate table {gap.name}, which the folder lacks in whole or in part.")
    return Failure(f"It needs the rule set {gap.name}, which the folder lacks in whole or in part.")


def refuse_faulty(part: Attribute | RuleClass) -> None:
    if (fault := part.fault) is not None:
        raise Faulty(f"{part.qualified} cannot run: {fault.file}:{fault.line}: {fault.code}: {fault.message}")


class Session:
    def __init__(
        self,
        folder: "Folder",
        supplied: Sequence[RuleObject],
        now: datetime,
        check_given: Callable[[RuleClass], None],
        reading: int,
        locale: str,
    ) -> None:
        """`check_given` raises `Failure` for a class of which the facts do not tell the objects."""
        self.now = now
        self.reading = reading
        self.locale = locale
        self.library: Library = folder.library
        self.rates = folder.rates
        self.currency = folder.manifest.currency
        self.computed: list[tuple[RuleObject, Attribute, Any]] = []
        """Each attribute in the order in which it finished, with its value or its `Failure`."""
        self.plug_ins: dict[tuple[RuleObject, Attribute], set[str]] = {}
        """The packages whose code each attribute called."""
        self._compiled: Callable[[Attribute], Run] = folder.compiler
        self._sought_by_case: set[RuleClass] = set()
        self._listed: set[RuleClass] = set()
        self._found: set[RuleObject] = set()
        self._supplied = supplied
        self._check_given = check_given
        self._steps = MOST_STEPS
        self._height = 0
        self._stack: list[tuple[RuleObject, Attribute]] = []
        self._pool: dict[Hashable, RuleObject] = {}
        self._instances: dict[RuleClass, tuple[RuleObject, ...]] = {}
        self._indexes: dict[tuple[RuleClass, str], dict[Hashable, list[RuleObject]]] = {}
        self._cycle_heads: set[tuple[RuleObject, str]] = set()
        self._cycle_victims: list[tuple[RuleObject, str]] = []

    @property
    def as_of(self) -> date:
        return self.now.date()

    def drive(self, work: Callable[[], T]) -> T:
        """The way in from outside. Raises `Failure` or `Halt`; after a `Halt` the session is of no more use."""
        while True:
            self._height = 0
            try:
                if not self._stack:
                    return work()
                self._compute(*self._stack.pop())
            except _TooDeep:
                continue
            except RecursionError:
                raise Halt("A value nests too deeply to be compared or shown.", self._links()) from None
            except Halt as halt:
                raise type(halt)(halt.message, self._links()) from None

    def get(self, obj: RuleObject, name: str) -> Any:
        value = obj.values.get(name, _ABSENT)
        if value is _ABSENT:
            value = self._first(obj, name)
        elif value is _BUSY:
            self._cycle_heads.add((obj, name))
            cycle = f"{obj.cls.name}.{name} depends on itself: the attributes form a cycle."
            raise failure(cycle, cyclic=True)
        if type(value) is Failure:
            raise value.but()
        return value

    def note_plug_in(self, package: str) -> None:
        if self._stack:
            self.plug_ins.setdefault(self._stack[-1], set()).add(package)

    def note_found(self, cls: RuleClass, matched_on: str, objects: Sequence[RuleObject]) -> None:
        """What a `readall` gave, and the attribute on which it matched."""
        self._found.update(objects)
        if matched_on == "caseID":
            self._sought_by_case.add(cls)

    def unfound(self) -> list[RuleObject]:
        """The supplied objects that rules looked for by their case, and never under the case that these have."""
        sought = self._sought_by_case
        return [obj for obj in self._supplied if obj not in self._found and not sought.isdisjoint(obj.cls.lineage())]

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Halt(f"The evaluation is past the limit of {MOST_STEPS:,} steps.")

    def paid(self, value: T) -> T:
        """Counts the work of building or going through a whole value."""
        self.spend(size(value))
        return value

    def key(self, value: Any) -> Hashable:
        """Rules test for a code that was not chosen with the empty code, and the facts give it as null."""
        if type(value) is Code and not value.code and self.reading > FIRST_READING:
            return None
        return key(self.paid(value))

    def create(self, cls: RuleClass, values: dict[str, Any]) -> RuleObject:
        identity = self._identity(cls, values)
        if identity not in self._pool:
            refuse_faulty(cls)
            self.spend(_ATTRIBUTE_STEPS)
            self._pool[identity] = RuleObject(cls, f"{cls.name}#{len(self._pool) + 1}", values, created=True)
        return self._pool[identity]

    def adopt(self, obj: RuleObject, values: dict[str, Any]) -> None:
        """From now on, creating its class with these values gives this object."""
        self._pool.setdefault(self._identity(obj.cls, values), obj)

    def _identity(self, cls: RuleClass, values: dict[str, Any]) -> Hashable:
        return cls, frozenset([(name, self.key(value)) for name, value in values.items()])

    def instances(self, cls: RuleClass) -> tuple[RuleObject, ...]:
        if cls not in self._instances:
            self._check_given(cls)
            self._instances[cls] = tuple([obj for obj in self._supplied if cls in obj.cls.lineage()])
        return self._instances[cls]

    def every(self, cls: RuleClass) -> tuple[RuleObject, ...]:
        if cls not in self._listed:
            self._found.update(self.instances(cls))
            self._listed.add(cls)
        return self._instances[cls]

    def index(self, cls: RuleClass, name: str, read: Callable[[], Sequence[Any]]) -> dict[Hashable, list[RuleObject]]:
        """The instances by their value of an attribute. `read` gives those values, in order."""
        if (cls, name) not in self._indexes:
            index: dict[Hashable, list[RuleObject]] = {}
            for obj, value in zip(self.instances(cls), read(), strict=True):
                index.setdefault(self.key(value), []).append(obj)
            self._indexes[cls, name] = index
        return self._indexes[cls, name]

    def _first(self, obj: RuleObject, name: str) -> Any:
        if (attribute := obj.cls.find(name)) is None:
            return lacking(obj.cls.gap) if obj.cls.gap else Failure(f"{obj.cls.qualified} has no attribute {name}.")
        if attribute.derivation is None and attribute.fault is None:
            return unsupplied(obj, attribute)
        if len(self._stack) >= MOST_CHAIN:
            raise Halt(f"Attributes depend on one another past the limit of {MOST_CHAIN:,} levels.")
        return self._compute(obj, attribute)

    def _compute(self, obj: RuleObject, attribute: Attribute) -> Any:
        name, below = attribute.name, self._height
        obj.values[name] = _BUSY
        self._stack.append((obj, attribute))
        self._height += attribute.height + 1
        if below and self._height > _MOST_HEIGHT:
            raise _TooDeep
        refuse_faulty(attribute)
        self.spend(_ATTRIBUTE_STEPS)
        try:
            value = self._compiled(attribute)(Scope(self, obj, {}))
        except Failure as error:
            value = _passed_through(error, obj, attribute)
        self._height = below
        self._stack.pop()
        obj.values[name] = value
        self.computed.append((obj, attribute, value))
        if self._cycle_heads:
            self._settle_cycle(obj, name, value)
        return value

    def _settle_cycle(self, obj: RuleObject, name: str, value: Any) -> None:
        """If `any` or `all` got past a cycle, what failed only by being inside it can now be computed."""
        if type(value) is Failure:
            if value.cyclic:
                self._cycle_victims.append((obj, name))
        elif (obj, name) in self._cycle_heads:
            for victim, attribute in self._cycle_victims:
                del victim.values[attribute]
            self._cycle_victims.clear()

    def _links(self) -> Link | None:
        link = None
        for obj, attribute in reversed(self._stack):
            link = Link(attribute.qualified, obj.path, attribute.owner.file, attribute.line, link)
        return link


def unsupplied(obj: RuleObject, attribute: Attribute) -> Failure:
    link = Link(attribute.qualified, obj.path, attribute.owner.file, attribute.line, None)
    if attribute.abstract:
        return failure(f"{obj.cls.qualified} does not implement {attribute.name}.", link=link)
    if obj.created:  # no fact could mend this
        return failure(f"The rule that created this {obj.cls.name} did not specify {attribute.name}.", link=link)
    path = obj.path_of(attribute.name)
    return failure(f"No value was supplied for {path}.", link=link, missing=(path,))


def _passed_through(error: Failure, obj: RuleObject, attribute: Attribute) -> Failure:
    is_list = attribute.derivation is not None and attribute.derivation.tag in ("fixedlist", "dynamiclist", "reference")
    link = Link(attribute.qualified, obj.path, attribute.owner.file, error.line or attribute.line, error.link)
    return error.but(link=link, line=0, survivors=error.survivors if is_list else ())

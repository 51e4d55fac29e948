"""What one rule or function can see, and what it turned out to read."""

from copy import copy
from datetime import date

from rules.native.dates import Span
from rules.native.declarations import FunctionDecl
from rules.native.tags import Place
from rules.native.tree import Const, Ground, Node, Read
from rules.native.types import BOOLEAN, FAULTY

FAULT = Node(FAULTY, False)
"""The node of a fault that is already reported and, silently, of every node built on it."""
TRUE = Const(BOOLEAN, False, True)
NO_GROUND = Ground("", {}, "")

Results = dict[str, Read | None]
"""What a rule gives, by name. `None` marks a result that only some of its versions give."""


class Reads:
    """Shared by a rule and the functions that it calls."""

    def __init__(self) -> None:
        self.inputs: dict[str, None] = {}
        self.relies_on: dict[str, Place] = {}
        """The rules whose results are read with no `otherwise`."""
        self.last_day = date.max
        """That of the first table or function to run out."""


class Scope:
    def __init__(self, span: Span, owner: str, ground: Ground = NO_GROUND) -> None:
        self.span = span
        """The days on which it is in force."""
        self.file = span.place.file
        self.owner = owner
        self.ground = ground
        self.names: dict[str, Node] = {}
        self.depends: dict[str, Results | None] = {}
        """The rules for the whole case that it may read. `None` for one whose own faults hide its results."""
        self.personal: dict[str, tuple[str, Results]] = {}
        """The rules for each person that it may read, each with the name of its list."""
        self.function: FunctionDecl | None = None
        self.subject = ""
        """The slot of the person for whom the rule runs."""
        self.restricted = False
        self.reads = Reads()

    @property
    def is_alone(self) -> bool:
        """It is a function with no caller, so it sees every rule, and cannot tell which of two a name means."""
        return self.function is not None and self.ground is NO_GROUND

    def inside(self, function: FunctionDecl, ground: Ground) -> "Scope":
        first, last = max(function.span.first, self.span.first), min(function.span.last, self.span.last)
        inner = copy(self)
        inner.span = Span(first, last, function.place) if first <= last else function.span
        inner.file, inner.owner, inner.function = function.place.file, function.name, function
        inner.ground, inner.names = ground, {}
        return inner

    def ends(self, span: Span) -> None:
        """Note that it needs a table or a function which has only these days."""
        if self.span.first <= span.last < self.span.last:
            self.reads.last_day = min(self.reads.last_day, span.last)

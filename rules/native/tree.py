"""Checked expressions. Functions are already expanded, every name is a slot, and every conversion is explicit."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from rules.native.tables import Table
from rules.native.types import Type
from rules.program import Branch

AS_OF = "as_of"
AS_OF_TIME = "as_of_time"
ELIGIBLE = "eligible"
"""The result that bears on the outcome: a case is eligible when every rule that gives it gives true."""


class Ground(Struct, frozen=True, eq=False):
    """Something that can be a reason: a comparison in a rule or, with no `name`, the rule itself."""

    key: str
    """The rule's key in `Structure.rules`."""
    reason: dict[str, str]
    name: str = ""
    operator: str = ""
    type: Type | None = None
    secret: bool = False


Why = tuple[tuple[Ground, Any, Any, bool], ...]
"""The grounds that made a boolean what it is, each with its value, its limit and whether it held."""


class Node(Struct, frozen=True, eq=False):
    type: Type
    secret: bool
    """It depends on a sensitive fact."""


class Const(Node, frozen=True, eq=False):
    value: Any


class Read(Node, frozen=True, eq=False):
    slot: str
    """A fact's name, `RULE-ID.result`, or `#n` for a local name."""
    name: str


class Otherwise(Node, frozen=True, eq=False):
    """A result of a rule, or `fallback` if that rule did not run."""

    rule: str
    result: Node
    fallback: Node


class Apply(Node, frozen=True, eq=False):
    """A pure function, whose value is unknown if any argument is."""

    function: Callable[..., Any]
    args: tuple[Node, ...]


class Field(Node, frozen=True, eq=False):
    record: Node
    name: str


class Lookup(Node, frozen=True, eq=False):
    table: Table
    keys: tuple[Node, ...]


class Compare(Node, frozen=True, eq=False):
    ground: Ground
    test: Callable[[Any, Any], bool]
    left: Node
    right: Node


class Not(Node, frozen=True, eq=False):
    operand: Node


class Junction(Node, frozen=True, eq=False):
    stop: bool
    """The value that settles it: false for `and`, true for `or`."""
    operands: tuple[Node, ...]
    thorough: bool = False
    """It goes on past a false operand, so that each false one is a reason: `all([a, b])`."""


class If(Node, frozen=True, eq=False):
    test: Node
    then: Node
    otherwise: Node
    exception: bool = False
    """An exception that does not apply is not a reason."""


class Let(Node, frozen=True, eq=False):
    bindings: tuple[tuple[str, Node], ...]
    body: Node


class Each(Node, frozen=True, eq=False):
    """The list of `value` for each item of `source` that passes `where`; or, given `stop`, their `and` or `or`."""

    slot: str
    source: Node
    value: Node
    where: Node | None
    stop: bool | None = None


class Skippable(Node, frozen=True, eq=False):
    """`fallback`, where `value` is unknown only because a check was skipped."""

    value: Node
    fallback: Node


class Probe(Node, frozen=True, eq=False):
    """Marks which way a test went, for coverage."""

    test: Node
    branches: tuple[Branch, Branch]
    """For false, and for true."""
    taken: set[Branch]


def reads(part: object) -> Iterator[str]:
    """The slot of each `Read` in a node, or in a tuple of nodes."""
    if isinstance(part, Read):
        yield part.slot
    elif isinstance(part, Node | tuple) and not isinstance(part, Const):
        for inner in astuple(part) if isinstance(part, Node) else part:
            yield from reads(inner)

"""The state of one evaluation that the interpreter and the compiled function both keep, and how facts are read."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, NoReturn

from rules.native.arithmetic import Incomputable
from rules.native.spelling import OWNER
from rules.native.types import PERSON, PROGRAM, Type
from schemas.codes import ReasonCode
from schemas.errors import Refused
from schemas.limits import EVALUATION_STEPS
from schemas.parts import Notice

if TYPE_CHECKING:
    from rules.native.table_rows import Row

STEPS_PER_NAME = 5
"""For each fact that a list of missing ones names."""
STEPS_PER_GROUND = 10
"""For each comparison in a reason about a person."""
STEPS_PER_CALL = 200
"""For calling a program, besides its own terms and steps."""


class Unknown:
    """A value that cannot be had without the facts that it names."""

    __slots__ = ("if_any", "needs")

    def __init__(self, needs: Iterable[str], if_any: Any = None) -> None:
        self.needs = frozenset(needs)
        self.if_any = if_any
        """Of a person's result where only the rule's `when` is in doubt: its value if it is not `none`."""


class MissingFact(Exception):
    """The compiled function met an unknown value, so the interpreter must take the case."""


class Run:
    __slots__ = (
        "approved",
        "assumed",
        "clock",
        "day",
        "ends",
        "facts",
        "figures",
        "held",
        "people",
        "steps",
        "warnings",
    )

    facts: dict[str, Any]
    """Plain, by name. `None` is a fact that is stated to be unknown."""
    people: dict[str, dict[str, dict[str, Any]]]
    """The records of each list with ids that is known."""
    day: date
    clock: date
    approved: bool
    steps: int
    """How many are left."""
    ends: "Mapping[Row, int]"
    """The end at which to take a provisional row. One that is not here gives its stand-in."""
    figures: "list[Row]"
    """The provisional rows that were read."""
    held: str
    """The name of a called program that needs review, if there is one."""
    assumed: dict[str, Any]
    warnings: list[Notice]

    def index(self, name: str, key: str) -> None:
        if (records := self.facts.get(name)) is not None:
            self.people[name] = {record[key]: record for record in records}

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            too_many_steps()

    def spend_on(self, value: Any, type_: Type) -> None:
        """For writing a value: a step for each item of each list in it. One list may stand there many times."""
        if type(value) in (Unknown, str) or value is None:
            return
        if type_.item:
            self.spend(len(value))
            for item in value if type_.item.holds_list else ():
                self.spend_on(item, type_.item)
            return
        for name, field in type_.fields:
            if field.item or field.fields:
                self.spend_on(value.get(name), field)

    def field(self, record: Mapping[str, Any], name: str, type_: Type, origin: str, owner: str | None = None) -> Any:
        """A plain record's plain field, the declared meaning of its absence, or an `Unknown`."""
        if (value := record.get(name)) is not None:
            return value
        if PROGRAM in origin:
            raise Incomputable(f"it reads {name}, which the program that it called did not give")
        path = f"{origin.replace(PERSON, f'[{owner or record.get(OWNER)}]')}.{name}"
        if type_.absent is None or name in record:
            return Unknown([path])
        self.assumed[path] = type_.absent
        return type_.absent


def out_of_force(function: str, run: Run) -> NoReturn:
    raise Refused(ReasonCode.NO_RULES_IN_FORCE, f"as_of: the function {function} is not defined for {run.day}.")


def too_many_steps() -> NoReturn:
    message = f"The rules are past the limit of {EVALUATION_STEPS:,} steps for one decision. Send shorter lists."
    raise Refused(ReasonCode.LIMIT_EXCEEDED, message)


def unknown_among(values: Iterable[Any]) -> Unknown | None:
    unknowns = [each.needs for each in values if type(each) is Unknown]
    return Unknown(frozenset().union(*unknowns)) if unknowns else None


def known_part(value: Any, doubts: list[Unknown]) -> Any:
    """A value without the unknown fields of its records, which go to `doubts`."""
    if type(value) is dict:
        doubts += [field for field in value.values() if type(field) is Unknown]
        return {name: known_part(field, doubts) for name, field in value.items() if type(field) is not Unknown}
    return [known_part(item, doubts) for item in value] if type(value) in (list, tuple) else value

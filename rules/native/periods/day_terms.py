"""How a pack's rules depend on the day, beyond the dates of their versions and figures.

A rule that reads `year(as_of)` has the same result all year. So the largest terms that are made of `as_of`, facts and
figures alone are worked out by themselves, and two days on which they agree need only one evaluation.
"""

from collections.abc import Hashable, Iterator, Mapping
from datetime import date
from typing import Any

from msgspec.structs import astuple

from rules.native import closures, tree
from rules.native.logic import Frame
from rules.native.run import Run
from schemas.errors import Refused
from schemas.limits import EVALUATION_STEPS

_SELF_CONTAINED = (
    *(tree.Const, tree.Fact, tree.Apply, tree.Lookup, tree.Field),
    *(tree.Compare, tree.Not, tree.Junction, tree.If),
)


class DayTerms:
    def __init__(self, parts: object) -> None:
        self._terms = [closures.value(node) for node in _largest(parts)]

    def __bool__(self) -> bool:
        return bool(self._terms)

    def on(self, day: date, facts: Mapping[str, Any]) -> Hashable:
        """Where a term has no sure value, the day itself."""
        run = Run()
        run.facts, run.day, run.clock, run.steps = dict(facts), day, day, EVALUATION_STEPS
        run.people, run.ends, run.figures, run.assumed = {}, {}, [], {}
        frame = Frame(run)
        try:
            values = tuple([term(frame) for term in self._terms])
        except (ArithmeticError, Refused):
            return day
        return day if run.figures else values


def _largest(part: object) -> Iterator[tree.Node]:
    if type(part) is tuple:
        for each in part:
            yield from _largest(each)
    elif isinstance(part, tree.Node) and any(map(_is_the_day, tree.nodes(part))):
        is_whole = all(_is_the_day(node) or isinstance(node, _SELF_CONTAINED) for node in tree.nodes(part))
        yield from [part] if is_whole and part.type.kind not in ("LIST", "RECORD") else _largest(astuple(part)[2:])


def _is_the_day(node: tree.Node) -> bool:
    return isinstance(node, tree.Read) and node.slot == tree.AS_OF

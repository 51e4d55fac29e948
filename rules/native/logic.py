"""Three-valued logic: how true, false and unknown combine, whatever gave them.

A missing fact is an `Unknown` that names it, and so is whatever needs it. With `assets` missing:

    categorical or assets <= 3000      true if categorical is; otherwise Unknown({assets})
    if assets > 0 then 5 else 5        5, since both ways agree
    assets + savings                   Unknown({assets, savings}) if both are missing

A boolean comes with its `Why`: for a false `and`, that of the first false operand; for a true one, that of them all.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rules.native.run import Run, Unknown
from rules.native.tree import AS_OF, AS_OF_TIME, MAX_GROUNDS, Why
from rules.values import NONE
from schemas.codes import ReasonCode
from schemas.errors import Refused

_STEPS_PER_DOUBT = 5
_NAMES_PER_STEP = 16


class Frame:
    """What the interpreter keeps beside the `Run`."""

    __slots__ = ("doubts", "ran", "run", "skipped", "values", "whys")

    def __init__(self, run: Run) -> None:
        self.run = run
        self.values: dict[str, Any] = {AS_OF: run.day, AS_OF_TIME: run.clock}
        self.whys: dict[str, Any] = {}
        self.ran: dict[str, bool | Unknown] = {}
        self.doubts: dict[str, Unknown] = {}
        """The sourced facts that cannot be asked for without other facts."""
        self.skipped: set[str] = set()
        """The facts whose source failed under the policy `skip`."""

    def unknown(self, fact: str) -> Unknown:
        return self.doubts.get(fact) or Unknown([fact])

    def doubt(self, values: Iterable[Any]) -> Unknown | None:
        """The unknown ones among the values, as one. It costs steps, and more for many missing facts."""
        needs = [*{id(each.needs): each.needs for each in values if type(each) is Unknown}.values()]
        if not needs:
            return None
        self.run.spend(_STEPS_PER_DOUBT + (sum(map(len, needs)) // _NAMES_PER_STEP if len(needs) > 1 else 0))
        return Unknown(needs[0].union(*needs[1:]) if len(needs) > 1 else needs[0])


Value = Callable[[Frame], Any]
Explained = Callable[[Frame], tuple[Any, Why]]
Item = tuple[Unknown | None, Any, Why]
"""Any doubt as to whether an item is in the list, and its value."""


def attempt(run: Explained, frame: Frame, doubt: Unknown) -> tuple[Any, Why]:
    """Run what may never have been meant to run, so that its failure is no fault of the request."""
    try:
        return run(frame)
    except ArithmeticError:
        return doubt, ()
    except Refused as refusal:
        if refusal.code not in (ReasonCode.NO_RULES_IN_FORCE, ReasonCode.RULE_ERROR):
            raise
        return doubt, ()


def negation(operand: Explained) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        truth, why = operand(frame)
        return truth if type(truth) is Unknown else not truth, why

    return run


def either(stop: bool, runs: list[Explained], frame: Frame) -> tuple[Any, Why]:
    doubt: Unknown | None = None
    grounds: Why = ()
    for run in runs:
        truth, why = attempt(run, frame, doubt) if doubt else run(frame)
        if truth is stop:
            return stop, why
        if type(truth) is Unknown:
            doubt = frame.doubt((doubt, truth))
        grounds = (grounds + why)[:MAX_GROUNDS]
    return (doubt, ()) if doubt else (not stop, grounds)


def every(runs: list[Explained], frame: Frame) -> tuple[Any, Why]:
    parts: list[tuple[Any, Why]] = []
    settled: Unknown | None = None
    for run in runs:
        parts.append(attempt(run, frame, settled) if settled else run(frame))
        if parts[-1][0] is not True:
            settled = Unknown(())
    deciding = [part for part in parts if part[0] is False] or parts
    if doubt := frame.doubt(truth for truth, _ in deciding):
        return doubt, ()
    return deciding[0][0], tuple(ground for _, why in deciding for ground in why)[:MAX_GROUNDS]


def choose(test: Explained, then: Explained, otherwise: Explained, exception: bool) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        truth, because = test(frame)
        if type(truth) is not Unknown:
            result, why = then(frame) if truth else otherwise(frame)
            return result, (why + because)[:MAX_GROUNDS] if truth or not exception else why
        notes = len(frame.run.figures)
        (first, why), (second, other) = attempt(then, frame, truth), attempt(otherwise, frame, truth)
        if type(first) is not Unknown and _same(first, second):
            return first, (why + other)[:MAX_GROUNDS]
        del frame.run.figures[notes:]
        return frame.doubt((truth, first, second)), ()

    return run


def if_none(usual: Explained, fallback: Explained) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        result, why = usual(frame)
        if type(result) is not Unknown:
            return fallback(frame) if type(result) is str and result == NONE else (result, why)
        other, why = attempt(fallback, frame, result)
        if result.if_any is not None and type(other) is not Unknown and _same(result.if_any, other):
            return other, why
        return frame.doubt((result, other)), ()

    return run


def skippable(usual: Explained, fallback: Explained) -> Explained:
    def run(frame: Frame) -> tuple[Any, Why]:
        result, why = usual(frame)
        return fallback(frame) if type(result) is Unknown and result.needs <= frame.skipped else (result, why)

    return run


def quantify(stop: bool, items: Iterator[Item], frame: Frame) -> tuple[Any, Why]:
    doubts: list[Any] = []
    grounds: Why = ()
    for unsure, truth, why in items:
        if truth is stop and not unsure:
            return stop, why
        if truth is stop or type(truth) is Unknown:
            doubts += unsure, truth
        elif len(grounds) < MAX_GROUNDS:
            grounds = (grounds + why)[:MAX_GROUNDS]
    return (frame.doubt(doubts), ()) if doubts else (not stop, grounds)


def _same(first: Any, second: Any) -> bool:
    """A list may be held as a list, a tuple or, for people, a dict."""
    if type(first) is not type(second) and isinstance(first, list | tuple | dict):
        return isinstance(second, list | tuple | dict) and tuple(first) == tuple(second)
    return bool(first == second)

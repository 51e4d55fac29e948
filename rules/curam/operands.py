"""Evaluating several things that are all needed, so that every unsupplied value among them is found at once."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from rules.curam.failures import Failure, joined
from rules.curam.model import Node, Run
from rules.curam.session import Scope

T = TypeVar("T")


def gather(evaluate: Callable[[T], Any], sources: Iterable[T], *, members: bool = False) -> list[Any]:
    """The value of each source. For the `members` of a list, a failure carries the values of those that had one."""
    values = []
    failures = []
    for source in sources:
        try:
            values.append(evaluate(source))
        except Failure as error:
            failures.append(error)
            if not (members or failures[0].missing):
                break
    if failures:
        raise joined(failures).but(survivors=values if members else ())
    return values


def strict(node: Node, apply: Callable[..., Any]) -> Run:
    """An expression that needs all its operands: `apply(session, *their values)`."""
    operands = [child.run for child in node.children]

    def run(scope: Scope) -> Any:
        scope.session.spend(1)
        values = gather(lambda operand: operand(scope), operands)
        try:
            return apply(scope.session, *values)
        except Failure as error:
            error.line = node.line
            raise

    return run

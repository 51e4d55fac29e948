"""How an attribute fails to have a value. No message here holds a fact's value."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from schemas.codes import ReasonCode
from schemas.errors import Refused

_MOST_LINKS_SHOWN = 24


class Link(NamedTuple):
    """An attribute that was being computed, and the one that it had asked for."""

    attribute: str
    object: str
    file: str
    line: int
    inner: "Link | None"

    def __str__(self) -> str:
        return f"{self.attribute}{f' of {self.object}' if self.object else ''} ({self.file}:{self.line})"


class EvaluationError(Exception):
    def __init__(self, message: str, link: Link | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.link = link

    def chain(self) -> Iterator[Link]:
        """From the attribute that was asked for to the one that failed."""
        link = self.link
        while link is not None:
            yield link
            link = link.inner

    def trail(self) -> list[str]:
        """The chain for people, without the middle of a long one."""
        lines = [str(link) for link in self.chain()]
        if (extra := len(lines) - _MOST_LINKS_SHOWN) > 1:
            lines[_MOST_LINKS_SHOWN // 2 : -_MOST_LINKS_SHOWN // 2] = [f"... {extra} more"]
        return lines


class Halt(EvaluationError):
    """A limit was passed. Not even `all` or `any` goes on from it."""


class Faulty(Halt):
    """A rule with a load error was reached."""


class Failure(EvaluationError):
    """An expression has no value. `all` and `any` ignore it if another member decides."""

    missing: tuple[str, ...] = ()
    """The paths of the unsupplied values behind it."""
    uncovered = False
    """A rate has no figure for the date."""
    cyclic = False
    line = 0
    """Of the expression that failed, where that is known."""
    survivors: Sequence[Any] = ()
    """For a list that failed because of some members, the values of the others."""

    def but(self, **changes: Any) -> "Failure":
        """A changed copy, since a cached failure is shared by all who ask."""
        copy = Failure(self.message)
        copy.__dict__.update(self.__dict__, **changes)
        return copy


def failure(message: str, **details: Any) -> Failure:
    return Failure(message).but(**details)


def invalid(path: str, problem: str, code: ReasonCode = ReasonCode.INVALID_FACT) -> Refused:
    return Refused(code, f"{path or 'facts'}: {problem}")


def joined(failures: Sequence[Failure], *, alternatives: bool = False) -> Failure:
    """The first failure, with every unsupplied value that might mend it.

    Among operands, nothing supplied later mends an earlier error. Among `alternatives`, any one may yet decide.
    """
    first = failures[0]
    wanted = failures if alternatives or first.missing else ()
    return first.but(
        missing=tuple(dict.fromkeys(path for each in wanted for path in each.missing)),
        cyclic=any(each.cyclic for each in failures),
        survivors=(),
    )

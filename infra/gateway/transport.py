"""What each kind of source provides to the gateway, and the deadline under which it works."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from schemas.outside import AnswerStatus


class Reply(NamedTuple):
    """The end of one attempt."""

    status: AnswerStatus
    body: bytes = b""
    """JSON, if the status is `ok`."""
    detail: str = ""
    transient: bool = False
    """The source is in trouble, rather than this one call. Only such a failure is retried, or opens the circuit."""


class Unsendable(Exception):
    """The parameters cannot be put to the source."""

    def __init__(self, status: AnswerStatus, detail: str) -> None:
        super().__init__(detail)
        self.reply = Reply(status, detail=detail)

    @classmethod
    def lacking(cls, name: str) -> "Unsendable":
        return cls("invalid", f"the source needs the parameter {name!r}, which the rules did not give")

    @classmethod
    def impossible(cls, name: str, why: str) -> "Unsendable":
        """It counts as `not_found`. As a failure, it would let a caller set off a fallback, such as a skip, at will."""
        return cls("not_found", f"not sent: the parameter {name!r} {why}")


class Deadline:
    """The moment at which a call is given up, and the means to break off whatever it is then waiting for."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._abort: Callable[[], object] | None = None
        self.expired = False

    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @contextmanager
    def aborting(self, abort: Callable[[], object]) -> Iterator[None]:
        """`abort` is called, from another thread, if time runs out in this block; never once the block is left."""
        with self._lock:
            if self.expired:
                raise TimeoutError
            self._abort = abort
        try:
            yield
        finally:
            with self._lock:
                self._abort = None

    def break_off(self) -> None:
        with self._lock, suppress(Exception):
            if self._abort is not None:
                self._abort()


class Prepared(NamedTuple):
    text: str
    """The request as it is recorded: without credentials."""
    send: Callable[[Deadline], Reply]


class Transport(Protocol):
    must_be_watched: bool
    """Whether sending can block past its deadline."""
    secrets: list[str]
    """Text to strike from a response before it is recorded."""

    def prepare(self, params: Mapping[str, Any]) -> Prepared:
        """Raises `Unsendable`."""

    def close(self) -> None: ...


def too_large(limit: int) -> Reply:
    return Reply("invalid", detail=f"the response is over the limit of {limit} bytes")

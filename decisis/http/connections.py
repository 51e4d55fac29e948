"""Keeping silent connections from using up the server's file descriptors, and its log.

Uvicorn's own limit acts only on a request, and its keep-alive timer only after a response.
"""

import asyncio
import logging
import math
import resource
import time
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

HEAD_SECONDS = 10.0
"""From a connection's start, or its last response, to the end of the next request's headers."""

_WANTED_FILES = 16_384
_REPEAT_SECONDS = 60


def options() -> dict[str, Any]:
    """For `uvicorn.Config`. Half the descriptors are for connections, and some for those that are not yet counted."""
    files, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= files < _WANTED_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(ceiling % 2**63, _WANTED_FILES), ceiling))
    files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63, _WANTED_FILES)
    for name in ("asyncio", "uvicorn.error"):
        logging.getLogger(name).addFilter(_ONCE_A_MINUTE)
    return {"http": limited_to(files // 2), "backlog": files // 16}


def limited_to(most: int) -> type[H11Protocol]:
    waiting: dict[H11Protocol, asyncio.TimerHandle] = {}
    """The connections with no request in hand, the longest silent first."""

    class Limited(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._wait()
            if len(self.connections) > most:  # if all the others are busy, that is this one
                silent = next(iter(waiting))
                waiting.pop(silent).cancel()
                self.connections.discard(silent)
                silent.transport.abort()

        def handle_events(self) -> None:
            super().handle_events()
            if self.cycle and not self.cycle.response_complete:
                self._stop_waiting()

        def on_response_complete(self) -> None:
            self._wait()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def _wait(self) -> None:
            self._stop_waiting()
            waiting[self] = self.loop.call_later(HEAD_SECONDS, self._expire, self.transport.get_write_buffer_size())

        def _stop_waiting(self) -> None:
            if timer := waiting.pop(self, None):
                timer.cancel()

        def _expire(self, unsent: int) -> None:
            """A caller that is still taking a long response is not silent."""
            if 0 < self.transport.get_write_buffer_size() < unsent:
                self._wait()
            else:
                self.transport.abort()

    return Limited


class _OnceAMinute(logging.Filter):
    """For each kind of warning that a caller can cause at will, such as one about a malformed request."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        kind, now = str(record.msg)[:24], time.monotonic()
        if record.levelno < logging.WARNING:
            return True
        if now - self._last.get(kind, -math.inf) < _REPEAT_SECONDS:
            return False
        self._last[kind] = now
        return True


_ONCE_A_MINUTE = _OnceAMinute()

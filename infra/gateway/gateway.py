"""Puts calls to sources, each under its deadline, retries, breaker and cache, and records what came of them."""

import random
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from cachetools import TTLCache
from msgspec.structs import replace

from infra.breaker import Breaker
from infra.gateway.config import AnySource, HttpSource, SqlSource
from infra.gateway.mapping import InvalidResponse, fields_of, strike
from infra.gateway.threads import Threads
from infra.gateway.transport import Deadline, Prepared, Reply, Transport, Unsendable
from schemas.errors import UsageError
from schemas.identity import hash_of
from schemas.jsonio import dumps
from schemas.outside import Answer, Need, SourceCall


class Gateway:
    """Safe to call from many threads."""

    def __init__(self, sources: Mapping[str, AnySource]) -> None:
        self._threads = Threads()
        self._sources: dict[str, _GuardedSource] = {}
        for name, source in sources.items():
            try:
                self._sources[name] = _GuardedSource(source, _transport(source), self._threads)
            except UsageError as error:
                raise UsageError(f"The source {name!r} cannot be used: {error}.") from None

    def fetch(self, need: Need) -> list[Answer]:
        """One answer for each call, in order. A failure is an answer, not an error."""
        others = [self._threads.start(partial(self._answer, call, need)) for call in need.calls[1:]]
        return [self._answer(call, need) for call in need.calls[:1]] + [other.result() for other in others]

    def close(self) -> None:
        """Drop idle connections."""
        for each in self._sources.values():
            each.transport.close()

    def _answer(self, call: SourceCall, need: Need) -> Answer:
        if (source := self._sources.get(call.source)) is None:
            detail = f"no source named {call.source!r} is configured; add it to DECISIS_SOURCES_FILE"
            return _unsent(call, Reply("unavailable", detail=detail))
        return source.answer(call, need)


class _GuardedSource:
    """One source, with all that protects us from it and it from us."""

    def __init__(self, source: AnySource, transport: Transport, threads: Threads) -> None:
        self._threads = threads
        self.source = source
        self.transport = transport
        self._slots = threading.Semaphore(source.max_concurrent)
        self._cache: TTLCache[str, Answer] = TTLCache(source.cache_entries, source.cache_seconds)
        self._cache_lock = threading.Lock()
        self._breakers: dict[int | None, Breaker] = {}
        """By time limit: a source too slow for one event may be fast enough for another. None is for `aside`."""

    def answer(self, call: SourceCall, need: Need) -> Answer:
        try:
            request = self.transport.prepare(call.params)
        except Unsendable as error:
            return _unsent(call, error.reply)
        request_hash = hash_of(request.text.encode())
        with self._cache_lock:
            kept = self._cache.get(request_hash)
        if kept is not None:
            detail = f"fetched at {kept.timestamp.isoformat()}"
            now = datetime.now(UTC)
            return replace(kept, call=call, timestamp=now, detail=detail, cached=True, attempts=0, elapsed_ms=0)

        with self._slots:  # The clock starts only once the call has its turn.
            timestamp, started = datetime.now(UTC), time.monotonic()
            reply, attempts = self._call(request, min(need.budget_ms, self.source.timeout_ms), need.aside)
        ended = time.monotonic()

        fields: dict[str, Any] = {}
        secrets = self.transport.secrets
        if reply.status == "ok":
            try:
                fields = fields_of(reply.body, self.source, secrets)
            except InvalidResponse as error:
                reply = Reply("invalid", reply.body, str(error))
        response = strike(secrets, reply.body.decode(errors="replace"))
        answer = Answer(
            call,
            reply.status,
            timestamp,
            fields,
            request.text,
            request_hash,
            response,
            hash_of(response.encode()),
            reply.detail,
            attempts=attempts,
            elapsed_ms=round((ended - started) * 1000),
        )
        if answer.status == "ok" and self.source.cache_seconds:
            with self._cache_lock:
                self._cache[request_hash] = answer
        return answer

    def _call(self, request: Prepared, limit_ms: int, aside: bool) -> tuple[Reply, int]:
        """The last reply, and how many attempts were made."""
        source = self.source
        key = None if aside else limit_ms
        breaker = self._breakers.setdefault(key, Breaker(source.breaker_failures, source.breaker_reset_seconds))
        if not breaker.admits(time.monotonic(), limit_ms / 1000):
            return Reply("circuit_open", detail=f"not sent: {source.breaker_failures} calls in a row have failed"), 0
        deadline = Deadline(limit_ms / 1000)
        for attempt in range(1, source.retries + 2):
            reply = self._attempt(request, deadline)
            pause = source.backoff_ms / 1000 * 2 ** (attempt - 1) * random.uniform(0.5, 1)
            if not reply.transient or attempt > source.retries or pause >= deadline.remaining():
                break
            time.sleep(pause)
        breaker.record(time.monotonic(), failed=reply.transient)
        if reply.status == "timeout":
            reply = reply._replace(detail=f"no answer within {limit_ms} ms")
        return reply, attempt

    def _attempt(self, request: Prepared, deadline: Deadline) -> Reply:
        """Neither a name look-up nor every database driver can be interrupted, so another thread sends."""
        if not self.transport.must_be_watched:
            return request.send(deadline)
        try:
            return self._threads.start(partial(request.send, deadline)).result(deadline.remaining())
        except TimeoutError:
            deadline.expired = True
            self._threads.start(deadline.break_off)  # A driver's cancel may hang just as its query did.
            return Reply("timeout", transient=True)


def _transport(source: AnySource) -> Transport:
    if isinstance(source, HttpSource):
        from infra.gateway.http import Http

        return Http(source)
    if isinstance(source, SqlSource):
        from infra.gateway.sql import Sql

        return Sql(source)
    from infra.gateway.table import Table

    return Table(source)


def _unsent(call: SourceCall, reply: Reply) -> Answer:
    request = dumps(call.params).decode()
    now = datetime.now(UTC)
    return Answer(
        call, reply.status, now, {}, request, hash_of(request.encode()), "", hash_of(b""), reply.detail, attempts=0
    )

"""Handing a request in and waiting for its result, or looking the result up later."""

import asyncio
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import structlog

from decisis.operations.decisions.tickets import Ticket
from decisis.runtime.pipeline_client import PipelineClient
from infra.clickhouse.store import Store
from infra.kafka.client import Headers
from schemas.errors import Unavailable, UsageError
from schemas.parsed import Identity
from schemas.trace import Record

_RECENT_CHARACTERS = 32 * 1024 * 1024
_LOOKUP_THREADS = 8
_LOOKUP_SECONDS = 5.0
_TRACEPARENT_LENGTH = 55

_log = structlog.get_logger()


class Handed(NamedTuple):
    ticket: Ticket
    record: Record | None
    """The decision or the dead letter; `None` if the deadline came first."""


class DecisionService:
    """For the event loop's thread."""

    def __init__(self, pipeline: PipelineClient, store: Store) -> None:
        self._pipeline = pipeline
        self._store = store
        self._lookups = ThreadPoolExecutor(_LOOKUP_THREADS, thread_name_prefix="http_lookup")
        self._recent: OrderedDict[str, Record] = OrderedDict()
        """Decisions just given, so that a quick repeat does not wait for the recorder. A decision never changes."""
        self._recent_characters = 0

    def close(self) -> None:
        self._lookups.shutdown(wait=False, cancel_futures=True)

    async def hand_in(self, identity: Identity, value: bytes, traceparent: str, deadline: float) -> Handed:
        """Returns only once Kafka has the request. A repeat is sent too: the registrar alone says that it is one."""
        is_plausible = len(traceparent) == _TRACEPARENT_LENGTH  # the worker checks its form
        headers: Headers | None = [("traceparent", traceparent)] if is_plausible else None
        with self._pipeline.watching(identity.trace_id) as records:
            try:
                accepted_ms = await self._pipeline.send("interactive", identity.trace_id, value, headers)
            except Unavailable as error:
                _log.warning("not accepted", cause=str(error), trace_id=identity.trace_id)
                raise Unavailable(
                    "Kafka did not confirm the request. Send it again under the same id; it is never decided twice."
                ) from None
            ticket = Ticket(identity.trace_id, identity.request_hash, accepted_ms)
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic()):
                    return Handed(ticket, self._remember(await self._result(ticket, identity.tenant, records)))
        return Handed(ticket, None)

    async def look_up(self, trace_id: str, tenant: str | None) -> list[Record]:
        """A trace's decision and dead letters. Another tenant's are left out by the query, as if there were none."""
        try:
            return await asyncio.wait_for(self._stored(trace_id, tenant), _LOOKUP_SECONDS)
        except (Unavailable, UsageError, TimeoutError) as error:
            _log.warning("cannot look up", cause=str(error) or "ClickHouse is slow.")
            raise Unavailable("The store of decisions does not answer. Nothing is lost; ask again.") from None

    async def _result(self, ticket: Ticket, tenant: str, records: asyncio.Queue[Record]) -> Record:
        while True:
            record = await records.get()
            if ticket.settled_by([record]):
                return record
            if record.kind == "duplicate" and record.request_hash == ticket.request_hash:
                return await self._first_decision(ticket.trace_id, tenant)

    async def _first_decision(self, trace_id: str, tenant: str) -> Record:
        pause = 0.05
        while trace_id not in self._recent:
            with suppress(Unavailable, UsageError):
                for record in await self._stored(trace_id, tenant):
                    if record.kind == "decision":
                        return record
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.5)
        return self._recent[trace_id]

    async def _stored(self, trace_id: str, tenant: str | None) -> list[Record]:
        where = "trace_id = {trace_id:String} AND kind IN ('decision', 'dead_letter')"
        params = {"trace_id": trace_id}
        if tenant is not None:
            where, params = where + " AND tenant = {tenant:String}", params | {"tenant": tenant}
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._lookups, lambda: list(self._store.records(where, params)))

    def _remember(self, record: Record) -> Record:
        if record.kind == "decision" and record.trace_id not in self._recent:
            self._recent[record.trace_id] = record
            self._recent_characters += len(record.body)
            while self._recent_characters > _RECENT_CHARACTERS:
                self._recent_characters -= len(self._recent.popitem(last=False)[1].body)
        return record

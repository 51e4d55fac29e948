"""Sending a request and waiting for its result, or looking the result up later."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import structlog
from cachetools import FIFOCache

from decisis.operations import actions, reading
from decisis.operations.access import Actor, Permission, authorize, may, may_anywhere, permitted_tenants
from decisis.operations.decisions.tickets import Ticket
from decisis.operations.submit import erased_notice
from decisis.runtime.pipeline_client import PipelineClient
from decisis.runtime.tenants import Tenants
from infra.clickhouse.store import Store
from infra.kafka.client import Headers
from infra.kafka.origins import FRAMING_HEADER
from infra.kafka.registrar import docket_key
from infra.settings import Settings
from schemas.erasure import Stub
from schemas.errors import Unavailable, UsageError
from schemas.framing import Framing
from schemas.jsonio import dumps
from schemas.parsed import Identity, Parsed
from schemas.results import Result
from schemas.trace import Record
from stages.common.language import localised
from stages.guardrail import Guardrail
from stages.kb_enrich import late_reply
from stages.segment import segment

_RECENT_CHARACTERS = 32 * 1024 * 1024
_LOOKUP_THREADS = 8
_LOOKUP_SECONDS = 5.0
_TRACEPARENT_LENGTH = 55

_log = structlog.get_logger()


class DecisionService:
    """For the event loop's thread."""

    def __init__(self, settings: Settings, tenants: Tenants, accept_ms: int) -> None:
        self._settings = settings
        self._tenants = tenants
        self._guardrail = Guardrail(tenants)
        self._store = Store.writer(settings)
        self._lookups = ThreadPoolExecutor(_LOOKUP_THREADS, thread_name_prefix="http_lookup")
        self._forget_recent()
        self.pipeline = PipelineClient(settings, accept_ms, on_erasure=self._forget_recent)
        self.pipeline.start()

    def _forget_recent(self) -> None:
        """Safe in any thread, since it only replaces the cache."""
        self._recent: FIFOCache[str, Record] = FIFOCache(_RECENT_CHARACTERS, lambda record: len(record.body))
        """Decisions just given, so that a quick repeat does not wait for the recorder."""

    def close(self) -> None:
        self._lookups.shutdown(wait=False, cancel_futures=True)
        self.pipeline.close()

    async def decide(
        self,
        actor: Actor,
        identity: Identity,
        value: bytes,
        traceparent: str,
        deadline: float,
        framing: Framing | None = None,
    ) -> tuple[Ticket, Record | None]:
        """The decision or the dead letter, unless the deadline comes first. Returns only once Kafka has the request.

        A repeat is sent too: the registrar alone says that it is one.
        """
        authorize(actor, Permission.DECIDE, identity.tenant)
        is_plausible = len(traceparent) == _TRACEPARENT_LENGTH  # the worker checks its form
        headers: Headers = [("traceparent", traceparent)] if is_plausible else []
        if framing:
            headers.append((FRAMING_HEADER, dumps(framing)))
        with self.pipeline.watching(identity.trace_id) as records:
            try:
                if actor.account:  # first, so that nothing that staff enter is off the record
                    await self._record_entry(actor, identity)
                accepted_ms = await self.pipeline.send("interactive", identity.trace_id, value, headers)
            except Unavailable as error:
                _log.warning("not accepted", cause=str(error), trace_id=identity.trace_id)
                raise Unavailable(
                    "Kafka did not confirm the request. Send it again under the same id; it is never decided twice."
                ) from None
            ticket = Ticket(identity.trace_id, identity.request_hash, accepted_ms)
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic()):
                    record = await self._result(ticket, identity.tenant, records)
                if record.kind == "decision":
                    self._recent[record.trace_id] = record
                return ticket, record
        return ticket, None

    async def look_up(self, actor: Actor, trace_id: str, ticket: Ticket | None = None) -> list[Record]:
        """A trace's decision and dead letters. Another tenant's are left out, as if there were none."""
        needed = Permission.READ_RECORDS if may_anywhere(actor, Permission.READ_RECORDS) else Permission.DECIDE
        permitted_tenants(actor, needed)
        try:
            found = await asyncio.wait_for(self._stored(trace_id, actor.tenant, ticket), _LOOKUP_SECONDS)
            return [record for record in found if may(actor, needed, record.tenant)]
        except (Unavailable, UsageError, TimeoutError) as error:
            _log.warning("cannot look up", cause=str(error) or "ClickHouse is slow.")
            raise Unavailable("The store of decisions does not answer. Nothing is lost; ask again.") from None

    def late_reply(self, identity: Identity, parsed: Parsed) -> Result:
        """What a user is told when the pipeline has not answered in time."""
        settings = self._tenants(identity.tenant)
        parsed = localised(parsed, settings.locale)
        draft = late_reply(parsed, settings.dialogue)
        guarded = self._guardrail.check_draft(draft, identity.tenant, parsed.locale)
        # The prefix keeps these segments' ids apart from those of the answer that will be stored.
        pieces = segment(guarded.text, f"late-{identity.trace_id}", parsed.locale, settings.segments, parsed.humanize)
        return {
            "request_id": identity.request_id,
            "trace_id": identity.trace_id,
            "segments": pieces.segments,
            "citations": [],
            "warnings": parsed.warnings,
            "metadata": parsed.metadata,
            "trace": draft.report() | guarded.report() | pieces.report(),
        }

    async def record_late(self, identity: Identity, reply: dict[str, Any]) -> None:
        """The trace will hold an answer that the user never saw, so the audit trail also gets what they did see."""
        why, details = "The turn ran out of time, and a fixed reply was sent.", {"request_id": identity.request_id}
        about = {"trace_id": identity.trace_id, "tenant": identity.tenant}
        done = actions.action("late_reply", Actor("serve"), reason=why, details=details | reply, **about)
        try:
            await self.pipeline.send("guarded", docket_key(done), dumps(done))
        except Unavailable as error:
            _log.error("late reply not recorded", trace_id=identity.trace_id, cause=str(error))

    async def record_read(self, actor: Actor, how: str, record: Record) -> None:
        done = reading.action(how, actor, record)
        try:
            await self.pipeline.send("guarded", docket_key(done), dumps(done))
        except Unavailable:
            await asyncio.to_thread(reading.keep, self._settings, [done])

    async def _record_entry(self, actor: Actor, identity: Identity) -> None:
        details = {name: value for name in ("request_id", "subject_id") if (value := getattr(identity, name))}
        about = {"trace_id": identity.trace_id, "tenant": identity.tenant, "program": identity.program}
        done = actions.action("enter", actor, details=details, **about)
        await self.pipeline.send("guarded", docket_key(done), dumps(done))

    async def _result(self, ticket: Ticket, tenant: str, records: asyncio.Queue[Record]) -> Record:
        while True:
            record = await records.get()
            if ticket.settled_by([record]):
                return record
            if record.kind == "duplicate" and record.request_hash == ticket.request_hash:
                return await self._first_decision(record.trace_id, tenant)

    async def _first_decision(self, trace_id: str, tenant: str) -> Record:
        pause = 0.05
        while (recent := self._recent.get(trace_id)) is None:
            with suppress(Unavailable, UsageError):
                for record in await self._stored(trace_id, tenant):
                    if record.kind == "decision":
                        return record
                for stub in await self._stubs("trace_id = {key:String} AND kind = 'decision'", {"key": trace_id}):
                    return erased_notice(stub)
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.5)
        return recent

    async def _stored(self, trace_id: str, tenant: str | None, ticket: Ticket | None = None) -> list[Record]:
        """An amendment's decision has another `trace_id` than its ticket, so a ticket's are found by their content."""
        column, key = ("request_hash", ticket.request_hash) if ticket else ("trace_id", trace_id)
        where, params = f"{column} = {{key:String}} AND kind IN ('decision', 'dead_letter')", {"key": key}
        if tenant is not None:
            where, params = where + " AND tenant = {tenant:String}", params | {"tenant": tenant}
        loop = asyncio.get_running_loop()
        found = await loop.run_in_executor(self._lookups, lambda: list(self._store.records(where, params)))
        return found if found or not ticket else list(map(erased_notice, await self._stubs(where, params)))

    async def _stubs(self, where: str, params: dict[str, str]) -> list[Stub]:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._lookups, lambda: list(self._store.stubs(where, params)))

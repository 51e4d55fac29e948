"""Tool calls on the trail.

The registrar records one action for each `action_id`, and every try of a call derives the same one for its start. So
of all the tries that are allowed, in any process, exactly one finds its own `trace_id` in the stored start, and only
that one acts. Whoever acts has seen the start stored, so a later try finds it too.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import structlog
from msgspec.structs import replace

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.decisions.service import DecisionService
from decisis.operations.tool_calls.attempts import Attempt, Earlier, allows, derived_id, facts_read
from decisis.operations.tool_calls.offered import offered
from decisis.runtime.wiring import ServicePorts
from infra.clickhouse.store import decode_trace
from infra.kafka.registrar import docket_key
from schemas.errors import Unavailable, UsageError
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import dumps
from schemas.results import result_of
from schemas.tool_call import OfferedTool, Permit, Progress, ToolCall, ToolReport
from schemas.trace import Action, Record

T = TypeVar("T")

STARTED = "tool_started"
STORING_SECONDS = 15.0
"""How long a start may take to reach ClickHouse."""
ENDING_SECONDS = 3.0
"""How long a retry waits to learn how the try before it ended."""

_ENDS: dict[str, Progress] = {"tool_done": "done", "tool_failed": "failed"}
_POLL_SECONDS = 0.1
_ACTIONS = "kind = 'action' AND tenant = {tenant:String} AND trace_id "
_OF_THE_CALL = """IN (SELECT trace_id FROM trace_log WHERE kind = 'decision' AND tenant = {tenant:String}
    AND subject_id = {subject:String} AND startsWith(request_id, {call:String}))"""

_decode_action = msgspec.json.Decoder(Action).decode
_log = structlog.get_logger()


class ServedCalls:
    """For the event loop's thread."""

    def __init__(self, decisions: DecisionService, ports: ServicePorts) -> None:
        self._decisions = decisions
        self._ports = ports

    async def tools(self, actor: Actor) -> list[OfferedTool]:
        authorize(actor, Permission.DECIDE, tenant := actor.tenant or DEFAULT_TENANT)
        return await _blocking(offered, actor, self._ports, tenant)

    async def begin(self, actor: Actor, call: ToolCall, traceparent: str, deadline: float) -> Permit:
        """After `Unavailable`, this try must not act."""
        authorize(actor, Permission.DECIDE, tenant := actor.tenant or DEFAULT_TENANT)
        attempt = Attempt(call, tenant)
        if await self._earlier(attempt, tenant):
            return await self._as_a_retry(attempt, tenant)
        _, record = await self._decisions.decide(actor, attempt.identity, attempt.value, traceparent, deadline)
        if record is None:
            raise Unavailable("The call was not decided in time, so do not act. Try it again.")
        facts = await _blocking(self._facts_if_allowed, call, record)
        if facts is None:
            if await self._earlier(attempt, tenant):  # it may be why this try is refused
                return await self._as_a_retry(attempt, tenant)
            return Permit(status="refused", result=result_of(record))
        about = {"trace_id": record.trace_id, "tenant": tenant, "program": record.program}
        start = actions.action(STARTED, actor, details={"tool": call.tool, "arguments": attempt.arguments}, **about)
        await self._record(start, attempt.call)
        first = await self._awaited(attempt, tenant, STORING_SECONDS, lambda _: True)
        if first is None:
            raise Unavailable("The start of the action is not on the trail yet, so do not act.")
        if first.trace_id != record.trace_id:
            return await self._as_a_retry(attempt, tenant)
        return Permit(status="allowed", result=result_of(record), facts=facts)

    async def finish(self, actor: Actor, trace_id: str, report: ToolReport) -> bool:
        """Whether this tenant has such an action. Only the first report of one is recorded."""
        authorize(actor, Permission.DECIDE, tenant := actor.tenant or DEFAULT_TENANT)
        steps = await self._steps("= {trace_id:String}", {"tenant": tenant, "trace_id": trace_id})
        if (start := steps.get(STARTED)) is None:
            return False
        about = {"trace_id": trace_id, "tenant": tenant, "program": start.program}
        details = {"tool": start.details["tool"], "error": report.error}
        await self._record(actions.action(f"tool_{report.status}", actor, details=details, **about), trace_id)
        return True

    def _facts_if_allowed(self, call: ToolCall, record: Record) -> dict[str, Any] | None:
        """Only a pack that is written for agents gives its records away, or any key could read those of any pack."""
        if record.kind != "decision":
            return None
        trace = decode_trace(record.body)
        validated, evaluation = trace.validated, trace.evaluated.evaluation
        if validated.ruleset is None or not allows(validated, evaluation):
            return None
        structure = self._ports.catalog.pinned(validated.ruleset["hash"]).structure
        if not any(each.from_field for each in structure.conditions):
            evaluation = replace(evaluation, fetched={})
        return facts_read(call, structure, validated, evaluation)

    async def _record(self, step: Action, once_for: str) -> None:
        step = replace(step, action_id=derived_id("step", once_for))
        await self._decisions.pipeline.send("guarded", docket_key(step), dumps(step))

    async def _as_a_retry(self, attempt: Attempt, tenant: str) -> Permit:
        earlier = await self._awaited(attempt, tenant, ENDING_SECONDS, lambda found: found.progress != "started")
        return attempt.after(earlier) if earlier else Permit(status="started")

    async def _awaited(
        self, attempt: Attempt, tenant: str, seconds: float, is_enough: Callable[[Earlier], bool]
    ) -> Earlier | None:
        deadline = time.monotonic() + seconds
        while not ((found := await self._earlier(attempt, tenant)) and is_enough(found)):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        return found

    async def _earlier(self, attempt: Attempt, tenant: str) -> Earlier | None:
        params = {"tenant": tenant, "subject": attempt.identity.subject_id, "call": attempt.call}
        steps = await self._steps(_OF_THE_CALL, params)
        if (start := steps.get(STARTED)) is None:
            return None
        ends = [progress for name, progress in _ENDS.items() if name in steps]
        return Earlier(start.trace_id, start.details["arguments"], ends[0] if ends else "started")

    async def _steps(self, traces: str, params: dict[str, str]) -> dict[str, Action]:
        records = await _blocking(lambda: list(self._ports.archive.records(_ACTIONS + traces, params)))
        return {step.action: step for step in (_decode_action(record.body) for record in records)}


async def _blocking(work: Callable[..., T], *arguments: Any) -> T:
    try:
        return await asyncio.wait_for(asyncio.to_thread(work, *arguments), STORING_SECONDS)
    except (Unavailable, UsageError, TimeoutError) as error:
        _log.warning("cannot look up", cause=str(error) or "A store is slow.")
        raise Unavailable("The trail cannot be read, so do not act. Try again.") from None

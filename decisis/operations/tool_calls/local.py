"""Tool calls decided in this process. There is no trail, so a file in the home says which calls have acted."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.tool_calls.attempts import Attempt, Earlier, allows, facts_read
from decisis.operations.tool_calls.offered import offered
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from infra.settings import home
from infra.variables import refuse_unknown
from schemas.envelope import Envelope
from schemas.errors import Unavailable
from schemas.jsonio import dumps, dumps_numbers, loads
from schemas.results import Result, decision, letter_of, rejection, trace_of
from schemas.tool_call import OfferedTool, Permit, ToolCall, ToolReport

JOURNAL = "tool-calls-1.sqlite"

_TABLE = "CREATE TABLE IF NOT EXISTS calls (call TEXT PRIMARY KEY, trace_id TEXT UNIQUE, arguments TEXT, progress TEXT)"


class LocalCalls:
    def __init__(self, actor: Actor, tenant: str, rules: Sequence[str]) -> None:
        authorize(actor, Permission.HOST, tenant)
        refuse_unknown()
        self._actor, self._tenant = actor, tenant
        self._ports = LocalPorts(rules)
        self._pipeline = InProcess(self._ports)

    def tools(self) -> list[OfferedTool]:
        return offered(self._actor, self._ports, self._tenant)

    def decide(self, request: dict[str, Any]) -> Result:
        return self._run(dumps_numbers(request | {"tenant": self._tenant}))[1]

    def begin(self, call: ToolCall) -> Permit:
        attempt = Attempt(call, self._tenant)
        if earlier := _earlier(attempt):
            return attempt.after(earlier)
        envelope, result = self._run(attempt.value)
        validated, evaluated, trace_id = envelope.validated, envelope.evaluated, result["trace_id"]
        permit = Permit(status="refused", result=result)
        if validated and validated.ruleset and evaluated and not envelope.refusal:
            structure = self._ports.catalog.pinned(validated.ruleset["hash"]).structure
            if allows(validated, evaluated.evaluation):
                facts = facts_read(call, structure, validated, evaluated.evaluation)
                permit = Permit(status="allowed", result=result, facts=facts)
                with _journal() as db:
                    row = (attempt.call, trace_id, attempt.arguments)
                    db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, 'started')", row)
        earlier = _earlier(attempt)
        return attempt.after(earlier) if earlier and earlier.trace_id != trace_id else permit

    def finish(self, trace_id: str, report: ToolReport) -> None:
        with _journal() as db:
            db.execute("UPDATE calls SET progress = ? WHERE trace_id = ?", (report.status, trace_id))

    def _run(self, value: bytes) -> tuple[Envelope, Result]:
        (envelope,) = self._pipeline.envelopes([value])
        assert envelope.identity is not None
        who, now_ms = envelope.identity, time.time_ns() // 1_000_000
        if envelope.refusal:
            return envelope, rejection(who, letter_of(envelope.origin, envelope.refusal), now_ms)
        return envelope, loads(dumps(decision(who, trace_of(envelope), now_ms)))


def _earlier(attempt: Attempt) -> Earlier | None:
    with _journal() as db:
        row = db.execute("SELECT trace_id, arguments, progress FROM calls WHERE call = ?", (attempt.call,)).fetchone()
    return Earlier(*row) if row else None


@contextmanager
def _journal() -> Iterator[sqlite3.Connection]:
    """One transaction, which is on disk when it ends."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / JOURNAL)) as db, db:
            db.execute(_TABLE)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"{folder / JOURNAL} cannot be used: {error}") from None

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
        self._journalled: set[str] = set()
        """The traces whose actions are under way, and in the journal."""

    def tools(self) -> list[OfferedTool]:
        return offered(self._actor, self._ports, self._tenant)

    def decide(self, request: dict[str, Any]) -> Result:
        return self._run(dumps_numbers(request | {"tenant": self._tenant}))[1]

    def begin(self, call: ToolCall) -> Permit:
        attempt = Attempt(call, self._tenant)
        if attempt.may_be_a_retry and (earlier := _earlier(attempt)):
            return attempt.after(earlier)
        envelope, result = self._run(attempt.value)
        validated, evaluated, trace_id = envelope.validated, envelope.evaluated, result["trace_id"]
        is_allowed = not envelope.refusal and validated and evaluated and allows(validated, evaluated.evaluation)
        if attempt.may_be_a_retry:
            if is_allowed:
                with _journal() as db:
                    row = (attempt.call, trace_id, attempt.arguments)
                    db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, 'started')", row)
            if (earlier := _earlier(attempt)) and earlier.trace_id != trace_id:
                return attempt.after(earlier)
        if not (is_allowed and validated and validated.ruleset and evaluated):
            return Permit(status="refused", result=result)
        if attempt.may_be_a_retry:
            self._journalled.add(trace_id)
        structure = self._ports.catalog.pinned(validated.ruleset["hash"]).structure
        return Permit(status="allowed", result=result, facts=facts_read(structure, validated, evaluated.evaluation))

    def finish(self, trace_id: str, report: ToolReport) -> None:
        if trace_id in self._journalled:
            with _journal() as db:
                db.execute("UPDATE calls SET progress = ? WHERE trace_id = ?", (report.status, trace_id))
            self._journalled.discard(trace_id)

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

"""What is stored about dead letters now."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from decisis.operations import actions, reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.dlq.selection import COLUMNS, Chosen, Selection
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import not_erased
from infra.settings import Settings
from schemas.dates import from_epoch_ms
from schemas.envelope import Origin
from schemas.errors import Refused
from schemas.jsonio import dumps
from schemas.strict_json import read_json
from schemas.trace import Action, Duplicate, Letter, Record
from stages.parse.framing import may_be_framed, unframed

MOST_RECEIPTS = 1000
"""In one look-up."""

_STATES = """
WITH
    kind = 'dead_letter' AS failed,
    JSONExtractUInt(body, 'attempt') AS attempt,
    (indexOf(['dead_letter', 'duplicate', 'decision'], toString(kind)), attempt, recorded_ms, seq) AS place,
    if(kind = 'action', JSONExtractString(body, 'action'), '') AS action
SELECT
    receipt,
    argMax(toString(kind), place),
    argMax(trace_id, place),
    argMax(multiIf(
        failed, concat(JSONExtractString(body, 'reason_code'), ': ', JSONExtractString(body, 'message')),
        kind = 'decision', JSONExtractString(body, 'evaluated', 'evaluation', 'outcome'),
        concat('of ', JSONExtractString(body, 'first_receipt'))), place),
    maxIf(attempt, failed),
    uniqExactIf(attempt, failed AND attempt > 0),
    toBool(max(action = 'park')),
    toBool(max(action = 'discard'))
FROM trace_log WHERE receipt IN {receipts:Array(String)}
"""

_LATEST = """
SELECT receipt, argMax(body, (JSONExtractUInt(body, 'attempt'), recorded_ms, seq))
FROM trace_log WHERE kind = 'dead_letter' AND receipt IN {receipts:Array(String)}
"""

_decode_letter = msgspec.json.Decoder(Letter).decode


class State(NamedTuple):
    kind: str
    """The best that the receipt has come to: `decision`, `duplicate` or `dead_letter`."""
    trace_id: str
    detail: str
    last_attempt: int
    failed_replays: int
    parked: bool
    discarded: bool


def states(store: Store, receipts: Collection[str]) -> dict[str, State]:
    """Cheap enough to poll: unlike the view, it reads only these receipts. An erased one has no state."""
    with _by_receipt(store, _STATES, receipts) as (_, rows):
        return {receipt: State(*rest) for receipt, *rest in rows}


def latest(store: Store, receipts: Collection[str]) -> dict[str, Letter]:
    """Each as it was last tried."""
    with _by_receipt(store, _LATEST, receipts) as (_, rows):
        return {receipt: _decode_letter(body) for receipt, body in rows}


def request_in(origin: Origin) -> dict[str, Any] | None:
    """Out of any framing, and with exact numbers. `None` unless the record holds a whole, readable request."""
    try:
        request = (
            None if origin.cut else read_json((unframed(origin) if may_be_framed(origin) else origin).value or b"")
        )
    except Refused:
        return None
    return request if type(request) is dict else None


def _by_receipt(
    store: Store, query: str, receipts: Collection[str]
) -> AbstractContextManager[tuple[list[str], Iterator[Sequence[Any]]]]:
    return store.table(f"{query} AND {not_erased(store.database)} GROUP BY receipt", {"receipts": list(receipts)})


def action_on(letter: Chosen, name: str, actor: Actor, reason: str, **details: Any) -> Action:
    """Its id follows from its content, so that a command that is resumed does not record one deed twice."""
    about = {"trace_id": letter.trace_id, "receipt": letter.receipt, "tenant": letter.tenant, "program": letter.program}
    done = actions.action(name, actor, reason=reason, details=details, **about)
    content = dumps([name, letter.receipt, done.operator, reason, details])
    return msgspec.structs.replace(done, action_id=hashlib.sha256(content).hexdigest()[:32])


@dataclass(frozen=True)
class DeadLetterDetails:
    row: dict[str, Any]
    """From the view `dead_letters`."""
    first: Letter
    last: Letter
    history: list[dict[str, Any]]


def list_letters(actor: Actor, settings: Settings, selection: Selection) -> Iterator[dict[str, Any]]:
    """The latest failure first."""
    authorize(actor, Permission.READ_DEAD_LETTERS, selection.tenant)
    store = Store.writer(settings)
    return store.stream(*selection.query(store, COLUMNS, "ORDER BY last_failed_at DESC, receipt"))


def count_letters(actor: Actor, settings: Settings, selection: Selection, by: Sequence[str]) -> list[dict[str, Any]]:
    authorize(actor, Permission.READ_DEAD_LETTERS, selection.tenant)
    return selection.groups(Store.writer(settings), by)


def show_letter(actor: Actor, settings: Settings, key: str, tenant: str | None) -> DeadLetterDetails:
    authorize(actor, Permission.READ_DEAD_LETTERS, tenant)
    store = Store.writer(settings)
    (receipt,) = Selection(tenant, ids=[key]).receipts(store)
    (row,) = store.rows(f"SELECT {COLUMNS} FROM dead_letters WHERE receipt = {{id:String}}", {"id": receipt})
    records = store.by_receipts([receipt])
    reading.record(settings, actor, "dlq show", [r for r in records if r.kind == "dead_letter"][-1:])
    letters = sorted((_decode_letter(r.body) for r in records if r.kind == "dead_letter"), key=lambda x: x.attempt)
    if row["status"] == "superseded":
        records += store.decisions([row["trace_id"]])
    history = sorted((_event(record, receipt) for record in records), key=lambda event: event["at"])
    return DeadLetterDetails(row, letters[0], letters[-1], history)


def _event(record: Record, receipt: str) -> dict[str, Any]:
    at = from_epoch_ms(record.recorded_ms)
    if record.kind == "action":
        done = msgspec.json.decode(record.body, type=Action)
        return {
            "at": done.at,
            "event": done.action,
            "operator": done.operator,
            "identity": done.identity,
            "reason": done.reason,
        } | done.details
    if record.kind == "dead_letter":
        letter = _decode_letter(record.body)
        cause = {"stage": letter.stage, "reason_code": letter.reason_code, "message": letter.message}
        return {"at": at, "event": "failed", "attempt": letter.attempt} | cause
    if record.kind == "duplicate":
        return {"at": at, "event": "duplicate", "of": msgspec.json.decode(record.body, type=Duplicate).first_receipt}
    if record.receipt != receipt:
        return {"at": at, "event": "superseded", "by": record.receipt}
    return {"at": at, "event": "decided", "trace_id": record.trace_id}

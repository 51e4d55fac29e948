"""Which stored decisions a command is about."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from infra.clickhouse.store import Store
from schemas.errors import UsageError
from schemas.trace import Record

_CONDITIONS = {
    "key": "(trace_id = {key:String} OR request_id = {key:String} OR request_hash = {key:String})",
    "subject": "subject_id = {subject:String}",
    "tenant": "tenant = {tenant:String}",
    "program": "program = {program:String}",
    "outcome": "JSONExtractString(body, 'evaluated', 'evaluation', 'outcome') = {outcome:String}",
    "ruleset": """{ruleset:String} IN (
        JSONExtractString(body, 'validated', 'ruleset', 'hash'),
        JSONExtractString(body, 'validated', 'ruleset', 'version'))""",
    "since": "recorded_ms >= {since:Int64}",
    "until": "recorded_ms < {until:Int64}",
}


@dataclass(frozen=True)
class Selection:
    """A decision must meet every field that is set."""

    key: str | None = None
    """A `trace_id`, a `request_id` or a `request_hash`."""
    subject: str | None = None
    tenant: str | None = None
    program: str | None = None
    outcome: str | None = None
    ruleset: str | None = None
    """A hash or a version."""
    since: str | None = None
    until: str | None = None

    def condition(self) -> tuple[str, dict[str, Any]]:
        """On the columns of `trace_log`, with its parameters."""
        params: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        for name in params.keys() & {"since", "until"}:
            params[name] = epoch_ms(params[name], f"--{name}", end_of_day=name == "until")
        return " AND ".join(["kind = 'decision'", *(_CONDITIONS[name] for name in params)]), params

    def records(self, store: Store) -> Iterator[Record]:
        return store.records(*self.condition())

    def count(self, store: Store) -> int:
        where, params = self.condition()
        return int(store.rows(f"SELECT count() AS n FROM trace_log FINAL WHERE {where}", params)[0]["n"])

    def history(self, store: Store) -> list[Record]:
        """The decisions of one request or one person, the oldest first. Raises `UsageError` if there is none."""
        found = sorted(self.records(store), key=lambda record: (record.recorded_ms, record.chain, record.seq))
        if not found:
            raise UsageError(self.why_none(store))
        if len(tenants := sorted({record.tenant for record in found})) > 1:
            raise UsageError(f"That id is in use in several tenants: {', '.join(tenants)}. Choose one with --tenant.")
        return found

    def why_none(self, store: Store) -> str:
        if self.key is not None:
            where = f"kind IN ('dead_letter', 'decision') AND {_CONDITIONS['key']}"
            records = list(store.records(where, {"key": self.key}))
            if records and all(record.kind == "dead_letter" for record in records):
                return f"{self.key!r} was refused, not decided. See `decisis dlq show {records[0].receipt}`."
        asked = ", ".join(
            f"{'the trace_id, request_id or request_hash' if name == 'key' else name} {value!r}"
            for name, value in vars(self).items()
            if value is not None
        )
        return f"No stored decision has {asked}." if asked else "No decision is stored."


def epoch_ms(text: str, option: str, *, end_of_day: bool = False) -> int:
    """An ISO date or time, in UTC unless it gives an offset. With `end_of_day`, a bare date includes its whole day."""
    try:
        if len(text) <= len("2026-03-10"):
            moment = datetime.combine(date.fromisoformat(text), time()) + timedelta(days=end_of_day)
        else:
            moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise UsageError(f"{option}: {text!r} is not a date or time. Write 2026-03-10 or 2026-03-10T14:30Z.") from None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)

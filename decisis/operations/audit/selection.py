"""Which stored decisions a command is about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from decisis.operations.filters import Filters
from infra.clickhouse.access import masked_databases
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import not_erased, trace_id_sql
from infra.settings import Settings
from schemas.errors import UsageError
from schemas.trace import Record

_CONDITIONS = {
    "key": "(trace_id = {key:String} OR request_id = {key:String} OR request_hash = {key:String})",
    "subject": "subject_id = {subject:String}",
    "outcome": "JSONExtractString(body, 'evaluated', 'evaluation', 'outcome') = {outcome:String}",
    "ruleset": """{ruleset:String} IN (
        JSONExtractString(body, 'validated', 'ruleset', 'hash'),
        JSONExtractString(body, 'validated', 'ruleset', 'version'))""",
}
_OF_STUBS = {
    "key": f"({{key:String}} IN (trace_id, request_hash) OR trace_id = {trace_id_sql('{key:String}')})",
    "subject": "0",
    "outcome": "outcome = {outcome:String}",
    "ruleset": "0",
}
"""A stub does not say whose it was, or by which rules it was decided."""


def trail(settings: Settings) -> Store:
    """The audit trail, through the auditor's login."""
    store = Store.auditor(settings)
    if store.database.startswith(masked_databases("")):
        raise UsageError("This needs whole records, which a restricted login cannot read. It can use `audit sql`.")
    return store


@dataclass(frozen=True)
class Selection(Filters):
    """A decision must meet every field that is set."""

    key: str | None = None
    """A `trace_id`, a `request_id` or a `request_hash`."""
    subject: str | None = None
    outcome: str | None = None
    ruleset: str | None = None
    """A hash or a version."""

    def condition(self) -> tuple[str, dict[str, Any]]:
        """On the columns of `trace_log`, with its parameters."""
        conditions, params = self.sql("recorded_ms", _CONDITIONS)
        return " AND ".join(["kind = 'decision'", *conditions]), params

    def records(self, store: Store) -> Iterator[Record]:
        return store.records(*self.condition())

    def count(self, store: Store) -> int:
        where, params = self.condition()
        query = f"SELECT count() AS n FROM trace_log FINAL WHERE {where} AND {not_erased(store.database)}"
        return int(store.rows(query, params)[0]["n"])

    def count_erased(self, store: Store) -> int:
        conditions, params = self.sql("recorded_ms", _OF_STUBS)
        where = " AND ".join(["kind = 'decision'", *conditions])
        query = f"SELECT count() AS n FROM (SELECT DISTINCT chain, seq FROM stub_log WHERE {where})"
        return int(store.rows(query, params)[0]["n"])

    def history(self, store: Store) -> list[Record]:
        """The decisions of one request or one person, the oldest first. Raises `UsageError` if there is none."""
        if self.key is None and self.subject is None:
            raise UsageError("Give a trace_id, a request_id or a request_hash, or else --subject.")
        found = sorted(self.records(store), key=lambda record: (record.recorded_ms, record.chain, record.seq))
        if not found:
            raise UsageError(self.why_none(store))
        if len(tenants := sorted({record.tenant for record in found})) > 1:
            raise UsageError(f"That id is in use in several tenants: {', '.join(tenants)}. Choose one with --tenant.")
        return found

    def why_none(self, store: Store) -> str:
        """Tenants may use the same id, so it tells nothing of another tenant's records."""
        if self.key is not None:
            if self.count_erased(store):
                return f"The decision {self.key!r} was erased."
            where = f"kind IN ('dead_letter', 'decision') AND {_CONDITIONS['key']}"
            found = store.records(where, {"key": self.key})
            records = [record for record in found if self.tenant in (None, record.tenant)]
            if records and all(record.kind == "dead_letter" for record in records):
                return f"{self.key!r} was refused, not decided. See `decisis dlq show {records[0].receipt}`."
        asked = ", ".join(
            f"{'the trace_id, request_id or request_hash' if name == 'key' else name} {value!r}"
            for name in ("key", "subject", "tenant", "program", "outcome", "ruleset", "since", "until")
            if (value := getattr(self, name)) is not None
        )
        return f"No stored decision has {asked}." if asked else "No decision is stored."

"""Whether the tables and views on a server are still those that the migrations made."""

import re
from collections.abc import Iterator

from infra.clickhouse.client import Client
from infra.clickhouse.migrations import altered_views
from infra.clickhouse.store import StoredRuleset
from schemas.erasure import Stub
from schemas.trace import Record

_COLUMNS = {
    "trace_log": Record.__struct_fields__,
    "stub_log": Stub.__struct_fields__,
    "ruleset_log": StoredRuleset.__struct_fields__,
    "checkpoint_log": ("payload", "key_id", "signature"),
}
_NUMBERS = {
    "trace_log.version": "UInt8",
    "trace_log.seq": "UInt64",
    "trace_log.recorded_ms": "Int64",
    "stub_log.seq": "UInt64",
    "stub_log.recorded_ms": "Int64",
    "stub_log.attempt": "UInt32",
    "stub_log.erased_ms": "Int64",
    "ruleset_log.stored_ms": "Int64",
}
"""Every other column is text."""

_KEYS = {"trace_log": "chain, seq, record_hash", "ruleset_log": "hash, stored_ms, row_hash"}
"""With another key or engine, FINAL could hide rows from the views."""

_ENGINE = re.compile(r"(Replicated|Shared)?ReplacingMergeTree(\('[^'\\]*', '[^'\\]*'\))? ")
"""ClickHouse Cloud substitutes the shared one. The arguments are a path and a replica, and no version column."""


def damage(client: Client) -> Iterator[str]:
    """Each reason why the stored rows cannot be read as they were written, in words."""
    found = client.rows(
        """SELECT table, name, type FROM system.columns
        WHERE database = currentDatabase() AND table IN {tables:Array(String)}""",
        {"tables": list(_COLUMNS)},
    )
    types = {f"{column['table']}.{column['name']}": column["type"] for column in found}
    for table, names in _COLUMNS.items():
        if not any(column["table"] == table for column in found):
            yield f"The table {table} is missing."
            continue
        for name in (f"{table}.{name}" for name in names):
            if types.get(name, "").replace("LowCardinality(String)", "String") != _NUMBERS.get(name, "String"):
                yield f"The column {name} is missing, or has another type."


def alterations(client: Client) -> Iterator[str]:
    """Each way in which a view could show something other than the stored rows, in words."""
    for name in altered_views(client):
        yield f"The view {name} is missing, or is not as this release defines it. `decisis migrate` restores it."

    here, tables = "database = currentDatabase() AND table IN {tables:Array(String)}", {"tables": list(_KEYS)}
    for table in client.rows(f"SELECT name, engine_full, sorting_key FROM system.tables WHERE {here}", tables):
        if not _ENGINE.match(table["engine_full"]) or table["sorting_key"] != _KEYS[table["name"]]:
            yield f"The table {table['name']} has another engine or key."

    for column in client.rows(f"SELECT table, name, default_kind FROM system.columns WHERE {here}", tables):
        if column["name"] not in _COLUMNS[column["table"]]:
            yield f"The column {column['table']}.{column['name']} was added, and no hash covers it."
        elif column["default_kind"]:
            yield f"The column {column['table']}.{column['name']} is computed, not stored."

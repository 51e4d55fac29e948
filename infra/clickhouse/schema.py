"""Whether the tables and views on a server are still those that the migrations made."""

from collections.abc import Iterator

from infra.clickhouse.client import Client
from infra.clickhouse.migrations import altered_views

_KEYS = {"trace_log": "chain, seq, record_hash", "ruleset_log": "hash, stored_ms, row_hash"}
"""With another key or engine, FINAL could hide rows from the views."""


def alterations(client: Client) -> Iterator[str]:
    """Each way in which a view could show something other than the stored records, in words."""
    for name in altered_views(client):
        yield f"The view {name} is missing, or is not as this release defines it. `decisis migrate` restores it."

    here = "database = currentDatabase()"
    tables = {
        row["name"]: row
        for row in client.rows(f"SELECT name, engine_full, sorting_key FROM system.tables WHERE {here}")
    }
    for name, key in _KEYS.items():
        engine = tables.get(name, {}).get("engine_full", "")
        plain = engine.startswith("ReplacingMergeTree ") or (
            engine.startswith("ReplicatedReplacingMergeTree(") and engine.partition(")")[0].endswith("'")
        )
        if not plain or tables[name]["sorting_key"] != key:
            yield f"The table {name} is missing, or has another engine or key."

    columns = client.rows(f"SELECT table, name, default_kind FROM system.columns WHERE {here}")
    for column in columns:
        if column["table"] in _KEYS and column["default_kind"]:
            yield f"The column {column['table']}.{column['name']} is computed, not stored."

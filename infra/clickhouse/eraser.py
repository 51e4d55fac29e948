"""The one login that may delete records. It cannot insert, and so cannot write a stub."""

from collections.abc import Sequence
from typing import Self

from infra.clickhouse.client import Client
from infra.clickhouse.store import in_batches
from infra.settings import Settings, required
from schemas.errors import UsageError

_VARIABLE = "DECISIS_CLICKHOUSE_ERASER_URL"
_TABLES = ("trace_log", "list_entries")
_OURS = f"database = currentDatabase() AND table IN {_TABLES}"


class Eraser(Client):
    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises `UsageError` unless the login can do its work, on the writer's database."""
        eraser = cls(
            required(settings.clickhouse_eraser_url, _VARIABLE).get_secret_value(), settings.clickhouse_ca_file
        )
        writer = Client(required(settings.clickhouse_url, "DECISIS_CLICKHOUSE_URL").get_secret_value())
        if eraser.database != writer.database:
            raise UsageError(f"{_VARIABLE} must name the database {writer.database}, not {eraser.database}.")
        if not all(eraser.is_granted("ALTER DELETE", table) for table in _TABLES):
            raise UsageError(f"The login `{eraser.user}` of {_VARIABLE} may not delete. docs/audit.md has the grants.")
        eraser.is_idle()
        eraser.replaced_parts()
        return eraser

    def delete(self, partition: int, erasure_ids: Sequence[str]) -> None:
        """Starts to rewrite the parts that hold a row with one of these erasures' stubs. The server sees it through."""
        for some in in_batches(erasure_ids):
            # First, since a run that was cut short is resumed only for rows that trace_log still has.
            self.command(
                f"""ALTER TABLE list_entries DELETE IN PARTITION ID '{partition:d}' WHERE (chain, seq) IN (
                    SELECT chain, seq FROM {self.database}.stub_log WHERE erasure_id IN {{keys:Array(String)}})
                SETTINGS allow_nondeterministic_mutations = 1""",
                some,
            )
            self.command(
                f"""ALTER TABLE trace_log DELETE IN PARTITION ID '{partition:d}' WHERE (chain, seq, record_hash) IN (
                    SELECT chain, seq, record_hash FROM {self.database}.stub_log
                    WHERE erasure_id IN {{keys:Array(String)}})
                SETTINGS allow_nondeterministic_mutations = 1""",
                some,
            )

    def is_idle(self) -> bool:
        return not self.rows(f"SELECT 1 FROM system.mutations WHERE {_OURS} AND NOT is_done")

    def replaced_parts(self) -> set[str]:
        """Those that a deletion or a merge has replaced, and that are still on disk. Only `_state` shows them all."""
        return {row["name"] for row in self.rows(f"SELECT name, _state FROM system.parts WHERE {_OURS} AND NOT active")}

    def detached_parts(self) -> int:
        """No deletion reaches these."""
        return len(self.rows(f"SELECT name FROM system.detached_parts WHERE {_OURS}"))

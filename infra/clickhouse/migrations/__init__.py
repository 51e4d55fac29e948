"""Applies the numbered SQL files of this folder, in order, each once.

In a file, `$db`, `$restricted` and `$analysis` are the databases, `$on_cluster` is any `ON CLUSTER` clause,
and `$engine` is the table engine. A statement ends with `;` at the end of a line, and must be safe to repeat, since
a run can be cut short. In a view, `-- text` after `AS name` becomes that column's comment, and each reading of
`trace_log` has the condition `$not_erased`.

A file of tables never changes once it is released. Files named `*_views.sql` hold no data, so they may: all of them
are applied again whenever anything is pending, or a view on the server is not as they define it.
"""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from string import Template

from infra.clickhouse.access import analysis_database, masked_databases, restricted_database
from infra.clickhouse.client import Client, QueryError
from infra.clickhouse.stubs import not_erased
from infra.settings import Settings, required
from schemas.errors import UsageError
from schemas.jsonio import dumps

FOLDER = Path(__file__).parent

_BOOTSTRAP = """
CREATE DATABASE IF NOT EXISTS $db $on_cluster;
CREATE DATABASE IF NOT EXISTS $restricted $on_cluster;
CREATE DATABASE IF NOT EXISTS $analysis $on_cluster;
CREATE TABLE IF NOT EXISTS $db.migrations $on_cluster
(name String, checksum String, applied_at DateTime64(6, 'UTC') DEFAULT now64(6))
ENGINE = $engine ORDER BY (name, applied_at);
"""
_VIEW = re.compile(r"CREATE OR REPLACE VIEW (?P<name>\S+).*?\bAS\n(?P<select>.*)", re.DOTALL)
_COMMENTED = re.compile(r"\bAS (\w+),? +-- (.+)")


@dataclass(frozen=True)
class Migration:
    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.sql.encode()).hexdigest()

    @property
    def is_views(self) -> bool:
        return self.name.endswith("_views.sql")


def migrations() -> list[Migration]:
    return [Migration(path.name, path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.sql"))]


def statements(sql: str, database: str, cluster: str | None = None) -> list[str]:
    """What a file says, for this database."""
    on_cluster = f"ON CLUSTER `{cluster}`" if cluster else ""
    # No shard in the path: every server of the cluster holds every row, so that any one of them can be verified.
    # The cluster's name keeps apart two installations that share a Keeper.
    replicated = f"ReplicatedReplacingMergeTree('/clickhouse/{cluster}/{database}/{{table}}', '{{shard}}-{{replica}}')"
    text = Template(re.sub(r"(?m)^--.*\n", "", sql)).safe_substitute(
        db=database,
        restricted=restricted_database(database),
        analysis=analysis_database(database),
        on_cluster=on_cluster,
        not_erased=not_erased(database),
        engine=replicated if cluster else "ReplacingMergeTree",
    )
    result = []
    for statement in filter(None, map(str.strip, re.split(r"(?m);$", text))):
        result.append(statement)
        if (view := _VIEW.match(statement)) and (comments := dict(_COMMENTED.findall(statement))):
            changes = ", ".join(f"COMMENT COLUMN {name} {_quoted(said)}" for name, said in comments.items())
            result.append(f"ALTER TABLE {view['name']} {on_cluster} {changes}")
    return result


def view_definitions(database: str) -> dict[str, str]:
    """The query of each view, by its name with its database."""
    found = (_VIEW.match(sql) for migration in migrations() for sql in statements(migration.sql, database))
    return {view["name"]: view["select"] for view in found if view}


def altered_views(client: Client, *, restricted: bool = False) -> list[str]:
    """The views that are missing on the server, or are not as the files define them."""
    database = client.database
    wanted = {
        name: sql for name, sql in view_definitions(database).items() if restricted or name.startswith(f"{database}.")
    }
    same = client.rows(
        """SELECT concat(database, '.', name) AS full_name FROM system.tables
        WHERE engine = 'View' AND database IN {databases:Array(String)}
            AND (full_name, formatQueryOrNull(as_select)) IN (
                SELECT arrayJoin(arrayZip({names:Array(String)}, arrayMap(formatQuery, {selects:Array(String)}))))""",
        {
            "databases": [database, *masked_databases(database)],
            "names": list(wanted),
            "selects": list(wanted.values()),
        },
    )
    declared = defaultdict(list)
    for column in client.rows(
        """SELECT concat(database, '.', table) AS view, name, type, default_kind FROM system.columns
        WHERE database IN {databases:Array(String)} ORDER BY position""",
        {"databases": [database, *masked_databases(database)]},
    ):
        declared[column["view"]].append((column["name"], column["type"], column["default_kind"]))

    def keeps_its_columns(view: str) -> bool:
        """A list of columns after a view's name can cast or compute what its query gives."""
        try:
            given = client.rows(f"DESCRIBE ({wanted[view]}\n) SETTINGS print_pretty_type_names = 0")
        except QueryError:  # what it reads has lost a column
            return False
        return declared[view] == [(column["name"], column["type"], "") for column in given]

    altered = wanted.keys() - {row["full_name"] for row in same}
    # One view's query may read another, so the columns are only compared once all the queries are right.
    return sorted(altered or (view for view in wanted if not keeps_its_columns(view)))


def migrate(settings: Settings, dry_run: bool = False) -> list[str]:
    """Bring the database up to date, as the administrator. Returns the names of the files applied, or due."""
    url = required(settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL").get_secret_value()
    admin = Client(url, settings.clickhouse_ca_file, select_database=False)
    due = _due(admin)
    if due and not dry_run:
        for sql in (_BOOTSTRAP, *(migration.sql for migration in due)):
            for statement in statements(sql, admin.database, settings.clickhouse_cluster):
                admin.command(statement)
        admin.insert(f"{admin.database}.migrations", [dumps({"name": m.name, "checksum": m.checksum}) for m in due])
    return [migration.name for migration in due]


def pending(client: Client) -> list[Migration]:
    """The files that the database lacks, or has an earlier form of. Any login that may read it can ask."""
    known = migrations()
    exists = "SELECT 1 FROM system.tables WHERE database = {db:String} AND name = 'migrations'"
    if not client.rows(exists, {"db": client.database}):
        return known
    history = client.rows(f"SELECT name, checksum FROM {client.database}.migrations ORDER BY applied_at")
    applied = {row["name"]: row["checksum"] for row in history}
    if unknown := sorted(applied.keys() - {migration.name for migration in known}):
        raise UsageError(f"The database has {unknown[0]}, from a later release of Decisis. Upgrade this one.")
    lacking = [migration for migration in known if applied.get(migration.name) != migration.checksum]
    if changed := [m.name for m in lacking if m.name in applied and not m.is_views]:
        raise UsageError(
            f"{changed[0]} has changed since it was applied. Restore it, and put the change in a new file."
        )
    return lacking


def synced_tables() -> list[str]:
    """Those whose inserts must wait for the disk."""
    made = (sql for each in migrations() if not each.is_views for sql in statements(each.sql, "db"))
    return [name for sql in made if "fsync_after_insert = 1" in sql for name in re.findall(r"EXISTS db\.(\w+)", sql)]


def _due(admin: Client) -> list[Migration]:
    """Tables first, then the views."""
    lacking = pending(admin)
    if not (lacking or altered_views(admin, restricted=True)):
        return []
    return [each for each in lacking if not each.is_views] + [each for each in migrations() if each.is_views]


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

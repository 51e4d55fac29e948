"""ClickHouse: its version, what each login may do, and the tables."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from decisis.operations.doctor.findings import (
    ANSWER_SECONDS,
    Finding,
    attempt,
    clock,
    ok,
    or_else,
    problem,
    release,
    unchecked,
    warning,
)
from infra.clickhouse import migrations, schema
from infra.clickhouse.access import ADMIN, AUDITOR, ERASER, GRANTS, WRITER, grants_of, masked_databases
from infra.clickhouse.client import Client
from infra.settings import Settings, required, revealed, variable
from schemas.errors import UsageError

_OLDEST = (26, 11)
_SETTING_OF = {
    WRITER: "clickhouse_url",
    AUDITOR: "clickhouse_auditor_url",
    ERASER: "clickhouse_eraser_url",
    ADMIN: "clickhouse_admin_url",
}
_GRANT = re.compile(r"GRANT (?P<privileges>.+) ON (?P<scope>\S+) TO ")
_LOGINS = "See docs/audit.md#logins."


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    logins = {kind: url for kind, name in _SETTING_OF.items() if (url := revealed(getattr(settings, name)))}
    required(settings.clickhouse_url, "DECISIS_CLICKHOUSE_URL")
    if role == "installer":
        required(settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL")
    database, reader, is_first = "", None, True
    for kind, url in logins.items():
        try:
            login = _client(url, settings, select_database=False)
            version = login.rows("SELECT version() AS version")[0]["version"]
        except UsageError as error:
            yield problem(f"{kind} login", str(error), f"Correct {variable(_SETTING_OF[kind])}. {_LOGINS}")
            continue
        if is_first:
            if release(version) < _OLDEST:
                yield problem("version", f"ClickHouse {version} is too old.", "Upgrade it to 26.11 or later.")
                return
            yield ok("version", f"ClickHouse {version}.")
            yield _clock(login)
            database, is_first = re.sub("^(restricted|analysis)_", "", login.database), False
        is_shared = [urlsplit(each).username for each in logins.values()].count(urlsplit(url).username) > 1
        faults = list(_login_faults(kind, login, database, is_shared))
        fine = f"`{login.user}` has the grants that it needs{'' if kind == ADMIN else ', and no more'}."
        yield from faults or [ok(f"{kind} login", fine)]
        if reader is None and login.database == database and login.is_granted("SELECT", "*"):
            reader = url
    if reader is None:
        yield unchecked("migrations", "No login can read the tables.", "Mend the writer's login, and look again.")
    else:
        yield from _tables(reader, settings)


def _client(url: str, settings: Settings, *, select_database: bool = True) -> Client:
    client = Client(url, settings.clickhouse_ca_file, select_database=select_database)
    client.read_seconds = 2 * ANSWER_SECONDS
    return client


def _clock(login: Client) -> Finding:
    return clock(lambda: login.rows("SELECT now64(3) AS now")[0]["now"].timestamp())


def _login_faults(kind: str, login: Client, database: str, is_shared: bool) -> Iterator[Finding]:
    """`is_shared` says that another setting has the same login, whose work a change of its grants would upset."""
    check, user, name = f"{kind} login", login.user, variable(_SETTING_OF[kind])
    is_masked = kind == AUDITOR and login.database in masked_databases(database)
    if login.database != database and not is_masked:
        yield problem(
            check, f"It names the database {login.database}, not {database}.", f"End {name} with /{database}."
        )
        return

    def mend(revoked: Iterable[str], granted: Iterable[str]) -> str:
        if is_shared:
            return f"Give {name} a login of its own. {_LOGINS}"
        statements = [*(f"REVOKE {each} FROM {user};" for each in revoked)]
        statements += (f"GRANT {each} TO {user};" for each in granted)
        return f"As the administrator, run `{' '.join(statements)}` If a role or a file gives the grants, change that."

    needed = grants_of(kind, login.database)
    if missing := [grant for grant in needed if not login.holds(grant)]:
        yield problem(check, f"`{user}` lacks {'; '.join(missing)}.", mend((), missing))
    if kind == ADMIN:
        return
    allowed = {privilege for privileges in GRANTS[kind].values() for privilege in privileges.split(", ")}
    if excess := list(_excess(login, database, set() if is_masked else allowed)):
        # Revoking ALL, or ALTER, also takes away what it needs.
        yield problem(check, f"`{user}` has more than the {kind} may: {'; '.join(excess)}.", mend(excess, needed))
    if kind == AUDITOR and not _is_limited(login):
        found = f"`{user}` has no firm limit on memory and time, so one query can starve the recorder."
        yield warning(check, found, f"Limit max_memory_usage and max_execution_time, with constraints. {_LOGINS}")


def _excess(login: Client, database: str, allowed: set[str]) -> Iterator[str]:
    """What it holds besides, by itself or by a role, on the records' database or on the server as a whole."""
    for row in login.rows("SHOW GRANTS FINAL"):
        if grant := _GRANT.match(*row.values()):
            place, is_database, _ = grant["scope"].replace("`", "").partition(".")
            held = re.sub(r"\(.*?\)", "", grant["privileges"]).split(", ")
            extra = [each for each in held if each not in allowed and not each.startswith("SHOW")]
            # With no dot, it is a source such as URL, every one of a kind, or a stray effect of ALL on a database.
            if extra and (fnmatchcase(database, place) if is_database else place == "*" or place.isupper()):
                yield f"{', '.join(extra)} ON {grant['scope']}"


def _is_limited(login: Client) -> bool:
    limits = login.rows(
        """SELECT value != '0' AND (readonly OR (max IS NOT NULL AND ifNull(min, '0') != '0')) AS firm
        FROM system.settings WHERE name IN ('max_memory_usage', 'max_execution_time')"""
    )
    return all(limit["firm"] for limit in limits)


def _tables(url: str, settings: Settings) -> Iterator[Finding]:
    def applied() -> str:
        if due := migrations.pending(_client(url, settings, select_database=False)):
            raise UsageError(f"Not applied: {due[0].name}" + f", and {len(due) - 1} more" * (len(due) > 1) + ".")
        return "All are applied."

    yield (found := attempt("migrations", applied, "Run `decisis migrate`, of the latest release that is in use."))
    if found.level != "ok":
        return
    client = _client(url, settings)
    mend = "Find out who changed it, and run `decisis audit verify`. `decisis migrate` restores a view, and no table."
    faults = list(schema.damage(client)) or schema.alterations(client)
    yield from or_else((problem("tables", each, mend) for each in faults), ok("tables", "They are as they were made."))
    yield from or_else(_durability(client, settings), ok("durability", "An insert is on disk when it is confirmed."))


def _durability(client: Client, settings: Settings) -> Iterator[Finding]:
    synced = "SETTING fsync_after_insert = 1, fsync_part_directory = 1"
    tables = client.rows(
        """SELECT name, engine_full FROM system.tables
        WHERE database = currentDatabase() AND name IN {names:Array(String)} ORDER BY name""",
        {"names": migrations.synced_tables()},
    )
    for name, engine in (table.values() for table in tables):
        change = f"As the administrator, run `ALTER TABLE {client.database}.{name}"
        # Cloud's engine writes to an object store, and has nothing to sync.
        if not engine.startswith("Shared") and len(re.findall(r"fsync_(after_insert|part_directory) = 1", engine)) < 2:
            found = f"{name} does not wait for the disk, so a power cut can lose confirmed rows."
            yield problem("durability", found, f"{change} MODIFY {synced}`.")
        if " TTL " in engine and not re.search(r" TO (DISK|VOLUME) | RECOMPRESS ", engine):
            found = f"{name} has a TTL, and `audit verify` takes each row that it removes for a deletion."
            yield problem("durability", found, f"{change} REMOVE TTL`, and use `decisis expire`.")
        if name == "trace_log" and engine.startswith("Replicated") and not settings.clickhouse_cluster:
            found = "The tables are replicated, but an insert waits for only one replica."
            yield problem("durability", found, "Set DECISIS_CLICKHOUSE_CLUSTER for every worker and command.")
        if name == "trace_log" and engine.startswith("Replacing") and settings.clickhouse_cluster:
            found = "DECISIS_CLICKHOUSE_CLUSTER is set, but the tables were made without it, and have no replicas."
            yield problem("durability", found, "Unset it, or restore a backup into a new database on the cluster.")

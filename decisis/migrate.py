"""Bringing the configured servers up to this release: topics, tables, grants and the shipped rule packs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from decisis.packs import Packs
from decisis.rollout.desk import Desk
from infra.clickhouse import migrations
from infra.clickhouse.client import Client, QueryError
from infra.kafka.topics import Topics
from infra.settings import Settings, required
from schemas.errors import UsageError


def migrate(settings: Settings, *, rules: Iterable[Path | str] = (), dry_run: bool = False) -> list[str]:
    """Safe to repeat. Returns what it changed, or would change, a line each."""
    packs, topics = Packs(rules), Topics(settings)
    admin = _login(settings, settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL")
    _check_writer(_login(settings, settings.clickhouse_url, "DECISIS_CLICKHOUSE_URL"), admin.database)
    if {topics.name("docket"), topics.name("control")} & {*topics.create(dry_run=True)} and _has_records(admin):
        raise UsageError(
            "ClickHouse holds records, but Kafka's docket or control topic is gone. Empty ones would let requests be "
            "decided again, and by other rules: restore them with `decisis restore` (docs/runbook.md). A new "
            "DECISIS_NAMESPACE needs a database of its own in the ClickHouse URLs."
        )
    created = topics.create(dry_run=dry_run)
    changes = [f"create topic {name}" for name in created]
    changes += [f"apply migration {name}" for name in migrations.migrate(settings, dry_run=dry_run)]
    if not (dry_run and created):
        topics.check()
        topics.check_sizes()
    unannounced = dry_run and topics.name("control") in created
    with Desk(settings) as desk:
        for program in packs.values():
            name, version = program.ref["name"], program.ref["version"]
            if unannounced or not desk.is_published(program.ref):
                waits = not unannounced and name in desk.state.published
                advice = f", which waits for `decisis rollout start {name} {version}`" if waits else ""
                changes.append(f"publish {name} {version}{advice}")
                if not dry_run:
                    desk.publish(program, "decisis migrate")
    return changes


def _login(settings: Settings, url: SecretStr | None, variable: str) -> Client:
    return Client(required(url, variable).get_secret_value(), settings.clickhouse_ca_file, select_database=False)


def _check_writer(writer: Client, database: str) -> None:
    if writer.database != database:
        raise UsageError(
            f"DECISIS_CLICKHOUSE_URL and DECISIS_CLICKHOUSE_ADMIN_URL must name the same database, not "
            f"{writer.database} and {database}."
        )
    with suppress(QueryError):  # an older server has no CHECK GRANT
        if not writer.is_granted("SELECT, INSERT"):
            raise UsageError(
                f"The ClickHouse login `{writer.user}` may not read and write the database {database}. The logins of "
                "`decisis up` and of the compose file cover names that begin with `decisis`; for other servers, "
                "docs/audit.md has the grants."
            )


def _has_records(admin: Client) -> bool:
    query = "SELECT 1 FROM system.tables WHERE database = {db:String} AND name = 'trace_log' AND total_rows > 0"
    return bool(admin.rows(query, {"db": admin.database}))

"""Bringing the configured servers up to this release: topics, tables, grants and the shipped rule packs."""

from collections.abc import Iterable
from pathlib import Path

from decisis.packs import Packs
from decisis.rollout.desk import Desk
from infra.clickhouse import migrations
from infra.clickhouse.client import Client
from infra.kafka.topics import Topics
from infra.settings import Settings, required
from schemas.errors import UsageError


def migrate(settings: Settings, *, rules: Iterable[Path | str] = (), dry_run: bool = False) -> list[str]:
    """Safe to repeat. Returns what it changed, or would change, a line each."""
    packs, topics = Packs(rules), Topics(settings)
    if {topics.name("docket"), topics.name("control")} & {*topics.create(dry_run=True)} and _has_records(settings):
        raise UsageError(
            "ClickHouse holds records, but Kafka's docket or control topic is gone. Empty ones would let requests be "
            "decided again, and by other rules: restore them with `decisis restore` (docs/runbook.md)."
        )
    created = topics.create(dry_run=dry_run)
    changes = [f"create topic {name}" for name in created]
    changes += [f"apply migration {name}" for name in migrations.migrate(settings, dry_run=dry_run)]
    if not (dry_run and created):
        topics.check()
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


def _has_records(settings: Settings) -> bool:
    url = required(settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL").get_secret_value()
    admin = Client(url, settings.clickhouse_ca_file, select_database=False)
    query = "SELECT 1 FROM system.tables WHERE database = {db:String} AND name = 'trace_log' AND total_rows > 0"
    return bool(admin.rows(query, {"db": admin.database}))

"""Bringing the configured servers up to this release: topics, tables, grants and the shipped rule packs."""

from collections.abc import Iterable
from pathlib import Path

from decisis.packs import Packs
from decisis.rollout.desk import Desk
from infra.clickhouse import migrations
from infra.kafka.topics import Topics
from infra.settings import Settings


def migrate(settings: Settings, *, rules: Iterable[Path | str] = (), dry_run: bool = False) -> list[str]:
    """Safe to repeat. Returns what it changed, or would change, a line each."""
    packs, topics = Packs(rules), Topics(settings)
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

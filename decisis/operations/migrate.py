"""Bringing the configured servers up to this release: topics, tables, grants and the shipped rule packs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.rollout import shipped
from decisis.operations.rollout.gate import NO_CASES, Passed, admit_with_shipped
from decisis.operations.rollout.service import Overtaken, RolloutService
from decisis.runtime.rollout_state import State
from infra.clickhouse import migrations
from infra.clickhouse.client import Client, QueryError
from infra.kafka.creation import create_topics
from infra.kafka.topics import Topics
from infra.kafka.versions import version_warnings
from infra.local.software import Say, quiet
from infra.settings import Secret, Settings, required
from schemas.errors import UsageError

_REASON = "decisis migrate"


def migrate(
    actor: Actor, settings: Settings, *, rules: Iterable[Path | str] = (), dry_run: bool = False, say: Say = quiet
) -> list[str]:
    """Safe to repeat. Returns what it changed, or would change, a line each."""
    return migrate_with(actor, settings, admit_with_shipped(rules), dry_run=dry_run, say=say)


def migrate_with(
    actor: Actor, settings: Settings, packs: Iterable[Passed], *, dry_run: bool = False, say: Say = quiet
) -> list[str]:
    """For a caller that tests the packs before it starts the servers."""
    authorize(actor, Permission.HOST)
    topics = Topics(settings)
    admin = _login(settings, settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL")
    _check_writer(_login(settings, settings.clickhouse_url, "DECISIS_CLICKHOUSE_URL"), admin.database)
    missing = set(create_topics(settings, dry_run=True))
    if missing & {topics.name("docket"), topics.name("control")} and _has_records(admin):
        raise UsageError(
            "ClickHouse holds records, but Kafka's docket or control topic is gone. Empty ones would let requests be "
            "decided again, and by other rules: restore them with `decisis restore` (docs/runbook.md). A new "
            "DECISIS_NAMESPACE needs a database of its own in the ClickHouse URLs."
        )
    created = create_topics(settings, dry_run=dry_run)
    changes = [f"create topic {name}" for name in created]
    changes += [f"apply migration {name}" for name in migrations.migrate(settings, dry_run=dry_run)]
    if not (dry_run and created):
        topics.check()
        topics.check_sizes()
        for warning in version_warnings(topics):
            say(f"warning: {warning}")
    with RolloutService(actor, settings) as service:
        state = State() if dry_run and topics.name("control") in created else service.state
        for passed in packs:
            changes += _bring_in(service, state, passed, dry_run, say)
    return changes


def _bring_in(service: RolloutService, state: State, passed: Passed, dry_run: bool, say: Say) -> Iterator[str]:
    ref = passed.program.ref
    name, version = ref["name"], ref["version"]
    known = state.published.get(name, {}).get(version)
    if known and known != ref and passed.shipped:
        say(f"The shipped {name} {version} is left out, since that version is already published with other content.")
        return
    replaced = shipped.replaced_by(ref, state) if passed.shipped else None
    if known != ref:
        if not dry_run:
            service.publish(passed, _REASON)
        elif known:
            service.is_published(ref)  # refuses other content, as the real run would
        if not (passed.shipped or passed.cases):
            say(f"{name} {version}: {NO_CASES}")
        waits = name in state.published and not replaced
        yield f"publish {name} {version}" + f", which waits for `decisis rollout start {name} {version}`" * waits
    if replaced:
        if not dry_run:
            try:
                service.upgrade(replaced, ref, _REASON)
            except Overtaken:  # by an operator or another `migrate`, whose step stands
                return
            say(f"{name} {version} now answers. To go back: `decisis rollout rollback {name} --all-tenants`.")
        apart = state.tenants(name)
        but = f", except for tenants with rollouts of their own: {', '.join(apart)}" if apart else ""
        yield f"upgrade {name} from {replaced['version']} to {version}{but}"


def _login(settings: Settings, url: Secret | None, variable: str) -> Client:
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

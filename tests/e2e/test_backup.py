"""The runbook's backup and restore, on the real services. The tests share one namespace, and the last spoils it."""

import json
import shutil
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from decisis.cli.main import build
from decisis.operations.access import local_actor
from decisis.operations.audit.checkpoints import sign_and_store
from decisis.operations.backup.restore import restore
from decisis.operations.backup.take import control_records, take
from decisis.operations.migrate import migrate
from infra.clickhouse.client import Client
from infra.kafka import client
from infra.kafka.docket import HEAD_KEY, heads
from infra.kafka.reader import Reader
from infra.kafka.topics import NAMES, Topics
from infra.redis.client import connect
from schemas.errors import Unavailable, UsageError
from schemas.jsonio import dumps
from tests.support import checks
from tests.support.pipeline import Pipeline, age_out, application, eventually, workers
from tests.support.services import environment_of, fresh_settings

WORKERS = ["fused", "segment", "recorder"]


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    """Backed up while it ran, with more decided afterwards. Its workers are stopped."""
    folder = tmp_path_factory.mktemp("backup")
    with fresh_settings(services, folder / "home") as settings, pytest.MonkeyPatch.context() as patch:
        for name, value in environment_of(settings).items():
            patch.setenv(name, value)
        migrate(local_actor(), settings)
        pipeline = Pipeline(settings)
        with workers(settings, WORKERS):
            mistyped = application("letter", household_size="three")
            pipeline.decide([*(application(f"before-{n}") for n in range(8)), application("before-0"), mistyped])
            sign_and_store(settings)
            where = ("snap-ny", "--tenant", "erie")  # a version in full, which is withdrawn after the backup
            decisis("rollout", "start", *where, "--legacy")
            decisis("rollout", "promote", *where, "--full", "--force")
            decisis("backup", folder / "saved")
            decisis("rollout", "rollback", *where)
            with pytest.raises(UsageError, match="Stop the workers"):
                restore(local_actor(), settings, folder / "saved")
            pipeline.decide(application(f"after-{n}") for n in range(8))
            eventually(lambda: pipeline.sql("SELECT 1 FROM operator_actions WHERE action = 'rollback'"))
            sign_and_store(settings, patience=60)
        yield SimpleNamespace(settings=settings, pipeline=pipeline, saved=folder / "saved")


def decisis(*arguments, code=0):
    """Only while no worker has anything to log, since that would land in the output."""
    done = CliRunner().invoke(build([arguments[0]]), [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout)


def lose_clickhouse(settings):
    admin = Client(settings.clickhouse_admin_url.get_secret_value(), settings.clickhouse_ca_file, select_database=False)
    for database in (f"restricted_{settings.namespace}", settings.namespace):
        admin.command(f"DROP DATABASE {database} SYNC")


def lose_topics(settings, names):
    topics = Topics(settings)
    doomed = {topics.name(name) for name in names}
    for deleted in topics.admin.delete_topics(list(doomed)).values():
        deleted.result()
    eventually(lambda: not doomed & topics.admin.list_topics(timeout=10).topics.keys())


def everything(system):
    with Reader(system.settings) as reader:
        docket = {(m.partition(), m.key()): m.value() for m in reader.read("docket") if not m.key().endswith(b":any")}
        control = control_records(reader)
    return docket, control, system.pipeline.sql("SELECT DISTINCT * FROM trace_log ORDER BY chain, seq")


@pytest.mark.slow
def test_a_lost_clickhouse_comes_back_with_what_was_decided_since_the_backup(system):
    before = everything(system)
    lose_clickhouse(system.settings)
    done = decisis("restore", system.saved)
    assert (done["records"], done["docket_entries"], done["control_events"]) == (len(before[2]), 0, 0)
    assert everything(system) == before
    assert decisis("audit", "verify")["records"] == len(before[2])
    account = decisis("reconcile")
    assert [account[name] for name in ("intake", "decisions", "duplicates", "dead_letters")] == [18, 16, 1, 1]


@pytest.mark.slow
def test_a_lost_docket_and_control_log_come_back_exactly_and_migrate_will_not_make_empty_ones(system):
    before = everything(system)
    lose_topics(system.settings, ["docket", "control"])
    with pytest.raises(UsageError, match="decisis restore"):
        migrate(local_actor(), system.settings)
    assert (
        decisis("restore", system.saved)["docket_entries"] == len(before[0]) - 2 + 1
    )  # no heads; the duplicate has two
    assert decisis("restore", system.saved)["docket_entries"] == 0
    assert decisis("rollout", "status", "snap-ny")["rollouts"][0]["phase"] == "rolled_back"
    assert everything(system) == before


@pytest.mark.slow
def test_what_neither_the_backup_nor_kafka_has_is_reported(system, tmp_path):
    settings, pack = system.settings, checks.write_pack(tmp_path / "checks")
    take(local_actor(), settings, tmp_path / "later")
    migrate(local_actor(), settings, rules=[pack])
    lose_clickhouse(settings)
    age_out(settings, "traces")
    done = decisis("restore", system.saved, code=1)
    assert (done["missing_records"], len(done["missing_rulesets"])) == (9, 1)
    with pytest.raises(Unavailable, match="yet to store 9 records"):
        take(local_actor(), settings, tmp_path / "hollow", timeout=0)
    with pytest.raises(UsageError, match="not a finished backup"):
        restore(local_actor(), settings, tmp_path / "hollow")
    decisis("rules", "publish", pack)
    decisis("restore", tmp_path / "later")


def test_after_every_server_is_lost_the_backup_alone_keeps_the_promises(system, monkeypatch):
    settings, pipeline = system.settings, system.pipeline
    lose_clickhouse(settings)
    lose_topics(settings, NAMES)
    with connect(settings) as redis:
        redis.delete(*redis.scan_iter(f"{settings.namespace}:1:*", 5000))
    monkeypatch.setenv("DECISIS_PARTITIONS", "3")  # the backup's count must win
    restored = decisis("restore", system.saved)["records"]
    assert migrate(local_actor(), settings) == []

    with workers(settings, WORKERS):
        again = [application(f"before-{n}") for n in range(8)]
        results = pipeline.decide([*again, application("before-1", household_size=4), application("new")])
        sign_and_store(settings, patience=60)
    assert [result.get("reason_code") for result in results] == [None] * 8 + ["REQUEST_ID_CONFLICT", None]
    assert [decision["request_id"] for decision in pipeline.read("decisions")] == ["new"]
    verified = decisis("audit", "verify", "--strict")
    assert (verified["records"], verified["chains"]) == (restored + 10, 2)
    account = decisis("reconcile")
    assert [account[name] for name in ("intake", "decisions", "duplicates", "dead_letters")] == [10, 1, 8, 1]
    assert decisis("audit", "reproduce")["compared"] == 9
    assert decisis("dlq", "replay", "letter", "--dry-run")["counts"] == {"would_replay": 1}


def test_a_backup_that_is_damaged_or_of_another_system_is_refused(system, tmp_path):
    def changed(name, change):
        copy = shutil.copytree(system.saved, tmp_path / "copy", dirs_exist_ok=True)
        (copy / name).write_bytes(change((copy / name).read_bytes()))
        return copy

    chain = json.loads((system.saved / "manifest.json").read_bytes())["chains"][0].encode()
    for name, change, complaint in (
        ("trace_log.jsonl.gz", lambda raw: raw[:-9], "missing or damaged"),
        ("manifest.json", lambda raw: raw.replace(b"backup/1", b"backup/2"), "later release"),
        ("manifest.json", lambda raw: raw.replace(system.settings.namespace.encode(), b"staging"), "of 'staging'"),
        ("manifest.json", lambda raw: raw.replace(chain, b"0" * 32 + b":0"), "not all of one system"),
    ):
        with pytest.raises(UsageError, match=complaint):
            restore(local_actor(), system.settings, changed(name, change))
    with pytest.raises(UsageError, match="exists"):
        take(local_actor(), system.settings, system.saved)
    assert system.saved.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_a_kafka_that_is_behind_clickhouse_or_was_started_anew_is_refused(system):
    settings = system.settings
    topics, head = Topics(settings), replace(heads(settings)[0], seq=0)
    earlier = client.Output(topics.name("docket"), HEAD_KEY, dumps(head), partition=int(head.chain[-1]))
    client.deliver_all(client.producer(settings), [earlier])
    with pytest.raises(UsageError, match="Kafka is older than ClickHouse"):
        restore(local_actor(), settings, system.saved)
    age_out(settings, "control")
    client.deliver_all(client.producer(settings), [client.Output(topics.name("control"), b"publish", b"{}")])
    with pytest.raises(UsageError, match="another history"):
        restore(local_actor(), settings, system.saved)

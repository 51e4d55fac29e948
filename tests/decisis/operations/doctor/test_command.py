"""The whole command on the real servers, and Kafka's findings. tests/e2e/test_secured_kafka.py has those of access."""

import json
import re
import socket
import sys
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from confluent_kafka.cimpl import NewPartitions

from decisis.cli.main import main
from decisis.operations import submit
from decisis.operations.access import local_actor
from decisis.operations.audit.checkpoints import sign_and_store
from decisis.operations.doctor import clickhouse, kafka, keys, rules, schema_registry
from decisis.operations.doctor.examination import examine
from decisis.operations.migrate import migrate_with
from infra.clickhouse.client import Client
from infra.kafka.creation import create_topics
from infra.kafka.topics import Topics
from infra.settings import Settings, revealed
from tests.support.doctor import commands, faults
from tests.support.framings import RegistryServer
from tests.support.pipeline import _shipped, eventually
from tests.support.services import fresh_settings


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    """Migrated, with one pack. `before` has what was found on the empty servers."""
    with fresh_settings(services, tmp_path_factory.mktemp("doctor"), partitions=1) as settings:
        before = examine(local_actor(), settings)
        made = [name for name in Topics(settings).cluster().topics if name.startswith(settings.namespace)]
        create_topics(settings)
        no_rules = faults(rules.findings, settings)
        migrate_with(local_actor(), settings, [p for p in _shipped() if p.program.ref["name"] == "airline"])
        yield SimpleNamespace(settings=settings, topics=Topics(settings), before=before, made=made, no_rules=no_rules)


@pytest.fixture
def doctor(site, monkeypatch, capsys):
    def run(*arguments, **changes):
        for name, value in site.settings.replace(clickhouse_admin_url=None, **changes).variables().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, "argv", ["decisis", "doctor", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def alter(site, name, setting):
    key, value = setting.split("=")
    entry = ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", name, incremental_configs=[entry])
    site.topics.admin.incremental_alter_configs([resource])[resource].result()
    topic = name.partition(".")[2]
    eventually(lambda: site.topics.configs([topic])[topic][key] == value)


def test_on_empty_servers_it_says_to_migrate_and_makes_nothing(site):
    problems = {(row.part, row.check): commands(row.mend) for row in site.before.findings if row.level == "problem"}
    assert problems == {("kafka", "topics"): ["decisis migrate"], ("clickhouse", "migrations"): ["decisis migrate"]}
    assert (site.before.ok, site.made) == (False, [])
    assert "No rule set is published" in site.no_rules["published"]


def test_after_migrate_nothing_must_be_mended_and_no_administrator_is_needed(site, doctor):
    code, out = doctor("--json")
    report = json.loads(out)
    assert (code, report["ok"]) == (0, True)
    passed = {(row["part"], row["check"]) for row in report["findings"] if row["level"] == "ok"}
    assert {part for part, _ in passed} == {"kafka", "redis", "clickhouse", "files", "trail", "rules"}
    assert {("kafka", "version"), ("kafka", "access"), ("redis", "clock"), ("clickhouse", "clock")} <= passed
    assert not (site.settings.home / "keys").exists()
    for url in (site.settings.redis_url, site.settings.clickhouse_url, site.settings.clickhouse_auditor_url):
        assert re.search(r":(\w+)@", revealed(url))[1] not in out


def test_servers_that_never_answer_are_named_and_the_rest_is_still_checked(doctor, monkeypatch):
    monkeypatch.setattr(kafka, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr("infra.clickhouse.client._ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        code, out = doctor(kafka=address, clickhouse_url=f"http://writer:s3cret@{address}/decisis")
    assert code == 1 and "2 problems must be mended" in out and "s3cret" not in out
    for line in (
        "kafka +answer +problem",
        "clickhouse +answer +problem",
        "redis +eviction +ok",
        "rules +all +unchecked",
    ):
        assert re.search(line, out)


def test_an_unknown_role_is_refused_with_the_known_ones(doctor):
    code, out = doctor("--role", "prase")
    assert code == 2 and "parse" in out


def test_every_wrong_topic_setting_is_found_at_once_and_its_advice_mends_it(site):
    wrong = {
        "intake": "message.timestamp.type=CreateTime",
        "docket": "cleanup.policy=delete",
        "control": "retention.ms=1000000",
        "decisions": "max.message.bytes=100000",
        "parsed": "cleanup.policy=compact",
        "traces": "retention.ms=3600000",
        "dlq": "retention.ms=-1",
        "guarded": "retention.bytes=1000000",
    }
    for topic, setting in wrong.items():
        alter(site, site.topics.name(topic), setting)
    levels = {}
    for found in kafka.findings(site.settings, None):
        for name, setting in re.findall(r"--topic (\S+) --add-config (\S+)`", found.mend):
            levels[name.partition(".")[2]] = found.level
            alter(site, name, setting)
    assert levels == dict.fromkeys(wrong, "problem") | {"dlq": "warning", "guarded": "warning"}
    assert {each.level for each in kafka.findings(site.settings, None) if each.check in ("topics", "retention")} == {
        "ok"
    }


def test_too_few_replicas_are_a_problem_and_a_login_that_may_do_anything_is_a_warning(site):
    assert "Too few replicas" in faults(kafka.findings, site.settings.replace(replication=9))["replicas"]
    assert "more than parse needs" in faults(kafka.findings, site.settings, "parse", "warning")["access"]


def test_a_brokers_clock_is_known_by_its_last_stamp(site, monkeypatch):
    submit.send(site.settings, [b"{}"])
    stamp = site.topics.newest_stamp("intake") / 1000
    assert abs(stamp - time.time()) < 600
    for ours, level in ((-90, "problem"), (1, "ok"), (90, "unchecked")):
        monkeypatch.setattr(kafka, "time", SimpleNamespace(time=lambda ours=ours: stamp + ours))
        assert kafka._clock(site.topics).level == level


def test_a_rule_set_that_runs_out_is_a_warning(site, monkeypatch):
    ending = SimpleNamespace(name="snap", version="1", last_day="2030-09-30", timezone="UTC")
    monkeypatch.setattr(rules, "answering", lambda _: [ending])
    for month, said in ((9, "runs out on"), (10, "ran out on")):
        today = datetime(2030, month, 1, tzinfo=UTC)
        monkeypatch.setattr(rules, "datetime", SimpleNamespace(now=lambda _, today=today: today))
        assert said in faults(rules.findings, site.settings, level="warning")["last day"]


def test_a_registry_is_asked_with_its_login(site, monkeypatch):
    assert list(schema_registry.findings(site.settings, None)) == []
    with RegistryServer() as registry:
        for name, value in registry.variables.items():
            monkeypatch.setenv(name, value)
        assert [each.level for each in schema_registry.findings(site.settings, "parse")] == ["ok"]
        monkeypatch.setenv("DECISIS_SCHEMA_REGISTRY_PASSWORD", "s3cret")
        found = faults(schema_registry.findings, site.settings)["answer"]
    assert "HTTP 401" in found and "s3cret" not in found


def test_changed_tables_are_problems_and_the_advice_makes_them_durable_again(site):
    admin = Client(revealed(site.settings.clickhouse_admin_url))
    admin.command("ALTER TABLE trace_log MODIFY SETTING fsync_after_insert = 0")
    admin.command("ALTER TABLE stub_log MODIFY TTL toDateTime(intDiv(recorded_ms, 1000)) + INTERVAL 1 YEAR")
    admin.command("RENAME TABLE comparisons TO aside")
    only_writer = Settings(clickhouse_url=site.settings.clickhouse_url)
    found = faults(clickhouse.findings, only_writer.replace(clickhouse_cluster="main"))
    assert "comparisons is missing" in found["tables"] and "have no replicas" in found["durability"]
    for statement in (*commands(found["durability"]), "RENAME TABLE aside TO comparisons"):
        admin.command(statement)
    assert found["durability"].count("ALTER TABLE") == 2 and faults(clickhouse.findings, only_writer) == {}


def test_the_keys_must_be_those_that_signed_the_last_checkpoint(site, tmp_path):
    sign_and_store(site.settings)
    assert faults(keys.checkpoint_findings, site.settings) == {}
    elsewhere = site.settings.replace(home=tmp_path)
    assert "does not exist" in faults(keys.checkpoint_findings, elsewhere)["checkpoints"]
    assert faults(keys.checkpoint_findings, elsewhere, "parse") == {}
    keys.KeyFiles.of(tmp_path).generate()
    assert "fits no key" in faults(keys.checkpoint_findings, elsewhere, "sweeper")["checkpoints"]


def test_partitions_that_must_match_and_do_not_are_a_problem(site):
    """Last, since nothing undoes it."""
    for done in site.topics.admin.create_partitions([NewPartitions(site.topics.name("guarded"), 2)]).values():
        done.result()
    eventually(lambda: len(site.topics.partitions("guarded")) == 2)
    assert "guarded has 2 partitions" in faults(kafka.findings, site.settings)["topics"]

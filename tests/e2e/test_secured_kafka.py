"""Logins, access rules and a managed service's limits, on one real broker that enforces them all."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatch
from functools import partial
from itertools import pairwise

import httpx
import pytest
from confluent_kafka import TopicPartition
from cryptography.hazmat.primitives.asymmetric import ec

from decisis.operations import kafka_access, submit
from decisis.operations.access import local_actor
from decisis.operations.doctor import kafka as doctor
from decisis.operations.doctor.examination import examine
from decisis.operations.migrate import migrate_with
from decisis.operations.rollout.gate import admit_with_shipped
from decisis.runtime.topology import CONSUMERS
from decisis.runtime.topology import NAMES as WORKERS
from infra.kafka import client
from infra.kafka.client import Output
from infra.kafka.control import ControlLog
from infra.kafka.creation import create_topics
from infra.kafka.reader import Reader
from infra.kafka.topics import ENTRANCES, NAMES, URGENT, Topics
from infra.kafka.versions import version_warnings
from schemas.errors import Unavailable, UsageError
from stages.order import STAGES
from tests.support.doctor import faults
from tests.support.loopback import write_certificate
from tests.support.pipeline import Pipeline, application, encoded, eventually, workers
from tests.support.rollouts import monitoring
from tests.support.secured_kafka import ADMIN, SecuredBroker, TokenEndpoint
from tests.support.services import environment_of, fresh_settings
from tests.support.serving import serving

ONWARD = [
    *((stage.name, after.reads) for stage, after in pairwise(STAGES)),
    ("interactive", URGENT),
    ("segment", "traces"),
]
"""Each worker with a topic that it writes, in the order of flow."""


class Site:
    """One namespace on the broker. Each role is a user of that name, with the rules that `decisis acls` gives it."""

    def __init__(self, broker, settings):
        self.broker, self.settings = broker, settings.replace(kafka=broker.address)
        self.rules = kafka_access.grants(local_actor(), settings.namespace, (), "User:{role}")
        broker.grant(self.rules)
        migrate_with(local_actor(), self.of("installer"), admit_with_shipped(()))

    def of(self, role):
        return self.settings.replace(**self.broker.by_password(role))

    def by_token(self, role):
        return self.settings.replace(**self.broker.by_token(**self.broker.tokens.login(role)))

    @contextmanager
    def working(self, names, login=None):
        with ExitStack() as held:
            hosts = {name: held.enter_context(workers((login or self.of)(name), [name])) for name in names}
            try:
                yield hosts
            finally:
                for host in hosts.values():  # together, which is quicker
                    host.stop.set()

    @contextmanager
    def without(self, role, operation, resource, name):
        wanted = (f"User:{role}", operation, resource, f"{self.settings.namespace}.{name}")
        (rule,) = (r for r in self.rules if (r["principal"], r["operation"], r["resource"], r["name"]) == wanted)
        self.broker.revoke(rule)
        try:
            yield f"lacks {operation} on the {resource} {rule['name']}"
        finally:
            self.broker.grant([rule])

    def outcomes(self, receipts):
        return [result["outcome"] for result in Pipeline(self.settings).wait(receipts)]

    def send(self, *requests, login=None):
        return submit.send((login or self.of)("upstream"), map(encoded, requests))


@pytest.fixture(scope="module")
def broker(local_software, tmp_path_factory):
    with TokenEndpoint() as tokens:
        started = SecuredBroker(tmp_path_factory.mktemp("secured"), tokens)
        try:
            started.start()
            yield started
        finally:
            started.kill()


@pytest.fixture(scope="module")
def site(broker, services, tmp_path_factory):
    with fresh_settings(services, tmp_path_factory.mktemp("home"), partitions=1) as settings:
        yield Site(broker, settings)


@pytest.fixture
def impatient(monkeypatch):
    """A refused login shows only when the call times out."""
    monkeypatch.setattr("infra.kafka.topics.TIMEOUT", 2)


def decisis(settings, *arguments, input=None, codes=(0,)):
    command = [sys.executable, "-m", "decisis", *arguments]
    done = subprocess.run(command, env=environment_of(settings), input=input, capture_output=True)
    assert done.returncode in codes, (done.stdout + done.stderr).decode()
    return done.stdout + done.stderr


def test_with_default_settings_the_topics_fit_a_managed_service(site):
    topics = Topics(site.of("installer"))
    topics.check()
    topics.check_sizes()
    assert version_warnings(topics) == []


def test_a_size_that_the_service_refuses_is_named_with_its_setting(site, monkeypatch):
    monkeypatch.setenv("DECISIS_MESSAGE_BYTES", str(16 << 20))
    with pytest.raises(UsageError, match=r"max\.message\.bytes=16777216.* Set DECISIS_MESSAGE_BYTES"):
        create_topics(site.of(ADMIN).replace(namespace="larger"))


def test_the_pipeline_decides_with_a_login_for_each_worker_and_one_that_lacks_a_rule_holds_its_position(site):
    with site.working([name for name in WORKERS if name not in ("sweeper", "interactive")]) as hosts:
        with site.without("guardrail", "Write", "topic", "guarded") as said:
            receipts = site.send(application("good"), application("bad", region="moon"))
            eventually(lambda: said in (hosts["guardrail"].workers[0].why_not_ready() or ""))
        assert site.outcomes(receipts) == ["eligible", "rejected"]


def test_a_command_that_is_denied_names_the_resource_and_the_fix(site, monkeypatch):
    with pytest.raises(Unavailable, match=r"lacks Write on the topic \w+\.operators\. Grant .* `decisis acls`"):
        submit.send(site.of("observer"), [b"{}"], "operators")
    with pytest.raises(UsageError, match=r"lacks Describe on the topic \w+\.interactive"):
        Topics(site.of("upstream")).check()
    with pytest.raises(UsageError, match=r"lacks Create on the topic other\.intake"):
        create_topics(site.of("installer").replace(namespace="other"))
    with Reader(site.of("guardrail")) as reader, closing(ControlLog(site.of("guardrail"))) as control:
        for read in (lambda: list(reader.read("control")), control.poll, control.poll):
            with pytest.raises(Unavailable, match=r"lacks Read on the topic \w+\.control"):
                read()
        monkeypatch.setattr("infra.kafka.reader.TIMEOUT", 2)
        with pytest.raises(Unavailable, match=r"lacks Describe on the group \w+\.parse"):
            reader.committed("parse", "intake")


@pytest.mark.parametrize("role", ["segment", "sweeper", "serve", "installer"])
def test_doctor_finds_a_roles_own_rules_neither_too_few_nor_too_many(site, role):
    found = {(each.check, each.level) for each in doctor.findings(site.of(role), role)}
    assert {level for check, level in found if check == "access"} == {"ok", *["unchecked"] * (role == "segment")}
    assert ("version", "ok" if role == "installer" else "unchecked") in found
    assert "problem" not in {level for _, level in found}


@pytest.mark.parametrize("role", ["recorder", "condition-validate"])
def test_the_whole_of_doctor_passes_with_a_roles_own_rules(site, role):
    found = examine(local_actor(), site.of(role), role).findings
    assert [row for row in found if row.level == "problem"] == []
    assert any(row.part == "rules" for row in found) == (role == "condition-validate")


def test_doctor_names_the_rule_that_a_login_lacks(site, monkeypatch):
    for rule in (("Write", "topic", "guarded"), ("Read", "group", "guardrail")):
        with site.without("guardrail", *rule) as said:
            assert said in faults(doctor.findings, site.of("guardrail"), "guardrail")["access"]
    assert faults(doctor.findings, site.of("guardrail"), "guardrail") == {}
    assert "give --role" in faults(doctor.findings, site.of("guardrail"))["access"]
    assert "more than observer needs: " in faults(doctor.findings, site.of("serve"), "observer", "warning")["access"]
    assert "lacks Describe" in faults(doctor.findings, site.of("upstream"), "parse")["topics"]
    monkeypatch.setattr(doctor, "ANSWER_SECONDS", 1)
    refused = faults(doctor.findings, site.of("parse").replace(kafka_sasl_password="hunter2"))["answer"]
    assert "The login to Kafka failed" in refused and "hunter2" not in refused


def test_a_client_certificate_is_a_login(site):
    assert Topics(site.settings.replace(**site.broker.by_certificate(site.broker.home / "admin.pem"))).partitions("dlq")


def test_producers_consumers_and_admin_clients_outlive_their_tokens(site, monkeypatch):
    monkeypatch.setattr(site.broker.tokens, "seconds", 4)
    settings = site.by_token(ADMIN)
    topics, producer, consumer = Topics(settings), client.producer(settings), client.consumer(settings)
    with closing(consumer):
        topics.check()
        (first,) = client.deliver_all(producer, [Output(topics.name("dlq"), None, b"early")])
        consumer.assign([TopicPartition(first.topic(), 0, first.offset() + 1)])
        time.sleep(4.5)  # nothing polls them
        client.deliver_all(producer, [Output(first.topic(), None, b"late")])
        eventually(lambda: (message := consumer.poll(1)) is not None and message.value() == b"late")
        topics.check()


@pytest.mark.slow
def test_a_token_file_is_read_again(site, tmp_path):
    (file := tmp_path / "token").write_text(site.broker.tokens.token(ADMIN, 5) + "\n")
    topics = Topics(site.settings.replace(**site.broker.by_token(kafka_oauth_token_file=file)))
    topics.check()
    file.write_text(site.broker.tokens.token(ADMIN, 600))
    time.sleep(6)
    topics.check()


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("wrong", ["signature", "password", "certificate"])
def test_a_refused_login_is_reported_as_one(site, tmp_path, wrong):
    broker = site.broker
    (tmp_path / "token").write_text(broker.tokens.token(ADMIN, 600, ec.generate_private_key(ec.SECP256R1())))
    write_certificate(tmp_path, ADMIN)
    login = {
        "signature": broker.by_token(kafka_oauth_token_file=tmp_path / "token"),
        "password": broker.by_password(ADMIN) | {"kafka_sasl_password": "mistyped"},
        "certificate": broker.by_certificate(tmp_path / "admin.pem"),
    }
    with pytest.raises(Unavailable, match="The login to Kafka failed"):
        Topics(site.settings.replace(**login[wrong])).check()


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_whole_system_outlives_its_tokens_and_an_outage_of_the_token_endpoint(site, monkeypatch):
    tokens = site.broker.tokens
    monkeypatch.setattr(tokens, "seconds", 12)
    with (
        site.working(["fused", "interactive", "segment", "recorder"], site.by_token),
        monitoring(site.by_token("monitor")) as monitor,
        serving(site.by_token("serve")) as url,
    ):

        def decide_for(tenant):
            assert site.outcomes(site.send(application("by-kafka", tenant=tenant))) == ["eligible"]
            request = application("by-http", tenant=tenant)
            eventually(lambda: httpx.post(f"{url}/v1/decisions", json=request, timeout=30).status_code == 200)
            eventually(lambda: f'tenant="{tenant}"' in monitor.get("/metrics"))

        decide_for("first")
        time.sleep(13)
        decide_for("later")
        with monkeypatch.context() as patch:
            patch.setattr(tokens, "down", True)
            time.sleep(13)
            held = site.send(application("held"))
            time.sleep(15)
        assert site.outcomes(held) == ["eligible"]
        decide_for("afterwards")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "rule"),
    [
        ("parse", ("Read", "topic", "intake")),
        ("parse", ("Read", "group", "parse")),
        ("parse", ("Write", "topic", "parsed")),
        ("condition-validate", ("Read", "topic", "control")),
        ("segment", ("Write", "transactional-id", "segment.")),
        ("segment", ("Write", "topic", "decisions")),
        ("recorder", ("Read", "topic", "traces")),
    ],
    ids=str,
)
def test_a_worker_names_the_rule_that_it_lacks_and_goes_on_once_that_is_granted(site, role, rule):
    with ExitStack() as running:
        with site.without(role, *rule) as said:
            hosts = running.enter_context(site.working([name for name in WORKERS if name != "sweeper"]))
            receipts = site.send(application(f"{role}-{rule[1]}-{rule[2]}"))
            eventually(lambda: said in (hosts[role].workers[0].why_not_ready() or ""))
        assert site.outcomes(receipts) == ["eligible"]


RARE = {
    "sweeper": ["Write intake", "Write operators", "Write guarded", "Read erasures"],  # a spool, or a lost request
    "monitor": ["Write control", "Write monitor-canaries-changelog"],  # a canary
    "segment": ["Read traces", "Describe recorder"],  # lost offsets, as the other stages have here
    "fused": ["Read traces", "Describe recorder"],
    "observer": ["Read erasures"],
    "operator": ["Read erasures"],
}
"""The rules for work that the next test does not bring about."""


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_each_role_does_its_work_is_denied_nothing_and_needs_its_rules(broker, services, tmp_path):
    """The broker logs each question that it puts to its rules. With one of these gone, it would have said no."""
    often = {"sweep_seconds": 1, "checkpoint_seconds": 2}
    with fresh_settings(services, tmp_path / "home", partitions=1, **often) as settings:
        site = Site(broker, settings)
        with serving(site.of("serve")) as url:
            work_as_usual(site, url)
        leave_a_request_on_each_topic_and_look(site)
        lose_kafka_and_restore(site, tmp_path / "saved")
        ours = (settings.namespace, "kafka-cluster", "upstream.")
        verdicts = {verdict for verdict in broker.verdicts() if verdict[4].startswith(ours)}
    assert not {verdict for verdict in verdicts if verdict[1] == "Denied" and verdict[3] != "Cluster"}

    unused = {}
    for rule in site.rules:
        role, kind = rule["principal"].removeprefix("User:"), rule["resource"].title().replace("-", "")
        asked = role, "Allowed", rule["operation"].replace("Configs", "_configs").upper(), kind
        pattern = rule["name"] + "*" * (rule["pattern"] == "prefixed")
        if not any(verdict[:4] == asked and fnmatch(verdict[4], pattern) for verdict in verdicts):
            unused.setdefault(role, []).append(f"{rule['operation']} {rule['name'].partition('.')[2]}")
    del unused["serve"]  # its console does all that an operator does
    assert not [(role, rule) for role, rules in unused.items() for rule in rules if rule not in RARE.get(role, ())]


def work_as_usual(site, url):
    upstream, operator = site.of("upstream"), site.of("operator")
    early = site.send(application("good", subject_id="ann"), application("bad", region="moon"))
    early += submit.send(site.settings, [encoded(application("urgent"))], "interactive")
    with ExitStack() as running:
        for name, topic in (ONWARD[-1], *ONWARD[:-1]):  # each finds a backlog, no offsets, and unstored records
            running.enter_context(site.working([name]))
            eventually(partial(end_of, site, topic), 120)
        running.enter_context(site.working(["recorder", "sweeper"]))
        monitor = running.enter_context(monitoring(site.of("monitor")))
        assert site.outcomes(early) == ["eligible", "rejected", "eligible"]
        assert httpx.post(f"{url}/v1/decisions", json=application("http"), timeout=60).is_success
        own_group = {"group.id": "upstream.cases", "auto.offset.reset": "earliest"}
        with closing(client.consumer(upstream, overrides=own_group)) as reader:
            reader.subscribe([f"{upstream.namespace}.{topic}" for topic in ("decisions", "rejections")])
            eventually(lambda: (message := reader.poll(1)) is not None and b'"good"' in message.value())
        decisis(operator, "submit", "-", input=encoded(application("by-hand")))
        mended = encoded(application("bad"))
        decisis(operator, "dlq", "replay", "bad", "--payload", "-", "--reason", "typo", input=mended)
        decisis(operator, "erase", "ann", "--reason", "asked")
        with closing(ControlLog(operator)) as control:
            control.append("note", {})
        decisis(site.of("observer"), "audit", "verify")
        eventually(lambda: "agent_decision_fallback_rate{" in monitor.get("/metrics"))


def leave_a_request_on_each_topic_and_look(site):
    """Then fused mode finishes them."""
    receipts = []
    with site.working([name for name, _ in ONWARD]) as hosts:
        for name, topic in reversed(ONWARD):
            before, entrance = end_of(site, topic), "interactive" if name == "interactive" else "intake"
            receipts += submit.send(site.settings, [encoded(application(f"after-{name}"))], entrance)
            eventually(lambda: end_of(site, topic) > before)  # noqa: B023
            hosts[name].stop.set()
            hosts[name].wait()
    for topic in ENTRANCES:
        receipts += submit.send(site.settings, [encoded(application(f"on-{topic}"))], topic)
    for role in ("observer", "operator"):
        for command in ("status", "reconcile"):
            assert b"lacks" not in decisis(site.of(role), command, codes=(0, 1))
    with workers(site.of("sweeper").replace(overdue_seconds=0), ["sweeper"]):
        reads = {("sweeper", "Allowed", "READ", "Topic", f"{site.settings.namespace}.{t}") for _, t in CONSUMERS}
        eventually(lambda: reads <= site.broker.verdicts())
    with site.working(["fused", "interactive", "segment", "recorder"]):
        assert set(site.outcomes(receipts)) == {"eligible"}


def lose_kafka_and_restore(site, folder):
    decisis(site.of("observer"), "backup", folder)
    decisis(site.of("installer"), "restore", folder)
    topics = Topics(site.settings)
    for deleted in topics.admin.delete_topics([topics.name(topic) for topic in NAMES]).values():
        deleted.result()
    decisis(site.of("installer"), "restore", folder)


def end_of(site, topic):
    with Reader(site.settings) as reader:
        return reader.span(topic, 0)[1]

"""The runbook's access lists, on a broker of this test's own that denies whatever they do not allow."""

import re
import subprocess
import sys

import pytest
from confluent_kafka import KafkaError
from confluent_kafka.admin import AclBinding, AdminClient

from decisis.operations import submit
from infra.kafka import client
from infra.kafka.client import Output
from infra.kafka.topics import NAMES
from infra.local.kafka import Broker
from infra.local.state import HOST, State
from tests.support.containers import REPOSITORY
from tests.support.pipeline import application, encoded, eventually, workers
from tests.support.rollouts import monitoring
from tests.support.services import environment_of, fresh_settings

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

RUNBOOK = (REPOSITORY / "docs/runbook.md").read_text()
GRANTS = re.findall(r"(?m)^\| `(\w+)` \| (topic|group|transactional-id) \| (.+) \| (.+) \|$", RUNBOOK)


class GuardedBroker(Broker):
    """Clients log in on a second listener. The plain one remains for the broker and its administrator."""

    def configuration(self):
        plain, users = super().configuration(), " ".join({f'user_{login}="{login}-secret"' for login, *_ in GRANTS})
        return plain | {
            "listeners": f"{plain['listeners']},SASL_PLAINTEXT://{HOST}:{self.state.port('kafka-logins')}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }


def bindings(namespace):
    for login, resource, names, operations in GRANTS:
        for name in re.findall("`(.+?)`", names.replace("decisis", namespace)):
            place = resource.replace("-", "_"), name.rstrip("*"), "prefixed" if name.endswith("*") else "literal"
            for operation in operations.replace("Configs", "_configs").split(", "):
                yield AclBinding(*place, f"User:{login}", "*", operation, "allow")


@pytest.fixture
def as_login(services, local_software, tmp_path):
    broker = GuardedBroker(1, 1, tmp_path, State(tmp_path))
    with fresh_settings(services, tmp_path / "home", partitions=1) as settings:
        try:
            broker.start()
            admin = AdminClient({"bootstrap.servers": broker.address})
            for created in admin.create_acls(list(bindings(settings.namespace))).values():
                created.result()
            logins = {
                "kafka": f"{HOST}:{broker.state.port('kafka-logins')}",
                "kafka_security_protocol": "SASL_PLAINTEXT",
                "kafka_sasl_mechanism": "PLAIN",
            }
            yield lambda name: settings.replace(
                **logins, kafka_sasl_username=name, kafka_sasl_password=f"{name}-secret"
            )
        finally:
            broker.kill()


def decisis(settings, *arguments, input=None):
    command = [sys.executable, "-m", "decisis", *arguments]
    done = subprocess.run(command, env=environment_of(settings), input=input, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def writable(settings):
    """The topics that take a record from this login."""

    def takes(topic):
        (report,) = client.deliver(client.producer(settings), [Output(f"{settings.namespace}.{topic}", None, b"{}")])
        assert not isinstance(report, KafkaError) or report.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
        return not isinstance(report, KafkaError)

    return set(filter(takes, NAMES))


def test_each_login_can_do_its_work_and_write_nowhere_else(as_login, tmp_path):
    upstream, worker, operator, installer = map(as_login, ("upstream", "worker", "operator", "installer"))
    decisis(installer, "migrate")
    with workers(worker, ["fused", "segment", "recorder", "sweeper"]) as host, monitoring(worker) as monitor:
        receipts = submit.send(upstream, [encoded(application("good")), encoded(application("bad", region="moon"))])
        assert [result["outcome"] for result in submit.wait(operator, receipts, 180)] == ["eligible", "rejected"]
        reader = client.consumer(upstream, overrides={"group.id": "upstream.cases", "auto.offset.reset": "earliest"})
        reader.subscribe([f"{upstream.namespace}.decisions"])
        eventually(lambda: (message := reader.poll(1)) is not None and b'"good"' in message.value())
        reader.close()
        decisis(operator, "dlq", "replay", "bad", "--payload", "-", input=encoded(application("bad")))
        for command in (["status"], ["reconcile"], ["backup", tmp_path / "saved"]):
            decisis(operator, *command)
        eventually(lambda: not any(worker_health.why_not_ready() for worker_health in host.pulses))
        eventually(lambda: "agent_decision_fallback_rate{" in monitor.get("/metrics"))
    decisis(installer, "restore", tmp_path / "saved")

    assert set(client.admin(upstream).list_topics(timeout=30).topics) == {
        f"{upstream.namespace}.{topic}" for topic in ("intake", "decisions", "rejections")
    }
    assert writable(upstream) == {"intake"}
    assert writable(operator) == {"intake", "operators", "guarded", "control"}

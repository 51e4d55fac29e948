"""The pipeline on servers that demand TLS and a login, as an agency's own would."""

import json
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import pytest

from infra.clickhouse.store import Store
from infra.kafka import client
from infra.local.kafka import Broker
from infra.local.redis import Redis
from infra.local.stack import LocalStack
from infra.local.state import HOST, State
from infra.redis.client import connect, reaching_redis
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from tests.support.loopback import write_certificate
from tests.support.pipeline import application, running
from tests.support.services import environment_of

pytestmark = pytest.mark.slow

KAFKA_USER, KAFKA_PASSWORD = "decisis", "a-kafka-password"


class SecureBroker(Broker):
    """Clients get a SASL_SSL listener. The plain one remains for the broker's own use."""

    def configuration(self):
        plain = super().configuration()
        return plain | {
            "listeners": f"{plain['listeners']},SASL_SSL://{HOST}:{self.state.port('kafka-secure')}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "../server.pem",
        }

    def format_arguments(self):
        return [*super().format_arguments(), f"--add-scram=SCRAM-SHA-512=[name={KAFKA_USER},password={KAFKA_PASSWORD}]"]


class SecureRedis(Redis):
    def configuration(self):
        return super().configuration() | {
            "tls-port": self.state.port("redis-secure"),
            "tls-cert-file": "../server.pem",
            "tls-key-file": "../server.pem",
            "tls-auth-clients": "no",
        }


class TlsFront(socketserver.ThreadingTCPServer):
    """TLS in front of the local ClickHouse, which serves only plain HTTP."""

    daemon_threads = True

    def __init__(self, behind, key_file):
        super().__init__((HOST, 0), None)
        self.behind = behind
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.load_cert_chain(key_file)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, client_address):
        with (
            suppress(OSError),
            self.context.wrap_socket(request, server_side=True) as outer,
            socket.create_connection((HOST, self.behind)) as inner,
        ):
            while data := (source := select.select([outer, inner], [], [])[0][0]).recv(65_536):
                (inner if source is outer else outer).sendall(data)


@pytest.fixture(scope="module")
def secure(local_software, tmp_path_factory):
    home = tmp_path_factory.mktemp("secure")
    trusted, state = write_certificate(home), State(home)
    stack = LocalStack(home)
    stack.brokers = [SecureBroker(1, 1, home, state)]
    stack.redis = SecureRedis("redis", home, state)
    with ExitStack() as afterwards:
        stack.start()
        afterwards.callback(stack.stop)
        front = afterwards.enter_context(TlsFront(stack.clickhouse.port, home / "server.pem"))
        afterwards.callback(front.shutdown)
        urls = {
            name.removeprefix("DECISIS_").lower(): url.replace("://", "s://")
            .replace(f":{stack.redis.port}/", f":{state.port('redis-secure')}/")
            .replace(f":{stack.clickhouse.port}/", f":{front.server_address[1]}/")
            for name, url in stack.environment().items()
            if name.endswith("_URL") and name in Settings.secret_variables()
        }
        yield Settings(
            **urls,
            home=home / "user",
            partitions=1,
            kafka=f"{HOST}:{state.port('kafka-secure')}",
            kafka_security_protocol="SASL_SSL",
            kafka_sasl_username=KAFKA_USER,
            kafka_sasl_password=KAFKA_PASSWORD,
            kafka_ca_file=trusted,
            redis_ca_file=trusted,
            clickhouse_ca_file=trusted,
        )


def changed(settings, **changes):
    return settings.replace(**changes)


def kafka_fault(settings):
    faults = []
    producer = client.producer(settings, {"error_cb": faults.append})
    while not faults:
        producer.poll(0.1)
    return faults[0]


def test_a_request_is_decided_and_stored_over_tls_and_sasl(secure, tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(application("secure-1")))
    with running(secure, fused=True) as pipeline:
        command = [sys.executable, "-m", "decisis", "submit", tmp_path / "request.json", "--wait"]
        decision = json.loads(subprocess.check_output(command, env=environment_of(secure)))
        assert decision["outputs"]["monthly_benefit"] == "494"
        assert "secure-1" in str(pipeline.sql("SELECT request_id FROM eligibility_traces"))
    assert connect(secure).dbsize() > 0


def test_kafka_refuses_a_wrong_password(secure):
    assert kafka_fault(changed(secure, kafka_sasl_password="mistyped")).name() == "_AUTHENTICATION"


def test_no_client_trusts_a_certificate_from_another_authority(secure, tmp_path):
    other = write_certificate(tmp_path)
    wary = changed(secure, kafka_ca_file=other, redis_ca_file=other, clickhouse_ca_file=other)
    assert "certificate verify failed" in kafka_fault(wary).str()
    with pytest.raises(Unavailable, match="certificate verify failed"), reaching_redis():
        connect(wary).ping()
    with pytest.raises((Unavailable, UsageError), match="certificate that is not trusted"):
        Store.auditor(wary).rows("SELECT 1")

"""Cúram's side is Java, so Kafka's own Java client must work with no help from us."""

import json
import subprocess
from pathlib import Path

import pytest

import decisis
from infra.local import software
from tests.support.pipeline import application
from tests.support.services import unavailable


@pytest.mark.slow
def test_kafkas_java_client_sends_a_request_and_reads_its_decision(local_software, pipeline):
    java = [software.java(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    if "jdk.compiler" not in subprocess.check_output([*java, "--list-modules"], text=True):
        unavailable("Needs a JDK to compile the Java client, and the java on PATH is only a runtime.")
    request = application("cúram-1001")
    source = Path(__file__).with_name("Upstream.java")

    done = subprocess.run(
        [*java, "-cp", software.kafka_classpath(), source, pipeline.settings.kafka, pipeline.settings.namespace],
        input=json.dumps(request, ensure_ascii=False),
        capture_output=True,
        encoding="utf-8",
    )

    assert done.returncode == 0, done.stderr[-3000:]
    key, value = done.stdout.splitlines()
    decision = json.loads(value)
    assert (decision["request_id"], decision["outcome"]) == ("cúram-1001", "eligible")
    assert decision["outputs"]["monthly_benefit"] == "494"
    expected = decisis.decide(request)
    assert key == decision["trace_id"] == expected["trace_id"]
    assert (decision["request_hash"], decision["outputs"]) == (expected["request_hash"], expected["outputs"])

"""The chart's and the compose file's containers as processes, on the real servers, watched by Prometheus and traced."""

import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import redis

from decisis.operations import reading
from decisis.operations.access import Actor
from decisis.operations.audit.keys import KeyFiles, key_id
from decisis.runtime.api_keys import new_key
from infra.kafka import client
from infra.kafka.topics import Topics
from infra.settings import revealed
from stages.order import STAGES
from tests.support import chart
from tests.support.collector import CALLER_SPAN, Collector, attributes, traceparent
from tests.support.containers import REPOSITORY
from tests.support.deployed import compose_in, deployed, of_chart, of_compose
from tests.support.pipeline import Pipeline, application, encoded, eventually
from tests.support.prometheus import scraping
from tests.support.services import fresh_settings

pytestmark = pytest.mark.timeout(600)

SIX = [stage.name for stage in STAGES]


def from_chart(settings, given, folder, fused):
    keys, (secret, key) = KeyFiles(folder / "signing.pem", folder / "public.pem"), new_key("default")
    keys.generate()
    other = f'[[keys]]\ntenant = "albany"\nhash = "{new_key("albany")[1].hash}"\n'
    secrets = {
        "redis-url": revealed(settings.redis_url),
        "clickhouse-url": revealed(settings.clickhouse_url),
        "clickhouse-admin-url": revealed(settings.clickhouse_admin_url),
        "signing.pem": keys.signing.read_text(),
        "public.pem": keys.public.read_text(),
        "api-keys.toml": f'version = 1\n[[keys]]\ntenant = "default"\nhash = "{key.hash}"\n{other}',
    }
    objects = chart.render(settings=given | {"DECISIS_KAFKA": settings.kafka}, fused=fused)
    return of_chart(objects, {("decisis", name): text for name, text in secrets.items()}), secret


def from_compose(settings, given, folder):
    """Set up by the manual's own commands."""
    manual = (REPOSITORY / "docs/running.md").read_text().partition("## Docker Compose")[2]
    subprocess.run(["sh", "-ec", re.search(r"(?s)```sh\n(.*?)docker compose", manual)[1]], cwd=folder, check=True)
    written = (folder / ".env.settings").read_text()
    (folder / ".env.settings").write_text(
        written.rstrip() + f",albany={'a1' * 16}\n" + "".join(f"{name}={value}\n" for name, value in given.items())
    )
    servers = {name: value for name, value in settings.variables().items() if name.endswith(("_KAFKA", "_URL"))}
    return of_compose(compose_in(folder), servers), written.strip().rpartition("=")[2]


@contextmanager
def running(kind, services, folder):
    with ExitStack() as held:
        settings = held.enter_context(fresh_settings(services, folder / "operator"))
        collector = held.enter_context(Collector())
        given = {"DECISIS_NAMESPACE": settings.namespace, "DECISIS_PARTITIONS": 2, "DECISIS_SWEEP_SECONDS": 2}
        given |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": 200}
        if kind == "compose":
            containers, key = from_compose(settings, given, folder)
        else:
            containers, key = from_chart(settings, given, folder, fused=kind == "fused")
        system = held.enter_context(deployed(containers, folder))
        system.kind, system.collector, system.pipeline = kind, collector, Pipeline(settings)
        targets = [system.address(name) for name in containers if name != "migrate"]
        system.query = held.enter_context(scraping(targets, folder))
        url = f"http://{system.address('serve', 8000)}"
        options = {"headers": {"X-API-Key": key}, "trust_env": False, "timeout": 60}
        system.api = held.enter_context(httpx.Client(base_url=url, **options))
        yield system


@pytest.fixture(
    scope="module", params=["fused", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("staged", "compose"))]
)
def system(request, services, tmp_path_factory):
    with running(request.param, services, tmp_path_factory.mktemp(request.param)) as started:
        yield started


def send(system, request, parent):
    settings = system.pipeline.settings
    producer = client.producer(settings, {})
    producer.produce(Topics(settings).name("intake"), encoded(request), headers={"traceparent": parent})
    assert producer.flush(30) == 0
    query = "SELECT trace_id FROM trace_log WHERE kind = 'decision' AND request_id = {id:String}"
    return eventually(lambda: system.pipeline.sql(query, {"id": request["request_id"]}))[0]["trace_id"]


def spans_of(system, trace_id, count):
    def look():
        found = [each for each in system.collector.spans() if attributes(each).get("decisis.trace_id") == trace_id]
        return len(found) >= count and found

    return eventually(look)


def test_requests_on_kafka_are_decided_and_an_amendment_finds_its_decision(system):
    (first,) = system.pipeline.decide([application("first", subject_id="ann")])
    change = {"request_id": "change", "program": "snap-ny", "subject_id": "ann", "as_of": "2026-04-10"}
    period = {"from": "2026-03-10", "to": "2026-08-31"}
    changes = [{"on": "2026-04-01", "facts": {"earned_income": "2000"}}]
    system.pipeline.decide([application("case", subject_id="ann", period=period)])
    (amended,) = system.pipeline.decide([change | {"amends": "case", "changes": changes}])
    assert (first["outcome"], first["outputs"]["monthly_benefit"]) == ("eligible", "494")
    assert amended["outcome"] == "eligible"


def test_the_api_decides_for_a_key_and_for_nobody_else(system):
    assert system.api.post("/v1/decisions", json=application("http")).json()["outcome"] == "eligible"
    assert system.api.post("/v1/decisions", json=application("http"), headers={"X-API-Key": ""}).status_code == 401


def test_a_misspelt_tenant_that_only_has_an_api_key_is_refused_on_kafka(system):
    assert system.pipeline.decide([application("capital", tenant="Albany")])[0]["reason_code"] == "UNKNOWN_TENANT"


def test_the_sweeper_signs_with_the_key_that_it_was_given(system):
    folder = Path(system.outside("sweeper", "/var/lib/decisis/keys")) if system.kind == "compose" else system.folder
    (row, *_) = eventually(lambda: system.pipeline.sql("SELECT key_id FROM checkpoint_log"))
    assert row["key_id"] == key_id(KeyFiles(folder / "signing.pem", folder / "public.pem").signing_key().public_key())


def test_serve_sends_the_readings_that_waited_in_its_own_home(system):
    settings = system.pipeline.settings.replace(home=system.outside("serve", "/var/lib/decisis"))
    reading.keep(settings, [reading.action("console", Actor("lee"), reading.Seen("default", "bob"))])
    eventually(lambda: system.pipeline.sql("SELECT 1 FROM access_log WHERE reader = 'lee'"))


def test_serve_counts_requests_under_bounded_labels_and_not_on_the_apis_port(system):
    for number in range(3):
        system.api.get(f"/v1/decisions/{number:032x}")
        system.api.request("PROPFIND", f"/jo-smith-{number}")
    assert system.api.get("/metrics").status_code == 404
    page = system.get("serve", "/metrics").text
    assert 'decisis_http_requests_total{method="GET",route="/v1/decisions/{trace_id}",status="404"} 3.0' in page
    assert 'decisis_http_requests_total{method="_OTHER",route="(other)",status="404"} 3.0' in page
    assert 'decisis_http_request_seconds_count{route="/v1/decisions/{trace_id}"} 3.0' in page
    assert not re.search("jo-smith|/ready", page)


def test_a_request_on_kafka_has_six_spans_under_its_callers(system):
    spans = spans_of(system, send(system, application("traced"), traceparent(1)), 6)
    assert [(int.from_bytes(each.trace_id), each.parent_span_id.hex(), each.name) for each in spans] == [
        (1, CALLER_SPAN, name) for name in SIX
    ]


def test_a_bad_traceparent_is_ignored_and_the_workers_agree_on_a_new_trace(system):
    root, *rest = spans_of(system, send(system, application("untraced"), traceparent(0)), 6)
    assert (root.name, root.parent_span_id) == ("parse", b"")
    assert {(each.trace_id, each.parent_span_id) for each in rest} == {(root.trace_id, root.span_id)}


@pytest.mark.parametrize("parent", [traceparent(2), "00-nonsense"], ids=["caller", "bad"])
def test_a_request_over_http_has_the_servers_span_and_the_six(system, parent):
    request = application(f"jo-smith-{len(parent)}", subject_id="jo-smith")
    answer = system.api.post("/v1/decisions?who=jo-smith", json=request, headers={"traceparent": parent})
    spans = {each.name: each for each in spans_of(system, answer.json()["trace_id"], 7)}
    server = spans.pop("POST /v1/decisions")
    above = bytes.fromhex(CALLER_SPAN) if parent == traceparent(2) else b""
    assert (list(spans), server.parent_span_id) == (SIX, above)
    assert {(each.trace_id, each.parent_span_id) for each in spans.values()} == {
        (server.trace_id, above or server.span_id)
    }
    assert attributes(server)["http.response.status_code"] == 200
    assert "jo-smith" not in str(system.collector.batches)


def test_prometheus_raises_the_shipped_alerts_from_what_the_workers_export(system):
    def raised(state):
        return {each["alertname"] for each in system.query(f'ALERTS{{alertstate="{state}"}}')}

    settings, workers = system.pipeline.settings, len(system.containers) - 1
    eventually(lambda: len(system.query("decisis_worker_ready == 1")) == workers)
    eventually(lambda: "DecisisWorkerDown" not in raised("pending"))
    assert "DecisisTraceWithoutEntry" not in raised("firing")

    def incomplete(numbers):
        return [application(f"incomplete-{number}", earned_income=None) for number in numbers]

    system.pipeline.decide(incomplete([0]))
    eventually(lambda: system.query('decisis_decisions_total{outcome="undetermined"}'))
    system.stop("recorder", "sweeper")
    system.pipeline.send(incomplete(range(1, 60)))
    eventually(lambda: {"DecisisUndeterminedShareHigh", "DecisisWorkerDown"} <= raised("pending"))

    with redis.Redis.from_url(revealed(settings.redis_url)) as store:
        store.delete(*store.scan_iter(f"{settings.namespace}:*", count=5000))
    system.start("recorder")
    eventually(lambda: "DecisisTraceWithoutEntry" in raised("firing"))
    system.await_probes("recorder")

"""Spans of the six stages, as a collector gets them. tests/e2e/test_deployed.py has those of real workers."""

import os
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from infra.telemetry.tracing import spans_if_wanted
from schemas.envelope import Envelope, Origin
from schemas.errors import UsageError
from stages.order import STAGES
from tests.support.collector import CALLER_SPAN, Collector, attributes, traceparent
from tests.support.pipeline import application, encoded, eventually

SIX = [stage.name for stage in STAGES]


@pytest.fixture(scope="module")
def ports():
    return LocalPorts()


@pytest.fixture
def collector(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with Collector() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        yield server


def decide(ports, spans, requests, parent=None):
    now = datetime.now(UTC)
    origins = [Origin(f"{0:032}:0:{n}", now, encoded(each), traceparent=parent) for n, each in enumerate(requests)]
    with closing(StageRunner(STAGES, ports, spans.stage)) as stages:
        return stages.run(map(Envelope, origins))


def traced(ports, requests, parent=None):
    with spans_if_wanted() as spans:
        return decide(ports, spans, requests, parent)


def test_each_stage_is_a_span_under_the_callers_with_ids_alone(ports, collector):
    (result,) = traced(ports, [application("jo-smith", subject_id="case-77")], traceparent(7))
    spans = collector.spans(7)
    assert [(span.name, span.parent_span_id.hex()) for span in spans] == [(name, CALLER_SPAN) for name in SIX]
    for span in spans:
        assert span.end_time_unix_nano - span.start_time_unix_nano == result.timings[span.name] * 1000
        assert attributes(span) == {
            "decisis.trace_id": result.identity.trace_id,
            "decisis.receipt": result.origin.receipt,
            "decisis.attempt": 0,
        }


def test_a_refusal_gives_its_code_and_not_its_message(ports, collector):
    (result,) = traced(ports, [application("a", earned_income="Jo's wages")], traceparent(7))
    parse, validate = collector.spans(7)
    assert "Jo's wages" in result.refusal.message
    assert (parse.status.code, validate.status.code) == (0, validate.status.STATUS_CODE_ERROR)
    assert attributes(validate)["error.type"] == result.refusal.reason_code
    assert "wages" not in str(collector.batches)


def test_a_stage_that_waits_for_the_store_is_one_span(ports, collector):
    (result,) = traced(ports, [{"request_id": "b", "program": "snap-ny", "supersedes": "a", "facts": {}}])
    assert result.refusal is None
    assert [span.name for span in collector.spans()] == SIX


def test_a_stage_that_calls_a_source_is_one_span(ports, collector):
    (result,) = traced(ports, [{"request_id": "c", "program": "airline", "facts": {"reservation_id": "NONE00"}}])
    assert result.evaluated.answers
    assert [span.name for span in collector.spans()] == SIX


def test_with_no_caller_a_request_is_sampled_whole_or_not_at_all(ports, collector, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    traced(ports, [application(str(number)) for number in range(20)])
    roots = [span for span in collector.spans() if not span.parent_span_id]
    assert 3 < len(roots) < 17
    assert len(collector.spans()) == len(SIX) * len(roots)
    for root in roots:
        first, *rest = collector.spans(int.from_bytes(root.trace_id))
        assert (first, {span.parent_span_id for span in rest}) == (root, {root.span_id})


def test_a_caller_that_is_not_sampled_gets_no_spans(ports, collector):
    traced(ports, [application("a")], traceparent(7, sampled=False))
    assert collector.spans() == []


def test_the_standard_variables_are_read_and_no_proxy_is_used(ports, collector, monkeypatch):
    with Collector() as proxy:
        given = {"OTEL_SERVICE_NAME": "benefits", "OTEL_EXPORTER_OTLP_HEADERS": "x-key=k", "http_proxy": proxy.url}
        for name, value in (given | {"no_proxy": "", "NO_PROXY": ""}).items():
            monkeypatch.setenv(name, value)
        traced(ports, [application("a")])
    assert attributes(collector.batches[0].resource)["service.name"] == "benefits"
    assert collector.headers[0]["x-key"] == "k"


def test_a_collector_that_hangs_holds_up_no_request_and_no_stop(ports, collector, monkeypatch):
    given = {"BSP_MAX_QUEUE_SIZE": "4", "BSP_MAX_EXPORT_BATCH_SIZE": "1", "EXPORTER_OTLP_TIMEOUT": "100000"}
    for name, value in given.items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    monkeypatch.setattr("infra.telemetry.spans._CLOSING_SECONDS", 0.01)
    collector.answering.clear()
    with spans_if_wanted() as spans:
        decide(ports, spans, [application("first")])
        eventually(lambda: collector.headers)
        results = decide(ports, spans, [application(str(number)) for number in range(5)])
    assert [each.evaluated.evaluation.outcome for each in results] == ["eligible"] * 5
    assert collector.spans() == []


@pytest.mark.parametrize(
    ("name", "value"), [("EXPORTER_OTLP_ENDPOINT", ""), ("SDK_DISABLED", "TRUE"), ("TRACES_EXPORTER", "none")]
)
def test_they_can_be_off(collector, monkeypatch, name, value):
    monkeypatch.setenv(f"OTEL_{name}", value)
    with spans_if_wanted() as spans:
        assert spans is None


def test_while_they_are_off_a_worker_imports_no_tracer():
    code = """import sys, decisis.workers.host, infra.telemetry.tracing as tracing
with tracing.spans_if_wanted(): print([name for name in sys.modules if name.endswith(("sdk.trace", ".spans"))])"""
    without = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    assert subprocess.check_output([sys.executable, "-c", code], env=without) == b"[]\n"


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("EXPORTER_OTLP_PROTOCOL", "grpc", "http/protobuf"),
        ("TRACES_EXPORTER", "zipkin", "otlp or none"),
        ("EXPORTER_OTLP_ENDPOINT", "127.0.0.1:1", r"http\[s\]://"),
        ("BSP_MAX_QUEUE_SIZE", "0", "max_queue_size"),
    ],
)
def test_a_setting_that_would_send_nothing_is_refused(collector, monkeypatch, name, value, advice):
    monkeypatch.setenv(f"OTEL_{name}", value)
    with pytest.raises(UsageError, match=advice), spans_if_wanted():
        pass


def test_without_the_extra_the_error_names_it(collector, monkeypatch):
    monkeypatch.setitem(sys.modules, "infra.telemetry.spans", None)
    with pytest.raises(UsageError, match=r"decisis\[tracing\]"), spans_if_wanted():
        pass

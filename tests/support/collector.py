"""A receiver of OTLP over HTTP, on loopback."""

import threading

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.loopback import Handler, LoopbackServer

CALLER_SPAN = "00f067aa0ba902b7"


def traceparent(trace, sampled=True):
    return f"00-{trace:032x}-{CALLER_SPAN}-0{sampled:d}"


def attributes(span_or_resource):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span_or_resource.attributes}


class Collector(LoopbackServer):
    def __init__(self):
        super().__init__(_Export)
        self.headers, self.batches = [], []
        self.answering = threading.Event()
        self.answering.set()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    def spans(self, trace=None):
        """In the order in which they ended."""
        found = (span for batch in self.batches for scope in batch.scope_spans for span in scope.spans)
        wanted = (span for span in found if trace in (None, int.from_bytes(span.trace_id)))
        return sorted(wanted, key=lambda span: span.end_time_unix_nano)


class _Export(Handler):
    def do_POST(self):
        assert self.path == "/v1/traces"
        request = ExportTraceServiceRequest.FromString(self.read_body())
        self.server.headers.append(self.headers)
        self.server.answering.wait()
        self.server.batches += request.resource_spans
        self.reply(b"")

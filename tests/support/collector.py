"""A receiver of OTLP over HTTP, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

CALLER_SPAN = "00f067aa0ba902b7"


def traceparent(trace, sampled=True):
    return f"00-{trace:032x}-{CALLER_SPAN}-0{sampled:d}"


def attributes(span_or_resource):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span_or_resource.attributes}


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Export)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.headers, self.batches = [], []
        self.answering = threading.Event()
        self.answering.set()

    def spans(self, trace=None):
        """In the order in which they ended."""
        found = (span for batch in self.batches for scope in batch.scope_spans for span in scope.spans)
        wanted = (span for span in found if trace in (None, int.from_bytes(span.trace_id)))
        return sorted(wanted, key=lambda span: span.end_time_unix_nano)


class _Export(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/traces"
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(self.headers)
        self.server.answering.wait()
        self.server.batches += request.resource_spans
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def collecting():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()

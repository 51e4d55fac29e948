"""OpenTelemetry spans of stages and of HTTP requests. They hold ids and codes: never a fact, nor an error's text.

The provider is not made the global one, or libraries would add spans of their own, with addresses and errors in them.
"""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import requests
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from schemas.envelope import Envelope, Origin
from schemas.version import ENGINE_VERSION

_CLOSING_SECONDS = 2
_W3C = TraceContextTextMapPropagator()
_root: ContextVar[trace.SpanContext | None] = ContextVar("root", default=None)


class _Ids(RandomIdGenerator):
    """Random, except while `_root` is set."""

    def generate_trace_id(self) -> int:
        return root.trace_id if (root := _root.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return root.span_id if (root := _root.get()) else super().generate_span_id()


class Spans:
    """Nothing here waits for the collector. A thread sends the spans, and the oldest are dropped if too many wait."""

    def __init__(self) -> None:
        ours = Resource.create({"service.name": "decisis", "service.version": ENGINE_VERSION})
        resource = ours.merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, id_generator=_Ids(), shutdown_on_exit=False)
        session = requests.Session()
        session.trust_env = False  # the headers may hold a key, which no proxy may see
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(session=session)))
        self._tracer = self._provider.get_tracer("decisis", ENGINE_VERSION)

    def close(self) -> None:
        """The SDK alone would wait half a minute for a collector that is down."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(_CLOSING_SECONDS)

    def stage(self, name: str, given: Envelope, result: Envelope) -> None:
        """The stage has just finished with this request."""
        ended, origin = time.time_ns(), given.origin
        parent, root = Context(), None
        if origin.traceparent:
            parent = _W3C.extract({"traceparent": origin.traceparent})
        elif given.identity is None:  # the first stage
            root = self._root_of(origin)
        else:
            parent = trace.set_span_in_context(trace.NonRecordingSpan(self._root_of(origin)))
        _root.set(root)
        span = self._tracer.start_span(
            name, parent, trace.SpanKind.CONSUMER, start_time=ended - given.timings[name] * 1000
        )
        _root.set(None)
        if not span.is_recording():
            return
        span.set_attributes({"decisis.receipt": origin.receipt, "decisis.attempt": origin.attempt})
        if result.identity:
            span.set_attribute("decisis.trace_id", result.identity.trace_id)
        if result.refusal:
            span.set_attribute("error.type", str(result.refusal.reason_code))
            span.set_status(trace.StatusCode.ERROR)
        span.end(ended)

    @contextmanager
    def request(self, method: str, traceparent: str) -> Iterator[tuple[trace.Span, str]]:
        """With the span comes the `traceparent` for the stages: the caller's if it is valid, or else the span's."""
        caller = _W3C.extract({"traceparent": traceparent})
        span = self._tracer.start_span(method, caller, trace.SpanKind.SERVER, {"http.request.method": method})
        onward: dict[str, str] = {}
        is_valid = trace.get_current_span(caller).get_span_context().is_valid
        _W3C.inject(onward, caller if is_valid else trace.set_span_in_context(span))
        try:
            yield span, onward["traceparent"]
        finally:
            span.end()

    def _root_of(self, origin: Origin) -> trace.SpanContext:
        """With no caller, the first stage's span is the root. Each process derives its ids, so none need travel."""
        digest = hashlib.sha256((origin.entrance or origin.receipt).encode()).digest()
        trace_id, span_id = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
        is_sampled = (
            self._provider.sampler.should_sample(Context(), trace_id, "").decision is Decision.RECORD_AND_SAMPLE
        )
        return trace.SpanContext(trace_id, span_id, is_remote=True, trace_flags=trace.TraceFlags(is_sampled))

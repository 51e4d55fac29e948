"""What is told of each request: a log line, metrics and a span. None has the address, a header or an error's text."""

import time
import traceback
from http import HTTPMethod
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from infra.telemetry import metrics

if TYPE_CHECKING:
    from infra.telemetry.spans import Spans

_PROBES = ("/live", "/ready")
_METHODS = frozenset(map(str, HTTPMethod))

_log = structlog.get_logger()


def observed(app: ASGIApp, spans: "Spans | None") -> ASGIApp:
    return _Traced(_Counted(app), spans) if spans else _Counted(app)


class _Counted:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = sent = time.monotonic()
        state = scope.setdefault("state", {})
        state["status"] = 0

        async def noting(message: Message) -> None:
            nonlocal sent
            state["status"], sent = message.get("status", state["status"]), time.monotonic()
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except Exception as error:
            frames = reversed(traceback.extract_tb(error.__traceback__)[-3:])
            _log.error("fault", error=type(error).__name__, at=[f"{Path(f.filename).name}:{f.lineno}" for f in frames])
        if scope["path"] not in _PROBES:
            route, status, seconds = _route(scope), state["status"], sent - started
            metrics.HTTP_REQUESTS.labels(_method(scope), route or "(other)", status).inc()
            metrics.HTTP_SECONDS.labels(route or "(other)").observe(seconds)
            who, trace_id = state.get("caller", {}), state.get("trace_id")
            _log.info("request", route=route, status=status, ms=round(seconds * 1000), trace_id=trace_id, **who)


class _Traced:
    def __init__(self, app: _Counted, spans: "Spans") -> None:
        self._app = app
        self._spans = spans

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PROBES:
            await self._app(scope, receive, send)
            return
        from opentelemetry.trace import StatusCode

        headers, method = MutableHeaders(scope=scope), _method(scope)
        with self._spans.request(method, headers.get("traceparent", "")) as (span, onward):
            headers["traceparent"] = onward
            await self._app(scope, receive, send)
            state = scope["state"]
            span.set_attribute("http.response.status_code", state["status"])
            if route := _route(scope):
                span.update_name(f"{method} {route}")
                span.set_attribute("http.route", route)
            if trace_id := state.get("trace_id"):
                span.set_attribute("decisis.trace_id", trace_id)
            if state["status"] >= 500:
                span.set_status(StatusCode.ERROR)


def _route(scope: Scope) -> str | None:
    """Its template, such as `/v1/decisions/{trace_id}`."""
    return getattr(scope.get("route"), "path", None)


def _method(scope: Scope) -> str:
    """A caller may send any word."""
    return scope["method"] if scope["method"] in _METHODS else "_OTHER"

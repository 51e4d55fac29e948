"""Whether the standard `OTEL_*` variables ask for spans. Unless they do, no tracer is imported."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from infra.settings import HttpAddress
from schemas.errors import UsageError

if TYPE_CHECKING:
    from infra.telemetry.spans import Spans


@contextmanager
def spans_if_wanted() -> Iterator["Spans | None"]:
    """Raises `UsageError` if they are asked for in a way that would send none."""
    if not _are_wanted():
        yield None
        return
    try:
        from infra.telemetry.spans import Spans
    except ImportError:
        raise UsageError(
            "The OTEL_* variables ask for spans, which need OpenTelemetry's SDK. Install 'decisis[tracing]', or set "
            "OTEL_TRACES_EXPORTER=none."
        ) from None
    try:
        spans = Spans()
    except ValueError as error:
        raise UsageError(f"An OTEL_* variable is wrong: {error}") from None
    with closing(spans):
        yield spans


def _are_wanted() -> bool:
    exporter, endpoint = _value("OTEL_TRACES_EXPORTER").lower(), _of_otlp("ENDPOINT")
    if _value("OTEL_SDK_DISABLED").lower() == "true" or exporter == "none" or not (exporter or endpoint):
        return False
    if exporter not in ("", "otlp") or _of_otlp("PROTOCOL") not in ("", "http/protobuf"):
        raise UsageError(
            "Spans are sent only as OTLP over HTTP. Set OTEL_TRACES_EXPORTER to otlp or none, and "
            "OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf. A collector takes that on port 4318."
        )
    if endpoint:
        try:
            HttpAddress(endpoint)
        except ValueError as error:
            raise UsageError(f"OTEL_EXPORTER_OTLP_ENDPOINT: {error}") from None
    return True


def _of_otlp(option: str) -> str:
    return _value(f"OTEL_EXPORTER_OTLP_TRACES_{option}") or _value(f"OTEL_EXPORTER_OTLP_{option}")


def _value(name: str) -> str:
    return os.environ.get(name, "").strip()

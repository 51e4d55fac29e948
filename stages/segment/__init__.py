"""The segment stage: splits a guarded reply, and says how long to wait after each piece."""

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.guarded import Segmented
from schemas.knowledge import language_of
from schemas.parsed import Humanize
from schemas.parts import Segment
from schemas.tenant import SegmentSettings
from stages.ports import Ports, Stage
from stages.segment.split import split

_UNCHANGED = Humanize()


def build(ports: Ports) -> Stage:
    tenants = ports.tenants

    def stage(envelope: Envelope) -> Envelope:
        guarded, identity, parsed = envelope.guarded, envelope.identity, envelope.parsed
        if guarded is None or identity is None or parsed is None:
            raise Refused(ReasonCode.NOT_GUARDED, "The reply has not passed the guardrail, so it cannot be sent.")
        settings = tenants(identity.tenant).segments
        return replace(
            envelope, segmented=segment(guarded.text, identity.trace_id, parsed.locale, settings, parsed.humanize)
        )

    return stage


def segment(
    text: str, trace_id: str, locale: str, settings: SegmentSettings, humanize: Humanize | None = None
) -> Segmented:
    """The segments' texts, joined with nothing between them, are `text`. Nothing is waited for after the last."""
    asked = humanize or _UNCHANGED
    strategy = asked.length_bucket_strategy or settings.strategy
    low, high = _delay_range(settings, asked)
    bands, prefix = settings.bands, trace_id[:16]
    segments: list[Segment] = []
    for number, piece in enumerate(
        split(text, language_of(locale), settings.min_chars, settings.max_chars, strategy), 1
    ):
        length = len(piece)
        for band in bands:
            if band.from_chars <= length:
                delay = band.delay_ms
        delay = low if delay < low else high if delay > high else delay
        segments.append({"segment_id": f"{prefix}-{number}", "text": piece, "delay_after": delay})
    if segments:
        segments[-1]["delay_after"] = 0
    return Segmented(segments, strategy)


def _delay_range(settings: SegmentSettings, asked: Humanize) -> tuple[int, int]:
    """A bound that the request gives wins over the tenant's, and moves the other if they would cross."""
    if not (settings.humanize if asked.enabled is None else asked.enabled):
        return 0, 0
    low = settings.min_delay_ms if asked.min_delay_ms is None else asked.min_delay_ms
    high = max(settings.max_delay_ms, low) if asked.max_delay_ms is None else asked.max_delay_ms
    return min(low, high), high

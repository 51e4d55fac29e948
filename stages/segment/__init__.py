"""The segment stage: splits a guarded reply, and says how long to wait after each piece."""

from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.envelope import Envelope
from schemas.errors import Refused
from schemas.guarded import Segmented
from schemas.knowledge import language_of
from schemas.parsed import Humanize
from schemas.parts import Segment
from schemas.tenant import DelayBand, SegmentSettings
from stages.common.split import cuts
from stages.ports import Ports, Stage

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
    places = cuts(text, language_of(locale), settings.min_chars, settings.max_chars, strategy)
    prefix = trace_id[:16]
    segments: list[Segment] = [
        {"segment_id": prefix + suffix, "text": text[start:end], "delay_after": delay}
        for suffix, start, end, delay in _plan(places, settings.bands, *_delay_range(settings, asked))
    ]
    return Segmented(segments, strategy)


@lru_cache(maxsize=1024)
def _plan(
    places: tuple[int, ...], bands: tuple[DelayBand, ...], low: int, high: int
) -> list[tuple[str, int, int, int]]:
    """Each segment's number, start, end and delay. Replies from one template share it."""
    plan = []
    for number, (start, end) in enumerate(pairwise(places), 1):
        delay = next(band.delay_ms for band in reversed(bands) if band.from_chars <= end - start)
        plan.append((f"-{number}", start, end, min(max(delay, low), high) if end < places[-1] else 0))
    return plan


def _delay_range(settings: SegmentSettings, asked: Humanize) -> tuple[int, int]:
    """A bound that the request gives wins over the tenant's, and moves the other if they would cross."""
    if not (settings.humanize if asked.enabled is None else asked.enabled):
        return 0, 0
    low = settings.min_delay_ms if asked.min_delay_ms is None else asked.min_delay_ms
    high = max(settings.max_delay_ms, low) if asked.max_delay_ms is None else asked.max_delay_ms
    return min(low, high), high

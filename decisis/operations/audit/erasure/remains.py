"""What an erasure cannot reach, and until when."""

from dataclasses import dataclass
from datetime import UTC, datetime

from infra.kafka.topics import PERSONAL, Topics
from infra.settings import Settings


@dataclass(frozen=True)
class Remainder:
    place: str
    what: str
    until: str
    """A time in UTC, or words."""


_ALWAYS = (
    Remainder(
        "Backups taken before now, and exports",
        "Whole records. A restore passes over them, while Kafka or ClickHouse has the erasure",
        "you delete them",
    ),
    Remainder(
        "The docket, and the registrars' copies of it",
        "Each trace_id, receipt and request_hash, and the request_id of an amendment",
        "for ever",
    ),
    Remainder(
        "The stubs, in ClickHouse, on the topic erasures and in later backups",
        "Tenant, program, month, outcome, time and receipt; and hashes, from which a guess at a request_id or at a "
        "whole request could be confirmed",
        "for ever",
    ),
    Remainder("Spools on other machines", "Requests that wait for Kafka. They will be decided anew", "they are sent"),
    Remainder(
        "Workers' memory", "Cached answers of outside sources, and recent questions", "they expire, or a restart"
    ),
    Remainder(
        "Logs, ClickHouse's query log and Redis's append-only file",
        "Trace ids and receipts; in the query log, ids that were looked up; in Redis's, what was proposed for "
        "approval, and the examples of back-tests",
        "they are rotated",
    ),
)


def remains(settings: Settings, last_ms: int, detached_parts: int = 0) -> list[Remainder]:
    """`last_ms` is the time of the newest erased record."""
    by_end: dict[int | None, list[str]] = {}
    topics = Topics(settings)
    for topic, kept_ms in topics.longest_kept_ms(PERSONAL).items():
        by_end.setdefault(None if kept_ms is None else last_ms + kept_ms, []).append(topics.name(topic))
    now_ms = datetime.now(UTC).timestamp() * 1000
    found = [
        Remainder(f"Kafka: {', '.join(names)}", "Whole requests and results", _when(end_ms))
        for end_ms, names in by_end.items()
        if end_ms is None or end_ms > now_ms
    ]
    if detached_parts:
        place = f"ClickHouse's detached parts of trace_log ({detached_parts})"
        found.append(Remainder(place, "Perhaps whole records", "the administrator drops them"))
    return [*found, *_ALWAYS]


def _when(epoch_ms: int | None) -> str:
    if epoch_ms is None or epoch_ms > 10**14:
        return "you give these topics a retention"
    return f"{datetime.fromtimestamp(epoch_ms // 1000, UTC):%Y-%m-%d %H:%M} UTC"

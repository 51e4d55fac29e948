"""Where a record came from and when: its receipt and the server clock."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME, Message

from infra.kafka.client import Headers, Output
from infra.kafka.headers import chosen, framing_in, returned_names
from infra.kafka.reader import Unopened, place
from infra.kafka.topics import ENTRANCES, MissingTopic, Topics
from schemas.edits import Edit
from schemas.envelope import Channel, Origin
from schemas.errors import Unavailable
from schemas.framing import Framing
from schemas.jsonio import UNREADABLE, dumps
from schemas.limits import ORIGINAL_BYTES

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_KEY_BYTES = 64 * 1024
_REPLAY_HEADER = "decisis-replay"
FRAMING_HEADER = "decisis-framing"
"""On `interactive`: the `Framing` out of which `serve` took the request."""
_TRACEPARENT = re.compile(rb"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_IDS_SECONDS = 1.0


class _Replay(msgspec.Struct, frozen=True, tag_field="format", tag="replay/1"):
    receipt: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}:[0-9]{1,9}:[0-9]{1,18}\Z")]
    received_at: Annotated[datetime, msgspec.Meta(tz=True)]
    channel: Channel
    attempt: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
    cut: bool = False
    edits: tuple[Edit, ...] = ()
    topic: str = ""
    headers: dict[str, bytes | None] = {}
    framing: Framing | None = None


def receipt(topic_id: str, partition: int, offset: int) -> str:
    return f"{topic_id}:{partition}:{offset}"


def locate(receipt: str) -> tuple[str, int, int]:
    """The topic id, partition and offset of a receipt."""
    topic_id, partition, offset = receipt.split(":")
    return topic_id, int(partition), int(offset)


def trace_headers(origin: Origin) -> Headers | None:
    return [("traceparent", origin.traceparent)] if origin.traceparent else None


def replay(topics: Topics, origin: Origin) -> Output:
    """The message that sends `origin.value` through the stages again, under its first receipt and time."""
    header = _Replay(**{name: getattr(origin, name) for name in _Replay.__struct_fields__})
    headers: Headers = [(_REPLAY_HEADER, dumps(header)), *(trace_headers(origin) or ())]
    return Output(topics.name("operators"), origin.key, origin.value, headers)


class OriginReader:
    def __init__(self, topics: Topics, names: Sequence[str]) -> None:
        self._topics = topics
        self._short = {topics.name(name): name for name in names}
        self._returned = returned_names()
        self._ids: dict[str, str] = {}
        self._ids_at = 0.0

    def origins(self, batch: Sequence[Message]) -> list[Origin]:
        self._refresh_ids()
        return [self._origin(message) for message in batch]

    def forget(self) -> None:
        self._ids = {}

    def _refresh_ids(self) -> None:
        if self._ids and time.monotonic() - self._ids_at < _IDS_SECONDS:
            return
        try:
            ids = self._topics.ids(self._short.values())
        except MissingTopic as error:
            raise Unavailable(str(error)) from None
        if self._ids and ids != self._ids:
            raise MissingTopic("A topic was made again, so its offsets have restarted.")
        self._ids, self._ids_at = ids, time.monotonic()

    def _origin(self, message: Message) -> Origin:
        name, partition, offset = place(message)
        topic, value, key, headers = self._short[name], message.value(), message.key(), _headers(message)
        cut = len(value or b"") > ORIGINAL_BYTES or isinstance(message, Unopened)
        if cut or len(key or b"") > _KEY_BYTES:
            value, key = value and value[:ORIGINAL_BYTES], key and key[:_KEY_BYTES]
        parent = headers.get("traceparent")
        traceparent = parent.decode() if parent and _TRACEPARENT.fullmatch(parent) else None
        own = receipt(self._ids[topic], partition, offset)
        # Only operators can write to their topic, so only there may a header say what a record is.
        if topic == "operators" and (again := _replay_of(headers)):
            first = "" if again.channel == "interactive" else again.topic or self._topics.name(again.channel)
            kept: dict[str, Any] = msgspec.structs.asdict(again) | {"cut": again.cut or cut, "topic": first}
            return Origin(value=value, key=key, traceparent=traceparent, entrance=own, **kept)
        kind, appended_ms = message.timestamp()
        at = _EPOCH + timedelta(milliseconds=appended_ms) if kind == TIMESTAMP_LOG_APPEND_TIME else datetime.now(UTC)
        channel: Channel = topic if topic in ENTRANCES else "intake"  # type: ignore[assignment]
        if channel == "interactive":
            return Origin(own, at, value, key, channel, 0, cut, traceparent, framing=_served_framing(headers))
        origin = Origin(own, at, value, key, channel, 0, cut, traceparent, topic=name)
        if not headers:
            return origin
        return msgspec.structs.replace(origin, headers=chosen(headers, self._returned), framing=framing_in(headers))


def _headers(message: Message) -> dict[str, bytes | None]:
    try:
        return dict(message.headers() or ())  # type: ignore[arg-type]
    except (UnicodeDecodeError, SystemError):  # a name that is not UTF-8; the request may still be good
        return {}


def _served_framing(headers: dict[str, bytes | None]) -> Framing | None:
    try:
        return msgspec.json.decode(headers.get(FRAMING_HEADER) or b"null", type=Framing | None)
    except UNREADABLE:
        return None


def _replay_of(headers: dict[str, bytes | None]) -> _Replay | None:
    try:
        again = msgspec.json.decode(headers.get(_REPLAY_HEADER) or b"", type=_Replay)
        return msgspec.structs.replace(again, received_at=again.received_at.astimezone(UTC))
    except (*UNREADABLE, OverflowError):
        return None

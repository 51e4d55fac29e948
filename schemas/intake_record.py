"""What a result repeats of the Kafka record that brought its request, so that the sender can match the two."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from schemas.envelope import Origin

RETURNED_BYTES = 1024
"""The longest key or header that comes back. Part of an id could match the wrong request, so none is cut short."""


class IntakeRecord(Struct, frozen=True, omit_defaults=True):
    """`schemas.decision.KafkaRecord` describes it."""

    topic: str
    partition: int
    offset: int
    key: str | None = None
    key_base64: bytes | None = None
    headers: dict[str, str] = {}
    headers_base64: dict[str, bytes] = {}
    too_long: list[str] = []

    def chosen_headers(self) -> dict[str, bytes | None]:
        """As `Origin.headers` had them."""
        long = [name.removeprefix("headers.") for name in self.too_long if name != "key"]
        texts = {name: text.encode() for name, text in self.headers.items() if name != "traceparent"}
        return {**texts, **self.headers_base64, **dict.fromkeys(long)}


def intake_record(origin: "Origin") -> IntakeRecord | None:
    if not origin.topic:
        return None
    _, partition, offset = origin.receipt.split(":")
    key, key_base64, too_long = None, None, []
    if origin.key is not None:
        if len(origin.key) > RETURNED_BYTES:
            too_long.append("key")
        elif (key := _text(origin.key)) is None:
            key_base64 = origin.key
    texts, others = {"traceparent": origin.traceparent} if origin.traceparent else {}, {}
    for name, value in origin.headers.items():
        if value is None:
            too_long.append(f"headers.{name}")
        elif (text := _text(value)) is None:
            others[name] = value
        else:
            texts[name] = text
    return IntakeRecord(origin.topic, int(partition), int(offset), key, key_base64, texts, others, too_long)


def _text(value: bytes) -> str | None:
    """A number in binary is often valid UTF-8, but it is not printable."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        return None
    return text if text.isprintable() else None

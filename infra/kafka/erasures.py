"""The compacted topic `erasures`, which lets a restore apply what was erased after its backup was taken."""

from collections.abc import Iterator

import msgspec

from infra.kafka.client import Output
from infra.kafka.reader import Reader, place
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.erasure import Erasure, Stub
from schemas.errors import UsageError
from schemas.jsonio import UNREADABLE, dumps


def message(topics: Topics, erasure: Erasure) -> Output:
    return Output(topics.name("erasures"), erasure.stubs[0].erasure_id, dumps(erasure))


def erasures(reader: Reader) -> Iterator[Erasure]:
    """The oldest first. One may come more than once."""
    for record in reader.read("erasures"):
        try:
            yield msgspec.json.decode(record.value() or b"", type=Erasure)
        except UNREADABLE:
            topic, _, offset = place(record)
            raise UsageError(
                f"Offset {offset} of {topic} is not an erasure of this release. Upgrade: to pass over it could bring "
                "an erased person back."
            ) from None


def erased_stubs(settings: Settings) -> Iterator[Stub]:
    with Reader(settings) as reader:
        for erasure in erasures(reader):
            yield from erasure.stubs

"""What an erased record leaves behind, and how an erasure vouches for it. `docs/erasure.md` publishes the recipe."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, structs

from schemas.trace import length_prefixed

Cause = Literal["erase", "expire"]
CAUSES: tuple[Cause, ...] = get_args(Cause)
"""Each is also the `action` of the chained record of such an erasure."""


class Stub(Struct, frozen=True):
    """A row of `stub_log`. Up to `receipt`, and in `tenant` and `program`, it repeats the record that it stands for."""

    chain: str
    seq: int
    prev_hash: str
    record_hash: str
    kind: str
    recorded_ms: int
    trace_id: str
    request_hash: str
    receipt: str
    attempt: int
    action_id: str
    tenant: str
    program: str
    month: str
    outcome: str
    cause: str
    erasure_id: str = ""
    erased_ms: int = 0
    """These two name the chained record that hashes all the other fields."""

    def hashed(self) -> bytes:
        return length_prefixed(structs.astuple(self)[:-2])


class Erasure(Struct, frozen=True, tag_field="format", tag="erasure/1"):
    """A message on the topic `erasures`, under its `erasure_id`."""

    stubs: Annotated[list[Stub], Meta(min_length=1)]
    checkpoint: dict[str, str] | None = None
    """A row of `checkpoint_log` that covers its chained record. An older backup has none."""


def stubs_hash(stubs: Iterable[Stub]) -> str:
    """SHA-256, in hex, in the order of their places. The `erasure_id` is its first 32 digits."""
    in_order = sorted(stubs, key=lambda stub: (stub.chain, stub.seq))
    return hashlib.sha256(b"".join(stub.hashed() for stub in in_order)).hexdigest()

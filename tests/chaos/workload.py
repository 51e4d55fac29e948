"""What a chaos run sends: an endless, seeded stream of requests, with copies, conflicts and rubbish among them."""

import json
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import NamedTuple

from tests.chaos.registry import PROGRAM
from tests.support.population import applications, encode

_SHARES = {"new": 77, "sourced": 8, "copy": 5, "respelt": 1, "conflict": 2, "invalid": 2, "corrected": 2, "rubbish": 3}

NOT_TEXT = {None: "EMPTY_MESSAGE", b"": "EMPTY_MESSAGE", b"\x00\x81\xfe\x9d": "MALFORMED_INPUT"}
"""Values that no line of a file can hold, so that `decisis decide` cannot be asked, each with its reason code."""


class Request(NamedTuple):
    kind: str
    topic: str
    key: bytes | None
    value: bytes | None


def stream(seed: int) -> Iterator[Request]:
    random, fresh = Random(f"workload {seed}"), applications(2**62, seed)
    past: list[bytes] = []
    invalid: list[tuple[dict, str, bytes]] = []
    people = count()

    def earlier():
        """Half follow so closely that they race the first; the rest come after faults have passed."""
        return past[-random.randint(1, min(len(past), random.choice((5, len(past)))))]

    while True:
        (kind,) = random.choices(list(_SHARES), list(_SHARES.values()))
        if not past or (kind == "corrected" and not invalid):
            kind = "new"
        topic = "interactive" if random.random() < 0.1 else "intake"
        key = random.choice((None, random.randbytes(4)))
        match kind:
            case "new":
                past.append(value := encode(next(fresh)))
            case "sourced":
                person = next(people)
                request = {"request_id": f"person-{person}", "program": PROGRAM, "as_of": "2026-03-10"}
                value = encode(request | {"facts": {"person": person}})
            case "copy":
                value = earlier()
            case "respelt":
                value = json.dumps(json.loads(earlier()), sort_keys=True).encode()
            case "conflict":
                value = _with_facts(json.loads(earlier()), assets=f"{random.randint(9000, 9999)}.00")
            case "invalid":
                invalid.append((request := next(fresh), topic, key := random.randbytes(4)))
                value = _spoilt(request, random)
            case "corrected":
                request, topic, key = invalid.pop()  # close behind it, on its partition
                value = encode(request)
            case _:
                value = random.choice((*NOT_TEXT, earlier()[:60], b'{"program":"snap-ny"}'))
        yield Request(kind, topic, key, value)


def _spoilt(request: dict, random: Random) -> bytes:
    return random.choice(
        (
            _with_facts(request, earned_income="a lot"),
            _with_facts(request, household_size=0),
            encode(request | {"program": "snap-atlantis"}),
            encode(request | {"as_of": "1990-01-01"}),
        )
    )


def _with_facts(request: dict, **facts) -> bytes:
    return encode(request | {"facts": request["facts"] | facts})

"""What a chaos run sends: an endless, seeded stream of requests, with amendments, copies and rubbish among them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from random import Random
from typing import NamedTuple

from tests.chaos.households import stories
from tests.chaos.registry import PROGRAM
from tests.support.population import applications, encode

_SHARES = {"new": 82, "sourced": 3, "copy": 5, "respelt": 1, "conflict": 2, "invalid": 2, "corrected": 2, "rubbish": 3}
_STORIES_PER_REQUEST = 0.04

NOT_TEXT = {None: "EMPTY_MESSAGE", b"": "EMPTY_MESSAGE", b"\x00\x81\xfe\x9d": "MALFORMED_INPUT"}
"""Values that no line of a file can hold, so that `decisis decide` cannot be asked, each with its reason code."""


class Request(NamedTuple):
    kind: str
    topic: str
    key: bytes | None
    value: bytes | None
    subject: str = ""
    """Only for the requests of a household, which no later request copies."""
    early: bool = False
    """Sent while a worker of the first release ran."""


class Person(NamedTuple):
    tenant: str
    subject: str
    requests: int


class Workload:
    """Households come between the other requests, and change none of them."""

    def __init__(self, seed: int, *, early: bool = False) -> None:
        self.early = early
        """While it is set, no request has a period or amends, since the first release knows neither."""
        self.finished: list[Person] = []
        """The households that will send nothing more."""
        self._seed = seed

    def foreseen(self, requests: int) -> list[Request]:
        """Nearly all of a run's requests that are no household's, and ask no source, which a fault may fail."""
        return [each for each in islice(_single_requests(self._seed), int(0.92 * requests)) if each.kind != "sourced"]

    def __iter__(self) -> Iterator[Request]:
        random, fresh = Random(f"places {self._seed}"), stories(self._seed)
        due: defaultdict[int, list[Request | Person]] = defaultdict(list)
        for place, request in enumerate(_single_requests(self._seed)):
            if self.early:
                yield request._replace(early=True)
                continue
            if random.random() < _STORIES_PER_REQUEST:
                steps = next(fresh)
                person = Person(steps[0].request["tenant"], steps[0].request["subject_id"], len(steps))
                for after, kind, sent in steps:
                    due[place + after].append(Request(kind, *_entrance(random), encode(sent), person.subject))
                due[place + max(step.after for step in steps)].append(person)
            yield request
            for each in due.pop(place, ()):
                if isinstance(each, Person):
                    self.finished.append(each)
                else:
                    yield each


def _entrance(random: Random) -> tuple[str, bytes | None]:
    return "interactive" if random.random() < 0.1 else "intake", random.choice((None, random.randbytes(4)))


def _single_requests(seed: int) -> Iterator[Request]:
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
        topic, key = _entrance(random)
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

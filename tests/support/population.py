"""A seeded population of New York SNAP applicants, as the bytes that an upstream system would send.

The households are invented. They are varied enough to take every path of the pack: all sizes and regions, incomes on
both sides of each limit, both languages, two federal fiscal years, and a few that lack a fact.
"""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random

_FIRST_DAY = date(2025, 10, 1)
_DAYS = 450
_SIZES = {1: 46, 2: 22, 3: 13, 4: 9, 5: 5, 6: 3, 7: 1, 9: 0.7, 12: 0.3}
_REGIONS = {"nyc": 58, "rest_of_state": 36, "nassau_suffolk": 6}
_UTILITIES = {"heating_cooling": 70, "limited": 10, "phone": 8, "none": 12}
_TENANTS = {"default": 70, "albany": 15, "erie": 10, "monroe": 5}


def requests(count: int, seed: int) -> Iterator[bytes]:
    """Valid requests with distinct ids. A longer run begins with the requests of a shorter one of the same seed."""
    return map(encode, applications(count, seed))


def applications(count: int, seed: int) -> Iterator[dict]:
    """The same requests, before they are encoded."""
    random = Random(seed)
    for number in range(count):
        request = {
            "request_id": f"app-{seed}-{number:07}",
            "program": "snap-ny",
            "tenant": _pick(random, _TENANTS),
            "subject_id": f"case-{random.randrange(10**7):07}",
            "as_of": (_FIRST_DAY + timedelta(days=random.randrange(_DAYS))).isoformat(),
            "facts": _household(random),
        }
        if random.random() < 0.2:
            request["locale"] = "es"
        if random.random() < 0.3:
            request["event"] = "RecertificationSubmitted"
        yield request


def encode(request: dict) -> bytes:
    return json.dumps(request, separators=(",", ":")).encode()


def _household(random: Random) -> dict:
    def dollars(chance, low, high):
        cents = random.randint(low * 100, high * 100) if random.random() < chance else 0
        return f"{cents // 100}.{cents % 100:02}"

    size, elderly = _pick(random, _SIZES), random.random() < 0.35
    poverty_line = 850 + 460 * size
    facts = {
        "household_size": size,
        "earned_income": dollars(0.2 if elderly else 0.7, 200, poverty_line * 2),
        "unearned_income": dollars(0.9 if elderly else 0.3, 100, poverty_line * (2 if elderly else 1)),
        "elderly_or_disabled": elderly,
        "shelter_cost": dollars(0.9, 250, 1600 + 200 * size),
        "utility_class": _pick(random, _UTILITIES),
        "region": _pick(random, _REGIONS),
        "dependent_care_cost": dollars(0.2 if size > 1 else 0, 50, 900),
        "medical_cost": dollars(0.5 if elderly else 0, 10, 600),
        "child_support_paid": dollars(0.04, 50, 500),
        "assets": dollars(0.7, 0, 8000),
    }
    if random.random() < 0.02:
        del facts[random.choice(("earned_income", "shelter_cost", "region"))]
    return facts


def _pick(random: Random, weights: dict):
    return random.choices(list(weights), list(weights.values()))[0]

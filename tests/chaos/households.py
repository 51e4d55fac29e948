"""Cases over time: an application with a period, and the amendments that follow it, race it or rival each other."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import NamedTuple

from tests.support.population import applications

_STORIES = {"alone": 30, "chain": 30, "rivals": 25, "refused first": 8, "sent twice": 7}
_LONGEST_GAP = 3000


class Step(NamedTuple):
    after: int
    """How many other requests go between the story's start and this one."""
    kind: str
    request: dict


def stories(seed: int) -> Iterator[list[Step]]:
    """Each has a subject of its own, with which all its request ids begin.

    Nothing amends a rival: if that lost, its amendment would hold its worker's offsets for 30 seconds.
    """
    random = Random(f"households {seed}")
    for number, drawn in enumerate(applications(2**62, -seed - 10**6)):
        if len(drawn["facts"]) == 11:  # one that lacks a fact grants nothing to amend
            yield _Story(drawn, f"household-{seed}-{number:07}", random).steps


class _Story:
    def __init__(self, drawn: dict, subject: str, random: Random) -> None:
        self._random = random
        self._who = {"program": "snap-ny", "tenant": drawn["tenant"], "subject_id": subject}
        self._start = date(2025, 10, 1) + timedelta(days=random.randrange(150))
        size = drawn["facts"]["household_size"]
        facts = drawn["facts"] | {"earned_income": str(random.randrange(500 * size)), "unearned_income": "0"}
        period = {"from": self._start.isoformat(), "to": "2026-08-31"}
        first = self._who | {"request_id": f"{subject}-0", "as_of": period["from"], "period": period, "facts": facts}
        self.steps = [Step(3, "period", first)]
        (story,) = random.choices(list(_STORIES), list(_STORIES.values()))
        links = {"alone": 0, "chain": random.randint(1, 3), "sent twice": 1}.get(story, random.randint(0, 1))
        for _ in range(links):
            self._amend(self.steps[-1], "amendment")
        last = self.steps[-1]
        if story == "rivals":
            for _ in range(random.randint(2, 3)):
                self._amend(last, "rival")
        elif story == "refused first":
            self._amend(self._amend(last, "bad amendment", "a lot")._replace(request=last.request), "amendment")
        elif story == "sent twice":
            self.steps.append(Step(self._near(last), "amendment copy", last.request))

    def _amend(self, parent: Step, kind: str, income: str = "") -> Step:
        on = self._start + timedelta(days=25 * len(self.steps))
        change = {"on": on.isoformat(), "facts": {"earned_income": income or str(self._random.randrange(900))}}
        request = self._who | {
            "request_id": f"{self._who['subject_id']}-{len(self.steps)}",
            "as_of": (on + timedelta(days=self._random.randrange(20))).isoformat(),
            "amends": parent.request["request_id"],
            "changes": [change],
        }
        self.steps.append(step := Step(self._near(parent), kind, request))
        return step

    def _near(self, step: Step) -> int:
        """Half race it, and some of those are even sent first."""
        return step.after + self._random.choice((self._random.randint(-1, 3), self._random.randrange(_LONGEST_GAP)))

"""How a rollout's two sides have compared: the exact figures, from ClickHouse, and the test that they must pass."""

from datetime import timedelta
from decimal import Decimal

from msgspec import Struct

from decisis.runtime.rollout_state import Start
from infra.clickhouse.store import Store
from schemas.rollout import UNKNOWN

_CLOCK_SKEW = timedelta(hours=1)
_QUERY = """
SELECT phase, answered_by, matches, expected, first_difference,
    {unknown:String} IN (baseline_outcome, candidate_outcome) AS unknown, count() AS n, min(request_id) AS example
FROM decision_comparisons
WHERE program = {program:String} AND decided_at >= toDateTime({since:UInt32}) AND rollout_id = {rollout:String}
GROUP BY ALL ORDER BY n DESC, first_difference
"""


class Place(Struct):
    first_difference: str
    expected: bool
    example: str
    """A `request_id`."""
    count: int = 0


class Figures(Struct):
    compared: int = 0
    mismatched: int = 0
    expected: int = 0
    not_compared: int = 0
    candidate_answered: int = 0
    differences: list[Place] = []

    def above(self, terms: Start) -> bool:
        return self.mismatched * 100 > Decimal(terms.threshold) * self.compared

    def objection(self, terms: Start, canary: "Figures") -> str | None:
        """Why the rollout may not answer more requests. A long, clean shadow must not thin out the `canary`."""
        if failing := next((each for each in (canary, self) if each.above(terms)), None):
            return (
                f"{failing.verdict(terms)}; most start at {failing.differences[0].first_difference}. Roll back and "
                "mend it, or start again with --expect."
            )
        if (self.mismatched + self.not_compared) * 100 > Decimal(terms.threshold) * (self.compared + self.not_compared):
            return (
                f"{self.not_compared} decisions were not compared, which could hide more mismatches than the threshold "
                f"of {terms.threshold}% allows. If the two sides make different outside calls, start again with "
                "--wait-ms."
            )
        if self.compared < terms.min_sample:
            return (
                f"There are {self.compared} comparisons, fewer than the minimum sample of {terms.min_sample}. Wait for "
                "more requests, or start again with a lower --min-sample."
            )
        return None

    def rate(self) -> str:
        return f"{100 * self.mismatched / self.compared:.4g}%" if self.compared else ""

    def verdict(self, terms: Start) -> str:
        return (
            f"{self.mismatched} of {self.compared} comparisons differ ({self.rate()}), "
            f"above the threshold of {terms.threshold}%"
        )


def exact(store: Store, terms: Start, phase: str | None = None) -> Figures:
    """Of one phase, or of all."""
    since = int((terms.at - _CLOCK_SKEW).timestamp())
    params = {"unknown": UNKNOWN, "program": terms.program, "since": since, "rollout": terms.rollout_id}
    figures, places = Figures(), dict[tuple[str, bool], Place]()
    for row in store.rows(_QUERY, params):
        if phase not in (None, row["phase"]):
            continue
        count = row["n"]
        figures.candidate_answered += count * (row["answered_by"] == "candidate")
        if row["unknown"]:
            figures.not_compared += count
            continue
        figures.compared += count
        if not row["matches"]:
            figures.expected += count * row["expected"]
            figures.mismatched += count * (not row["expected"])
            key = row["first_difference"], row["expected"]
            places.setdefault(key, Place(*key, row["example"])).count += count
    figures.differences = sorted(places.values(), key=lambda place: (place.expected, -place.count))
    return figures

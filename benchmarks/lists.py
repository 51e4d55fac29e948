"""The part of `benchmarks.audit` about paged lists: the staff's work that it mixes into the trail, and the measure."""

import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from msgspec.structs import replace

from decisis.operations.access import local_actor
from decisis.operations.audit.selection import Selection
from decisis.operations.dlq.selection import Selection as Letters
from decisis.operations.filters import Filters
from decisis.operations.lists.decisions import comparisons, search
from decisis.operations.lists.letters import groups, letters
from decisis.operations.lists.reviews import reviews
from decisis.operations.paging import Page, Paging
from infra.clickhouse.store import decode_trace
from infra.settings import Settings
from schemas.codes import ReasonCode
from schemas.identity import resolution_trace_id
from schemas.jsonio import EMPTY_OBJECT, dumps
from schemas.parsed import Resolution
from schemas.rollout import SideBySide
from schemas.trace import Action, Letter, Record

REVIEWED, RESOLVED, REFUSED, COMPARED, DIFFERING = 0.01, 0.9, 0.005, 0.2, 0.01
"""Shares of requests; but the second is of those reviewed, and the last of those compared."""
LATER_PAGE = 10
TARGET = 0.05


def with_staff_work(decisions: Iterator[Record], chance: random.Random) -> Iterator[Record]:
    """Evenly spread, which is the worst case for an index. The records are not yet chained."""
    for record in decisions:
        lot = chance.random()
        if lot < REVIEWED:
            yield from _reviewed(record, chance)
        elif lot < REVIEWED + REFUSED:
            yield from _refused(record, chance)
        elif lot < REVIEWED + REFUSED + COMPARED:
            same = chance.random() > DIFFERING
            sides = SideBySide("r1", "shadow", "baseline", "ruleset", "a", "b", "", "", {}, {}, same, False, "")
            compared = f'"evaluated":{{"comparison":{dumps(sides).decode()},'
            yield replace(record, body=record.body.replace('"evaluated":{', compared, 1))
        else:
            yield record


def _reviewed(record: Record, chance: random.Random) -> Iterator[Record]:
    trace = decode_trace(record.body)
    open_case = replace(trace.evaluated.evaluation, outcome="needs_review", review_reason="A visit is needed.")
    yield replace(record, body=dumps(replace(trace, evaluated=replace(trace.evaluated, evaluation=open_case))).decode())
    if chance.random() < RESOLVED:
        body = dumps(replace(trace, review=Resolution("reviewer", "approve", record.trace_id, "", EMPTY_OBJECT)))
        yield replace(
            record, trace_id=resolution_trace_id(record.trace_id), receipt=f"{record.receipt}+1", body=body.decode()
        )


def _refused(record: Record, chance: random.Random) -> Iterator[Record]:
    """Two in five are replayed, and one each is discarded, sent again by its sender, and left open."""
    now, trace = datetime.now(UTC), decode_trace(record.body)
    message = f"fact_{chance.randrange(40)}: this is not an amount."
    letter = Letter(
        "condition-validate", ReasonCode.INVALID_FACT, message, now, "intake", 0, trace.input.encode(), None, False
    )
    yield replace(record, kind="dead_letter", body=dumps(letter).decode())
    fate = chance.choice(("replay", "replay", "discard", "sent again", "open"))
    if fate in ("replay", "discard"):
        done = Action(f"{chance.getrandbits(128):032x}", fate, "operator", now, receipt=record.receipt)
        yield replace(record, kind="action", request_id="", request_hash="", subject_id="", body=dumps(done).decode())
    if fate == "replay":
        yield replace(record, body=dumps(replace(trace, attempt=1)).decode())
    elif fate == "sent again":
        yield replace(record, receipt=f"{record.receipt}+1")


def measure_lists(settings: Settings, selected_rows: Callable[[], int], total: int, subject_id: str) -> bool:
    """It counts the rows that the server reads in all tables, for pages of 50."""
    asking = local_actor(), settings.replace(kafka=None)
    lists: dict[str, Callable[[Paging], Page[Any]]] = {
        "search": partial(search, *asking, Selection()),
        "search by subject": partial(search, *asking, Selection(subject=subject_id)),
        "search by a rare outcome": partial(search, *asking, Selection(outcome="needs_review")),
        "search that finds nothing": partial(search, *asking, Selection(tenant="nobody", outcome="eligible")),
        "the review queue": partial(reviews, *asking, Filters(), False),
        "resolved reviews": partial(reviews, *asking, Filters(), True),
        "dead letters": partial(letters, *asking, Letters()),
        "their groups": partial(groups, *asking, Letters()),
        "comparisons": partial(comparisons, *asking, "r1", None),
        "comparisons that differ": partial(comparisons, *asking, "r1", "differs"),
    }
    worst = 0.0
    for name, read in lists.items():
        shares: list[float] = []
        after = None
        while len(shares) < LATER_PAGE and (after or not shares):
            before = selected_rows()
            page = read(Paging(50, after))
            assert page.items or "nothing" in name, name
            shares.append((selected_rows() - before) / total)
            after = page.next
        worst = max(worst, *shares)
        later = f", and {shares[-1]:.2%} for page {len(shares)}" * (len(shares) > 1)
        print(f"{name}: {shares[0]:.2%} of the rows read for page 1{later} (target: under {TARGET:.0%})", flush=True)
    return worst < TARGET

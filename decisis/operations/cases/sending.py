"""Sending a mass change's amendments through the pipeline, no faster than it has room for them.

Besides the rate that was asked for, there is a `Window`.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from decisis.operations.cases.caseload import OpenCase
from decisis.operations.cases.effects import Amended
from infra.clickhouse.client import Params
from infra.clickhouse.store import Store, in_batches
from infra.kafka import client
from infra.kafka.client import Output
from infra.kafka.origins import receipt
from infra.kafka.reader import place
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.errors import Unavailable

_TURN_SECONDS = 0.5
_QUEUE_SECONDS = 3.0
_LEAST_WINDOW, _MOST_WINDOW = 500, 10_000
_QUIET_SECONDS = 5.0

_BY_RECEIPT = "receipt IN {keys:Array(String)}"
_CHAINS = "SELECT chain, max(seq) AS last FROM trace_log GROUP BY chain"
_RESULTS = """
WITH JSONExtract(body, 'Tuple(reason_code String, message String, evaluated Tuple(evaluation Tuple(
    outcome String, review_reason String, adjustments Array(Tuple(month String, was String, now String)),
    periods Array(Tuple(`from` String, `to` String, outcome String)))))') AS b, b.evaluated.evaluation AS e
SELECT
    chain, seq, receipt, subject_id, multiIf(kind = 'decision', e.outcome, kind = 'duplicate', 'duplicate', 'rejected'),
    arrayMap(a -> [a.1, a.2, a.3], e.adjustments),
    arrayMap(p -> [p.1, p.2], arrayFilter(p -> p.3 = 'eligible', e.periods)),
    if(kind = 'dead_letter', concat(b.reason_code, ': ', b.message), e.review_reason)
FROM trace_log PREWHERE kind != 'action' AND {condition}
SETTINGS max_threads = 1
"""


class Amendment(NamedTuple):
    case: OpenCase
    request_id: str
    request: bytes


class Window:
    """How many cases may be on their way: as many as came back during the quickest round trip and three seconds more.

    That trip takes its time however few are sent, so the run adds about three seconds to a live request's wait. While
    live traffic has a backlog, little comes back, and the window closes to its least.
    """

    def __init__(self) -> None:
        self._quickest = math.inf
        self._returned: deque[float] = deque()

    def note(self, sent_at: float, now: float) -> None:
        self._quickest = min(self._quickest, now - sent_at)
        self._returned.append(now)

    def size(self, now: float) -> int:
        while self._returned and self._returned[0] < now - self._quickest - _QUEUE_SECONDS:
            self._returned.popleft()
        return min(max(len(self._returned), _LEAST_WINDOW), _MOST_WINDOW)


class Sender:
    def __init__(self, settings: Settings, store: Store, rate: float, timeout: float) -> None:
        topics = Topics(settings)
        self._topic, self._topic_id = topics.name("operators"), topics.ids(["operators"])["operators"]
        self._producer = client.producer(settings, {"linger.ms": 1000})  # each turn's cases leave together
        self._store = store
        self._rate = rate
        self._timeout = timeout
        self._pending: dict[str, tuple[Amendment, float]] = {}
        """By receipt, each with the time at which it was sent."""
        self._read: dict[str, int] = {row["chain"]: row["last"] for row in store.rows(_CHAINS)}
        """How far each hash chain has been read."""
        self._window = Window()

    def results(self, amendments: Iterator[Amendment]) -> Iterator[tuple[Amendment, Amended]]:
        """Each once it is stored. Raises `Unavailable` when nothing has come for the time allowed."""
        allowance, has_more = max(1, self._rate * _TURN_SECONDS), True
        turn_at = moved_at = checked_at = time.monotonic()
        while has_more or self._pending:
            if has_more and (room := min(int(allowance), self._window.size(turn_at) - len(self._pending))) > 0:
                self._send(some := list(islice(amendments, room)))
                allowance, has_more = allowance - len(some), len(some) == room
            time.sleep(max(0, turn_at + _TURN_SECONDS - time.monotonic()))
            stored, now = self._newly_stored(), time.monotonic()
            if not stored and (now - max(moved_at, checked_at) > _QUIET_SECONDS or now - moved_at > self._timeout):
                stored, checked_at = self._stored_late(), now
            yield from stored
            if stored or not self._pending:
                moved_at = now
            elif now - moved_at > self._timeout:
                raise Unavailable(
                    f"No result came for {self._timeout:g} s. What was sent is safe in Kafka. "
                    "See `decisis status`, then run this again to go on."
                )
            allowance, turn_at = allowance % 1 + min(now - turn_at, 2) * self._rate, now

    def _send(self, amendments: list[Amendment]) -> None:
        sent_at = time.monotonic()
        outputs = (Output(self._topic, each.request_id, each.request) for each in amendments)
        for each, message in zip(amendments, client.deliver_all(self._producer, outputs), strict=True):
            self._pending[receipt(self._topic_id, *place(message)[1:])] = each, sent_at

    def _newly_stored(self) -> list[tuple[Amendment, Amended]]:
        """A chain is stored in its order, so only its end is read, however long the trail is."""
        if not self._pending:
            return []
        chains = {f"chain{n}": chain for n, chain in enumerate(self._read)}
        unread = [f"(chain != {{{name}:String}} OR seq > {self._read[chain]:d})" for name, chain in chains.items()]
        condition = " AND ".join([*unread, "startsWith(receipt, {topic_id:String})"])
        return self._stored(condition, chains | {"topic_id": self._topic_id})

    def _stored_late(self) -> list[tuple[Amendment, Amended]]:
        """A record that ClickHouse lost, and the sweeper copied again, comes after those that follow it."""
        return [each for keys in in_batches(self._pending) for each in self._stored(_BY_RECEIPT, keys)]

    def _stored(self, condition: str, params: Params) -> list[tuple[Amendment, Amended]]:
        found = []
        with self._store.table(_RESULTS.format(condition=condition), params) as (_, rows):
            for chain, seq, key, *result in rows:
                self._read[chain] = max(seq, self._read.get(chain, 0))
                if sent := self._pending.pop(key, None):
                    found.append((sent[0], Amended(*result)))
                    self._window.note(sent[1], time.monotonic())
        return found

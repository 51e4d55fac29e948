"""Finds a worker at a chosen moment of its work, since a fault on an idle one shows nothing."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random

from confluent_kafka import KafkaException, Message

from tests.chaos.crew import RECORDS, Crew, Worker
from tests.chaos.schedule import WORKERS, Moment
from tests.chaos.servers import Servers
from tests.chaos.upstream import Upstream

_MOST_OWED = 0.3
"""Seconds. A worker that has been stopped for longer gets the time back, or on a slow machine it would starve."""

_RECEIPT = re.compile(rb"[0-9a-f]{32}:\d+:\d+")


class Catcher:
    def __init__(self, servers: Servers, crew: Crew, upstream: Upstream, random: Random) -> None:
        self._servers = servers
        self._crew = crew
        self._upstream = upstream
        self._random = random

    def catch(self, name: str, moment: Moment, wanted: Callable[[str], bool] = bool) -> tuple[Worker, int]:
        """Stops a worker again and again until it is found at that moment, and leaves it stopped there.

        What it is `writing` must include a receipt that is `wanted`.
        """
        worker, (reads, writes) = self._crew.workers[name][0], WORKERS[name]
        self._crew.wait(f"{name} to be at work", lambda: worker.metric(RECORDS) and worker.is_ready())

        offered: set[str] = set()
        owed = 0.0

        def caught() -> int:
            """What came while it was stopped does not count: it must have had the chance to take the record."""
            nonlocal offered
            before = self._servers.open_transactions(writes) if name == "segment" else set()
            if name == "segment" and moment == "writing" and not before:
                return 0
            backlog = self._servers.backlog(name, reads)
            earlier, offered = offered, self._receipts(backlog)
            if name == "segment":  # One that is still open after this pause is not that of a running process.
                written = offered if before & self._servers.open_transactions(writes) else set()
            elif writes is None:
                written = offered if self._is_stored(backlog) else set()
            else:
                written = offered & self._receipts(list(self._servers.latest(writes, len(backlog))))
            is_there = any(map(wanted, written)) if moment == "writing" else earlier & offered - written
            return len(backlog) if is_there else 0

        def look() -> int:
            nonlocal owed
            if owed > _MOST_OWED and self._random.random() < 0.5:
                time.sleep(owed)
                owed = 0
            time.sleep(self._random.uniform(0.001 if moment == "working" else 0.006, 0.02))
            worker.pause()
            paused_at = time.monotonic()
            with suppress(KafkaException):  # leaders or coordinators are still moving after an earlier fault
                if in_flight := caught():
                    return in_flight
            worker.resume()
            owed += time.monotonic() - paused_at
            return 0

        return worker, self._crew.wait(f"{name} to be caught {moment}", look, every=0)

    def _receipts(self, messages: list[Message]) -> set[str]:
        if messages and messages[0].topic().rpartition(".")[2] in ("intake", "interactive"):
            return set(map(self._upstream.receipt, messages))
        return {found[0].decode() for message in messages if (found := _RECEIPT.search(message.value()))}

    def _is_stored(self, traces) -> bool:
        firsts = {message.partition(): message for message in reversed(traces)}.values()
        records = (json.loads(message.value()) for message in firsts)
        places = " OR ".join(f"(chain = '{record['chain']}' AND seq = {record['seq']})" for record in records)
        return bool(places and self._servers.count(f"SELECT count() FROM trace_log WHERE {places}"))

"""Carries out each fault, on a worker that is seen to have work, and says what it hit."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NamedTuple

from confluent_kafka import KafkaException, Message

from infra.local.stack import LocalStack
from tests.chaos.crew import Crew, Worker
from tests.chaos.registry import PROGRAM, Registry
from tests.chaos.schedule import WORKERS, Fault, Moment
from tests.chaos.servers import DECISIS, Servers
from tests.chaos.upstream import Upstream

SESSION_SECONDS = 2
TRANSACTION_SECONDS = 4
_PAST_BOTH = TRANSACTION_SECONDS + 1.5
"""The broker looks for expired transactions once a second."""
_MOST_OWED = 0.3
"""Seconds. A worker that has been stopped for longer gets the time back, or on a slow machine it would starve."""

_RECEIPT = re.compile(rb"[0-9a-f]{32}:\d+:\d+")
_RETRIES = "decisis_retries_total"
_RECORDS = "decisis_records_total"


class Hit(NamedTuple):
    in_flight: int
    """Records that were waiting for the worker or in its hands. For Redis and the sweeper, the open traces."""
    note: str = ""


class Saboteur:
    """Has a method for each kind of fault."""

    def __init__(
        self, stack: LocalStack, servers: Servers, crew: Crew, upstream: Upstream, registry: Registry, seed: int
    ) -> None:
        self._stack = stack
        self._servers = servers
        self._crew = crew
        self._upstream = upstream
        self._registry = registry
        self._random = Random(f"faults {seed}")
        self._open_traces = f"{servers.namespace}:1:open"

    def kill(self, fault: Fault) -> Hit:
        if fault.target == "sweeper":
            (worker,) = self._crew.workers["sweeper"]
            in_flight = self._crew.wait("an open trace", lambda: self._servers.redis.zcard(self._open_traces))
        else:
            worker, in_flight = self._catch(fault.target, fault.moment)
        self._crew.kill(worker)
        self._crew.add(fault.target)
        return Hit(in_flight)

    def fail(self, fault: Fault) -> Hit:
        """The worker dies with a failed call's refusal written, and does that request again once the source is back."""
        self._registry.failing = True
        worker, in_flight = self._catch(
            fault.target, fault.moment, lambda receipt: self._person(receipt) in self._registry.unserved
        )
        self._crew.kill(worker)
        self._registry.failing = False
        self._crew.add(fault.target)
        return Hit(in_flight, "the source failed, and recovered while the worker was dead")

    def publish(self, fault: Fault) -> Hit:
        """The worker dies with a request written under one version, and does it again under the next."""
        worker, in_flight = self._catch(fault.target, fault.moment, lambda receipt: self._person(receipt) is not None)
        self._crew.kill(worker)
        for command in (
            ("rules", "publish", self._registry.second),
            ("rollout", "start", PROGRAM, "2.0.0", "--all-tenants"),
            ("rollout", "promote", PROGRAM, "--all-tenants", "--full", "--force"),
        ):
            subprocess.run([*DECISIS, *command], env=self._servers.environment, check=True, stdout=subprocess.DEVNULL)
        self._crew.add(fault.target)
        return Hit(in_flight, "a new version went live while the worker was dead")

    def forget(self, fault: Fault) -> Hit:
        name, reads = fault.target, WORKERS[fault.target][0]
        _, in_flight = self._catch(name, fault.moment)
        count = len(self._crew.workers[name])
        self._crew.drain(*self._crew.workers[name])
        before = self._servers.positions(name, reads)

        def deleted() -> bool:
            with suppress(KafkaException):  # it still counts a member that was killed
                self._servers.delete_group(name)
                return True
            return False

        self._crew.wait(f"the group {name} to be deleted", deleted)
        for _ in range(count):
            self._crew.add(name)
        self._crew.wait(
            f"{name} to read everything again",
            lambda: all(offset >= before[p] for p, offset in self._servers.positions(name, reads).items()),
        )
        return Hit(in_flight, f"its offsets were deleted, and it read {sum(before.values()):,} records again")

    def freeze(self, fault: Fault) -> Hit:
        """It wakes only when another process has committed in all of its partitions."""
        name, reads = fault.target, WORKERS[fault.target][0]
        retries = self._crew.workers[name][0].metric(_RETRIES)
        worker, in_flight = self._catch(name, fault.moment)
        frozen_at, before = time.monotonic(), self._servers.positions(name, reads)
        stand_in = self._crew.add(name)
        time.sleep(_PAST_BOTH)
        self._crew.wait(
            f"another {name} to take over",
            lambda: all(offset > before[p] for p, offset in self._servers.positions(name, reads).items()),
        )
        seconds = time.monotonic() - frozen_at
        worker.resume()
        self._await_sharing(name)
        self._crew.drain(stand_in)
        fate = "it had to give up its batch" if worker.metric(_RETRIES) > retries else "it had no batch left to commit"
        return Hit(in_flight, f"frozen for {seconds:.1f} s; {fate}")

    def add(self, fault: Fault) -> Hit:
        worker, in_flight = self._catch(fault.target, fault.moment)
        worker.resume()
        added = self._crew.add(fault.target)
        self._crew.wait(f"the new {fault.target} to take a share", lambda: added.metric(_RECORDS))
        return Hit(in_flight)

    def remove(self, fault: Fault) -> Hit:
        worker, in_flight = self._catch(fault.target, fault.moment)
        self._crew.drain(worker)
        return Hit(in_flight, "drained on SIGTERM")

    def crash(self, fault: Fault) -> Hit:
        (server,) = (service for service in self._stack.services if service.name == fault.target)
        witness = {"clickhouse": "recorder", "redis": "parse"}.get(server.name, "segment")
        worker, in_flight = self._catch(witness, fault.moment)
        if fault.moment == "working":  # so that the server may die in the middle of a write
            worker.resume()
            time.sleep(self._random.uniform(0, 0.03))
        server.kill()
        worker.resume()
        killed_at, sent = time.monotonic(), self._upstream.sent
        if server not in self._stack.brokers:
            workers = self._crew.workers[witness]
            retries = sum(each.metric(_RETRIES) for each in workers)
            self._crew.wait(f"{witness} to back off", lambda: sum(w.metric(_RETRIES) for w in workers) > retries)
            note = f"{witness} held its position"
        elif len(self._stack.brokers) > 1:
            self._crew.wait(f"work to go on without {server.name}", lambda: self._upstream.stored > sent + 50)
            note = "the other brokers carried on"
        else:
            note = "upstream went on sending"
        if server is self._stack.redis:
            shutil.rmtree(server.folder)
            note += "; its data was deleted"
        server.start()
        if server in self._stack.brokers:
            self._crew.wait("every replica to be in sync", self._is_in_sync)
            self._servers.reconnect()
        return Hit(in_flight, f"away for {time.monotonic() - killed_at:.1f} s; {note}")

    def wipe(self, fault: Fault) -> Hit:
        def wipe_open_traces():
            if not self._servers.redis.zcard(self._open_traces):
                return 0
            return self._servers.redis.pipeline().zcard(self._open_traces).flushall().script_flush().execute()[0]

        return Hit(self._crew.wait("an open trace", wipe_open_traces))

    def _catch(self, name: str, moment: Moment, wanted: Callable[[str], bool] = bool) -> tuple[Worker, int]:
        """Stops a worker again and again until it is found at that moment, and leaves it stopped there.

        What it is `writing` must include a receipt that is `wanted`.
        """
        worker, (reads, writes) = self._crew.workers[name][0], WORKERS[name]
        self._crew.wait(f"{name} to be at work", lambda: worker.metric(_RECORDS) and worker.is_ready())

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

    def _person(self, receipt: str) -> int | None:
        request = self._upstream.acknowledged.get(receipt)
        return json.loads(request.value)["facts"]["person"] if request and request.kind == "sourced" else None

    def _is_stored(self, traces) -> bool:
        firsts = {message.partition(): message for message in reversed(traces)}.values()
        records = (json.loads(message.value()) for message in firsts)
        places = " OR ".join(f"(chain = '{record['chain']}' AND seq = {record['seq']})" for record in records)
        return bool(places and self._servers.count(f"SELECT count() FROM trace_log WHERE {places}"))

    def _await_sharing(self, name: str) -> None:
        workers = self._crew.workers[name]
        self._crew.wait(
            f"every {name} to have a partition",
            lambda: self._servers.owners(name) == len(workers) and all(worker.is_ready() for worker in workers),
        )

    def _is_in_sync(self) -> bool:
        try:
            partitions = [p for topic in ("intake", "docket") for p in self._servers.partitions(topic).values()]
        except KafkaException:
            return False
        return bool(partitions) and all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)

"""Carries out each fault, on a worker that is seen to have work, and says what it hit."""

import json
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import NamedTuple

from confluent_kafka import KafkaException

from infra.local.state import HOST
from tests.chaos import disks
from tests.chaos.catcher import Catcher
from tests.chaos.crew import RECORDS, RETRIES, Broken, Crew
from tests.chaos.registry import PROGRAM, Registry
from tests.chaos.schedule import WORKERS, Fault
from tests.chaos.servers import DECISIS, Servers, now_ms
from tests.chaos.stack import ChaosStack, client_of
from tests.chaos.upstream import Upstream
from tests.chaos.workload import Person, Workload

SESSION_SECONDS = 2
TRANSACTION_SECONDS = 4
_PAST_BOTH = TRANSACTION_SECONDS + 1.5
"""The broker looks for expired transactions once a second."""
_SLOW_SECONDS = 0.1
"""Each way."""


class Hit(NamedTuple):
    in_flight: int
    """Records that were waiting for the worker or in its hands. For Redis and the sweeper, the open traces."""
    note: str = ""


class Saboteur:
    """Has a method for each kind of fault."""

    def __init__(
        self,
        stack: ChaosStack,
        servers: Servers,
        crew: Crew,
        upstream: Upstream,
        workload: Workload,
        registry: Registry,
        seed: int,
    ) -> None:
        self.erased: set[str] = set()
        self.upgraded_from_ms = 0
        self._workload = workload
        self._stack = stack
        self._servers = servers
        self._crew = crew
        self._upstream = upstream
        self._registry = registry
        self._random = Random(f"faults {seed}")
        self._catch = Catcher(servers, crew, upstream, self._random).catch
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
            self._command(*command)
        self._crew.add(fault.target)
        return Hit(in_flight, "a new version went live while the worker was dead")

    def forget(self, fault: Fault) -> Hit:
        name, reads = fault.target, WORKERS[fault.target][0]
        _, in_flight = self._catch(name, fault.moment)
        count = len(self._crew.workers[name])
        self._crew.drain(*self._crew.workers[name])
        before = self._servers.positions(name, reads)
        self._crew.wait(f"the group {name} to be deleted", lambda: _accepted(self._servers.delete_group, name))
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
        retries = self._crew.workers[name][0].metric(RETRIES)
        worker, in_flight = self._catch(name, fault.moment)
        frozen_at, before = time.monotonic(), self._servers.positions(name, reads)
        stand_in = self._crew.add(name)
        time.sleep(_PAST_BOTH)
        self._await_commits(name, before)
        seconds = time.monotonic() - frozen_at
        worker.resume()
        self._await_sharing(name)
        self._crew.drain(stand_in)
        fate = "it had to give up its batch" if worker.metric(RETRIES) > retries else "it had no batch left to commit"
        return Hit(in_flight, f"frozen for {seconds:.1f} s; {fate}")

    def add(self, fault: Fault) -> Hit:
        worker, in_flight = self._catch(fault.target, fault.moment)
        worker.resume()
        added = self._crew.add(fault.target)
        self._crew.wait(f"the new {fault.target} to take a share", lambda: added.metric(RECORDS))
        return Hit(in_flight)

    def remove(self, fault: Fault) -> Hit:
        worker, in_flight = self._catch(fault.target, fault.moment)
        self._crew.drain(worker)
        return Hit(in_flight, "drained on SIGTERM")

    def crash(self, fault: Fault) -> Hit:
        server = ({each.name: each for each in self._stack.services} | {"redis": self._stack.redis})[fault.target]
        witness = {"clickhouse": "recorder", "redis": "parse"}.get(fault.target, "segment")
        worker, in_flight = self._catch(witness, fault.moment)
        if fault.moment == "working":  # so that the server may die in the middle of a write
            worker.resume()
            time.sleep(self._random.uniform(0, 0.03))
        server.kill()
        worker.resume()
        killed_at, sent = time.monotonic(), self._upstream.sent
        if server not in self._stack.brokers:
            self._await_more(witness, RETRIES)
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

    def failover(self, fault: Fault) -> Hit:
        """A replica that lacks the last writes takes the address. The old primary keeps its connections, read-only."""
        primary, spare, password = self._stack.redis, self._stack.spare_redis, self._stack.redis.state.password("redis")
        shutil.rmtree(spare.folder, ignore_errors=True)
        spare.start()
        with client_of(primary) as old, client_of(spare) as new:
            for each in (old, new):
                each.config_set("masterauth", password, "repl-diskless-sync-delay", 0)
            new.replicaof(HOST, primary.port)
            self._crew.wait("the replica to catch up", lambda: new.info("replication")["master_link_status"] == "up")
            new.replicaof("NO", "ONE")
            known = set(new.zrange(self._open_traces, 0, -1))
            lacking = self._crew.wait(
                "an open trace that the replica lacks", lambda: set(old.zrange(self._open_traces, 0, -1)) - known
            )
            self._stack.swap_redis()
            old.replicaof(HOST, spare.port)
            self._servers.redis.connection_pool.disconnect()
            self._crew.wait("a write to be refused", lambda: "errorstat_READONLY" in old.info("errorstats"))
            self._await_new_requests("with the old primary still there")
            refused = old.info("errorstats")["errorstat_READONLY"]["count"]
        primary.kill()
        return Hit(len(lacking), f"the replica lacked those open traces; the old primary refused {refused} writes")

    def slow(self, fault: Fault) -> Hit:
        """A worker takes a share over a slow link. Then the link stalls, and all that it had sent arrives late."""
        name, links = fault.target, self._stack.slow_links

        def delay(seconds: float) -> None:
            for link in links.values():
                link.delay = seconds

        before = {server: link.delayed for server, link in links.items()}
        worker = self._crew.add(name, self._stack.slow_environment())
        self._await_sharing(name)
        delay(_SLOW_SECONDS)
        for _ in range(2):  # The first batch may have begun before the delay.
            handled = worker.metric(RECORDS)
            self._crew.wait(f"{name} to work on a slow link", lambda handled=handled: worker.metric(RECORDS) > handled)
        in_flight = self._crew.wait("a request on its way", self._on_their_way)
        delay(_PAST_BOTH)
        others = len(self._crew.workers[name]) - 1
        self._crew.wait(f"the slow {name} to be dropped", lambda: self._servers.owners(name) == others)
        self._await_commits(name, self._servers.positions(name, WORKERS[name][0]))
        delay(0)
        self._await_sharing(name)
        self._crew.drain(worker)
        late = {server: count for server, link in links.items() if (count := link.delayed - before[server])}
        return Hit(
            in_flight, "it lost its partitions; " + ", ".join(f"{n:,} bytes of {s} late" for s, n in late.items())
        )

    def fill(self, fault: Fault) -> Hit:
        """There is no room for ClickHouse, or for a registrar's docket copy, until a worker has backed off thrice."""
        witness = "recorder" if fault.target == "clickhouse" else fault.target
        worker, in_flight = self._catch(witness, fault.moment)
        started = time.monotonic()
        with disks.no_inserts(self._servers) if witness == "recorder" else disks.no_writes(worker.process.pid):
            logged = worker.log.stat().st_size
            worker.resume()
            self._await_more(witness, RETRIES, 3)
            cause = self._crew.wait("the cause in its log", lambda: disks.complaint(worker.log, logged))
            self._crew.wait("its time to pass", lambda: time.monotonic() > started + fault.seconds)
        seconds = time.monotonic() - started
        self._await_new_requests("once there is room")
        return Hit(in_flight, f"full for {seconds:.1f} s; {witness} held its position, on {cause}")

    def damage(self, fault: Fault) -> Hit:
        """Every registrar stops, and finds pages of its docket copy overwritten when it starts again."""
        _, in_flight = self._catch(fault.target, fault.moment)
        count = len(self._crew.workers[fault.target])
        self._crew.drain(*self._crew.workers[fault.target])
        folders = list(self._stack.home.glob(f"state/*/{fault.target}-*"))
        damaged = [done for folder in folders for copy in folder.glob("*.sqlite") if (done := disks.damage(copy))]
        started = [self._crew.add(fault.target) for _ in folders]  # Each takes the first folder that is free.
        self._crew.wait("a damaged copy to be made anew", lambda: any(each.is_gone() for each in damaged))
        self._await_new_requests("with the new copy")
        self._crew.wait("each to be ready", lambda: all(worker.is_ready() for worker in started))
        self._crew.drain(*started[count:])
        return Hit(in_flight, f"{sum(each.pages for each in damaged):,} pages overwritten; it was made anew")

    def migrate(self, fault: Fault) -> Hit:
        """The first step of the upgrade, while the first release's workers go on."""
        self.upgraded_from_ms = now_ms()
        in_flight = self._crew.wait("a request on its way", self._on_their_way)
        self._command("migrate")
        return Hit(in_flight)

    def upgrade(self, fault: Fault) -> Hit:
        """Today's worker joins the first release's, which is drained once that is ready."""
        (old,) = self._crew.workers[fault.target]
        new = self._crew.add(fault.target)
        self._crew.wait(f"the new {fault.target} to be ready", new.is_ready)
        in_flight, handled = self._crew.wait("a request on its way", self._on_their_way), old.metric(RECORDS)
        self._crew.drain(old)
        if fault.target != "sweeper":
            self._await_more(fault.target, RECORDS)
            return Hit(in_flight, f"release 0.1.0 had handled {handled:,.0f} records")
        self._workload.early = False  # it is the last
        return Hit(in_flight, "households begin")

    def erase(self, fault: Fault) -> Hit:
        """The earliest household or the latest. For the latest, the recorder then stores all its records again."""

        def chosen() -> Person | None:
            people = self._workload.finished[:: 1 if fault.target == "earliest" else -1]
            sent = self._upstream.by_subject
            return next(
                (p for p in people if 3 <= p.requests == sent[p.subject] and p.subject not in self.erased), None
            )

        person = self._crew.wait("a household with amendments", chosen)
        in_flight = self._crew.wait("a request on its way", self._on_their_way)
        theirs = f"SELECT min(recorded_ms) FROM trace_log WHERE subject_id = '{person.subject}'"
        first_ms = self._crew.wait("a record of theirs", lambda: self._servers.count(theirs))
        self.erased.add(person.subject)
        options = ("--tenant", person.tenant, "--reason", "An order", "--timeout", str(self._crew.patience), "--json")
        note = f"{len(json.loads(self._command('erase', person.subject, *options))['records'])} records"
        if fault.target == "latest":
            note += f"; then the recorder stored {self._record_again(first_ms):,} offsets again, theirs among them"
        return Hit(in_flight, note)

    def _record_again(self, since_ms: int) -> int:
        count = len(self._crew.workers["recorder"])
        self._crew.drain(*self._crew.workers["recorder"])
        before, back = self._servers.positions("recorder", "traces"), self._servers.offsets_at("traces", since_ms)
        back = {partition: min(offset, before[partition]) for partition, offset in back.items()}
        self._crew.wait("the offsets to be moved", lambda: _accepted(self._servers.rewind, "recorder", "traces", back))
        for _ in range(count):
            self._crew.add("recorder")
        self._await_commits("recorder", before)
        return sum(before[partition] - offset for partition, offset in back.items())

    def _command(self, *arguments) -> str:
        done = subprocess.run([*DECISIS, *arguments], env=self._servers.environment, capture_output=True, text=True)
        if done.returncode:
            raise Broken(f"`decisis {arguments[0]}` exited {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    def _on_their_way(self) -> int:
        return self._upstream.sent - self._upstream.stored

    def _await_more(self, name: str, metric: str, more: int = 1) -> None:
        def total() -> float:
            return sum(worker.metric(metric) for worker in self._crew.workers[name])

        wanted = total() + more
        self._crew.wait(f"{metric} of {name} to rise", lambda: total() >= wanted)

    def _await_new_requests(self, when: str) -> None:
        sent = self._upstream.sent
        self._crew.wait(f"new requests to be stored {when}", lambda: self._upstream.stored > sent)

    def _await_commits(self, name: str, before: Mapping[int, int]) -> None:
        self._crew.wait(
            f"{name} to commit in every partition",
            lambda: all(at > before[p] for p, at in self._servers.positions(name, WORKERS[name][0]).items()),
        )

    def _person(self, receipt: str) -> int | None:
        request = self._upstream.acknowledged.get(receipt)
        return json.loads(request.value)["facts"]["person"] if request and request.kind == "sourced" else None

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


def _accepted(change, *arguments) -> bool:
    """The broker refuses to change a group while it still counts a member that was killed."""
    with suppress(KafkaException):
        change(*arguments)
        return True
    return False

"""One chaos run: start a stack, send the work, strike, let all settle, and judge."""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.chaos.checker import Finding, check
from tests.chaos.crew import Broken, Crew
from tests.chaos.evidence import Evidence, FirstRelease, gather
from tests.chaos.expected import Deciding, files_of
from tests.chaos.faults import SESSION_SECONDS, TRANSACTION_SECONDS, Hit, Saboteur
from tests.chaos.registry import Registry
from tests.chaos.schedule import READS, WORKERS, Fault
from tests.chaos.servers import DECISIS, Servers
from tests.chaos.stack import ChaosStack
from tests.chaos.upstream import Upstream
from tests.chaos.workload import Workload
from tests.promises.installation import first_release

_SETTINGS = {
    "DECISIS_PARTITIONS": "3",
    "DECISIS_SESSION_TIMEOUT_MS": str(SESSION_SECONDS * 1000),
    "DECISIS_TRANSACTION_TIMEOUT_MS": str(TRANSACTION_SECONDS * 1000),
    # So eager that it looks at what each fault holds up, and must tell that from a loss.
    "DECISIS_SWEEP_SECONDS": "2",
    "DECISIS_OVERDUE_SECONDS": "3",
    "DECISIS_CHECKPOINT_SECONDS": "2",
    "PYTHONFAULTHANDLER": "1",  # A crash in a library's C code then says where it was.
}
_PROOFS = ("reconcile", "audit verify --strict", "audit reproduce")


@dataclass
class Report:
    replicas: int = 0
    """The fewest that any partition of a worker's topics has."""
    sent: Counter[str] = field(default_factory=Counter)
    stored: Counter[str] = field(default_factory=Counter)
    """Erased records too."""
    erased: Counter[str] = field(default_factory=Counter)
    letters: Counter[str] = field(default_factory=Counter)
    """By reason code."""
    early: int = 0
    """Requests that were sent before the upgrade had ended."""
    repeats: int = 0
    """Results that reached the registrar again."""
    hits: list[tuple[Fault, Hit]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    proofs: dict[str, dict] = field(default_factory=dict)
    """What each of the product's own checks printed."""
    problems: list[str] = field(default_factory=list)
    """Whatever else fails the run."""

    @property
    def ok(self) -> bool:
        return not self.findings and not self.problems


def run(
    home: Path, requests: int, seed: int, faults: list[Fault], brokers: int = 1, say: Callable[[str], None] = print
) -> Report:
    """Sends at least `requests`: more, if they run out before the last fault has struck.

    If the faults include an upgrade, the run begins on the first release.
    """
    report, stack = Report(), ChaosStack(home, brokers)
    with ExitStack() as afterwards:
        afterwards.callback(stack.stop)
        stack.start(say)
        theirs = {name: value for name, value in os.environ.items() if not name.startswith("DECISIS_")}
        registry = afterwards.enter_context(Registry(home))
        places = {"DECISIS_HOME": str(home), "DECISIS_SOURCES_FILE": str(registry.sources_file)}
        environment = theirs | stack.open_relays(afterwards) | _SETTINGS | places
        workload = Workload(seed, early=any(fault.kind == "upgrade" for fault in faults))
        at_first = environment | ({"PYTHONPATH": str(first_release(home / "release"))} if workload.early else {})
        for command in (["migrate"], ["rules", "publish", registry.first]):
            subprocess.run([*DECISIS, *command], env=at_first, check=True, stdout=subprocess.DEVNULL)
        servers = afterwards.enter_context(closing(Servers(environment)))
        crew = afterwards.enter_context(Crew(environment, requests))
        for name in WORKERS:
            crew.add(name, at_first)
        crew.wait("the workers to start", lambda: all(worker.is_ready() for worker in crew.everyone()), every=0.3)
        ahead = Deciding(
            files_of(workload.foreseen(requests)), ["--rules", registry.first], environment, home, afterwards
        )
        ahead.give_way()  # It has the time that the faults leave idle.
        with Upstream(servers, workload, window=max(100, min(5000, requests // 25))) as upstream:
            saboteur = Saboteur(stack, servers, crew, upstream, workload, registry, seed)
            _strike(saboteur, faults, crew, upstream, report, say)
            upstream.finish_at(requests)
            try:
                _settle(crew, servers, upstream)
            except Broken as error:  # The checker can still say what is missing.
                report.problems.append(str(error))
        say(f"{upstream.stored:>9,} stored  Checking")
        proofs = {proof: _Proof(proof, environment, afterwards) for proof in _PROOFS}
        first = FirstRelease(at_first, saboteur.upgraded_from_ms)
        evidence = gather(
            servers, upstream.acknowledged, home, registry, first=first, erased=saboteur.erased, ahead=ahead, say=say
        )
        report.problems += [f"Kafka did not take a request: {failure}" for failure in upstream.failures]
        _count(report, evidence, servers)
        report.findings = check(evidence)
        say(f"The checker has {len(report.findings):,} findings")
        if remedies := (home / "logs" / "sweeper.log").read_text().count('"lost trace"'):
            report.problems.append(f"The sweeper reported {remedies} lost traces.")
        for (name, proof), wanted in zip(proofs.items(), _figures(report, evidence), strict=True):
            proof.judge(report, wanted)
            say(f"`decisis {name}` has ended")
    return report


def _strike(
    saboteur: Saboteur, faults: list[Fault], crew: Crew, upstream: Upstream, report: Report, say: Callable[[str], None]
) -> None:
    """During a fault the requests keep coming at full speed, until they are some way ahead of the schedule."""
    lead = max(upstream.window, faults[-1].at // 16)
    for fault in faults:
        upstream.ceiling = fault.at + lead
        _await_stored(crew, upstream, fault.at)
        upstream.needs_callers = fault.target == "interactive"
        started, hit = time.monotonic(), getattr(saboteur, fault.kind)(fault)
        upstream.needs_callers = False
        report.hits.append((fault, hit))
        what = f"{fault.kind} {fault.target}" + " (writing)" * (fault.moment == "writing")
        figures = f"{time.monotonic() - started:4.0f} s {hit.in_flight:>6,} in flight"
        say(f"{upstream.stored:>9,} stored  {what:<37}{figures}  {hit.note}".rstrip())


def _await_stored(crew: Crew, upstream: Upstream, count: int) -> None:
    """Patient for as long as there is progress."""
    while (stored := upstream.stored) < count:
        crew.wait(f"more than {stored:,} of {upstream.sent:,} to be stored", lambda: upstream.stored > stored)


def _settle(crew: Crew, servers: Servers, upstream: Upstream) -> None:
    _await_stored(crew, upstream, upstream.ceiling)
    crew.wait("Kafka to acknowledge every request", lambda: upstream.finished)
    _await_stored(crew, upstream, len(upstream.acknowledged))
    for name, reads in READS:
        crew.wait(f"{name} to commit all", lambda name=name, reads=reads: not servers.backlog(name, reads))
    (sweeper,) = crew.workers["sweeper"]
    for _ in range(2):  # The first checkpoint may have begun before the last record.
        now = time.time()
        crew.wait("a checkpoint", lambda now=now: sweeper.metric("decisis_last_checkpoint_timestamp_seconds") > now)
    prefix = f"{servers.namespace}:1:"
    crew.wait("the sweeper to rebuild the open traces", lambda: servers.redis.get(f"{prefix}built") == "yes")
    with suppress(Broken):  # The checker names them.
        crew.wait("every trace to be closed", lambda: not servers.redis.zcard(f"{prefix}open"), 60)
    crew.wait("every worker to be ready", lambda: all(worker.is_ready() for worker in crew.everyone()))
    crew.drain(*crew.everyone())


def _count(report: Report, evidence: Evidence, servers: Servers) -> None:
    topics = {topic for pair in WORKERS.values() for topic in pair if topic}
    report.replicas = min(len(p.replicas) for topic in topics for p in servers.partitions(topic).values())
    report.sent = Counter(request.kind for request in evidence.sent.values())
    report.early = sum(request.early for request in evidence.sent.values())
    report.erased = Counter(stub.kind for stub in evidence.stubs)
    report.stored = Counter(row.kind for row in evidence.rows if row.kind != "action") + report.erased
    report.letters = Counter(letter.result.outcome for letter in evidence.letters)
    arrived = (message for topic in ("guarded", "guarded-interactive") for message in servers.read(topic))
    report.repeats = sum(not message.key().startswith(b"action:") for message in arrived) - report.sent.total()


def _figures(report: Report, evidence: Evidence) -> list[dict[str, int]]:
    """The product's own checks must pass on as many records as the checker saw."""
    kept = report.stored - report.erased
    return [
        {
            "intake": report.sent.total(),
            "decisions": kept["decision"],
            "duplicates": kept["duplicate"],
            "dead_letters": kept["dead_letter"],
            "erased": report.erased.total(),
        },
        {"records": len(evidence.rows) + len(evidence.stubs), "erased": report.erased.total()},
        {"compared": kept["decision"], "erased": report.erased["decision"]},
    ]


class _Proof:
    """One of the product's own checks, which runs beside the checker."""

    def __init__(self, command: str, environment: Mapping[str, str], held: ExitStack) -> None:
        self._command = command
        stem = Path(environment["DECISIS_HOME"], "logs", command.replace(" ", "_"))
        self._out, self._errors = stem.with_suffix(".json"), stem.with_suffix(".log")
        arguments = [*DECISIS, *command.split(), "--json"]
        with self._out.open("w") as out, self._errors.open("w") as errors:
            self._process = held.enter_context(subprocess.Popen(arguments, env=environment, stdout=out, stderr=errors))
        held.callback(self._process.kill)

    def judge(self, report: Report, wanted: dict[str, int]) -> None:
        code, out = self._process.wait(), self._out.read_text()
        printed = report.proofs[self._command] = json.loads(out or "{}")
        if code or not wanted.items() <= printed.items():
            said = (out + self._errors.read_text())[:2000]
            report.problems.append(f"`decisis {self._command}` should pass with {wanted}, but exited {code}: {said}")

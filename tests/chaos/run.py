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

from infra.local.stack import LocalStack
from tests.chaos import workload
from tests.chaos.checker import Finding, check
from tests.chaos.crew import Broken, Crew
from tests.chaos.evidence import gather
from tests.chaos.faults import SESSION_SECONDS, TRANSACTION_SECONDS, Hit, Saboteur
from tests.chaos.registry import Registry
from tests.chaos.schedule import READS, WORKERS, Fault
from tests.chaos.servers import DECISIS, Servers
from tests.chaos.upstream import Upstream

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
    """Sends at least `requests`: more, if they run out before the last fault has struck."""
    report, stack = Report(), LocalStack(home, brokers=brokers)
    with ExitStack() as afterwards:
        afterwards.callback(stack.stop)
        stack.start(say)
        theirs = {name: value for name, value in os.environ.items() if not name.startswith("DECISIS_")}
        registry = afterwards.enter_context(Registry(home))
        places = {"DECISIS_HOME": str(home), "DECISIS_SOURCES_FILE": str(registry.sources_file)}
        environment = theirs | stack.environment() | _SETTINGS | places
        for command in (["migrate"], ["rules", "publish", registry.first]):
            subprocess.run([*DECISIS, *command], env=environment, check=True, stdout=subprocess.DEVNULL)
        servers = afterwards.enter_context(closing(Servers(environment)))
        topics = {topic for pair in WORKERS.values() for topic in pair if topic}
        report.replicas = min(len(p.replicas) for topic in topics for p in servers.partitions(topic).values())
        crew = afterwards.enter_context(Crew(environment))
        for name in WORKERS:
            crew.add(name)
        crew.wait("the workers to start", lambda: all(worker.is_ready() for worker in crew.everyone()), every=0.3)
        window = max(100, min(4000, requests // 25))
        with Upstream(servers, workload.stream(seed), window) as upstream:
            saboteur = Saboteur(stack, servers, crew, upstream, registry, seed)
            for fault in faults:
                upstream.ceiling = fault.at + window
                _await_stored(crew, upstream, fault.at)
                hit = getattr(saboteur, fault.kind)(fault)
                report.hits.append((fault, hit))
                moment = f" ({fault.moment})" if fault.moment == "writing" else ""
                what = f"{fault.kind} {fault.target}{moment}"
                say(f"{upstream.stored:>7,} stored  {what:<36}{hit.in_flight:>6,} in flight  {hit.note}".rstrip())
            upstream.finish_at(requests)
            try:
                _settle(crew, servers, upstream)
            except Broken as error:  # The checker can still say what is missing.
                report.problems.append(str(error))
        say("Checking")
        report.problems += [f"Kafka did not take a request: {failure}" for failure in upstream.failures]
        report.sent = Counter(request.kind for request in upstream.acknowledged.values())
        evidence = gather(servers, upstream.acknowledged, home, registry)
        report.stored = Counter(row.kind for row in evidence.rows if row.kind != "action")
        arrived = (message for topic in ("guarded", "guarded-interactive") for message in servers.read(topic))
        report.repeats = sum(not message.key().startswith(b"action:") for message in arrived) - report.sent.total()
        report.findings = check(evidence)
        if remedies := (home / "logs" / "sweeper.log").read_text().count('"lost trace"'):
            report.problems.append(f"The sweeper reported {remedies} lost traces.")
        _prove(report, len(evidence.rows), environment)
    return report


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


def _prove(report: Report, records: int, environment: Mapping[str, str]) -> None:
    """The product's own checks must pass, and on as many records as the checker saw."""
    stored = report.stored
    counts = (
        {
            "intake": report.sent.total(),
            "decisions": stored["decision"],
            "duplicates": stored["duplicate"],
            "dead_letters": stored["dead_letter"],
        },
        {"records": records},
        {"compared": stored["decision"]},
    )
    for proof, wanted in zip(_PROOFS, counts, strict=True):
        done = subprocess.run([*DECISIS, *proof.split(), "--json"], env=environment, capture_output=True, text=True)
        printed = report.proofs[proof] = json.loads(done.stdout or "{}")
        if done.returncode or not wanted.items() <= printed.items():
            said = (done.stdout + done.stderr)[:2000]
            report.problems.append(f"`decisis {proof}` should pass with {wanted}, but exited {done.returncode}: {said}")

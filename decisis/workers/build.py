"""Putting each named worker together."""

import threading
from contextlib import ExitStack, closing
from functools import partial

from decisis.operations.access import local_actor
from decisis.operations.completeness import losses
from decisis.runtime.pipeline import StageListener, StageRunner
from decisis.runtime.topology import CONSUMERS
from decisis.runtime.wiring import ServicePorts
from decisis.workers.decision_metrics import DecisionMetrics
from decisis.workers.draining import AfterStagedWorkers, run_fused
from decisis.workers.envelopes import EnvelopeReader, EnvelopeWriter
from decisis.workers.handlers import IntakeHandler, IntakeParser, StageHandler
from decisis.workers.interactive import Interactive
from decisis.workers.past_results import StoredResults
from decisis.workers.recorder import Recorder
from decisis.workers.registrar_handler import CommitListener, RegistrarHandler
from decisis.workers.summaries import Summaries
from infra.kafka import pace
from infra.kafka.batch_consumer import BatchConsumer
from infra.kafka.docket import Docket
from infra.kafka.origins import OriginReader
from infra.kafka.priority_consumer import PriorityConsumer
from infra.kafka.reader import Reader
from infra.kafka.registrar import Registrar
from infra.kafka.runner import Handler, Runner
from infra.kafka.topics import URGENT, Topics
from infra.redis.tracker import Tracker
from infra.settings import Settings
from infra.telemetry.health import WorkerHealth
from infra.worker_identity import WorkerIdentity
from stages.order import STAGES, StageSpec

_REGISTRAR = STAGES[-1]
_BY_NAME = {stage.name: index for index, stage in enumerate(STAGES)}


def group_of(name: str) -> str:
    """Fused mode shares the offsets of `parse`, so that either can take over from the other."""
    return "parse" if name == "fused" else name


def topics_of(name: str) -> list[str]:
    return [topic for group, topic in CONSUMERS if group == group_of(name)]


def work(
    name: str,
    settings: Settings,
    ports: ServicePorts,
    worker_health: WorkerHealth,
    stop: threading.Event,
    accept_gap: bool,
    listener: StageListener | None,
) -> None:
    """Run one worker until `stop` is set."""
    if name == "sweeper":
        from decisis.workers.housekeeping import Housekeeping

        with Reader(settings) as reader:
            Housekeeping(settings, reader, ports.archive, ports.catalog).run(worker_health, stop)
    elif name == "fused":
        run_fused(
            settings,
            lambda each, until: _consume(each, settings, ports, worker_health, until, accept_gap, listener),
            stop,
        )
    else:
        _consume(name, settings, ports, worker_health, stop, accept_gap, listener)


def _consume(
    name: str,
    settings: Settings,
    ports: ServicePorts,
    worker_health: WorkerHealth,
    stop: threading.Event,
    accept_gap: bool,
    listener: StageListener | None,
) -> None:
    with ExitStack() as held:
        identity = held.enter_context(closing(WorkerIdentity(settings.home / "state" / settings.namespace, name)))
        handler = _handler(name, settings, ports, identity, held, listener)
        if name == "fused":
            handler = AfterStagedWorkers(handler, settings, held.enter_context(Reader(settings)))
        is_registrar = name == _REGISTRAR.name
        runner = Runner(
            settings,
            group_of(name),
            [URGENT, _REGISTRAR.reads] if is_registrar else topics_of(name),
            handler,
            worker_health=worker_health,
            pace=pace_of(name, settings),
            batch_size=settings.batch_size * (4 if name == "recorder" else 1),
            consumer=PriorityConsumer if is_registrar else BatchConsumer,
            transactional_id=f"{name}.{identity.id}" if is_registrar else None,
            past=None if name == "recorder" else StoredResults(settings, ports.archive, topics_of(name)),
            accept_gap=partial(losses.accept_gap, local_actor(), settings) if accept_gap else None,
        )
        runner.run(stop)


def pace_of(name: str, settings: Settings) -> pace.Pace:
    """Batches form at the entrance. A later stage gets one write for each partition and makes one, so it need not wait.

    The registrar waits again, to share a transaction. So does the recorder, to share an insert, which delays nobody.
    """
    if name in ("parse", "fused"):
        return pace.Adaptive(settings.batch_wait_ms / 1000)
    if name == _REGISTRAR.name:
        return pace.Adaptive(settings.batch_wait_ms / 1000, share=0.5)
    return pace.for_inserts if name == "recorder" else pace.at_once


def _handler(
    name: str,
    settings: Settings,
    ports: ServicePorts,
    identity: WorkerIdentity,
    held: ExitStack,
    listener: StageListener | None,
) -> Handler:
    def chain(*specs: StageSpec) -> StageRunner:
        if any(spec.name == "rule-evaluate" for spec in specs):
            _ = ports.gateway  # so that a bad sources file stops the start, not the first request
        return held.enter_context(closing(StageRunner(specs, ports, listener)))

    if name == "recorder":
        return Recorder(ports.archive, Tracker(settings))
    topics = Topics(settings)
    origin_reader = OriginReader(topics, topics_of(name))
    if name in ("parse", "fused", "interactive"):
        after = 1 if name == "parse" else len(STAGES) - 1
        writer = EnvelopeWriter(
            STAGES[after - 1].name, topics, URGENT if name == "interactive" else STAGES[after].reads
        )
        parser = IntakeParser(origin_reader, chain(STAGES[0]), Tracker(settings))
        return (Interactive if name == "interactive" else IntakeHandler)(parser, chain(*STAGES[1:after]), writer)
    index = _BY_NAME[name]
    if index < len(STAGES) - 1:
        return StageHandler(
            EnvelopeReader(name, origin_reader),
            chain(STAGES[index]),
            EnvelopeWriter(name, topics, STAGES[index + 1].reads),
        )
    docket = held.enter_context(closing(Docket(settings, identity.folder)))
    listeners: list[CommitListener] = [
        DecisionMetrics(ports.tenants, log_decisions=settings.log_level == "debug"),
        held.enter_context(closing(Summaries(settings))),
    ]
    return RegistrarHandler(
        EnvelopeReader(name, origin_reader, takes_actions=True),
        chain(STAGES[index]),
        Registrar(topics, docket),
        listeners,
    )

"""The whole system on one machine: the local servers, the migrations and the supervised workers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from decisis.operations.access import Actor, Permission, authorize
from decisis.runtime.topology import NAMES
from infra.local.files import locked, private_folder
from infra.local.processes import python_module
from infra.local.software import Say, add_faust, quiet
from infra.local.stack import LocalStack, running_environment, stop_services
from infra.local.state import HOST, State
from infra.local.workers import Worker, Workers
from infra.settings import Settings, SupervisionSettings, variable
from schemas.errors import UsageError
from stages.order import STAGES

FUSED = "fused"
SERVE = "serve"
MOST_PROCESSES = 64

_ADDRESSES = tuple(variable(name) for name in Settings.__struct_fields__ if name == "kafka" or name.endswith("_url"))
_ABOUT_SERVERS = tuple(map(variable, ("kafka", "redis_", "clickhouse_", "replication")))
"""The beginnings of the settings that describe servers. The local stack uses none of the user's."""


def up(
    actor: Actor, home: Path, *, workers: bool = True, fused: bool = False, rules: Sequence[Path] = (), say: Say = quiet
) -> Settings:
    """Starts what is not running, migrates, and returns once all is ready. A failure stops what this call started."""
    from decisis.operations.migrate import migrate_with
    from decisis.operations.rollout.gate import admit_with_shipped

    authorize(actor, Permission.HOST)
    stack = LocalStack(home)
    packs = admit_with_shipped(rules)  # A mistake in a pack is reported before anything starts.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_ABOUT_SERVERS)}
    Settings.of(inherited)  # So is a wrong setting.
    plan = planned_workers(SupervisionSettings.load().processes, fused)
    if workers:
        add_faust(say)
    with locked(_command_lock(private_folder(stack.home))), stack.starting(say):
        own = stack.environment() | {"DECISIS_HOME": str(stack.home), "DECISIS_HEALTH_PORT": "0"}
        settings = Settings.of(inherited, own)
        say("Creating or upgrading topics and tables")
        migrate_with(actor, settings, packs, say=say)
        if workers:
            say(f"Waiting for {len(plan)} workers, and for the API and the console")
            Workers(stack.home).start([*plan, _server(stack.home)], inherited | own)
    return settings


def down(actor: Actor, home: Path) -> tuple[int, int]:
    """Drains the workers, then stops the servers. Returns how many of each were running."""
    authorize(actor, Permission.HOST)
    if not (home / "run").is_dir():
        return 0, 0
    with locked(_command_lock(home)):
        try:
            workers = Workers(home).stop()
        finally:
            servers = stop_services(home)
    return workers, servers


def processes(actor: Actor, home: Path) -> list[tuple[str, int | None, int | None, str]]:
    """The name, pid, port and log of each server and worker."""
    authorize(actor, Permission.HOST)
    servers = ((each.name, each.pid, each.port, str(each.log)) for each in LocalStack(home).services)
    workers = (
        (each.name, each.daemon.pid, State(home).port(SERVE) if each.name == SERVE else None, str(each.log))
        for each in Workers(home).planned()
    )
    return [*servers, *workers]


def console_url(actor: Actor, home: Path) -> str | None:
    """Where the stack's own `decisis serve` listens, if it runs."""
    authorize(actor, Permission.HOST)
    return f"http://{HOST}:{State(home).port(SERVE)}" if _is_serving(home) else None


def addresses(actor: Actor, home: Path) -> dict[str, str]:
    """By variable, with their passwords: those of the local stack, or else those that the environment gives."""
    authorize(actor, Permission.HOST)
    found = running_environment(home) or {
        name: value for name, value in Settings.of(os.environ).variables().items() if name in _ADDRESSES
    }
    if not found:
        raise UsageError(f"No local stack is running in {home}, and DECISIS_KAFKA is not set. Run `decisis up`.")
    return found


def planned_workers(processes: str, fused: bool) -> list[Worker]:
    commands = {FUSED: ["--fused"]} if fused else {name: [name] for name in NAMES}
    counts = _process_counts(processes, [*NAMES, FUSED])
    plan = [
        Worker(name if number == 1 else f"{name}.{number}", python_module("decisis", "run", *arguments))
        for name, arguments in commands.items()
        for number in range(1, counts[name] + 1)
    ]
    return [*plan, Worker("monitor", python_module("decisis", "monitor"))]


def _server(home: Path) -> Worker:
    """It keeps its port, unless another program has taken that. 8000 is left for a `decisis serve` of the user's.

    Nobody asked for an open API, so it must not show other users of the machine what ClickHouse's password keeps.
    """
    state = State(home)
    port = state.port(SERVE) if _is_serving(home) else state.claim_port(SERVE)
    return Worker(SERVE, python_module("decisis", "serve", "--no-anonymous", "--host", HOST, "--port", str(port)))


def _is_serving(home: Path) -> bool:
    return any(each.name == SERVE and each.daemon.pid for each in Workers(home).planned())


def _process_counts(text: str, names: Sequence[str]) -> dict[str, int]:
    every_stage, named = 1, {}
    for part in text.split(","):
        match = re.fullmatch(r"\s*(?:([\w-]+)\s*=\s*)?([0-9]{1,4})\s*", part)
        if not match or not 1 <= int(match[2]) <= MOST_PROCESSES or match[1] not in (None, *names):
            raise UsageError(
                f"DECISIS_PROCESSES: {part.strip()!r} is not N or NAME=N, with N from 1 to {MOST_PROCESSES} "
                f"and NAME one of {', '.join(names)}."
            )
        if match[1]:
            named[match[1]] = int(match[2])
        else:
            every_stage = int(match[2])
    stages = (FUSED, *(stage.name for stage in STAGES))
    return dict.fromkeys(names, 1) | dict.fromkeys(stages, every_stage) | named


def _command_lock(home: Path) -> Path:
    return home / "run" / "command.lock"

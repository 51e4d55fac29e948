"""`decisis run` and `decisis monitor`."""

import signal
from typing import Annotated

import typer

from decisis.runtime.topology import FUSED_NAMES, IN_BULK, NAMES
from infra.priority import give_way
from infra.settings import MonitorSettings, Settings, required
from schemas.errors import UsageError


def run(
    names: Annotated[list[str] | None, typer.Argument(metavar="[STAGE]...", help=f"Of: {', '.join(NAMES)}.")] = None,
    fused: Annotated[bool, typer.Option("--fused", help="Go from intake to the registrar in one hop.")] = False,
    accept_gap: Annotated[
        bool, typer.Option("--accept-gap", help="Go on although records aged out of a topic before they were handled.")
    ] = False,
) -> None:
    """Run workers in the foreground; with no name, all of them. SIGTERM or Ctrl-C finishes the batch in hand."""
    from decisis.workers.host import Host
    from infra.allocator import keep_freed_memory
    from infra.telemetry.tracing import spans_if_wanted

    if unknown := [name for name in names or () if name not in (*NAMES, *FUSED_NAMES)]:
        raise UsageError(f"There is no worker {unknown[0]!r}. The workers are {', '.join(NAMES)} and fused.")
    if fused and names:
        raise UsageError("--fused runs the whole pipeline, so it takes no names. For its first hop alone, run `fused`.")
    keep_freed_memory()
    if names and IN_BULK.issuperset(names):
        give_way()
    settings, names = _set_up(), list(dict.fromkeys(names or (FUSED_NAMES if fused else NAMES)))
    with spans_if_wanted() as spans:
        host = Host(settings, names, accept_gap=accept_gap, listener=spans.stage if spans else None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: host.stop.set())
        host.wait()


def monitor() -> None:
    """Export windowed rates, and roll back a canary that passes its threshold. Runs until SIGTERM or Ctrl-C."""
    from decisis.workers.monitor.service import Monitor

    Monitor(_set_up(), MonitorSettings.load()).run()


def _set_up() -> Settings:
    from infra.telemetry import logs

    settings = Settings.load()
    required(settings.kafka, "DECISIS_KAFKA")
    logs.configure(settings.log_level)
    return settings

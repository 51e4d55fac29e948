"""`decisis run`."""

import signal
from typing import Annotated

import typer

from decisis.runtime.topology import FUSED_NAMES, NAMES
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
    from infra.settings import Settings, required
    from infra.telemetry import logs

    if unknown := [name for name in names or () if name not in (*NAMES, *FUSED_NAMES)]:
        raise UsageError(f"There is no worker {unknown[0]!r}. The workers are {', '.join(NAMES)} and fused.")
    if fused and names:
        raise UsageError("--fused runs the whole pipeline, so it takes no names. For its first hop alone, run `fused`.")
    settings = Settings.load()
    required(settings.kafka, "DECISIS_KAFKA")
    logs.configure(settings.log_level)
    host = Host(settings, list(dict.fromkeys(names or (FUSED_NAMES if fused else NAMES))), accept_gap=accept_gap)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: host.stop.set())
    host.wait()

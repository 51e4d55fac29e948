"""`decisis up`, `decisis down` and `decisis env`."""

import os
import shlex
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag, RulesOption
from decisis.cli.output import count, note, print_json, print_table
from decisis.operations.access import local_actor
from infra.settings import Settings, home, secret_in
from schemas.errors import Unavailable, UsageError


def up(
    workers: Annotated[bool, typer.Option(help="Start the workers and `serve` too, or only the servers.")] = True,
    fused: Annotated[bool, typer.Option("--fused", help="Run all stages in one process.")] = False,
    rules: RulesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Start Kafka, Redis, ClickHouse, the workers and the console in the background, with data under DECISIS_HOME."""
    from decisis.operations import stack

    if fused and not workers:
        raise UsageError("--fused chooses how the workers run, so it cannot go with --no-workers.")
    start_stack(workers, fused, rules or ())
    processes, columns = stack.processes(local_actor(), home()), ("name", "pid", "port", "log")
    if as_json:
        print_json({"home": str(home()), "processes": [dict(zip(columns, row, strict=True)) for row in processes]})
    else:
        print_table(columns[:3], (row[:3] for row in processes))
        note(f"Decisis is up. Data and logs are in {home()}. `decisis env` prints the addresses.")
        if url := stack.console_url(local_actor(), home()):
            note(f"The console is at {url}/console/. `decisis console` signs you in.")
    _warn_if_overridden(stack.addresses(local_actor(), home()))


def start_stack(workers: bool = True, fused: bool = False, rules: Sequence[Path] = ()) -> Settings:
    from decisis.operations import stack
    from infra.local.errors import MissingSoftware

    for number in (signal.SIGTERM, signal.SIGHUP):  # Leave as on Ctrl-C: by stopping what has been started.
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        return stack.up(local_actor(), home(), workers=workers, fused=fused, rules=rules, say=note)
    except MissingSoftware as error:
        raise Unavailable(
            f"The local stack cannot be started. {error}\n"
            "Without it, `decisis decide` and `decisis demo` still work, and so does `decisis run` on existing servers."
        ) from None


def down(as_json: JsonFlag = False) -> None:
    """Drain the workers and stop the servers. The data stays for the next `decisis up`."""
    from decisis.operations import stack

    workers, servers = stack.down(local_actor(), home())
    if as_json:
        print_json({"home": str(home()), "workers_stopped": workers, "servers_stopped": servers})
    elif workers or servers:
        note(f"Stopped {count(workers, 'worker')} and {count(servers, 'server')}. The data stays in {home()}.")
    else:
        note(f"Nothing is running in {home()}.")


def env(as_json: JsonFlag = False) -> None:
    """Print the servers' addresses, with their passwords, as NAME=value lines."""
    from decisis.operations import stack

    variables = stack.addresses(local_actor(), home())
    _warn_if_overridden(variables)
    if as_json:
        print_json(variables)
    else:
        print("\n".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()))


def _warn_if_overridden(local: Mapping[str, str]) -> None:
    if others := [name for name, value in local.items() if secret_in(os.environ, name) not in ("", value)]:
        note(f"warning: this shell sets {', '.join(others)}, so its commands do not use the local stack's.")

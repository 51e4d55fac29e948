"""`decisis serve`."""

import json
import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import note, print_json
from decisis.operations.access import local_actor
from infra.settings import HttpSettings, Settings


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs API keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    anonymous: Annotated[
        bool, typer.Option(help="With no API keys and no provider, answer any program on this machine.")
    ] = True,
    new_key: Annotated[
        str | None,
        typer.Option(metavar="TENANT", help="Print a new API key and its entry for the keys file, and stop."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve the HTTP API. It needs running workers: `decisis up` or `decisis run`."""
    if new_key is not None:
        _print_new_key(new_key, as_json)
        return

    from decisis.http.server import opened
    from decisis.runtime.preload import preload
    from decisis.runtime.tenants import load_tenants
    from infra.telemetry import logs
    from infra.telemetry.health import write_address

    preload()
    settings = Settings.load()
    logs.configure(settings.log_level)
    with opened(settings, HttpSettings.load(), load_tenants(), host, port, anonymous=anonymous) as server:
        for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once it has stopped
            signal.signal(number, lambda *_: server.stop())
        if as_json:
            print(json.dumps({"url": server.url, "metrics_url": server.metrics_url}), flush=True)
        else:
            access = "" if server.has_keys else " with no API keys, for this machine only"
            note(f"Serving {server.url}{access}. The docs are at {server.url}/docs")
            note(f"The metrics are at {server.metrics_url}")
        with ExitStack() as held:
            with suppress(OSError):  # only a local stack reads it, and a container's home may be read-only
                held.callback(write_address(settings.home, ["serve"], server.url).unlink, missing_ok=True)
            server.run()


def _print_new_key(tenant: str, as_json: bool) -> None:
    from decisis.operations.api_keys import make_key

    secret, key = make_key(local_actor(), tenant)
    if as_json:
        print_json({"key": secret, "tenant": key.tenant, "hash": key.hash})
    else:
        note(f"Give this key to the caller. It is stored nowhere, and shown only now:\n\n  {secret}\n")
        print(f'[[keys]]\ntenant = {json.dumps(key.tenant, ensure_ascii=False)}\nhash = "{key.hash}"')

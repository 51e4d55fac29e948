"""`decisis status`."""

import sys
import time
from contextlib import closing
from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import console, note, plain, print_json, print_table, table
from schemas.identity import DEFAULT_TENANT, trace_id

if TYPE_CHECKING:
    from rich.console import RenderableType

    from decisis.operations.completeness.status import Status, StatusReader

_WATCH_SECONDS = 2


def status(
    request_id: Annotated[str | None, typer.Argument(help="Show where this request is, instead.")] = None,
    tenant: Annotated[str, typer.Option(help="The request's tenant.")] = DEFAULT_TENANT,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every two seconds, until Ctrl-C.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Health and lag for each stage, or where one request is now. Exit 1 if unhealthy, or if it is not found."""
    from decisis.operations.completeness.in_flight import InFlightScanner
    from decisis.operations.completeness.status import StatusReader
    from decisis.runtime.wiring import ServicePorts
    from infra.kafka.reader import Reader
    from infra.settings import Settings, required

    settings = Settings.load()
    required(settings.kafka, "DECISIS_KAFKA")
    with Reader(settings) as reader, closing(ServicePorts(settings)) as ports:
        status_reader = StatusReader(settings, InFlightScanner(settings, reader), ports.catalog)
        while True:
            fine = (
                _request(status_reader, tenant, request_id, as_json)
                if request_id
                else _system(status_reader, as_json, watch)
            )
            if not watch:
                raise typer.Exit(0 if fine else 1)
            sys.stdout.flush()
            time.sleep(_WATCH_SECONDS)


def _system(status_reader: "StatusReader", as_json: bool, watch: bool) -> bool:
    found = status_reader.status()
    if as_json:
        print_json(found)
    else:
        screen = console()
        if watch:
            screen.clear()
        screen.print(_view(found))
    return found.healthy


def _view(found: "Status") -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    lines = []
    if found.open_traces is not None:
        oldest = f", the oldest for {found.oldest_open_seconds:.0f} s" if found.oldest_open_seconds else ""
        lines.append(Text(f"Open traces in Redis: {found.open_traces}{oldest}"))
    if found.spooled:
        lines.append(Text(f"Requests in the local spool: {found.spooled}"))
    lines.extend(Text(plain(f"Warning: {warning}"), "yellow") for warning in found.warnings)
    lines.extend(Text(plain(problem), "red") for problem in found.problems)
    if found.healthy:
        lines.append(Text("Healthy.", "green"))
    columns = ("stage", "workers", "lag", "rate/s", "open", "dead letters")
    return Group(table(columns, map(astuple, found.stages)), *lines) if found.stages else Group(*lines)


def _request(status_reader: "StatusReader", tenant: str, request_id: str, as_json: bool) -> bool:
    tenant, request_id = (plain(name).encode(errors="replace").decode() for name in (tenant, request_id))
    trace = trace_id(tenant, request_id)
    rows = status_reader.request(trace)
    if as_json:
        print_json({"request_id": request_id, "tenant": tenant, "trace_id": trace, "receipts": rows})
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows], title=f"trace {trace}")
    if not rows:
        note(f"The tenant {tenant!r} has sent no request {request_id!r}. For another tenant, give --tenant.")
    return bool(rows)
